/* Turns the supervisor's overview into JSON. cJSON does not fail for lack of memory: see main.c. */
#include "proxy/common/overview.h"

#include "base/text.h"
#include "proxy/common/card_json.h"

#include <inttypes.h>
#include <string.h>

static bool unreadable(struct fault *fault)
{
    return fault_set(fault, "08P01",
                     "cannot read the gateway's answer; is it another version of Levee?");
}

static bool receive_overview(struct control *control, cJSON *overview, enum overview_text form,
                             struct fault *fault)
{
    struct wire_message message;

    card_json_add_lists(overview);
    while (control_receive(control, &message, fault)) {
        if (message.type == CONTROL_RESULT) {
            cJSON *status = cJSON_Parse(control_get_result(&message).text);

            cJSON_AddItemToObject(overview, "status", status);
            return status ? true : unreadable(fault);
        }
        if (!card_json_add(overview, &message, form))
            return unreadable(fault);
    }
    return false;
}

cJSON *overview_fetch(struct control *control, uint64_t seen_revision, enum overview_text form,
                      struct fault *fault)
{
    cJSON *overview = cJSON_CreateObject();
    struct buf request = {0};

    wire_put_u64(&request, seen_revision);
    control_send(control, CONTROL_OVERVIEW, &request);
    buf_free(&request);
    if (!receive_overview(control, overview, form, fault)) {
        cJSON_Delete(overview);
        return NULL;
    }
    const cJSON *status = cJSON_GetObjectItem(overview, "status");
    if ((uint64_t)overview_number(status, "revision") == seen_revision)
        card_json_remove_lists(overview);
    return overview;
}

cJSON *overview_fetch_status(struct control *control, struct fault *fault)
{
    struct control_result result;

    if (!control_call(control, CONTROL_STATUS, NULL, &result, fault))
        return NULL;
    cJSON *status = cJSON_Parse(result.text);
    if (!status)
        unreadable(fault);
    return status;
}

const char *overview_string(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, key));

    return text ? text : "";
}

int64_t overview_number(const cJSON *object, const char *key)
{
    const cJSON *number = cJSON_GetObjectItem(object, key);

    return cJSON_IsNumber(number) ? (int64_t)number->valuedouble : 0;
}

void overview_put_list(struct buf *out, const cJSON *strings)
{
    const cJSON *item;

    cJSON_ArrayForEach (item, strings)
        buf_printf(out, "%s%s", cJSON_IsString(item) ? item->valuestring : "",
                   item->next ? ", " : "");
}

void overview_put_duration(struct buf *out, int64_t seconds)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    size_t at = 0;

    while (at + 1 < COUNT_OF(units) && seconds < units[at].seconds)
        at++;
    buf_printf(out, "%" PRId64 " %s", seconds / units[at].seconds, units[at].name);
    if (at + 1 < COUNT_OF(units))
        buf_printf(out, " %" PRId64 " %s", seconds % units[at].seconds / units[at + 1].seconds,
                   units[at + 1].name);
}

static void put_escaped(struct buf *out, uint32_t code_point)
{
    if (code_point > 0xFFFF) {
        buf_printf(out, "\\u%04x", 0xD800 + ((code_point - 0x10000) >> 10));
        code_point = 0xDC00 + (code_point & 0x3FF);
    }
    buf_printf(out, "\\u%04x", code_point);
}

void overview_put_json(struct buf *out, const cJSON *json)
{
    char *text = cJSON_PrintUnformatted(json);
    size_t length = strlen(text);

    /* cJSON escapes ASCII's controls, and leaves the others, bidirectional ones too. */
    for (size_t at = 0, size; at < length; at += size ? size : 1) {
        uint32_t code_point = 0xFFFD;
        size = text_decode(text + at, length - at, &code_point);
        if (code_point < 0x7F)
            buf_putc(out, text[at]);
        else
            put_escaped(out, code_point);
    }
    buf_putc(out, '\n');
    cJSON_free(text);
}
