/* Keeps MySQL and SQLite off the indexes of hidden columns. PostgreSQL takes no hints. */
#include "translator/twin/storage.h"

#include "policy/outline.h"

#include <string.h>
#include <strings.h>

static bool filters_name(const struct twin *twin, const char *name, enum dialect dialect,
                         struct arena *arena)
{
    struct lex_error error;
    struct tokens tokens;

    if (!twin->condition ||
        !lex(dialect, twin->condition, strlen(twin->condition), arena, &tokens, &error))
        return false;
    for (size_t at = 0; at < tokens.count; at++)
        if (outline_is_name(&tokens, at) && !strcasecmp(token_value(&tokens, at, arena), name))
            return true;
    return false;
}

/* `name` is NULL for an expression. A column that a filter tests must keep its index. */
static bool sorts_by_hidden(const struct twin *twin, const char *name, enum dialect dialect,
                            struct arena *arena)
{
    const struct twin_column *column = name ? twin_column(twin, name) : NULL;

    return !column || (column->mask != MASK_NONE && !filters_name(twin, name, dialect, arena));
}

/* An index's rows follow each other. Returns whether it is new. */
static bool note_index(struct twin *twin, const char *name, struct arena *arena)
{
    struct string_list *list = &twin->telling_indexes;

    if (list->count && strcmp(list->items[list->count - 1], name) == 0)
        return false;
    *ARENA_PUSH(arena, list->items, list->count) = name;
    return true;
}

static bool read_mysql(struct host *host, const char *table, struct twin *twin, struct arena *arena,
                       struct host_error *error)
{
    /* MariaDB ends with Ignored, and MySQL with Visible and Expression. */
    enum { INDEX = 2, COLUMN = 4, USE = 13 };
    struct host_rows rows;
    struct buf names = {0};

    if (!host_query(host, arena_printf(arena, "SHOW INDEX FROM %s", table), NULL, arena, &rows,
                    error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = &rows.cells[i * rows.columns];
        /* A hint must not name an index that is switched off. */
        bool is_off =
            rows.columns > USE && !strcmp(row[USE], rows.columns > USE + 1 ? "NO" : "YES");

        if (is_off || strcmp(row[INDEX], "PRIMARY") == 0 ||
            !sorts_by_hidden(twin, row[COLUMN], DIALECT_MYSQL, arena))
            continue;
        if (note_index(twin, row[INDEX], arena))
            buf_printf(&names, "%s%s", names.length ? ", " : "",
                       arena_quote(arena, row[INDEX], '`'));
    }
    const char *list = arena_keep(arena, &names);

    twin->hint = *list ? arena_printf(arena, " IGNORE INDEX (%s)", list) : NULL;
    return true;
}

/* Always true, at no cost. SQLite scans an index in place of the table only if the index has every
 * column that the statement names. */
static const char *naming_every_column(const struct twin *twin, struct arena *arena)
{
    enum { MOST_ARGUMENTS = 100 };
    struct buf condition = {0};

    buf_puts(&condition, "coalesce(1");
    for (size_t i = 0; i < twin->column_count && i < MOST_ARGUMENTS; i++)
        buf_printf(&condition, ", %s", arena_quote(arena, twin->columns[i].column->name, '`'));
    buf_putc(&condition, ')');
    return arena_keep(arena, &condition);
}

/* No condition on a mask reaches an index that starts with the column. One that starts with a shown
 * column can be reached, and SQLite can only be kept off all of a table's indexes at once. */
static bool read_sqlite(struct host *host, struct twin *twin, struct arena *arena,
                        struct host_error *error)
{
    enum { INDEX, COLUMN, PLACE };
    const char *const name[] = {twin->name.schema, twin->name.name, NULL};
    struct host_rows rows;

    if (!host_query(host,
                    "SELECT i.name, c.name, c.seqno FROM pragma_index_list($2, $1) i, "
                    "pragma_index_info(i.name, $1) c ORDER BY 1, 3",
                    name, arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = &rows.cells[i * rows.columns];

        if (!sorts_by_hidden(twin, row[COLUMN], DIALECT_SQLITE, arena))
            continue;
        if (note_index(twin, row[INDEX], arena) && strcmp(row[PLACE], "0") != 0)
            twin->hint = " NOT INDEXED";
    }
    if (twin->telling_indexes.count)
        twin->uncovering = naming_every_column(twin, arena);
    return true;
}

static bool refuse_virtual(struct host *host, struct twin *twin, struct arena *arena,
                           struct host_error *error)
{
    struct host_rows rows;

    if (!host_query(
            host, "SELECT 1 FROM pragma_table_list($2) WHERE schema = $1 AND type = 'virtual'",
            (const char *[]){twin->name.schema, twin->name.name, NULL}, arena, &rows, error))
        return false;
    if (rows.count)
        twin->fault = STORAGE_MODULE_FAULT;
    return true;
}

bool storage_read(struct host *host, const char *table, struct twin *twin, struct arena *arena,
                  struct host_error *error)
{
    enum dialect dialect = host_info(host)->facts.dialect;

    if (dialect == DIALECT_SQLITE && !refuse_virtual(host, twin, arena, error))
        return false;
    if (!twin->hides_columns || twin->fault || dialect == DIALECT_POSTGRES)
        return true;
    return dialect == DIALECT_MYSQL ? read_mysql(host, table, twin, arena, error)
                                    : read_sqlite(host, twin, arena, error);
}
