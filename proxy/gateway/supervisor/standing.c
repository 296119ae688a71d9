/* Keeps the standing approvals, and records the end of each. */
#include "proxy/gateway/supervisor/standing.h"

#include "base/clock.h"
#include "base/memory.h"
#include "proxy/common/control.h"
#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/policies.h"

#include <stdlib.h>
#include <string.h>

struct standing {
    TAILQ_ENTRY(standing) in_list;
    struct arena arena;
    const char *id, *session, *client, *by;
    struct approval_card card; /* without its statement and values */
    uint64_t policy_generation;
    int64_t ends_ms;
    uint64_t writes;
};

static TAILQ_HEAD(, standing) in_force = TAILQ_HEAD_INITIALIZER(in_force);

static struct approval_card copy_scope(const struct approval_card *card, struct arena *arena)
{
    struct approval_card copy = {
        .alias = arena_strdup(arena, card->alias),
        .application = arena_strdup(arena, card->application),
        .identity = card->identity ? arena_strdup(arena, card->identity) : NULL,
        .sql = "",
        .verbs = card->verbs & VERBS_WRITING,
        .scope = arena_strdup(arena, card->scope),
        .statement = card->statement,
    };

    for (size_t i = 0; i < card->written_tables.count; i++)
        *ARENA_PUSH(arena, copy.tables.items, copy.tables.count) =
            arena_strdup(arena, card->written_tables.items[i]);
    copy.written_tables = copy.tables;
    return copy;
}

void standing_begin(const struct ruling *ruling, int64_t for_ms)
{
    struct standing *standing = memory_alloc(sizeof *standing);
    struct arena *arena = &standing->arena;

    *standing = (struct standing){.policy_generation = policies_state()->generation,
                                  .ends_ms = clock_ms() + for_ms};
    standing->id = arena_strdup(arena, ruling->id);
    standing->session = arena_strdup(arena, ruling->session);
    standing->client = arena_strdup(arena, ruling->client);
    standing->by = arena_strdup(arena, ruling->by);
    standing->card = copy_scope(ruling->card, arena);
    TAILQ_INSERT_TAIL(&in_force, standing, in_list);
    gateway.revision++;
}

/* It ends whether or not the trail takes the record. */
static void end(struct standing *standing, const char *decision, const char *by, const char *cause)
{
    const struct ruling ruling = {
        .id = standing->id,
        .session = standing->session,
        .client = standing->client,
        .card = &standing->card,
        .by = by,
        .cause = arena_printf(&standing->arena, "the standing approval ended: %s", cause),
    };

    history_record(&ruling, decision);
    log_line(LOG_LEVEL_INFO, "standing approval %s ended: %s", standing->id, cause);
    TAILQ_REMOVE(&in_force, standing, in_list);
    arena_free(&standing->arena);
    free(standing);
    gateway.revision++;
}

static bool is_same_client(const struct standing *standing, const struct ruling *ruling)
{
    const char *identity = standing->card.identity, *other = ruling->card->identity;

    if (strcmp(standing->card.application, ruling->card->application) != 0)
        return false;
    if (identity)
        return other && !strcmp(identity, other);
    return !strcmp(standing->session, ruling->session);
}

bool standing_covers(struct ruling *ruling)
{
    const struct approval_card *card = ruling->card;
    struct standing *standing;

    standing_tick(clock_ms());
    TAILQ_FOREACH (standing, &in_force, in_list) {
        if (card->scope && !strcmp(card->scope, standing->card.scope) &&
            !strcasecmp(card->alias, standing->card.alias) && is_same_client(standing, ruling)) {
            standing->writes++;
            ruling->by = standing->by;
            ruling->standing_id = standing->id;
            return true;
        }
    }
    return false;
}

bool standing_revoke(const char *id, const char *by)
{
    struct standing *standing;

    TAILQ_FOREACH (standing, &in_force, in_list) {
        if (!strcasecmp(standing->id, id)) {
            end(standing, "revoked", by, "it was revoked");
            return true;
        }
    }
    return false;
}

void standing_end_session(const char *session)
{
    for (struct standing *at = TAILQ_FIRST(&in_force), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_list);
        if (!at->card.identity && !strcmp(at->session, session))
            end(at, "ended", NULL, "its connection closed");
    }
}

void standing_tick(int64_t now_ms)
{
    for (struct standing *at = TAILQ_FIRST(&in_force), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_list);
        if (at->policy_generation != policies_state()->generation)
            end(at, "ended", NULL, "the policy changed");
        else if (now_ms >= at->ends_ms)
            end(at, "ended", NULL, "its time was up");
        else if (gateway.stop_by_ms)
            end(at, "ended", NULL, "the gateway stopped");
    }
}

void standing_send(struct channel *client)
{
    const struct standing *standing;
    struct buf head = {0};

    TAILQ_FOREACH (standing, &in_force, in_list) {
        wire_put_string(&head, standing->id);
        wire_put_string(&head, standing->session);
        wire_put_string(&head, standing->client);
        wire_put_string(&head, standing->by);
        wire_put_u64(&head, (uint64_t)(standing->ends_ms - clock_ms()));
        wire_put_u64(&head, standing->writes);
        card_put(&head, &standing->card);
        channel_send(client, CONTROL_STANDING, &head, NULL);
    }
}

void standing_free(void)
{
    for (struct standing *at = TAILQ_FIRST(&in_force), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_list);
        end(at, "ended", NULL, "the gateway stopped");
    }
}
