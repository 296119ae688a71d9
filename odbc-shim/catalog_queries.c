/* One query and one result shape for each catalog function. The proxy filters and audits them. */
#include "odbc-shim/catalog_queries.h"

#include "wire/types.h"

#include <stdlib.h>

#define TABLE_COLUMNS(prefix)                                                                      \
    {prefix "TABLE_CAT", OID_VARCHAR, prefix "TABLE_QUALIFIER"},                                   \
        {prefix "TABLE_SCHEM", OID_VARCHAR, prefix "TABLE_OWNER"},                                 \
    {                                                                                              \
        prefix "TABLE_NAME", OID_VARCHAR                                                           \
    }

#define TYPE_COLUMNS                                                                               \
    {"DATA_TYPE", OID_INT2}, {"TYPE_NAME", OID_VARCHAR}, {"COLUMN_SIZE", OID_INT4, "PRECISION"},   \
        {"BUFFER_LENGTH", OID_INT4, "LENGTH"},                                                     \
    {                                                                                              \
        "DECIMAL_DIGITS", OID_INT2, "SCALE"                                                        \
    }

static const struct listing_column table_shape[] = {
    TABLE_COLUMNS(""), {"TABLE_TYPE", OID_VARCHAR}, {"REMARKS", OID_VARCHAR}, {0}};

const struct catalog_query catalog_tables = {
    table_shape,
    "SELECT NULL, table_schema, table_name, table_type, remarks FROM levee_catalog.tables"
    " WHERE table_schema~ AND table_name~ AND (table_type~ OR table_type~) ORDER BY 4, 2, 3",
};

const struct catalog_query catalog_schemas = {
    table_shape,
    "SELECT DISTINCT NULL, table_schema, NULL, NULL, NULL FROM levee_catalog.tables ORDER BY 2",
};

const struct catalog_query catalog_table_types = {
    table_shape,
    "SELECT DISTINCT NULL, NULL, NULL, table_type, NULL FROM levee_catalog.tables ORDER BY 4",
};

#define COLUMN_FACTS                                                                               \
    "SELECT c.table_schema, c.table_name, c.column_name, c.type_name, c.type_oid,"                 \
    " c.type_modifier, c.is_nullable, c.remarks, c.column_default, c.ordinal_position"             \
    " FROM levee_catalog.columns c"

enum { SCHEMA, TABLE, COLUMN, TYPE_NAME, TYPE_OID, MODIFIER, NULLABLE, REMARKS, DEFAULT, POSITION };

static void copy_cell(struct listing *listing, const PGresult *answer, int row, int column)
{
    listing_text(listing,
                 PQgetisnull(answer, row, column) ? NULL : PQgetvalue(answer, row, column));
}

void catalog_copy_row(struct listing *listing, const PGresult *answer, int row)
{
    for (int column = 0; column < PQnfields(answer); column++)
        copy_cell(listing, answer, row, column);
}

/* The column's name and its type. */
static struct odbc_column add_typed_name(struct listing *listing, const PGresult *answer, int row)
{
    struct odbc_column column =
        odbc_column_of(listing->statement->connection,
                       (uint32_t)strtoul(PQgetvalue(answer, row, TYPE_OID), NULL, 10),
                       (int32_t)strtol(PQgetvalue(answer, row, MODIFIER), NULL, 10));

    copy_cell(listing, answer, row, COLUMN);
    listing_type(listing, &column, PQgetvalue(answer, row, TYPE_NAME));
    return column;
}

static void add_column(struct listing *listing, const PGresult *answer, int row)
{
    bool nullable = *PQgetvalue(answer, row, NULLABLE) == 't';

    listing_nulls(listing, 1);
    copy_cell(listing, answer, row, SCHEMA);
    copy_cell(listing, answer, row, TABLE);
    struct odbc_column column = add_typed_name(listing, answer, row);
    listing_number_if(listing, odbc_is_number(column.type->family), 10);
    listing_number(listing, nullable ? SQL_NULLABLE : SQL_NO_NULLS);
    copy_cell(listing, answer, row, REMARKS);
    copy_cell(listing, answer, row, DEFAULT);
    listing_verbose_type(listing, column.type);
    listing_number_if(listing, odbc_is_variable(column.type->family), odbc_octet_length(&column));
    copy_cell(listing, answer, row, POSITION);
    listing_text(listing, nullable ? "YES" : "NO");
}

static const struct listing_column column_shape[] = {
    TABLE_COLUMNS(""),
    {"COLUMN_NAME", OID_VARCHAR},
    TYPE_COLUMNS,
    {"NUM_PREC_RADIX", OID_INT2, "RADIX"},
    {"NULLABLE", OID_INT2},
    {"REMARKS", OID_VARCHAR},
    {"COLUMN_DEF", OID_VARCHAR},
    {"SQL_DATA_TYPE", OID_INT2},
    {"SQL_DATETIME_SUB", OID_INT2},
    {"CHAR_OCTET_LENGTH", OID_INT4},
    {"ORDINAL_POSITION", OID_INT4},
    {"IS_NULLABLE", OID_VARCHAR},
    {0},
};

const struct catalog_query catalog_columns = {
    column_shape,
    COLUMN_FACTS " WHERE c.table_schema~ AND c.table_name~ AND c.column_name~ ORDER BY 1, 2, 10",
    add_column,
};

static void add_row_identifier(struct listing *listing, const PGresult *answer, int row)
{
    listing_number(listing, SQL_SCOPE_SESSION);
    add_typed_name(listing, answer, row);
    listing_number(listing, SQL_PC_NOT_PSEUDO);
}

static const struct listing_column row_identifier_shape[] = {{"SCOPE", OID_INT2},
                                                             {"COLUMN_NAME", OID_VARCHAR},
                                                             TYPE_COLUMNS,
                                                             {"PSEUDO_COLUMN", OID_INT2},
                                                             {0}};

const struct catalog_query catalog_row_identifiers = {
    row_identifier_shape,
    COLUMN_FACTS " JOIN levee_catalog.indexes i ON i.table_schema = c.table_schema"
                 " AND i.table_name = c.table_name AND i.column_name = c.column_name"
                 " WHERE i.is_primary AND c.table_schema~ AND c.table_name~"
                 " ORDER BY i.ordinal_position",
    add_row_identifier,
};

static const struct listing_column primary_key_shape[] = {TABLE_COLUMNS(""),
                                                          {"COLUMN_NAME", OID_VARCHAR},
                                                          {"KEY_SEQ", OID_INT2},
                                                          {"PK_NAME", OID_VARCHAR},
                                                          {0}};

const struct catalog_query catalog_primary_keys = {
    primary_key_shape,
    "SELECT NULL, table_schema, table_name, column_name, ordinal_position, index_name"
    " FROM levee_catalog.indexes WHERE is_primary AND table_schema~ AND table_name~ ORDER BY 2, 3, "
    "5",
};

static const struct listing_column index_shape[] = {
    TABLE_COLUMNS(""),
    {"NON_UNIQUE", OID_INT2},
    {"INDEX_QUALIFIER", OID_VARCHAR},
    {"INDEX_NAME", OID_VARCHAR},
    {"TYPE", OID_INT2},
    {"ORDINAL_POSITION", OID_INT2, "SEQ_IN_INDEX"},
    {"COLUMN_NAME", OID_VARCHAR},
    {"ASC_OR_DESC", OID_VARCHAR, "COLLATION"},
    {"CARDINALITY", OID_INT4},
    {"PAGES", OID_INT4},
    {"FILTER_CONDITION", OID_VARCHAR},
    {0},
};

/* 3 is SQL_INDEX_OTHER. */
#define INDEXES                                                                                    \
    "SELECT NULL, table_schema, table_name, CASE WHEN is_unique THEN 0 ELSE 1 END, NULL,"          \
    " index_name, 3, ordinal_position, column_name, NULL, NULL, NULL, NULL"                        \
    " FROM levee_catalog.indexes WHERE table_schema~ AND table_name~"

const struct catalog_query catalog_indexes = {index_shape, INDEXES " ORDER BY 4, 6, 8"};
const struct catalog_query catalog_unique_indexes = {index_shape,
                                                     INDEXES " AND is_unique ORDER BY 6, 8"};

static const struct listing_column foreign_key_shape[] = {
    TABLE_COLUMNS("PK"),
    {"PKCOLUMN_NAME", OID_VARCHAR},
    TABLE_COLUMNS("FK"),
    {"FKCOLUMN_NAME", OID_VARCHAR},
    {"KEY_SEQ", OID_INT2},
    {"UPDATE_RULE", OID_INT2},
    {"DELETE_RULE", OID_INT2},
    {"FK_NAME", OID_VARCHAR},
    {"PK_NAME", OID_VARCHAR},
    {"DEFERRABILITY", OID_INT2},
    {0},
};

/* The numbers of SQL_CASCADE and its kin. */
#define AS_RULE_NUMBER                                                                             \
    " WHEN 'CASCADE' THEN 0 WHEN 'RESTRICT' THEN 1 WHEN 'SET NULL' THEN 2"                         \
    " WHEN 'SET DEFAULT' THEN 4 ELSE 3 END,"

/* One side is a single table, so this order is ODBC's for either. */
const struct catalog_query catalog_foreign_keys = {
    foreign_key_shape,
    "SELECT NULL, target_schema, target_table, target_column, NULL, table_schema, table_name,"
    " column_name, ordinal_position, CASE update_rule" AS_RULE_NUMBER
    " CASE delete_rule" AS_RULE_NUMBER
    " constraint_name, NULL, NULL FROM levee_catalog.foreign_keys WHERE target_schema~"
    " AND target_table~ AND table_schema~ AND table_name~ ORDER BY 2, 3, 6, 7, 12, 9",
};
