/* Puts the cards before a person one at a time, oldest first, and passes the answers on. */
#include "proxy/tools/commands/approvals_watch.h"

#include "base/memory.h"
#include "proxy/tools/commands/card_view.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum {
    /* How often an open question checks that its card still waits. */
    CHECK_INTERVAL_MS = 300,
    /* An answer this soon after one card vanished was meant for that card, not the next. */
    SETTLE_MS = 1500,
    COUNTING_SECONDS = 3,
};

enum reply {
    REPLY_NONE,
    REPLY_YES,
    REPLY_TRANSACTION,
    REPLY_NO,
    REPLY_SKIP,
    REPLY_QUIT,
    REPLY_TOO_LATE
};

struct watcher {
    struct control *control;
    bool at_terminal;
    cJSON *skipped; /* an object whose keys are ids */
    bool announced_calm;
};

/* A byte at a time, so that poll still sees the lines that follow. */
static enum reply read_reply(void)
{
    static const struct {
        const char *word;
        enum reply reply;
    } words[] = {{"yes", REPLY_YES},
                 {"no", REPLY_NO},
                 {"skip", REPLY_SKIP},
                 {"quit", REPLY_QUIT},
                 {"transaction", REPLY_TRANSACTION}};
    char line[16] = "", byte = '\0';
    size_t length = 0;

    while (byte != '\n') {
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return REPLY_QUIT;
        if (!strchr(" \t\r\n", byte) && length < sizeof line - 1)
            line[length++] = byte;
    }
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcasecmp(line, words[i].word) ||
            (length == 1 && !strncasecmp(line, words[i].word, 1)))
            return words[i].reply;
    return REPLY_NONE;
}

/* Looks at the cards only if the gateway's revision has moved on from `*revision`. */
static bool still_waits(struct watcher *watcher, const char *id, int64_t *revision)
{
    struct fault fault;
    cJSON *status = overview_fetch_status(watcher->control, &fault);
    bool waits = status && overview_number(status, "revision") == *revision;
    cJSON *overview =
        status && !waits ? overview_fetch(watcher->control, 0, OVERVIEW_EXACT, &fault) : NULL;
    const cJSON *card;

    cJSON_ArrayForEach (card, cJSON_GetObjectItem(overview, "cards"))
        waits |= !strcmp(overview_string(card, "id"), id);
    *revision = overview_number(status, "revision");
    cJSON_Delete(overview);
    cJSON_Delete(status);
    return waits;
}

static enum reply ask(struct watcher *watcher, const cJSON *card, int64_t revision)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    enum reply reply = REPLY_NONE;
    struct buf summary = {0};

    card_view_put_summary(&summary, card);
    if (summary.failed)
        memory_exhausted();
    /* What was typed before the card appeared is no answer to it. */
    if (watcher->at_terminal)
        tcflush(STDIN_FILENO, TCIFLUSH);
    while (reply == REPLY_NONE) {
        printf("Approve %s in %s? [y/n, %ss to skip, q to quit] ", buf_text(&summary),
               overview_string(card, "alias"),
               cJSON_IsTrue(cJSON_GetObjectItem(card, "inTransaction")) ? "t for the transaction, "
                                                                        : "");
        fflush(stdout);
        while (reply == REPLY_NONE && poll(&input, 1, CHECK_INTERVAL_MS) <= 0)
            if (!still_waits(watcher, overview_string(card, "id"), &revision))
                reply = REPLY_TOO_LATE;
        if (reply == REPLY_NONE)
            reply = read_reply();
    }
    buf_free(&summary);
    return reply;
}

static void act_on(struct watcher *watcher, const char *id, enum reply reply)
{
    static const enum answer_kind kinds[] = {[REPLY_YES] = ANSWER_ONCE,
                                             [REPLY_TRANSACTION] = ANSWER_TRANSACTION,
                                             [REPLY_NO] = ANSWER_NO};
    struct control_result result;
    struct fault fault;

    if (reply == REPLY_SKIP) {
        cJSON_AddTrueToObject(watcher->skipped, id);
        printf("Skipped; `levee approve %s` still answers it.\n\n", id);
    } else if (reply == REPLY_TOO_LATE) {
        printf("\n%s no longer waits: it expired, was withdrawn, or was answered elsewhere.\n\n",
               id);
        fflush(stdout);
        if (watcher->at_terminal)
            poll(NULL, 0, SETTLE_MS);
    } else if (!control_decide(watcher->control, id, &(struct answer){kinds[reply]}, &result,
                               &fault)) {
        printf("%s\n\n", fault.message);
    } else {
        printf("%s%s%s\n\n", result.succeeded ? id : "", result.succeeded ? " " : "", result.text);
    }
}

/* A card is printed once, so it is worth the short wait for its count. */
static bool is_being_counted(const cJSON *card)
{
    return !strcmp(overview_string(cJSON_GetObjectItem(card, "impact"), "state"), "counting") &&
           overview_number(card, "waitedSeconds") < COUNTING_SECONDS;
}

static const cJSON *next_card(const struct watcher *watcher, const cJSON *overview)
{
    const cJSON *card;

    cJSON_ArrayForEach (card, cJSON_GetObjectItem(overview, "cards"))
        if (!cJSON_HasObjectItem(watcher->skipped, overview_string(card, "id")))
            return card;
    return NULL;
}

static void announce_calm(struct watcher *watcher)
{
    if (!watcher->announced_calm)
        puts("Waiting for writes; Ctrl-C ends.");
    fflush(stdout);
    watcher->announced_calm = true;
}

static void await_gateway(struct watcher *watcher, const char *state, struct fault *fault)
{
    printf("%s. Trying again.\n", fault->message);
    fflush(stdout);
    control_close(watcher->control);
    do
        sleep(1);
    while (!control_connect(watcher->control, state, fault));
    watcher->announced_calm = false;
}

bool approvals_watch(struct control *control, const char *state, struct fault *fault)
{
    struct watcher watcher = {control, isatty(STDIN_FILENO), cJSON_CreateObject()};
    enum reply reply = REPLY_NONE;
    int64_t seen = 0;
    bool shown = true;

    while (shown && reply != REPLY_QUIT) {
        cJSON *overview = overview_fetch(control, (uint64_t)seen, OVERVIEW_VISIBLE, fault);
        const cJSON *card = next_card(&watcher, overview);

        seen = overview_number(cJSON_GetObjectItem(overview, "status"), "revision");
        if (!overview) {
            await_gateway(&watcher, state, fault);
        } else if (!card) {
            announce_calm(&watcher);
        } else if (is_being_counted(card)) {
            poll(NULL, 0, CHECK_INTERVAL_MS / 3);
            seen = 0;
        } else if ((shown = card_view_print(card, fault))) {
            if (watcher.at_terminal && watcher.announced_calm)
                putchar('\a');
            reply = ask(&watcher, card, seen);
            if (reply != REPLY_QUIT)
                act_on(&watcher, overview_string(card, "id"), reply);
            watcher.announced_calm = false;
            seen = 0;
        }
        cJSON_Delete(overview);
    }
    putchar('\n');
    cJSON_Delete(watcher.skipped);
    return shown;
}
