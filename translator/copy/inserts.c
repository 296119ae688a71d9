/*
 * Loads rows through the host's ordinary calls, so that a value is converted, guarded and cancelled
 * as a parameter is. Each INSERT is the one that the gate has decided, with markers for its rows.
 */
#include "translator/copy/inserts.h"

#include "policy/copy.h"
#include "policy/hiding.h"
#include "translator/copy/reader.h"
#include "translator/copy/source.h"
#include "translator/odbc/type_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A larger INSERT is no faster, and takes longer to search for the row that failed. */
enum { BATCH_VALUES = 2000, BATCH_BYTES = 256 * 1024 };

struct load {
    struct host *host;
    const struct host_request *request;
    const struct copy *copy;
    struct result *result;
    struct copy_columns columns;
    uint32_t *types;

    /* The rows that wait for their INSERT. */
    struct arena batch;
    struct parameter *values;
    uint64_t *lines;
    size_t row_count, most_rows, byte_count;

    /* The last INSERT, which the next batch can nearly always use again. */
    struct arena statement_arena;
    const struct statement *statement;
};

static const struct schema_column *find_column(const struct relation_fact *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcasecmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    return NULL;
}

static bool is_denied(const struct relation_fact *table, size_t column)
{
    return table->twin && table->twin->columns[column].mask == MASK_DENY;
}

static bool choose_columns(struct load *load, struct host_error *error)
{
    const struct relation_fact *table = load->request->facts->relations;
    const struct copy_columns *listed = &load->copy->columns;
    struct arena *arena = load->result->arena;
    size_t type_count = 0;

    for (size_t i = 0; table && i < (listed->all ? table->column_count : listed->count); i++) {
        const struct schema_column *column =
            listed->all ? &table->columns[i] : find_column(table, listed->names[i]);

        if (!column && table->column_count)
            return host_refuse(error, "42703", "column \"%s\" does not exist", listed->names[i]);
        if (!column ||
            (listed->all && (column->generated || column->is_invisible || is_denied(table, i))))
            continue;
        if (column->generated)
            return host_refuse(error, "42P10", "column \"%s\" is generated; leave it out of COPY",
                               listed->names[i]);
        *ARENA_PUSH(arena, load->columns.names, load->columns.count) =
            arena_strdup(arena, column->name);
        *ARENA_PUSH(arena, load->types, type_count) = column->type;
    }
    if (load->columns.count == 0)
        return host_fail(error, "42P01", "the table of this COPY does not exist");

    const struct copy_options *options = &load->copy->options;
    const char *stray = copy_columns_stray(&options->force_null, &load->columns, DIALECT_GENERIC);

    if (!stray)
        stray = copy_columns_stray(&options->force_not_null, &load->columns, DIALECT_GENERIC);
    if (stray)
        return host_refuse(error, "42703",
                           "a FORCE option names \"%s\", which is no column of this COPY", stray);
    return true;
}

static const struct statement *insert_of(struct load *load, size_t row_count)
{
    const struct statement *decided = load->request->statement;
    size_t width = load->columns.count;
    struct buf text = {0};

    if (load->statement && load->statement->parameter_count == row_count * width)
        return load->statement;
    arena_reset(&load->statement_arena);
    buf_put(&text, decided->text, span_end(decided->write.target));
    for (size_t i = 0; i < width; i++) {
        buf_puts(&text, i ? ", " : " (");
        buf_put_quoted(&text, load->columns.names[i], '`');
    }
    buf_puts(&text, ") VALUES (");
    for (size_t i = 0; i < row_count * width; i++)
        buf_printf(&text, "%s$%zu", i == 0 ? "" : i % width ? "," : "),(", i + 1);
    buf_putc(&text, ')');
    const char *sql = arena_keep(&load->statement_arena, &text);

    load->statement =
        statement_analyse_for(load->request->facts, sql, strlen(sql), &load->statement_arena);
    return load->statement;
}

static bool insert(struct load *load, size_t first_row, size_t row_count, struct host_error *error)
{
    struct host_request request = *load->request;
    struct buf no_rows = {0};
    struct result result = {.arena = &load->batch, .rows = &no_rows, .max_rows = 1};

    request.source = NULL;
    request.statement = insert_of(load, row_count);
    request.parameters = load->values + first_row * load->columns.count;
    request.parameter_count = row_count * load->columns.count;
    if (request.statement->kind != STATEMENT_HOST)
        return host_refuse(error, "0A000", "Levee cannot write an INSERT for this table: %s",
                           request.statement->refusal.why);
    struct editor editor = statement_editor(request.statement, &load->batch);

    if (!host_finish_text(load->host, &request, &editor, error) ||
        !host_run(load->host, &request, &result, error))
        return false;
    load->result->affected += result.affected;
    for (size_t i = 0; i < result.warning_count; i++)
        result_add_warning(load->result, result.warnings[i].fault.sqlstate,
                           result.warnings[i].fault.message);
    return true;
}

/* In the INSERT of one row, parameter $n is column n. */
static void speak_of_column(struct host_error *error)
{
    static const char parameter[] = "parameter $";
    const struct fault said = error->fault;
    const char *found = error->own ? strstr(said.message, parameter) : NULL;

    if (found)
        fault_set(&error->fault, said.sqlstate, "%.*sthe value in column %s",
                  (int)(found - said.message), said.message, found + strlen(parameter));
}

/* The engine does not say which row it refused, so they are tried one by one. The rollback that
 * follows every failed COPY undoes them. */
static void find_line(struct load *load, struct host_error *error)
{
    const char *sqlstate = error->fault.sqlstate;
    bool blames_row = !strncmp(sqlstate, "22", 2) || !strncmp(sqlstate, "23", 2) ||
                      !strncmp(sqlstate, "44", 2) || !strncmp(sqlstate, "P0", 2);

    for (size_t row = 0; blames_row && !error->lost && row < load->row_count; row++) {
        struct host_error alone = {0};

        if (insert(load, row, 1, &alone))
            continue;
        /* The first error may have ended the engine's transaction, which the second then tells. */
        if (strncmp(alone.fault.sqlstate, "40", 2) != 0) {
            *error = alone;
            speak_of_column(error);
            error->copy_line = load->lines[row];
        }
        return;
    }
}

static bool flush(struct load *load, struct host_error *error)
{
    if (load->row_count && !insert(load, 0, load->row_count, error)) {
        find_line(load, error);
        error->fault.position = 0;
        return false;
    }
    arena_reset(&load->batch);
    load->row_count = load->byte_count = 0;
    return true;
}

static struct wire_value trimmed(struct wire_value value)
{
    while (value.length && isspace((unsigned char)value.data[value.length - 1]))
        value.length--;
    return value;
}

/* The engines would round it or keep it, where PostgreSQL refuses it. */
static bool has_fraction(const char *number)
{
    const char *after_digits = number + strspn(number, " +-0123456789");

    return *after_digits && strchr(".eE", *after_digits);
}

static bool add_row(struct load *load, const struct wire_value *row, uint64_t line,
                    struct host_error *error)
{
    bool is_binary = load->copy->options.format == COPY_BINARY;
    struct parameter *values = load->values + load->row_count * load->columns.count;

    for (size_t i = 0; i < load->columns.count; i++) {
        struct wire_value value =
            !is_binary && odbc_is_number(load->types[i]) ? trimmed(row[i]) : row[i];

        if (value.data)
            value.data = arena_copy(&load->batch, value.data, value.length);
        if (value.data && !is_binary && odbc_is_integer(load->types[i]) &&
            has_fraction(value.data)) {
            host_refuse(error, "22P02", "the value in column %zu is not a valid integer", i + 1);
            error->copy_line = line;
            return false;
        }
        values[i] = (struct parameter){load->types[i], is_binary ? WIRE_BINARY : WIRE_TEXT, value};
        load->byte_count += value.length;
    }
    load->lines[load->row_count++] = line;
    if (load->row_count == load->most_rows || load->byte_count >= BATCH_BYTES)
        return flush(load, error);
    return true;
}

static bool load_rows(struct load *load, struct copy_reader *reader, struct host_error *error)
{
    struct copy_source *source = load->request->source;
    struct wire_value *row = arena_array(load->result->arena, load->columns.count, sizeof *row);

    source->start(source, load->columns.count);
    for (;;) {
        enum copy_reading reading = copy_reader_next(reader, row, error);

        if (reading == COPY_READ_FAILED)
            return false;
        if (reading == COPY_READ_OVER)
            return flush(load, error);
        if (reading == COPY_READ_ROW) {
            if (!add_row(load, row, copy_reader_line(reader), error))
                return false;
            continue;
        }
        enum copy_supply supply = source->read(source, copy_reader_input(reader), error);

        if (supply == COPY_SUPPLY_FAILED)
            return false;
        if (supply == COPY_SUPPLY_ENDED)
            copy_reader_end_input(reader);
    }
}

bool copy_by_inserts(struct host *host, const struct host_request *request, struct result *result,
                     struct host_error *error)
{
    struct load load = {host, request, request->statement->copy, result};

    if (!choose_columns(&load, error))
        return false;
    size_t width = load.columns.count;
    struct copy_reader *reader = copy_reader_new(&load.copy->options, &load.columns, result->arena);

    load.most_rows = width > 0 && width < BATCH_VALUES ? BATCH_VALUES / width : 1;
    load.values = arena_array(result->arena, load.most_rows * width, sizeof *load.values);
    load.lines = arena_array(result->arena, load.most_rows, sizeof *load.lines);
    bool ok = load_rows(&load, reader, error);

    copy_reader_free(reader);
    arena_free(&load.batch);
    arena_free(&load.statement_arena);
    return ok;
}
