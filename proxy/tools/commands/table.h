/* Lays out text in columns for a terminal. Every cell is shown as visible text on one line. */
#pragma once

#include "base/buf.h"
#include "policy/policy.h"

/* Lives in the command's arena. */
struct table {
    size_t column_count, text_column_count;
    struct string_list cells;
};

/* The columns after the first `text_column_count` hold numbers, and are aligned to the right. */
struct table table_start(const char *const *headings, size_t column_count,
                         size_t text_column_count);
/* Fills the next cell, row by row. */
void table_add(struct table *table, const char *text);
/* A name that the client chose gets a mark, so that it cannot pass for a proven one. */
void table_add_agent(struct table *table, const char *name, bool is_proven);
void table_put(struct buf *out, const struct table *table);
