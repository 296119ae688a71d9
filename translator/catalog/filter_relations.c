/*
 * Each of PostgreSQL's catalogs as a subquery of its visible rows.
 *
 * The planner may test a client's condition before the filter, and an error or a delay would then
 * tell of a hidden row. So names, definitions and figures are masked as well. OFFSET 0
 * would fence the filter off too, but would make every correlated subquery a scan.
 */
#include "translator/catalog/filter.h"

#include "policy/settings.h"

#include <string.h>

struct catalog_shape {
    const char *schema, *name;
    struct host_rows columns;
};

static const char shape_query[] =
    "SELECT attname, pg_catalog.format_type(atttypid, NULL),"
    " CASE WHEN attnum = 1 THEN pg_catalog.pg_get_viewdef(attrelid) END"
    " FROM pg_catalog.pg_attribute WHERE attnum > 0 AND attrelid ="
    " pg_catalog.to_regclass(pg_catalog.format('%I.%I', $1::pg_catalog.text, $2::pg_catalog.text))"
    " ORDER BY attnum";
enum { COLUMN_NAME, COLUMN_TYPE, VIEW_DEFINITION };

/* Columns that would show the host's roles, settings or other servers. Role 10 is `levee`. */
static const struct {
    const char *relation, *columns, *value;
} stand_ins[] = {
    {"pg_attribute", "attfdwoptions", "NULL"},
    {"pg_database", "datname", "a.name"},
    {"pg_database", "oid", "16383 + a.number"},
    {"pg_foreign_data_wrapper", "fdwoptions", "NULL"},
    {"pg_foreign_server", "srvoptions", "NULL"},
    {"pg_foreign_table", "ftoptions", "NULL"},
    {"pg_roles", "oid", "CASE r.oid WHEN " DATABASE_OWNER " THEN r.oid ELSE 10 END"},
    {"pg_roles", "rolname", "CASE r.oid WHEN " DATABASE_OWNER " THEN r.rolname ELSE 'levee' END"},
    {"pg_roles", "rolconfig rolvaliduntil", "NULL"},
    {"pg_roles", "rolsuper rolcreaterole rolcreatedb rolreplication rolbypassrls", "false"},
    {"pg_settings", "setting reset_val", "a.value"},
    {"pg_settings", "unit source sourcefile sourceline", "NULL"},
    {"pg_user", "usesysid", "10"},
    {"pg_user", "usename", "'levee'"},
    {"pg_user", "useconfig valuntil", "NULL"},
    {"pg_user", "usesuper usecreatedb userepl usebypassrls", "false"},
    {"pg_policy", "polroles", "CASE WHEN r.polroles = '{0}' THEN '{0}' ELSE '{10}' END"},
};

/* Backslashes are plain: the session pins standard_conforming_strings. */
static const char *from_aliases(struct filtering *job)
{
    const struct catalog_viewer *viewer = job->filter->viewer;
    struct buf sql = {0};

    buf_puts(&sql, "pg_catalog.unnest(ARRAY[");
    for (size_t i = 0; i < viewer->alias_count; i++) {
        buf_puts(&sql, i ? ", " : "");
        buf_put_quoted(&sql, viewer->aliases[i].name, '\'');
    }
    buf_puts(&sql, "]::pg_catalog.text[]) WITH ORDINALITY a(name, number)");
    return arena_keep(job->arena, &sql);
}

const char *filter_settings(struct filtering *job)
{
    const struct catalog_viewer *viewer = job->filter->viewer;
    struct buf sql = {0};

    buf_puts(&sql, "(VALUES (NULL, NULL)");
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const char *value = viewer->setting(viewer->context, settings[i].name);

        if (value)
            buf_printf(&sql, ", ('%s', %s)", settings[i].name,
                       arena_quote(job->arena, value, '\''));
    }
    buf_puts(&sql, ") a(name, value)");
    return arena_keep(job->arena, &sql);
}

static const struct host_rows *find_columns(struct filtering *job, const char *schema,
                                            const char *name)
{
    struct filter *filter = job->filter;
    struct catalog_shape *shape;
    struct host_rows rows;

    for (size_t i = 0; i < filter->shape_count; i++)
        if (strcmp(filter->shapes[i].name, name) == 0 &&
            strcmp(filter->shapes[i].schema, schema) == 0)
            return &filter->shapes[i].columns;
    if (job->failed || !host_query(filter->host, shape_query, NAME_LIST(schema, name),
                                   &filter->arena, &rows, job->error))
        return NULL;
    if (rows.count == 0) {
        host_refuse(job->error, "42P01", "relation \"%s.%s\" does not exist", schema, name);
        return NULL;
    }
    shape = ARENA_PUSH(&filter->arena, filter->shapes, filter->shape_count);
    *shape = (struct catalog_shape){arena_strdup(&filter->arena, schema),
                                    arena_strdup(&filter->arena, name), rows};
    return &shape->columns;
}

bool filter_has_oid_column(struct filtering *job, const char *schema, const char *name,
                           const char *column)
{
    const struct host_rows *columns = find_columns(job, schema, name);

    job->failed |= !columns;
    for (size_t i = 0; columns && i < columns->count; i++)
        if (strcmp(columns->cells[i * columns->columns + COLUMN_NAME], column) == 0)
            return strcmp(columns->cells[i * columns->columns + COLUMN_TYPE], "oid") == 0;
    return false;
}

/* What a column shows, before it is masked. The host's own views keep the owners, which they ask
 * pg_has_role about and turn into names only through pg_authid and pg_get_userbyid. */
static const char *column_value(const struct filtered_text *sql, const char *relation,
                                const char *name, const char *type)
{
    struct arena *arena = sql->job->arena;

    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (strcmp(stand_ins[i].relation, relation) == 0 &&
            catalog_has_word(stand_ins[i].columns, name))
            return arena_printf(arena, "CAST(%s AS %s)", stand_ins[i].value, type);
    /* A value of type aclitem would let a client test for the names of roles. */
    if (strcmp(type, "aclitem[]") == 0 && sql->is_view)
        return "NULL::pg_catalog.aclitem[]";
    if (catalog_has_word("aclitem[] anyarray", type))
        return "NULL::pg_catalog.text[]";
    /* pg_dump takes any other owner of the schema public for a change that it must restore. */
    if (!sql->is_view && strcmp(name, "nspowner") == 0)
        return "CASE r.nspowner WHEN " DATABASE_OWNER " THEN r.nspowner ELSE 10 END";
    if (!sql->is_view && strcmp(type, "oid") == 0 &&
        (strstr(name, "owner") || strcmp(name, "datdba") == 0))
        return "10::pg_catalog.oid";
    if (catalog_has_word("prosrc prosqlbody", name) && filter_hides(sql->job))
        return arena_printf(arena, "CASE WHEN %s THEN r.%s ELSE %s END",
                            filter_condition(sql->job, CLASS_SOURCE, "r.oid"), name,
                            sql->dumps_source && strcmp(name, "prosrc") == 0 ? "'" WITHHELD "'"
                                                                             : "NULL");
    return filter_twin_value(sql->job, relation, name, type, arena_printf(arena, "r.%s", name));
}

/* NULL if every row is visible. */
static const char *row_condition(struct filtering *job, const char *name,
                                 const struct catalog_relation *relation)
{
    const char *condition = NULL;

    for (size_t i = 0; filter_hides(job) && i < 2 && relation->keys[i].column; i++) {
        const char *class = relation->keys[i].class ? relation->keys[i].class : name;
        const char *next = filter_condition(
            job, class, arena_printf(job->arena, "r.%s", relation->keys[i].column));

        condition = condition ? arena_printf(job->arena, "%s AND %s", condition, next) : next;
    }
    return condition;
}

/* Joins need the indexes on OIDs, and the planner needs the statistics of kinds and flags. */
static bool needs_mask(const char *column, const char *type)
{
    return strcmp(column, "atttypid") == 0 ||
           (strcmp(column, "attnum") != 0 && !catalog_has_word("oid boolean \"char\"", type));
}

static const char *filter_table(const struct filtered_text *sql, const char *table,
                                const struct catalog_relation *relation,
                                const struct host_rows *columns)
{
    const char *condition = row_condition(sql->job, table, relation);
    struct buf out = {0};

    for (size_t i = 0; i < columns->count; i++) {
        const char *const *column = &columns->cells[i * columns->columns];
        const char *name = column[COLUMN_NAME];
        const char *value = column_value(sql, table, name, column[COLUMN_TYPE]);

        buf_puts(&out, i ? ", " : "SELECT ");
        if (condition && strstr(value, "r.") && needs_mask(name, column[COLUMN_TYPE]))
            buf_printf(&out, "CASE WHEN %s THEN %s END AS %s", condition, value, name);
        else
            buf_printf(&out, "%s AS %s", value, name);
    }
    /* A subquery has no system columns of its own. */
    if (!columns->cells[VIEW_DEFINITION] && sql->uses_system_columns)
        buf_puts(&out, ", r.tableoid, r.xmin");
    buf_printf(&out, " FROM %s r", filter_twin_source(sql->job, table));
    if (relation->join != JOIN_NOTHING)
        buf_printf(&out, ", %s",
                   relation->join == JOIN_ALIASES ? from_aliases(sql->job)
                                                  : filter_settings(sql->job));
    if (relation->where)
        buf_printf(&out, " WHERE %s OFFSET 0", relation->where);
    else if (condition)
        buf_printf(&out, " WHERE %s", condition);
    return arena_keep(sql->job->arena, &out);
}

/* The catalog itself is not named, since the host login may have no right to read it. */
static const char *empty_table(const struct filtered_text *sql, const struct host_rows *columns)
{
    struct buf out = {0};

    for (size_t i = 0; i < columns->count; i++) {
        const char *const *column = &columns->cells[i * columns->columns];
        const char *type = column[COLUMN_TYPE];

        /* Even a NULL of these types would turn a value beside it into a name. */
        if (catalog_name_in(NAME_LIST("aclitem*", "reg*"), type))
            type = strchr(type, '[') ? "pg_catalog.text[]" : "pg_catalog.text";
        buf_printf(&out, "%s CAST(NULL AS %s) AS %s", i ? "," : "SELECT", type,
                   arena_quote(sql->job->arena, column[COLUMN_NAME], '"'));
    }
    if (!columns->cells[VIEW_DEFINITION] && sql->uses_system_columns)
        buf_puts(&out, ", NULL::pg_catalog.oid AS tableoid, NULL::pg_catalog.xid AS xmin");
    buf_puts(&out, " WHERE false");
    return arena_keep(sql->job->arena, &out);
}

const char *filter_relation(const struct filtered_text *sql, const char *schema, const char *name)
{
    struct filtering *job = sql->job;
    const struct catalog_relation *relation = catalog_find_relation(schema, name);
    const struct host_rows *columns;

    if (sql->is_view && strcmp(name, "pg_authid") == 0)
        return "SELECT oid, 'levee'::pg_catalog.name AS rolname FROM pg_catalog.pg_roles";
    if (!(columns = find_columns(job, schema, name))) {
        job->failed = true;
        return "";
    }
    if (relation && relation->is_empty)
        return empty_table(sql, columns);
    if (relation && !relation->is_view)
        return filter_table(sql, name, relation, columns);
    /* A view is as safe as its definition over the filtered tables, on any version. */
    if (columns->cells[VIEW_DEFINITION])
        return filter_view(job, columns->cells[VIEW_DEFINITION]);
    filter_refuse(job, name, "read levee_catalog instead");
    return "";
}
