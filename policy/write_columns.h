/*
 * No subquery can stand for the target of a write, so its hidden columns are still there. A write
 * may return them, as whole items that Levee replaces with their masks, and an INSERT may fill a
 * masked one. Any other name that could mean one is refused.
 */
#pragma once

#include "policy/write_site.h"

bool write_is_in_star(const struct twin_column *column);
/* Whether an INSERT without a list of columns gives this one a value. */
bool write_fills_unlisted(enum dialect dialect, const struct twin_column *column);

/* An item of RETURNING that is one of the target's columns, or all of them. */
struct returned {
    enum { RETURNS_OTHER, RETURNS_COLUMN, RETURNS_ALL } form;
    struct range expression; /* without its alias */
    const struct twin_column *column;
};

struct returned write_columns_returned(const struct write_site *site, const struct twin *twin,
                                       const struct host_facts *facts, struct range item);

/* NULL, or why the write is refused; it follows the table's name. */
const char *write_columns_refusal(const struct write_site *site, const struct twin *twin,
                                  const struct host_facts *facts);
