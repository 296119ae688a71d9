/*
 * Writes a record as a line of JSON, and finds the frame of one. This runs twice a statement, so
 * it writes straight into a buffer that is kept, instead of building a tree with cJSON.
 */
#include "audit/line.h"

#include "base/text.h"

#include <cJSON.h>
#include <string.h>
#include <time.h>

enum {
    SQL_CHARACTERS = 500,
    /* An engine may quote a whole value in an error, and a client picks the values. */
    TEXT_CHARACTERS = 65536,
    NUMBER_DIGITS = 20,
};

#define PUT_LITERAL(out, literal) buf_put((out), (literal), sizeof(literal) - 1)
#define HASH_KEY ",\"hash\":\""

static const char *const event_names[] = {
    [AUDIT_CONNECT] = "connect",     [AUDIT_DISCONNECT] = "disconnect",
    [AUDIT_STATEMENT] = "statement", [AUDIT_RESULT] = "result",
    [AUDIT_METADATA] = "metadata",   [AUDIT_APPROVAL] = "approval",
    [AUDIT_POLICY] = "policy",       [AUDIT_TRAIL] = "trail",
    [AUDIT_LOOKUP] = "lookup",       [AUDIT_OPERATOR] = "operator",
};

/* Beyond what JSON demands: whatever could drive a terminal or reorder the text on it. */
static bool needs_escape(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7F && code_point <= 0x9F) ||
           (code_point >= 0x2028 && code_point <= 0x202E) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

/* Appends one character and returns its length. A byte that is not UTF-8 becomes U+FFFD. */
static size_t put_character(struct buf *out, const char *text, size_t length)
{
    uint32_t code_point = 0;
    size_t size = text_decode(text, length, &code_point);

    if (size == 0) {
        PUT_LITERAL(out, "\\ufffd");
        return 1;
    }
    if (code_point == '\n')
        PUT_LITERAL(out, "\\n");
    else if (code_point == '\t')
        PUT_LITERAL(out, "\\t");
    else if (needs_escape(code_point))
        buf_printf(out, "\\u%04x", code_point);
    else
        buf_put(out, text, size);
    return size;
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Appends at most `characters` as a JSON string, and returns how many bytes of `text` they took. */
static size_t put_string(struct buf *out, const char *text, size_t length, size_t characters)
{
    size_t at = 0;

    buf_putc(out, '"');
    while (at < length && characters) {
        size_t run = 0, most = length - at < characters ? length - at : characters;
        while (run < most && is_plain(text[at + run]))
            run++;
        buf_put(out, text + at, run);
        at += run;
        characters -= run;
        if (run == most)
            break;
        if (text[at] == '"' || text[at] == '\\')
            buf_putc(out, '\\');
        at += put_character(out, text + at, length - at);
        characters--;
    }
    buf_putc(out, '"');
    return at;
}

static void put_key(struct buf *out, const char *key)
{
    size_t length = strlen(key);
    char *room = buf_reserve(out, length + 4);

    if (room) {
        mempcpy(mempcpy(mempcpy(room, ",\"", 2), key, length), "\":", 2);
        out->length += length + 4;
    }
}

/* These two write backwards, up to `end`, and return the new start. */
static char *prepend(char *end, const char *text)
{
    size_t length = strlen(text);

    return memcpy(end - length, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
}

static char *prepend_number(char *end, uint64_t value, int least_digits)
{
    while (least_digits-- > 0 || value) {
        *--end = (char)('0' + value % 10);
        value /= 10;
    }
    return end;
}

void line_put_number(struct line *line, const char *key, uint64_t value)
{
    char digits[NUMBER_DIGITS], *end = digits + sizeof digits;
    const char *start = prepend_number(end, value, 1);

    put_key(&line->text, key);
    buf_put(&line->text, start, (size_t)(end - start));
}

void line_put_text(struct line *line, const char *key, const char *value)
{
    if (value) {
        put_key(&line->text, key);
        put_string(&line->text, value, strlen(value), TEXT_CHARACTERS);
    }
}

static void put_list(struct buf *out, const char *key, const char *const *items, size_t count)
{
    put_key(out, key);
    buf_putc(out, '[');
    for (size_t i = 0; i < count; i++) {
        if (i)
            buf_putc(out, ',');
        put_string(out, items[i], strlen(items[i]), TEXT_CHARACTERS);
    }
    buf_putc(out, ']');
}

static void put_hash(struct buf *out, const char *key, const char *hex)
{
    put_key(out, key);
    buf_putc(out, '"');
    buf_put(out, hex, DIGEST_DIGITS);
    buf_putc(out, '"');
}

static bool put_sql(struct line *line, const struct audit_record *record, struct digest *digest)
{
    char hex[DIGEST_DIGITS + 1];

    if (!digest_plain(digest, record->sql, record->sql_length, hex))
        return false;
    put_key(&line->text, "sql");
    size_t taken = put_string(&line->text, record->sql, record->sql_length, SQL_CHARACTERS);
    /* A look-up runs none of the text, and the statement's own record follows it. */
    if (taken < record->sql_length && record->event != AUDIT_LOOKUP) {
        put_key(&line->text, "sqlRest");
        put_string(&line->text, record->sql + taken, record->sql_length - taken, SIZE_MAX);
    }
    if (taken < record->sql_length)
        line_put_number(line, "sqlBytes", record->sql_length);
    put_hash(&line->text, "sqlSha256", hex);
    return true;
}

/* Printed anew, so that no caller can break the line; what is not JSON is kept as a string. */
static void put_parameters(struct buf *out, const char *json)
{
    cJSON *tree = cJSON_ParseWithOpts(json, NULL, true);
    char *printed = tree ? cJSON_PrintUnformatted(tree) : NULL;

    put_key(out, "parameters");
    if (printed) {
        for (size_t at = 0, length = strlen(printed); at < length;)
            at += put_character(out, printed + at, length - at);
    } else {
        put_string(out, json, strlen(json), SIZE_MAX);
    }
    cJSON_free(printed);
    cJSON_Delete(tree);
}

static void put_result(struct line *line, const struct audit_result *result)
{
    line_put_number(line, "rows", result->rows);
    line_put_number(line, "bytes", result->bytes);
    put_key(&line->text, "truncated");
    buf_puts(&line->text, result->truncated ? "true" : "false");
    line_put_number(line, "durationUs",
                    result->duration_us > 0 ? (uint64_t)result->duration_us : 0);
    line_put_text(line, "sqlstate", result->sqlstate);
}

bool line_begin(struct line *line, const struct audit_record *record, struct digest *digest)
{
    struct buf *out = &line->text;
    bool names_objects = record->event == AUDIT_STATEMENT || record->event == AUDIT_METADATA;

    /* Room for the frame's start, which is known only under the lock. */
    buf_clear(out);
    if (!buf_reserve(out, LINE_START_BYTES))
        return false;
    out->length = LINE_START_BYTES;

    line_put_text(line, "event", event_names[record->event]);
    line_put_text(line, "alias", record->alias);
    line_put_text(line, "session", record->session);
    line_put_text(line, "client", record->client);
    line_put_text(line, "identity", record->identity);
    line_put_text(line, "user", record->user);
    line_put_text(line, "application", record->application);
    if (record->statement)
        line_put_number(line, "statement", record->statement);
    line_put_text(line, "decision", record->decision);
    line_put_text(line, "reason", record->reason);
    if (names_objects || record->verb_count)
        put_list(out, "verbs", record->verbs, record->verb_count);
    if (names_objects || record->table_count)
        put_list(out, "tables", record->tables, record->table_count);
    if (record->resolved_table_count)
        put_list(out, "resolvedTables", record->resolved_tables, record->resolved_table_count);
    if (record->hiding_count)
        put_list(out, "hiding", record->hiding, record->hiding_count);
    if (record->sql && !put_sql(line, record, digest))
        return false;
    if (record->result)
        put_result(line, record->result);
    line_put_text(line, "approvalId", record->approval_id);
    line_put_text(line, "decidedBy", record->decided_by);
    if (record->parameters_json)
        put_parameters(out, record->parameters_json);
    line_put_text(line, "policySha256", record->policy_sha256);
    line_put_text(line, "detail", record->detail);
    return !out->failed;
}

static void put_frame_start(struct line *line, uint64_t seq)
{
    struct timespec now;
    struct tm utc;

    clock_gettime(CLOCK_REALTIME, &now);
    if (now.tv_sec != line->second && gmtime_r(&now.tv_sec, &utc)) {
        strftime(line->second_text, sizeof line->second_text, "%Y-%m-%dT%H:%M:%S.", &utc);
        line->second = now.tv_sec;
    }
    char *at = prepend(line->text.data + LINE_START_BYTES, "Z\"");
    at = prepend_number(at, (uint64_t)now.tv_nsec / 1000, 6);
    at = prepend(prepend(at, line->second_text), ",\"time\":\"");
    at = prepend(prepend_number(at, seq, 1), ",\"seq\":");
    at = prepend(prepend_number(at, LINE_VERSION, 1), "{\"v\":");
    line->start = (size_t)(at - line->text.data);
}

bool line_seal(struct line *line, uint64_t seq, const char *prev, struct digest *digest, char *hash)
{
    struct buf *out = &line->text;

    put_frame_start(line, seq);
    if (digest->keyed)
        line_put_text(line, "key", digest->key_id);
    put_hash(out, "prev", prev);
    if (!digest_chain(digest, out->data + line->start, out->length - line->start, hash))
        return false;
    put_hash(out, "hash", hash);
    PUT_LITERAL(out, "}\n");
    return !out->failed;
}

/* Consumes `key` and the number after it. */
static bool get_number(const char **at, const char *end, const char *key, uint64_t *value)
{
    size_t length = strlen(key), digits = 0;

    if ((size_t)(end - *at) < length || memcmp(*at, key, length))
        return false;
    *value = 0;
    for (*at += length; *at < end && **at >= '0' && **at <= '9'; ++*at, digits++)
        *value = *value * 10 + (uint64_t)(**at - '0');
    return digits > 0 && digits < NUMBER_DIGITS;
}

/* Takes `key`, `digits` hex digits and a quote off the end of `text`. */
static bool get_last_hex(const char *text, size_t *length, const char *key, size_t digits,
                         char *hex)
{
    size_t key_length = strlen(key), size = key_length + digits + 1;

    if (*length < size || text[*length - 1] != '"' ||
        memcmp(text + *length - size, key, key_length))
        return false;
    *length -= size;
    *(char *)mempcpy(hex, text + *length + key_length, digits) = '\0';
    return strspn(hex, "0123456789abcdef") == digits;
}

bool line_parse_frame(const char *start, size_t start_length, const char *end, size_t end_length,
                      struct line_frame *frame)
{
    const char *at = start;

    if (!get_number(&at, start + start_length, "{\"v\":", &frame->version) ||
        !get_number(&at, start + start_length, ",\"seq\":", &frame->seq) || end_length == 0 ||
        end[--end_length] != '}' ||
        !get_last_hex(end, &end_length, HASH_KEY, DIGEST_DIGITS, frame->hash) ||
        !get_last_hex(end, &end_length, ",\"prev\":\"", DIGEST_DIGITS, frame->prev))
        return false;
    if (!get_last_hex(end, &end_length, ",\"key\":\"", DIGEST_KEY_ID_DIGITS, frame->key_id))
        frame->key_id[0] = '\0';
    return true;
}

size_t line_hashed_length(size_t length)
{
    return length - strlen(HASH_KEY) - DIGEST_DIGITS - strlen("\"}");
}

bool line_is_torn(const char *end, size_t length)
{
    size_t size = strlen(LINE_TORN_MARK);

    return length >= size && !memcmp(end + length - size, LINE_TORN_MARK, size);
}

bool line_is_note(const char *text, size_t length)
{
    static const char event[] = "Z\",\"event\":\"trail\"";
    size_t most = LINE_START_BYTES + sizeof event;

    return memmem(text, length < most ? length : most, event, strlen(event)) != NULL;
}
