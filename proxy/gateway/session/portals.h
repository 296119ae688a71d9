/* The connection's prepared statements and portals. The name "" is the unnamed one. A cursor is a
 * portal too. */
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
    uint64_t serial;
    bool is_expired;
    struct arena arena;
    struct prepared *prepared;
    struct parameter *parameters;
    const uint16_t *formats;
    size_t format_count;
    bool owes_description; /* a Describe is answered by the run that follows it */

    /* As DECLARE says, and whether its transaction has committed since. */
    bool is_binary, forbids_scroll, outlives_commit, is_committed;

    /* Once it has run. Rows count from 1. */
    bool has_run;
    uint64_t generation; /* of the policy that last decided its statement */
    bool is_capped;      /* by the rule's row cap, as a listing is not */
    struct buf rows;
    size_t *row_ends;
    uint64_t row_count;
    uint64_t position; /* the row last sent; row_count + 1 once a read has passed the end */
    const char *tag;
    const struct fault *cut; /* NULL if the result is whole */
};

struct portals *portals_new(const struct upstream *upstream, struct arena *lifetime);

/* One that is in no table, for a portal to own. */
struct prepared *prepared_new(void);
/* Replaces any of that name. */
struct prepared *prepared_add(struct portals *table, const char *name);
/* Whether there are MAX_PREPARED with a name. */
bool prepared_are_full(const struct portals *table);
struct prepared *prepared_find(const struct portals *table, const char *name);
void prepared_close(struct portals *table, const char *name);
void prepared_close_named(struct portals *table);
/* Where the host may keep a plan, or NULL: only a named statement is worth one. */
struct host_plan **prepared_plan(struct prepared *prepared);
void prepared_remember_columns(struct prepared *prepared, struct columns columns);

/* Replaces any of that name. */
struct portal *portal_add(struct portals *table, const char *name, struct prepared *prepared);
bool portals_are_full(const struct portals *table);
struct portal *portal_find(const struct portals *table, const char *name);
void portal_close(struct portals *table, const char *name);
/* Notes that it has run, and takes over the rows of `result` that have not been sent. False if
 * they are damaged. */
MUST_CHECK bool portal_keep(struct portal *portal, struct result *result, const struct fault *cut,
                            const struct grant *grant);
/* The DataRow message of a row that it holds. */
struct wire_value portal_row(const struct portal *portal, uint64_t number);

/* These end portals. They are freed by the next sweep, as one of them may be running. */
void portal_expire(struct portal *portal);
void portals_expire(struct portals *table);
/* Only a cursor WITH HOLD outlives its transaction, and only if that commits. */
void portals_end_transaction(struct portals *table, bool committed);
uint64_t portals_mark(const struct portals *table);
void portals_expire_since(struct portals *table, uint64_t mark);
void portals_sweep(struct portals *table);
void portals_free(struct portals *table);
