/* Samples the first rows of a table, and by its key the newest, which alone may fill a new column.
 */
#include "proxy/tools/doctor/sample.h"

#include "translator/twin/sql.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

enum { SAMPLE_ROWS = 100, SAMPLE_CHARACTERS = 256 };

struct watch {
    struct host *host;
    struct timespec deadline;
    sem_t done;
};

/* Even a query for a few rows waits for as long as someone holds a lock on its table. */
static void *cancel_when_late(void *context)
{
    struct watch *watch = context;
    int status;

    do
        status = sem_timedwait(&watch->done, &watch->deadline);
    while (status && errno == EINTR);
    if (status)
        host_cancel(watch->host);
    return NULL;
}

static bool query_in_time(struct survey *survey, const char *sql, struct arena *arena,
                          struct host_rows *rows)
{
    struct watch watch = {survey->host};
    pthread_t thread;

    clock_gettime(CLOCK_REALTIME, &watch.deadline);
    watch.deadline.tv_sec += (survey->rule->query_timeout_ms + 999) / 1000;
    if (sem_init(&watch.done, 0, 0) || pthread_create(&thread, NULL, cancel_when_late, &watch))
        return fault_set(&survey->error.fault, "53000", "cannot start a thread");
    bool ok = host_query(survey->host, sql, NULL, arena, rows, &survey->error);

    sem_post(&watch.done);
    pthread_join(thread, NULL);
    sem_destroy(&watch.done);
    return ok;
}

static bool is_sampled(const struct twin_column *column)
{
    return column->mask == MASK_NONE && sensitive_wants_sample(column->column);
}

/* "" if no column is sampled. */
static const char *select_list(const struct twin *twin, enum dialect dialect, struct arena *arena)
{
    struct buf list = {0};

    for (size_t i = 0; i < twin->column_count; i++)
        if (is_sampled(&twin->columns[i]))
            buf_printf(
                &list, "%ssubstr(CAST(t.%s AS %s), 1, %d)", list.length ? ", " : "",
                arena_quote(arena, twin->columns[i].column->name, twin_sql_of(dialect)->quote),
                dialect == DIALECT_MYSQL ? "CHAR" : "text", SAMPLE_CHARACTERS);
    return arena_keep(arena, &list);
}

/* The primary key, if it is one integer whose index serves the whole table; else NULL. */
static const char *ordered_key(const struct surveyed_table *table)
{
    const struct schema_column *key = NULL;

    if (table->fact->child_count && !table->fact->is_partitioned)
        return NULL;
    for (size_t i = 0; i < table->twin->column_count; i++) {
        const struct schema_column *column = table->twin->columns[i].column;

        if (column->in_key && (key || column->kind != COLUMN_INTEGER))
            return NULL;
        key = column->in_key ? column : key;
    }
    return key ? key->name : NULL;
}

static bool count_rows(struct survey *survey, const struct twin *twin, const char *sql,
                       struct sensitive_tally *tallies, struct arena *arena)
{
    struct host_rows rows = {0};

    if (!query_in_time(survey, arena_printf(arena, "%s LIMIT %d", sql, SAMPLE_ROWS), arena, &rows))
        return false;
    const char **cell = rows.cells;

    for (size_t row = 0; row < rows.count; row++)
        for (size_t i = 0; i < twin->column_count; i++)
            if (is_sampled(&twin->columns[i]))
                sensitive_count(&tallies[i], *cell++);
    return true;
}

static bool sample(struct survey *survey, const struct surveyed_table *table,
                   struct sensitive_tally *tallies, struct arena *arena)
{
    enum dialect dialect = survey->facts.dialect;
    char quote = twin_sql_of(dialect)->quote;
    const char *name =
        doctor_quote(survey, table->twin->name.schema, table->twin->name.name, quote);
    const char *list = select_list(table->twin, dialect, arena), *key = ordered_key(table);
    const char *all = arena_printf(arena, "SELECT %s FROM %s t", list, name);

    if (!*list)
        return true;
    if (!key)
        return count_rows(survey, table->twin, all, tallies, arena);
    key = arena_printf(arena, "t.%s", arena_quote(arena, key, quote));
    const char *oldest = arena_printf(arena, "%s ORDER BY %s", all, key);
    const char *newest = arena_printf(
        arena, "%s WHERE %s > (SELECT %s FROM %s t ORDER BY %s LIMIT 1 OFFSET %d) ORDER BY %s DESC",
        all, key, key, name, key, SAMPLE_ROWS - 1, key);

    return count_rows(survey, table->twin, oldest, tallies, arena) &&
           count_rows(survey, table->twin, newest, tallies, arena);
}

bool sample_table(struct survey *survey, const struct surveyed_table *table,
                  struct sensitive_tally *tallies)
{
    struct arena values = {0};
    bool ok = sample(survey, table, tallies, &values);

    arena_free(&values);
    return ok;
}
