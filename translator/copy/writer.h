/* Turns a result's rows into the messages of COPY TO STDOUT, byte for byte as PostgreSQL does. */
#pragma once

#include "policy/copy_options.h"
#include "translator/result.h"

struct copy_writer;

/* Puts the CopyOutResponse, and the header line if there is one. Columns in `omitted` are left out
 * of every row. The rows must be in binary for the binary format, and else in text. NULL if the
 * options name a column that is not there. */
struct copy_writer *copy_writer_start(const struct copy_options *options, enum dialect dialect,
                                      struct columns columns, const struct copy_columns *omitted,
                                      struct buf *out, struct arena *arena,
                                      struct host_error *error);
/* Puts a CopyData for each of these whole DataRow messages. False if one is damaged. */
MUST_CHECK bool copy_writer_put(struct copy_writer *writer, struct wire_value rows);
/* Puts the end of the data, and CopyDone. */
void copy_writer_end(struct copy_writer *writer);
