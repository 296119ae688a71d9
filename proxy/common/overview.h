/* The waiting writes, the recent decisions and the status as JSON, for the commands and the page.
 */
#pragma once

#include "proxy/common/control.h"

#include <cjson/cJSON.h>

enum overview_text {
    OVERVIEW_EXACT,   /* for programs; only bytes that are not UTF-8 are spelled out */
    OVERVIEW_VISIBLE, /* for people: text_put_visible */
};

/* An object with `status`, and with the arrays `cards`, `decisions` and `standing` unless the
 * revision is still `seen_revision` after a few seconds. Pass 0 not to wait. NULL on failure; else
 * the caller's. */
cJSON *overview_fetch(struct control *control, uint64_t seen_revision, enum overview_text form,
                      struct fault *fault);
/* The `status` object alone. */
cJSON *overview_fetch_status(struct control *control, struct fault *fault);

/* A member's value; "" or 0 if it is absent. */
const char *overview_string(const cJSON *object, const char *key);
int64_t overview_number(const cJSON *object, const char *key);
/* Appends an array's strings, with commas between. */
void overview_put_list(struct buf *out, const cJSON *strings);
/* Appends the two largest units: "4 min 12 s". */
void overview_put_duration(struct buf *out, int64_t seconds);
/* Appends a line of JSON in which every character that could drive a terminal is escaped. */
void overview_put_json(struct buf *out, const cJSON *json);
