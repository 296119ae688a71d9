/* Which of a PostgreSQL host's objects a rule lets an agent see, as sets of OIDs. */
#pragma once

#include "policy/catalogs_filtered.h"
#include "translator/catalog/hidden_names.h"
#include "translator/catalog/visible_twins.h"

struct visible {
    struct views *views;
    struct arena arena;
    int64_t loaded_at;   /* 0 if it is out of date */
    const char *version; /* of the database, as a transaction snapshot */
    size_t relation_count;

    struct oid_run *known; /* an object made since is in no set */
    size_t known_count;
    struct hidden_object *hidden;
    size_t hidden_count;
    struct hidden_names names;
    struct visible_twins twins;
    bool has_sources; /* `hidden` has the routines of CLASS_SOURCE too */
    struct oid_set *sets;
    size_t set_count;
};

struct oid_set {
    const char *class;
    /* Ascending. An OID is in the set if an odd number of them are not above it. */
    uint32_t *bounds;
    size_t bound_count;
    const char *text; /* the bounds as an oid[] */
};

MUST_CHECK bool visible_refresh(struct visible *visible, struct host *host,
                                const struct policy_rule *rule, struct host_error *error);
/* The set lasts until the next refresh. */
MUST_CHECK bool visible_set(struct visible *visible, struct host *host, const char *class,
                            struct oid_set *set, struct host_error *error);
bool oid_set_has(const struct oid_set *set, uint32_t oid);
