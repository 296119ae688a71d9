/* Rewrites a statement that uses PostgreSQL's catalogs, so that it sees the permitted objects. */
#include "translator/catalog/filter.h"

#include "base/bounds.h"
#include "base/text.h"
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

/* The number of the parameter that holds `text`, which is added if it is new. */
static size_t parameter_for(struct filtering *job, uint32_t type, const char *text)
{
    size_t at = 0;

    if (job->request->statement->verbs & ~(unsigned)(VERB_SELECT | VERBS_DATA))
        filter_refuse(job, "the catalog", "look the value up with a SELECT of its own");
    while (at < job->parameter_count && job->parameters[at].value.data != text)
        at++;
    if (at == job->parameter_count)
        *ARENA_PUSH(job->arena, job->parameters, job->parameter_count) =
            (struct parameter){type, WIRE_TEXT, {text, strlen(text)}};
    return at + 1;
}

const char *filter_marks(struct filtering *job)
{
    struct oid_set set;

    if (!find_set(job, "pg_class", &set))
        return "NULL";
    return arena_printf(job->arena, "$%zu",
                        parameter_for(job, OID_JSONB, job->filter->visible.twins.marks));
}

/* A binary search, where `= ANY` would be linear on older hosts and slow to plan on all. */
const char *filter_condition(struct filtering *job, const char *class, const char *expression)
{
    struct oid_set set;

    if (!find_set(job, class, &set))
        return "false";
    return arena_printf(job->arena, "pg_catalog.width_bucket(%s, $%zu) %% 2 <> 0", expression,
                        parameter_for(job, OID_OID_ARRAY, set.text));
}

static struct range range_of(const struct outline *outline, struct span span)
{
    return (struct range){token_at(outline->tokens, span.start),
                          token_at(outline->tokens, span.start + span.length) - 1};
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

bool filter_names_oid_column(const struct filtered_text *sql, const char *column)
{
    for (size_t i = 0; i < sql->statement->table_count; i++) {
        const char *schema = catalog_schema(sql, i);

        if (schema &&
            filter_has_oid_column(sql->job, schema, sql->statement->tables[i].name.name, column))
            return true;
    }
    return false;
}

static void replace_relation(struct filtered_text *sql, const struct table_ref *table,
                             const char *schema)
{
    const struct outline *outline = &sql->outline;
    struct range name = range_of(outline, table->name.span);
    const char *rows = filter_relation(sql, schema, table->name.name);
    bool is_whole_query = token_is(outline->tokens, name.first - 1, "table");

    name.first -= is_whole_query || token_is(outline->tokens, name.first - 1, "only");
    rewrite_replace(&sql->rewrite, name,
                    arena_printf(outline->arena, "%s(%s) %s",
                                 is_whole_query ? "SELECT * FROM " : "", rows,
                                 table->alias ? "" : table->name.name));
}

/* A subquery has no schema, so pg_catalog.pg_class.oid must become pg_class.oid. */
static void unqualify_columns(struct filtered_text *sql)
{
    const struct tokens *tokens = sql->outline.tokens;

    for (size_t at = 0; at < tokens->count; at++)
        if (token_is(tokens, at + 1, ".") && token_is(tokens, at + 3, ".") &&
            !sql->rewrite.replacements[at] && !token_is(tokens, at - 1, ".") &&
            catalog_name_in(NAME_LIST("pg_catalog", "information_schema"),
                            token_value(tokens, at, sql->job->arena)))
            rewrite_replace(&sql->rewrite, (struct range){at, at + 1}, "");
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
    mention.name = range_of(&sql->outline, name->span);
    if (mention.name.first > mention.name.last ||
        strcmp(token_value(sql->outline.tokens, mention.name.last, sql->job->arena), name->name) !=
            0)
        filter_refuse(sql->job, name->name, "write its name plainly, in a SELECT");
    else
        mentions[mention.name.first] = mention;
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
        const struct catalog_function *function = catalog_find_function(name);

        if (!function)
            continue;
        if (call->form == CALL_FUNCTION &&
            (!call->name.schema ||
             catalog_name_in(NAME_LIST("pg_catalog", "information_schema"), call->name.schema)))
            add_mention(sql, mentions, &call->name, (struct mention){MENTION_CALL});
        else if (call->form == CALL_FIELD && !function->takes_nothing &&
                 (!call->on_row || strcmp(name, "pg_typeof") == 0))
            filter_refuse(sql->job, name, "call it with brackets, or give the column another name");
    }
    return mentions;
}

/* Left to right, so that of two guards around one expression the caller's is the outer. */
static void add_edits(struct filtered_text *sql, struct editor *editor)
{
    struct filtering *job = sql->job;
    const struct tokens *tokens = &sql->statement->tokens;
    const struct mention *mentions;

    sql->outline = outline_read(tokens, job->arena);
    if (job->failed || !rewrite_begin(&sql->rewrite, sql->outline, editor, job->error)) {
        job->failed = true;
        return;
    }
    mentions = find_mentions(sql);
    sql->uses_system_columns = tokens_mention(sql->outline.tokens, "tableoid xmin");
    sql->dumps_source = !sql->is_view && tokens_mention(sql->outline.tokens, "funciargs viewdef");
    sql->is_conditional = tokens_mention(sql->outline.tokens, "exists case");
    sql->has_set_operation =
        outline_find(&sql->outline, (struct range){0, tokens->count - 1}, "union intersect except");
    for (size_t at = 0; at < tokens->count && !job->failed; at++) {
        if (mentions[at].kind == MENTION_CALL && !sql->rewrite.replacements[at])
            filter_answer_call(sql, mentions[at].name);
        else if (mentions[at].kind == MENTION_CAST && !sql->rewrite.replacements[at])
            filter_answer_cast(sql, mentions[at].name);
    }
    for (size_t at = 0; at < tokens->count && !job->failed; at++) {
        const struct mention *mention = &mentions[at];

        if (sql->rewrite.replacements[at])
            continue;
        if (mention->kind == MENTION_RELATION)
            replace_relation(sql, &sql->statement->tables[mention->table],
                             catalog_schema(sql, mention->table));
        else if (mention->kind == MENTION_CALL)
            filter_guard_call(sql, mention->name);
        else if (mention->kind == MENTION_CAST)
            filter_guard_cast(sql, mention->name);
        if (mention->kind && sql->rewrite.added_bytes > MAX_STATEMENT_BYTES && !job->failed)
            job->failed = !host_refuse(job->error, "54000",
                                       "limit_exceeded: this statement uses the catalog in too "
                                       "many places; split it into several");
    }
    unqualify_columns(sql);
    rewrite_end(&sql->rewrite);
}

const char *filter_view(struct filtering *job, const char *definition)
{
    struct filtered_text sql = {job, .is_view = true};

    sql.statement = statement_analyse(DIALECT_POSTGRES, definition, strlen(definition), job->arena);
    if (sql.statement->kind != STATEMENT_HOST)
        filter_refuse(job, "a catalog view", "read the tables of pg_catalog or levee_catalog");
    struct editor editor = statement_editor(sql.statement, job->arena);
    struct sql_text edited = {""};

    add_edits(&sql, &editor);
    if (!job->failed && !editor_apply(&editor, &edited))
        job->failed = !host_refuse(job->error, "XX000", EDITOR_FAULT);
    return edited.text;
}

/* The host cannot infer the type of a parameter whose only use was dropped. */
static void type_dropped_parameters(const struct filtered_text *sql, size_t count)
{
    const struct tokens *tokens = sql->outline.tokens;
    bool *kept = arena_array(sql->job->arena, count + 1, sizeof *kept);

    for (size_t at = 0; at < tokens->count; at++)
        if (tokens->items[at].kind == TOKEN_PARAMETER && !sql->rewrite.replacements[at] &&
            token_parameter(tokens, at) <= count)
            kept[token_parameter(tokens, at)] = true;
    for (size_t i = 0; i < count; i++)
        if (!kept[i + 1] && sql->job->parameters[i].type == OID_UNSPECIFIED)
            sql->job->parameters[i].type = OID_TEXT;
}

/* How many of the statement's tables are catalogs, or are not. */
static size_t count_tables(const struct filtered_text *sql, bool catalogs)
{
    size_t count = 0;

    for (size_t i = 0; i < sql->statement->table_count; i++)
        count += sql->statement->tables[i].role == TABLE_NAMED &&
                 (catalog_schema(sql, i) != NULL) == catalogs;
    return count;
}

bool filter_edit(struct filter *filter, struct host_request *request, struct editor *editor,
                 struct host_error *error)
{
    const struct statement *statement = request->statement;
    struct filtering job = {filter, request, editor->arena, error};
    struct filtered_text sql = {&job, statement};

    /* A $n without a value must not come to mean one of the sets. */
    if (request->parameter_count < statement->parameter_count)
        return host_refuse(error, "42P02", "there is no value for parameter $%u",
                           statement->parameter_count);
    for (size_t i = 0; i < request->parameter_count; i++)
        *ARENA_PUSH(job.arena, job.parameters, job.parameter_count) = request->parameters[i];
    add_edits(&sql, editor);
    if (job.failed)
        return false;
    if (statement->length + editor->added_bytes > MAX_STATEMENT_BYTES ||
        job.parameter_count > MAX_PARAMETERS)
        return host_refuse(error, "54000",
                           "limit_exceeded: with the catalog's filters this statement is too long; "
                           "split it into several");
    type_dropped_parameters(&sql, request->parameter_count);
    request->parameters = job.parameters;
    request->parameter_count = job.parameter_count;
    /* The text changes with what is visible, so no plan of it is kept. */
    request->plan = NULL;
    request->catalog_only = count_tables(&sql, false) == 0;
    if (request->max_rows && request->catalog_only && count_tables(&sql, true) > 0 &&
        !request->calls_trusted && statement->verbs == VERB_SELECT && listing_is_pure(&sql.outline))
        request->max_rows = MAX_LISTING_ROWS;
    return true;
}
