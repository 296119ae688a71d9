/* A filter and its check, as they stand inside a write. */
#include "policy/pattern.h"
#include "translator/twin/sql.h"
#include "translator/twin/write_parts.h"

#include <string.h>

/* The words before and after the condition, and after the marker. None fails before it is run. */
static const char *const checks[DIALECT_COUNT][3] = {
    [DIALECT_POSTGRES] = {"CAST(CASE WHEN ", " THEN NULL ELSE '",
                          "' END AS pg_catalog.date) IS NULL"},
    [DIALECT_MYSQL] = {"IF(", ", 1, ~0 + LENGTH('", "'))"},
    [DIALECT_SQLITE] = {"json_type('0', CASE WHEN ", " THEN '$' ELSE '", "' END) IS NOT NULL"},
};

const char *write_sql_check(enum dialect dialect, const char *condition, const char *marker,
                            struct arena *arena)
{
    const char *const *words = checks[dialect];

    return arena_printf(arena, "%s%s%s%s%s", words[0], condition, words[1], marker, words[2]);
}

const char *twin_writes_denial(const struct host_error *error)
{
    /* MySQL's syntax errors quote the statement, and so may quote a marker. */
    if (error->own || strcmp(error->fault.sqlstate, "42601") == 0)
        return NULL;
    if (strstr(error->fault.message, LEAVES_FILTER))
        return "row_denied: this would leave a row outside those that this alias can see, so "
               "nothing was written; give it values like those of the rows that you can read";
    if (strstr(error->fault.message, CASCADES_TO_HIDDEN))
        return "row_denied: a foreign key would carry this DELETE on to rows that are hidden, so "
               "nothing was deleted; ask the operator to make this change";
    return NULL;
}

static bool is_named(const struct tokens *tokens, size_t at, const char *name, struct arena *arena)
{
    if (!outline_is_name(tokens, at))
        return false;
    const char *value = token_value(tokens, at, arena);

    return pattern_matches((struct piece){name, strlen(name)},
                           (struct piece){value, strlen(value)});
}

static bool has_name(const struct tokens *tokens, const char *name, struct arena *arena)
{
    for (size_t at = 0; at < tokens->count; at++)
        if (is_named(tokens, at, name, arena))
            return true;
    return false;
}

static bool read_tokens(const struct host_facts *facts, const char *sql, struct arena *arena,
                        struct tokens *tokens)
{
    struct lex_error error;

    return lex_in_modes(facts->dialect, facts->modes, sql, strlen(sql), arena, tokens, &error);
}

bool write_sql_mentions(const struct host_facts *facts, const char *sql, const char *column,
                        struct arena *arena)
{
    struct tokens tokens;

    return !read_tokens(facts, sql, arena, &tokens) || has_name(&tokens, column, arena);
}

static bool is_in_query(const struct outline *outline, size_t at)
{
    for (size_t open = outline->nodes[at].parent; open != NO_TOKEN;
         open = outline->nodes[open].parent)
        if (outline_is_query(outline, open))
            return true;
    return false;
}

/* A column that is called date or year must not be mistaken in DATE '...' or EXTRACT(year FROM. */
static bool is_bare_column(const struct outline *outline, const struct twin *twin, size_t at)
{
    const struct tokens *tokens = outline->tokens;

    return outline_is_name(tokens, at) && !token_in(tokens, at - 1, ". :: AS COLLATE") &&
           !token_in(tokens, at + 1, ". (") && tokens->items[at + 1].kind != TOKEN_STRING &&
           !token_is(tokens, at - 2, "EXTRACT") && !is_in_query(outline, at) &&
           twin_column(twin, token_value(tokens, at, outline->arena));
}

/* Puts the label where the filter names its table. False if a subquery could mean another. */
static bool rename_table(const struct outline *outline, const struct twin *twin, const char *label,
                         struct editor *editor)
{
    const struct tokens *tokens = outline->tokens;
    bool has_own_use = has_name(tokens, label, editor->arena), renames = false;

    for (size_t at = 0; at < tokens->count; at++) {
        bool qualifies = token_is(tokens, at + 1, ".");

        if (!is_named(tokens, at, twin->name.name, editor->arena) || token_is(tokens, at + 1, "("))
            continue;
        if (!qualifies && is_in_query(outline, at)) {
            has_own_use = true;
        } else if (qualifies || !twin_column(twin, twin->name.name)) {
            editor_replace(editor,
                           token_span(tokens, token_is(tokens, at - 1, ".") ? at - 2 : at, at + 1),
                           arena_quote(editor->arena, label, twin_sql_of(tokens->dialect)->quote));
            renames = true;
        }
    }
    return !renames || !has_own_use;
}

const char *write_sql_filter(const struct host_facts *facts, const struct twin *twin,
                             const char *label, bool qualifies, struct arena *arena)
{
    const char *quoted = arena_quote(arena, label, twin_sql_of(facts->dialect)->quote);
    struct editor editor = {{twin->condition, strlen(twin->condition)}, arena};
    struct tokens tokens;
    struct sql_text text;

    if (!read_tokens(facts, twin->condition, arena, &tokens))
        return NULL;
    struct outline outline = outline_read(&tokens, arena);

    if (strcmp(label, twin->name.name) != 0 && !rename_table(&outline, twin, label, &editor))
        return NULL;
    for (size_t at = 0; qualifies && at < tokens.count; at++)
        if (is_bare_column(&outline, twin, at))
            editor_insert(&editor, tokens.items[at].start, arena_printf(arena, "%s.", quoted));
    return editor_apply(&editor, &text) ? arena_printf(arena, "(%s)", text.text) : NULL;
}
