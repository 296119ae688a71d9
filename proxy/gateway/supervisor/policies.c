/* The policy's life cycle: taking and rejecting updates, losing the source, and dropping it. */
#include "proxy/gateway/supervisor/policies.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "proxy/common/log.h"
#include "proxy/common/policy_watch.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

static struct policy_state policies;
static struct policy_watch watch;
static struct channel *pusher;
static char rejected_sha256[SHA256_HEX_SIZE];
static bool unrecorded; /* the trail did not take the record of the current policy */
static void (*bind_sessions)(void), (*announce_change)(void);

const struct policy_state *policies_state(void)
{
    return &policies;
}

static const char *source_name(void)
{
    return gateway.options->policy_path ? gateway.options->policy_path : "levee push";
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
static bool record(const char *decision, const char *sha256, const char *detail)
{
    const struct audit_record change = {
        .event = AUDIT_POLICY, .decision = decision, .policy_sha256 = sha256, .detail = detail};

    gateway.revision++;
    return audit_append(gateway.audit, &change, AUDIT_WRITTEN) != 0;
}

static void record_current(void)
{
    unrecorded = !record("loaded", policies.current->sha256, source_name());
}

/* `snapshot` may be NULL. */
static void publish(struct snapshot *snapshot)
{
    policies_hold(&policies.current, snapshot);
    policies.generation++;
    policies.drop_at_ms = 0;
    /* Before the record, so that what a session begins after that record is bound by it. */
    bind_sessions();
}

static void lose_source(const char *why)
{
    if (!policies.current || policies.drop_at_ms)
        return;
    policies.drop_at_ms = clock_ms() + gateway.options->policy_grace_ms;
    log_line(LOG_LEVEL_WARNING, "%s; the policy is dropped in %g s unless its source returns", why,
             (double)gateway.options->policy_grace_ms / 1000);
    record("lost", policies.current->sha256, why);
}

static void regain_source(void)
{
    if (!policies.drop_at_ms)
        return;
    policies.drop_at_ms = 0;
    log_line(LOG_LEVEL_INFO, "the policy's source is back");
    record("restored", policies.current->sha256, source_name());
}

/* `sha256` is empty for a file that could not be read. */
static void reject(const char *sha256, const char *why)
{
    if (!strcmp(rejected_sha256, sha256) && !strcmp(policies.rejection.message, why))
        return;
    memcpy(rejected_sha256, sha256, strlen(sha256) + 1);
    fault_set(&policies.rejection, "F0000", "%s", why);
    policies.rejections++;
    log_line(LOG_LEVEL_ERROR, "policy rejected%s: %s",
             policies.current ? ", so the previous one stays in force" : "", why);
    record("rejected", *sha256 ? sha256 : NULL, why);
}

/* Returns the note that rejects the policy, if there is one. */
static const char *report_notes(const struct policy_notes *notes, struct snapshot *snapshot,
                                struct buf *report)
{
    struct arena *arena = &snapshot->arena;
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
        if (note->kind == POLICY_REJECTED) {
            rejection = line;
            continue;
        }
        log_line(LOG_LEVEL_WARNING, "%s: %s", source_name(), line);
        *ARENA_PUSH(arena, snapshot->warnings.items, snapshot->warnings.count) = line;
    }
    return rejection;
}

static bool load(struct snapshot *snapshot, struct buf *report)
{
    struct policy_notes notes = {0};

    snapshot->policy =
        policy_load(snapshot->text.data, snapshot->text.length, &snapshot->arena, &notes);
    const char *rejection = report_notes(&notes, snapshot, report);
    if (!snapshot->policy) {
        reject(snapshot->sha256, rejection);
        return false;
    }
    publish(snapshot);
    policies.loaded_ms = clock_ms();
    policies.loads++;
    record_current();
    log_line(LOG_LEVEL_INFO, "policy %.12s from %s is in force, with %zu rule%s", snapshot->sha256,
             source_name(), snapshot->policy->rule_count,
             snapshot->policy->rule_count == 1 ? "" : "s");
    announce_change();
    return true;
}

/* True if `text` is in force afterwards. `report` may be NULL. */
static bool offer(struct wire_value text, struct buf *report)
{
    struct snapshot *snapshot = memory_alloc(sizeof *snapshot);
    unsigned char digest[SHA256_DIGEST_LENGTH];

    snapshot->text.data = arena_copy(&snapshot->arena, text.data, text.length);
    snapshot->text.length = text.length;
    text_hex(snapshot->sha256, SHA256((const unsigned char *)text.data, text.length, digest),
             sizeof digest);
    bool unchanged = policies.current && !strcmp(policies.current->sha256, snapshot->sha256);
    bool in_force = unchanged || load(snapshot, report);

    if (in_force && policies.rejection.message[0]) {
        policies.rejection.message[0] = '\0';
        gateway.revision++;
    }
    if (unchanged || !in_force)
        free_snapshot(snapshot);
    return in_force;
}

static enum policy_file read_file(void)
{
    struct buf text = {0};
    struct fault fault;
    enum policy_file outcome = policy_watch_read(&watch, &text, &fault);
    uint64_t loads = policies.loads;

    if (outcome == POLICY_FILE_MISSING) {
        lose_source("the policy file is gone");
        return outcome;
    }
    if (outcome == POLICY_FILE_REFUSED)
        reject("", fault.message);
    else if (!offer((struct wire_value){buf_text(&text), text.length}, NULL))
        outcome = POLICY_FILE_REFUSED;
    if (outcome == POLICY_FILE_GROUP_WRITABLE && policies.loads != loads)
        log_line(LOG_LEVEL_WARNING, "%s", fault.message);
    regain_source();
    buf_wipe(&text);
    return outcome;
}

bool policies_start(void (*bind)(void), void (*announce)(void), struct fault *fault)
{
    const char *path = watch.path = gateway.options->policy_path;

    bind_sessions = bind;
    announce_change = announce;
    if (!path) {
        log_line(LOG_LEVEL_INFO, "waiting for a policy from `levee push`");
        return true;
    }
    enum policy_file outcome = read_file();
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

void policies_reload(void)
{
    if (!gateway.options->policy_path)
        return;
    log_line(LOG_LEVEL_INFO, "reading %s on SIGHUP", gateway.options->policy_path);
    read_file();
}

bool policies_push(struct channel *client, struct wire_value text, struct buf *report)
{
    if (gateway.options->policy_path) {
        buf_printf(report, "this gateway reads %s; start it with `--policy push` to push to it\n",
                   gateway.options->policy_path);
        return false;
    }
    if (!offer(text, report))
        return false;
    if (pusher && pusher != client)
        channel_send_result(pusher, false, "another `levee push` has taken over");
    pusher = client;
    regain_source();
    return true;
}

void policies_forget_operator(const struct channel *client)
{
    if (pusher != client)
        return;
    pusher = NULL;
    if (!gateway.stop_by_ms)
        lose_source("`levee push` is gone");
}

static void drop(void)
{
    char sha256[SHA256_HEX_SIZE];

    memcpy(sha256, policies.current->sha256, sizeof sha256);
    publish(NULL);
    record("dropped", sha256, "its source did not return in time");
    log_line(LOG_LEVEL_ERROR, "the policy is dropped: everything is refused until %s is back",
             source_name());
    announce_change();
}

void policies_tick(int64_t now_ms)
{
    if (watch.path && policy_watch_changed(&watch))
        read_file();
    if (policies.current && policies.drop_at_ms && now_ms >= policies.drop_at_ms)
        drop();
    if (unrecorded && policies.current)
        record_current();
}

void policies_stop(void)
{
    policies_hold(&policies.current, NULL);
}
