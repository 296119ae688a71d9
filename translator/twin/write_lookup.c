/* Asks the host what it does by itself when a table is written. */
#include "translator/adapter.h"
#include "translator/twin/write_parts.h"

#include <string.h>

/* In each query $1 is the table's schema and $2 its name. */
#define POSTGRES_TABLE                                                                             \
    "WITH RECURSIVE given (oid) AS (SELECT c.oid FROM pg_catalog.pg_class c JOIN "                 \
    "pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND relname = $2),"  \
    " below (oid) AS (SELECT oid FROM given UNION SELECT inhrelid FROM below"                      \
    "  JOIN pg_catalog.pg_inherits ON inhparent = below.oid)"

enum key_column { KEY_SCHEMA, KEY_TABLE, KEY_ID, KEY_COLUMN, KEY_REFERRED, KEY_DELETE, KEY_UPDATE };

static const struct lookups {
    const char *keys;      /* those that refer to it, as enum key_column, a row for each column */
    const char *relatives; /* schema, name, and whether it is above the table */
    const char *habits;    /* INSERT or UPDATE with SQL that names what is set; REPLACE; KEY */
} lookups[DIALECT_COUNT] = {
    [DIALECT_POSTGRES] =
        {
            /* A partition's copy of a key says nothing new. */
            .keys = POSTGRES_TABLE
            " SELECT n.nspname, c.relname, k.oid, a.attname, r.attname, confdeltype, confupdtype"
            " FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class c ON c.oid = conrelid"
            " JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,"
            " pg_catalog.generate_subscripts(conkey, 1) i, pg_catalog.pg_attribute a,"
            " pg_catalog.pg_attribute r WHERE contype = 'f' AND confrelid IN (TABLE below)"
            " AND a.attrelid = conrelid AND a.attnum = conkey[i] AND r.attrelid = confrelid"
            " AND r.attnum = confkey[i] AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint p"
            " WHERE p.oid = k.conparentid AND p.confrelid IN (TABLE below)) ORDER BY k.oid",
            .relatives = POSTGRES_TABLE
            ", above (oid) AS (SELECT oid FROM given UNION SELECT inhparent FROM above"
            "  JOIN pg_catalog.pg_inherits ON inhrelid = above.oid)"
            " SELECT nspname, relname, c.oid IN (TABLE above) FROM pg_catalog.pg_class c"
            " JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace"
            " WHERE c.oid IN (TABLE above UNION TABLE below EXCEPT TABLE given)",
        },
    [DIALECT_MYSQL] =
        {
            /* An action that the login may not see could be any. */
            .keys = "SELECT k.TABLE_SCHEMA, k.TABLE_NAME, k.CONSTRAINT_NAME, k.COLUMN_NAME,"
                    " k.REFERENCED_COLUMN_NAME, IFNULL(r.DELETE_RULE, 'CASCADE'),"
                    " IFNULL(r.UPDATE_RULE, 'CASCADE') FROM information_schema.KEY_COLUMN_USAGE k"
                    " LEFT JOIN information_schema.REFERENTIAL_CONSTRAINTS r"
                    " USING (CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME)"
                    " WHERE k.REFERENCED_TABLE_SCHEMA = $1 AND k.REFERENCED_TABLE_NAME = $2"
                    " ORDER BY 1, 2, 3",
            .habits = "SELECT EVENT_MANIPULATION, ACTION_STATEMENT FROM information_schema.TRIGGERS"
                      " WHERE EVENT_OBJECT_SCHEMA = $1 AND EVENT_OBJECT_TABLE = $2"
                      " AND ACTION_TIMING = 'BEFORE' UNION ALL SELECT event,"
                      " CONCAT('`', REPLACE(COLUMN_NAME, '`', '``'), '`')"
                      " FROM information_schema.COLUMNS JOIN (SELECT 'INSERT' AS event,"
                      " 'auto_increment|GENERATED' AS sign UNION ALL SELECT 'UPDATE',"
                      " 'on update| GENERATED') signs ON EXTRA REGEXP sign"
                      " WHERE TABLE_SCHEMA = $1 AND TABLE_NAME = $2",
        },
    [DIALECT_SQLITE] =
        {
            .keys = "SELECT t.schema, t.name, k.id, k.`from`, coalesce(k.`to`, (SELECT name FROM"
                    " pragma_table_info($2, $1) WHERE pk = k.seq + 1), ''), on_delete, on_update"
                    " FROM pragma_foreign_keys, pragma_table_list t,"
                    " pragma_foreign_key_list(t.name, t.schema) k WHERE foreign_keys"
                    " AND t.schema = $1 COLLATE NOCASE AND t.type = 'table'"
                    " AND k.`table` = $2 COLLATE NOCASE ORDER BY 2, 3",
            .habits =
                "SELECT 'REPLACE', sql FROM sqlite_schema WHERE $1 = 'main' COLLATE NOCASE"
                " AND type = 'table' AND name = $2 COLLATE NOCASE"
                " UNION ALL SELECT 'KEY', c.name FROM pragma_table_list($2) t,"
                " pragma_table_info($2, $1) c WHERE t.schema = $1 COLLATE NOCASE AND wr AND pk",
        },
};

static bool ask(const struct write_resolver *resolver, const char *sql, struct qualified_name name,
                struct host_rows *rows)
{
    *rows = (struct host_rows){0};
    if (!sql)
        return true;
    if (!host_announce_lookup(resolver->host))
        return false;
    return host_query(resolver->host, sql, (const char *[]){name.schema, name.name, NULL},
                      resolver->memory_arena, rows, resolver->error);
}

static struct written_table *remembered(const struct write_resolver *resolver,
                                        struct qualified_name name)
{
    struct write_memory *memory = resolver->memory;
    struct arena *arena = resolver->memory_arena;

    for (size_t i = 0; i < memory->count; i++)
        if (strcmp(memory->tables[i]->name.schema, name.schema) == 0 &&
            strcmp(memory->tables[i]->name.name, name.name) == 0)
            return memory->tables[i];
    struct written_table *table = arena_alloc(arena, sizeof *table);

    table->name =
        (struct qualified_name){arena_strdup(arena, name.schema), arena_strdup(arena, name.name)};
    return *ARENA_PUSH(arena, memory->tables, memory->count) = table;
}

/* `rule` is SQL's words, or PostgreSQL's letter for them. */
static enum action action_of(const char *rule, enum action cascading)
{
    if (strchr("aNrR", rule[0]))
        return ACTION_NONE;
    return strchr("cC", rule[0]) ? cascading : ACTION_UPDATE;
}

static bool add_relatives(const struct write_resolver *resolver, struct cascade *cascade)
{
    struct relation_fact *child = &cascade->child;
    struct qualified_name *owners = NULL, *children = NULL;
    struct host_rows rows;

    if (!ask(resolver, lookups[resolver->facts->dialect].relatives,
             (struct qualified_name){child->schema, cascade->name}, &rows))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = rows.cells + i * rows.columns;
        const struct qualified_name name = {row[0], row[1]};

        if (row[2][0] == 't')
            *ARENA_PUSH(resolver->memory_arena, owners, child->owner_count) = name;
        else
            *ARENA_PUSH(resolver->memory_arena, children, child->child_count) = name;
    }
    child->owners = owners;
    child->children = children;
    return true;
}

static bool is_same_key(const char *const *row, const char *const *other)
{
    return strcmp(row[KEY_SCHEMA], other[KEY_SCHEMA]) == 0 &&
           strcmp(row[KEY_TABLE], other[KEY_TABLE]) == 0 && strcmp(row[KEY_ID], other[KEY_ID]) == 0;
}

const struct written_table *write_lookup_cascades(const struct write_resolver *resolver,
                                                  struct qualified_name name)
{
    struct written_table *table = remembered(resolver, name);
    struct arena *arena = resolver->memory_arena;
    struct host_rows rows;

    if (table->knows_cascades)
        return table;
    table->cascades = NULL;
    table->cascade_count = 0;
    if (!ask(resolver, lookups[resolver->facts->dialect].keys, name, &rows))
        return NULL;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = rows.cells + i * rows.columns;
        struct cascade key = {{RELATION_TABLE, row[KEY_SCHEMA]},
                              row[KEY_TABLE],
                              .on_delete = action_of(row[KEY_DELETE], ACTION_DELETE),
                              .on_update = action_of(row[KEY_UPDATE], ACTION_UPDATE)};

        if (key.on_delete == ACTION_NONE && key.on_update == ACTION_NONE)
            continue;
        if (!table->cascade_count || !is_same_key(row, row - rows.columns)) {
            if (!add_relatives(resolver, &key))
                return NULL;
            *ARENA_PUSH(arena, table->cascades, table->cascade_count) = key;
        }
        struct cascade *last = &table->cascades[table->cascade_count - 1];

        *ARENA_PUSH(arena, last->columns.items, last->columns.count) = row[KEY_COLUMN];
        *ARENA_PUSH(arena, last->referred.items, last->referred.count) = row[KEY_REFERRED];
    }
    table->knows_cascades = true;
    return table;
}

static bool has_replacing_clause(const char *definition, struct arena *arena)
{
    struct lex_error error;
    struct tokens tokens;

    if (!lex(DIALECT_SQLITE, definition, strlen(definition), arena, &tokens, &error))
        return true;
    for (size_t at = 0; at < tokens.count; at++)
        if (token_is(&tokens, at, "CONFLICT") && token_is(&tokens, at + 1, "REPLACE"))
            return true;
    return false;
}

const struct written_table *write_lookup_habits(const struct write_resolver *resolver,
                                                struct qualified_name name)
{
    struct written_table *table = remembered(resolver, name);
    struct host_rows rows;

    if (table->knows_habits)
        return table;
    if (!ask(resolver, lookups[resolver->facts->dialect].habits, name, &rows))
        return NULL;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = rows.cells + i * rows.columns;
        struct string_list *list = strcmp(row[0], "INSERT") == 0   ? &table->set_on_insert
                                   : strcmp(row[0], "UPDATE") == 0 ? &table->set_on_update
                                   : strcmp(row[0], "KEY") == 0    ? &table->key
                                                                   : NULL;

        /* A lone quote cannot be read, so a body that the host keeps back names every column. */
        if (list)
            *ARENA_PUSH(resolver->memory_arena, list->items, list->count) = row[1] ? row[1] : "'";
        else if (strcmp(row[0], "REPLACE") == 0)
            table->replaces = has_replacing_clause(row[1], resolver->arena);
    }
    table->knows_habits = true;
    return table;
}
