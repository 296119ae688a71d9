/*
 * Confirms old answers without a round trip. The server repeats each look-up just before the
 * statement, in its batch, and raises an error if the answer is another. It then skips the
 * statement, so none runs on facts that no longer hold.
 */
#include "translator/postgres/lookup.h"

#include "base/clock.h"

#include <string.h>

#define SEPARATOR "\x1f"

static bool is_compared(const struct lookup_check *check, size_t column)
{
    return !check->size_column || column < check->size_column ||
           column >= check->size_column + LOOKUP_SIZE_COUNT;
}

/* $6 is the answer as text, and $7 the most bytes that its tables may have. */
static const char *check_sql(const struct lookup_check *check, struct arena *arena)
{
    const char *cells = "", *names = "", *size = "";

    for (size_t i = 0; i < check->rows->columns; i++) {
        names = arena_printf(arena, "%s%sc%zu", names, i ? ", " : "(", i);
        if (is_compared(check, i))
            cells = arena_printf(arena, "%sc%zu, '" SEPARATOR "', ", cells, i);
    }
    if (check->size_column && *names)
        size =
            arena_printf(arena, " AND (pg_catalog.sum(c%zu) OPERATOR(pg_catalog.>) $7) IS NOT TRUE",
                         check->size_column);
    return arena_printf(
        arena,
        "SELECT CASE WHEN COALESCE(pg_catalog.string_agg(pg_catalog.concat(%s'" SEPARATOR
        "'), ''), '') OPERATOR(pg_catalog.=) $6%s THEN '1'"
        " ELSE 'no fault: Levee will look at the changed schema again' END::pg_catalog.int4"
        " FROM (%s) AS answer %s%s",
        cells, size, check->sql, names, *names ? ")" : "");
}

static const char *answer_text(const struct lookup_check *check, struct arena *arena)
{
    struct buf text = {0};

    for (size_t row = 0; row < check->rows->count; row++) {
        for (size_t i = 0; i < check->rows->columns; i++)
            if (is_compared(check, i))
                buf_printf(&text, "%s" SEPARATOR, postgres_cell(check->rows, row, i));
        buf_puts(&text, SEPARATOR);
    }
    return arena_keep(arena, &text);
}

static const char *most_bytes(const struct lookup_check *check, struct arena *arena)
{
    double bytes = 0;

    if (!check->sized_ms)
        return "1e30";
    for (size_t row = 0; check->size_column && row < check->rows->count; row++)
        bytes += postgres_cell_number(check->rows, row, check->size_column);
    return arena_printf(arena, "%.0f", bytes * LOOKUP_GROWTH);
}

void lookup_doubt(struct postgres *pg, struct lookup_check check)
{
    struct postgres_doubts *doubts = &pg->cache.doubts;

    *ARENA_PUSH(&doubts->arena, doubts->checks, doubts->count) = check;
}

void lookup_clear_doubts(struct postgres *pg)
{
    struct postgres_doubts *doubts = &pg->cache.doubts;

    if (!doubts->count)
        return;
    arena_free(&doubts->arena);
    *doubts = (struct postgres_doubts){0};
}

static bool has_thorough_check(const struct postgres_doubts *doubts)
{
    for (size_t i = 0; i < doubts->count; i++)
        if (doubts->checks[i].lookup && doubts->checks[i].lookup->answered_at == LOOKUP_THOROUGH)
            return true;
    return false;
}

void postgres_put_checks(struct postgres *pg)
{
    struct postgres_doubts *doubts = &pg->cache.doubts;
    struct arena *arena = &doubts->arena;
    const char *parsed = "";

    if (!doubts->count)
        return;
    doubts->sent_ms = clock_ms();
    if (pg->transaction.begun)
        postgres_put_command(pg, "SAVEPOINT levee_check");
    if (has_thorough_check(doubts))
        postgres_put_jit_off(pg);
    doubts->first_step = pg->steps;
    for (struct lookup_check *check = doubts->checks; check < doubts->checks + doubts->count;
         check++) {
        const char *sql = check_sql(check, arena);

        if (strcmp(sql, parsed) != 0)
            lookup_put_query(pg, sql);
        parsed = sql;
        lookup_put_call(pg, check->lookup, answer_text(check, arena), most_bytes(check, arena),
                        arena);
    }
    if (has_thorough_check(doubts))
        postgres_put_jit_back(pg);
    if (pg->transaction.begun)
        postgres_put_command(pg, "RELEASE levee_check");
}

bool lookup_fail_outdated(struct postgres *pg, struct host_error *error)
{
    pg->cache.is_outdated = true;
    host_refuse(error, "40001", "not run, because the schema had changed; it is decided again");
    error->outdated = true;
    return false;
}

bool postgres_take_checks(struct postgres *pg, const struct postgres_replies *replies)
{
    const struct postgres_doubts *doubts = &pg->cache.doubts;

    if (!doubts->count)
        return true;
    if (!replies->failed || replies->step >= doubts->first_step + doubts->count) {
        for (size_t i = 0; i < doubts->count; i++) {
            *doubts->checks[i].checked_ms = doubts->sent_ms;
            if (doubts->checks[i].sized_ms)
                *doubts->checks[i].sized_ms = doubts->sent_ms;
        }
        lookup_clear_doubts(pg);
        return true;
    }
    bool has_changed = replies->step >= doubts->first_step && !replies->error->lost &&
                       strcmp(replies->error->fault.sqlstate, "22P02") == 0;

    lookup_clear_doubts(pg);
    replies->error->fault.position = 0;
    if (!has_changed)
        return false;
    if (pg->transaction.begun) {
        postgres_put_command(pg, "ROLLBACK TO levee_check");
        postgres_put_command(pg, "RELEASE levee_check");
        if (!postgres_fetch(pg, NULL, NULL, 0, replies->error))
            return false;
    }
    return lookup_fail_outdated(pg, replies->error);
}

bool postgres_confirm(struct postgres *pg, struct host_error *error)
{
    struct postgres_replies replies = {.error = error};

    if (!pg->cache.doubts.count)
        return true;
    postgres_put_checks(pg);
    postgres_send(pg);
    while (postgres_next(pg, &replies))
        continue;
    return postgres_take_checks(pg, &replies) && !replies.failed;
}
