/* SQLGetTypeInfo: ODBC's types, under the names that the host has for them. */
#include "odbc-shim/listing.h"
#include "wire/types.h"

static const struct listing_column columns[] = {
    {"TYPE_NAME", OID_VARCHAR},
    {"DATA_TYPE", OID_INT2},
    {"COLUMN_SIZE", OID_INT4, "PRECISION"},
    {"LITERAL_PREFIX", OID_VARCHAR},
    {"LITERAL_SUFFIX", OID_VARCHAR},
    {"CREATE_PARAMS", OID_VARCHAR},
    {"NULLABLE", OID_INT2},
    {"CASE_SENSITIVE", OID_INT2},
    {"SEARCHABLE", OID_INT2},
    {"UNSIGNED_ATTRIBUTE", OID_INT2},
    {"FIXED_PREC_SCALE", OID_INT2, "MONEY"},
    {"AUTO_UNIQUE_VALUE", OID_INT2, "AUTO_INCREMENT"},
    {"LOCAL_TYPE_NAME", OID_VARCHAR},
    {"MINIMUM_SCALE", OID_INT2},
    {"MAXIMUM_SCALE", OID_INT2},
    {"SQL_DATA_TYPE", OID_INT2},
    {"SQL_DATETIME_SUB", OID_INT2},
    {"NUM_PREC_RADIX", OID_INT4},
    {"INTERVAL_PRECISION", OID_INT2},
    {0},
};

static const char *create_parameters(const struct odbc_sql_type *type)
{
    if (type->family == FAMILY_DECIMAL)
        return "precision,scale";
    bool is_long = type->id == SQL_LONGVARCHAR || type->id == SQL_WLONGVARCHAR;
    return type->family == FAMILY_TEXT && !is_long ? "length" : NULL;
}

static void add_type(struct listing *listing, const struct odbc_sql_type *type)
{
    enum { SECOND_DIGITS = 6 };
    const struct connection *connection = listing->statement->connection;
    bool is_number = odbc_is_number(type->family), is_text = type->family == FAMILY_TEXT;
    bool has_seconds = type->family == FAMILY_TIME || type->family == FAMILY_TIMESTAMP;
    bool has_scale =
        has_seconds || type->family == FAMILY_DECIMAL || type->family == FAMILY_INTEGER;

    listing_text(listing, type->names[connection->dialect]);
    listing_number(listing, odbc_concise_type(connection, type));
    listing_number(listing, type->size);
    listing_text(listing, odbc_literal_prefix(connection, type->family));
    listing_text(listing, odbc_literal_suffix(connection, type->family));
    listing_text(listing, create_parameters(type));
    listing_number(listing, SQL_NULLABLE);
    listing_number(listing, is_text);
    listing_number(listing, is_text ? SQL_SEARCHABLE : SQL_PRED_BASIC);
    listing_number_if(listing, is_number, SQL_FALSE);
    listing_number(listing, SQL_FALSE);
    listing_number_if(listing, is_number, SQL_FALSE);
    listing_nulls(listing, 1);
    listing_number_if(listing, has_scale, 0);
    listing_number_if(listing, has_scale,
                      has_seconds                      ? SECOND_DIGITS
                      : type->family == FAMILY_DECIMAL ? type->size
                                                       : 0);
    listing_verbose_type(listing, type);
    listing_number_if(listing, is_number, 10);
    listing_nulls(listing, 1);
}

static SQLRETURN list_types(struct statement *statement, SQLSMALLINT id)
{
    const struct odbc_sql_type *wanted = odbc_sql_type(id);
    struct listing listing;

    if (listing_begin(&listing, statement, columns))
        return SQL_ERROR;
    for (const struct odbc_sql_type *type = odbc_sql_types; type->size; type++)
        if (type->names[statement->connection->dialect] && (id == SQL_ALL_TYPES || type == wanted))
            add_type(&listing, type);
    return listing_end(&listing, SQL_SUCCESS);
}

SQLRETURN SQLGetTypeInfo(SQLHSTMT handle, SQLSMALLINT id)
{
    return ODBC_STATEMENT_CALL(handle, list_types(handle, id));
}

SQLRETURN SQLGetTypeInfoW(SQLHSTMT handle, SQLSMALLINT id)
{
    return SQLGetTypeInfo(handle, id);
}
