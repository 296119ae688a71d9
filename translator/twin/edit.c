/* Replaces each reference to a table with a subquery of its twin, and mends what that would break.
 */
#include "translator/twin/conditions.h"
#include "translator/twin/sql.h"
#include "translator/twin/twins.h"

#include <string.h>
#include <strings.h>

struct editing {
    struct host_request *request;
    const struct statement *statement;
    const struct tokens *tokens;
    const struct twin_sql *sql;
    struct outline outline;
    struct editor *editor;
    bool needs_fences;
    bool *edited; /* for each token */
};

static const struct twin *twin_read_at(const struct editing *editing, size_t at)
{
    const struct table_ref *table = &editing->statement->tables[at];
    const struct relation_fact *fact = &editing->request->facts->relations[at];

    if (strcmp(editing->statement->tag, "LOCK TABLE") == 0)
        return NULL;
    /* Of the tables that MySQL joins in a write, those that do not change are read. */
    return fact->write || (table->written && table->place != PLACE_TARGET) ? NULL : fact->twin;
}

static const char *text_of(const struct editing *editing, struct span span)
{
    return arena_copy(editing->editor->arena, editing->statement->text + span.start, span.length);
}

static const char *quoted(const struct editing *editing, const char *name)
{
    return arena_quote(editing->editor->arena, name, editing->sql->quote);
}

/* The client's own words for the table stay inside, with ONLY, index hints and TABLESAMPLE. */
static void replace_table(struct editing *editing, size_t at)
{
    const struct table_ref *table = &editing->statement->tables[at];
    const struct twin *twin = twin_read_at(editing, at);
    struct arena *arena = editing->editor->arena;
    size_t first = token_at(editing->tokens, table->extent.start);
    const char *rows = "", *alias = "";

    if (twin->condition && editing->needs_fences)
        rows = arena_printf(arena, " WHERE %s%s%s", twin->condition,
                            conditions_to_copy(editing->request, &editing->outline, at),
                            editing->sql->fence);
    else if (twin->condition)
        rows = arena_printf(arena, " WHERE %s", twin->condition);
    if (table->alias_span.length) {
        alias = text_of(editing, table->alias_span);
        editor_replace(editing->editor, table->alias_span, "");
    } else if (table->place != PLACE_IN) {
        alias = arena_printf(arena, "AS %s", quoted(editing, table->name.name));
    }
    if (table->place == PLACE_TABLE)
        editor_replace(editing->editor, token_span(editing->tokens, first - 1, first),
                       "SELECT * FROM");
    editor_wrap(editing->editor, table->extent,
                arena_printf(arena, "(SELECT %s FROM ", twin->select_list),
                arena_printf(arena, "%s) %s", rows, alias));
    editing->edited[first] = true;
}

/* Whether schema.name, from token `at` on, is a table that is read without an alias. */
static bool names_replaced_table(const struct editing *editing, size_t at)
{
    const char *schema = token_value(editing->tokens, at, editing->editor->arena);
    const char *name = token_value(editing->tokens, at + 2, editing->editor->arena);
    int (*compare)(const char *, const char *) =
        editing->tokens->dialect == DIALECT_SQLITE ? strcasecmp : strcmp;

    for (size_t i = 0; i < editing->statement->table_count; i++) {
        const struct twin *twin = twin_read_at(editing, i);

        if (twin && !editing->statement->tables[i].alias && compare(twin->name.name, name) == 0 &&
            compare(twin->name.schema, schema) == 0)
            return true;
    }
    return false;
}

/* A subquery has no schema, so schema.table.column loses its first part. */
static void drop_schemas(struct editing *editing)
{
    const struct tokens *tokens = editing->tokens;

    for (size_t at = 1; at + 4 < tokens->count; at++) {
        if (!token_is(tokens, at + 1, ".") || !token_is(tokens, at + 3, ".") ||
            token_is(tokens, at - 1, ".") || token_in(tokens, at + 5, ". (") ||
            outline_starts_source(&editing->outline, at) || !names_replaced_table(editing, at))
            continue;
        editor_replace(editing->editor, token_span(tokens, at, at + 2), "");
    }
}

/* A column that is named after its text would show the subquery, with the filter and the key. */
static void keep_column_names(struct editing *editing)
{
    const struct tokens *tokens = editing->tokens;
    size_t *edits_before =
        arena_array(editing->editor->arena, tokens->count + 1, sizeof *edits_before);

    for (size_t at = 0; at < tokens->count; at++)
        edits_before[at + 1] = edits_before[at] + editing->edited[at];
    for (size_t at = 0; at < tokens->count; at++) {
        if (editing->outline.nodes[at].clause != at || !token_in(tokens, at, "SELECT RETURNING"))
            continue;
        struct range item = outline_first_item(&editing->outline, at);

        do {
            struct range expression = item;

            if (item.first > item.last || edits_before[item.last + 1] == edits_before[item.first] ||
                outline_take_alias(&editing->outline, &expression))
                continue;
            struct span span = token_span(tokens, item.first, item.last + 1);

            editor_wrap(editing->editor, span, "",
                        arena_printf(editing->editor->arena, " AS %s",
                                     quoted(editing, text_of(editing, span))));
        } while (outline_next_item(&editing->outline, &item));
    }
}

void twins_edit(struct host_request *request, struct editor *editor)
{
    const struct statement *statement = request->statement;
    const struct tokens *tokens = &statement->tokens;
    struct editing editing = {
        request,
        statement,
        tokens,
        twin_sql_of(tokens->dialect),
        outline_read(tokens, editor->arena),
        editor,
        .edited = arena_array(editor->arena, tokens->count + 1, sizeof *editing.edited)};

    editing.needs_fences = !conditions_are_harmless(request, &editing.outline);
    for (size_t i = 0; i < statement->table_count; i++)
        if (twin_read_at(&editing, i))
            replace_table(&editing, i);
    drop_schemas(&editing);
    if (editing.sql->names_by_text)
        keep_column_names(&editing);
}
