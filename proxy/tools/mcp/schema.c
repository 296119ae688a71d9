/* db_list and db_schema, from the proxy's levee_catalog, which is the same on every kind of host.
 */
#include "proxy/tools/mcp/tools.h"

#include "base/buf.h"

#include <fnmatch.h>
#include <string.h>

/* More would crowd out the model's context, so a larger database is listed by names. */
enum { MAX_DETAILED_TABLES = 60 };

static bool is_true(const PGresult *rows, int row, int column)
{
    return PQgetvalue(rows, row, column)[0] == 't';
}

static cJSON *add_entry(cJSON *list)
{
    cJSON *entry = cJSON_CreateObject();

    cJSON_AddItemToArray(list, entry);
    return entry;
}

static void add_unless_empty(cJSON *object, const char *key, const char *text)
{
    if (text[0])
        cJSON_AddStringToObject(object, key, text);
}

bool tool_list_aliases(struct call *call, cJSON *answer)
{
    static const char sql[] = "SELECT alias, verbs, writes_need_approval, max_rows "
                              "FROM levee_catalog.aliases ORDER BY alias";
    PGresult *rows =
        call_connect(call, CLIENT_RESERVED_DATABASE) ? call_run(call, sql, NULL) : NULL;

    if (!rows)
        return false;
    cJSON *aliases = cJSON_AddArrayToObject(answer, "aliases");
    for (int row = 0; row < PQntuples(rows); row++) {
        cJSON *entry = add_entry(aliases);
        cJSON_AddStringToObject(entry, "alias", PQgetvalue(rows, row, 0));
        cJSON *verbs = cJSON_AddArrayToObject(entry, "verbs");
        char *rest = arena_strdup(&call->arena, PQgetvalue(rows, row, 1));
        for (const char *verb; (verb = strtok_r(rest, ", ", &rest));)
            cJSON_AddItemToArray(verbs, cJSON_CreateString(verb));
        cJSON_AddBoolToObject(entry, "writesNeedApproval", is_true(rows, row, 2));
        cJSON_AddRawToObject(entry, "maxRows", PQgetvalue(rows, row, 3));
    }
    PQclear(rows);
    return true;
}

static cJSON *list_in(cJSON *object, const char *key)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(object, key);

    return list ? list : cJSON_AddArrayToObject(object, key);
}

static void append_text(cJSON *object, const char *key, const char *text)
{
    cJSON_AddItemToArray(list_in(object, key), cJSON_CreateString(text));
}

/* In each detail query, a row starts with its table's schema and name. */
enum { SCHEMA, TABLE, NAME, POSITION, FIRST_DETAIL };

/* An index or key has a row for each of its columns, in order. */
static cJSON *entry_for_row(cJSON *table, const char *key, const PGresult *rows, int row)
{
    cJSON *list = list_in(table, key);

    if (list->child && strcmp(PQgetvalue(rows, row, POSITION), "1") != 0 &&
        !strcmp(PQgetvalue(rows, row, NAME), PQgetvalue(rows, row - 1, NAME)))
        return list->child->prev;
    cJSON *entry = add_entry(list);
    add_unless_empty(entry, "name", PQgetvalue(rows, row, NAME));
    return entry;
}

static void add_column(cJSON *table, const PGresult *rows, int row)
{
    cJSON *column = add_entry(list_in(table, "columns"));

    cJSON_AddStringToObject(column, "name", PQgetvalue(rows, row, NAME));
    cJSON_AddStringToObject(column, "type", PQgetvalue(rows, row, FIRST_DETAIL));
    cJSON_AddBoolToObject(column, "nullable", is_true(rows, row, FIRST_DETAIL + 1));
    add_unless_empty(column, "default", PQgetvalue(rows, row, FIRST_DETAIL + 2));
    add_unless_empty(column, "comment", PQgetvalue(rows, row, FIRST_DETAIL + 3));
    add_unless_empty(column, "mask", PQgetvalue(rows, row, FIRST_DETAIL + 4));
}

static void add_index_column(cJSON *table, const PGresult *rows, int row)
{
    const char *column = PQgetvalue(rows, row, FIRST_DETAIL);

    if (is_true(rows, row, FIRST_DETAIL + 1)) {
        append_text(table, "primaryKey", column);
        return;
    }
    cJSON *index = entry_for_row(table, "indexes", rows, row);
    if (!rpc_member(index, "unique"))
        cJSON_AddBoolToObject(index, "unique", is_true(rows, row, FIRST_DETAIL + 2));
    append_text(index, "columns", column);
}

static void add_key_column(cJSON *table, const PGresult *rows, int row)
{
    cJSON *key = entry_for_row(table, "foreignKeys", rows, row);

    append_text(key, "columns", PQgetvalue(rows, row, FIRST_DETAIL));
    if (!rpc_member(key, "targetTable")) {
        add_unless_empty(key, "targetSchema", PQgetvalue(rows, row, FIRST_DETAIL + 1));
        cJSON_AddStringToObject(key, "targetTable", PQgetvalue(rows, row, FIRST_DETAIL + 2));
    }
    append_text(key, "targetColumns", PQgetvalue(rows, row, FIRST_DETAIL + 3));
}

static const struct detail {
    const char *relation, *name, *columns, *order;
    void (*add)(cJSON *table, const PGresult *rows, int row);
} details[] = {
    {"columns", "column_name", "type_name, is_nullable, column_default, remarks, mask", "1, 2, 4",
     add_column},
    {"indexes", "index_name", "column_name, is_primary, is_unique", "1, 2, 3, 4", add_index_column},
    {"foreign_keys", "constraint_name", "column_name, target_schema, target_table, target_column",
     "1, 2, 3, 4", add_key_column},
};

static cJSON *table_of_row(const cJSON *tables, const PGresult *rows, int row)
{
    cJSON *table;

    cJSON_ArrayForEach (table, tables) {
        if (!strcmp(rpc_text(table, "name"), PQgetvalue(rows, row, TABLE)) &&
            !strcmp(rpc_text(table, "schema"), PQgetvalue(rows, row, SCHEMA)))
            return table;
    }
    return NULL;
}

static bool add_detail(struct call *call, const struct detail *detail, const cJSON *tables)
{
    const char *names[MAX_DETAILED_TABLES];
    struct call_parameters parameters = {.values = names};
    struct buf sql = {0};

    buf_printf(&sql,
               "SELECT table_schema, table_name, %s, ordinal_position, %s FROM levee_catalog.%s "
               "WHERE table_name IN (",
               detail->name, detail->columns, detail->relation);
    for (const cJSON *table = tables->child; table; table = table->next) {
        names[parameters.count++] = rpc_text(table, "name");
        buf_printf(&sql, "$%zu%s", parameters.count, table->next ? ", " : "");
    }
    buf_printf(&sql, ") ORDER BY %s", detail->order);
    PGresult *rows = call_run(call, arena_keep(&call->arena, &sql), &parameters);
    if (!rows)
        return false;
    for (int row = 0; row < PQntuples(rows); row++) {
        cJSON *table = table_of_row(tables, rows, row);
        if (table)
            detail->add(table, rows, row);
    }
    PQclear(rows);
    return true;
}

static bool matches(const char *pattern, const char *name)
{
    return !strcasecmp(pattern, name) || !fnmatch(pattern, name, FNM_CASEFOLD);
}

static bool add_tables(struct call *call, const char *pattern, cJSON *tables)
{
    PGresult *rows = call_run(call,
                              "SELECT table_schema, table_name, table_type, remarks "
                              "FROM levee_catalog.tables ORDER BY 1, 2",
                              NULL);

    if (!rows)
        return false;
    for (int row = 0; row < PQntuples(rows); row++) {
        const char *schema = PQgetvalue(rows, row, SCHEMA), *name = PQgetvalue(rows, row, TABLE);
        if (pattern && !matches(pattern, name) &&
            !matches(pattern, arena_printf(&call->arena, "%s.%s", schema, name)))
            continue;
        cJSON *table = add_entry(tables);
        cJSON_AddStringToObject(table, "schema", schema);
        cJSON_AddStringToObject(table, "name", name);
        cJSON_AddStringToObject(table, "type", PQgetvalue(rows, row, 2));
        add_unless_empty(table, "comment", PQgetvalue(rows, row, 3));
    }
    PQclear(rows);
    return true;
}

bool tool_describe_schema(struct call *call, cJSON *answer)
{
    const char *pattern = rpc_text(call->arguments, "table");

    if (pattern && !pattern[0])
        pattern = NULL;
    if (!call_connect(call, rpc_text(call->arguments, "alias")))
        return false;
    cJSON_AddStringToObject(answer, "dialect", call->dialect);
    cJSON *tables = cJSON_AddArrayToObject(answer, "tables");
    if (!add_tables(call, pattern, tables))
        return false;
    if (!tables->child)
        return !pattern ||
               fault_set(
                   &call->fault, "42P01",
                   "no table that you may use matches `%s`; leave `table` out to see them all",
                   pattern);
    if (cJSON_GetArraySize(tables) > MAX_DETAILED_TABLES) {
        cJSON_AddStringToObject(answer, "note",
                                "Too many tables to describe at once. Call db_schema again with "
                                "`table`, such as \"orders\" or \"sales.order*\", for columns.");
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(details); i++)
        if (!add_detail(call, &details[i], tables))
            return false;
    return true;
}
