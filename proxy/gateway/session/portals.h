/* The connection's prepared statements and portals. The name "" is the unnamed one. */
#pragma once

#include "proxy/gateway/session/upstream.h"

struct prepared {
    const char *name;
    unsigned users; /* the table, and each portal bound to it */
    struct arena arena;
    const struct statement *statement;
    uint32_t *types; /* of the parameters: declared, or once described, inferred */
    size_t type_count, type_capacity;
    struct host_plan *plan;

    /* What the client was last told that its rows are. */
    bool is_described;
    struct columns columns;
    struct arena columns_arena;
};

struct portal {
    const char *name;
    uint64_t epoch;
    struct arena arena;
    struct prepared *prepared;
    struct parameter *parameters;
    uint16_t *formats;
    size_t format_count;
    bool owes_description; /* a Describe is answered by the run that follows it */

    /* Once it has run: what is left to send. */
    bool has_run;
    struct buf rows;
    size_t sent_bytes;
    uint64_t rows_left;
    const char *tag;
    const struct fault *cut; /* NULL if the result is whole */
};

struct portals *portals_new(const struct upstream *upstream, struct arena *lifetime);

/* Replaces any of that name. */
struct prepared *prepared_add(struct portals *table, const char *name);
/* Whether there are MAX_PREPARED with a name. */
bool prepared_are_full(const struct portals *table);
struct prepared *prepared_find(const struct portals *table, const char *name);
void prepared_close(struct portals *table, const char *name);
void prepared_close_named(struct portals *table);
void prepared_remember_columns(struct prepared *prepared, struct columns columns);

/* Replaces any of that name. */
struct portal *portal_add(struct portals *table, const char *name, struct prepared *prepared);
bool portals_are_full(const struct portals *table);
struct portal *portal_find(const struct portals *table, const char *name);
void portal_close(struct portals *table, const char *name);
/* Ends every portal. They are freed by the next sweep, as one of them may be running. */
void portals_expire(struct portals *table);
void portals_sweep(struct portals *table);
void portals_free(struct portals *table);
