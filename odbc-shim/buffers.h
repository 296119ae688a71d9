/*
 * The application's strings and buffers. Narrow text is UTF-8 whatever the locale, and wide text
 * is UTF-16. No buffer is assumed to be aligned: row-wise bindings often are not.
 */
#pragma once

#include "base/buf.h"
#include "odbc-shim/odbc.h"

#include <stdint.h>

struct handle;

/* The bytes in one unit of text. */
enum odbc_width { NARROW = 1, WIDE = 2 };

struct odbc_input {
    const void *data;
    SQLLEN length; /* in units, or SQL_NTS */
    enum odbc_width width;
};

static inline struct odbc_input odbc_narrow(const SQLCHAR *data, SQLLEN length)
{
    return (struct odbc_input){data, length, NARROW};
}

static inline struct odbc_input odbc_wide(const SQLWCHAR *data, SQLLEN length)
{
    return (struct odbc_input){data, length, WIDE};
}

/* The units before the terminator. */
size_t odbc_terminated_length(const void *data, enum odbc_width width);
/* Appends `input` as UTF-8; a null pointer is empty. NULs at its end are dropped, since programs
 * often count the terminator, and one elsewhere is an error. */
MUST_CHECK SQLRETURN odbc_read(struct handle *handle, struct odbc_input input, struct buf *out);
/* Appends every unit. False for half a surrogate pair. */
MUST_CHECK bool odbc_put_utf8(struct buf *out, const void *data, size_t units,
                              enum odbc_width width);

/* Where an answer goes. Any of the pointers may be null. */
struct odbc_output {
    void *data;
    SQLLEN capacity;
    enum odbc_width width;
    bool in_bytes; /* capacity and length count bytes, not units */
    SQLSMALLINT *short_length;
    SQLINTEGER *length;
};

static inline struct odbc_output odbc_characters_out(void *data, SQLLEN capacity,
                                                     SQLSMALLINT *length, enum odbc_width width)
{
    return (struct odbc_output){data, capacity, width, .short_length = length};
}

static inline struct odbc_output odbc_bytes_out(void *data, SQLLEN capacity, SQLSMALLINT *length,
                                                enum odbc_width width)
{
    return (struct odbc_output){data, capacity, width, true, .short_length = length};
}

/* For the calls that get attributes and fields, whose lengths are 32-bit. */
static inline struct odbc_output odbc_attribute_out(void *data, SQLLEN capacity, SQLINTEGER *length,
                                                    enum odbc_width width)
{
    return (struct odbc_output){data, capacity, width, true, .length = length};
}

/* Writes as much as fits, terminated, and the full length. Cut text is SQL_SUCCESS_WITH_INFO, with
 * 01004 on `handle` unless that is NULL. */
SQLRETURN odbc_write(struct handle *handle, const char *text, struct odbc_output out);
/* Writes an integer of `size` bytes, whatever the capacity, as ODBC prescribes. */
SQLRETURN odbc_write_number(SQLLEN number, size_t size, struct odbc_output out);

/* Integers of 1, 2, 4 or 8 bytes. A store to NULL does nothing. */
void odbc_store(void *target, size_t size, uint64_t bits);
int64_t odbc_load(const void *source, size_t size, bool is_signed);

/* UTF-8 text, or plain bytes, on its way out in pieces. */
struct odbc_stream {
    const char *at, *end;
    size_t units_left;
    enum odbc_width width;
    uint16_t low_surrogate; /* the rest of a pair that the last piece split; else 0 */
};

struct odbc_stream odbc_stream_of(const char *text, size_t length, enum odbc_width width);
/* Fills `room` units if it can, even by splitting a character: programs that join pieces count on
 * each but the last being full. Returns the units written. */
size_t odbc_stream_read(struct odbc_stream *stream, void *target, size_t room);
