/* What a rule's masks and filters change in a PostgreSQL host's catalogs. */
#pragma once

#include "policy/name_counts.h"
#include "translator/catalog/views.h"

/* A foreign key to a filtered table, which rows of the twin may break. */
#define MARK_UNCHECKED "unchecked"

struct visible_twins {
    /* A JSON object. The key "table.column", of an OID and a number, has the column's mask. The key
     * of a foreign key's OID has MARK_UNCHECKED. NULL under a rule that hides no column or row. */
    const char *marks;
    struct name_counts views;        /* by OID: those that are treated as denied */
    struct host_rows objects;        /* class (a catalog's OID) and OID of what else is hidden */
    struct host_rows withheld;       /* CLASS_FIGURES or CLASS_PARTITIONING, and a relation's OID */
    struct string_list denied_names; /* of columns */
};

MUST_CHECK bool visible_twins_load(struct visible_twins *twins, struct host *host,
                                   struct views *views, const struct policy_rule *rule,
                                   struct arena *arena, struct host_error *error);
