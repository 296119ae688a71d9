/* Turns cards, decisions and standing approvals into JSON. cJSON does not fail for lack of memory:
 * see main.c. */
#include "proxy/common/card_json.h"

#include "base/memory.h"
#include "base/text.h"
#include "proxy/common/impact.h"

#include <string.h>

/* NULL text is null. */
static cJSON *new_text(const char *text, enum overview_text form, enum text_layout layout)
{
    if (!text)
        return cJSON_CreateNull();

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

static void add_texts(cJSON *object, const char *key, struct string_list texts,
                      enum overview_text form, enum text_layout layout)
{
    cJSON *array = cJSON_AddArrayToObject(object, key);

    for (size_t i = 0; i < texts.count; i++)
        cJSON_AddItemToArray(array, new_text(texts.items[i], form, layout));
}

static void add_lines(cJSON *object, const char *key, struct string_list lines,
                      enum overview_text form)
{
    add_texts(object, key, lines, form, TEXT_ONE_LINE);
}

/* A negative count is null. */
static void add_count(cJSON *object, const char *key, int64_t count)
{
    cJSON_AddItemToObject(object, key,
                          count < 0 ? cJSON_CreateNull() : cJSON_CreateNumber((double)count));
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

cJSON *card_json_parse(const char *json)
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
    cJSON *given = card_json_parse(json ? json : "[]");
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

static bool is_same_value(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

static cJSON *new_side(const cJSON *columns, const char **values, enum overview_text form)
{
    const cJSON *column;

    if (!values)
        return cJSON_CreateNull();
    cJSON *side = cJSON_CreateObject();
    cJSON_ArrayForEach (column, columns)
        add_line(side, column->valuestring, *values++, form);
    return side;
}

static cJSON *new_sampled_row(const cJSON *columns, const struct sampled_row *row,
                              enum overview_text form)
{
    cJSON *object = cJSON_CreateObject();
    const cJSON *column;
    size_t at = 0;

    cJSON_AddItemToObject(object, "before", new_side(columns, row->before, form));
    cJSON_AddItemToObject(object, "after", new_side(columns, row->after, form));
    cJSON *changed = cJSON_AddArrayToObject(object, "changed");
    if (!row->before || !row->after)
        return object;
    cJSON_ArrayForEach (column, columns) {
        if (!is_same_value(row->before[at], row->after[at]))
            cJSON_AddItemToArray(changed, cJSON_CreateString(column->valuestring));
        at++;
    }
    return object;
}

static cJSON *new_impact(const struct impact *impact, enum overview_text form)
{
    static const char *const states[] = {[IMPACT_COUNTING] = "counting",
                                         [IMPACT_EXACT] = "exact",
                                         [IMPACT_ESTIMATE] = "estimate",
                                         [IMPACT_UNKNOWN] = "unknown"};
    bool is_counted = impact->state == IMPACT_EXACT || impact->state == IMPACT_ESTIMATE;
    cJSON *object = cJSON_CreateObject();

    add_line(object, "state", states[impact->state], form);
    add_line(object, "why", impact->why ? impact->why : "", form);
    add_count(object, "rows", is_counted ? (int64_t)impact->rows : -1);
    cJSON_AddBoolToObject(object, "everyRow", impact->every_row);
    add_lines(object, "columns", impact->columns, form);

    const cJSON *columns = cJSON_GetObjectItem(object, "columns");
    cJSON *sample = cJSON_AddArrayToObject(object, "sample");
    for (size_t i = 0; i < impact->sample_count; i++)
        cJSON_AddItemToArray(sample, new_sampled_row(columns, &impact->sample[i], form));

    cJSON *cascades = cJSON_AddArrayToObject(object, "cascades");
    for (size_t i = 0; i < impact->cascade_count; i++) {
        cJSON *cascade = cJSON_CreateObject();

        add_line(cascade, "table", impact->cascades[i].table, form);
        add_count(cascade, "rows", impact->cascades[i].rows);
        add_line(cascade, "action", impact->cascades[i].deletes ? "delete" : "update", form);
        cJSON_AddItemToArray(cascades, cascade);
    }
    add_lines(object, "triggers", impact->triggers, form);
    return object;
}

static const char *danger_of(const struct approval_card *card, bool every_row)
{
    if (card->verbs & VERB_DROP)
        return "drop";
    if (card->verbs & VERB_TRUNCATE)
        return "truncate";
    return card->unbounded_write || every_row ? "everyRow" : NULL;
}

/* The written tables stand in the order of all the tables, so one pass tells them apart. */
static struct string_list read_tables(const struct approval_card *card, struct arena *arena)
{
    const struct string_list *written = &card->written_tables;
    struct string_list read = {0};

    for (size_t i = 0, next = 0; i < card->tables.count; i++) {
        if (next < written->count && !strcmp(written->items[next], card->tables.items[i]))
            next++;
        else
            *ARENA_PUSH(arena, read.items, read.count) = card->tables.items[i];
    }
    return read;
}

/* Who asks, and for what kind of write. */
static void add_request(cJSON *object, const struct approval_card *card, enum overview_text form,
                        struct arena *arena)
{
    const char *verbs[VERB_COUNT];
    const char *client =
        card->identity ? arena_printf(arena, "identity %s", card->identity) : "this connection";

    add_line(object, "alias", card->alias, form);
    add_line(object, "application", card->application, form);
    add_line(object, "identity", card->identity, form);
    add_line(object, "kind", card->is_commit ? "commit" : kind_of(card->verbs, arena), form);
    add_lines(object, "verbs", (struct string_list){verbs, verb_names(card->verbs, verbs)}, form);
    add_lines(object, "writtenTables", card->written_tables, form);
    add_line(object, "standingFor", card->scope ? client : NULL, form);
}

static bool add_statement(cJSON *object, const struct approval_card *card, bool every_row,
                          enum overview_text form, struct arena *arena)
{
    add_request(object, card, form, arena);
    add_lines(object, "tables", card->tables, form);
    add_lines(object, "readTables", read_tables(card, arena), form);
    cJSON_AddItemToObject(object, "sql", new_text(card->sql, form, TEXT_KEEP_LINES));
    cJSON_AddBoolToObject(object, "withoutWhere", card->unbounded_write);
    add_line(object, "danger", danger_of(card, every_row), form);
    cJSON_AddBoolToObject(object, "inTransaction", card->in_transaction);
    add_texts(object, "alreadyWritten", card->already_written, form, TEXT_KEEP_LINES);
    cJSON_AddNumberToObject(object, "statement", (double)card->statement);
    return add_parameters(object, card->parameters_json, form);
}

static void add_origin(cJSON *object, struct wire_reader *in, enum overview_text form)
{
    add_line(object, "id", wire_get_string(in), form);
    add_line(object, "session", wire_get_string(in), form);
    add_line(object, "client", wire_get_string(in), form);
}

static bool fill_card(cJSON *object, struct wire_reader *in, enum overview_text form,
                      struct arena *arena)
{
    struct impact impact = {.state = IMPACT_COUNTING};
    struct approval_card card;

    add_origin(object, in, form);
    int64_t waited_ms = (int64_t)wire_get_u64(in);
    struct wire_value counted = wire_get_value(in);
    if (!card_get(in, arena, &card))
        return false;
    if (counted.data &&
        !impact_get(&(struct wire_reader){counted.data, counted.length}, arena, &impact))
        return false;
    if (!add_statement(object, &card, impact.every_row, form, arena))
        return false;
    cJSON_AddItemToObject(object, "impact",
                          card.is_commit ? cJSON_CreateNull() : new_impact(&impact, form));
    add_seconds(object, "waitedSeconds", waited_ms);
    add_seconds(object, "expiresInSeconds", card.timeout_ms - waited_ms);
    return true;
}

static bool fill_decision(cJSON *object, struct wire_reader *in, enum overview_text form,
                          struct arena *arena)
{
    struct approval_card card;

    add_origin(object, in, form);
    add_line(object, "decision", wire_get_string(in), form);
    add_line(object, "decidedBy", wire_get_string(in), form);
    cJSON_AddNumberToObject(object, "time", (double)wire_get_u64(in));
    add_line(object, "answer", card_get_optional(in), form);
    add_line(object, "standingId", card_get_optional(in), form);
    add_line(object, "cause", wire_get_string(in), form);
    add_line(object, "outcome", card_get_optional(in), form);
    add_count(object, "rows", (int64_t)wire_get_u64(in));
    add_line(object, "error", wire_get_string(in), form);
    bool every_row = wire_get_u8(in);
    if (!card_get(in, arena, &card))
        return false;
    cJSON_AddBoolToObject(object, "isCut", card.is_cut);
    return add_statement(object, &card, every_row, form, arena);
}

static bool fill_standing(cJSON *object, struct wire_reader *in, enum overview_text form,
                          struct arena *arena)
{
    struct approval_card card;

    add_origin(object, in, form);
    add_line(object, "decidedBy", wire_get_string(in), form);
    add_seconds(object, "expiresInSeconds", (int64_t)wire_get_u64(in));
    add_count(object, "writes", (int64_t)wire_get_u64(in));
    if (!card_get(in, arena, &card))
        return false;
    add_request(object, &card, form, arena);
    return true;
}

static const struct {
    enum control_message type;
    const char *key;
    bool (*fill)(cJSON *object, struct wire_reader *in, enum overview_text form,
                 struct arena *arena);
} lists[] = {
    {CONTROL_CARD, "cards", fill_card},
    {CONTROL_DECISION, "decisions", fill_decision},
    {CONTROL_STANDING, "standing", fill_standing},
};

void card_json_add_lists(cJSON *overview)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        cJSON_AddArrayToObject(overview, lists[i].key);
}

void card_json_remove_lists(cJSON *overview)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        cJSON_DeleteItemFromObject(overview, lists[i].key);
}

bool card_json_add(cJSON *overview, struct wire_message *message, enum overview_text form)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (message->type != (char)lists[i].type)
            continue;
        cJSON *item = cJSON_CreateObject();
        struct arena arena = {0};

        cJSON_AddItemToArray(cJSON_GetObjectItem(overview, lists[i].key), item);
        bool is_whole = lists[i].fill(item, &message->body, form, &arena);
        arena_free(&arena);
        return is_whole;
    }
    return false;
}
