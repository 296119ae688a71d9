/*
 * The COPY sub-protocol. This is the one place where a statement waits for the client's input. It
 * does so under the statement's policy and deadline.
 */
#include "proxy/gateway/session/copy.h"

#include "policy/copy.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/upstream.h"
#include "translator/copy/source.h"
#include "translator/copy/writer.h"
#include "wire/copy.h"

enum {
    /* With one more read on top, still small enough to stay in the cache. */
    BLOCK_BYTES = 64 * 1024,
    MAX_CONTROL_BYTES = 10000,
};

struct transfer {
    struct copy_source source; /* first, so that its address is the transfer's */
    const struct session *session;
    const struct copy *copy;
    struct result *result;
    struct result as_given;
    struct host_facts facts;

    size_t data_left; /* of the CopyData that is arriving */

    struct copy_writer *writer;
    struct copy_columns omitted;
    bool failed; /* the rows cannot be written, and `error` says why */
    struct host_error error;
};

/* Coming in. */

static void ask_for_data(struct copy_source *source, size_t column_count)
{
    struct transfer *transfer = (struct transfer *)source;
    struct client *client = transfer->session->client;

    wire_put_copy_response(client_out(client), WIRE_COPY_IN,
                           transfer->copy->options.format == COPY_BINARY, column_count);
    client_flush(client);
}

static enum copy_supply take_control(const struct session *session, struct wire_message message)
{
    client_consume(session->client, message.size);
    /* Drivers send these after any Execute, before they know that it is a COPY. */
    if (message.type == 'S' || message.type == 'H')
        return COPY_SUPPLY_MORE;
    if (message.type == WIRE_COPY_DONE)
        return COPY_SUPPLY_ENDED;
    if (message.type == WIRE_COPY_FAIL)
        outcome_fail(session->outcome, "57014", "COPY from stdin failed: %.200s",
                     wire_get_string(&message.body));
    else if (message.type == 'X')
        input_client_left(session);
    else
        input_malformed(session, "a message that has no place in COPY FROM STDIN");
    return COPY_SUPPLY_FAILED;
}

/* Takes all the input that has arrived. A CopyData is taken in parts, so it may have any size. */
static enum copy_supply take_input(struct transfer *transfer, struct buf *block)
{
    const struct session *session = transfer->session;
    enum copy_supply supply = COPY_SUPPLY_MORE;

    for (size_t taken = 0; supply == COPY_SUPPLY_MORE && taken < BLOCK_BYTES;) {
        struct wire_value unread = client_unread(session->client);
        struct wire_message message;

        if (transfer->data_left && unread.length) {
            size_t size = unread.length < transfer->data_left ? unread.length : transfer->data_left;

            buf_put(block, unread.data, size);
            client_consume(session->client, size);
            transfer->data_left -= size;
            taken += size;
            continue;
        }
        enum wire_framing framing = wire_peek_message(unread.data, unread.length, &message);

        if (framing == WIRE_NEED_HEADER)
            break;
        if (framing == WIRE_BAD_LENGTH ||
            (message.type != WIRE_COPY_DATA && message.size > MAX_CONTROL_BYTES)) {
            input_malformed(session, "invalid message length");
            return COPY_SUPPLY_FAILED;
        }
        if (message.type == WIRE_COPY_DATA) {
            client_consume(session->client, WIRE_HEADER_BYTES);
            transfer->data_left = message.size - WIRE_HEADER_BYTES;
        } else if (framing == WIRE_COMPLETE) {
            supply = take_control(session, message);
        } else {
            break;
        }
    }
    return supply;
}

/* `error` is the outcome's. */
static enum copy_supply read_data(struct copy_source *source, struct buf *block,
                                  struct host_error *error)
{
    struct transfer *transfer = (struct transfer *)source;
    const struct session *session = transfer->session;
    size_t full = block->length + BLOCK_BYTES;
    enum copy_supply supply;

    do {
        supply = take_input(transfer, block);
        if (watchdog_interrupted(session->watchdog) && supply != COPY_SUPPLY_FAILED) {
            host_refuse(error, "57014", "interrupted");
            return COPY_SUPPLY_FAILED;
        }
    } while (supply == COPY_SUPPLY_MORE && block->length < full && !block->failed &&
             client_receive(session->client));
    if (supply == COPY_SUPPLY_MORE && client_failure(session->client)) {
        input_client_left(session);
        return COPY_SUPPLY_FAILED;
    }
    return supply;
}

/* Going out. */

static void write_rows(struct transfer *transfer)
{
    const struct session *session = transfer->session;
    struct buf *rows = transfer->result->rows;

    if (!transfer->writer && !transfer->failed) {
        transfer->writer = copy_writer_start(
            &transfer->copy->options, transfer->facts.dialect, transfer->result->columns,
            &transfer->omitted, client_out(session->client), session->arena, &transfer->error);
        transfer->failed = !transfer->writer;
    }
    if (!transfer->failed &&
        !copy_writer_put(transfer->writer, (struct wire_value){rows->data, rows->length})) {
        host_refuse(&transfer->error, "XX000", "the host sent a damaged row");
        transfer->failed = true;
    }
    rows->length = 0;
}

static void drain_rows(struct result *result)
{
    struct transfer *transfer = result->context;

    write_rows(transfer);
    client_flush(transfer->session->client);
}

/* As on PostgreSQL, a table is copied without its generated columns and without its children. */
static bool check_table(struct transfer *transfer)
{
    const struct session *session = transfer->session;
    const struct relation_fact *table = transfer->facts.relations;

    if (!table || !(transfer->copy->columns.all || transfer->copy->columns.count))
        return true;
    if (table->is_partitioned)
        return outcome_fail(session->outcome, "42809",
                            "a partitioned table has no rows of its own to copy; write COPY "
                            "(SELECT * FROM ...) TO STDOUT");
    for (size_t i = 0; transfer->copy->columns.all && i < table->column_count; i++)
        if (table->columns[i].generated)
            *ARENA_PUSH(session->arena, transfer->omitted.names, transfer->omitted.count) =
                table->columns[i].name;
    return true;
}

static bool needs_columns(const struct transfer *transfer, const struct statement *statement)
{
    if (statement->kind != STATEMENT_HOST)
        return false;
    return transfer->copy->loads ? transfer->facts.dialect != DIALECT_POSTGRES
                                 : transfer->copy->columns.all;
}

struct transfer *copy_begin(const struct session *session, struct host_request *request,
                            struct result *result)
{
    static const uint16_t binary = WIRE_BINARY;
    const struct copy *copy = request->statement->copy;
    struct transfer *transfer = arena_alloc(session->arena, sizeof *transfer);

    *transfer = (struct transfer){
        {ask_for_data, read_data}, session, copy, result, *result, *request->facts};
    if (needs_columns(transfer, request->statement) &&
        !host_resolve_columns(upstream_host(session->upstream), request->statement, session->arena,
                              &transfer->facts, &session->outcome->error))
        return NULL;
    request->facts = &transfer->facts;
    /* The client is told of no columns, so there are none to hold a plan to. */
    request->described = NULL;
    request->plan = NULL;
    if (copy->loads) {
        request->source = &transfer->source;
        return transfer;
    }
    result->formats = &binary;
    result->format_count = copy->options.format == COPY_BINARY;
    result->drain = drain_rows;
    result->context = transfer;
    result->streams = true;
    return check_table(transfer) ? transfer : NULL;
}

static bool end_rows(struct transfer *transfer)
{
    const struct session *session = transfer->session;
    struct result *result = transfer->result;

    write_rows(transfer);
    if (transfer->failed) {
        session->outcome->error = transfer->error;
        return false;
    }
    copy_writer_end(transfer->writer);
    link_count(session->setup->link, METRIC_ROWS, result->row_count);
    result->affected = result->row_count;
    result->row_count = 0;
    result->columns = (struct columns){0};
    return true;
}

bool copy_end(struct transfer *transfer, bool ok)
{
    struct result *result = transfer->result;

    client_drop(transfer->session->client, transfer->data_left);
    result->formats = transfer->as_given.formats;
    result->format_count = transfer->as_given.format_count;
    result->drain = transfer->as_given.drain;
    result->context = transfer->as_given.context;
    if (!ok || transfer->copy->loads || result->cut != RESULT_WHOLE)
        return ok;
    return end_rows(transfer);
}
