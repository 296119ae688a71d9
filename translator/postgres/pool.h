/*
 * Behind a pooler, each transaction may get another backend, in whatever state another client left
 * it. So nothing is sent outside a transaction, and each one opens with a prelude: it hides what it
 * finds on the backend and sets this session's own state, both until the transaction ends. The
 * prelude's steps are hidden from the rest of the adapter.
 */
#pragma once

#include "translator/host.h"

struct postgres;

struct postgres_pool {
    struct pool_setting {
        char *name, *value;
    } * settings; /* the session's own, in the order in which they were first set */
    size_t setting_count;

    bool has_begun;      /* the batch that is being put has its BEGIN */
    bool is_for_batch;   /* the transaction ends with that batch */
    bool must_roll_back; /* the prelude's changes would outlast a commit */
    size_t hidden_steps; /* whose replies are still due */
    size_t finding_step; /* `hidden_steps` while the rows of `found` arrive; 0 for never */

    struct arena arena;
    struct host_rows found; /* the settings that others left, if the transaction may commit */
};

void pool_close(struct postgres_pool *pool);
/* Has every later transaction start with this setting. */
void pool_remember(struct postgres *pg, const char *name, const char *value);

/* Opens a transaction. It has to come first in its batch. */
void pool_put_begin(struct postgres *pg, enum isolation isolation, bool read_only);
/* Opens a read-only one that ends with the batch, unless the batch is in a transaction already. */
void pool_put_batch_begin(struct postgres *pg);
/* Comes before every Sync. */
void pool_put_batch_end(struct postgres *pg);
/* Ends the transaction as a commit would, and leaves nothing on the backend. */
void pool_put_commit(struct postgres *pg);
/* Sets the session's state again, in a transaction that may commit. */
void pool_put_state(struct postgres *pg);

/* Refuses a statement that needs the same backend in a later transaction. */
MUST_CHECK bool pool_admits(const struct postgres *pg, const struct host_request *request,
                            struct host_error *error);
/* Rewords the server's objection to the transaction that Levee put around a lone write. */
void pool_explain_failure(struct host_error *error);
