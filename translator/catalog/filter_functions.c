/* PostgreSQL's functions that describe an object or the session: guarded, or answered by Levee. */
#include "translator/catalog/filter.h"

#include <string.h>

enum { MAX_ARGUMENTS = 4 };

struct call {
    const char *name;
    const struct catalog_function *function;
    struct range whole, arguments[MAX_ARGUMENTS];
    size_t count;
};

static struct call read_call(const struct outline *outline, struct range name)
{
    const char *called = token_value(outline->tokens, name.last, outline->arena);
    struct call call = {called, catalog_find_function(called), name};

    if (token_is(outline->tokens, name.last + 1, "(")) {
        call.whole.last = outline->nodes[name.last + 1].partner;
        call.count = outline_arguments(outline, name.last + 1, call.arguments, MAX_ARGUMENTS);
    }
    return call;
}

static const char *quoted_database(const struct filtering *job)
{
    return arena_quote(job->arena, job->filter->viewer->database, '\'');
}

static void answer_setting(struct filtered_text *sql, const struct call *call)
{
    const struct catalog_viewer *viewer = sql->job->filter->viewer;
    const struct tokens *tokens = sql->outline.tokens;
    struct range argument = call->arguments[0];
    const char *name = token_value(tokens, argument.first, sql->job->arena), *value;

    if (tokens->items[argument.first].kind != TOKEN_STRING ||
        (argument.last > argument.first &&
         sql->outline.nodes[argument.last].cast != argument.first + 1))
        return;
    value = viewer->setting(viewer->context, name);
    if (!value && (call->count == 1 || token_is(tokens, call->arguments[1].first, "false")))
        sql->job->failed = !host_refuse(sql->job->error, "42704",
                                        "unrecognized configuration parameter \"%s\"; pg_settings "
                                        "lists those that can be read",
                                        name);
    filter_put_constant(sql, call->whole,
                        value ? arena_quote(sql->job->arena, value, '\'') : "NULL", "text");
}

/* Its arguments are whole rows, and building those from masked columns is slow. */
static void expand_true_type(struct filtered_text *sql, const struct call *call)
{
    struct arena *arena = sql->job->arena;
    bool of_type = strcmp(call->name, "_pg_truetypid") == 0;
    const char *rows[2];

    for (size_t i = 0; i < 2; i++)
        rows[i] = arena_quote(
            arena, token_value(sql->outline.tokens, call->arguments[i].first, arena), '"');
    rewrite_replace(&sql->rewrite, call->whole,
                    arena_printf(arena, "CASE WHEN %s.typtype = 'd' THEN %s.%s ELSE %s.%s END",
                                 rows[1], rows[1], of_type ? "typbasetype" : "typtypmod", rows[0],
                                 of_type ? "atttypid" : "atttypmod"));
}

static void answer_with_relation(struct filtered_text *sql, const struct call *call)
{
    const struct outline *outline = &sql->outline;
    size_t next = call->whole.last + 1;

    if (call->count > 0 || !outline_starts_source(outline, call->whole.first) ||
        token_is(outline->tokens, next, "with")) {
        filter_refuse(sql->job, call->name, "call it as a plain item of FROM");
        return;
    }
    rewrite_replace(&sql->rewrite, call->whole,
                    arena_printf(outline->arena, "(%s) %s",
                                 filter_relation(sql, "pg_catalog", call->function->value),
                                 outline_is_source_alias(outline, next) ? "" : call->name));
}

void filter_answer_call(struct filtered_text *sql, struct range name)
{
    const struct call call = read_call(&sql->outline, name);
    const struct catalog_function *function = call.function;
    size_t without_role = function->count_without_role;
    const char *stand_in = NULL;

    if (sql->is_view && function->kept_in_views)
        return;
    if (sql->dumps_source && call.count == 1 && strcmp(call.name, "pg_get_viewdef") == 0)
        stand_in = filter_view_stand_in(sql, call.arguments[0]);
    if (stand_in)
        filter_put_constant(sql, call.whole, stand_in, "text");
    else if (function->treatment == TREAT_RELATION)
        answer_with_relation(sql, &call);
    else if (function->treatment == TREAT_CONSTANT)
        filter_put_constant(sql, call.whole, function->value, function->type);
    else if (function->treatment == TREAT_DATABASE_NAME)
        filter_put_constant(sql, call.whole, quoted_database(sql->job), "name");
    else if (function->treatment == TREAT_SETTING && call.count > 0)
        answer_setting(sql, &call);
    else if (function->treatment == TREAT_REPLACE)
        rewrite_replace(&sql->rewrite, call.whole, function->value);
    else if (function->treatment == TREAT_TRUE_TYPE && call.count == 2)
        expand_true_type(sql, &call);
    else if (without_role && call.count == without_role + 1)
        rewrite_replace(&sql->rewrite, (struct range){name.last + 2, call.arguments[0].last + 1},
                        "");
    else if (without_role && call.count > without_role)
        filter_refuse(sql->job, call.name, "it takes fewer arguments");
}

static void guard_argument(struct filtered_text *sql, const struct call *call)
{
    const struct catalog_function *guard = call->function;
    size_t index =
        guard->argument + (guard->count_without_role && call->count > guard->count_without_role);

    if (index >= call->count) {
        filter_refuse(sql->job, call->name, "it takes more arguments");
        return;
    }
    /* Tools ask for their rights to an object under the condition that it exists. */
    if (guard->count_without_role && !sql->is_view && sql->is_conditional) {
        filter_guard_name_lazily(sql, call->arguments[index], guard->type);
        return;
    }
    if (guard->treatment == TREAT_GUARD_AS_NAME)
        rewrite_wrap(&sql->rewrite, call->arguments[index], "(",
                     ")::pg_catalog.regclass::pg_catalog.text");
    filter_guard_object(sql, call->arguments[index], sql->is_view ? NULL : guard->type,
                        guard->class);
}

/* For an argument that no guard looks up. */
static void drop_alias(struct filtered_text *sql, const struct call *call)
{
    const struct catalog_function *guard = call->function;
    size_t index = guard->count_without_role && call->count > guard->count_without_role;

    if (guard->class && guard->type && index < call->count &&
        filter_may_have_alias(sql, call->arguments[index]))
        filter_drop_alias(sql, call->arguments[index]);
}

/* A call whose result is the object: to_regclass and its kin. */
static void guard_result(struct filtered_text *sql, const struct call *call)
{
    const struct outline *outline = &sql->outline;
    const char *type = call->function->type;

    filter_confine(sql, call->whole);
    rewrite_wrap(&sql->rewrite, call->whole, "(SELECT ",
                 arena_printf(outline->arena, "::pg_catalog.%s AS %s)", type, call->name));
    filter_guard_object(sql, call->whole, NULL, call->function->class);
    drop_alias(sql, call);
    /* Only a type that exists would have its modifier rejected. */
    if (strcmp(call->name, "to_regtype") == 0 && call->count == 1)
        rewrite_wrap(&sql->rewrite, call->arguments[0], "pg_catalog.regexp_replace(",
                     ", '[(].*[)]', '')");
}

/* Puts the arguments between `before` and `after`, in the place of the call. */
static void rephrase(struct filtered_text *sql, const struct call *call, const char *before,
                     const char *after)
{
    rewrite_replace(&sql->rewrite, (struct range){call->whole.first, call->arguments[0].first - 1},
                    before);
    rewrite_replace(&sql->rewrite, (struct range){call->whole.last, call->whole.last}, after);
}

static void guard_type_list(struct filtered_text *sql, const struct call *call)
{
    rephrase(sql, call,
             arena_printf(sql->job->arena,
                          "(SELECT pg_catalog.array_to_string(ARRAY(SELECT CASE WHEN %s THEN"
                          " pg_catalog.format_type(o, NULL) END FROM pg_catalog.unnest((",
                          filter_condition(sql->job, "pg_type", "o")),
             ")::pg_catalog.oidvector) o), ', ', '-') AS oidvectortypes)");
}

/* Its rows become plain OIDs. In FROM, their column keeps the name relid. */
static void confine_ancestors(struct filtered_text *sql, const struct call *call)
{
    const struct outline *outline = &sql->outline;
    const struct tokens *tokens = outline->tokens;
    size_t alias = call->whole.last + 1;

    if (outline_starts_source(outline, call->whole.first)) {
        alias += token_is(tokens, alias, "with") ? 2 : 0;
        alias += token_is(tokens, alias, "as");
        if (!outline_is_source_alias(outline, alias))
            rewrite_wrap(&sql->rewrite, (struct range){call->whole.first, alias - 1}, "",
                         " AS pg_partition_ancestors(relid)");
        else if (!token_is(tokens, alias + 1, "("))
            rewrite_wrap(&sql->rewrite, (struct range){alias, alias}, "", "(relid)");
    }
    rewrite_wrap(&sql->rewrite, call->whole,
                 "pg_catalog.unnest(ARRAY(SELECT r::pg_catalog.oid FROM ", " r))");
}

static void confine_tree(struct filtered_text *sql, const struct call *call)
{
    const struct outline *outline = &sql->outline;
    size_t next = call->whole.last + 1;

    if (!outline_starts_source(outline, call->whole.first) ||
        token_is(outline->tokens, next, "with"))
        filter_refuse(sql->job, call->name, "call it as a plain item of FROM");
    rewrite_wrap(
        &sql->rewrite, call->whole,
        arena_printf(outline->arena,
                     "%s(SELECT relid::pg_catalog.oid, parentrelid::pg_catalog.oid, isleaf, level"
                     " FROM ",
                     token_is(outline->tokens, call->whole.first - 1, "lateral") ? "" : "LATERAL "),
        arena_printf(outline->arena, " WHERE %s OFFSET 0) %s",
                     filter_condition(sql->job, "pg_class", "relid::pg_catalog.oid"),
                     outline_is_source_alias(outline, next) ? "" : call->name));
}

/* The kinds that extensions consist of. Any other could be a role, a database or a user mapping. */
static void limit_described_kinds(struct filtered_text *sql, const struct call *call)
{
    if (call->count != 3) {
        filter_refuse(sql->job, call->name, "it takes three arguments");
        return;
    }
    rewrite_wrap(&sql->rewrite, call->arguments[0],
                 "(SELECT k.oid FROM pg_catalog.pg_class k, (SELECT (",
                 ")::pg_catalog.oid) v(a) WHERE k.oid = a AND k.relnamespace = 11 AND k.relname IN"
                 " ('pg_am', 'pg_cast', 'pg_class', 'pg_collation', 'pg_event_trigger',"
                 " 'pg_foreign_data_wrapper', 'pg_language', 'pg_namespace', 'pg_opclass',"
                 " 'pg_operator', 'pg_opfamily', 'pg_proc', 'pg_transform', 'pg_ts_config',"
                 " 'pg_ts_dict', 'pg_ts_parser', 'pg_ts_template', 'pg_type'))");
}

void filter_guard_call(struct filtered_text *sql, struct range name)
{
    const struct call call = read_call(&sql->outline, name);
    enum catalog_treatment treatment = call.function->treatment;
    bool guards_argument = call.function->class && treatment != TREAT_GUARD_RESULT;
    const char *before, *after;

    if (treatment == TREAT_SETTING && call.count > 0 && call.count <= 2) {
        rewrite_replace(&sql->rewrite, (struct range){call.arguments[0].last + 1, call.whole.last},
                        "");
        rephrase(sql, &call, "(SELECT a.value AS current_setting FROM (SELECT pg_catalog.lower(",
                 arena_printf(sql->job->arena,
                              ")) n(name), %s WHERE pg_catalog.lower(a.name) = n.name)",
                              filter_settings(sql->job)));
        return;
    }
    if (treatment == TREAT_DATABASE_SIZE && policy_hides(sql->job->request->rule) &&
        call.count == 1) {
        rephrase(sql, &call, "(SELECT NULL::pg_catalog.int8 AS pg_database_size FROM (SELECT ",
                 ") v)");
        return;
    }
    if (treatment == TREAT_DATABASE_SIZE && call.count == 1) {
        rephrase(sql, &call, "(SELECT CASE WHEN (",
                 arena_printf(sql->job->arena,
                              ")::pg_catalog.text = %s THEN pg_catalog.pg_database_size("
                              "pg_catalog.current_database()) END AS pg_database_size)",
                              quoted_database(sql->job)));
        return;
    }
    if (!sql->is_view && filter_twin_call(sql->job, call.name, call.count, &before, &after))
        rephrase(sql, &call, before, after);
    if (treatment == TREAT_DESCRIPTION)
        limit_described_kinds(sql, &call);
    if (!filter_hides(sql->job))
        drop_alias(sql, &call);
    if (!filter_hides(sql->job) || (sql->is_view && !guards_argument))
        return;
    if (treatment == TREAT_ANCESTORS)
        confine_ancestors(sql, &call);
    else if (treatment == TREAT_TREE)
        confine_tree(sql, &call);
    else if (treatment == TREAT_CONFINE)
        filter_confine(sql, call.whole);
    if (guards_argument)
        guard_argument(sql, &call);
    else if (treatment == TREAT_GUARD_RESULT)
        guard_result(sql, &call);
    else if (treatment == TREAT_TYPE_LIST && call.count == 1)
        guard_type_list(sql, &call);
    else if (treatment != TREAT_CONFINE && treatment != TREAT_AS_IT_IS)
        filter_refuse(sql->job, call.name, "check its arguments");
}
