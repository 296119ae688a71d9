/* The session's end of its link to the supervisor. */
#include "proxy/gateway/link/link.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "proxy/common/card.h"
#include "proxy/common/exchange.h"
#include "proxy/gateway/link/link_protocol.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

/* Sends and frees `message`, which was begun at its first byte. */
static bool tell(struct link *link, struct buf *message)
{
    wire_end(message, 0);
    if (message->failed)
        memory_exhausted();
    return exchange_send(link->fd, message);
}

/* Half a message left in the socket would be taken for the next answer. */
static bool hear(struct link *link, struct buf *storage, struct wire_message *message)
{
    bool heard = exchange_receive(link->fd, storage, message);

    if (storage->failed)
        memory_exhausted();
    return heard;
}

/* The answer takes the place of the request in `message`. Without one, the reader has failed. */
static struct wire_reader ask(struct link *link, struct buf *message)
{
    struct wire_message answer;
    struct buf wake = {0};
    bool woken = false;

    if (!tell(link, message))
        return (struct wire_reader){.failed = true};
    do {
        if (!hear(link, message, &answer))
            return (struct wire_reader){.failed = true};
        woken |= answer.type == LINK_WAKE;
    } while (answer.type == LINK_WAKE);
    /* The caller may be about to poll link_approval_fd for the wake-up that was just read. */
    if (woken) {
        wire_begin(&wake, LINK_WAKE);
        tell(link, &wake);
    }
    return answer.body;
}

static struct buf begin(enum link_message type)
{
    struct buf message = {0};

    wire_begin(&message, (char)type);
    return message;
}

uint64_t link_policy_generation(const struct link *link)
{
    return link->page->policy_generation;
}

const struct policy *link_peek_policy(struct link *link, uint64_t *generation, struct arena *arena)
{
    struct buf message = begin(LINK_POLICY);
    struct policy_notes notes = {0};

    struct wire_reader answer = ask(link, &message);
    *generation = wire_get_u64(&answer);
    struct wire_value text = wire_get_value(&answer);
    const struct policy *policy =
        text.data ? policy_load(text.data, text.length, arena, &notes) : NULL;
    buf_wipe(&message);
    return policy;
}

const struct policy *link_policy(struct link *link, uint64_t *generation)
{
    if (link->generation == 0 || link->generation != link_policy_generation(link)) {
        arena_free(&link->arena);
        link->policy = link_peek_policy(link, &link->generation, &link->arena);
    }
    *generation = link->generation;
    return link->policy;
}

bool link_claim_alias(struct link *link, const char *alias, unsigned max_connections)
{
    struct buf message = begin(LINK_CLAIM);

    wire_put_string(&message, alias);
    wire_put_u32(&message, max_connections);
    struct wire_reader answer = ask(link, &message);
    bool granted = wire_get_u8(&answer);
    buf_free(&message);
    return granted;
}

void link_established(struct link *link)
{
    link->page->established = true;
    link->page->deadline_ms = 0;
}

bool link_evicted(const struct link *link)
{
    return link->page->evicted;
}

bool link_withdrawn(const struct link *link)
{
    return link->page->withdrawn;
}

bool link_killed(const struct link *link)
{
    return link->page->killed;
}

bool link_paused(const struct link *link)
{
    return link->page->paused;
}

struct activity *link_activity(struct link *link)
{
    return &link->page->activity;
}

void link_finished(struct link *link)
{
    link->page->finished = true;
    /* Frees the slot now: a driver's exit handlers may take long, or hang until the deadline. */
    link->page->deadline_ms = clock_ms() + MAX_STARTUP_MS;
    shutdown(link->fd, SHUT_WR);
}

void link_set_deadline(struct link *link, int64_t at_ms)
{
    if (at_ms == 0 && (!link->page->established || link->page->finished))
        at_ms = clock_ms() + MAX_STARTUP_MS;
    link->page->deadline_ms = at_ms;
}

void link_set_backend(struct link *link, uint64_t backend_id)
{
    link->page->backend_id = backend_id;
}

uint32_t link_cancel_key(const struct link *link)
{
    return link->page->cancel_key;
}

void link_cancel(struct link *link, uint32_t pid, uint32_t key)
{
    struct buf message = begin(LINK_CANCEL);

    wire_put_u32(&message, pid);
    wire_put_u32(&message, key);
    /* Clients take the close of this connection to mean that the signal has been sent. Were it
     * still on its way, it could hit their next statement. */
    ask(link, &message);
    buf_free(&message);
}

void link_count(struct link *link, enum metric metric, uint64_t amount)
{
    atomic_fetch_add_explicit(&link->page->metrics[metric], amount, memory_order_relaxed);
}

void link_report_lacks(struct link *link, const char *const lacks[PROTECTION_COUNT])
{
    struct buf message = begin(LINK_LACKS);

    for (enum protection i = 0; i < PROTECTION_COUNT; i++)
        wire_put_string(&message, lacks[i] ? lacks[i] : "");
    tell(link, &message);
}

enum approval_outcome link_ask_approval(struct link *link, const struct approval_card *card,
                                        char id[APPROVAL_ID_SIZE], bool *is_shown)
{
    struct buf message = begin(LINK_ASK);

    card_put(&message, card);
    struct wire_reader answer = ask(link, &message);
    enum approval_outcome outcome = wire_get_u8(&answer);
    snprintf(id, APPROVAL_ID_SIZE, "%s", wire_get_string(&answer));
    *is_shown = wire_get_u8(&answer);
    buf_free(&message);
    return wire_at_end(&answer) ? outcome : APPROVAL_FAILED;
}

int link_approval_fd(const struct link *link)
{
    return link->fd;
}

enum approval_outcome link_approval_answer(struct link *link)
{
    struct pollfd wake = {.fd = link->fd, .events = POLLIN};
    struct wire_message message;
    struct buf storage = {0};
    bool linked = true;

    while (linked && poll(&wake, 1, 0) > 0)
        linked = hear(link, &storage, &message);
    buf_free(&storage);
    return linked ? link->page->approval : APPROVAL_FAILED;
}

void link_withdraw_approval(struct link *link, const char *id, const char *cause)
{
    struct buf message = begin(LINK_WITHDRAW);

    wire_put_string(&message, id);
    wire_put_string(&message, cause);
    ask(link, &message);
    buf_free(&message);
}

void link_send_impact(struct link *link, const struct impact *impact)
{
    const struct impact count_alone = {impact->state, impact->why, impact->rows, impact->every_row};
    struct impact without_sample = *impact;
    const struct impact *forms[] = {impact, &without_sample, &count_alone};

    without_sample.columns.count = without_sample.sample_count = 0;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct buf message = begin(LINK_IMPACT);

        impact_put(&message, forms[i]);
        if (message.length <= MAX_IMPACT_BYTES) {
            tell(link, &message);
            return;
        }
        buf_free(&message);
    }
}

const struct link_answer *link_answer(const struct link *link)
{
    return &link->page->answer;
}

void link_report_write(struct link *link, const char *id, const struct write_report *report)
{
    struct buf message = begin(LINK_REPORT);

    wire_put_string(&message, id);
    buf_putc(&message, (char)report->fate);
    wire_put_u64(&message, (uint64_t)report->rows);
    wire_put_string(&message, report->error);
    tell(link, &message);
}
