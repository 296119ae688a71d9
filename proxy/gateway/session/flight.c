/* Keeps the tickets of a flight, within its bounds, and accounts for those that are never used. */
#include "proxy/gateway/session/flight.h"

#include "base/bounds.h"

/* The length, format and type that go with a parameter's value. */
enum { PARAMETER_FRAMING_BYTES = 10 };

struct flight {
    struct upstream *upstream;
    struct recorder *recorder;
    struct arena arena;
    struct ticket **tickets;
    size_t count, taken, bytes;
    bool is_sent;
};

struct flight *flight_new(struct upstream *upstream, struct recorder *recorder,
                          struct arena *lifetime)
{
    struct flight *flight = arena_alloc(lifetime, sizeof *flight);

    *flight = (struct flight){upstream, recorder};
    return flight;
}

void flight_free(struct flight *flight)
{
    arena_free(&flight->arena);
}

struct arena *flight_clear(struct flight *flight)
{
    arena_reset(&flight->arena);
    *flight = (struct flight){flight->upstream, flight->recorder, flight->arena};
    return &flight->arena;
}

static size_t bytes_for_host(const struct flight *flight, const struct host_order *order)
{
    const struct host_request *request = &order->request;
    size_t bytes = order->format_count * sizeof *order->formats;

    for (size_t i = 0; i < request->parameter_count; i++)
        bytes += PARAMETER_FRAMING_BYTES + request->parameters[i].value.length;
    /* The text of a named statement goes once. */
    for (size_t i = 0; request->plan && i < flight->count; i++)
        if (flight->tickets[i]->order.request.plan == request->plan)
            return bytes;
    return bytes + request->sql.length;
}

bool flight_add(struct flight *flight, struct ticket *ticket)
{
    size_t bytes = bytes_for_host(flight, &ticket->order);

    if (flight->count == MAX_FLIGHT_STATEMENTS || bytes > MAX_FLIGHT_BYTES - flight->bytes)
        return false;
    flight->bytes += bytes;
    *ARENA_PUSH(&flight->arena, flight->tickets, flight->count) = ticket;
    return true;
}

size_t flight_count(const struct flight *flight)
{
    return flight->count;
}

struct ticket *flight_ticket(struct flight *flight, size_t place)
{
    return flight->tickets[place];
}

bool flight_is_out(const struct flight *flight)
{
    return flight->taken < flight->count;
}

const struct ticket *flight_take(struct flight *flight)
{
    return flight->tickets[flight->taken++];
}

bool flight_send(struct flight *flight, struct host_error *error)
{
    if (flight->is_sent)
        return true;
    struct host_order **orders = arena_array(&flight->arena, flight->count, sizeof *orders);

    for (size_t i = 0; i < flight->count; i++)
        orders[i] = &flight->tickets[i]->order;
    flight->is_sent = host_send(upstream_host(flight->upstream), orders, flight->count, error);
    return flight->is_sent;
}

/* Returns whether any of the rest may have run. With no time allowed, the watchdog cancels
 * whatever does not end at once. */
static bool stop_host(struct flight *flight)
{
    upstream_begin(flight->upstream, 0);
    bool may_have_run = host_abandon(upstream_host(flight->upstream));

    return upstream_end(flight->upstream, true, false) ? may_have_run : true;
}

void flight_abandon(struct flight *flight)
{
    if (!flight->count)
        return;
    const char *fate = flight->is_sent && stop_host(flight)
                           ? "its pipeline failed after it was sent, so it may have run; its rows "
                             "are dropped and its changes are rolled back"
                           : "not run, because its pipeline had failed";

    while (flight_is_out(flight)) {
        const struct ticket *ticket = flight_take(flight);
        struct outcome outcome = {0};

        if (!ticket->seq)
            continue;
        outcome_fail(&outcome, "25P02", "%s", fate);
        record_resume(flight->recorder, ticket->seq);
        record_failure(flight->recorder, &outcome, NULL);
    }
    flight_clear(flight);
}
