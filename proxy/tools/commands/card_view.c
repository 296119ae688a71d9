/* Lays a card out as text. An agent's lines stand behind a bar, so none can pass for Levee's. */
#include "proxy/tools/commands/card_view.h"

#include <stdio.h>
#include <string.h>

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

void card_view_put_summary(struct buf *out, const cJSON *card)
{
    const cJSON *tables = cJSON_GetObjectItem(card, "tables");

    overview_put_list(out, cJSON_GetObjectItem(card, "verbs"));
    if (cJSON_GetArraySize(tables))
        buf_puts(out, " on ");
    overview_put_list(out, tables);
}

bool card_view_print(const cJSON *card, struct fault *fault)
{
    const cJSON *written = cJSON_GetObjectItem(card, "alreadyWritten"), *line;
    struct buf out = {0};

    buf_printf(&out, "Run on the %s database?  [%s]\n  %s: ", overview_string(card, "alias"),
               overview_string(card, "id"), overview_string(card, "kind"));
    card_view_put_summary(&out, card);
    buf_printf(&out, "\n  from %s, expires in ", overview_string(card, "client"));
    overview_put_duration(&out, overview_number(card, "expiresInSeconds"));
    buf_putc(&out, '\n');
    if (cJSON_GetArraySize(written))
        buf_puts(&out, "  Its open transaction has already written:\n");
    cJSON_ArrayForEach (line, written)
        put_barred(&out, line->valuestring);
    buf_puts(&out, "  Statement:\n");
    put_barred(&out, overview_string(card, "sql"));
    put_parameters(&out, cJSON_GetObjectItem(card, "parameters"));
    if (cJSON_IsTrue(cJSON_GetObjectItem(card, "withoutWhere")))
        buf_puts(&out, "  WARNING: there is no WHERE clause, so this changes every row.\n");
    bool shown = !out.failed && fputs(buf_text(&out), stdout) >= 0 && fflush(stdout) == 0;
    buf_free(&out);
    return shown || fault_set(fault, "58030", "cannot show the whole card");
}
