/*
 * Catalog queries, answered so that only permitted objects exist: a STATEMENT_SNAPSHOT, or a
 * PostgreSQL statement whose verdict says uses_catalog.
 */
#pragma once

#include "translator/host.h"

/* An alias that this client may use. */
struct granted_alias {
    const char *name;
    const struct policy_rule *rule;
};

/* Whose view of the catalog it is. The rule is in the request. */
struct catalog_viewer {
    const char *database; /* what current_database() answers */
    const struct granted_alias *aliases;
    size_t alias_count;
    /* For current_setting(): what SHOW would answer, or NULL if it would be refused. */
    const char *(*setting)(void *context, const char *name);
    void *context;
};

struct catalog;

/* `host` is NULL for the reserved database. Loads nothing until it is used. */
struct catalog *catalog_new(struct host *host);
void catalog_free(struct catalog *catalog);
/* The policy has changed, or the schema may have. */
void catalog_invalidate(struct catalog *catalog);
/* As host_cancel, for a query that is running on the snapshot. */
void catalog_cancel(struct catalog *catalog);

/* Comes after host_resolve, under a rule that hides. Sets relation_fact.reads_nothing_hidden. */
MUST_CHECK bool catalog_resolve_views(struct catalog *catalog, const struct policy_rule *rule,
                                      const struct statement *statement, struct arena *arena,
                                      struct host_facts *facts, struct host_error *error);

/* Whether a PostgreSQL schema may be on a client's search path: it is not hidden, or it is missing
 * and the rule does not deny all of it. */
MUST_CHECK bool catalog_admits_schema(struct catalog *catalog, const struct policy_rule *rule,
                                      const char *name, struct arena *arena, bool *admits,
                                      struct host_error *error);

/* For a PostgreSQL statement, before host_finish_text: adds the catalogs' filters to `editor`, and
 * their parameters to `request`. A pure listing has request.max_rows raised to MAX_LISTING_ROWS. */
MUST_CHECK bool catalog_edit(struct catalog *catalog, const struct catalog_viewer *viewer,
                             struct host_request *request, struct editor *editor,
                             struct host_error *error);

/* For any PostgreSQL statement: where DDL gives an object to `levee`, the name that the catalogs
 * show for the host login, it goes to that login. */
void catalog_edit_roles(const struct host_request *request, struct editor *editor);

/* For a STATEMENT_SNAPSHOT, as host_describe and host_run. A pure listing has its result.max_rows
 * raised to MAX_LISTING_ROWS. */
MUST_CHECK bool catalog_describe(struct catalog *catalog, const struct catalog_viewer *viewer,
                                 const struct host_request *request, struct arena *arena,
                                 struct description *description, struct host_error *error);
MUST_CHECK bool catalog_run(struct catalog *catalog, const struct catalog_viewer *viewer,
                            const struct host_request *request, struct result *result,
                            struct host_error *error);
