/* What agents did lately, read from the end of the audit trail. */
#pragma once

#include "base/fault.h"

#include <cjson/cJSON.h>

struct recent_filter {
    const char *words; /* each must occur in the entry, in any case */
    bool only_refused; /* or failed */
};

/*
 * An object for the caller to free, or NULL. Its `entries` are the newest that match, newest first.
 * Each is an array of records: a request, then its approval and its results. `searchedBackTo` is
 * the time of the oldest record that was looked at, and `isWhole` says that there is none before
 * it. Time and memory do not depend on the size of the trail.
 */
cJSON *recent_activity(const char *state, const struct recent_filter *filter, struct fault *fault);
