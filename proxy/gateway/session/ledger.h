/* What the open transaction has written, for approval cards, and which cards wait for its end. */
#pragma once

#include "policy/facts.h"
#include "proxy/gateway/link/link.h"

struct ledger *ledger_new(struct link *link, struct arena *lifetime);

/* `values` are a write's parameters as JSON, or NULL. `rows` is -1 if it counts none. */
void ledger_add(struct ledger *ledger, const struct statement *statement, const char *values,
                int64_t rows);
/* Whether that write could still be listed whole. */
bool ledger_has_room(const struct ledger *ledger, const struct statement *statement,
                     const char *values);
size_t ledger_count(const struct ledger *ledger);
/* An item for each listed write, and one that counts the rest. */
struct string_list ledger_lines(const struct ledger *ledger, struct arena *arena);

/* The writes of card `id` end with the latest, and the history is to learn their fate. */
void ledger_track(struct ledger *ledger, const char *id, int64_t rows);
/* The history has been told already how the latest card's write ended. */
void ledger_untrack(struct ledger *ledger, const char *id);

/* Card `id` has let the rest of the transaction run. An empty id ends that. */
void ledger_cover(struct ledger *ledger, const char *id);
/* That id, or NULL. */
const char *ledger_covering(const struct ledger *ledger);
/* Whether a person must see the writes before they are committed. */
bool ledger_needs_review(const struct ledger *ledger);

/* All but the first `count` writes are rolled back. */
void ledger_go_back(struct ledger *ledger, size_t count);
/* The transaction has ended, and this is what became of its writes. */
void ledger_close(struct ledger *ledger, enum write_fate fate);
