/* COPY FROM STDIN. The data passes through unread, in large blocks. */
#include "translator/postgres/postgres.h"

#include "policy/copy.h"
#include "translator/copy/source.h"
#include "wire/copy.h"

#include <stdlib.h>
#include <string.h>

void postgres_edit_load(const struct statement *statement, struct editor *editor)
{
    size_t rows = token_at(&statement->tokens, statement->write.rows.start);

    editor_replace(editor, (struct span){0, statement->write.target.start},
                   statement->copy->opening);
    editor_replace(editor, token_span(&statement->tokens, rows, rows + 1),
                   statement->copy->closing);
}

/* A cancel is sent only while something is awaited, and the batch's Sync comes after the data. */
static void count_as_awaited(struct postgres *pg, bool awaited)
{
    pthread_mutex_lock(&pg->cancel_lock);
    if (awaited)
        pg->awaited++;
    else if (pg->awaited)
        pg->awaited--;
    pthread_mutex_unlock(&pg->cancel_lock);
}

static void flush(struct postgres *pg)
{
    if (pg->channel.out.failed || !pg_channel_flush(&pg->channel))
        pg_channel_break(&pg->channel);
}

/* A Sync here would be answered or passed over, depending on when the COPY fails. So it is a Flush.
 */
static bool start(struct postgres *pg, const struct host_request *request,
                  struct postgres_replies *replies)
{
    postgres_put_begin(pg);
    postgres_put_parse(pg, "", request->sql.text, request, NULL);
    postgres_put_bind(pg, "", request, NULL);
    postgres_put_execute(pg, 0);
    wire_put_empty(&pg->channel.out, 'H');
    flush(pg);
    while (!replies->failed && postgres_next(pg, replies)) {
        if (replies->message.type == WIRE_COPY_IN) {
            wire_get_u8(&replies->message.body); /* the format */
            request->source->start(request->source, wire_get_u16(&replies->message.body));
            return true;
        }
    }
    return false;
}

/* Notices are taken as they come, so that they cannot pile up, and an error ends the load early. */
static bool host_keeps_up(struct postgres *pg, struct postgres_replies *replies)
{
    while (!replies->failed && pg_channel_has_input(&pg->channel))
        if (!postgres_next(pg, replies))
            return false;
    return !replies->failed;
}

static enum copy_supply pass_data(struct postgres *pg, struct copy_source *source,
                                  struct postgres_replies *replies, struct host_error *error)
{
    enum copy_supply supply = COPY_SUPPLY_MORE;
    struct buf *out = &pg->channel.out;

    while (supply == COPY_SUPPLY_MORE && host_keeps_up(pg, replies)) {
        size_t begun = wire_begin(out, WIRE_COPY_DATA);

        supply = source->read(source, out, error);
        wire_end(out, begun);
        flush(pg);
    }
    if (supply == COPY_SUPPLY_ENDED) {
        wire_put_empty(out, WIRE_COPY_DONE);
    } else {
        size_t begun = wire_begin(out, WIRE_COPY_FAIL);

        wire_put_string(out, "the data did not arrive whole");
        wire_end(out, begun);
    }
    return supply;
}

bool postgres_load(struct postgres *pg, const struct host_request *request, struct result *result,
                   struct host_error *error)
{
    struct host_error hosts_error = {0};
    struct postgres_replies replies = {.error = &hosts_error, .result = result, .loads = true};
    enum copy_supply supply = COPY_SUPPLY_MORE;

    count_as_awaited(pg, true);
    if (start(pg, request, &replies))
        supply = pass_data(pg, request->source, &replies, error);
    postgres_send(pg);
    count_as_awaited(pg, false);
    while (postgres_next(pg, &replies)) {
        const char *tag = replies.message.type == 'C' ? wire_get_string(&replies.message.body) : "";

        if (strncmp(tag, "COPY ", strlen("COPY ")) == 0)
            result->affected = strtoull(tag + strlen("COPY "), NULL, 10);
    }
    if (supply == COPY_SUPPLY_FAILED) {
        error->lost = hosts_error.lost;
        return false;
    }
    if (!replies.failed)
        return true;
    *error = hosts_error;
    postgres_count_in_bytes(&request->sql, error);
    return false;
}
