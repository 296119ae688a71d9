/*
 * Respells a catalog query for SQLite. What is not known here is left as it is, so that SQLite
 * fails to prepare it and the client hears that it is not supported.
 */
#include "translator/catalog/snapshot.h"

#include "policy/catalogs.h"

#include <string.h>

struct spelling {
    const char *postgres, *sqlite;
};

static const struct spelling operators[] = {
    {"~", "REGEXP"},     {"!~", "NOT REGEXP"}, {"~*", "GLOB"},
    {"!~*", "NOT GLOB"}, {"~~", "LIKE"},       {"!~~", "NOT LIKE"},
    {"ilike", "MATCH"},  {"separator", ","},   {0},
};

static const struct spelling calls[] = {
    {"string_agg", "group_concat"},
    {"bool_and", "min"},
    {"bool_or", "max"},
    {"char_length", "length"},
    {"strpos", "instr"},
    {"if", "iif"},
    {"json_build_object", "json_object"},
    {0},
};

/* Each yields the JSON array of its rows. */
static const struct spelling row_functions[] = {
    {"unnest", "levee_elements("},
    {"generate_series", "levee_series("},
    {"pg_partition_ancestors", "json_array("},
    {0},
};

static const char *respell(const struct spelling *table, const struct tokens *tokens, size_t at)
{
    for (; table->postgres; table++)
        if (token_is(tokens, at, table->postgres))
            return table->sqlite;
    return NULL;
}

static void replace(struct snapshot_query *query, size_t at, const char *text)
{
    rewrite_replace(&query->rewrite, (struct range){at, at}, text);
}

static const char *quoted(const struct outline *outline, size_t at, char quote)
{
    return arena_quote(outline->arena, token_value(outline->tokens, at, outline->arena), quote);
}

/* A reg* value is an OID where it is made from a name or compared, and else the name it prints. */
static const char *reg_cast(const struct outline *outline, struct range whole, struct range operand,
                            const char *type)
{
    const struct tokens *tokens = outline->tokens;
    enum token_kind kind = tokens->items[operand.first].kind;
    bool to_oid = kind == TOKEN_STRING || kind == TOKEN_PARAMETER ||
                  token_in(tokens, whole.first - 1, "= <>") ||
                  token_in(tokens, whole.last + 1, "= <>");

    return arena_printf(outline->arena, "levee_%s_%s(", type, to_oid ? "oid" : "name");
}

/* Wraps the operand. The caller removes the rest of `whole`. */
static void translate_cast(struct snapshot_query *query, struct range whole, struct range operand,
                           size_t type_at)
{
    const struct outline *outline = &query->outline;
    const char *name = outline_type_name(outline, type_at);
    const struct wire_type *type = wire_type_by_name(name);
    uint32_t oid = type ? type->oid : OID_UNSPECIFIED;

    if (token_is(outline->tokens, outline_type_end(outline, type_at), "]"))
        rewrite_wrap(&query->rewrite, whole, "(", ")");
    else if (catalog_name_in(NAME_LIST("regclass", "regnamespace", "regproc", "regtype"), name))
        rewrite_wrap(&query->rewrite, whole, reg_cast(outline, whole, operand, name), ")");
    else if (oid == OID_BOOL)
        rewrite_wrap(&query->rewrite, whole, "levee_bool(", ")");
    else if (oid == OID_INT2 || oid == OID_INT4 || oid == OID_INT8 || oid == OID_OID)
        rewrite_wrap(&query->rewrite, whole, "CAST(", " AS integer)");
    else if (oid == OID_FLOAT4 || oid == OID_FLOAT8 || oid == OID_NUMERIC)
        rewrite_wrap(&query->rewrite, whole, "CAST(", " AS numeric)");
    else if (!type && !catalog_name_in(NAME_LIST("char", "sql_identifier"), name))
        rewrite_wrap(&query->rewrite, whole, "unsupported_cast(", ")");
    else if (snapshot_expression_type(query, operand) == OID_BOOL)
        rewrite_wrap(&query->rewrite, whole, "CASE ",
                     " WHEN 1 THEN 'true' WHEN 0 THEN 'false' END");
    else
        rewrite_wrap(&query->rewrite, whole, "CAST(", " AS text)");
}

/* `name(...) [WITH ORDINALITY] [AS] alias [(columns)]` in FROM, with the name at `at`. */
static void translate_row_function(struct snapshot_query *query, size_t at, const char *rows)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;
    size_t close = outline->nodes[at + 1].partner, alias = close + 1, last = close;
    const char *table = quoted(outline, at, '"'), *value, *ordinality = NULL;

    if (token_is(tokens, alias, "with") && token_is(tokens, alias + 1, "ordinality")) {
        ordinality = "ordinality";
        last = alias + 1;
        alias += 2;
    }
    alias += token_is(tokens, alias, "as");
    if (outline_is_source_alias(outline, alias)) {
        table = quoted(outline, alias, '"');
        last = alias;
    }
    value = table;
    if (last == alias && token_is(tokens, alias + 1, "(")) {
        last = outline->nodes[alias + 1].partner;
        value = quoted(outline, alias + 2, '"');
        if (ordinality && token_is(tokens, alias + 3, ","))
            ordinality = quoted(outline, alias + 4, '"');
    }
    rewrite_replace(&query->rewrite, (struct range){at, at + 1},
                    arena_printf(outline->arena, "(SELECT value AS %s%s%s FROM json_each(%s", value,
                                 ordinality ? ", key + 1 AS " : "", ordinality ? ordinality : "",
                                 rows));
    rewrite_replace(&query->rewrite, (struct range){close, last},
                    arena_printf(outline->arena, "))) AS %s", table));
}

/* Joins the query whose select list has the call at `at` with the elements of its array. */
static void join_elements(struct snapshot_query *query, size_t at, const char *array)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;
    size_t select = outline_clause(outline, at), from;

    if (!token_is(tokens, select, "select") || query->rewrite.replacements[select])
        return;
    replace(query, select, "SELECT"); /* marks it as joined */
    from = outline_list_end(outline, select + 1);
    if (!token_is(tokens, from, "from"))
        return;
    rewrite_wrap(&query->rewrite, (struct range){from, outline_list_end(outline, from + 1) - 1}, "",
                 arena_printf(outline->arena, ", json_each(levee_elements(%s)) levee_each", array));
}

/* unnest(column) and its kin in a select list. Several in one list are of one array, in step. */
static void translate_expansion(struct snapshot_query *query, size_t at)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;
    struct range call = {outline->nodes[at].start, outline->nodes[at + 1].partner};
    size_t last = outline_name_end(outline, at + 2);
    struct span span = token_span(tokens, at + 2, last + 1);
    bool is_subscript =
        token_is(tokens, at, "generate_subscripts") ||
        (token_is(tokens, call.last + 2, ".") && token_is(tokens, call.last + 3, "n"));

    if (!token_in(tokens, last + 1, ", )") || !token_in(tokens, last, "conkey confkey indkey"))
        return;
    join_elements(query, at, arena_copy(outline->arena, tokens->text + span.start, span.length));
    rewrite_replace(&query->rewrite, call,
                    is_subscript ? "(levee_each.key + 1)" : "CAST(levee_each.value AS integer)");
}

/* `= ANY (` or `<> ALL (`, with the operator at `at`. */
static void translate_membership(struct snapshot_query *query, size_t at)
{
    const struct outline *outline = &query->outline;
    rewrite_replace(&query->rewrite, (struct range){at, at + 1},
                    token_is(outline->tokens, at, "=") ? "IN" : "NOT IN");
    if (!outline_is_query(outline, at + 2))
        rewrite_wrap(&query->rewrite, (struct range){at + 2, outline->nodes[at + 2].partner},
                     "(SELECT value FROM json_each(levee_elements", "))");
}

/* MySQL's GROUP_CONCAT([DISTINCT] values [ORDER BY keys] [SEPARATOR text]), named at `at`. */
static void translate_concat(struct snapshot_query *query, size_t at)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;
    size_t close = outline->nodes[at + 1].partner;
    bool is_distinct = token_is(tokens, at + 2, "distinct"), in_keys = false, has_separator = false;

    rewrite_replace(&query->rewrite, (struct range){at, at + 1 + is_distinct},
                    is_distinct ? "levee_concat(1, (" : "levee_concat(0, (");
    for (size_t i = at + 2; i <= close && !has_separator; i = outline_next(outline, i)) {
        const char *ending = !in_keys ? ")" : token_in(tokens, i - 1, "asc desc") ? "" : ", 0";

        if (token_is(tokens, i, "order")) {
            rewrite_replace(&query->rewrite, (struct range){i, i + 1}, "),");
            in_keys = true;
        } else if (in_keys && token_in(tokens, i, "asc desc")) {
            replace(query, i, token_is(tokens, i, "desc") ? ", 1" : ", 0");
        } else if (in_keys && tokens->items[i].kind == TOKEN_NUMBER &&
                   token_in(tokens, i - 1, "by ,")) {
            replace(query, i, "order_by_position()");
        } else if (token_in(tokens, i, ", separator")) {
            has_separator = token_is(tokens, i, "separator");
            replace(query, i,
                    arena_printf(outline->arena, "%s%s", ending,
                                 in_keys || has_separator ? "," : " || ("));
        } else if (i == close) {
            replace(query, i, arena_printf(outline->arena, "%s, ',')", ending));
            break;
        }
    }
}

static void translate_call(struct snapshot_query *query, size_t at)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;
    size_t start = outline->nodes[at].start, close = outline->nodes[at + 1].partner;
    size_t as = outline_find(outline, outline_inside(outline, at + 1), "as");
    const char *rows = respell(row_functions, tokens, at);

    if (start + 2 == at && token_is(tokens, start, "pg_catalog"))
        rewrite_replace(&query->rewrite, (struct range){start, at - 1}, "");
    if (token_is(tokens, at, "cast") && as && as + 1 < close) {
        translate_cast(query, (struct range){at, close}, (struct range){at + 2, as - 1}, as + 1);
        replace(query, at, "");
        rewrite_replace(&query->rewrite, (struct range){as, close - 1}, "");
    } else if (token_is(tokens, at, "group_concat") &&
               outline_find(outline, outline_inside(outline, at + 1),
                            query->ignores_case ? "order separator ," : "order separator")) {
        translate_concat(query, at);
    } else if (query->ignores_case && token_is(tokens, at, "concat")) {
        /* MySQL's is NULL if any argument is. */
        rewrite_replace(&query->rewrite, (struct range){at, at + 1}, "('' || (");
        for (size_t i = at + 2; i < close; i = outline_next(outline, i))
            if (token_is(tokens, i, ","))
                replace(query, i, ") || (");
        replace(query, close, "))");
    } else if (token_is(tokens, at, "operator")) {
        const char *known = respell(operators, tokens, close - 1);

        rewrite_replace(&query->rewrite, (struct range){at, close},
                        known ? known : token_value(tokens, close - 1, outline->arena));
    } else if (token_is(tokens, at, "array")) {
        replace(query, at, "");
        rewrite_wrap(&query->rewrite, (struct range){at, close}, "(WITH levee_rows(value) AS",
                     " SELECT coalesce(array_agg(value), '{}') FROM levee_rows)");
    } else if (token_in(tokens, at, CATALOG_TABLE_FUNCTIONS) && close == at + 2) {
        rewrite_replace(&query->rewrite, (struct range){at + 1, close}, "");
    } else if (rows && outline_starts_source(outline, start)) {
        translate_row_function(query, at, rows);
    } else if (token_in(tokens, at, "unnest generate_subscripts _pg_expandarray") &&
               at + 2 < close) {
        translate_expansion(query, at);
    } else {
        replace(query, at, respell(calls, tokens, at));
    }
}

static void translate_word(struct snapshot_query *query, size_t at)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;

    if (token_is(tokens, at + 1, "(") && !token_in(tokens, at, "ilike separator"))
        translate_call(query, at);
    else if (token_in(tokens, at - 1, ". as") && !token_is(tokens, at, "not"))
        replace(query, at,
                arena_printf(outline->arena, "[%s]", token_value(tokens, at, outline->arena)));
    else if (query->ignores_case && token_is(tokens, at, "binary"))
        replace(query, at, "");
    else if (token_is(tokens, at, "collate"))
        rewrite_replace(&query->rewrite, (struct range){at, outline_name_end(outline, at + 1)}, "");
    else if (token_is(tokens, at, "from") && token_is(tokens, at + 1, "dual"))
        rewrite_replace(&query->rewrite, (struct range){at, at + 1}, "");
    else if (token_in(tokens, at,
                      "current_catalog current_role current_schema current_user "
                      "session_user system_user user"))
        rewrite_wrap(&query->rewrite, (struct range){at, at}, "", "()");
    else
        replace(query, at, respell(operators, tokens, at));
}

static void translate_symbol(struct snapshot_query *query, size_t at)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;
    size_t close = outline->nodes[at].partner;

    if (token_is(tokens, at, "::") && outline_is_name(tokens, at + 1)) {
        struct range operand = outline_operand(outline, at - 1);
        size_t end = outline_type_end(outline, at + 1);

        translate_cast(query, (struct range){operand.first, end}, operand, at + 1);
        rewrite_replace(&query->rewrite, (struct range){at, end}, "");
    } else if (token_is(tokens, at - 1, ")") && token_is(tokens, at, ".") &&
               token_in(tokens, at + 1, "x n")) {
        /* A field of _pg_expandarray, which translate_expansion has picked already. */
        rewrite_replace(&query->rewrite, (struct range){at, at + 1}, "");
    } else if (token_is(tokens, at, "[")) {
        bool is_array = token_is(tokens, at - 1, "array");

        if (is_array)
            replace(query, at - 1, "levee_array");
        else
            rewrite_wrap(&query->rewrite, outline_operand(outline, close), "levee_element(", "");
        replace(query, at, is_array ? "(" : ",");
        replace(query, close, ")");
    } else if (token_is(tokens, at + 2, "(") &&
               (token_is(tokens, at, "=")
                    ? token_in(tokens, at + 1, "any some")
                    : token_in(tokens, at, "<> !=") && token_is(tokens, at + 1, "all"))) {
        translate_membership(query, at);
    } else if (query->ignores_case && token_is(tokens, at, "/")) {
        replace(query, at, "* 1.0 /");
    } else {
        replace(query, at, respell(operators, tokens, at));
    }
}

static void translate_string(struct snapshot_query *query, size_t at)
{
    const struct outline *outline = &query->outline;

    replace(query, at, quoted(outline, at, '\''));
    if (at >= 2 && token_in(outline->tokens, at - 1, "= <> !=") &&
        snapshot_expression_type(query, outline_operand(outline, at - 2)) == OID_BOOL)
        rewrite_wrap(&query->rewrite, (struct range){at, at}, "levee_bool(", ")");
}

/* Token `at` names a column. Tables and schemas are left out: their names are those of files. */
static void compare_without_case(struct snapshot_query *query, size_t at)
{
    const struct tokens *tokens = query->outline.tokens;
    size_t test = at + 1 + token_is(tokens, at + 1, "not");

    if (!catalog_name_in(NAME_LIST("column_*", "data_type", "is_*", "table_type", "table_comment",
                                   "table_collation", "index_name", "index_type", "constraint_name",
                                   "constraint_type", "referenced_column_name", "engine", "extra",
                                   "collation*", "character_set_name", "update_rule", "delete_rule",
                                   "field", "type", "key", "key_name"),
                         token_value(tokens, at, query->outline.arena)) ||
        token_is(tokens, query->outline.nodes[at].start - 1, "binary") ||
        token_is(tokens, test + 1, "binary"))
        return;
    if (token_in(tokens, test, "= <> != in"))
        rewrite_wrap(&query->rewrite, (struct range){at, at}, "", " COLLATE NOCASE");
    else if (token_is(tokens, test, "like") && !token_is(tokens, test + 2, "escape"))
        replace(query, test, "MATCH");
}

void snapshot_translate(struct snapshot_query *query)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;

    for (size_t at = 0; at < tokens->count; at++) {
        if (query->rewrite.replacements[at])
            continue;
        switch (tokens->items[at].kind) {
        case TOKEN_WORD:
            translate_word(query, at);
            if (query->ignores_case)
                compare_without_case(query, at);
            break;
        case TOKEN_SYMBOL:
            translate_symbol(query, at);
            break;
        case TOKEN_STRING:
            translate_string(query, at);
            break;
        case TOKEN_QUOTED_NAME:
            replace(query, at, quoted(outline, at, '"'));
            if (query->ignores_case)
                compare_without_case(query, at);
            break;
        case TOKEN_PARAMETER:
            replace(query, at, arena_printf(outline->arena, "?%u", token_parameter(tokens, at)));
            break;
        default:
            break;
        }
    }
    rewrite_end(&query->rewrite);
}
