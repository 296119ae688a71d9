/* Turns the supervisor's overview into JSON. cJSON does not fail for lack of memory: see main.c. */
#include "proxy/common/overview.h"

#include "base/memory.h"
#include "base/text.h"
#include "proxy/common/card.h"

#include <inttypes.h>
#include <string.h>

static cJSON *new_text(const char *text, enum overview_text form, enum text_layout layout)
{
    size_t length = strlen(text);
    struct buf visible = {0};

    if (form == OVERVIEW_EXACT && text_valid_prefix(text, length) == length)
        return cJSON_CreateString(text);
    text_put_visible(&visible, text, length, layout);
    if (visible.failed)
        memory_exhausted();
    cJSON *item = cJSON_CreateString(buf_text(&visible));
    buf_free(&visible);
    return item;
}

static void add_line(cJSON *object, const char *key, const char *text, enum overview_text form)
{
    cJSON_AddItemToObject(object, key, new_text(text, form, TEXT_ONE_LINE));
}

static void add_lines(cJSON *object, const char *key, struct string_list lines,
                      enum overview_text form)
{
    cJSON *array = cJSON_AddArrayToObject(object, key);

    for (size_t i = 0; i < lines.count; i++)
        cJSON_AddItemToArray(array, new_text(lines.items[i], form, TEXT_ONE_LINE));
}

/* The permissions that the verbs fall under: "data", or "data and structure". */
static const char *kind_of(unsigned verbs, struct arena *arena)
{
    static const struct {
        unsigned verbs;
        const char *name;
    } kinds[] = {{VERBS_DATA, "data"}, {VERBS_STRUCTURE, "structure"}, {VERBS_CODE, "code"}};
    const char *text = "";

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (verbs & kinds[i].verbs)
            text = arena_printf(arena, "%s%s%s", text, *text ? " and " : "", kinds[i].name);
    return text;
}

/* cJSON ends a string at an escaped NUL, which would hide the rest of a value from the reader. */
static cJSON *parse_parameters(const char *json)
{
    static const char escaped_nul[] = "\\u0000";
    struct buf text = {0};

    for (const char *escape; (escape = strchr(json, '\\')) && escape[1];) {
        bool is_nul = !strncmp(escape, escaped_nul, strlen(escaped_nul));
        buf_put(&text, json, (size_t)(escape - json) + (is_nul ? 0 : 2));
        buf_puts(&text, is_nul ? "<U+0000>" : "");
        json = escape + (is_nul ? strlen(escaped_nul) : 2);
    }
    buf_puts(&text, json);
    cJSON *parsed = cJSON_Parse(buf_text(&text));
    buf_free(&text);
    return parsed;
}

static bool add_parameters(cJSON *object, const char *json, enum overview_text form)
{
    cJSON *executions = cJSON_AddArrayToObject(object, "parameters");
    cJSON *given = parse_parameters(json ? json : "[]");
    const cJSON *values, *value;

    if (!given)
        return false;
    cJSON_ArrayForEach (values, given) {
        cJSON *shown = cJSON_CreateArray();

        cJSON_AddItemToArray(executions, shown);
        cJSON_ArrayForEach (value, values)
            cJSON_AddItemToArray(shown, cJSON_IsString(value)
                                            ? new_text(value->valuestring, form, TEXT_KEEP_LINES)
                                            : cJSON_CreateNull());
    }
    cJSON_Delete(given);
    return true;
}

static void add_seconds(cJSON *object, const char *key, int64_t milliseconds)
{
    int64_t seconds = milliseconds / 1000;

    cJSON_AddNumberToObject(object, key, (double)seconds);
}

/* False unless every part is there: nobody may be asked to approve half a card. */
static bool fill_card(cJSON *object, struct wire_reader *in, enum overview_text form,
                      struct arena *arena)
{
    const char *id = wire_get_string(in), *session = wire_get_string(in);
    const char *client = wire_get_string(in), *verbs[VERB_COUNT];
    int64_t waited_ms = (int64_t)wire_get_u64(in);
    struct approval_card card;

    if (!card_get(in, arena, &card))
        return false;
    add_line(object, "id", id, form);
    add_line(object, "alias", card.alias, form);
    add_line(object, "kind", kind_of(card.verbs, arena), form);
    add_lines(object, "verbs", (struct string_list){verbs, verb_names(card.verbs, verbs)}, form);
    add_lines(object, "tables", card.tables, form);
    cJSON_AddItemToObject(object, "sql", new_text(card.sql, form, TEXT_KEEP_LINES));
    if (!add_parameters(object, card.parameters_json, form))
        return false;
    cJSON_AddBoolToObject(object, "withoutWhere", card.unbounded_write);
    add_lines(object, "alreadyWritten", card.already_written, form);
    add_line(object, "session", session, form);
    add_line(object, "client", client, form);
    cJSON_AddNumberToObject(object, "statement", (double)card.statement);
    add_seconds(object, "waitedSeconds", waited_ms);
    add_seconds(object, "expiresInSeconds", card.timeout_ms - waited_ms);
    return true;
}

static void fill_decision(cJSON *object, struct wire_reader *in, enum overview_text form)
{
    add_line(object, "id", wire_get_string(in), form);
    add_line(object, "alias", wire_get_string(in), form);
    add_line(object, "decision", wire_get_string(in), form);
    add_line(object, "decidedBy", wire_get_string(in), form);
    cJSON_AddNumberToObject(object, "time", (double)wire_get_u64(in));
    add_line(object, "sql", wire_get_string(in), form);
}

static bool unreadable(struct fault *fault)
{
    return fault_set(fault, "08P01",
                     "cannot read the gateway's answer; is it another version of Levee?");
}

static bool receive_overview(struct control *control, cJSON *overview, enum overview_text form,
                             struct fault *fault)
{
    cJSON *cards = cJSON_AddArrayToObject(overview, "cards");
    cJSON *decisions = cJSON_AddArrayToObject(overview, "decisions");
    struct wire_message message;

    for (bool whole = true; whole;) {
        if (!control_receive(control, &message, fault))
            return false;
        if (message.type == CONTROL_RESULT) {
            const char *status = control_get_result(&message).text;
            if (cJSON_AddItemToObject(overview, "status", cJSON_Parse(status)))
                return true;
            break;
        }
        cJSON *item = cJSON_CreateObject();
        struct arena arena = {0};

        cJSON_AddItemToArray(message.type == CONTROL_CARD ? cards : decisions, item);
        if (message.type == CONTROL_CARD)
            whole = fill_card(item, &message.body, form, &arena);
        else
            fill_decision(item, &message.body, form);
        arena_free(&arena);
    }
    return unreadable(fault);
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
    if ((uint64_t)overview_number(status, "revision") == seen_revision) {
        cJSON_DeleteItemFromObject(overview, "cards");
        cJSON_DeleteItemFromObject(overview, "decisions");
    }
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
