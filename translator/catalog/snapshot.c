/* Keeps the snapshot's database: opens and guards it, and loads the permitted objects into it. */
#include "translator/catalog/snapshot.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "policy/catalogs.h"
#include "policy/settings.h"
#include "translator/catalog/inserter.h"

#include <ctype.h>
#include <string.h>

enum {
    /* Listing this many tables takes about a millisecond, so it is done for every query. */
    CHEAP_LISTING_TABLES = 200,
    /* Bounds what one call of a function can allocate between two checks of memory. */
    MAX_VALUE_BYTES = 16 << 20,
    STEPS_BETWEEN_CHECKS = 200,
    /* Finding a column's type can take a pass over the query. */
    MAX_COLUMNS = 250,
};

static int authorise(void *context, int action, const char *table, const char *column,
                     const char *database, const char *view)
{
    const struct snapshot *snapshot = context;

    (void)column, (void)database, (void)view;
    if (!snapshot->guarded || action == SQLITE_SELECT || action == SQLITE_FUNCTION ||
        action == SQLITE_RECURSIVE)
        return SQLITE_OK;
    /* raw_oids remembers tables that an earlier policy permitted, and raw_hidden has denied
     * columns. */
    return action == SQLITE_READ &&
                   !catalog_name_in(
                       NAME_LIST("raw_oids", "raw_hidden", "sqlite_*", "pragma_*", "dbstat"), table)
               ? SQLITE_OK
               : SQLITE_DENY;
}

static int must_stop(void *context)
{
    struct snapshot *snapshot = context;

    if (!snapshot->guarded)
        return false;
    if (sqlite3_memory_used() > snapshot->memory_ceiling)
        return !fault_set(&snapshot->raised, "53200",
                          "this catalog query needs too much memory; narrow it with WHERE");
    if (snapshot->cancelled || clock_ms() > snapshot->deadline)
        return !fault_set(&snapshot->raised, "57014", "canceling statement due to %s",
                          snapshot->cancelled ? "user request" : "statement timeout");
    return false;
}

/* A failure that left no code was one of Levee's own buffers, or was followed by a call that
 * succeeded. In a database that has no file, only a lack of memory fails in that way. */
bool snapshot_fail(struct snapshot *snapshot, struct host_error *error)
{
    int code = sqlite3_errcode(snapshot->database);

    snapshot->loaded_at = 0;
    if (code == SQLITE_NOMEM || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return host_refuse(error, "53200",
                           "the session has no memory left for the list of tables; try again, or "
                           "ask the operator for a larger --session-memory");
    return host_fail(error, "XX000", sqlite3_errmsg(snapshot->database));
}

bool snapshot_has_row(struct snapshot *snapshot, const char *sql, const char *const *arguments,
                      bool *found, struct host_error *error)
{
    sqlite3_stmt *lookup;
    int status = sqlite3_prepare_v2(snapshot->database, sql, -1, &lookup, NULL);

    for (int i = 0; status == SQLITE_OK && arguments[i]; i++)
        status = sqlite3_bind_text(lookup, i + 1, arguments[i], -1, SQLITE_STATIC);
    if (status == SQLITE_OK)
        status = sqlite3_step(lookup);
    *found = status == SQLITE_ROW;
    bool answered = *found || status == SQLITE_DONE || snapshot_fail(snapshot, error);

    sqlite3_finalize(lookup);
    return answered;
}

static bool execute(struct snapshot *snapshot, const char *sql)
{
    return sqlite3_exec(snapshot->database, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool load_constants(struct snapshot *snapshot)
{
    struct inserter types =
        inserter_begin(snapshot->database, "INSERT INTO raw_types VALUES (?,?,?,?,?)");
    struct inserter facts =
        inserter_begin(snapshot->database, "INSERT INTO raw_host VALUES (?,?,?,?)");

    for (const struct wire_type *type = wire_types; type->name; type++)
        inserter_put(&types, "iiiss", (int64_t)type->oid, (int64_t)type->array_oid,
                     (int64_t)type->size, type->name, type->sql_name);
    inserter_put(&facts, "ssss", snapshot->viewer->database, snapshot->facts.default_schema,
                 dialect_name(snapshot->facts.dialect),
                 snapshot->host ? host_info(snapshot->host)->product : NULL);
    return inserter_end(&types) + inserter_end(&facts) == 2;
}

bool snapshot_open(struct snapshot *snapshot, struct host_error *error)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_MEMORY | SQLITE_OPEN_NOMUTEX;

    if (snapshot->database)
        return true;
    if (snapshot->host)
        snapshot->facts = host_info(snapshot->host)->facts;
    if (!snapshot->facts.default_schema || !*snapshot->facts.default_schema)
        snapshot->facts.default_schema = "public";
    if (sqlite3_open_v2(":memory:", &snapshot->database, flags, NULL) != SQLITE_OK ||
        !execute(snapshot, snapshot_raw_tables) || !load_constants(snapshot) ||
        !snapshot_add_functions(snapshot) || !snapshot_add_operators(snapshot) ||
        !snapshot_add_concat(snapshot)) {
        snapshot_fail(snapshot, error);
        snapshot_close(snapshot);
        return false;
    }
    /* Only in MySQL is "x" a string. */
    sqlite3_db_config(snapshot->database, SQLITE_DBCONFIG_DQS_DML,
                      snapshot->facts.dialect == DIALECT_MYSQL, NULL);
    sqlite3_db_config(snapshot->database, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_limit(snapshot->database, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_limit(snapshot->database, SQLITE_LIMIT_COLUMN, MAX_COLUMNS);
    sqlite3_set_authorizer(snapshot->database, authorise, snapshot);
    sqlite3_progress_handler(snapshot->database, STEPS_BETWEEN_CHECKS, must_stop, snapshot);
    return true;
}

void snapshot_close(struct snapshot *snapshot)
{
    snapshot_free_functions(snapshot);
    sqlite3_close(snapshot->database);
    snapshot->database = NULL;
    arena_free(&snapshot->arena);
}

const char *snapshot_schema_of(const struct snapshot *snapshot, struct qualified_name name)
{
    return name.schema && *name.schema ? name.schema : snapshot->facts.default_schema;
}

void snapshot_unfill(struct snapshot *snapshot, enum snapshot_source source)
{
    snapshot->copied = 0;
    for (size_t i = 0; snapshot_tables[i].name; i++)
        if (snapshot_tables[i].source >= source)
            snapshot->filled &= ~(UINT64_C(1) << i);
}

static bool is_same_listing(const struct snapshot *snapshot, const struct schema *schema)
{
    if (schema->table_count != snapshot->listed.table_count)
        return false;
    for (size_t i = 0; i < schema->table_count; i++) {
        const struct schema_table *now = &schema->tables[i], *then = &snapshot->listed.tables[i];

        if (now->is_view != then->is_view || strcmp(now->name.name, then->name.name) != 0 ||
            strcmp(snapshot_schema_of(snapshot, now->name),
                   snapshot_schema_of(snapshot, then->name)) != 0)
            return false;
    }
    return true;
}

static bool is_permitted(const struct snapshot *snapshot, const struct policy_rule *rule,
                         const struct schema_table *table)
{
    for (size_t i = 0; i < table->owner_count; i++)
        if (!table_is_permitted(rule, snapshot->facts.dialect, table->owners[i]))
            return false;
    return table_is_permitted(rule, snapshot->facts.dialect, table->name);
}

static bool load_tables(struct snapshot *snapshot, const struct policy_rule *rule,
                        const struct schema *schema, struct host_error *error)
{
    struct inserter tables;
    bool judged = true;

    snapshot->tables = NULL;
    snapshot->table_count = 0;
    snapshot->hidden = (struct hidden_names){0};
    snapshot_unfill(snapshot, SOURCE_TABLES);
    if (!execute(snapshot,
                 "DELETE FROM raw_tables; DELETE FROM raw_columns;"
                 "DELETE FROM raw_indexes; DELETE FROM raw_foreign_keys; DELETE FROM raw_hidden"))
        return snapshot_fail(snapshot, error);
    tables = inserter_begin(snapshot->database,
                            "INSERT INTO raw_tables VALUES (levee_oid('table', ?1, ?2),"
                            " levee_oid('schema', ?1, ''), ?1, ?2, ?3, ?4, NULL, ?5, ?6)");
    for (struct schema_table *table = schema->tables, *end = table + schema->table_count;
         judged && table < end; table++) {
        bool is_hidden = !is_permitted(snapshot, rule, table);

        if (!is_hidden)
            judged = snapshot_hides_view(snapshot, table, &is_hidden, error);
        if (is_hidden) {
            hidden_names_add(&snapshot->hidden, table->name, &snapshot->arena);
            continue;
        }
        *ARENA_PUSH(&snapshot->arena, snapshot->tables, snapshot->table_count) = table;
        inserter_put(&tables, "ssisii", snapshot_schema_of(snapshot, table->name), table->name.name,
                     (int64_t)table->is_view,
                     table->comment && *table->comment ? table->comment : NULL,
                     (int64_t)hiding_filters(rule, (struct lineage){&table->name, 1}),
                     (int64_t)hiding_concerns(rule, (struct lineage){&table->name, 1}));
    }
    hidden_names_sort(&snapshot->hidden);
    bool stored = inserter_end(&tables);

    return judged && (stored || snapshot_fail(snapshot, error));
}

bool snapshot_refresh(struct snapshot *snapshot, const struct policy_rule *rule,
                      struct host_error *error)
{
    bool fresh = snapshot->loaded_at && clock_ms() - snapshot->loaded_at < HOST_FACTS_MAX_AGE_MS;
    struct arena arena = {0};
    struct schema schema;

    snapshot->rule = rule;
    views_begin(snapshot->views, rule);
    if (!snapshot->host || (fresh && snapshot->listed.table_count > CHEAP_LISTING_TABLES))
        return true;
    if (!host_list_tables(snapshot->host, &arena, &schema, error)) {
        arena_free(&arena);
        return false;
    }
    if (fresh && is_same_listing(snapshot, &schema)) {
        arena_free(&arena);
        return true;
    }
    arena_free(&snapshot->arena);
    snapshot->arena = arena;
    snapshot->listed = schema;
    if (schema.table_count == 0)
        schema.tables = arena_alloc(&snapshot->arena, sizeof *schema.tables);
    snapshot->loaded_at = 0;
    /* Views are judged with host_resolve_more, so what the host knew for too long must go first. */
    if (policy_hides(rule) && !host_resolve(snapshot->host, &(struct statement){0},
                                            &snapshot->arena, &(struct host_facts){0}, error))
        return false;
    if (!load_tables(snapshot, rule, &schema, error))
        return false;
    snapshot->loaded_at = clock_ms();
    return true;
}

static bool load_viewer(struct snapshot *snapshot)
{
    const struct catalog_viewer *viewer = snapshot->viewer;
    struct inserter aliases, names;

    if (!execute(snapshot, "DELETE FROM raw_aliases; DELETE FROM raw_settings"))
        return false;
    aliases = inserter_begin(snapshot->database, "INSERT INTO raw_aliases VALUES (?,?,?,?)");
    for (size_t i = 0; i < viewer->alias_count; i++) {
        const struct policy_rule *rule = viewer->aliases[i].rule;
        const char *verbs[VERB_COUNT];
        unsigned count = verb_names(rule->verbs, verbs);
        struct buf list = {0};

        for (unsigned k = 0; k < count; k++)
            buf_printf(&list, "%s%s", k ? "," : "", verbs[k]);
        aliases.failed |= list.failed;
        inserter_put(&aliases, "ssii", viewer->aliases[i].name, buf_text(&list),
                     (int64_t)(rule->access == ACCESS_SUPER && rule->verbs & VERBS_WRITING),
                     (int64_t)rule->max_rows);
        buf_free(&list);
    }
    names = inserter_begin(snapshot->database, "INSERT INTO raw_settings VALUES (?)");
    for (size_t i = 0; i < SETTING_COUNT; i++)
        inserter_put(&names, "s", settings[i].name);
    return inserter_end(&aliases) + inserter_end(&names) == 2;
}

/* SQLite takes a column's affinity from its type's name, and "name" alone would be numeric. */
static bool create_table(struct snapshot *snapshot, const struct snapshot_table *table)
{
    /* The capitals show in the result of SELECT *, which tools read by name. */
    bool in_capitals = snapshot->facts.dialect == DIALECT_MYSQL &&
                       strcmp(table->schema, "information_schema") == 0;
    struct buf sql = {0};
    bool created;

    buf_printf(&sql, "CREATE TABLE IF NOT EXISTS %s.%s (", table->schema, table->name);
    for (const char *at = table->columns; *at;) {
        size_t length = strcspn(at, ",");
        size_t name_end = 1 + strcspn(at + 1, " ");

        for (size_t i = 0; i < length; i++)
            buf_putc(&sql, (char)(in_capitals && i < name_end ? toupper(at[i]) : at[i]));
        if (strncmp(at + length - strlen(" name"), " name", strlen(" name")) == 0)
            buf_puts(&sql, " text");
        buf_putc(&sql, at[length] ? ',' : ')');
        at += length + (at[length] != '\0');
    }
    buf_printf(&sql, "; CREATE INDEX IF NOT EXISTS %s.%s_first ON %s (%.*s)", table->schema,
               table->name, table->name, (int)strcspn(table->columns, " "), table->columns);
    created = !sql.failed && execute(snapshot, buf_text(&sql));
    buf_free(&sql);
    return created;
}

static bool fill_table(struct snapshot *snapshot, const struct snapshot_table *table)
{
    char *sql = sqlite3_mprintf("DELETE FROM %s.%s; INSERT INTO %s.%s %s", table->schema,
                                table->name, table->schema, table->name, table->rows);
    bool filled = sql && execute(snapshot, sql);

    sqlite3_free(sql);
    return filled;
}

bool snapshot_provide(struct snapshot *snapshot, const struct snapshot_table *table,
                      const struct snapshot_need *need, struct host_error *error)
{
    bool is_copy = snapshot_is_copy(table);
    uint64_t bit = table->is_refilled || is_copy ? 0 : UINT64_C(1) << (table - snapshot_tables);

    if (!create_table(snapshot, table))
        return snapshot_fail(snapshot, error);
    if (!need || (!table->rows && !is_copy))
        return true;
    /* The figures in a copy of the host's tables depend on whether a table has hidden columns. */
    bool has_figures = is_copy && need->has_figures && strcmp(table->name, "tables") == 0 &&
                       snapshot->rule->column_rule_count;

    if ((table->source == SOURCE_DETAILS || has_figures) &&
        !snapshot_load_details(snapshot, need, error))
        return false;
    if (is_copy)
        return snapshot_copy(snapshot, table, need, error);
    if (table->source == SOURCE_VIEWER ? !load_viewer(snapshot) || !fill_table(snapshot, table)
                                       : !(snapshot->filled & bit) && !fill_table(snapshot, table))
        return snapshot_fail(snapshot, error);
    snapshot->filled |= bit;
    return true;
}
