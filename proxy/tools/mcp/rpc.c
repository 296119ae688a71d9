/* Reads and writes JSON-RPC messages. */
#include "proxy/tools/mcp/rpc.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

struct scan {
    const char *at;
    bool cut;
};

static void skip_string(struct scan *scan)
{
    const char *at = scan->at + 1;

    while (*(at += strcspn(at, "\"\\")) == '\\') {
        char digits[5] = "";
        if (at[1] == 'u') {
            snprintf(digits, sizeof digits, "%.4s", at + 2);
            scan->cut |= strspn(digits, "0123456789abcdefABCDEF") < 4 || !strcmp(digits, "0000");
        }
        at += at[1] ? 2 : 1;
    }
    scan->at = *at ? at + 1 : at;
}

/* Moves to the next number in text that is known to parse, or to its end. */
static void find_number(struct scan *scan)
{
    while (*(scan->at += strcspn(scan->at, "\"-0123456789")) == '"')
        skip_string(scan);
}

/* The tree holds its numbers in the order of the text. cJSON has bounded the depth. */
static void restore_numbers(cJSON *item, struct scan *scan)
{
    for (; item; item = item->next) {
        if (cJSON_IsNumber(item)) {
            find_number(scan);
            size_t length = strspn(scan->at, "+-.0123456789eE");
            item->type = cJSON_Raw;
            item->valuestring = memcpy(memory_alloc(length + 1), scan->at, length);
            scan->at += length;
        }
        restore_numbers(item->child, scan);
    }
}

cJSON *rpc_parse(const char *line, size_t length, bool *cut)
{
    struct scan scan = {line, false};
    bool is_text = strlen(line) == length && text_valid_prefix(line, length) == length;
    cJSON *message = is_text ? cJSON_ParseWithOpts(line, NULL, true) : NULL;

    if (message) {
        restore_numbers(message, &scan);
        find_number(&scan);
    }
    *cut = scan.cut;
    return message;
}

const cJSON *rpc_member(const cJSON *object, const char *key)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);

    return cJSON_IsNull(member) ? NULL : member;
}

const char *rpc_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(rpc_member(object, key));
}

static cJSON *new_message(void)
{
    cJSON *message = cJSON_CreateObject();

    cJSON_AddStringToObject(message, "jsonrpc", "2.0");
    return message;
}

static void send_message(cJSON *message)
{
    char *text = cJSON_PrintUnformatted(message);

    flockfile(stdout);
    puts(text);
    fflush(stdout);
    funlockfile(stdout);
    cJSON_free(text);
    cJSON_Delete(message);
}

static void send_response(const cJSON *id, const char *key, cJSON *body)
{
    cJSON *message = new_message();

    cJSON_AddItemToObject(message, "id", id ? cJSON_Duplicate(id, false) : cJSON_CreateNull());
    cJSON_AddItemToObject(message, key, body);
    send_message(message);
}

void rpc_send_result(const cJSON *id, cJSON *result)
{
    send_response(id, "result", result);
}

void rpc_send_error(const cJSON *id, enum rpc_error code, const char *message)
{
    cJSON *error = cJSON_CreateObject();

    cJSON_AddNumberToObject(error, "code", code);
    cJSON_AddStringToObject(error, "message", message);
    send_response(id, "error", error);
}

void rpc_send_notification(const char *method, cJSON *params)
{
    cJSON *message = new_message();

    cJSON_AddStringToObject(message, "method", method);
    cJSON_AddItemToObject(message, "params", params);
    send_message(message);
}
