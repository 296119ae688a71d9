/* Filters and table rows for audit records. All of a record's text is shown as visible text. */
#include "proxy/tools/commands/audit_view.h"

#include "base/text.h"
#include "wire/values.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SECONDS_A_DAY = 86400, EVENT_WIDTH = 10, ALIAS_WIDTH = 12, DECISION_WIDTH = 10 };

static bool parse_age(const char *text, time_t *when)
{
    static const char units[] = "smhdw";
    static const long seconds[] = {1, 60, 3600, SECONDS_A_DAY, 7 * SECONDS_A_DAY};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, text[digits]) : NULL;

    if (digits == 0 || digits > 9 || !unit || text[digits + 1])
        return false;
    time_t now = time(NULL), age = strtol(text, NULL, 10) * seconds[unit - units];
    *when = age < now ? now - age : 0;
    return true;
}

static bool parse_moment(const char *text, enum audit_bound bound, struct timespec *when)
{
    struct wire_moment moment;

    if (!wire_parse_moment((struct wire_value){text, strlen(text)}, &moment) || !moment.has_date)
        return false;
    struct tm fields = {.tm_year = moment.year - 1900,
                        .tm_mon = (int)moment.month - 1,
                        .tm_mday = (int)moment.day,
                        .tm_hour = (int)moment.hour,
                        .tm_min = (int)moment.minute,
                        .tm_sec = (int)moment.second};
    when->tv_sec = timegm(&fields) - moment.offset;
    when->tv_nsec = moment.nanosecond;
    /* The table shows whole seconds, and a time copied from it must include its own row. */
    if (bound == AUDIT_UNTIL && moment.nanosecond == 0)
        *when =
            (struct timespec){when->tv_sec + (moment.has_time ? 0 : SECONDS_A_DAY - 1), 999999999};
    return true;
}

bool audit_view_parse_time(const char *text, enum audit_bound bound, struct audit_time *time)
{
    struct timespec when = {0};
    struct tm utc;
    char second[sizeof "2000-01-01T00:00:00"];

    if ((!parse_age(text, &when.tv_sec) && !parse_moment(text, bound, &when)) ||
        !gmtime_r(&when.tv_sec, &utc) || !strftime(second, sizeof second, "%4Y-%m-%dT%T", &utc))
        return false;
    snprintf(time->text, sizeof time->text, "%s.%06ldZ", second, when.tv_nsec / 1000);
    return true;
}

/* As cJSON_GetObjectItemCaseSensitive, but a report asks so often that the first letter pays. */
const cJSON *audit_field(const cJSON *record, const char *key)
{
    for (const cJSON *member = cJSON_IsObject(record) ? record->child : NULL; member;
         member = member->next)
        if (member->string[0] == key[0] && !strcmp(member->string, key))
            return member;
    return NULL;
}

const char *audit_text(const cJSON *record, const char *key)
{
    const char *text = cJSON_GetStringValue(audit_field(record, key));

    return text ? text : "";
}

static bool field_is(const cJSON *record, const char *key, const char *wanted)
{
    return !wanted || !strcasecmp(audit_text(record, key), wanted);
}

/* As in a policy, a pattern without a schema matches that name in any schema. */
static bool names_table(const cJSON *tables, const char *pattern)
{
    const cJSON *table;

    cJSON_ArrayForEach (table, tables) {
        for (const char *name = cJSON_GetStringValue(table); name;) {
            if (!strcasecmp(pattern, name) || !fnmatch(pattern, name, FNM_CASEFOLD))
                return true;
            name = strchr(name, '.');
            name = name ? name + 1 : NULL;
        }
    }
    return false;
}

bool audit_view_matches(const struct audit_filter *filter, const cJSON *record)
{
    const char *time = audit_text(record, "time");
    double seq = cJSON_GetNumberValue(audit_field(record, "seq"));

    return seq >= (double)filter->first_seq && seq <= (double)filter->last_seq &&
           field_is(record, "alias", filter->alias) && field_is(record, "event", filter->event) &&
           field_is(record, "decision", filter->decision) &&
           field_is(record, "session", filter->session) &&
           field_is(record, "identity", filter->identity) &&
           field_is(record, "application", filter->application) &&
           strcmp(time, filter->since.text) >= 0 &&
           (!filter->until.text[0] || strcmp(time, filter->until.text) <= 0) &&
           (!filter->table || names_table(audit_field(record, "tables"), filter->table) ||
            names_table(audit_field(record, "resolvedTables"), filter->table));
}

static void put_visible(struct buf *out, const char *text)
{
    text_put_visible(out, text, strlen(text), TEXT_ONE_LINE);
}

static void put_cell(struct buf *out, const char *text, size_t width)
{
    size_t characters = text_count_characters(text, strlen(text));

    put_visible(out, text);
    buf_printf(out, "%*s", characters < width ? (int)(width - characters) + 2 : 2, "");
}

void audit_view_put_heading(struct buf *out)
{
    buf_puts(out, "    SEQ  TIME (UTC)           ");
    put_cell(out, "EVENT", EVENT_WIDTH);
    put_cell(out, "ALIAS", ALIAS_WIDTH);
    put_cell(out, "DECISION", DECISION_WIDTH);
    buf_puts(out, "DETAILS\n");
}

/* The details, in order. What a client wrote comes last, so it cannot pose as any other part. */
static const struct {
    const char *key, *before, *after;
    const char *events; /* those that show it; NULL for all */
} details[] = {
    {"statement", "#", ":", NULL},
    {"reason", "[", "]", NULL},
    {"identity", "as ", "", "connect statement"},
    {"client", "from ", "", "connect"},
    {"session", "session ", "", "connect disconnect operator"},
    {"decidedBy", "by ", "", NULL},
    {"policySha256", "sha256 ", "", NULL},
    {"keptFrom", "kept from record ", "", NULL},
    {"refused", "records refused: ", "", NULL},
    {"detail", "", "", NULL},
    {"user", "user \"", "\"", "connect"},
    {"application", "application \"", "\"", "connect"},
    {"sql", "", "", NULL},
    {"sqlBytes", "... (", " bytes)", NULL},
    {"parameters", "with ", "", NULL},
};

static void put_outcome(struct buf *out, const cJSON *record)
{
    const char *sqlstate = audit_text(record, "sqlstate");
    double rows = cJSON_GetNumberValue(audit_field(record, "rows"));

    if (sqlstate[0] && strcmp(sqlstate, "00000") != 0) {
        buf_puts(out, "error ");
        put_visible(out, sqlstate);
        if (rows > 0)
            buf_printf(out, " after %.0f row%s", rows, rows == 1 ? "" : "s");
    } else {
        buf_printf(out, "%.0f row%s%s", rows, rows == 1 ? "" : "s",
                   cJSON_IsTrue(audit_field(record, "truncated")) ? " (truncated)" : "");
    }
    buf_printf(out, " in %.1f ms ", cJSON_GetNumberValue(audit_field(record, "durationUs")) / 1000);
    if (cJSON_GetNumberValue(audit_field(record, "bytes")) > 0)
        buf_printf(out, "(%.0f bytes) ", cJSON_GetNumberValue(audit_field(record, "bytes")));
}

static void put_details(struct buf *out, const cJSON *record)
{
    const char *event = audit_text(record, "event");
    /* A long comment must not hide a statement. Tools' catalog queries would only fill the screen.
     */
    const char *rest = strcmp(event, "statement") == 0 ? audit_text(record, "sqlRest") : "";

    for (size_t i = 0; i < COUNT_OF(details); i++) {
        const cJSON *value = audit_field(record, details[i].key);
        bool is_shown = value && (!details[i].events || strstr(details[i].events, event));

        if (is_shown && !(*rest && !strcmp(details[i].key, "sqlBytes"))) {
            char *printed = cJSON_IsString(value) ? NULL : cJSON_PrintUnformatted(value);
            buf_puts(out, details[i].before);
            put_visible(out, printed ? printed : audit_text(record, details[i].key));
            if (!strcmp(details[i].key, "sql"))
                put_visible(out, rest);
            buf_printf(out, "%s ", details[i].after);
            cJSON_free(printed);
        }
        if (i == 0 && audit_field(record, "rows"))
            put_outcome(out, record);
    }
}

void audit_view_put_row(struct buf *out, const cJSON *record)
{
    char time[sizeof "2000-01-01 00:00:00"] = "";

    snprintf(time, sizeof time, "%s", audit_text(record, "time"));
    time[strlen("2000-01-01")] = ' ';
    buf_printf(out, "%7.0f  ", cJSON_GetNumberValue(audit_field(record, "seq")));
    put_cell(out, time, sizeof time - 1);
    put_cell(out, audit_text(record, "event"), EVENT_WIDTH);
    put_cell(out, audit_text(record, "alias"), ALIAS_WIDTH);
    put_cell(out, audit_text(record, "decision"), DECISION_WIDTH);
    put_details(out, record);
    while (out->length && out->data[out->length - 1] == ' ')
        out->length--;
    buf_putc(out, '\n');
}
