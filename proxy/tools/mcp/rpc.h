/* JSON-RPC 2.0 messages, one a line, with every number kept as it was written. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>

enum rpc_error {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603,
};

/* NULL unless `line`, which ends with a NUL, is JSON in UTF-8. Numbers become cJSON_Raw items,
 * since a double holds neither every 64-bit integer nor a decimal. `*cut` tells that a string held
 * \u0000 or a bad \u escape, where cJSON silently ends it. */
cJSON *rpc_parse(const char *line, size_t length, bool *cut);

/* NULL if it is absent or null. */
const cJSON *rpc_member(const cJSON *object, const char *key);
/* NULL unless it is a string. */
const char *rpc_text(const cJSON *object, const char *key);

/* These write to stdout, from any thread, and consume `result` and `params`. `id` may be NULL. */
void rpc_send_result(const cJSON *id, cJSON *result);
void rpc_send_error(const cJSON *id, enum rpc_error code, const char *message);
void rpc_send_notification(const char *method, cJSON *params);
