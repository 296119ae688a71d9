/* Sums the trail's statements by agent and by table, for `levee audit report`. */
#pragma once

#include "proxy/tools/commands/audit_view.h"

/* Zeroed, it is empty. Its memory grows with the rows of the report, not with the trail. */
struct audit_report {
    void *sums, *sessions;
    struct sum **listed;
    size_t count;
};

/* Takes every record in order. A result counts if its statement passes `filter`. */
void audit_report_add(struct audit_report *report, const struct audit_filter *filter,
                      const cJSON *record);
void audit_report_put(struct buf *out, struct audit_report *report, bool as_json);
void audit_report_free(struct audit_report *report);
