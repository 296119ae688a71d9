/* A session's short-lived knowledge of what a statement's names mean on the host. */
#pragma once

#include "translator/host.h"

struct odbc_relation {
    const char *written_schema, *name; /* as looked up; the schema may be NULL */
    struct relation_fact fact;
    bool has_columns;
    struct schema_column *columns;
    size_t column_count;
};

/* How an engine is asked. What these return lives in `arena`. */
struct odbc_lookups {
    bool (*relation)(struct host *, const struct table_ref *, struct arena *,
                     struct relation_fact *, struct host_error *);
    /* A bare call has no quotes on its name and no space before its bracket. */
    bool (*function)(struct host *, const struct object_name *, bool is_bare, struct arena *,
                     struct function_fact *, struct host_error *);
    /* Leaves the columns empty if the host does not tell them. */
    void (*columns)(struct host *, struct odbc_relation *, struct arena *);
};

struct odbc_names {
    const struct odbc_lookups *lookups;
    struct arena arena;
    int64_t emptied_ms;
    struct odbc_relation **relations;
    size_t relation_count;
    struct odbc_function *functions;
    size_t function_count;
};

/* Adapter slots, for a struct odbc_host. */
bool odbc_resolve(struct host *host, const struct statement *statement, struct arena *arena,
                  struct host_facts *facts, struct host_error *error);
void odbc_invalidate(struct host *host);

/* The table or view with its columns, valid until the next resolve; NULL if there is none. */
const struct odbc_relation *odbc_find_columns(struct host *host, const struct table_ref *table);

/* The token at which the part that has a plan starts, which is later for CREATE TABLE ... SELECT.
 * The token count if there is none. */
size_t odbc_planned_from(const struct statement *statement);
/* Whether the statement could scan too many rows under a sort, aggregate, join or DISTINCT. */
bool odbc_may_scan(const struct host_request *request);
/* What a refusal calls the scanned table: its name if the statement itself has a table of this
 * name or alias, else the view that hides it. */
const char *odbc_scan_name(const struct host_request *request, const char *label);
