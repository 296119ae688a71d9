/* Rewrites a statement that uses PostgreSQL's catalogs, and runs the result in its place. */
#include "translator/catalog/filter.h"

#include "base/bounds.h"
#include "base/text.h"
#include "policy/catalogs.h"
#include "translator/catalog/listing.h"

#include <string.h>

enum { OID_OID_ARRAY = 1028 };

void filter_close(struct filter *filter)
{
    arena_free(&filter->arena);
    arena_free(&filter->visible.arena);
}

void filter_refuse(struct filtering *job, const char *name, const char *advice)
{
    if (!job->failed)
        host_refuse(job->error, "0A000", "Levee cannot filter this use of %s; %s", name, advice);
    job->failed = true;
}

bool filter_has_word(const char *words, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = words; (at = strstr(at, word)); at += length)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

bool filter_hides(const struct filtering *job)
{
    return policy_has_table_rules(job->request->rule);
}

static bool find_set(struct filtering *job, const char *class, struct oid_set *set)
{
    struct filter *filter = job->filter;

    job->failed = job->failed ||
                  (!job->has_sets && !visible_refresh(&filter->visible, filter->host,
                                                      job->request->rule, job->error)) ||
                  !visible_set(&filter->visible, filter->host, class, set, job->error);
    job->has_sets = true;
    return !job->failed;
}

bool filter_is_visible(struct filtering *job, const char *class, uint32_t oid)
{
    struct oid_set set;

    return find_set(job, class, &set) && oid_set_has(&set, oid);
}

/* A binary search, where `= ANY` would be linear on older hosts and slow to plan on all. */
const char *filter_condition(struct filtering *job, const char *class, const char *expression)
{
    struct oid_set set;
    size_t at = 0;

    if (job->request->statement->verbs & ~(unsigned)(VERB_SELECT | VERBS_DATA))
        filter_refuse(job, "the catalog", "look the value up with a SELECT of its own");
    if (!find_set(job, class, &set))
        return "false";
    while (at < job->parameter_count && job->parameters[at].value.data != set.text)
        at++;
    if (at == job->parameter_count)
        *ARENA_PUSH(job->arena, job->parameters, job->parameter_count) =
            (struct parameter){OID_OID_ARRAY, WIRE_TEXT, {set.text, strlen(set.text)}};
    return arena_printf(job->arena, "pg_catalog.width_bucket(%s, $%zu) %% 2 <> 0", expression,
                        at + 1);
}

static struct range range_of(const struct syntax *syntax, struct span span)
{
    return (struct range){syntax_token_at(syntax, span.start),
                          syntax_token_at(syntax, span.start + span.length) - 1};
}

/* The schema of the catalog that a reference means, or NULL if it means something else. */
static const char *catalog_schema(const struct filtered_text *sql, size_t index)
{
    const struct table_ref *table = &sql->statement->tables[index];
    const struct relation_fact *facts = sql->job->request->facts->relations;
    const char *schema = table->name.schema;

    if (table->role != TABLE_NAMED)
        return NULL;
    if (sql->is_view && !schema)
        return strncmp(table->name.name, "pg_", 3) == 0 ? "pg_catalog" : "information_schema";
    if (!sql->is_view && facts && facts[index].schema)
        schema = facts[index].schema;
    if (catalog_relation_use(DIALECT_POSTGRES, schema, table->name.name) == CATALOG_UNRELATED)
        return NULL;
    return schema ? schema : "pg_catalog";
}

static void replace_relation(struct filtered_text *sql, const struct table_ref *table,
                             const char *schema)
{
    struct syntax *syntax = &sql->syntax;
    struct range name = range_of(syntax, table->name.span);
    const char *rows = filter_relation(sql, schema, table->name.name);
    bool is_whole_query = token_is(syntax->tokens, name.first - 1, "table");

    name.first -= is_whole_query || token_is(syntax->tokens, name.first - 1, "only");
    syntax_replace(syntax, name,
                   arena_printf(syntax->arena, "%s(%s) %s", is_whole_query ? "SELECT * FROM " : "",
                                rows, table->alias ? "" : table->name.name));
}

/* A subquery has no schema, so pg_catalog.pg_class.oid must become pg_class.oid. */
static void unqualify_columns(struct syntax *syntax)
{
    const struct tokens *tokens = syntax->tokens;

    for (size_t at = 0; at < tokens->count; at++)
        if (token_is(tokens, at + 1, ".") && token_is(tokens, at + 3, ".") &&
            !syntax->nodes[at].replacement && !token_is(tokens, at - 1, ".") &&
            catalog_name_in(NAME_LIST("pg_catalog", "information_schema"),
                            token_value(tokens, at, syntax->arena)))
            syntax_replace(syntax, (struct range){at, at + 1}, "");
}

/* What starts at one token. */
struct mention {
    enum { MENTION_NONE, MENTION_CALL, MENTION_CAST, MENTION_RELATION } kind;
    struct range name;
    size_t table;
};

static void add_mention(const struct filtered_text *sql, struct mention *mentions,
                        const struct object_name *name, struct mention mention)
{
    mention.name = range_of(&sql->syntax, name->span);
    if (mention.name.first > mention.name.last ||
        strcmp(token_value(sql->syntax.tokens, mention.name.last, sql->job->arena), name->name) !=
            0)
        filter_refuse(sql->job, name->name, "write its name plainly, in a SELECT");
    else
        mentions[mention.name.first] = mention;
}

static bool takes_no_argument(const char *function)
{
    return catalog_name_in(NAME_LIST("user", "current_user", "current_role", "current_catalog",
                                     "current_database", "session_user", "system_user"),
                           function);
}

static struct mention *find_mentions(const struct filtered_text *sql)
{
    const struct statement *statement = sql->statement;
    struct mention *mentions =
        arena_array(sql->job->arena, statement->tokens.count + 1, sizeof *mentions);

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct object_name *name = &statement->tables[i].name;

        if (catalog_schema(sql, i))
            add_mention(sql, mentions, name, (struct mention){MENTION_RELATION, .table = i});
        else if (statement->tables[i].role == TABLE_TYPE &&
                 catalog_type_use(name->name) == CATALOG_FILTERED &&
                 (!name->schema || strcmp(name->schema, "pg_catalog") == 0))
            add_mention(sql, mentions, name, (struct mention){MENTION_CAST});
    }
    for (size_t i = 0; i < statement->function_count; i++) {
        const struct function_ref *call = &statement->functions[i];
        const char *name = call->name.name;

        if (catalog_function_use(name) != CATALOG_FILTERED &&
            !catalog_name_in(NAME_LIST("_pg_truetypid", "_pg_truetypmod"), name))
            continue;
        if (call->form == CALL_FUNCTION &&
            (!call->name.schema ||
             catalog_name_in(NAME_LIST("pg_catalog", "information_schema"), call->name.schema)))
            add_mention(sql, mentions, &call->name, (struct mention){MENTION_CALL});
        else if (call->form == CALL_FIELD && !takes_no_argument(name) &&
                 (!call->on_row || strcmp(name, "pg_typeof") == 0))
            filter_refuse(sql->job, name, "call it with brackets, or give the column another name");
    }
    return mentions;
}

/* Left to right, so that of two guards around one expression the caller's is the outer. */
static const char *rewrite(struct filtered_text *sql)
{
    struct filtering *job = sql->job;
    const struct tokens *tokens = &sql->statement->tokens;
    const struct mention *mentions;

    if (job->failed || !syntax_read(&sql->syntax, tokens, job->arena, job->error)) {
        job->failed = true;
        return "";
    }
    mentions = find_mentions(sql);
    sql->uses_system_columns = syntax_mentions(&sql->syntax, "tableoid xmin");
    sql->has_set_operation =
        syntax_find(&sql->syntax, (struct range){0, tokens->count - 1}, "union intersect except");
    for (size_t at = 0; at < tokens->count && !job->failed; at++) {
        if (mentions[at].kind == MENTION_CALL && !sql->syntax.nodes[at].replacement)
            filter_answer_call(sql, mentions[at].name);
        else if (mentions[at].kind == MENTION_CAST && !sql->syntax.nodes[at].replacement)
            filter_answer_cast(sql, mentions[at].name);
    }
    for (size_t at = 0; at < tokens->count && !job->failed; at++) {
        const struct mention *mention = &mentions[at];

        if (sql->syntax.nodes[at].replacement)
            continue;
        if (mention->kind == MENTION_RELATION)
            replace_relation(sql, &sql->statement->tables[mention->table],
                             catalog_schema(sql, mention->table));
        else if (mention->kind == MENTION_CALL)
            filter_guard_call(sql, mention->name);
        else if (mention->kind == MENTION_CAST)
            filter_guard_cast(sql, mention->name);
        if (mention->kind && sql->syntax.added_bytes > MAX_STATEMENT_BYTES && !job->failed)
            job->failed = !host_refuse(job->error, "54000",
                                       "limit_exceeded: this statement uses the catalog in too "
                                       "many places; split it into several");
    }
    unqualify_columns(&sql->syntax);
    return syntax_text(&sql->syntax);
}

const char *filter_view(struct filtering *job, const char *definition)
{
    struct filtered_text sql = {job, .is_view = true};

    sql.statement = statement_analyse(DIALECT_POSTGRES, definition, strlen(definition), job->arena);
    if (sql.statement->kind != STATEMENT_HOST)
        filter_refuse(job, "a catalog view", "read the tables of pg_catalog or levee_catalog");
    return rewrite(&sql);
}

/* A request for the rewritten statement. */
struct derived {
    struct filtering job;
    struct filtered_text sql;
    struct statement statement;
    struct host_request request;
};

static struct span span_after_edits(const struct syntax *syntax, struct span span)
{
    struct range range = range_of(syntax, span);
    uint32_t start = syntax->nodes[range.first].edited_start;

    if (span.length == 0)
        return (struct span){start};
    return (struct span){start, syntax->nodes[range.last + 1].edited_start - start};
}

/* The host cannot infer the type of a parameter whose only use was dropped. */
static void type_dropped_parameters(struct derived *derived, size_t count)
{
    const struct tokens *tokens = &derived->statement.tokens;
    bool *kept = arena_array(derived->job.arena, count + 1, sizeof *kept);

    for (size_t at = 0; at < tokens->count; at++)
        if (tokens->items[at].kind == TOKEN_PARAMETER && token_parameter(tokens, at) <= count)
            kept[token_parameter(tokens, at)] = true;
    for (size_t i = 0; i < count; i++)
        if (!kept[i + 1] && derived->job.parameters[i].type == OID_UNSPECIFIED)
            derived->job.parameters[i].type = OID_TEXT;
}

static bool is_listing(const struct filtered_text *sql);

static bool derive(struct derived *derived, struct filter *filter,
                   const struct host_request *request, struct arena *arena,
                   struct host_error *error)
{
    struct filtering *job = &derived->job;
    struct statement *statement = &derived->statement;
    struct lex_error why;

    *derived = (struct derived){
        {filter, request, arena, error}, {job, request->statement}, *request->statement, *request};
    /* A $n without a value must not come to mean one of the sets. */
    if (request->parameter_count < statement->parameter_count)
        return host_refuse(error, "42P02", "there is no value for parameter $%u",
                           statement->parameter_count);
    for (size_t i = 0; i < request->parameter_count; i++)
        *ARENA_PUSH(arena, job->parameters, job->parameter_count) = request->parameters[i];
    statement->source = statement->text = rewrite(&derived->sql);
    statement->source_length = statement->length = strlen(statement->text);
    statement->map = NULL;
    if (job->failed)
        return false;
    if (statement->length > MAX_STATEMENT_BYTES || job->parameter_count > MAX_PARAMETERS ||
        !lex(DIALECT_POSTGRES, statement->text, statement->length, arena, &statement->tokens, &why))
        return host_refuse(error, "54000",
                           "limit_exceeded: with the catalog's filters this statement is too long "
                           "or too deeply nested; split it into several");
    type_dropped_parameters(derived, request->parameter_count);
    statement->limit.span = span_after_edits(&derived->sql.syntax, statement->limit.span);
    statement->parameter_count = (unsigned)job->parameter_count;
    derived->request.statement = statement;
    derived->request.parameters = job->parameters;
    derived->request.parameter_count = job->parameter_count;
    derived->request.plan = NULL;
    if (request->max_rows && is_listing(&derived->sql))
        derived->request.max_rows = MAX_LISTING_ROWS;
    struct editor editor = statement_editor(statement, arena);
    return host_finish_text(filter->host, &derived->request, &editor, error);
}

/* Moves the position of the host's error back into the client's text. */
static bool restore_position(const struct derived *derived, struct host_error *error)
{
    const struct syntax *syntax = &derived->sql.syntax;
    size_t at = 0;

    if (error->fault.position == 0)
        return false;
    const struct statement *sent = derived->request.statement;
    size_t offset = text_prefix_bytes(sent->text, sent->length, error->fault.position - 1);
    while (at + 1 < syntax->tokens->count && syntax->nodes[at + 1].edited_start <= offset)
        at++;
    error->fault.position =
        statement_source_position(derived->sql.statement, syntax->tokens->items[at].start);
    return false;
}

static bool reads_user_table(const struct filtered_text *sql)
{
    for (size_t i = 0; i < sql->statement->table_count; i++)
        if (sql->statement->tables[i].role == TABLE_NAMED && !catalog_schema(sql, i))
            return true;
    return false;
}

static bool is_listing(const struct filtered_text *sql)
{
    bool reads_catalog = false;

    for (size_t i = 0; i < sql->statement->table_count; i++)
        reads_catalog |= catalog_schema(sql, i) != NULL;
    return reads_catalog && !reads_user_table(sql) && !sql->job->request->calls_trusted &&
           sql->statement->verbs == VERB_SELECT && listing_is_pure(&sql->syntax);
}

bool filter_describe(struct filter *filter, const struct host_request *request, struct arena *arena,
                     struct description *description, struct host_error *error)
{
    struct derived derived;

    return derive(&derived, filter, request, arena, error) &&
           (host_describe(filter->host, &derived.request, arena, description, error) ||
            restore_position(&derived, error));
}

bool filter_estimate(struct filter *filter, const struct host_request *request, uint64_t max_rows,
                     struct arena *arena, struct scan_estimate *estimate, struct host_error *error)
{
    struct derived derived = {{.request = request}, {&derived.job, request->statement}};

    if (!reads_user_table(&derived.sql))
        return true;
    return derive(&derived, filter, request, arena, error) &&
           (host_estimate(filter->host, &derived.request, max_rows, arena, estimate, error) ||
            restore_position(&derived, error));
}

bool filter_run(struct filter *filter, const struct host_request *request, struct result *result,
                struct host_error *error)
{
    struct derived derived;

    if (!derive(&derived, filter, request, result->arena, error))
        return false;
    if (is_listing(&derived.sql))
        result->max_rows = MAX_LISTING_ROWS;
    return host_run(filter->host, &derived.request, result, error) ||
           restore_position(&derived, error);
}
