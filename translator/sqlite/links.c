/* Which tables show another table's rows: shadow tables, and virtual tables that name a source. */
#include "policy/modules.h"
#include "translator/odbc/listing.h"
#include "translator/sqlite/sqlite.h"

#include <string.h>
#include <strings.h>

struct sqlite_link {
    struct qualified_name table;
    struct qualified_name source; /* without a name if the table's definition cannot be read */
};

/* `row` has a virtual table's schema, name and CREATE statement. */
static void link_virtual_table(struct sqlite_links *links, const char *const *row,
                               struct arena *arena)
{
    struct sqlite_link link = {{row[0], row[1]}, {row[0]}};
    struct lex_error ignored;
    struct tokens tokens;
    size_t at = 0;

    if (lex(DIALECT_SQLITE, row[2], strlen(row[2]), arena, &tokens, &ignored)) {
        while (at < tokens.count && !token_is(&tokens, at, "USING"))
            at++;
    }
    if (at > 0 && at + 1 < tokens.count) {
        struct module module = module_read(&tokens, at + 1, arena);

        if (!module.source && !module.unclear)
            return;
        if (module.schema)
            link.source.schema = token_value(&tokens, module.schema, arena);
        if (!module.unclear)
            link.source.name = token_value(&tokens, module.source, arena);
    }
    *ARENA_PUSH(arena, links->items, links->count) = link;
}

bool sqlite_read_links(struct host *host, struct arena *arena, struct sqlite_links *links,
                       struct host_error *error)
{
    struct host_rows rows;

    *links = (struct sqlite_links){0};
    if (!sqlite_query(host,
                      "SELECT schema, name, sql FROM " SQLITE_OBJECTS
                      " WHERE type = 'table' AND ifnull(rootpage, 0) = 0 AND sql NOT NULL",
                      NULL, arena, &rows, error))
        return false;
    if (rows.count == 0)
        return true;
    for (size_t i = 0; i < rows.count; i++)
        link_virtual_table(links, odbc_row(&rows, i), arena);
    /* A shadow table, such as notes_content, holds the rows of the virtual table `notes`. */
    if (!sqlite_query(host, "SELECT schema, name FROM pragma_table_list WHERE type = 'shadow'",
                      NULL, arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = odbc_row(&rows, i);
        const char *suffix = strrchr(row[1], '_');

        *ARENA_PUSH(arena, links->items, links->count) = (struct sqlite_link){
            {row[0], row[1]},
            {row[0], suffix ? arena_copy(arena, row[1], (size_t)(suffix - row[1])) : NULL}};
    }
    return true;
}

static const struct sqlite_link *find_link(const struct sqlite_links *links,
                                           struct qualified_name table)
{
    for (size_t i = 0; i < links->count; i++)
        if (strcasecmp(links->items[i].table.name, table.name) == 0 &&
            strcasecmp(links->items[i].table.schema, table.schema) == 0)
            return &links->items[i];
    return NULL;
}

bool sqlite_follow_links(const struct sqlite_links *links, struct qualified_name table,
                         struct arena *arena, struct qualified_name **sources, size_t *count)
{
    const struct sqlite_link *link;

    *sources = NULL;
    *count = 0;
    /* Links can form a circle, which has been walked whole after as many steps as there are. */
    while (*count < links->count && (link = find_link(links, table))) {
        if (!link->source.name)
            return false;
        table = link->source;
        *ARENA_PUSH(arena, *sources, *count) = table;
    }
    return true;
}
