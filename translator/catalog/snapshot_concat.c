/*
 * MySQL's GROUP_CONCAT with DISTINCT, ORDER BY and SEPARATOR, which SQLite's lacks. It is called as
 * levee_concat(is_distinct, value, [key, is_descending, ...] separator).
 */
#include "translator/catalog/snapshot.h"

#include <stdlib.h>
#include <string.h>

enum { DISTINCT, VALUE, FIRST_KEY };

/* SQLite's allocator holds all of it, so that it counts against the query's memory. */
struct row {
    size_t arrival;
    int count;
    sqlite3_value *arguments[];
};

struct group {
    struct row **rows;
    size_t count;
};

static void gather(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct group *group = sqlite3_aggregate_context(context, sizeof *group);
    struct row **rows, *row;

    if (count <= FIRST_KEY || sqlite3_value_type(values[VALUE]) == SQLITE_NULL)
        return;
    rows = group ? group->rows : NULL;
    /* The room doubles whenever the count is a power of two. */
    if (group && (group->count & (group->count - 1)) == 0)
        rows = sqlite3_realloc64(rows, (2 * group->count + 1) * sizeof(struct row *));
    if (rows)
        group->rows = rows;
    row = rows ? sqlite3_malloc64(sizeof *row + (size_t)count * sizeof(sqlite3_value *)) : NULL;
    if (!row) {
        sqlite3_result_error_nomem(context);
        return;
    }
    *row = (struct row){group->count};
    rows[group->count++] = row;
    for (; row->count < count; row->count++) {
        sqlite3_value *copy = sqlite3_value_dup(values[row->count]);

        row->arguments[row->count] = copy;
        /* Its text is made here, so that comparing cannot fail. */
        if (!copy || (sqlite3_value_type(copy) != SQLITE_NULL && !sqlite3_value_text(copy)))
            sqlite3_result_error_nomem(context);
    }
}

static bool is_number(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

/* NULL comes first, and text is compared in any case. */
static int compare_values(sqlite3_value *left, sqlite3_value *right)
{
    if (is_number(left) && is_number(right))
        return (sqlite3_value_double(left) > sqlite3_value_double(right)) -
               (sqlite3_value_double(left) < sqlite3_value_double(right));
    return sqlite3_stricmp((const char *)sqlite3_value_text(left),
                           (const char *)sqlite3_value_text(right));
}

static int by_value(const void *first, const void *second)
{
    const struct row *left = *(struct row *const *)first, *right = *(struct row *const *)second;
    int order = compare_values(left->arguments[VALUE], right->arguments[VALUE]);

    return order ? order : (left->arrival > right->arrival) - (left->arrival < right->arrival);
}

static int by_keys(const void *first, const void *second)
{
    const struct row *left = *(struct row *const *)first, *right = *(struct row *const *)second;

    for (int key = FIRST_KEY; key + 2 < left->count; key += 2) {
        int order = compare_values(left->arguments[key], right->arguments[key]);

        if (order)
            return sqlite3_value_int(left->arguments[key + 1]) ? -order : order;
    }
    return (left->arrival > right->arrival) - (left->arrival < right->arrival);
}

static void free_row(struct row *row)
{
    for (int i = 0; i < row->count; i++)
        sqlite3_value_free(row->arguments[i]);
    sqlite3_free(row);
}

static void drop_repeats(struct group *group)
{
    size_t kept = 1;

    qsort(group->rows, group->count, sizeof(struct row *), by_value);
    for (size_t i = 1; i < group->count; i++) {
        struct row *row = group->rows[i];

        if (compare_values(group->rows[kept - 1]->arguments[VALUE], row->arguments[VALUE]) == 0) {
            free_row(row);
        } else {
            row->arrival = kept;
            group->rows[kept++] = row;
        }
    }
    group->rows[0]->arrival = 0;
    group->count = kept;
}

static bool is_whole(const struct group *group)
{
    const struct row *last = group->count ? group->rows[group->count - 1] : NULL;

    for (int i = 0; last && i < last->count; i++)
        if (!last->arguments[i])
            return false;
    return last != NULL;
}

static void put_rows(sqlite3_context *context, struct group *group)
{
    struct buf text = {.limit = (size_t)sqlite3_limit(sqlite3_context_db_handle(context),
                                                      SQLITE_LIMIT_LENGTH, -1)};

    if (sqlite3_value_int(group->rows[0]->arguments[DISTINCT]))
        drop_repeats(group);
    qsort(group->rows, group->count, sizeof(struct row *), by_keys);
    for (size_t i = 0; i < group->count; i++) {
        const struct row *row = group->rows[i];
        const char *separator = (const char *)sqlite3_value_text(row->arguments[row->count - 1]);
        const char *value = (const char *)sqlite3_value_text(row->arguments[VALUE]);

        buf_printf(&text, "%s%s", i && separator ? separator : "", value ? value : "");
    }
    const char *joined = buf_text(&text);

    if (text.failed)
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_text(context, joined, -1, SQLITE_TRANSIENT);
    buf_free(&text);
}

/* SQLite calls this after a failure too, when the last row may lack a value. */
static void finish(sqlite3_context *context)
{
    struct group *group = sqlite3_aggregate_context(context, 0);

    if (!group)
        return;
    if (is_whole(group))
        put_rows(context, group);
    for (size_t i = 0; i < group->count; i++)
        free_row(group->rows[i]);
    sqlite3_free(group->rows);
}

bool snapshot_add_concat(struct snapshot *snapshot)
{
    return sqlite3_create_function(snapshot->database, "levee_concat", -1, SQLITE_UTF8, NULL, NULL,
                                   gather, finish) == SQLITE_OK;
}
