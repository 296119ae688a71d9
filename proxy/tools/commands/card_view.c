/* Lays a card out as text. An agent's lines stand behind a bar, so none can pass for Levee's. */
#include "proxy/tools/commands/card_view.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static void put_barred(struct buf *out, const char *text)
{
    for (const char *end; *(end = strchrnul(text, '\n')) || end > text; text = end + (*end != 0))
        buf_printf(out, "  | %.*s\n", (int)(end - text), text);
}

static void put_execution(struct buf *out, const cJSON *values)
{
    struct buf line = {0};
    const cJSON *value;
    unsigned number = 0;

    cJSON_ArrayForEach (value, values) {
        buf_printf(&line, "%s$%u = ", number ? ", " : "", number + 1);
        number++;
        if (cJSON_IsString(value))
            buf_put_quoted(&line, value->valuestring, '\'');
        else
            buf_puts(&line, "NULL");
    }
    put_barred(out, buf_text(&line));
    out->failed |= line.failed;
    buf_free(&line);
}

static void put_parameters(struct buf *out, const cJSON *executions)
{
    int count = cJSON_GetArraySize(executions);
    bool has_values = cJSON_GetArraySize(cJSON_GetArrayItem(executions, 0)) > 0;
    const cJSON *values;

    if (count > 1)
        buf_printf(out, "  Runs %d times%s\n", count, has_values ? ", with these values:" : ".");
    else if (has_values)
        buf_puts(out, "  With these values:\n");
    cJSON_ArrayForEach (values, executions)
        put_execution(out, values);
}

static bool has(const cJSON *object, const char *key, const char *value)
{
    return !strcmp(overview_string(object, key), value);
}

/* Appends nothing for an empty list. */
static void put_names(struct buf *out, const char *before, const cJSON *object, const char *key,
                      const char *after)
{
    const cJSON *names = cJSON_GetObjectItem(object, key);

    if (!cJSON_GetArraySize(names))
        return;
    buf_puts(out, before);
    overview_put_list(out, names);
    buf_puts(out, after);
}

void card_view_put_summary(struct buf *out, const cJSON *card)
{
    if (has(card, "kind", "commit"))
        buf_puts(out, "COMMIT");
    put_names(out, "", card, "verbs", "");
    put_names(out, " on ", card, "writtenTables", "");
    put_names(out, ", reading ", card, "readTables", "");
}

static void put_rows(struct buf *out, const cJSON *object)
{
    int64_t rows = overview_number(object, "rows");

    if (cJSON_IsNumber(cJSON_GetObjectItem(object, "rows")))
        buf_printf(out, "%" PRId64 " row%s", rows, rows == 1 ? "" : "s");
    else
        buf_puts(out, "an unknown number of rows");
}

static void put_value(struct buf *out, const cJSON *value)
{
    if (cJSON_IsString(value))
        buf_put_quoted(out, value->valuestring, '\'');
    else
        buf_puts(out, "NULL");
}

static void put_sampled_row(struct buf *out, const cJSON *row)
{
    const cJSON *before = cJSON_GetObjectItem(row, "before")->child;
    const cJSON *after = cJSON_GetObjectItem(row, "after")->child;

    buf_printf(out, "  | %c ", !before ? '+' : !after ? '-' : '~');
    for (const cJSON *value = before ? before : after; value; value = value->next) {
        buf_printf(out, "%s = ", value->string);
        put_value(out, value);
        if (before && after) {
            if (!cJSON_Compare(value, after, true)) {
                buf_puts(out, " -> ");
                put_value(out, after);
            }
            after = after->next;
        }
        buf_puts(out, value->next ? ", " : "");
    }
    buf_putc(out, '\n');
}

static void put_impact(struct buf *out, const cJSON *impact)
{
    const cJSON *item;

    if (!cJSON_IsObject(impact))
        return;
    buf_puts(out, has(impact, "state", "estimate") ? "  Impact: about " : "  Impact: ");
    if (has(impact, "state", "counting"))
        buf_puts(out, "still being counted");
    else
        put_rows(out, impact);
    if (!has(impact, "why", ""))
        buf_printf(out, " (%s)", overview_string(impact, "why"));
    buf_putc(out, '\n');
    cJSON_ArrayForEach (item, cJSON_GetObjectItem(impact, "sample"))
        put_sampled_row(out, item);
    cJSON_ArrayForEach (item, cJSON_GetObjectItem(impact, "cascades")) {
        buf_printf(out, "  A foreign key would also %s ", overview_string(item, "action"));
        put_rows(out, item);
        buf_printf(out, " of %s\n", overview_string(item, "table"));
    }
    put_names(out, "  Triggers that would fire: ", impact, "triggers", "\n");
}

static void put_warning(struct buf *out, const cJSON *card)
{
    if (cJSON_IsTrue(cJSON_GetObjectItem(card, "withoutWhere")))
        buf_puts(out, "  WARNING: there is no WHERE clause, so this changes every row.\n");
    else if (has(card, "danger", "everyRow"))
        buf_puts(out, "  WARNING: this changes every row.\n");
    else if (has(card, "danger", "truncate"))
        buf_puts(out, "  WARNING: TRUNCATE removes every row.\n");
    else if (has(card, "danger", "drop"))
        buf_puts(out, "  WARNING: DROP removes an object with all that it holds.\n");
}

/* The application's name is the client's own text, so it stands in quotes. */
static void put_asker(struct buf *out, const cJSON *card)
{
    buf_printf(out, "  from %s", overview_string(card, "client"));
    if (!has(card, "identity", ""))
        buf_printf(out, ", identity %s", overview_string(card, "identity"));
    if (!has(card, "application", "")) {
        buf_puts(out, ", application ");
        buf_put_quoted(out, overview_string(card, "application"), '"');
    }
}

/* Frees `out`. */
static bool print(struct buf *out, struct fault *fault)
{
    bool shown = !out->failed && fputs(buf_text(out), stdout) >= 0 && fflush(stdout) == 0;

    buf_free(out);
    return shown ? true : fault_set(fault, "58030", "cannot show the whole card");
}

bool card_view_print(const cJSON *card, struct fault *fault)
{
    const cJSON *written = cJSON_GetObjectItem(card, "alreadyWritten"), *line;
    struct buf out = {0};

    buf_printf(&out, "Run on the %s database?  [%s]\n  %s: ", overview_string(card, "alias"),
               overview_string(card, "id"), overview_string(card, "kind"));
    card_view_put_summary(&out, card);
    buf_putc(&out, '\n');
    put_asker(&out, card);
    buf_puts(&out, ", expires in ");
    overview_put_duration(&out, overview_number(card, "expiresInSeconds"));
    buf_putc(&out, '\n');
    if (cJSON_GetArraySize(written))
        buf_puts(&out, "  Its open transaction has already written:\n");
    cJSON_ArrayForEach (line, written)
        put_barred(&out, line->valuestring);
    buf_puts(&out, "  Statement:\n");
    put_barred(&out, overview_string(card, "sql"));
    put_parameters(&out, cJSON_GetObjectItem(card, "parameters"));
    put_impact(&out, cJSON_GetObjectItem(card, "impact"));
    put_warning(&out, card);
    return print(&out, fault);
}

bool card_view_print_standing(const cJSON *approvals, struct fault *fault)
{
    struct buf out = {0};
    const cJSON *each;

    cJSON_ArrayForEach (each, approvals) {
        buf_printf(&out, "\nStanding approval on %s: ", overview_string(each, "alias"));
        card_view_put_summary(&out, each);
        buf_printf(&out, "  [%s]\n", overview_string(each, "id"));
        put_asker(&out, each);
        buf_printf(&out, "\n  given by %s; writes so far: %" PRId64 "; ends in ",
                   overview_string(each, "decidedBy"), overview_number(each, "writes"));
        overview_put_duration(&out, overview_number(each, "expiresInSeconds"));
        buf_printf(&out, ", or with `levee revoke %s`\n", overview_string(each, "id"));
    }
    return print(&out, fault);
}

static void put_ending(struct buf *out, const cJSON *past)
{
    static const char *const parts[][2] = {
        {"decision", "  "}, {"decidedBy", " by "},      {"standingId", " with standing approval "},
        {"cause", ": "},    {"outcome", "; outcome: "}, {"error", ": "},
    };

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!has(past, parts[i][0], ""))
            buf_printf(out, "%s%s", parts[i][1], overview_string(past, parts[i][0]));
    if (cJSON_IsNumber(cJSON_GetObjectItem(past, "rows"))) {
        buf_puts(out, ", ");
        put_rows(out, past);
    }
    buf_putc(out, '\n');
}

bool card_view_print_history(const cJSON *decisions, struct fault *fault)
{
    struct buf out = {0};
    const cJSON *past;

    cJSON_ArrayForEach (past, decisions) {
        time_t when = (time_t)overview_number(past, "time");
        char date[64];

        strftime(date, sizeof date, "%F %T %Z", localtime(&when));
        buf_printf(&out, "%s on %s  [%s]\n", date, overview_string(past, "alias"),
                   overview_string(past, "id"));
        put_asker(&out, past);
        buf_putc(&out, '\n');
        put_barred(&out, overview_string(past, "sql"));
        put_parameters(&out, cJSON_GetObjectItem(past, "parameters"));
        put_ending(&out, past);
        buf_putc(&out, '\n');
    }
    return print(&out, fault);
}
