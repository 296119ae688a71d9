/* What pg_dump gets for a permitted view whose definition is hidden. */
#include "translator/catalog/filter.h"

#include <stdlib.h>
#include <string.h>

static const char columns_query[] =
    "SELECT pg_catalog.quote_ident(attname), atttypid, pg_catalog.format_type(atttypid, atttypmod)"
    " FROM pg_catalog.pg_attribute WHERE attrelid = $1::pg_catalog.oid AND attnum > 0"
    " ORDER BY attnum";
enum { COLUMN_NAME, TYPE_OID, TYPE_NAME };

static uint32_t oid_of(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 10);
}

/* The cast to boolean is made only when the view is read, and its error quotes the text. */
static const char *stand_in(struct filtering *job, const struct host_rows *columns)
{
    struct buf sql = {0};

    buf_puts(&sql, " SELECT");
    for (size_t i = 0; i < columns->count; i++) {
        const char *const *column = &columns->cells[i * columns->columns];
        bool is_visible = filter_is_visible(job, "pg_type", oid_of(column[TYPE_OID]));

        buf_printf(&sql, "%s NULL::%s AS %s", i ? "," : "", is_visible ? column[TYPE_NAME] : "text",
                   column[COLUMN_NAME]);
    }
    buf_puts(&sql, "\n  WHERE '" WITHHELD "'::text::boolean;");
    return arena_keep(job->arena, &sql);
}

const char *filter_view_stand_in(struct filtered_text *sql, struct range argument)
{
    struct filtering *job = sql->job;
    const struct tokens *tokens = sql->outline.tokens;
    const char *oid = token_value(tokens, argument.first, job->arena);
    struct host_rows columns;

    if (!filter_hides(job) || tokens->items[argument.first].kind != TOKEN_STRING ||
        sql->outline.nodes[argument.last].cast != argument.first + 1)
        return NULL;
    if (oid[strspn(oid, "0123456789")] || strlen(oid) > 10 || strtoull(oid, NULL, 10) > UINT32_MAX)
        return NULL;
    if (!filter_is_visible(job, "pg_class", oid_of(oid)) ||
        filter_is_visible(job, CLASS_SOURCE, oid_of(oid)) || job->failed)
        return NULL;
    if (!host_query(job->filter->host, columns_query, NAME_LIST(oid), job->arena, &columns,
                    job->error)) {
        job->failed = true;
        return NULL;
    }
    return columns.count ? arena_quote(job->arena, stand_in(job, &columns), '\'') : NULL;
}
