/* Which views would show what a rule's masks and filters hide. Answers last a second. */
#pragma once

#include "policy/hiding.h"
#include "translator/host.h"

/* What the comment of a masked column starts with, in listings. It takes the mask's name. */
#define MASK_NOTE "[masked: %s]"

/* The most that a view shows of hidden data, itself or through other views; ordered by that. */
enum view_exposure {
    VIEW_SHOWS_NOTHING,
    VIEW_SHOWS_HIDDEN,
    VIEW_NAMES_DENIED, /* its own definition may name a denied column */
};

struct views *views_new(struct host *host);
void views_free(struct views *views);
/* The policy has changed, or the schema may have. */
void views_invalidate(struct views *views);
/* Starts the work on one statement or listing. Twins from before it are no longer valid. */
void views_begin(struct views *views, const struct policy_rule *rule);

/* `source` is NULL for a view. For SQLite's virtual or shadow table it is the first owner. */
MUST_CHECK bool views_judge(struct views *views, struct qualified_name view,
                            const struct qualified_name *source, enum view_exposure *exposure,
                            struct host_error *error);
/* The masks and filters of a table, without their SQL. `*twin` is NULL if nothing is hidden. */
MUST_CHECK bool views_find_twin(struct views *views, struct lineage table, bool is_view,
                                const struct twin **twin, struct host_error *error);
/* Spares views_find_twin a look-up, for a table in which the caller knows that nothing is hidden.
 */
void views_note_plain(struct views *views, struct lineage table);

/* Comes after host_resolve, and sets relation_fact.reads_nothing_hidden. */
MUST_CHECK bool views_resolve(struct views *views, const struct statement *statement,
                              struct arena *arena, struct host_facts *facts,
                              struct host_error *error);
