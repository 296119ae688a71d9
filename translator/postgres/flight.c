/*
 * Sends several statements as one batch, so that the server skips those after a failure. Each has
 * the guards that it would have alone, and its replies are read when its turn comes.
 */
#include "translator/postgres/postgres.h"

bool postgres_may_send(const struct host_request *request)
{
    if (request->calls_trusted || postgres_names_view(request))
        return false;
    /* The server's timer runs on after a read that is stopped short of its end. */
    if (request->read_only && request->statement->limit.form == ROW_LIMIT_UNKNOWN)
        return false;
    return !request->rule->max_scan_rows || !postgres_needs_estimate(request);
}

static bool is_read_alike_everywhere(const struct sql_text *sql)
{
    for (size_t i = 0; i < sql->length; i++)
        if (sql->text[i] == '\\' || (unsigned char)sql->text[i] > 127)
            return false;
    return true;
}

static void put_order(struct postgres *pg, struct host_order *order,
                      const struct host_order *previous)
{
    struct host_request *request = &order->request;
    const struct result wanted = {.formats = order->formats, .format_count = order->format_count};
    size_t start = pg->steps;

    postgres_put_begin(pg);
    /* A trigger or a row policy can change how the server reads, which it reports too late. */
    if (previous && (!previous->request.read_only || !is_read_alike_everywhere(&request->sql)))
        postgres_put_reading_pins(pg);
    if (request->read_only)
        postgres_put_wall(pg, request);
    request->seat.step = pg->steps - start;
    postgres_put_ahead(pg, request, &wanted);
    if (request->read_only)
        postgres_put_wall_end(pg, request);
    request->seat.step_count = pg->steps - start;
}

bool postgres_send_flight(struct host *host, struct host_order *const *orders, size_t count,
                          struct host_error *error)
{
    struct postgres *pg = postgres_of(host);

    if (!postgres_pin(pg, orders[0]->request.timeout_ms, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        /* Without a Flush, a slow statement would hold back the replies of those before it, and
         * use up their time. */
        if (i)
            wire_put_empty(&pg->channel.out, 'H');
        put_order(pg, orders[i], i ? orders[i - 1] : NULL);
    }
    /* The last one's replies go on to the end of the batch. */
    orders[count - 1]->request.seat.step_count = 0;
    postgres_send(pg);
    pg->is_flight_out = true;
    return true;
}

bool postgres_abandon(struct host *host)
{
    struct postgres *pg = postgres_of(host);
    /* The server has ended the batch only if it has failed. */
    bool goes_on = pg->is_flight_out;

    if (goes_on)
        postgres_skip(pg);
    /* The server may have skipped the Parse of a plan that counts as prepared. */
    pg->plan_generation++;
    return goes_on || pg->channel.broken;
}
