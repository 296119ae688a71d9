/* Fills in the cards of writes and commits. */
#include "proxy/gateway/session/write_card.h"

#include "policy/name_counts.h"
#include "proxy/gateway/session/transaction.h"

#include <stdlib.h>
#include <string.h>

/* Under a path that the client has set, a name alone does not tell the operator which table it is.
 */
static struct string_list tables_for_card(const struct session *session, struct string_list tables)
{
    const char *path = variables_chosen(session->variables, SETTING_SEARCH_PATH);
    struct string_list shown = {0};

    if (!path || strcmp(path, upstream_info(session->upstream)->facts.search_path) == 0)
        return tables;
    for (size_t i = 0; i < tables.count; i++)
        *ARENA_PUSH(session->arena, shown.items, shown.count) =
            arena_printf(session->arena, "%s (search_path %s)", tables.items[i], path);
    return shown;
}

/* Those of the verdict's tables that are written, in its order. */
static struct string_list written_tables(const struct pending_write *write, struct arena *arena)
{
    const struct statement *statement = write->statement;
    const struct string_list *all = &write->verdict->tables;
    struct name_counts targets = {0};
    struct string_list written = {0};

    for (size_t i = 0; i < statement->table_count; i++)
        if (statement->tables[i].written)
            (*name_counter(&targets, decide_written_name(&statement->tables[i].name, arena),
                           arena))++;
    for (size_t i = 0; i < all->count; i++)
        if (*name_counter(&targets, all->items[i], arena))
            *ARENA_PUSH(arena, written.items, written.count) = all->items[i];
    return written;
}

/* The schema is the one in which the host finds the name, so a new search path changes the result.
 */
static const char *resolved_name(const struct pending_write *write, size_t at, struct arena *arena)
{
    const struct object_name *name = &write->statement->tables[at].name;
    const char *found = write->facts->relations ? write->facts->relations[at].schema : NULL;
    const char *parts[] = {name->server, name->database, found ? found : name->schema, name->name};
    struct buf text = {0};

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buf_put_quoted(&text, parts[i] ? parts[i] : "", '"');
        buf_putc(&text, '.');
    }
    return arena_keep(arena, &text);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A routine, a trigger's body and CASCADE can change anything, and a grant changes no table. */
static const char *scope_of(const struct pending_write *write, struct arena *arena)
{
    const struct statement *statement = write->statement;
    unsigned verbs = statement->verbs & VERBS_WRITING;
    struct string_list names = {0};
    struct buf scope = {0};

    if ((verbs & ~(unsigned)(VERBS_DATA | VERBS_STRUCTURE)) || statement->reaches_unnamed ||
        write->verdict->calls_trusted || write->verdict->as_write)
        return NULL;
    for (size_t i = 0; i < statement->table_count; i++)
        if (statement->tables[i].written)
            *ARENA_PUSH(arena, names.items, names.count) = resolved_name(write, i, arena);
    if (!names.count)
        return NULL;
    qsort(names.items, names.count, sizeof *names.items, compare_names);
    /* The tag tells CREATE INDEX from CREATE TRIGGER. */
    buf_printf(&scope, "%u %s", verbs, verbs & VERBS_STRUCTURE ? statement->tag : "");
    for (size_t i = 0; i < names.count; i++)
        if (i == 0 || strcmp(names.items[i], names.items[i - 1]) != 0)
            buf_puts(&scope, names.items[i]);
    return arena_keep(arena, &scope);
}

static struct approval_card card_from(const struct session *session)
{
    const char *application = variables_chosen(session->variables, SETTING_APPLICATION_NAME);
    const struct grant *grant = session->grant;

    return (struct approval_card){
        .alias = grant->alias,
        .application = arena_strdup(session->arena, application ? application : ""),
        .identity = grant->identity ? grant->identity->name : NULL,
        .already_written = ledger_lines(session->ledger, session->arena),
        .statement = record_seq(session->recorder),
        .timeout_ms = grant->rule->approval_timeout_ms,
    };
}

struct approval_card write_card(const struct session *session, const struct pending_write *write)
{
    struct approval_card card = card_from(session);

    card.sql = write->statement->source;
    card.verbs = write->statement->verbs;
    card.tables = tables_for_card(session, write->verdict->tables);
    card.written_tables = tables_for_card(session, written_tables(write, session->arena));
    card.scope = scope_of(write, session->arena);
    card.unbounded_write = write->statement->unbounded_write;
    card.in_transaction =
        write->call->pipelined || transaction_state(session->transaction) != TRANSACTION_IDLE;
    return card;
}

struct approval_card write_card_for_commit(const struct session *session)
{
    struct approval_card card = card_from(session);

    card.sql = "COMMIT";
    card.is_commit = true;
    return card;
}
