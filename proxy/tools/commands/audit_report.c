/* Joins each result to its statement, and adds both to the sums of their agent and tables. */
#include "proxy/tools/commands/audit_report.h"

#include "base/memory.h"
#include "proxy/common/agent.h"
#include "proxy/common/overview.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/table.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum figure { STATEMENTS, REFUSALS, ROWS, ROWS_WRITTEN, BYTES, FIGURE_COUNT };

static const char *const figure_keys[FIGURE_COUNT] = {"statements", "refusals", "rows",
                                                      "rowsWritten", "bytes"};

/* One row of the report. That of an agent's total has no alias and no table. */
struct sum {
    const char *agent, *alias, *table;
    bool is_proven;
    uint64_t figures[FIGURE_COUNT];
};

/* A session's last statement, which its next result belongs to. */
struct pending {
    char *session;
    double seq;
    bool is_refused, has_verbs, writes;
    struct sum **sums;
    size_t sum_count;
};

/* A trail that was tampered with may hold any number. */
static uint64_t count_of(const cJSON *record, const char *key)
{
    double value = cJSON_GetNumberValue(audit_field(record, key));

    return value > 0 && value < 1e18 ? (uint64_t)value : 0;
}

/* As with the filters, the case of aliases and tables does not count. */
static int compare_sums(const void *left, const void *right)
{
    const struct sum *a = left, *b = right;
    int order =
        a->is_proven != b->is_proven ? b->is_proven - a->is_proven : strcmp(a->agent, b->agent);

    if (!order)
        order = strcasecmp(a->alias, b->alias);
    return order ? order : strcasecmp(a->table, b->table);
}

static int compare_pending(const void *a, const void *b)
{
    return strcmp(((const struct pending *)a)->session, ((const struct pending *)b)->session);
}

static struct sum *sum_for(struct audit_report *report, const struct sum *key)
{
    struct sum **found = tfind(key, &report->sums, compare_sums);
    struct arena *arena = command_arena();

    if (found)
        return *found;
    struct sum *sum = arena_alloc(arena, sizeof *sum);
    *sum = (struct sum){arena_strdup(arena, key->agent), arena_strdup(arena, key->alias),
                        arena_strdup(arena, key->table), key->is_proven};
    if (!tsearch(sum, &report->sums, compare_sums))
        memory_exhausted();
    *ARENA_PUSH(arena, report->listed, report->count) = sum;
    return sum;
}

static struct pending *find_pending(struct audit_report *report, const cJSON *record)
{
    const struct pending key = {(char *)audit_text(record, "session")};
    struct pending **found = tfind(&key, &report->sessions, compare_pending);

    return found ? *found : NULL;
}

static void free_pending(void *item)
{
    struct pending *pending = item;

    free(pending->session);
    free(pending->sums);
    free(pending);
}

static void forget_pending(struct audit_report *report, struct pending *pending)
{
    tdelete(pending, &report->sessions, compare_pending);
    free_pending(pending);
}

static void add_figure(const struct pending *pending, enum figure figure, uint64_t amount)
{
    for (size_t i = 0; i < pending->sum_count; i++)
        pending->sums[i]->figures[figure] += amount;
}

static int compare_listed(const void *a, const void *b)
{
    return compare_sums(*(struct sum *const *)a, *(struct sum *const *)b);
}

/* A statement that spells one table in two ways still counts once for it. */
static void drop_repeats(struct pending *pending)
{
    size_t kept = 1;

    qsort(pending->sums, pending->sum_count, sizeof *pending->sums, compare_listed);
    for (size_t i = 1; i < pending->sum_count; i++)
        if (pending->sums[i] != pending->sums[kept - 1])
            pending->sums[kept++] = pending->sums[i];
    pending->sum_count = kept;
}

static void find_sums(struct audit_report *report, const cJSON *record, struct pending *pending)
{
    const cJSON *resolved = audit_field(record, "resolvedTables"), *table;
    const cJSON *tables = resolved ? resolved : audit_field(record, "tables");
    const char *identity = audit_text(record, "identity");
    struct sum key = {
        agent_name(identity, audit_text(record, "application"), audit_text(record, "user")), "", "",
        *identity != '\0'};

    pending->sums =
        memory_resize(NULL, (size_t)cJSON_GetArraySize(tables) + 1, sizeof *pending->sums);
    pending->sums[pending->sum_count++] = sum_for(report, &key);
    key.alias = audit_text(record, "alias");
    cJSON_ArrayForEach (table, tables) {
        key.table = cJSON_GetStringValue(table);
        if (key.table && *key.table)
            pending->sums[pending->sum_count++] = sum_for(report, &key);
    }
    drop_repeats(pending);
}

static void add_statement(struct audit_report *report, const cJSON *record)
{
    struct pending *pending = memory_alloc(sizeof *pending);
    const cJSON *verb;

    *pending = (struct pending){
        .session = memory_strdup(audit_text(record, "session")),
        .seq = cJSON_GetNumberValue(audit_field(record, "seq")),
        .is_refused = !strcmp(audit_text(record, "decision"), "deny"),
    };
    cJSON_ArrayForEach (verb, audit_field(record, "verbs")) {
        pending->has_verbs = true;
        pending->writes |= cJSON_IsString(verb) && strcmp(verb->valuestring, "SELECT") != 0;
    }
    find_sums(report, record, pending);
    add_figure(pending, STATEMENTS, 1);
    add_figure(pending, REFUSALS, pending->is_refused);
    if (!tsearch(pending, &report->sessions, compare_pending))
        memory_exhausted();
}

static void add_result(const struct pending *pending, const cJSON *record)
{
    if (cJSON_GetNumberValue(audit_field(record, "statement")) != pending->seq)
        return;
    if (!pending->is_refused && !strcmp(audit_text(record, "decision"), "deny"))
        add_figure(pending, REFUSALS, 1);
    /* FETCH has no verb, and its rows were counted when the cursor was declared. */
    if (!pending->has_verbs)
        return;
    add_figure(pending, ROWS, count_of(record, "rows"));
    add_figure(pending, ROWS_WRITTEN, pending->writes ? count_of(record, "rows") : 0);
    add_figure(pending, BYTES, count_of(record, "bytes"));
}

/* A catalog query counts, because it may join a table. */
static bool is_statement(const cJSON *record, const char *event)
{
    return !strcmp(event, "statement") ||
           (!strcmp(event, "metadata") &&
            strcmp(audit_text(record, "detail"), "described, not run") != 0);
}

void audit_report_add(struct audit_report *report, const struct audit_filter *filter,
                      const cJSON *record)
{
    const char *event = audit_text(record, "event");
    struct pending *pending = find_pending(report, record);
    bool begins = is_statement(record, event);

    if (pending && !strcmp(event, "result"))
        add_result(pending, record);
    if (pending && (begins || !strcmp(event, "disconnect")))
        forget_pending(report, pending);
    if (begins && audit_view_matches(filter, record))
        add_statement(report, record);
}

static void put_json(struct buf *out, const struct audit_report *report)
{
    cJSON *whole = cJSON_CreateObject();
    cJSON *agents = cJSON_AddArrayToObject(whole, "agents");
    cJSON *tables = cJSON_AddArrayToObject(whole, "tables");

    for (size_t i = 0; i < report->count; i++) {
        const struct sum *sum = report->listed[i];
        cJSON *row = cJSON_CreateObject();

        cJSON_AddStringToObject(row, "agent", sum->agent);
        cJSON_AddItemToObject(row, "identity",
                              sum->is_proven ? cJSON_CreateString(sum->agent) : cJSON_CreateNull());
        if (*sum->table) {
            cJSON_AddStringToObject(row, "alias", sum->alias);
            cJSON_AddStringToObject(row, "table", sum->table);
        }
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            cJSON_AddNumberToObject(row, figure_keys[figure], (double)sum->figures[figure]);
        cJSON_AddItemToArray(*sum->table ? tables : agents, row);
    }
    overview_put_json(out, whole);
    cJSON_Delete(whole);
}

static void put_table(struct buf *out, const struct audit_report *report)
{
    static const char *const headings[] = {"AGENT",    "ALIAS", "TABLE",   "STATEMENTS",
                                           "REFUSALS", "ROWS",  "WRITTEN", "BYTES"};
    struct table table =
        table_start(headings, COUNT_OF(headings), COUNT_OF(headings) - FIGURE_COUNT);

    for (size_t i = 0; i < report->count; i++) {
        const struct sum *sum = report->listed[i];

        table_add_agent(&table, sum->agent, sum->is_proven);
        table_add(&table, *sum->table ? sum->alias : "(all)");
        table_add(&table, sum->table);
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            table_add(&table, arena_printf(command_arena(), "%" PRIu64, sum->figures[figure]));
    }
    table_put(out, &table);
}

void audit_report_put(struct buf *out, struct audit_report *report, bool as_json)
{
    if (report->count)
        qsort(report->listed, report->count, sizeof *report->listed, compare_listed);
    (as_json ? put_json : put_table)(out, report);
}

static void leave_in_arena(void *sum)
{
    (void)sum;
}

void audit_report_free(struct audit_report *report)
{
    tdestroy(report->sessions, free_pending);
    tdestroy(report->sums, leave_in_arena);
}
