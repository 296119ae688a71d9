/* A session's short-lived knowledge of what a statement's names mean on the host. */
#pragma once

#include "translator/host.h"

/* How an engine is asked. What these return lives in `arena`. An engine that cannot say what a name
 * means has `columns` alone. */
struct odbc_lookups {
    bool (*relation)(struct host *, const struct table_ref *, struct arena *,
                     struct relation_fact *, struct host_error *);
    /* A bare call has no quotes on its name and no space before its bracket. */
    bool (*function)(struct host *, const struct object_name *, bool is_bare, struct arena *,
                     struct function_fact *, struct host_error *);
    bool (*columns)(struct host *, struct schema_table *, struct arena *, struct host_error *);
};

struct odbc_names {
    const struct odbc_lookups *lookups;
    struct arena arena;
    int64_t emptied_ms;
    struct odbc_relation *relations;
    size_t relation_count;
    struct odbc_function *functions;
    size_t function_count;
    struct schema_table *tables; /* with their columns */
    size_t table_count;
    void *engine; /* what else the engine keeps in `arena`; NULL once that is emptied */
};

/* Adapter slots, for a struct odbc_host. */
bool odbc_resolve(struct host *host, const struct statement *statement, struct arena *arena,
                  struct host_facts *facts, struct host_error *error);
bool odbc_columns(struct host *host, struct schema_table *const *tables, size_t count,
                  struct arena *arena, struct host_error *error);
void odbc_invalidate(struct host *host);

/* A fact with columns for each of statement.tables, also where the engine resolves no names and for
 * a statement that the gate never saw, such as a view's. NULL if the host does not answer. */
const struct relation_fact *odbc_relations(struct host *host, const struct statement *statement,
                                           struct arena *arena);

/* Whether the statement could scan too many rows under a sort, aggregate, join or DISTINCT. */
bool odbc_may_scan(const struct host_request *request);
/* What a refusal calls the scanned table: its name if the statement itself has a table of this
 * name or alias, else the view that hides it. */
const char *odbc_scan_name(const struct host_request *request, const char *label);
