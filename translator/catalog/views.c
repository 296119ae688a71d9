/*
 * Reads a view's definition as a client's statement is read, on every engine. PostgreSQL's own
 * record in pg_depend would not do: it leaves out built-in functions, and a whole-row reference
 * beside a column of the same table.
 */
#include "translator/catalog/views.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "policy/catalogs.h"
#include "policy/catalogs_filtered.h"
#include "policy/judge.h"
#include "policy/name_counts.h"
#include "policy/outline.h"
#include "translator/adapter.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Views that are nested deeper count as reading everything. */
enum { MAX_VIEW_DEPTH = 64 };

struct views {
    struct host *host;
    const struct policy_rule *rule;
    unsigned depth;

    struct arena arena;
    int64_t emptied_ms;
    struct name_counts exposures; /* each is one more than its enum view_exposure */
    struct name_counts places;    /* in `twins`, from 1 */
    const struct twin **twins;
    size_t twin_count;
};

struct views *views_new(struct host *host)
{
    struct views *views = memory_alloc(sizeof *views);

    views->host = host;
    return views;
}

void views_free(struct views *views)
{
    arena_free(&views->arena);
    free(views);
}

void views_invalidate(struct views *views)
{
    views->emptied_ms = 0;
}

void views_begin(struct views *views, const struct policy_rule *rule)
{
    views->rule = rule;
    if (views->emptied_ms && clock_ms() - views->emptied_ms < HOST_FACTS_MAX_AGE_MS)
        return;
    arena_reset(&views->arena);
    *views = (struct views){views->host, rule, .arena = views->arena, .emptied_ms = clock_ms()};
}

static enum dialect dialect_of(const struct views *views)
{
    return host_info(views->host)->facts.dialect;
}

static const char *quoted(struct qualified_name name, struct arena *arena)
{
    return arena_printf(arena, "%s.%s", arena_quote(arena, name.schema, '"'),
                        arena_quote(arena, name.name, '"'));
}

/* A child is asked about both with its parents and without them, and the answers differ. */
static const char *key_of(struct lineage table, struct arena *arena)
{
    struct buf key = {0};

    for (size_t i = 0; i < table.count; i++)
        buf_printf(&key, "%s ", quoted(table.names[i], arena));
    return arena_keep(arena, &key);
}

static unsigned remember(struct views *views, const char *key, const struct twin *twin)
{
    *ARENA_PUSH(&views->arena, views->twins, views->twin_count) = twin;
    return *name_counter(&views->places, key, &views->arena) = (unsigned)views->twin_count;
}

void views_note_plain(struct views *views, struct lineage table)
{
    remember(views, key_of(table, &views->arena), NULL);
}

bool views_find_twin(struct views *views, struct lineage table, bool is_view,
                     const struct twin **twin, struct host_error *error)
{
    struct arena *arena = &views->arena;

    *twin = NULL;
    if (!hiding_concerns(views->rule, table))
        return true;
    const char *key = key_of(table, arena);
    unsigned place = *name_counter(&views->places, key, arena);

    if (!place) {
        struct schema_table listed = {
            {arena_strdup(arena, table.names[0].schema), arena_strdup(arena, table.names[0].name)},
            is_view};

        if (!host_announce_lookup(views->host) ||
            !host_list_columns(views->host, &listed, arena, error))
            return false;
        struct twin *made = hiding_twin(views->rule, dialect_of(views), table, listed.columns,
                                        listed.column_count, arena);

        made->name = listed.name;
        place = remember(views, key, made->rules.count || !listed.column_count ? made : NULL);
    }
    *twin = views->twins[place - 1];
    return true;
}

/* One definition being read. */
struct reading {
    struct views *views;
    struct arena arena;
    struct host_error *error;
    struct statement statement;
    struct host_facts facts;
    enum view_exposure exposure;
};

static void note(struct reading *reading, enum view_exposure exposure)
{
    if (exposure > reading->exposure)
        reading->exposure = exposure;
}

static bool goes_by(const struct table_ref *table, const char *name)
{
    return strcasecmp(table->alias ? table->alias : table->name.name, name) == 0;
}

/* Whether the name or star at token `at` is written as x.name, and x is certainly another table. */
static bool is_of_other_table(struct reading *reading, const struct table_ref *table, size_t at)
{
    const struct statement *statement = &reading->statement;

    if (!token_is(&statement->tokens, at - 1, "."))
        return false;
    const char *qualifier = token_value(&statement->tokens, at - 2, &reading->arena);

    for (size_t i = 0; i < statement->table_count && !goes_by(table, qualifier); i++)
        if (goes_by(&statement->tables[i], qualifier))
            return true;
    return false;
}

static bool reads_whole_rows(struct reading *reading, const struct table_ref *table)
{
    const struct tokens *tokens = &reading->statement.tokens;
    bool renames_columns =
        table->alias_span.length && reading->statement.text[span_end(table->alias_span) - 1] == ')';

    if (renames_columns || table->place != PLACE_FROM)
        return true;
    for (size_t at = 1; at < tokens->count; at++) {
        bool is_star =
            token_is(tokens, at, "*") && token_in(tokens, at - 1, ". , select distinct all");

        if (token_is(tokens, at, "natural") || (is_star && !is_of_other_table(reading, table, at)))
            return true;
    }
    return false;
}

/* SQLite takes a string for a name in some places. Its rowid may be any integer key. */
static void read_columns(struct reading *reading, const struct table_ref *table,
                         const struct twin *twin)
{
    const struct tokens *tokens = &reading->statement.tokens;
    bool is_sqlite = tokens->dialect == DIALECT_SQLITE, hides_integer = false;

    for (size_t i = 0; i < twin->column_count; i++)
        hides_integer |=
            twin->columns[i].mask != MASK_NONE && twin->columns[i].column->kind == COLUMN_INTEGER;
    if (reads_whole_rows(reading, table))
        note(reading, VIEW_SHOWS_HIDDEN);
    for (size_t at = 1; at < tokens->count; at++) {
        bool is_name =
            outline_is_name(tokens, at) || (is_sqlite && tokens->items[at].kind == TOKEN_STRING);

        if (!is_name || token_is(tokens, at - 1, "as") || token_is(tokens, at + 1, "."))
            continue;
        const char *name = token_value(tokens, at, &reading->arena);
        const struct twin_column *column = twin_column(twin, name);
        bool is_rowid =
            is_sqlite && !column && catalog_name_in(NAME_LIST("rowid", "oid", "_rowid_"), name);
        bool is_hidden = column ? column->mask != MASK_NONE : is_rowid && hides_integer;

        if (is_hidden && !is_of_other_table(reading, table, at))
            note(reading,
                 column && column->mask == MASK_DENY ? VIEW_NAMES_DENIED : VIEW_SHOWS_HIDDEN);
    }
}

static bool read_twin(struct reading *reading, const struct table_ref *table,
                      struct lineage lineage, bool is_view)
{
    const struct twin *twin;

    if (!views_find_twin(reading->views, lineage, is_view, &twin, reading->error))
        return false;
    if (twin && (twin->filters.count || !twin->column_count))
        note(reading, VIEW_SHOWS_HIDDEN);
    if (twin && twin->hides_columns)
        read_columns(reading, table, twin);
    return true;
}

static const struct qualified_name *source_of(const struct views *views,
                                              const struct relation_fact *fact)
{
    return dialect_of(views) == DIALECT_SQLITE && fact->owner_count ? fact->owners : NULL;
}

/* A catalog can show statistics, and a table that is missing now may come to be. */
static bool is_opaque(const struct table_ref *table, const struct relation_fact *fact,
                      enum dialect dialect)
{
    if (fact->kind == RELATION_MISSING)
        return dialect != DIALECT_SQLITE ||
               !catalog_name_in(NAME_LIST("json_each", "json_tree"), table->name.name);
    return catalog_relation_use(dialect, fact->schema, table->name.name) != CATALOG_UNRELATED;
}

static bool read_table(struct reading *reading, const struct table_ref *table,
                       const struct relation_fact *fact)
{
    struct lineage lineage = hiding_lineage(table, fact, NULL, &reading->arena);
    enum view_exposure inner = VIEW_SHOWS_NOTHING;

    if (is_opaque(table, fact, reading->facts.dialect))
        note(reading, VIEW_SHOWS_HIDDEN);
    if (fact->kind == RELATION_MISSING)
        return true;
    if (hiding_is_view(fact) &&
        !views_judge(reading->views, lineage.names[0], source_of(reading->views, fact), &inner,
                     reading->error))
        return false;
    if (inner != VIEW_SHOWS_NOTHING)
        note(reading, VIEW_SHOWS_HIDDEN);
    /* Reading a table reads its partitions and children. */
    for (size_t i = 0; i < fact->child_count; i++)
        if (!read_twin(reading, table, (struct lineage){&fact->children[i], 1}, false))
            return false;
    return read_twin(reading, table, lineage, fact->kind == RELATION_VIEW);
}

/* Whether an agent could make the call itself, without functions.allow, and it describes no table.
 * MySQL writes the name of a stored function in quotes, and may leave out its database. */
static bool is_harmless_call(const struct reading *reading, size_t at)
{
    static const struct policy_rule allows_nothing = {0};
    const struct statement *statement = &reading->statement;
    const struct object_name *name = &statement->functions[at].name;
    const struct token *first =
        &statement->tokens.items[token_at(&statement->tokens, name->span.start)];
    struct judgement said = judge_function(&allows_nothing, statement, &reading->facts, at);
    const struct catalog_function *filtered =
        said.uses_catalog ? catalog_find_function(name->name) : NULL;

    if (reading->facts.dialect == DIALECT_MYSQL && first->kind == TOKEN_QUOTED_NAME)
        return false;
    return !said.refusal &&
           !(filtered && (filtered->class || filtered->treatment == TREAT_DATABASE_SIZE));
}

/* In SQLite a stored view's bare names mean its own schema, whatever temporary tables there are. */
static void bind_to_schema(struct reading *reading, const char *schema)
{
    for (size_t i = 0; i < reading->statement.table_count; i++) {
        struct object_name *name = &reading->statement.tables[i].name;

        if (!name->schema && strcmp(schema, "temp") != 0)
            name->schema = schema;
    }
}

static bool read_definition(struct reading *reading, struct qualified_name view, const char *sql)
{
    struct host *host = reading->views->host;
    struct statement *statement = &reading->statement;

    if (sql)
        *statement =
            *statement_analyse(dialect_of(reading->views), sql, strlen(sql), &reading->arena);
    if (statement->kind != STATEMENT_HOST) {
        note(reading, VIEW_NAMES_DENIED);
        return true;
    }
    if (dialect_of(reading->views) == DIALECT_SQLITE)
        bind_to_schema(reading, view.schema);
    if (!host_resolve_more(host, statement, &reading->arena, &reading->facts, reading->error))
        return false;
    for (size_t i = 0; i < statement->function_count; i++)
        if (!is_harmless_call(reading, i))
            note(reading, VIEW_SHOWS_HIDDEN);
    for (size_t i = 0; i < statement->table_count; i++)
        if (statement->tables[i].role == TABLE_NAMED &&
            !read_table(reading, &statement->tables[i], &reading->facts.relations[i]))
            return false;
    return true;
}

/* The query that a virtual or shadow table stands for. A full-text table with content= reads the
 * columns that it has or that its options name. Any other reads all of its source. */
static bool define_derived(struct reading *reading, struct schema_table *table,
                           struct qualified_name source)
{
    struct arena *arena = &reading->arena;
    const char *sql = arena_printf(
        arena, "SELECT sql FROM %s.sqlite_master WHERE name = $1 COLLATE NOCASE AND rootpage = 0",
        arena_quote(arena, table->name.schema, '"'));
    struct lex_error ignored;
    struct tokens tokens = {0};
    struct host_rows rows;
    struct buf list = {0};
    bool has_content = false, names_rowid = false;

    if (!host_query(reading->views->host, sql, NAME_LIST(table->name.name), arena, &rows,
                    reading->error))
        return false;
    if (rows.count &&
        !lex(DIALECT_SQLITE, rows.cells[0], strlen(rows.cells[0]), arena, &tokens, &ignored))
        return true;
    for (size_t at = 0; at + 2 < tokens.count; at++) {
        has_content |= token_is(&tokens, at, "content") && token_is(&tokens, at + 1, "=");
        names_rowid |= token_is(&tokens, at, "content_rowid");
        if (token_in(&tokens, at, "content_rowid languageid"))
            buf_printf(&list, ", %s", arena_quote(arena, token_value(&tokens, at + 2, arena), '"'));
    }
    for (size_t i = 0; i < table->column_count; i++)
        buf_printf(&list, ", %s", arena_quote(arena, table->columns[i].name, '"'));
    table->definition = arena_printf(arena, "SELECT %s%s FROM %s",
                                     !has_content || !table->column_count ? "*"
                                     : names_rowid                        ? "1"
                                                                          : "rowid",
                                     arena_keep(arena, &list), quoted(source, arena));
    return true;
}

/* On PostgreSQL a table's other details would cost several times as much as its definition. */
static bool fetch_definition(struct reading *reading, struct schema_table *table)
{
    static const char sql[] =
        "SELECT pg_catalog.pg_get_viewdef(oid) FROM pg_catalog.pg_class WHERE relname = $2"
        " AND relnamespace = CASE $1::pg_catalog.name WHEN 'pg_temp' THEN "
        "pg_catalog.pg_my_temp_schema()"
        " ELSE (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = $1) END";
    struct host *host = reading->views->host;
    struct host_rows rows;

    if (!host_announce_lookup(host))
        return false;
    if (dialect_of(reading->views) != DIALECT_POSTGRES)
        return host_list_details(host, &table, 1, &reading->arena, reading->error);
    if (!host_query(host, sql, NAME_LIST(table->name.schema, table->name.name), &reading->arena,
                    &rows, reading->error))
        return false;
    table->definition = rows.count ? rows.cells[0] : NULL;
    return true;
}

bool views_judge(struct views *views, struct qualified_name view,
                 const struct qualified_name *source, enum view_exposure *exposure,
                 struct host_error *error)
{
    const char *key = quoted(view, &views->arena);
    unsigned *known = name_counter(&views->exposures, key, &views->arena);

    if (*known || views->depth == MAX_VIEW_DEPTH) {
        *exposure = *known ? *known - 1 : VIEW_NAMES_DENIED;
        return true;
    }
    /* This is the answer for a view that turns out to read itself. */
    *known = VIEW_NAMES_DENIED + 1;
    struct reading reading = {views, .error = error};
    struct schema_table table = {view, .is_view = !source};

    views->depth++;
    bool ok = fetch_definition(&reading, &table);

    if (ok && source)
        ok = define_derived(&reading, &table, *source);
    if (ok)
        ok = read_definition(&reading, view, table.definition);

    views->depth--;
    arena_free(&reading.arena);
    *exposure = reading.exposure;
    *name_counter(&views->exposures, key, &views->arena) = ok ? reading.exposure + 1 : 0;
    return ok;
}

bool views_resolve(struct views *views, const struct statement *statement, struct arena *arena,
                   struct host_facts *facts, struct host_error *error)
{
    struct relation_fact *relations = NULL;

    for (size_t i = 0; facts->relations && i < statement->table_count; i++) {
        const struct relation_fact *fact = &facts->relations[i];
        enum view_exposure exposure;

        if (!hiding_is_view(fact))
            continue;
        struct qualified_name view =
            hiding_lineage(&statement->tables[i], fact, NULL, arena).names[0];

        if (hiding_trusts_view(views->rule, view) ||
            catalog_relation_use(facts->dialect, view.schema, view.name) != CATALOG_UNRELATED)
            continue;
        if (!views_judge(views, view, source_of(views, fact), &exposure, error))
            return false;
        if (!relations) {
            relations = arena_array(arena, statement->table_count, sizeof *relations);
            memcpy(relations, facts->relations, statement->table_count * sizeof *relations);
            facts->relations = relations;
        }
        relations[i].reads_nothing_hidden = exposure == VIEW_SHOWS_NOTHING;
    }
    return true;
}
