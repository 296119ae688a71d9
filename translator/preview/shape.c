/* Finds a write's targets and clauses in its facts. values.c reads its new values. */
#include "translator/preview/shape.h"

#include "translator/preview/values.h"

#include <string.h>

struct parting {
    const struct statement *statement;
    const struct tokens *tokens;
    const struct host_facts *facts;
    struct reader *reader;
    struct shape *shape;
    size_t verb, target; /* the tokens of INSERT, UPDATE or DELETE, and of what it writes to */
};

const char *shape_quoted(const struct shape *shape, const char *name)
{
    return arena_quote(shape->arena, name, shape->engine->quote);
}

void shape_add_item(const struct shape *shape, struct string_list *list, const char *expression)
{
    *ARENA_PUSH(shape->arena, list->items, list->count) = expression;
}

const char *shape_select_list(const struct shape *shape, struct string_list list)
{
    struct buf sql = {0};

    for (size_t i = 0; i < list.count; i++)
        buf_printf(&sql, "%s%s AS levee_%zu", i ? ", " : "", list.items[i], i);
    return arena_keep(shape->arena, &sql);
}

const char *shape_select_row(const struct shape *shape, const struct new_row *row)
{
    struct string_list list = {0};

    for (size_t i = 0; i < row->count; i++)
        shape_add_item(shape, &list, row->values[i].select ? row->values[i].select : "NULL");
    return arena_printf(shape->arena, "SELECT %s", shape_select_list(shape, list));
}

const char *shape_column(const struct shape *shape, const struct target *target, const char *name)
{
    return arena_printf(shape->arena, "%s.%s", target->qualifier, shape_quoted(shape, name));
}

bool shape_shows(const struct shape *shape, const struct target *target, const char *name)
{
    for (size_t i = 0; i < target->table.column_count; i++)
        if (preview_same_name(shape->engine, target->table.columns[i].name, name))
            return target->masks[i] == MASK_NONE;
    return false;
}

const struct new_value *shape_assignment(const struct shape *shape, const struct target *target,
                                         const char *name)
{
    for (size_t i = target->assignments.count; i-- > 0;)
        if (preview_same_name(shape->engine, target->assignments.values[i].column, name))
            return &target->assignments.values[i];
    return NULL;
}

static const char *text_of(const struct parting *parting, struct span span)
{
    return arena_copy(parting->shape->arena, parting->statement->text + span.start, span.length);
}

/* TRUNCATE and DROP name a table without an extent. */
static const char *source_of(const struct parting *parting, const struct table_ref *table)
{
    const struct shape *shape = parting->shape;
    size_t at = token_at(parting->tokens, table->name.span.start);

    if (shape->form != SHAPE_WHOLE)
        return text_of(parting, table->extent);
    at -= token_is(parting->tokens, at - 1, "(");
    return arena_printf(shape->arena, "%s%s%s%s",
                        token_is(parting->tokens, at - 1, "ONLY") ? "ONLY " : "",
                        table->name.schema ? shape_quoted(shape, table->name.schema) : "",
                        table->name.schema ? "." : "", shape_quoted(shape, table->name.name));
}

static bool add_target(struct parting *parting, size_t at)
{
    const struct table_ref *table = &parting->statement->tables[at];
    const struct relation_fact *fact = &parting->facts->relations[at];
    struct shape *shape = parting->shape;
    struct target *target = ARENA_PUSH(shape->arena, shape->targets, shape->target_count);

    *target = (struct target){
        .table = {{arena_strdup(shape->arena, fact->schema ? fact->schema : ""), table->name.name},
                  .is_view = fact->kind == RELATION_VIEW},
        .source = source_of(parting, table),
        .qualifier = shape_quoted(shape, table->alias ? table->alias : table->name.name),
        .is_filtered = fact->twin && fact->twin->filters.count,
        .is_missing = fact->kind == RELATION_MISSING,
        .size = fact->rows,
    };
    if (target->is_missing && shape->verb == VERB_DROP)
        return true;
    if (target->is_missing)
        return reader_give_up(parting->reader, "there is no table \"%.200s\"", table->name.name);
    if (!reader_list_columns(parting->reader, &target->table))
        return false;
    target->masks = arena_array(shape->arena, target->table.column_count, sizeof *target->masks);
    for (size_t i = 0; fact->twin && i < target->table.column_count; i++) {
        const struct twin_column *column = twin_column(fact->twin, target->table.columns[i].name);

        target->masks[i] = column ? column->mask : MASK_DENY;
    }
    return true;
}

static bool is_name(const struct parting *parting, size_t at, const char *name)
{
    return preview_same_name(parting->shape->engine,
                             token_value(parting->tokens, at, parting->shape->arena), name);
}

/* MySQL's DELETE a, b FROM ... lists those of the joined tables that lose rows. */
static bool is_listed_for_deletion(const struct parting *parting, const struct table_ref *table)
{
    for (size_t at = parting->verb + 1; at < parting->target; at++)
        if (is_name(parting, at, table->alias ? table->alias : table->name.name) &&
            (!token_is(parting->tokens, at + 1, ".") || token_is(parting->tokens, at + 2, "*")))
            return true;
    return false;
}

/* A write's target is never a CTE, but a query would read the CTE of that name. */
static bool is_shadowed(const struct parting *parting, const struct table_ref *table)
{
    for (size_t at = 1; !table->name.schema && at < parting->verb;
         at = token_next(parting->tokens, at))
        if (token_in(parting->tokens, at - 1, "WITH RECURSIVE ,") &&
            is_name(parting, at, table->name.name))
            return true;
    return false;
}

static bool add_targets(struct parting *parting)
{
    const struct statement *statement = parting->statement;
    const struct shape *shape = parting->shape;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];
        bool is_target =
            shape->form == SHAPE_WHOLE ? table->role == TABLE_NAMED : table->place == PLACE_TARGET;

        if (is_target && shape->verb == VERB_DELETE && !statement->write.table)
            is_target = is_listed_for_deletion(parting, table);
        if (is_target && shape->form == SHAPE_PICKED && is_shadowed(parting, table))
            return reader_give_up(parting->reader, "a WITH query has the name of its table");
        if (is_target && !add_target(parting, i))
            return false;
    }
    return true;
}

static void find_verb(struct parting *parting)
{
    const struct tokens *tokens = parting->tokens;
    struct shape *shape = parting->shape;
    const char *words = shape->verb == VERB_INSERT ? "INSERT REPLACE" : verb_name(shape->verb);

    parting->target = token_at(tokens, parting->statement->write.target.start);
    for (parting->verb = parting->target - 1; parting->verb > 0; parting->verb--)
        if (token_in(tokens, parting->verb, words) && !token_is(tokens, parting->verb - 1, "OR"))
            break;
    shape->with = text_of(parting, (struct span){0, tokens->items[parting->verb].start});
}

static void note_conflicts(struct parting *parting)
{
    const struct tokens *tokens = parting->tokens;
    struct shape *shape = parting->shape;
    size_t after_rows = token_at(tokens, span_end(parting->statement->write.rows));

    for (size_t at = parting->verb; at < parting->target; at++) {
        if (token_is(tokens, at, "IGNORE"))
            shape->at_most = "at most: IGNORE skips the rows that conflict";
        if (token_is(tokens, at, "REPLACE"))
            shape->at_most = "REPLACE also deletes the rows that conflict, which are not counted";
    }
    for (size_t at = after_rows; shape->verb == VERB_INSERT && at < tokens->count;
         at = token_next(tokens, at))
        if (token_is(tokens, at, "ON") && token_in(tokens, at + 1, "CONFLICT DUPLICATE"))
            shape->at_most = "at most: a row that conflicts is skipped, or changes an existing one";
}

static bool find_key(struct parting *parting, struct target *target)
{
    struct schema_table details = {target->table.name, target->table.is_view};

    if (!reader_list_details(parting->reader, &details))
        return false;
    for (size_t i = 0; i < details.index_count; i++)
        if (details.indexes[i].primary)
            target->key = details.indexes[i].columns;
    for (size_t i = 0; i < target->key.count; i++)
        if (!shape_shows(parting->shape, target, target->key.items[i]))
            target->key.count = 0;
    if (!target->key.count)
        parting->shape->at_most = "at most: without a primary key, a row counts for each match";
    return true;
}

static bool read_picking(struct parting *parting)
{
    const struct write_clauses *write = &parting->statement->write;
    struct shape *shape = parting->shape;
    const char *target = text_of(parting, write->target),
               *sources = text_of(parting, write->sources);
    const char *tail = text_of(parting, write->order_and_limit);
    const char *where = arena_printf(shape->arena, "%s%s", write->where.length ? " WHERE " : "",
                                     text_of(parting, write->where));

    shape->picks_twice = !write->table;
    shape->joins_twice = shape->picks_twice || *sources;
    shape->picked = shape->joined = arena_printf(shape->arena, "FROM %s%s%s%s %s", target,
                                                 *sources ? ", " : "", sources, where, tail);
    if (*sources)
        shape->picked = arena_printf(shape->arena, "FROM %s WHERE EXISTS (SELECT 1 FROM %s%s) %s",
                                     target, sources, where, tail);
    if (shape->picks_twice && *tail)
        return reader_give_up(parting->reader, "LIMIT picks among the rows of a join");
    for (size_t i = 0; shape->picks_twice && i < shape->target_count; i++)
        if (!find_key(parting, &shape->targets[i]))
            return false;
    return true;
}

/* Of the tables that MySQL's UPDATE joins, those change that it assigns to. */
static void keep_assigned(struct shape *shape)
{
    size_t kept = 0;

    for (size_t i = 0; i < shape->target_count; i++)
        if (shape->targets[i].assignments.count)
            shape->targets[kept++] = shape->targets[i];
    shape->target_count = kept;
}

bool shape_read(const struct preview_request *request, struct reader *reader, struct shape *shape)
{
    const struct statement *statement = request->statement;
    struct parting parting = {statement, &statement->tokens, request->facts, reader, shape};

    *shape = (struct shape){preview_engine_of(request->facts->dialect), request->arena,
                            .verb = statement->lead, .with = ""};
    if (shape->verb & (VERB_TRUNCATE | VERB_DROP)) {
        shape->form = SHAPE_WHOLE;
        return add_targets(&parting);
    }
    shape->form = shape->verb == VERB_INSERT ? SHAPE_VALUES : SHAPE_PICKED;
    find_verb(&parting);
    note_conflicts(&parting);
    if (!add_targets(&parting))
        return false;
    if (shape->verb == VERB_UPDATE && shape->target_count) {
        values_read_assignments(request, shape);
        keep_assigned(shape);
    }
    if (!shape->target_count)
        return reader_give_up(reader, "Levee cannot tell which table it changes");
    if (shape->verb != VERB_INSERT)
        return read_picking(&parting);
    values_read_rows(request, shape);
    return true;
}
