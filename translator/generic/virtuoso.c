/* What the generic adapter knows of OpenLink Virtuoso. All of it was observed on 7.2. */
#include "base/text.h"
#include "policy/catalogs.h"
#include "translator/generic/generic.h"

#include <string.h>
#include <strings.h>

/* clang-format off */

/* Virtuoso has built-ins that run query text, read files, start programs and fetch URLs, and too
 * many to list those. So these alone are harmless. A type with a length looks like a call too. */
static const char *const harmless_functions[] = {
    "avg", "count", "grouping", "max", "min", "stddev", "stddev_pop", "stddev_samp", "sum", "var",
    "var_pop", "var_samp", "cube", "rollup",
    "cast", "coalesce", "convert", "either", "equ", "ifnull", "isnull", "nullif",
    "abs", "acos", "asin", "atan", "atan2", "bit_and", "bit_not", "bit_or", "bit_xor", "ceiling",
    "cos", "cot", "degrees", "exp", "floor", "log", "log10", "mod", "pi", "power", "radians",
    "rand", "round", "sign", "sin", "sqrt", "tan",
    "ascii", "blob_to_string", "char_length", "character_length", "charset_recode", "chr",
    "concat", "initcap", "lcase", "left", "length", "locate", "lower", "ltrim", "md5",
    "octet_length", "position", "regexp_like", "regexp_match", "regexp_replace", "regexp_substr",
    "repeat", "replace", "right", "rtrim", "space", "strchr", "strrchr", "strstr", "subseq",
    "substring", "trim", "ucase", "upper",
    "curdate", "curdatetime", "current_timestamp", "curtime", "dateadd", "datediff", "datestring",
    "dayname", "dayofmonth", "dayofweek", "dayofyear", "extract", "getdate", "hour", "minute",
    "month", "monthname", "now", "quarter", "second", "stringdate", "stringtime", "timestampadd",
    "timestampdiff", "week", "year",
    "binary", "char", "character", "decimal", "float", "nchar", "numeric", "nvarchar", "varbinary",
    "varchar", NULL};

/* clang-format on */

static bool find_function(struct host *host, const struct object_name *name, bool is_bare,
                          struct arena *arena, struct function_fact *fact, struct host_error *error)
{
    bool is_harmless = name->parts == 1 && catalog_name_in(harmless_functions, name->name);

    (void)host;
    (void)is_bare;
    (void)arena;
    (void)error;
    *fact = (struct function_fact){is_harmless ? FUNCTION_BUILT_IN : FUNCTION_USER_DEFINED};
    return true;
}

/* A bare name that the login has no table of stands for that of any other owner. Whether the server
 * folds it depends on its quotes and on CaseMode, so the table counts as both readings. */
static bool find_owner(struct host *host, const struct object_name *name, struct arena *arena,
                       struct relation_fact *fact, struct host_error *error)
{
    const char *written =
        name->database ? arena_printf(arena, "%s..%s", name->database, name->name) : name->name;
    struct host_rows rows;

    if (!generic_query(host,
                       "SELECT name_part(complete_table_name($1, 1), 1), "
                       "name_part(complete_table_name(fix_identifier_case($1), 1), 1)",
                       NAME_LIST(written), arena, &rows, error))
        return false;
    if (rows.count != 1 || !rows.cells[0] || !rows.cells[1])
        return host_refuse(error, "XX000", "the host did not say whose table a name stands for");
    bool folds_elsewhere = strcmp(rows.cells[0], rows.cells[1]) != 0;
    bool is_own = strcmp(rows.cells[0], host->info.facts.default_schema) == 0;

    fact->schema = rows.cells[is_own ? 1 : 0];
    if (folds_elsewhere) {
        struct qualified_name *other = arena_alloc(arena, sizeof *other);

        *other = (struct qualified_name){rows.cells[is_own ? 0 : 1], name->name};
        fact->owners = other;
        fact->owner_count = 1;
    }
    return true;
}

static bool find_relation(struct host *host, const struct table_ref *table, struct arena *arena,
                          struct relation_fact *fact, struct host_error *error)
{
    if (table->role != TABLE_NAMED || table->created)
        return true;
    fact->kind = RELATION_TABLE;
    return table->name.schema || find_owner(host, &table->name, arena, fact, error);
}

/* Wherever that word stands, the server reads another language from there on. */
static bool check_words(const struct statement *statement, struct host_error *error)
{
    for (size_t at = 0; at < statement->tokens.count; at++)
        if (token_is(&statement->tokens, at, "SPARQL"))
            return host_refuse(error, "42501",
                               "unclassifiable: Levee does not read SPARQL; write SQL, and quote "
                               "a name that is spelled so");
    return true;
}

static const struct odbc_lookups lookups = {find_relation, find_function, generic_find_columns};

const struct generic_engine generic_virtuoso = {
    .setup_sql = "SET NO_CHAR_C_ESCAPE ON",
    .schema_sql = {"SELECT USER"},
    .timeout_sql = "SET RESULT_TIMEOUT = ",
    .lookups = &lookups,
    .check = check_words,
    .streams_rows = true,
    .cancel_crashes = true,
    .lacks_savepoints = true,
    .misreads_text_dates = true,
    .has_loose_integers = true,
    .has_utf32_columns = true,
};

static bool is_ascii(const char *text, size_t length)
{
    return text_count_characters(text, length) == length;
}

static bool sends_only_ascii(const struct host_request *request)
{
    struct odbc_sql sql = odbc_final_sql(request);

    for (size_t i = 0; i < sql.count; i++)
        if (sql.arguments[i].kind == ARGUMENT_TEXT &&
            !is_ascii(sql.arguments[i].bytes.data, sql.arguments[i].bytes.length))
            return false;
    for (size_t at = 0; at < request->statement->tokens.count; at++) {
        const struct token *token = &request->statement->tokens.items[at];

        if (token->kind == TOKEN_STRING &&
            !is_ascii(request->statement->text + token->start, token->length))
            return false;
    }
    return true;
}

static bool mentions(const struct tokens *tokens, const char *name, struct arena *arena)
{
    for (size_t at = 0; at < tokens->count; at++) {
        enum token_kind kind = tokens->items[at].kind;

        if ((kind == TOKEN_WORD || kind == TOKEN_QUOTED_NAME) &&
            strcasecmp(token_value(tokens, at, arena), name) == 0)
            return true;
    }
    return false;
}

bool generic_may_garble(struct generic_host *generic, const struct host_request *request)
{
    const struct statement *statement = request->statement;
    struct arena *arena = &generic->odbc.scratch;

    if (!generic->engine->has_utf32_columns || sends_only_ascii(request) ||
        mentions(&statement->tokens, "charset_recode", arena))
        return false;
    const struct relation_fact *relations = odbc_relations(&generic->odbc.host, statement, arena);
    bool fills_all = statement->lead == VERB_INSERT && statement->write.columns.length == 0;

    if (!relations)
        return true;
    for (size_t i = 0; i < statement->table_count; i++)
        for (size_t j = 0; j < relations[i].column_count; j++)
            if (strcasestr(relations[i].columns[j].host_type, "NVARCHAR") &&
                (fills_all || mentions(&statement->tokens, relations[i].columns[j].name, arena)))
                return true;
    return false;
}
