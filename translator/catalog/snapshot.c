/* Keeps the snapshot's database: opens and guards it, and loads the permitted objects into it. */
#include "translator/catalog/snapshot.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "policy/catalogs.h"
#include "policy/settings.h"

#include <ctype.h>
#include <stdarg.h>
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
    /* raw_oids remembers tables that an earlier policy permitted. */
    return action == SQLITE_READ &&
                   !catalog_name_in(NAME_LIST("raw_oids", "sqlite_*", "pragma_*", "dbstat"), table)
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

/* A prepared INSERT that stays failed once it fails. */
struct inserter {
    sqlite3_stmt *statement;
    bool failed;
};

static struct inserter inserter_begin(struct snapshot *snapshot, const char *sql)
{
    struct inserter inserter = {0};

    inserter.failed = sqlite3_prepare_v2(snapshot->database, sql, -1, &inserter.statement, NULL);
    return inserter;
}

/* `types` has an s for each string that follows and an i for each int64_t. Yields RETURNING's. */
static int64_t insert(struct inserter *inserter, const char *types, ...)
{
    int64_t returned = 0;
    va_list values;
    int status;

    if (inserter->failed)
        return 0;
    va_start(values, types);
    for (int i = 0; types[i]; i++)
        if (types[i] == 's')
            sqlite3_bind_text(inserter->statement, i + 1, va_arg(values, const char *), -1,
                              SQLITE_STATIC);
        else
            sqlite3_bind_int64(inserter->statement, i + 1, va_arg(values, int64_t));
    va_end(values);
    while ((status = sqlite3_step(inserter->statement)) == SQLITE_ROW)
        returned = sqlite3_column_int64(inserter->statement, 0);
    inserter->failed = status != SQLITE_DONE;
    sqlite3_reset(inserter->statement);
    return returned;
}

static bool inserter_end(struct inserter *inserter)
{
    sqlite3_finalize(inserter->statement);
    return !inserter->failed;
}

static bool load_constants(struct snapshot *snapshot)
{
    struct inserter types = inserter_begin(snapshot, "INSERT INTO raw_types VALUES (?,?,?,?,?)");
    struct inserter facts = inserter_begin(snapshot, "INSERT INTO raw_host VALUES (?,?,?,?)");

    for (const struct wire_type *type = wire_types; type->name; type++)
        insert(&types, "iiiss", (int64_t)type->oid, (int64_t)type->array_oid, (int64_t)type->size,
               type->name, type->sql_name);
    insert(&facts, "ssss", snapshot->viewer->database, snapshot->facts.default_schema,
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

static const char *schema_of(const struct snapshot *snapshot, struct qualified_name name)
{
    return name.schema && *name.schema ? name.schema : snapshot->facts.default_schema;
}

/* Forgets the rows of the catalogs that are made from `source` or from a later one. */
static void unfill(struct snapshot *snapshot, enum snapshot_source source)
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
            strcmp(schema_of(snapshot, now->name), schema_of(snapshot, then->name)) != 0)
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
                        const struct schema *schema)
{
    struct inserter tables;

    snapshot->tables = NULL;
    snapshot->table_count = 0;
    snapshot->hidden = (struct hidden_names){0};
    unfill(snapshot, SOURCE_TABLES);
    if (!execute(snapshot, "DELETE FROM raw_tables; DELETE FROM raw_columns;"
                           "DELETE FROM raw_indexes; DELETE FROM raw_foreign_keys"))
        return false;
    tables = inserter_begin(snapshot, "INSERT INTO raw_tables VALUES (levee_oid('table', ?1, ?2),"
                                      " levee_oid('schema', ?1, ''), ?1, ?2, ?3, ?4, NULL)");
    for (struct schema_table *table = schema->tables, *end = table + schema->table_count;
         table < end; table++) {
        if (!is_permitted(snapshot, rule, table)) {
            hidden_names_add(&snapshot->hidden, table->name, &snapshot->arena);
            continue;
        }
        *ARENA_PUSH(&snapshot->arena, snapshot->tables, snapshot->table_count) = table;
        insert(&tables, "ssis", schema_of(snapshot, table->name), table->name.name,
               (int64_t)table->is_view, table->comment && *table->comment ? table->comment : NULL);
    }
    hidden_names_sort(&snapshot->hidden);
    return inserter_end(&tables);
}

bool snapshot_refresh(struct snapshot *snapshot, const struct policy_rule *rule,
                      struct host_error *error)
{
    bool fresh = snapshot->loaded_at && clock_ms() - snapshot->loaded_at < HOST_FACTS_MAX_AGE_MS;
    struct arena arena = {0};
    struct schema schema;

    snapshot->rule = rule;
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
    if (!load_tables(snapshot, rule, &schema))
        return snapshot_fail(snapshot, error);
    snapshot->loaded_at = clock_ms();
    return true;
}

struct detail_inserters {
    struct inserter table, columns, indexes, foreign_keys;
};

static const char *unless_revealing(const struct snapshot *snapshot, const char *text)
{
    return hidden_names_occur(&snapshot->hidden, text) ? NULL : text;
}

/* A default or a view can name a table in PostgreSQL, and a sequence in MariaDB. */
static const char *shown_source(struct snapshot *snapshot, const char *schema, const char *text)
{
    if (snapshot->facts.dialect == DIALECT_POSTGRES)
        return unless_revealing(snapshot, text);
    if (snapshot->facts.dialect == DIALECT_MYSQL &&
        snapshot_names_hidden_sequence(snapshot, schema, text, &snapshot->arena))
        return NULL;
    return text;
}

/* The one place that chooses a table's columns, indexes and keys. Every listing of the snapshot,
 * SHOW CREATE TABLE too, has only those that are stored here. */
static void insert_details(struct snapshot *snapshot, const struct schema_table *table,
                           struct detail_inserters *to)
{
    const char *schema = schema_of(snapshot, table->name);
    const char *definition = unless_revealing(snapshot, table->definition);
    int64_t oid = insert(&to->table, "sss", shown_source(snapshot, schema, definition), schema,
                         table->name.name);

    for (size_t i = 0; i < table->column_count; i++) {
        const struct schema_column *column = &table->columns[i];
        /* In PostgreSQL a column's type can be a table. */
        bool refers = snapshot->facts.dialect == DIALECT_POSTGRES;

        insert(&to->columns, "iissiiiss", oid, (int64_t)i + 1, column->name,
               refers && !wire_type_by_oid(column->type)
                   ? unless_revealing(snapshot, column->host_type)
                   : column->host_type,
               (int64_t)column->type, (int64_t)column->modifier, (int64_t)column->nullable,
               shown_source(snapshot, schema, column->default_value),
               column->comment && *column->comment ? column->comment : NULL);
    }
    for (size_t i = 0; i < table->index_count; i++) {
        const struct schema_index *index = &table->indexes[i];

        for (size_t k = 0; k < index->columns.count; k++)
            insert(&to->indexes, "isiiis", oid, index->name, (int64_t)index->unique,
                   (int64_t)index->primary, (int64_t)k + 1, index->columns.items[k]);
    }
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        const struct schema_foreign_key *key = &table->foreign_keys[i];

        for (size_t k = 0; k < key->columns.count; k++)
            insert(&to->foreign_keys, "ississsss", oid, key->name, key->columns.items[k],
                   (int64_t)k + 1, key->target.schema ? key->target.schema : schema,
                   key->target.name,
                   k < key->target_columns.count ? key->target_columns.items[k] : NULL,
                   key->on_update, key->on_delete);
    }
}

/* A foreign key's target is looked up among the permitted tables, so one to any other is lost. */
static bool store_details(struct snapshot *snapshot, struct schema_table *const *tables,
                          size_t count)
{
    struct detail_inserters to = {
        inserter_begin(snapshot, "UPDATE raw_tables SET definition = ?"
                                 " WHERE schema = ? AND name = ? RETURNING oid"),
        inserter_begin(snapshot, "INSERT INTO raw_columns VALUES (?,?,?,?,?,?,?,?,?)"),
        inserter_begin(snapshot, "INSERT INTO raw_indexes"
                                 " VALUES (levee_oid('index', ?1, ?2), ?1, ?2, ?3, ?4, ?5, ?6)"),
        inserter_begin(snapshot,
                       "INSERT INTO raw_foreign_keys SELECT levee_oid('key', ?1, ?2), ?1, ?2, ?4,"
                       " ?3, oid, ?7, ?8, ?9 FROM raw_tables WHERE schema = ?5"
                       " AND name = ?6 COLLATE NOCASE ORDER BY name <> ?6 LIMIT 1"),
    };

    for (size_t i = 0; i < count; i++)
        insert_details(snapshot, tables[i], &to);
    return inserter_end(&to.table) + inserter_end(&to.columns) + inserter_end(&to.indexes) +
               inserter_end(&to.foreign_keys) ==
           4;
}

static bool is_needed(const struct snapshot_need *need, const char *name)
{
    return !need->no_details && (!need->name || strcmp(need->name, name) == 0) &&
           (!need->pattern || sqlite3_strlike(need->pattern, name, '\\') == 0);
}

static bool load_details(struct snapshot *snapshot, const struct snapshot_need *need,
                         struct host_error *error)
{
    struct schema_table **wanted = NULL;
    int64_t began = clock_ms();
    size_t count = 0;

    for (size_t i = 0; i < snapshot->table_count; i++) {
        if (snapshot->tables[i] && is_needed(need, snapshot->tables[i]->name.name)) {
            *ARENA_PUSH(&snapshot->arena, wanted, count) = snapshot->tables[i];
            snapshot->tables[i] = NULL;
        }
    }
    if (count == 0)
        return true;
    unfill(snapshot, SOURCE_DETAILS);
    if (!host_list_details(snapshot->host, wanted, count, &snapshot->arena, error)) {
        snapshot->loaded_at = 0;
        return false;
    }
    if (!store_details(snapshot, wanted, count))
        return snapshot_fail(snapshot, error);
    /* Or a schema that takes a second to load would be loaded for each of psql's queries. */
    if (!need->name && !need->pattern)
        snapshot->loaded_at += clock_ms() - began;
    return true;
}

static bool load_viewer(struct snapshot *snapshot)
{
    const struct catalog_viewer *viewer = snapshot->viewer;
    struct inserter aliases, names;

    if (!execute(snapshot, "DELETE FROM raw_aliases; DELETE FROM raw_settings"))
        return false;
    aliases = inserter_begin(snapshot, "INSERT INTO raw_aliases VALUES (?,?,?,?)");
    for (size_t i = 0; i < viewer->alias_count; i++) {
        const struct policy_rule *rule = viewer->aliases[i].rule;
        const char *verbs[VERB_COUNT];
        unsigned count = verb_names(rule->verbs, verbs);
        struct buf list = {0};

        for (unsigned k = 0; k < count; k++)
            buf_printf(&list, "%s%s", k ? "," : "", verbs[k]);
        aliases.failed |= list.failed;
        insert(&aliases, "ssii", viewer->aliases[i].name, buf_text(&list),
               (int64_t)(rule->access == ACCESS_SUPER && rule->verbs & VERBS_WRITING),
               (int64_t)rule->max_rows);
        buf_free(&list);
    }
    names = inserter_begin(snapshot, "INSERT INTO raw_settings VALUES (?)");
    for (size_t i = 0; i < SETTING_COUNT; i++)
        insert(&names, "s", settings[i].name);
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
    if (table->source == SOURCE_DETAILS && !load_details(snapshot, need, error))
        return false;
    if (is_copy)
        return snapshot_copy(snapshot, table, need, error);
    if (table->source == SOURCE_VIEWER ? !load_viewer(snapshot) || !fill_table(snapshot, table)
                                       : !(snapshot->filled & bit) && !fill_table(snapshot, table))
        return snapshot_fail(snapshot, error);
    snapshot->filled |= bit;
    return true;
}
