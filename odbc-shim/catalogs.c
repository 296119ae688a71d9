/* The catalog functions: their arguments become patterns for a query of levee_catalog. */
#include "odbc-shim/catalog_queries.h"
#include "odbc-shim/diagnostics.h"
#include "odbc-shim/exchange.h"

#include <string.h>
#include <strings.h>

enum { MOST_NAMES = 6 };

/* A call's text arguments, in its own order. */
struct names {
    struct statement *statement;
    struct odbc_input given[MOST_NAMES];
    struct buf text[MOST_NAMES];
    struct odbc_batch patterns;
    bool matches_nothing;
};

static bool is_given(const struct names *names, int at)
{
    return names->given[at].data != NULL;
}

static bool is(struct names *names, int at, const char *text)
{
    return is_given(names, at) && strcmp(buf_text(&names->text[at]), text) == 0;
}

static void add_pattern(struct names *names, const char *text, bool is_literal)
{
    struct buf *bytes = &names->patterns.bytes;
    size_t start = bytes->length;

    for (; *text; text++) {
        if (is_literal && strchr("%_\\", *text))
            buf_putc(bytes, '\\');
        buf_putc(bytes, *text);
    }
    buf_put(&names->patterns.lengths, &(int){(int)(bytes->length - start)}, sizeof(int));
    buf_putc(bytes, '\0');
}

static void add_name(struct names *names, int at, bool is_literal)
{
    add_pattern(names, is_given(names, at) ? buf_text(&names->text[at]) : "%",
                is_literal && is_given(names, at));
}

/* The catalog, schema and table that start at `at`. The alias is the only catalog there is, and
 * programs pass an empty schema for "any". */
static void add_table(struct names *names, int at, bool is_literal)
{
    const char *catalog = buf_text(&names->text[at]);

    if (*catalog && strcmp(catalog, "%") != 0 &&
        strcasecmp(catalog, buf_text(&names->statement->connection->alias)) != 0)
        names->matches_nothing = true;
    if (is(names, at + 1, ""))
        names->given[at + 1].data = NULL;
    add_name(names, at + 1, is_literal);
    add_name(names, at + 2, is_literal);
}

/* Where the host ignores the case of names, so do the comparisons. */
static int put_sql(struct buf *out, const char *sql, enum odbc_dialect dialect)
{
    bool folds = odbc_syntaxes[dialect].quoted_identifier_case == SQL_IC_MIXED;
    int count = 0;

    for (; *sql; sql++) {
        if (*sql == '~')
            buf_printf(out, " %s $%d", folds ? "ILIKE" : "LIKE", ++count);
        else
            buf_putc(out, *sql);
    }
    return count;
}

static SQLRETURN add_answer(struct listing *listing, struct names *names,
                            const struct catalog_query *query)
{
    struct statement *statement = names->statement;
    struct buf sql = {0};
    int count = put_sql(&sql, query->sql, statement->connection->dialect);
    const struct odbc_request request = {PURPOSE_LIST, buf_text(&sql), SQL_KIND_ORDINARY, count,
                                         &names->patterns};
    PGresult *answer = NULL;

    names->patterns.row_count = 1;
    if (sql.failed || names->patterns.bytes.failed || names->patterns.lengths.failed)
        odbc_no_memory(&statement->handle);
    else
        answer = odbc_exchange_one(statement, &request, &statement->handle);
    buf_free(&sql);
    if (!answer)
        return SQL_ERROR;
    for (int row = 0; row < PQntuples(answer); row++)
        (query->add_row ? query->add_row : catalog_copy_row)(listing, answer, row);
    PQclear(answer);
    return SQL_SUCCESS;
}

/* Turns the names into patterns, and picks the query. NULL after a diagnostic. */
typedef const struct catalog_query *query_chooser(struct names *names, SQLUSMALLINT option);

static SQLRETURN list(struct names *names, query_chooser *choose, SQLUSMALLINT option)
{
    const struct catalog_query *query = NULL;
    SQLRETURN outcome = SQL_SUCCESS;
    struct listing listing;

    for (int at = 0; outcome == SQL_SUCCESS && at < MOST_NAMES; at++)
        if (is_given(names, at))
            outcome = odbc_read(&names->statement->handle, names->given[at], &names->text[at]);
    if (outcome != SQL_SUCCESS || !(query = choose(names, option)) ||
        listing_begin(&listing, names->statement, query->columns))
        outcome = SQL_ERROR;
    else
        outcome =
            listing_end(&listing, names->matches_nothing ? (SQLRETURN)SQL_SUCCESS
                                                         : add_answer(&listing, names, query));
    for (int at = 0; at < MOST_NAMES; at++)
        buf_free(&names->text[at]);
    odbc_batch_free(&names->patterns);
    return outcome;
}

#define LIST(handle, choose, option, ...)                                                          \
    ODBC_STATEMENT_CALL(handle, list(&(struct names){handle, {__VA_ARGS__}}, choose, option))

/* `types` is a list such as "TABLE,VIEW" or "'TABLE', 'SYSTEM TABLE'". */
static bool has_type(const char *types, const char *type)
{
    for (const char *at = types; *(at += strspn(at, ", '")); at += strcspn(at, ","))
        if (*at == '%' || (!strncasecmp(at, type, strlen(type)) && strchr(", '", at[strlen(type)])))
            return true;
    return !*types;
}

static const struct catalog_query *choose_tables(struct names *names, UNUSED SQLUSMALLINT option)
{
    const char *types = buf_text(&names->text[3]);

    if (is(names, 0, "") && is(names, 1, SQL_ALL_SCHEMAS) && is(names, 2, ""))
        return &catalog_schemas;
    if (is(names, 0, "") && is(names, 1, "") && is(names, 2, "") &&
        is(names, 3, SQL_ALL_TABLE_TYPES))
        return &catalog_table_types;
    add_table(names, 0, false);
    add_pattern(names, has_type(types, "TABLE") ? "TABLE" : "", true);
    add_pattern(names, has_type(types, "VIEW") ? "VIEW" : "", true);
    return &catalog_tables;
}

static const struct catalog_query *choose_columns(struct names *names, UNUSED SQLUSMALLINT option)
{
    add_table(names, 0, false);
    add_name(names, 3, false);
    return &catalog_columns;
}

static const struct catalog_query *of_one_table(struct names *names,
                                                const struct catalog_query *query)
{
    if (!is_given(names, 2)) {
        odbc_null_pointer(&names->statement->handle);
        return NULL;
    }
    add_table(names, 0, true);
    return query;
}

static const struct catalog_query *choose_primary_keys(struct names *names,
                                                       UNUSED SQLUSMALLINT option)
{
    return of_one_table(names, &catalog_primary_keys);
}

static const struct catalog_query *choose_indexes(struct names *names, SQLUSMALLINT which)
{
    return of_one_table(names,
                        which == SQL_INDEX_UNIQUE ? &catalog_unique_indexes : &catalog_indexes);
}

/* The best row identifier is the primary key. No column is known to change by itself. */
static const struct catalog_query *choose_special_columns(struct names *names, SQLUSMALLINT which)
{
    names->matches_nothing = which != SQL_BEST_ROWID;
    return of_one_table(names, &catalog_row_identifiers);
}

static const struct catalog_query *choose_foreign_keys(struct names *names,
                                                       UNUSED SQLUSMALLINT option)
{
    for (int table = 2; table < MOST_NAMES; table += 3)
        if (is(names, table, ""))
            names->given[table].data = NULL;
    if (!is_given(names, 2) && !is_given(names, 5)) {
        odbc_null_pointer(&names->statement->handle);
        return NULL;
    }
    add_table(names, 0, true);
    add_table(names, 3, true);
    return &catalog_foreign_keys;
}

/* Each entry point exists narrow and wide, and differs in nothing else. */
#define NAME(CHAR, name) CHAR *(name), SQLSMALLINT name##_length
#define TABLE(CHAR) NAME(CHAR, catalog), NAME(CHAR, schema), NAME(CHAR, table)
#define TEXT(text_of, name) text_of(name, name##_length)
#define TABLE_TEXT(text_of) TEXT(text_of, catalog), TEXT(text_of, schema), TEXT(text_of, table)

#define ENTRY_POINTS(W, CHAR, text_of)                                                             \
    SQLRETURN SQLTables##W(SQLHSTMT handle, TABLE(CHAR), NAME(CHAR, types))                        \
    {                                                                                              \
        return LIST(handle, choose_tables, 0, TABLE_TEXT(text_of), TEXT(text_of, types));          \
    }                                                                                              \
    SQLRETURN SQLColumns##W(SQLHSTMT handle, TABLE(CHAR), NAME(CHAR, column))                      \
    {                                                                                              \
        return LIST(handle, choose_columns, 0, TABLE_TEXT(text_of), TEXT(text_of, column));        \
    }                                                                                              \
    SQLRETURN SQLPrimaryKeys##W(SQLHSTMT handle, TABLE(CHAR))                                      \
    {                                                                                              \
        return LIST(handle, choose_primary_keys, 0, TABLE_TEXT(text_of));                          \
    }                                                                                              \
    SQLRETURN SQLStatistics##W(SQLHSTMT handle, TABLE(CHAR), SQLUSMALLINT which,                   \
                               UNUSED SQLUSMALLINT accuracy)                                       \
    {                                                                                              \
        return LIST(handle, choose_indexes, which, TABLE_TEXT(text_of));                           \
    }                                                                                              \
    SQLRETURN SQLSpecialColumns##W(SQLHSTMT handle, SQLUSMALLINT which, TABLE(CHAR),               \
                                   UNUSED SQLUSMALLINT scope, UNUSED SQLUSMALLINT nullable)        \
    {                                                                                              \
        return LIST(handle, choose_special_columns, which, TABLE_TEXT(text_of));                   \
    }                                                                                              \
    SQLRETURN SQLForeignKeys##W(SQLHSTMT handle, TABLE(CHAR), NAME(CHAR, from_catalog),            \
                                NAME(CHAR, from_schema), NAME(CHAR, from_table))                   \
    {                                                                                              \
        return LIST(handle, choose_foreign_keys, 0, TABLE_TEXT(text_of),                           \
                    TEXT(text_of, from_catalog), TEXT(text_of, from_schema),                       \
                    TEXT(text_of, from_table));                                                    \
    }

ENTRY_POINTS(, SQLCHAR, odbc_narrow)
ENTRY_POINTS(W, SQLWCHAR, odbc_wide)
