/* Reads the server's replies to a batch: errors, notices, settings, and the rows of own queries. */
#include "translator/postgres/postgres.h"

#include "wire/copy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* An error can quote a value of a gigabyte. Its code and first words come early. */
    MAX_REPORT_BYTES = 64 * 1024,
    /* A description of 65,535 parameters or 1,664 columns is well below this. */
    MAX_REPLY_BYTES = 1024 * 1024,
};

/* An ErrorResponse or NoticeResponse. */
struct report {
    char sqlstate[6], severity[8], position[12];
    char text[sizeof((struct fault *)0)->message];
};

/* Appends `label` and the field to the text in `out`. A field that was cut short has no NUL. */
static void copy_field(struct wire_reader body, char code, const char *label, char *out,
                       size_t size)
{
    size_t used = strlen(out);

    for (uint8_t found; (found = wire_get_u8(&body)); wire_get_string(&body))
        if (found == (uint8_t)code)
            snprintf(out + used, size - used, "%s%.*s", label, (int)body.left, body.at);
}

static void read_report(struct wire_reader body, struct report *report)
{
    *report = (struct report){0};
    copy_field(body, 'C', "", report->sqlstate, sizeof report->sqlstate);
    copy_field(body, 'V', "", report->severity, sizeof report->severity);
    copy_field(body, 'P', "", report->position, sizeof report->position);
    copy_field(body, 'M', "", report->text, sizeof report->text);
    copy_field(body, 'D', "\nDETAIL:  ", report->text, sizeof report->text);
    copy_field(body, 'H', "\nHINT:  ", report->text, sizeof report->text);
}

/* The context of an error in COPY's data has a line such as: COPY t, line 3, column a. */
static uint64_t copy_line(struct wire_reader body)
{
    char context[4096] = "";

    copy_field(body, 'W', "\n", context, sizeof context);
    const char *copy = strstr(context, "\nCOPY ");
    const char *line = copy ? strstr(copy, ", line ") : NULL;

    return line ? strtoull(line + strlen(", line "), NULL, 10) : 0;
}

static void take_report(struct postgres *pg, struct postgres_replies *replies)
{
    struct report report;

    read_report(replies->message.body, &report);
    if (replies->message.type == 'N') {
        if (replies->result)
            result_add_warning(replies->result, report.sqlstate, report.text);
        return;
    }
    host_fail(replies->error, report.sqlstate, report.text);
    replies->error->fault.position = (uint32_t)strtoul(report.position, NULL, 10);
    if (replies->loads)
        replies->error->copy_line = copy_line(replies->message.body);
    replies->failed = true;
    if (strcmp(report.severity, "FATAL") == 0 || strcmp(report.severity, "PANIC") == 0) {
        fault_set(&replies->error->fault, "08006", "%s", report.text);
        replies->error->lost = true;
        pg_channel_break(&pg->channel);
    }
}

static void take_setting(struct postgres *pg, struct wire_reader body)
{
    const char *name = wire_get_string(&body);
    const char *value = wire_get_string(&body);

    if (wire_at_end(&body))
        postgres_note_setting(pg, name, value);
    else
        pg_channel_break(&pg->channel);
}

static void take_ready(struct postgres *pg, struct wire_reader body)
{
    pg->status = (char)wire_get_u8(&body);
    pg->awaited--;
    pg->is_flight_out = false;
    pg->pool.hidden_steps = 0;
    pg_channel_trim(&pg->channel);
    /* The transaction around a failed batch would keep the pooler's backend. */
    if (pg->host.info.shares_backend)
        postgres_settle(pg);
}

static bool ends_step(char type)
{
    return type == 'C' || type == 's' || type == 'I';
}

static void keep_row(struct postgres *pg, struct wire_message *message, struct arena *arena,
                     struct host_rows *rows)
{
    if (!pg_channel_load(&pg->channel, message, SIZE_MAX))
        return;
    size_t columns = wire_get_u16(&message->body), cells = rows->count * columns;
    if (rows->count && columns != rows->columns) {
        pg_channel_break(&pg->channel);
        return;
    }
    for (size_t i = 0; i < columns; i++) {
        struct wire_value value = wire_get_value(&message->body);
        const char **cell = ARENA_PUSH(arena, rows->cells, cells);
        *cell = value.data ? arena_copy(arena, value.data, value.length) : NULL;
    }
    rows->columns = columns;
    rows->count++;
    if (!wire_at_end(&message->body))
        pg_channel_break(&pg->channel);
}

/* Whether the message answers a step of a pooled transaction's prelude. */
static bool take_hidden(struct postgres *pg, struct wire_message *message)
{
    struct postgres_pool *pool = &pg->pool;

    if (pool->hidden_steps == 0)
        return false;
    if (message->type == 'D' && pool->hidden_steps == pool->finding_step)
        keep_row(pg, message, &pool->arena, &pool->found);
    pool->hidden_steps -= ends_step(message->type);
    return message->type == '1' || message->type == 'D' || ends_step(message->type);
}

bool postgres_next(struct postgres *pg, struct postgres_replies *replies)
{
    struct wire_message *message = &replies->message;

    replies->step += ends_step(message->type);
    if (replies->step_count && replies->step == replies->step_count)
        return false;
    while (pg_channel_next(&pg->channel, message)) {
        char type = message->type;
        if (take_hidden(pg, message))
            continue;
        if (type == 'D')
            return true;
        if (type == '2' || type == '3' || type == 'n' || type == 'A') {
            if (replies->loads)
                return true;
            continue;
        }
        bool is_report = type == 'E' || type == 'N';
        if (!pg_channel_load(&pg->channel, message, is_report ? MAX_REPORT_BYTES : MAX_REPLY_BYTES))
            break;
        if (type == '1' || type == 't' || type == 'T' || ends_step(type))
            return true;
        if (type == 'Z') {
            take_ready(pg, message->body);
            return false;
        }
        if (is_report)
            take_report(pg, replies);
        else if (type == 'S')
            take_setting(pg, message->body);
        else if (type != WIRE_COPY_IN || !replies->loads)
            pg_channel_break(&pg->channel);
        if (replies->loads)
            return true;
    }
    if (pg->channel.in.failed || pg->channel.out.failed)
        host_refuse(replies->error, "53200",
                    "the session ran out of memory and lost its connection to the database; ask "
                    "for smaller values, and check whether a write took effect");
    else if (!replies->failed || !replies->error->lost)
        host_fail(replies->error, "08006", "the connection to PostgreSQL was lost");
    replies->error->lost = replies->failed = true;
    pg->awaited = 0;
    pg->is_flight_out = false;
    return false;
}

bool postgres_collect(struct postgres *pg, struct postgres_replies *replies, struct arena *arena,
                      struct host_rows *answers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        answers[i] = (struct host_rows){0};
    while (postgres_next(pg, replies))
        if (replies->message.type == 'D' && replies->step < count)
            keep_row(pg, &replies->message, arena, &answers[replies->step]);
    return !replies->failed;
}

bool postgres_fetch(struct postgres *pg, struct arena *arena, struct host_rows *answers,
                    size_t count, struct host_error *error)
{
    struct postgres_replies replies = {.error = error};

    postgres_send(pg);
    if (postgres_collect(pg, &replies, arena, answers, count))
        return true;
    error->fault.position = 0;
    return false;
}

bool postgres_skip(struct postgres *pg)
{
    struct host_error ignored;
    struct postgres_replies replies = {.error = &ignored};

    return postgres_collect(pg, &replies, NULL, NULL, 0);
}

bool postgres_query(struct host *host, const char *sql, const char *const *arguments,
                    struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    struct postgres *pg = postgres_of(host);

    postgres_put_sql(pg, sql);
    postgres_put_call(pg, arguments);
    return postgres_fetch(pg, arena, rows, 1, error);
}

bool postgres_query_without_jit(struct host *host, const char *sql, const char *const *arguments,
                                struct arena *arena, struct host_rows *rows,
                                struct host_error *error)
{
    struct postgres *pg = postgres_of(host);
    struct host_rows answers[2];

    postgres_put_jit_off(pg);
    postgres_put_sql(pg, sql);
    postgres_put_call(pg, arguments);
    postgres_put_jit_back(pg);
    bool ok = postgres_fetch(pg, arena, answers, COUNT_OF(answers), error);
    *rows = answers[1];
    return ok;
}

const char *postgres_cell(const struct host_rows *rows, size_t row, size_t column)
{
    bool exists = row < rows->count && column < rows->columns;
    const char *cell = exists ? rows->cells[row * rows->columns + column] : NULL;

    return cell ? cell : "";
}

bool postgres_cell_flag(const struct host_rows *rows, size_t row, size_t column)
{
    return *postgres_cell(rows, row, column) == 't';
}

double postgres_cell_number(const struct host_rows *rows, size_t row, size_t column)
{
    return strtod(postgres_cell(rows, row, column), NULL);
}
