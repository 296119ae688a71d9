/*
 * A flight: the statements of a client's pipeline that go to the host together. Each has a ticket
 * from the moment that the gate lets it through until its Execute message is served.
 */
#pragma once

#include "proxy/gateway/session/passage.h"

struct ticket {
    struct passage passage;
    struct host_order order;
    uint64_t seq; /* of its record; 0 until that is written */
};

struct flight *flight_new(struct upstream *upstream, struct recorder *recorder,
                          struct arena *lifetime);
void flight_free(struct flight *flight);

/* Ends a flight that is complete or has no records. Returns the emptied memory for the next. */
struct arena *flight_clear(struct flight *flight);
/* `ticket` lies in that memory. False if the flight has no room for it. */
MUST_CHECK bool flight_add(struct flight *flight, struct ticket *ticket);
size_t flight_count(const struct flight *flight);
struct ticket *flight_ticket(struct flight *flight, size_t place);

/* Whether any ticket is yet to be taken. Until none is, the host can be used for nothing else. */
bool flight_is_out(const struct flight *flight);
/* The next ticket, which lives until flight_clear. */
const struct ticket *flight_take(struct flight *flight);
/* Sends all of the flight, unless that is done. It belongs inside a host call. */
MUST_CHECK bool flight_send(struct flight *flight, struct host_error *error);
/* After any failure, and before the rollback: stops the rest, and records that of each. */
void flight_abandon(struct flight *flight);
