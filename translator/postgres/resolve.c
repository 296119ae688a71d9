/* Finds the facts for a statement's names: from the cache, or by looking the rest up in a batch. */
#include "translator/postgres/lookup.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "policy/plain_query.h"

#include <search.h>
#include <string.h>

/* The server cuts names to 63 bytes of its encoding; a character of UTF-8 has up to 4. */
enum { SAFE_NAME_BYTES = 63 - 4 };
/* Past this many answers the cache is emptied, so that a long session does not grow. */
enum { MOST_ANSWERS = 512 };

static const struct lookup_query *const queries[LOOKUP_KIND_COUNT] = {
    [LOOKUP_RELATION] = lookup_relation, [LOOKUP_TYPE] = lookup_type,
    [LOOKUP_FUNCTION] = lookup_function, [LOOKUP_FIELD] = lookup_field,
    [LOOKUP_OPERATOR] = lookup_operator, [LOOKUP_KEYS] = lookup_keys,
};

static const enum lookup_kind call_kinds[] = {
    [CALL_FUNCTION] = LOOKUP_FUNCTION,
    [CALL_FIELD] = LOOKUP_FIELD,
    [CALL_OPERATOR] = LOOKUP_OPERATOR,
};

struct lookups {
    struct postgres_lookup **items;
    size_t count;
};

/* The look-ups of one statement. */
struct search {
    struct arena *arena;
    int64_t now_ms;
    bool may_recall;
    bool ignores_sizes;
    bool lacks_answer; /* where the host may not be asked */
    struct lookups due, old;
};

static int compare_lookups(const void *left, const void *right)
{
    const struct postgres_lookup *a = left, *b = right;
    int order = a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);

    return order ? order : strcmp(a->schema, b->schema);
}

static void leave_in_arena(void *lookup)
{
    (void)lookup;
}

void postgres_drop_cache(struct postgres *pg)
{
    tdestroy(pg->cache.tree, leave_in_arena);
    pg->cache.tree = NULL;
    pg->cache.answers = 0;
    pg->cache.is_outdated = false;
    lookup_clear_doubts(pg);
    arena_reset(&pg->cache.arena);
}

static void ask_anew(struct postgres *pg, struct postgres_lookup *lookup, struct search *search)
{
    bool is_old = postgres_snapshot_is_old(pg);

    *lookup = (struct postgres_lookup){lookup->kind,
                                       lookup->schema,
                                       lookup->name,
                                       .checked_ms = search->now_ms,
                                       .sized_ms = search->now_ms,
                                       .saw_old_snapshot = is_old};
    if (is_old && queries[lookup->kind][LOOKUP_THOROUGH].sql)
        lookup->stage = LOOKUP_THOROUGH;
    *ARENA_PUSH(search->arena, search->due.items, search->due.count) = lookup;
}

static bool has_expired(const struct postgres_lookup *lookup, const struct search *search)
{
    int64_t known_ms = search->ignores_sizes ? lookup->checked_ms : lookup->sized_ms;

    return search->now_ms - known_ms >= HOST_FACTS_MAX_AGE_MS;
}

static void note_if_old(struct postgres *pg, struct postgres_lookup *lookup, struct search *search)
{
    if (!has_expired(lookup, search) || lookup->noted == pg->cache.statements)
        return;
    lookup->noted = pg->cache.statements;
    search->may_recall &= !lookup->saw_old_snapshot;
    *ARENA_PUSH(search->arena, search->old.items, search->old.count) = lookup;
}

static struct postgres_lookup *find_lookup(struct postgres *pg, enum lookup_kind kind,
                                           const struct object_name *name, struct search *search)
{
    struct postgres_cache *cache = &pg->cache;
    struct postgres_lookup key, *lookup;

    key.kind = kind;
    key.schema = name->schema ? name->schema : "";
    key.name = name->name;
    struct postgres_lookup **found = tfind(&key, &cache->tree, compare_lookups);

    if (pg->host.asks_nothing) {
        search->lacks_answer |= !found || (*found)->missing || has_expired(*found, search);
        return found ? *found : NULL;
    }
    if (found && !(*found)->missing) {
        note_if_old(pg, *found, search);
        return *found;
    }
    if (found) {
        lookup = *found;
    } else {
        lookup = arena_alloc(&cache->arena, sizeof *lookup);
        *lookup = (struct postgres_lookup){kind, arena_strdup(&cache->arena, key.schema),
                                           arena_strdup(&cache->arena, key.name)};
        if (!tsearch(lookup, &cache->tree, compare_lookups))
            memory_exhausted();
    }
    ask_anew(pg, lookup, search);
    return lookup;
}

/* The grammar has cut the name as a UTF-8 server would, so another server may read on. */
static bool is_cut_differently(const char *name)
{
    size_t length = strlen(name);

    return length > SAFE_NAME_BYTES && text_count_characters(name, length) != length;
}

void lookup_put_call(struct postgres *pg, const struct postgres_lookup *lookup, const char *answer,
                     const char *most_bytes, struct arena *arena)
{
    static const struct postgres_lookup none = {.schema = "", .name = ""};

    lookup = lookup ? lookup : &none;
    bool bare = !*lookup->schema;
    /* A bare name gets a schema that every login may use. */
    const char *schema = arena_quote(arena, bare ? "pg_catalog" : lookup->schema, '"');
    const char *name = arena_quote(arena, lookup->name, '"');
    const char *whole = bare ? name : arena_printf(arena, "%s.%s", schema, name);
    const char *is_old = lookup->saw_old_snapshot ? "t" : "f";

    postgres_put_call(pg, (const char *[]){whole, schema, lookup->name, bare ? "t" : "f", is_old,
                                           answer, most_bytes, NULL});
}

void lookup_put_query(struct postgres *pg, const char *sql)
{
    static const struct parameter parameters[] = {{OID_TEXT}, {OID_TEXT}, {OID_NAME},   {OID_BOOL},
                                                  {OID_BOOL}, {OID_TEXT}, {OID_NUMERIC}};
    const struct host_request types = {.parameters = parameters,
                                       .parameter_count = COUNT_OF(parameters)};

    postgres_put_parse(pg, "", sql, &types, NULL);
}

/* One round trip for all that are at `stage`, with each query parsed once. */
static bool run_stage(struct postgres *pg, enum lookup_stage stage, const struct lookups *due,
                      struct arena *arena, struct host_error *error)
{
    struct lookups asked = {0};
    bool stops_jit = stage == LOOKUP_THOROUGH;
    size_t first_step = stops_jit ? 1 : 0;

    for (unsigned kind = 0; kind < LOOKUP_KIND_COUNT; kind++) {
        size_t first = asked.count;
        for (size_t i = 0; i < due->count; i++) {
            if (due->items[i]->kind != kind || due->items[i]->stage != stage)
                continue;
            if (asked.count == 0 && stops_jit)
                postgres_put_jit_off(pg);
            if (asked.count == first)
                lookup_put_query(pg, queries[kind][stage].sql);
            lookup_put_call(pg, due->items[i], "", "0", arena);
            *ARENA_PUSH(arena, asked.items, asked.count) = due->items[i];
        }
    }
    if (asked.count == 0)
        return true;
    if (stops_jit)
        postgres_put_jit_back(pg);
    struct host_rows *answers = arena_array(arena, first_step + asked.count, sizeof *answers);
    if (!postgres_fetch(pg, &pg->cache.arena, answers, first_step + asked.count, error))
        return false;
    answers += first_step;
    for (size_t i = 0; i < asked.count; i++) {
        struct postgres_lookup *lookup = asked.items[i];

        lookup->answered_at = stage;
        lookup->answer = answers[i];
        pg->cache.answers++;
        if (!queries[lookup->kind][stage].take(pg, lookup, &answers[i], error))
            return false;
    }
    return true;
}

static bool look_up(struct postgres *pg, const struct lookups *due, struct arena *arena,
                    struct host_error *error)
{
    for (size_t i = 0; pg->recodes && i < due->count; i++)
        if (is_cut_differently(due->items[i]->name) || is_cut_differently(due->items[i]->schema))
            return host_refuse(error, "42622",
                               "a name of over %d bytes that is not ASCII cannot be checked on a "
                               "database that is not in UTF-8; use a shorter name",
                               SAFE_NAME_BYTES);
    if (pg->unpinned && !postgres_pin(pg, pg->timeout_ms, error))
        return false;
    for (enum lookup_stage stage = LOOKUP_PLAIN; stage < LOOKUP_DONE; stage++)
        if (!run_stage(pg, stage, due, arena, error))
            return false;
    return true;
}

/* A schema that is created or dropped can change which one is first on the path. */
static bool refresh_default_schema(struct postgres *pg, struct arena *arena,
                                   struct host_error *error)
{
    const char **schema = &pg->host.info.facts.default_schema;
    struct host_rows rows;

    if (!postgres_query(&pg->host, "SELECT pg_catalog.current_schema()", NULL, arena, &rows, error))
        return false;
    if (strcmp(*schema, postgres_cell(&rows, 0, 0)) != 0)
        *schema = arena_strdup(&pg->arena, postgres_cell(&rows, 0, 0));
    return true;
}

static struct relation_fact relation_fact(const struct postgres_lookup *lookup,
                                          const struct table_ref *table, const char *default_schema)
{
    struct relation_fact fact = lookup->relation;
    const char *home = *lookup->schema ? lookup->schema : default_schema;

    /* A new table does not go where the path finds an old one of the same name. */
    if (!fact.schema || (table->created && !*lookup->schema && strcmp(fact.schema, home) != 0))
        return (struct relation_fact){.kind = RELATION_MISSING, .schema = home, .rows = -1};
    if (lookup->kind == LOOKUP_TYPE && fact.kind == RELATION_MISSING)
        return (struct relation_fact){.kind = RELATION_TYPE, .schema = fact.schema};
    return fact;
}

static struct function_fact function_fact(const struct postgres *pg, struct postgres_lookup *lookup,
                                          const struct statement *statement, size_t at,
                                          struct arena *arena)
{
    bool on_row = statement->functions[at].on_row;

    if (lookup->settled[on_row].statement != pg->cache.statements)
        lookup->settled[on_row].fact = lookup_function_fact(lookup, on_row, statement, arena);
    lookup->settled[on_row].statement = pg->cache.statements;
    return lookup->settled[on_row].fact;
}

/* Checks with one query come together, so that it is parsed once. */
static void doubt_old(struct postgres *pg, const struct search *search)
{
    const struct lookups *old = &search->old;

    for (unsigned kind = 0; old->count && kind < LOOKUP_KIND_COUNT; kind++) {
        for (size_t i = 0; i < old->count; i++) {
            struct postgres_lookup *lookup = old->items[i];
            const struct lookup_query *query = &queries[lookup->kind][lookup->answered_at];

            if (lookup->kind == kind)
                lookup_doubt(
                    pg, (struct lookup_check){query->sql, lookup, &lookup->answer,
                                              query->size_column, &lookup->checked_ms,
                                              search->ignores_sizes ? NULL : &lookup->sized_ms});
        }
    }
}

/* Old answers are asked again if that costs no further round trip, or if they have to be new. */
static bool ask_host(struct postgres *pg, const struct statement *statement, struct search *search,
                     struct host_error *error)
{
    if (search->may_recall && !search->due.count && postgres_path_doubt(pg)) {
        doubt_old(pg, search);
        return true;
    }
    for (size_t i = 0; i < search->old.count; i++)
        ask_anew(pg, search->old.items[i], search);
    if (!pg->host.keeps_facts && !postgres_path_check(pg, error))
        return false;
    if (!search->due.count && !(statement->verbs & VERB_CREATE))
        return true;
    if (!host_announce_lookup(&pg->host))
        return false;
    if (search->due.count && !look_up(pg, &search->due, search->arena, error))
        return false;
    return statement->verbs & VERB_CREATE ? refresh_default_schema(pg, search->arena, error) : true;
}

/* The cost guard passes such a write at any size. Were the size confirmed, a table that is being
 * filled would have its writes decided again and again. */
static bool is_cheap_write(const struct statement *statement)
{
    return (statement->verbs & VERBS_WRITING) && statement->table_count == 1 &&
           !statement->may_be_costly;
}

/* Whether it needs the host even if the cache has a new answer for each of its names. */
static bool needs_host(const struct postgres *pg, const struct statement *statement)
{
    return pg->cache.is_outdated || statement->reach_count || (statement->verbs & VERB_CREATE) ||
           !postgres_path_is_checked(&pg->path);
}

bool postgres_resolve(struct host *host, const struct statement *statement, struct arena *arena,
                      struct host_facts *facts, struct host_error *error)
{
    struct postgres *pg = postgres_of(host);
    size_t tables = statement->table_count, calls = statement->function_count;
    struct postgres_lookup **found = arena_array(arena, tables + calls, sizeof *found);
    struct relation_fact *relations = arena_array(arena, tables, sizeof *relations);
    struct function_fact *functions = arena_array(arena, calls, sizeof *functions);
    struct postgres_lookup **keys = arena_array(arena, tables, sizeof *keys);
    struct search search = {arena, clock_ms(), host->may_recall && !postgres_snapshot_is_old(pg)};
    /* Keys serve a repeated query, so a session that sends only one is spared them. */
    bool wants_keys = statement->plain && statement->plain->count && pg->cache.statements;

    search.ignores_sizes = (search.may_recall || host->asks_nothing) && is_cheap_write(statement);
    if (host->asks_nothing && needs_host(pg, statement))
        return false;
    if (pg->cache.is_outdated)
        host_invalidate(host);
    lookup_clear_doubts(pg);
    pg->cache.statements++;
    if (!host->keeps_facts && pg->cache.answers > MOST_ANSWERS &&
        search.now_ms - pg->cache.born_ms >= HOST_FACTS_MAX_AGE_MS)
        postgres_drop_cache(pg);
    if (!pg->cache.tree)
        pg->cache.born_ms = search.now_ms;
    for (size_t i = 0; i < tables; i++) {
        const struct table_ref *table = &statement->tables[i];
        found[i] = find_lookup(pg, table->role == TABLE_TYPE ? LOOKUP_TYPE : LOOKUP_RELATION,
                               &table->name, &search);
        keys[i] = wants_keys ? find_lookup(pg, LOOKUP_KEYS, &table->name, &search) : NULL;
    }
    for (size_t i = 0; i < calls; i++) {
        const struct function_ref *call = &statement->functions[i];
        found[tables + i] = find_lookup(pg, call_kinds[call->form], &call->name, &search);
    }
    if (search.lacks_answer)
        return false;
    if (!ask_host(pg, statement, &search, error)) {
        postgres_drop_cache(pg);
        return false;
    }
    *facts = host->info.facts;
    facts->are_recalled = pg->cache.doubts.count > 0 || (search.may_recall && search.ignores_sizes);
    for (size_t i = 0; i < tables; i++) {
        const struct table_ref *table = &statement->tables[i];

        relations[i] = relation_fact(found[i], table, facts->default_schema);
        if (keys[i]) {
            relations[i].key_columns = keys[i]->relation.key_columns;
            relations[i].key_column_count = keys[i]->relation.key_column_count;
        }
        if (found[i]->missing && !table->name.schema && !table->created)
            postgres_path_spread(&pg->path, table->name.name, &relations[i], arena);
    }
    for (size_t i = 0; i < calls; i++)
        functions[i] = function_fact(pg, found[tables + i], statement, i, arena);
    facts->relations = relations;
    facts->functions = functions;
    return lookup_reaches(pg, statement, arena, facts, error);
}

bool postgres_names_view(const struct host_request *request)
{
    const struct relation_fact *relations = request->facts ? request->facts->relations : NULL;

    for (size_t i = 0; relations && i < request->statement->table_count; i++)
        if (relations[i].kind == RELATION_VIEW && request->statement->tables[i].role != TABLE_TYPE)
            return true;
    return false;
}
