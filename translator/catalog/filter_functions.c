/* PostgreSQL's functions that describe an object or the session: guarded, or answered by Levee. */
#include "translator/catalog/filter.h"

#include "policy/catalogs.h"

#include <string.h>

enum { MAX_ARGUMENTS = 4 };

/* Calls that have one answer, whatever their arguments. */
static const struct {
    const char *names, *value, *type;
    bool kept_in_views; /* the host's own views need the truth, and do not show it */
} answers[] = {
    {"current_role current_user getpgusername pg_get_userbyid session_user user", "'levee'",
     "name"},
    {"system_user", "'levee'", "text"},
    {"has_database_privilege pg_has_role", "true", "bool", true},
    {"acldefault", "NULL", "text[]", true},
    {"pg_tablespace_location", "''", "text"},
    {"shobj_description", "NULL", "text"},
};

/* Calls whose `argument`, from 0, must be a visible object. They are strict, so NULL answers. */
static const struct guard {
    const char *names, *class;
    const char *type; /* the reg* type, if the object may be given by name */
    size_t argument;
    size_t count_without_role; /* if not 0, one more argument is a role's name, and is dropped */
} guards[] = {
    {"col_description pg_get_indexdef pg_get_partition_constraintdef pg_get_partkeydef "
     "pg_table_is_visible",
     "pg_class"},
    {"pg_column_is_updatable pg_get_serial_sequence pg_index_column_has_property "
     "pg_index_has_property pg_indexes_size pg_partition_ancestors pg_partition_root "
     "pg_relation_is_publishable pg_relation_is_updatable pg_relation_size "
     "pg_sequence_last_value pg_table_size pg_total_relation_size row_security_active",
     "pg_class", "regclass"},
    {"has_any_column_privilege has_sequence_privilege has_table_privilege", "pg_class", "regclass",
     .count_without_role = 2},
    {"has_column_privilege", "pg_class", "regclass", .count_without_role = 3},
    {"has_function_privilege", "pg_proc", "regprocedure", .count_without_role = 2},
    {"has_schema_privilege", "pg_namespace", "schema", .count_without_role = 2},
    {"has_type_privilege", "pg_type", "regtype", .count_without_role = 2},
    {"format_type pg_type_is_visible", "pg_type"},
    {"obj_description pg_collation_is_visible pg_conversion_is_visible pg_opclass_is_visible "
     "pg_operator_is_visible pg_opfamily_is_visible pg_ts_config_is_visible pg_ts_dict_is_visible "
     "pg_ts_parser_is_visible pg_ts_template_is_visible",
     CLASS_ANY},
    {"pg_function_is_visible pg_get_function_arg_default pg_get_function_arguments "
     "pg_get_function_identity_arguments pg_get_function_result",
     "pg_proc"},
    {"pg_get_constraintdef", "pg_constraint"},
    {"pg_get_expr", "pg_class", .argument = 1},
    {"pg_get_function_sqlbody pg_get_functiondef", CLASS_SOURCE},
    {"pg_get_ruledef", "pg_rewrite"},
    {"pg_get_statisticsobjdef pg_get_statisticsobjdef_columns "
     "pg_get_statisticsobjdef_expressions pg_statistics_obj_is_visible",
     "pg_statistic_ext"},
    {"pg_get_triggerdef", "pg_trigger"},
    {"pg_get_viewdef", CLASS_SOURCE, "regclass"},
};

struct call {
    const char *name;
    struct range whole, arguments[MAX_ARGUMENTS];
    size_t count;
};

static struct call read_call(const struct syntax *syntax, struct range name)
{
    struct call call = {token_value(syntax->tokens, name.last, syntax->arena), name};

    if (token_is(syntax->tokens, name.last + 1, "(")) {
        call.whole.last = syntax->nodes[name.last + 1].partner;
        call.count = syntax_arguments(syntax, name.last + 1, call.arguments, MAX_ARGUMENTS);
    }
    return call;
}

static const struct guard *find_guard(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(guards); i++)
        if (filter_has_word(guards[i].names, name))
            return &guards[i];
    return NULL;
}

static bool is_called(const struct call *call, const char *names)
{
    return filter_has_word(names, call->name);
}

static void answer_setting(struct filtered_text *sql, const struct call *call)
{
    const struct catalog_viewer *viewer = sql->job->filter->viewer;
    const struct tokens *tokens = sql->syntax.tokens;
    struct range argument = call->arguments[0];
    const char *name = token_value(tokens, argument.first, sql->job->arena), *value;

    if (tokens->items[argument.first].kind != TOKEN_STRING ||
        (argument.last > argument.first &&
         sql->syntax.nodes[argument.last].cast != argument.first + 1))
        return;
    value = viewer->setting(viewer->context, name);
    if (!value && (call->count == 1 || token_is(tokens, call->arguments[1].first, "false")))
        sql->job->failed = !host_refuse(sql->job->error, "42704",
                                        "unrecognized configuration parameter \"%s\"; pg_settings "
                                        "lists those that can be read",
                                        name);
    filter_put_constant(sql, call->whole,
                        value ? syntax_quote(sql->job->arena, value, '\'') : "NULL", "text");
}

/* Its arguments are whole rows, and building those from masked columns is slow. */
static void expand_true_type(struct filtered_text *sql, const struct call *call)
{
    struct arena *arena = sql->job->arena;
    bool of_type = is_called(call, "_pg_truetypid");
    const char *rows[2];

    for (size_t i = 0; i < 2; i++)
        rows[i] = syntax_quote(
            arena, token_value(sql->syntax.tokens, call->arguments[i].first, arena), '"');
    syntax_replace(&sql->syntax, call->whole,
                   arena_printf(arena, "CASE WHEN %s.typtype = 'd' THEN %s.%s ELSE %s.%s END",
                                rows[1], rows[1], of_type ? "typbasetype" : "typtypmod", rows[0],
                                of_type ? "atttypid" : "atttypmod"));
}

void filter_answer_call(struct filtered_text *sql, struct range name)
{
    struct syntax *syntax = &sql->syntax;
    const struct call call = read_call(syntax, name);
    const struct guard *guard = find_guard(call.name);

    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (is_called(&call, answers[i].names) && !(sql->is_view && answers[i].kept_in_views))
            filter_put_constant(sql, call.whole, answers[i].value, answers[i].type);
    if (is_called(&call, "current_catalog current_database"))
        filter_put_constant(sql, call.whole,
                            syntax_quote(syntax->arena, sql->job->filter->viewer->database, '\''),
                            "name");
    else if (is_called(&call, "current_setting") && call.count > 0)
        answer_setting(sql, &call);
    else if (is_called(&call, "aclexplode") && !sql->is_view)
        syntax_replace(syntax, call.whole, "pg_catalog.aclexplode(NULL)");
    else if (is_called(&call, "_pg_truetypid _pg_truetypmod") && call.count == 2)
        expand_true_type(sql, &call);
    else if (guard && guard->count_without_role && call.count > guard->count_without_role)
        syntax_replace(syntax, (struct range){name.last + 2, call.arguments[0].last + 1}, "");
    if (guard && guard->count_without_role && call.count > guard->count_without_role + 1)
        filter_refuse(sql->job, call.name, "it takes fewer arguments");
}

static void guard_argument(struct filtered_text *sql, const struct call *call,
                           const struct guard *guard)
{
    size_t index =
        guard->argument + (guard->count_without_role && call->count > guard->count_without_role);

    if (index >= call->count) {
        filter_refuse(sql->job, call->name, "it takes more arguments");
        return;
    }
    if (is_called(call, "pg_get_serial_sequence"))
        syntax_wrap(&sql->syntax, call->arguments[index], "(",
                    ")::pg_catalog.regclass::pg_catalog.text");
    filter_guard_object(sql, call->arguments[index], sql->is_view ? NULL : guard->type,
                        guard->class);
}

/* A call whose result is the object: to_regclass and its kin. */
static void guard_result(struct filtered_text *sql, const struct call *call)
{
    struct syntax *syntax = &sql->syntax;
    const char *type = call->name + strlen("to_");

    filter_confine(sql, call->whole);
    syntax_wrap(syntax, call->whole, "(SELECT ",
                arena_printf(syntax->arena, "::pg_catalog.%s AS %s)", type, call->name));
    filter_guard_object(sql, call->whole, NULL,
                        arena_printf(syntax->arena, "pg_%s", type + strlen("reg")));
    /* Only a type that exists would have its modifier rejected. */
    if (is_called(call, "to_regtype") && call->count == 1)
        syntax_wrap(syntax, call->arguments[0], "pg_catalog.regexp_replace(", ", '[(].*[)]', '')");
}

/* Puts the one argument between `before` and `after`, in the place of the call. */
static void rephrase(struct filtered_text *sql, const struct call *call, const char *before,
                     const char *after)
{
    syntax_replace(&sql->syntax, (struct range){call->whole.first, call->arguments[0].first - 1},
                   before);
    syntax_replace(&sql->syntax, (struct range){call->arguments[0].last + 1, call->whole.last},
                   after);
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
static void confine_ancestors(struct syntax *syntax, const struct call *call)
{
    const struct tokens *tokens = syntax->tokens;
    size_t alias = call->whole.last + 1;

    if (syntax_starts_source(syntax, call->whole.first)) {
        alias += token_is(tokens, alias, "with") ? 2 : 0;
        alias += token_is(tokens, alias, "as");
        if (!syntax_is_source_alias(syntax, alias))
            syntax_wrap(syntax, (struct range){call->whole.first, alias - 1}, "",
                        " AS pg_partition_ancestors(relid)");
        else if (!token_is(tokens, alias + 1, "("))
            syntax_wrap(syntax, (struct range){alias, alias}, "", "(relid)");
    }
    syntax_wrap(syntax, call->whole, "pg_catalog.unnest(ARRAY(SELECT r::pg_catalog.oid FROM ",
                " r))");
}

void filter_guard_call(struct filtered_text *sql, struct range name)
{
    const struct call call = read_call(&sql->syntax, name);
    const struct guard *guard = find_guard(call.name);

    if (is_called(&call, "current_setting") && call.count > 0 && call.count <= 2) {
        rephrase(sql, &call, "(SELECT a.value AS current_setting FROM (SELECT pg_catalog.lower(",
                 arena_printf(sql->job->arena,
                              ")) n(name), %s WHERE pg_catalog.lower(a.name) = n.name)",
                              filter_settings(sql->job)));
        return;
    }
    if (is_called(&call, "pg_database_size") && call.count == 1) {
        rephrase(
            sql, &call, "(SELECT CASE WHEN (",
            arena_printf(sql->job->arena,
                         ")::pg_catalog.text = %s THEN pg_catalog.pg_database_size("
                         "pg_catalog.current_database()) END AS pg_database_size)",
                         syntax_quote(sql->job->arena, sql->job->filter->viewer->database, '\'')));
        return;
    }
    if (!filter_hides(sql->job) || (sql->is_view && !guard))
        return;
    if (is_called(&call, "pg_partition_ancestors"))
        confine_ancestors(&sql->syntax, &call);
    else if (is_called(&call, "pg_partition_root pg_typeof"))
        filter_confine(sql, call.whole);
    if (guard)
        guard_argument(sql, &call, guard);
    else if (is_called(&call, "to_regclass to_regnamespace to_regtype"))
        guard_result(sql, &call);
    else if (is_called(&call, "oidvectortypes") && call.count == 1)
        guard_type_list(sql, &call);
    else if (!is_called(&call, "pg_available_extensions pg_typeof"))
        filter_refuse(sql->job, call.name, "check its arguments");
}
