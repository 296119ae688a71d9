/* What an engine implements. Each slot has the contract of its namesake in translator/host.h. */
#pragma once

#include "translator/host.h"

/* An adapter's own state begins with this. */
struct host {
    const struct host_adapter *adapter;
    struct host_info info;
    bool (*announce)(void *context); /* see host_on_lookup */
    void *announce_context;
    bool keeps_facts;  /* `resolve` must not free what it has answered before */
    bool may_recall;   /* see host_allow_recall */
    bool asks_nothing; /* see host_resolve_at_hand */
};

/* An adapter's `resolve` asks the host nothing unless this has returned true. */
MUST_CHECK bool host_announce_lookup(struct host *host);

/* `resolve`, `columns`, `invalidate`, `edit`, `estimate`, `forget`, `end_backend` and `setting` may
 * be NULL. An error of `describe`, `estimate` or `run` has as its position a byte of request.sql,
 * from 1. */
struct host_adapter {
    void (*close)(struct host *);
    bool (*resolve)(struct host *, const struct statement *, struct arena *, struct host_facts *,
                    struct host_error *);
    /* Fills in the columns alone of these tables. Without it, `list_details` is asked. */
    bool (*columns)(struct host *, struct schema_table *const *, size_t count, struct arena *,
                    struct host_error *);
    void (*invalidate)(struct host *);
    /* The engine's part of host_finish_text: it adds edits, and may set request.binding. */
    bool (*edit)(struct host *, struct host_request *, struct editor *, struct host_error *);
    bool (*describe)(struct host *, const struct host_request *, struct arena *,
                     struct description *, struct host_error *);
    bool (*estimate)(struct host *, const struct host_request *, uint64_t max_rows, struct arena *,
                     struct scan_estimate *, struct host_error *);
    bool (*run)(struct host *, const struct host_request *, struct result *, struct host_error *);
    /* In place of `run` for a request with a source. Without it, COPY FROM STDIN is refused. */
    bool (*load)(struct host *, const struct host_request *, struct result *, struct host_error *);
    void (*forget)(struct host *, struct host_plan *);
    /* All NULL for an engine that takes no flights. */
    bool (*may_send)(const struct host_request *);
    bool (*send)(struct host *, struct host_order *const *, size_t count, struct host_error *);
    bool (*abandon)(struct host *);
    void (*cancel)(struct host *);
    void (*end_backend)(struct host *, uint64_t backend_id);
    bool (*begin)(struct host *, enum isolation, bool read_only, struct host_error *);
    bool (*step)(struct host *, enum transaction_step, unsigned savepoint, struct host_error *);
    bool (*setting)(struct host *, const char *name, const char *value, struct arena *,
                    const char **current, struct host_error *);
    bool (*query)(struct host *, const char *sql, const char *const *arguments, struct arena *,
                  struct host_rows *, struct host_error *);
    bool (*list_tables)(struct host *, struct arena *, struct schema *, struct host_error *);
    bool (*list_details)(struct host *, struct schema_table *const *, size_t count, struct arena *,
                         struct host_error *);
};

/* The ways in. odbc_open connects, then picks the adapter by the rule and the DBMS name. */
struct host *postgres_open(const struct policy_rule *rule, const char *password,
                           struct host_error *error);
struct host *mysql_open(const struct policy_rule *rule, const char *password,
                        struct host_error *error);
struct host *sqlite_open(const struct policy_rule *rule, const char *password,
                         struct host_error *error);
struct host *odbc_open(const struct policy_rule *rule, const char *password,
                       struct host_error *error);

/* Each engine's part of host_check_url. */
MUST_CHECK bool mysql_check_url(const char *text, struct arena *arena, struct host_error *error);
MUST_CHECK bool sqlite_check_url(const char *text, struct arena *arena, struct host_error *error);

/* Takes over a connection from handles/libpq.h. If a driver owns it, `disconnect(driver)` is called
 * on close, and on failure. */
struct libpq_login;
struct host *postgres_adopt(const struct libpq_login *login, const struct policy_rule *rule,
                            void (*disconnect)(void *), void *driver, struct host_error *error);
