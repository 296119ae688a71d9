/*
 * The two conversions of each type, for the table in wire/values.c. Each appends to `out`, and
 * returns false for a value that is not of the type; the caller then discards what was appended.
 * A conversion to text need not check that its reader was used up exactly: the caller does.
 */
#pragma once

#include "wire/values.h"

typedef bool to_binary_function(struct wire_value text, struct buf *out);
typedef bool to_text_function(struct wire_reader *binary, struct buf *out);

to_binary_function wire_int2_to_binary, wire_int4_to_binary, wire_int8_to_binary,
    wire_oid_to_binary, wire_float4_to_binary, wire_float8_to_binary, wire_numeric_to_binary,
    wire_date_to_binary, wire_time_to_binary, wire_timetz_to_binary, wire_timestamp_to_binary,
    wire_timestamptz_to_binary, wire_interval_to_binary, wire_bytea_to_binary, wire_uuid_to_binary,
    wire_char_to_binary;

to_text_function wire_int2_to_text, wire_int4_to_text, wire_int8_to_text, wire_oid_to_text,
    wire_float4_to_text, wire_float8_to_text, wire_numeric_to_text, wire_date_to_text,
    wire_time_to_text, wire_timetz_to_text, wire_timestamp_to_text, wire_timestamptz_to_text,
    wire_interval_to_text, wire_bytea_to_text, wire_uuid_to_text, wire_char_to_text;

/* Consumes ".digits" if it comes next, as nanoseconds. Finer digits other than 0 fail the reader.
 */
uint32_t wire_scan_fraction(struct wire_reader *text);
/* Appends HH:MM:SS and any fraction. The hours may pass 24. */
void wire_put_clock_text(struct buf *out, uint64_t microseconds);
