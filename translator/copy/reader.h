/* Reads the data of a COPY FROM STDIN into rows, as PostgreSQL does, from blocks cut anywhere. */
#pragma once

#include "policy/copy_options.h"
#include "translator/result.h"

struct copy_reader;

/* `columns` has at least one. It and `options` outlive the reader. */
struct copy_reader *copy_reader_new(const struct copy_options *options,
                                    const struct copy_columns *columns, struct arena *arena);
void copy_reader_free(struct copy_reader *reader);

/* Where the next block is to be appended. */
struct buf *copy_reader_input(struct copy_reader *reader);
/* Says that no more blocks will come. */
void copy_reader_end_input(struct copy_reader *reader);

enum copy_reading { COPY_READ_ROW, COPY_READ_HUNGRY, COPY_READ_OVER, COPY_READ_FAILED };
/* Fills in a value for each column, valid until the next call here. Text is UTF-8 without NUL. */
MUST_CHECK enum copy_reading copy_reader_next(struct copy_reader *reader, struct wire_value *values,
                                              struct host_error *error);
/* The line, from 1, on which the last row ended. In the binary format a row counts as a line. */
uint64_t copy_reader_line(const struct copy_reader *reader);
