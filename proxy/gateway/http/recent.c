/* Goes through the trail's recent records backwards, so that it parses only as many as it needs. */
#include "proxy/gateway/http/recent.h"

#include "audit/audit.h"
#include "base/memory.h"
#include "proxy/common/card_json.h"

#include <string.h>

enum {
    MAX_ENTRIES = 100,
    /* The trail may grow while it is read. */
    MAX_READ_BYTES = 2 * AUDIT_RECENT_BYTES,
};

static bool has(const cJSON *record, const char *key, const char *value)
{
    return !strcmp(overview_string(record, key), value);
}

/* Look-ups, and connections that come and go in good order, would only bury the rest. */
static bool is_routine(const cJSON *record)
{
    if (has(record, "event", "connect") || has(record, "event", "disconnect"))
        return has(record, "reason", "");
    return has(record, "event", "lookup");
}

static bool was_refused(const cJSON *entry)
{
    static const char *const refusals[] = {"deny", "rejected", "expired", "unattended", "failed"};
    const cJSON *record;

    cJSON_ArrayForEach (record, entry) {
        if (has(record, "event", "result") && !has(record, "sqlstate", "00000"))
            return true;
        for (size_t i = 0; i < COUNT_OF(refusals); i++)
            if (has(record, "decision", refusals[i]))
                return true;
    }
    return false;
}

static bool mentions(const cJSON *entry, const char *word)
{
    static const char *const keys[] = {"alias",  "application", "identity",   "user",
                                       "sql",    "sqlRest",     "decision",   "reason",
                                       "detail", "session",     "approvalId", "decidedBy"};
    const cJSON *record;

    cJSON_ArrayForEach (record, entry)
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (strcasestr(overview_string(record, keys[i]), word))
                return true;
    return false;
}

static bool matches(const cJSON *entry, const struct recent_filter *filter)
{
    struct arena arena = {0};
    char *rest = arena_printf(&arena, "%s", filter->words);
    bool is_match = !filter->only_refused || was_refused(entry);

    while (is_match && rest)
        is_match = mentions(entry, strsep(&rest, " "));
    arena_free(&arena);
    return is_match;
}

/* Takes `request`, and those of the `later` records that belong to it. */
static cJSON *new_entry(cJSON *request, cJSON *later)
{
    cJSON *entry = cJSON_CreateArray();
    int64_t seq = overview_number(request, "seq");

    cJSON_AddItemToArray(entry, request);
    for (cJSON *record = later->child, *next; record; record = next) {
        next = record->next;
        if (overview_number(record, "statement") == seq)
            cJSON_AddItemToArray(entry, cJSON_DetachItemViaPointer(later, record));
    }
    return entry;
}

/* Each line is put with a NUL before it. */
static bool read_recent_lines(const char *state, struct buf *lines, struct fault *fault)
{
    struct audit_reader *reader = audit_reader_open(state, AUDIT_FROM_RECENT, fault);
    size_t length;

    if (!reader)
        return false;
    while (lines->length < MAX_READ_BYTES && !lines->failed) {
        const char *line = audit_reader_next(reader, &length);
        if (!line)
            break;
        buf_putc(lines, '\0');
        buf_puts(lines, line);
    }
    bool failed = audit_reader_failed(reader, fault);
    audit_reader_close(reader);
    if (lines->failed)
        return fault_set(fault, "53200", "out of memory for the audit trail's recent records");
    return !failed;
}

static cJSON *new_activity(const char *lines, size_t length, const struct recent_filter *filter)
{
    cJSON *activity = cJSON_CreateObject();
    cJSON *entries = cJSON_AddArrayToObject(activity, "entries");
    cJSON *oldest_time = cJSON_AddStringToObject(activity, "searchedBackTo", "");
    cJSON *later = cJSON_CreateArray(); /* approvals and results whose request is still to come */
    int64_t oldest_seq = 0;

    for (size_t count = 0; length > 0 && count < MAX_ENTRIES;) {
        const char *separator = memrchr(lines, '\0', length);
        cJSON *record = card_json_parse(separator + 1);

        length = (size_t)(separator - lines);
        /* A torn line is no record, and the trail has a note about it. */
        if (!record)
            continue;
        oldest_seq = overview_number(record, "seq");
        cJSON_SetValuestring(oldest_time, overview_string(record, "time"));
        if (overview_number(record, "statement")) {
            cJSON_InsertItemInArray(later, 0, record);
            continue;
        }
        cJSON *entry = new_entry(record, later);
        if (is_routine(record) || !matches(entry, filter)) {
            cJSON_Delete(entry);
            continue;
        }
        cJSON_AddItemToArray(entries, entry);
        count++;
    }
    cJSON_AddBoolToObject(activity, "isWhole", oldest_seq == 1);
    cJSON_Delete(later);
    return activity;
}

cJSON *recent_activity(const char *state, const struct recent_filter *filter, struct fault *fault)
{
    struct buf lines = {0};
    cJSON *activity = NULL;

    if (read_recent_lines(state, &lines, fault))
        activity = new_activity(buf_text(&lines), lines.length, filter);
    buf_free(&lines);
    return activity;
}
