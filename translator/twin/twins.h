/* Makes a statement read the twins of its tables (policy/hiding.h) in place of the tables. */
#pragma once

#include "policy/hiding.h"
#include "translator/host.h"

/* Puts the rule's key for the `hash` mask into `key`, which the caller wipes. */
typedef bool mask_key_source(void *context, struct buf *key, struct host_error *error);

/* A session's short-lived knowledge of its host's twins. */
struct twins *twins_new(struct host *host, mask_key_source *key, void *context);
void twins_free(struct twins *twins);
/* The policy has changed, or the schema may have. */
void twins_invalidate(struct twins *twins);

/* Comes after host_resolve, under a rule that hides. Sets relation_fact.twin where something is
 * hidden, and the columns of every table. They last as long as the other facts. */
MUST_CHECK bool twins_resolve(struct twins *twins, const struct policy_rule *rule,
                              const struct statement *statement, struct arena *arena,
                              struct host_facts *facts, struct host_error *error);

/* For twins_resolve's own parts: the twin of a table that the statement does not name, or NULL. */
MUST_CHECK bool twins_find(struct twins *twins, const struct policy_rule *rule,
                           struct lineage lineage, const struct relation_fact *fact,
                           const struct host_facts *facts, const struct twin **twin,
                           struct host_error *error);

/* Blots the key out of a host's error or warning, which can quote the statement that it ran. */
void twins_scrub(const struct twins *twins, char *text);

/* Adds the edits for a statement that the gate has allowed. */
void twins_edit(struct host_request *request, struct editor *editor);
