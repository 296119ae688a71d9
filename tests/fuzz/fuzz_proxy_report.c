/* A trail's lines, through `levee audit report` and the table of `levee audit`. */
#include "fuzz.h"

#include "proxy/tools/commands/audit_report.h"
#include "proxy/tools/commands/command_line.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *rest = arena_copy(command_arena(), data, size);
    struct audit_report report = {0};
    struct buf shown = {0}, json = {0};

    for (const char *line; (line = strsep(&rest, "\n"));) {
        cJSON *record = cJSON_Parse(line);

        if (cJSON_IsObject(record)) {
            audit_report_add(&report, &(struct audit_filter){0}, record);
            audit_view_put_row(&shown, record);
        }
        cJSON_Delete(record);
    }
    audit_report_put(&shown, &report, false);
    audit_report_put(&json, &report, true);

    /* No record can send the terminal a command, or break the JSON. */
    cJSON *parsed = cJSON_Parse(buf_text(&json));
    REQUIRE(parsed && !strpbrk(buf_text(&shown), "\x1b\r\b\a"));
    cJSON_Delete(parsed);
    buf_free(&shown);
    buf_free(&json);
    audit_report_free(&report);
    arena_reset(command_arena());
    return 0;
}
