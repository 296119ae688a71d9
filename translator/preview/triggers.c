/* Reads the events from triggers' definitions. A WHEN condition is taken to hold. */
#include "translator/preview/triggers.h"

#include <string.h>

/* Whether UPDATE OF, whose first column is token `at`, lists one that changes. */
static bool lists_changed(const struct shape *shape, const struct tokens *tokens, size_t at,
                          struct string_list changed)
{
    for (; at < tokens->count; at += 2) {
        const char *name = token_value(tokens, at, shape->arena);

        for (size_t i = 0; i < changed.count; i++)
            if (preview_same_name(shape->engine, name, changed.items[i]))
                return true;
        if (!token_is(tokens, at + 1, ","))
            break;
    }
    return changed.count == 0;
}

static bool fires(const struct shape *shape, enum dialect dialect, const char *definition,
                  struct table_change change)
{
    struct lex_error error;
    struct tokens tokens;
    bool has_event = false, needs_rows = true;
    size_t at = 0;

    if (!definition || !lex(dialect, definition, strlen(definition), shape->arena, &tokens, &error))
        return true;
    for (; at < tokens.count && !token_is(&tokens, at, "ON"); at++)
        if (token_in(&tokens, at, "INSERT UPDATE DELETE TRUNCATE") &&
            (verb_from_name(token_value(&tokens, at, shape->arena)) & change.verbs))
            has_event |= !token_is(&tokens, at + 1, "OF") ||
                         lists_changed(shape, &tokens, at + 2, change.columns);
    for (; at < tokens.count; at++)
        if (token_is(&tokens, at, "EACH") && token_is(&tokens, at + 1, "STATEMENT"))
            needs_rows = false;
    return has_event && !(needs_rows && change.has_no_rows);
}

static void add_once(struct string_list *names, const char *name, struct arena *arena)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return;
    *ARENA_PUSH(arena, names->items, names->count) = name;
}

bool triggers_add(const struct shape *shape, struct reader *reader, enum dialect dialect,
                  struct table_change change, struct impact *impact)
{
    enum { NAME, DEFINITION };
    struct host_rows rows;

    if (!reader_look_up(reader, shape->engine->triggers_sql, &change.table, &rows))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = &rows.cells[i * rows.columns];

        if (fires(shape, dialect, row[DEFINITION], change))
            add_once(&impact->triggers,
                     change.label
                         ? arena_printf(shape->arena, "%s (on %s)", row[NAME], change.label)
                         : row[NAME],
                     shape->arena);
    }
    return true;
}
