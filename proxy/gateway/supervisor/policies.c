/* The policy's life cycle: taking and rejecting updates, losing the source, and dropping it. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

static const char *source_name(const struct gateway *gateway)
{
    return gateway->options->policy_path ? gateway->options->policy_path : "levee push";
}

static void free_snapshot(struct snapshot *snapshot)
{
    arena_free(&snapshot->arena);
    free(snapshot);
}

void policies_hold(struct snapshot **holder, struct snapshot *snapshot)
{
    if (snapshot)
        snapshot->references++;
    if (*holder && --(*holder)->references == 0)
        free_snapshot(*holder);
    *holder = snapshot;
}

/* A change takes effect even if the trail refuses its record: it may be the one that revokes. */
static bool record(struct gateway *gateway, const char *decision, const char *sha256,
                   const char *detail)
{
    const struct audit_record change = {
        .event = AUDIT_POLICY, .decision = decision, .policy_sha256 = sha256, .detail = detail};

    gateway->revision++;
    return audit_append(gateway->audit, &change, AUDIT_WRITTEN) != 0;
}

static void record_current(struct gateway *gateway)
{
    struct policies *policies = &gateway->policies;

    policies->unrecorded =
        !record(gateway, "loaded", policies->current->sha256, source_name(gateway));
}

/* `snapshot` may be NULL. */
static void publish(struct gateway *gateway, struct snapshot *snapshot)
{
    struct policies *policies = &gateway->policies;
    struct supervised *session;

    policies_hold(&policies->current, snapshot);
    policies->generation++;
    policies->drop_at_ms = 0;
    /* Before the record, so that what a session begins after that record is bound by it. */
    TAILQ_FOREACH (session, &gateway->sessions, in_gateway)
        session->page->policy_generation = policies->generation;
}

static void announce(struct gateway *gateway)
{
    sessions_signal_all(gateway, SIGNAL_NEW_POLICY);
    requests_resume(gateway);
}

static void lose_source(struct gateway *gateway, const char *why)
{
    struct policies *policies = &gateway->policies;

    if (!policies->current || policies->drop_at_ms)
        return;
    policies->drop_at_ms = clock_ms() + gateway->options->policy_grace_ms;
    log_line(LOG_LEVEL_WARNING, "%s; the policy is dropped in %g s unless its source returns", why,
             (double)gateway->options->policy_grace_ms / 1000);
    record(gateway, "lost", policies->current->sha256, why);
}

static void regain_source(struct gateway *gateway)
{
    struct policies *policies = &gateway->policies;

    if (!policies->drop_at_ms)
        return;
    policies->drop_at_ms = 0;
    log_line(LOG_LEVEL_INFO, "the policy's source is back");
    record(gateway, "restored", policies->current->sha256, source_name(gateway));
}

/* `sha256` is empty for a file that could not be read. */
static void reject(struct gateway *gateway, const char *sha256, const char *why)
{
    struct policies *policies = &gateway->policies;

    if (!strcmp(policies->rejected_sha256, sha256) && !strcmp(policies->rejection.message, why))
        return;
    memcpy(policies->rejected_sha256, sha256, strlen(sha256) + 1);
    fault_set(&policies->rejection, "F0000", "%s", why);
    policies->rejections++;
    log_line(LOG_LEVEL_ERROR, "policy rejected%s: %s",
             policies->current ? ", so the previous one stays in force" : "", why);
    record(gateway, "rejected", *sha256 ? sha256 : NULL, why);
}

/* Returns the note that rejects the policy, if there is one. */
static const char *report_notes(struct gateway *gateway, const struct policy_notes *notes,
                                struct arena *arena, struct buf *report)
{
    const char *rejection = "it is not a valid policy";

    for (size_t i = 0; i < notes->count; i++) {
        const struct policy_note *note = &notes->items[i];
        const char *line = note->line ? arena_printf(arena, "line %u, column %u: %s", note->line,
                                                     note->column, note->message)
                                      : note->message;
        if (note->kind == POLICY_RISK)
            continue;
        if (report)
            buf_printf(report, "%s\n", line);
        if (note->kind == POLICY_REJECTED)
            rejection = line;
        else
            log_line(LOG_LEVEL_WARNING, "%s: %s", source_name(gateway), line);
    }
    return rejection;
}

static bool load(struct gateway *gateway, struct snapshot *snapshot, struct buf *report)
{
    struct policies *policies = &gateway->policies;
    struct policy_notes notes = {0};

    snapshot->policy =
        policy_load(snapshot->text.data, snapshot->text.length, &snapshot->arena, &notes);
    const char *rejection = report_notes(gateway, &notes, &snapshot->arena, report);
    if (!snapshot->policy) {
        reject(gateway, snapshot->sha256, rejection);
        return false;
    }
    publish(gateway, snapshot);
    policies->loaded_ms = clock_ms();
    policies->loads++;
    record_current(gateway);
    log_line(LOG_LEVEL_INFO, "policy %.12s from %s is in force, with %zu rule%s", snapshot->sha256,
             source_name(gateway), snapshot->policy->rule_count,
             snapshot->policy->rule_count == 1 ? "" : "s");
    announce(gateway);
    return true;
}

/* True if `text` is in force afterwards. `report` may be NULL. */
static bool offer(struct gateway *gateway, struct wire_value text, struct buf *report)
{
    struct policies *policies = &gateway->policies;
    struct snapshot *snapshot = memory_alloc(sizeof *snapshot);
    unsigned char digest[SHA256_DIGEST_LENGTH];

    snapshot->text.data = arena_copy(&snapshot->arena, text.data, text.length);
    snapshot->text.length = text.length;
    text_hex(snapshot->sha256, SHA256((const unsigned char *)text.data, text.length, digest),
             sizeof digest);
    bool unchanged = policies->current && !strcmp(policies->current->sha256, snapshot->sha256);
    bool in_force = unchanged || load(gateway, snapshot, report);

    if (in_force && policies->rejection.message[0]) {
        policies->rejection.message[0] = '\0';
        gateway->revision++;
    }
    if (unchanged || !in_force)
        free_snapshot(snapshot);
    return in_force;
}

static enum policy_file read_file(struct gateway *gateway)
{
    struct buf text = {0};
    struct fault fault;
    enum policy_file outcome = policy_watch_read(&gateway->policies.watch, &text, &fault);
    uint64_t loads = gateway->policies.loads;

    if (outcome == POLICY_FILE_MISSING) {
        lose_source(gateway, "the policy file is gone");
        return outcome;
    }
    if (outcome == POLICY_FILE_REFUSED)
        reject(gateway, "", fault.message);
    else if (!offer(gateway, (struct wire_value){buf_text(&text), text.length}, NULL))
        outcome = POLICY_FILE_REFUSED;
    if (outcome == POLICY_FILE_GROUP_WRITABLE && gateway->policies.loads != loads)
        log_line(LOG_LEVEL_WARNING, "%s", fault.message);
    regain_source(gateway);
    buf_wipe(&text);
    return outcome;
}

bool policies_start(struct gateway *gateway, struct fault *fault)
{
    const char *path = gateway->policies.watch.path = gateway->options->policy_path;

    if (!path) {
        log_line(LOG_LEVEL_INFO, "waiting for a policy from `levee push`");
        return true;
    }
    enum policy_file outcome = read_file(gateway);
    if (outcome == POLICY_FILE_MISSING)
        log_line(LOG_LEVEL_WARNING,
                 "there is no policy at %s yet, so nothing is served; `levee add` writes one",
                 path);
    if (outcome == POLICY_FILE_REFUSED)
        return fault_set(fault, "F0000",
                         "cannot start with the policy %s; `levee check --policy %s` shows all "
                         "that is wrong with it",
                         path, path);
    return true;
}

void policies_reload(struct gateway *gateway)
{
    if (!gateway->options->policy_path)
        return;
    log_line(LOG_LEVEL_INFO, "reading %s on SIGHUP", gateway->options->policy_path);
    read_file(gateway);
}

bool policies_push(struct gateway *gateway, struct operator_client *pusher, struct wire_value text,
                   struct buf *report)
{
    struct policies *policies = &gateway->policies;

    if (gateway->options->policy_path) {
        buf_printf(report, "this gateway reads %s; start it with `--policy push` to push to it\n",
                   gateway->options->policy_path);
        return false;
    }
    if (!offer(gateway, text, report))
        return false;
    if (policies->pusher && policies->pusher != pusher)
        operators_reply(policies->pusher, false, "another `levee push` has taken over");
    policies->pusher = pusher;
    regain_source(gateway);
    return true;
}

void policies_forget_operator(struct gateway *gateway, const struct operator_client *client)
{
    if (gateway->policies.pusher != client)
        return;
    gateway->policies.pusher = NULL;
    if (!gateway->stop_by_ms)
        lose_source(gateway, "`levee push` is gone");
}

static void drop(struct gateway *gateway)
{
    char sha256[SHA256_HEX_SIZE];

    memcpy(sha256, gateway->policies.current->sha256, sizeof sha256);
    publish(gateway, NULL);
    record(gateway, "dropped", sha256, "its source did not return in time");
    log_line(LOG_LEVEL_ERROR, "the policy is dropped: everything is refused until %s is back",
             source_name(gateway));
    announce(gateway);
}

void policies_tick(struct gateway *gateway, int64_t now_ms)
{
    struct policies *policies = &gateway->policies;

    if (policies->watch.path && policy_watch_changed(&policies->watch))
        read_file(gateway);
    if (policies->current && policies->drop_at_ms && now_ms >= policies->drop_at_ms)
        drop(gateway);
    if (policies->unrecorded && policies->current)
        record_current(gateway);
}
