/* Picks audit records by the filters of `levee audit`, and lays them out as a table. */
#pragma once

#include "base/buf.h"

#include <cJSON.h>
#include <stdint.h>

/* As records spell it, so that times compare as strings. */
struct audit_time {
    char text[sizeof "2000-01-01T00:00:00.000000Z"];
};

/* NULL and "" let every record pass. */
struct audit_filter {
    const char *alias, *decision, *event, *session, *table, *application, *identity;
    struct audit_time since, until;
    uint64_t first_seq, last_seq;
};

enum audit_bound { AUDIT_SINCE, AUDIT_UNTIL };

/* Takes a date, a date and time (UTC unless it has an offset), or an age such as 15m. As an
 * upper bound, a date alone takes in that whole day. */
MUST_CHECK bool audit_view_parse_time(const char *text, enum audit_bound bound,
                                      struct audit_time *time);
bool audit_view_matches(const struct audit_filter *filter, const cJSON *record);

/* A record's member, and its text or "". */
const cJSON *audit_field(const cJSON *record, const char *key);
const char *audit_text(const cJSON *record, const char *key);

void audit_view_put_heading(struct buf *out);
void audit_view_put_row(struct buf *out, const cJSON *record);
