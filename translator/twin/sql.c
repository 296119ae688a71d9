/*
 * Masks as SQL. None can fail or warn, whatever the value. None holds a backslash or ||, whose
 * meaning depends on MySQL's mode, and PostgreSQL's name their schema, since the client sets the
 * path.
 */
#include "translator/twin/sql.h"

#include "wire/types.h"

#include <string.h>

#define JOIN " OPERATOR(pg_catalog.||) "
#define TEXT "CAST(@ AS pg_catalog.text) COLLATE pg_catalog.\"C\""

static const struct twin_sql dialects[DIALECT_COUNT] = {
    [DIALECT_POSTGRES] =
        {
            .quote = '"',
            .fence = " OFFSET 0",
            .marker = '$',
            .numbers_markers = true,
            .masks =
                {
                    [MASK_REDACT] = "CASE WHEN @ IS NOT NULL THEN '***' END",
                    [MASK_LAST4] =
                        "'***'" JOIN "pg_catalog.right(" TEXT ", CASE WHEN pg_catalog.length(" TEXT
                        ") OPERATOR(pg_catalog.>=) 8 THEN 4 ELSE 0 END)",
                    [MASK_EMAIL] = "'***'" JOIN "pg_catalog.right(" TEXT
                                   ", pg_catalog.strpos(pg_catalog.reverse(" TEXT "), '@@'))",
                    [MASK_HASH] =
                        "pg_catalog.left(pg_catalog.encode(pg_catalog.sha256(pg_catalog.decode('#',"
                        " 'hex')" JOIN
                        "pg_catalog.convert_to(CAST(@ AS pg_catalog.text), 'UTF8')), 'hex'), 16)",
                    [MASK_YEAR] = "CASE WHEN pg_catalog.isfinite(@) THEN @ OPERATOR(pg_catalog.-) "
                                  "CAST(pg_catalog.extract('doy', @) "
                                  "OPERATOR(pg_catalog.-) 1 AS pg_catalog.int4) ELSE @ END",
                },
            .year_of_timestamp = "pg_catalog.date_trunc('year', @)",
            .year_of_instant = "pg_catalog.date_trunc('year', @, 'UTC')",
            .length = "pg_catalog.length",
        },
    [DIALECT_MYSQL] =
        {
            .quote = '`',
            .fence = " LIMIT 18446744073709551615",
            .marker = '?',
            .names_by_text = true,
            .masks =
                {
                    [MASK_REDACT] = "IF(@ IS NULL, NULL, '***')",
                    [MASK_LAST4] = "CONCAT('***', RIGHT(@, IF(CHAR_LENGTH(@) >= 8, 4, 0)))",
                    [MASK_EMAIL] = "CONCAT('***', RIGHT(@, LOCATE('@@', REVERSE(CONVERT(@ USING "
                                   "utf8mb4)) COLLATE utf8mb4_bin)))",
                    [MASK_HASH] = "LEFT(SHA2(CONCAT(X'#', CAST(CONVERT(@ USING utf8mb4) AS "
                                  "BINARY)), 256), 16)",
                    [MASK_YEAR] = "CAST(IF(YEAR(@) > 0, CONCAT(LPAD(YEAR(@), 4, '0'), '-01-01'), "
                                  "NULL) AS DATE)",
                },
            .year_of_timestamp =
                "CAST(IF(YEAR(@) > 0, CONCAT(LPAD(YEAR(@), 4, '0'), '-01-01'), NULL) AS DATETIME)",
            .year_of_instant =
                "FROM_UNIXTIME(TIMESTAMPDIFF(SECOND, DATE '1970-01-01', MAKEDATE(YEAR(TIMESTAMP "
                "'1970-01-01 00:00:00' + INTERVAL FLOOR(UNIX_TIMESTAMP(@)) SECOND), 1)))",
            .length = "CHAR_LENGTH",
        },
    [DIALECT_SQLITE] =
        {
            .quote = '`',
            .fence = " LIMIT -1 OFFSET 0",
            .marker = '?',
            .numbers_markers = true,
            .names_by_text = true,
            .masks =
                {
                    [MASK_REDACT] = "CASE WHEN @ IS NOT NULL THEN '***' END",
                    [MASK_LAST4] = "'***' || substr(CAST(@ AS TEXT), -4, iif(length(CAST(@ AS "
                                   "TEXT)) >= 8, 4, 0))",
                    /* Trimming every other character from the right leaves the text up to the last
                       sign. */
                    [MASK_EMAIL] =
                        "'***' || substr(CAST(@ AS TEXT), length(rtrim(@, replace(@, '@@', ''))), "
                        "iif(instr(CAST(@ AS TEXT), '@@'), 2147483647, 0))",
                    [MASK_HASH] = "levee_hash(X'#', @)",
                    [MASK_YEAR] = "iif(typeof(@) = 'text', strftime('%Y-01-01', @), NULL)",
                },
            .year_of_timestamp = "iif(typeof(@) = 'text', strftime('%Y-01-01 00:00:00', @), NULL)",
        },
};

const struct twin_sql *twin_sql_of(enum dialect dialect)
{
    return &dialects[dialect];
}

/* A doubled @ is the sign itself. */
static const char *fill(const char *template, const char *value, const char *key,
                        struct arena *arena)
{
    struct buf out = {0};

    for (const char *at = template; *at; at++) {
        if (at[0] == '@' && at[1] == '@')
            buf_putc(&out, *at++);
        else if (*at == '@' || *at == '#')
            buf_puts(&out, *at == '@' ? value : key);
        else
            buf_putc(&out, *at);
    }
    return arena_keep(arena, &out);
}

static const char *in_type_of(enum dialect dialect, const struct schema_column *column,
                              const char *value, const char *mask, struct arena *arena)
{
    const char *collation =
        column->collation ? arena_printf(arena, " COLLATE %s", column->collation) : "";

    if (dialect == DIALECT_POSTGRES)
        return arena_printf(arena, "CAST(%s AS %s)%s", mask, column->value_type, collation);
    /* The branch that is never taken lends its type and collation. */
    if (dialect == DIALECT_MYSQL && column->max_characters)
        return arena_printf(arena, "IF(0, %s, LEFT(%s, %d))", value, mask, column->max_characters);
    if (dialect == DIALECT_MYSQL)
        return arena_printf(arena, "IF(0, %s, %s)", value, mask);
    /* So does the part of a compound that gives no row, with its affinity. */
    return arena_printf(arena, "(SELECT %s UNION ALL SELECT %s WHERE 0)%s", mask, value, collation);
}

static const char *template_of(const struct twin_sql *sql, const struct twin_column *column)
{
    const struct schema_column *schema = column->column;

    if (column->mask != MASK_YEAR || schema->kind != COLUMN_TIMESTAMP)
        return sql->masks[column->mask];
    bool is_instant = sql == &dialects[DIALECT_MYSQL]
                          ? strncmp(schema->host_type, "timestamp", strlen("timestamp")) == 0
                          : schema->type == OID_TIMESTAMPTZ;

    return is_instant ? sql->year_of_instant : sql->year_of_timestamp;
}

const char *twin_sql_value(enum dialect dialect, const struct twin_column *column,
                           const char *value, const char *key, struct arena *arena)
{
    const struct twin_sql *sql = &dialects[dialect];
    const struct schema_column *schema = column->column;
    const char *template = template_of(sql, column);

    if (column->mask == MASK_NONE)
        return value;
    const char *mask = template ? fill(template, value, key, arena) : "NULL";

    /* The mask of a short address can be longer than the address, and a cast would cut it. */
    if (column->mask == MASK_EMAIL && schema->max_characters && sql->length)
        mask = arena_printf(arena, "CASE WHEN %s(%s) <= %d THEN %s END", sql->length, mask,
                            schema->max_characters, mask);
    return in_type_of(dialect, schema, value, mask, arena);
}
