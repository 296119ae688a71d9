/* Counts a write's rows, and then spends what time is left on its triggers, sample and cascades. */
#include "translator/preview/preview.h"

#include "policy/counting.h"
#include "translator/preview/cascades.h"
#include "translator/preview/sample.h"
#include "translator/preview/triggers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct preview {
    const struct preview_request *request;
    const struct preview_engine *engine;
    struct reader *reader;
    struct shape shape;
    struct impact *impact;
    int64_t size; /* of the tables whose every row it writes, by their statistics; else -1 */
};

/* Why the statement has no preview, or NULL. */
static const char *obstacle_of(const struct preview_request *request)
{
    const struct statement *statement = request->statement;
    struct counting counting = counting_of(statement, request->facts, request->arena);

    if (!preview_engine_of(request->facts->dialect) || !request->facts->relations)
        return "Levee counts rows on PostgreSQL, MySQL, MariaDB and SQLite alone";
    if (statement->lead == VERB_TRUNCATE)
        return NULL;
    /* The rest of an obstacle is advice to the agent. */
    if (counting.time == COUNTED_NEVER && counting.obstacle)
        return arena_copy(request->arena, counting.obstacle, strcspn(counting.obstacle, ";"));
    if (counting.time == COUNTED_NEVER || (statement->verbs & VERB_CREATE) ||
        statement->lead == VERB_MERGE)
        return arena_printf(request->arena, "Levee does not count the rows of this %s",
                            statement->tag ? statement->tag : verb_name(statement->lead));
    if (statement->copy)
        return "a COPY's rows come once it runs";
    for (size_t i = 0; i < request->execution_count; i++)
        if (request->executions[i].count < statement->parameter_count)
            return "a parameter has no value";
    return NULL;
}

static bool reads_without_locks(struct preview *preview)
{
    struct host_rows serializable = {0};

    if (!preview->engine->locking_sql ||
        (preview->shape.form == SHAPE_VALUES && preview->request->statement->table_count == 1))
        return true;
    if (!reader_look_up(preview->reader, preview->engine->locking_sql, NULL, &serializable))
        return false;
    if (preview->request->isolation == ISOLATION_SERIALIZABLE || serializable.count > 0)
        return reader_give_up(preview->reader, "at SERIALIZABLE, counting would lock rows");
    return true;
}

/* It comes before the count, which may use up the time. */
static bool read_sizes(struct preview *preview)
{
    enum { ROWS, HIDES_ROWS };
    const struct shape *shape = &preview->shape;
    const struct write_clauses *write = &preview->request->statement->write;
    bool is_plain = shape->form == SHAPE_PICKED && !write->where.length &&
                    !write->order_and_limit.length && !shape->joins_twice;
    int64_t total = 0;

    if (shape->form != SHAPE_WHOLE && !is_plain)
        return true;
    if (shape->form == SHAPE_WHOLE && preview->request->isolation > ISOLATION_READ_COMMITTED)
        return reader_give_up(preview->reader, "this transaction does not see the newest rows");
    for (const struct target *target = shape->targets;
         target < shape->targets + shape->target_count; target++) {
        int64_t size = target->is_missing ? 0 : target->size;
        struct host_rows rows = {0};

        if (preview->engine->size_sql && !target->is_missing &&
            !reader_look_up(preview->reader, preview->engine->size_sql, &target->table.name, &rows))
            return false;
        if (rows.count && shape->form == SHAPE_WHOLE && *rows.cells[HIDES_ROWS] == 't')
            return reader_give_up(preview->reader, "row-level security hides rows from a count");
        if (rows.count && rows.cells[ROWS] && strtoll(rows.cells[ROWS], NULL, 10) > 0)
            size = strtoll(rows.cells[ROWS], NULL, 10);
        total = total < 0 || size < 0 || target->is_filtered ? -1 : total + size;
    }
    preview->size = total;
    return true;
}

static const char *count_of_query(const struct shape *shape)
{
    struct buf names = {0};

    if (!shape->engine->needs_distinct_names)
        return arena_printf(shape->arena, "%sSELECT %s(*) FROM (%s) AS levee_rows", shape->with,
                            shape->engine->count, shape->query);
    for (size_t i = 0; i < shape->rows->count; i++)
        buf_printf(&names, "%slevee_%zu", i ? ", " : "", i);
    return arena_printf(shape->arena, "WITH levee_rows (%s) AS (%s) SELECT %s(*) FROM levee_rows",
                        arena_keep(shape->arena, &names), shape->query, shape->engine->count);
}

/* The rows that an outer join makes up have no key, and are not counted. */
static const char *count_of_target(const struct shape *shape, const struct target *target)
{
    struct string_list keys = {0};

    if (shape->form == SHAPE_WHOLE)
        return arena_printf(shape->arena, "SELECT %s(*) FROM %s", shape->engine->count,
                            target->source);
    for (size_t i = 0; i < target->key.count; i++)
        shape_add_item(shape, &keys, shape_column(shape, target, target->key.items[i]));
    return arena_printf(shape->arena, "%sSELECT %s(levee_0) FROM (SELECT %s%s %s) AS levee_rows",
                        shape->with, shape->engine->count, keys.count ? "DISTINCT " : "",
                        keys.count ? shape_select_list(shape, keys) : "1 AS levee_0",
                        shape->picked);
}

static bool count_rows(struct preview *preview)
{
    const struct preview_request *request = preview->request;
    const struct shape *shape = &preview->shape;

    if (shape->form == SHAPE_VALUES) {
        preview->impact->rows = (uint64_t)shape->row_count * request->execution_count;
        return true;
    }
    for (const struct target *target = shape->targets;
         target < shape->targets + shape->target_count; target++) {
        struct preview_query query = {shape->form == SHAPE_QUERY ? count_of_query(shape)
                                                                 : count_of_target(shape, target)};

        for (size_t i = 0; i < request->execution_count && !target->is_missing; i++) {
            uint64_t rows;

            query.values = &request->executions[i];
            if (!reader_count(preview->reader, query, &rows))
                return false;
            preview->impact->rows += rows;
        }
    }
    return true;
}

/* A condition such as 1 = 1 picks every row without saying so. */
static bool check_every_row(struct preview *preview)
{
    const struct shape *shape = &preview->shape;
    uint64_t picked = preview->impact->rows, rows;

    preview->impact->every_row = shape->form == SHAPE_WHOLE;
    if (shape->form != SHAPE_PICKED || shape->target_count > 1 || picked < 2 ||
        preview->request->execution_count > 1)
        return true;

    const char *select = arena_printf(
        shape->arena,
        "SELECT %s(*) FROM (SELECT 1 AS levee_0 FROM %s LIMIT %" PRIu64 ") AS levee_rows",
        shape->engine->count, shape->targets->source, picked + 1);
    if (!reader_count(preview->reader, (struct preview_query){select, preview->request->executions},
                      &rows))
        return false;
    preview->impact->every_row = rows == picked;
    return true;
}

static bool add_own_triggers(struct preview *preview)
{
    const struct statement *statement = preview->request->statement;
    const struct shape *shape = &preview->shape;

    for (const struct target *target = shape->targets;
         target < shape->targets + shape->target_count; target++) {
        struct table_change change = {target->table.name,
                                      shape->verb == VERB_INSERT ? statement->verbs : shape->verb,
                                      .has_no_rows = preview->impact->rows == 0};

        for (size_t i = 0; shape->verb == VERB_UPDATE && i < target->assignments.count; i++)
            *ARENA_PUSH(shape->arena, change.columns.items, change.columns.count) =
                target->assignments.values[i].column;
        if (!triggers_add(shape, preview->reader, statement->tokens.dialect, change,
                          preview->impact))
            return false;
    }
    return true;
}

static bool add_sample(struct preview *preview)
{
    const struct preview_request *request = preview->request;

    for (size_t i = 0; preview->impact->rows && i < request->execution_count; i++)
        if (!sample_add(&preview->shape, preview->reader, &request->executions[i], preview->impact))
            return false;
    return true;
}

/* MySQL and PostgreSQL drop no table that a key refers to; SQLite deletes its rows first. */
static bool add_cascades(struct preview *preview)
{
    const struct statement *statement = preview->request->statement;
    struct shape *shape = &preview->shape;
    bool drops_by_deleting =
        shape->verb == VERB_DROP && statement->tokens.dialect == DIALECT_SQLITE;

    if (shape->verb == VERB_TRUNCATE ? !statement->reaches_unnamed : !preview->impact->rows)
        return true;
    if (shape->verb == VERB_INSERT || (shape->verb == VERB_DROP && !drops_by_deleting))
        return true;
    if (drops_by_deleting) {
        shape->form = SHAPE_PICKED;
        shape->picked = arena_printf(shape->arena, "FROM %s", shape->targets->source);
    }
    for (size_t i = 0; i < shape->target_count; i++)
        if (!cascades_add(preview->request, shape, &shape->targets[i], preview->reader,
                          preview->impact))
            return false;
    return true;
}

static bool check_no_view(struct preview *preview)
{
    for (size_t i = 0; i < preview->shape.target_count; i++)
        if (preview->shape.targets[i].table.is_view)
            return reader_give_up(preview->reader, "it writes through a view");
    return true;
}

static void add_to_why(struct preview *preview, const char *words)
{
    const char *why = preview->impact->why;

    preview->impact->why =
        why ? arena_printf(preview->request->arena, "%s; %s", why, words) : words;
}

/* The count stands whatever becomes of these, but the card says what is missing. */
static void add_details(struct preview *preview)
{
    static const struct {
        bool (*add)(struct preview *);
        const char *lack;
    } details[] = {
        {add_own_triggers, "triggers may be missing"},
        {check_every_row, "it may be every row"},
        {add_sample, "the sample is missing"},
        {add_cascades, "cascades may be missing"},
        {check_no_view, "cascades and triggers may be missing"},
    };

    for (size_t i = 0; i < COUNT_OF(details); i++)
        if (!details[i].add(preview))
            add_to_why(preview, arena_printf(preview->request->arena, "%s (%s)", details[i].lack,
                                             reader_why(preview->reader)));
}

static void work_out(struct preview *preview)
{
    const struct preview_request *request = preview->request;
    struct impact *impact = preview->impact;
    bool is_counted = shape_read(request, preview->reader, &preview->shape);

    if (is_counted)
        is_counted = reader_check_views(preview->reader);
    if (is_counted)
        is_counted = reads_without_locks(preview);
    if (is_counted)
        is_counted = read_sizes(preview);
    if (is_counted)
        is_counted = count_rows(preview);
    if (!is_counted) {
        *impact = (struct impact){IMPACT_UNKNOWN, reader_why(preview->reader)};
        if (!reader_is_late(preview->reader) || preview->size <= 0)
            return;
        *impact = (struct impact){IMPACT_ESTIMATE, impact->why, (uint64_t)preview->size, true};
        add_to_why(preview, "this is the size by the database's statistics");
        return;
    }
    impact->binds = true;
    impact->why = preview->shape.at_most;
    if (request->execution_count > 1 && preview->shape.form != SHAPE_VALUES)
        add_to_why(preview, "each execution was counted as if it were the first");
    impact->state = impact->why ? IMPACT_ESTIMATE : IMPACT_EXACT;
    if (!request->counts_only)
        add_details(preview);
}

bool preview_run(const struct preview_request *request, struct impact *impact,
                 struct host_error *error)
{
    struct preview preview = {request, preview_engine_of(request->facts->dialect), .impact = impact,
                              .size = -1};

    *impact = (struct impact){IMPACT_UNKNOWN, obstacle_of(request)};
    if (!reader_set_apart(request, error))
        return false;
    if (impact->why)
        return true;
    preview.reader = reader_new(request, preview.engine);
    work_out(&preview);

    const struct host_error *loss = reader_loss(preview.reader);
    if (loss)
        *error = *loss;
    reader_free(preview.reader);
    return !loss;
}

bool preview_end(const struct preview_request *request, struct host_error *error)
{
    return reader_rejoin(request, error);
}
