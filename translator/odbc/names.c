/* Resolves a statement's names through an engine's lookups, and remembers the answers briefly. */
#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "translator/odbc/odbc_host.h"

#include <string.h>
#include <strings.h>

/* Keeps the linear searches short, whatever a statement names. */
enum { MOST_REMEMBERED = 512 };

struct odbc_relation {
    const char *schema, *name; /* as written */
    struct relation_fact fact;
};

struct odbc_function {
    const char *schema, *name;
    bool is_bare;
    struct function_fact fact;
};

static struct odbc_names *names_of(struct host *host)
{
    return &((struct odbc_host *)host)->names;
}

static bool is_named(const struct object_name *name, const char *schema, const char *bare)
{
    return strcmp(name->name, bare) == 0 &&
           (name->schema && schema ? strcmp(name->schema, schema) == 0 : name->schema == schema);
}

static const char *keep(struct odbc_names *names, const char *text)
{
    return text ? arena_strdup(&names->arena, text) : NULL;
}

void odbc_invalidate(struct host *host)
{
    struct odbc_names *names = names_of(host);

    arena_reset(&names->arena);
    *names = (struct odbc_names){names->lookups, names->arena, clock_ms()};
}

static bool find_relation(struct host *host, const struct table_ref *table,
                          struct relation_fact *fact, struct host_error *error)
{
    struct odbc_names *names = names_of(host);
    /* An index may share its name with a table. */
    bool rememberable = table->role == TABLE_NAMED && !table->created;

    for (size_t i = 0; rememberable && i < names->relation_count; i++) {
        if (is_named(&table->name, names->relations[i].schema, names->relations[i].name)) {
            *fact = names->relations[i].fact;
            return true;
        }
    }
    const char *schema = keep(names, table->name.schema);
    *fact = (struct relation_fact){.schema = schema ? schema : host->info.facts.default_schema,
                                   .rows = -1};
    if (!names->lookups->relation) {
        fact->kind = RELATION_TABLE;
        return true;
    }
    if (!host_announce_lookup(host) ||
        !names->lookups->relation(host, table, &names->arena, fact, error))
        return false;
    if (rememberable && fact->kind != RELATION_MISSING && names->relation_count < MOST_REMEMBERED)
        *ARENA_PUSH(&names->arena, names->relations, names->relation_count) =
            (struct odbc_relation){schema, keep(names, table->name.name), *fact};
    return true;
}

static bool find_relations(struct host *host, const struct statement *statement,
                           struct arena *arena, struct host_facts *facts, struct host_error *error)
{
    struct relation_fact *relations = arena_array(arena, statement->table_count, sizeof *relations);

    facts->relations = relations;
    for (size_t i = 0; i < statement->table_count; i++)
        if (!find_relation(host, &statement->tables[i], &relations[i], error))
            return false;
    return true;
}

static bool find_function(struct host *host, const struct statement *statement,
                          const struct object_name *name, struct function_fact *fact,
                          struct host_error *error)
{
    struct odbc_names *names = names_of(host);
    size_t at = token_at(&statement->tokens, name->span.start);
    const struct token *token = &statement->tokens.items[at];
    bool is_bare =
        token->kind == TOKEN_WORD && statement->text[token->start + token->length] == '(';

    for (size_t i = 0; i < names->function_count; i++) {
        const struct odbc_function *known = &names->functions[i];

        if (known->is_bare == is_bare && is_named(name, known->schema, known->name)) {
            *fact = known->fact;
            return true;
        }
    }
    if (!host_announce_lookup(host) ||
        !names->lookups->function(host, name, is_bare, &names->arena, fact, error))
        return false;
    /* A name that the host lacks now may be a function by the next statement. */
    if (fact->origin != FUNCTION_NOT_LISTED && names->function_count < MOST_REMEMBERED)
        *ARENA_PUSH(&names->arena, names->functions, names->function_count) =
            (struct odbc_function){keep(names, name->schema), keep(names, name->name), is_bare,
                                   *fact};
    return true;
}

bool odbc_resolve(struct host *host, const struct statement *statement, struct arena *arena,
                  struct host_facts *facts, struct host_error *error)
{
    struct function_fact *functions =
        arena_array(arena, statement->function_count, sizeof *functions);
    struct odbc_names *names = names_of(host);

    if (!host->keeps_facts && clock_ms() - names->emptied_ms >= HOST_FACTS_MAX_AGE_MS)
        odbc_invalidate(host);
    if (!names->lookups->function)
        return true;
    if (!find_relations(host, statement, arena, facts, error))
        return false;
    for (size_t i = 0; i < statement->function_count; i++)
        if (!find_function(host, statement, &statement->functions[i].name, &functions[i], error))
            return false;
    facts->functions = functions;
    return true;
}

static bool find_columns(struct host *host, struct schema_table *table, struct host_error *error)
{
    struct odbc_names *names = names_of(host);

    for (size_t i = 0; i < names->table_count; i++) {
        struct qualified_name known = names->tables[i].name;

        if (!strcmp(known.name, table->name.name) && !strcmp(known.schema, table->name.schema)) {
            *table = names->tables[i];
            return true;
        }
    }
    table->name =
        (struct qualified_name){keep(names, table->name.schema), keep(names, table->name.name)};
    /* A broken view, or a table that is closed to the login, gets its error when it is used. */
    if (!names->lookups->columns(host, table, &names->arena, error))
        return !error->lost && error->fault.sqlstate[0] != '5';
    if (names->table_count < MOST_REMEMBERED)
        *ARENA_PUSH(&names->arena, names->tables, names->table_count) = *table;
    return true;
}

bool odbc_columns(struct host *host, struct schema_table *const *tables, size_t count,
                  struct arena *arena, struct host_error *error)
{
    (void)arena;
    for (size_t i = 0; i < count; i++)
        if (!find_columns(host, tables[i], error))
            return false;
    return true;
}

const struct relation_fact *odbc_relations(struct host *host, const struct statement *statement,
                                           struct arena *arena)
{
    struct host_facts facts = host->info.facts;
    struct host_error error;

    if (find_relations(host, statement, arena, &facts, &error) &&
        host_resolve_columns(host, statement, arena, &facts, &error))
        return facts.relations;
    /* Types that were inferred without the columns could change what a parameter matches. */
    if (strcmp(error.fault.sqlstate, "53200") == 0)
        memory_exhausted();
    return NULL;
}

bool odbc_may_scan(const struct host_request *request)
{
    const struct statement *statement = request->statement;
    const struct relation_fact *relations = request->facts->relations;
    bool has_plan = statement->lead & (VERB_SELECT | VERBS_DATA) || statement->filling_query;

    if (statement->explain || !relations || !has_plan)
        return false;
    for (size_t i = 0; i < statement->table_count; i++) {
        bool large =
            relations[i].rows < 0 || (uint64_t)relations[i].rows > request->rule->max_scan_rows;

        if (relations[i].kind == RELATION_VIEW ||
            (relations[i].kind == RELATION_TABLE && large && statement->may_be_costly))
            return true;
    }
    return false;
}

const char *odbc_scan_name(const struct host_request *request, const char *label)
{
    const struct statement *statement = request->statement;
    const char *hider = NULL;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        if (strcasecmp(table->name.name, label) == 0 ||
            (table->alias && strcasecmp(table->alias, label) == 0))
            return table->name.name;
        if (!hider && request->facts->relations[i].kind == RELATION_VIEW)
            hider = table->name.name;
    }
    return hider ? hider : statement->tables[0].name.name;
}
