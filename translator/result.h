/* A statement's capped result. Adapters add to it; it counts rows and bytes again by itself. */
#pragma once

#include "base/arena.h"
#include "base/fault.h"
#include "wire/codec.h"
#include "wire/types.h"

/* An error or warning from the host side. */
struct host_error {
    /* The host's own words, for the audit trail alone, unless `own` is set. Its position is a byte
     * of statement.text, from 1. */
    struct fault fault;
    bool own;      /* Levee wrote the message, so a client may see it */
    bool lost;     /* the connection is gone, and with it any transaction */
    bool outdated; /* nothing ran or failed: the facts were old, so the statement needs new ones */
    uint64_t copy_line; /* of the data of a COPY FROM STDIN, from 1; 0 for none */
};

struct columns {
    const struct wire_column *items;
    size_t count;       /* 0 for a statement that returns no rows */
    bool is_empty_list; /* it does return rows, without columns: SELECT FROM t */
};

static inline bool columns_describe_rows(struct columns columns)
{
    return columns.count || columns.is_empty_list;
}

enum result_cut {
    RESULT_WHOLE,
    RESULT_CUT_BY_ROWS,
    RESULT_CUT_BY_BYTES,
    RESULT_CUT_BY_BUDGET,
    RESULT_CUT_BY_MEMORY
};
#define RESULT_NO_MEMORY "a row does not fit in the session's memory; select less"

/* What MySQL's ROW_COUNT() and FOUND_ROWS() give after a statement. */
struct counters {
    int64_t changed, found;
    bool has_found;
};

struct result {
    /* Set by the caller. */
    struct arena *arena; /* for columns, warnings and the tag */
    struct buf *rows;    /* DataRow messages */
    uint64_t max_rows, max_bytes;
    /* As in Bind: none for all text, one for all columns, or one for each. */
    const uint16_t *formats;
    size_t format_count;
    /* Optional. Called as `rows` fills up, to pass them on and empty it. */
    void (*drain)(struct result *result);
    void *context;
    bool streams; /* the columns' types are never shown, so no row need wait for them */
    /* Optional. Whether the result may grow to these totals; it may be asked twice for a row. */
    bool (*pay)(void *payer, uint64_t rows, uint64_t bytes);
    void *payer;

    /* Set by the adapter: `columns` before the first row. */
    struct columns columns;
    uint64_t affected; /* by a write */
    const char *tag;   /* the host's own whole tag for a write, if it has tags */
    struct counters counters;

    /* Kept by the functions below. */
    uint64_t row_count, byte_count;
    uint64_t drained_rows, drained_bytes; /* the client has these even if the statement fails */
    enum result_cut cut;
    struct host_error *warnings;
    size_t warning_count;
};

enum wire_format result_format(const struct result *result, size_t column);

/* Whether a DataRow message of `size` bytes still fits. If not, the result is marked as cut: call
 * it only for a row that exists. */
MUST_CHECK bool result_has_room(struct result *result, size_t size);
/* Adds a whole DataRow message that has room, or marks the result as cut by memory. */
void result_add_message(struct result *result, const char *message, size_t size);
/* Says that the host has no more rows ready, so that the client can work on those so far. */
void result_pause(struct result *result);

enum result_step { RESULT_MORE, RESULT_FULL, RESULT_FAILED };
/* Adds a row of values in PostgreSQL's text format, converted where the client asked for binary. */
MUST_CHECK enum result_step result_add_row(struct result *result, const struct wire_value *values,
                                           struct host_error *error);

/* Keeps the first few warnings of a statement. */
void result_add_warning(struct result *result, const char *sqlstate, const char *host_text);

/* Both fill in `error` and return false: with Levee's own words, or with the host's. */
PRINTF_LIKE(3, 4)
bool host_refuse(struct host_error *error, const char *sqlstate, const char *format, ...);
bool host_fail(struct host_error *error, const char *sqlstate, const char *host_text);
