/* The tools of `levee mcp`. They are plain clients of the proxy, and enforce nothing. */
#pragma once

#include "proxy/tools/mcp/call.h"

struct tool {
    const char *name, *title, *description;
    const char *input_schema, *output_schema; /* JSON */
    bool read_only;
    /* Fills in `answer`, or fails with call->fault. The arguments fit `input_schema`. */
    bool (*run)(struct call *call, cJSON *answer);
};

const struct tool *tools_find(const char *name);
/* The results of tools/list and tools/call, which the caller owns. */
cJSON *tools_list(void);
cJSON *tools_call(const struct tool *tool, struct call *call);

/* The `run` of each. */
bool tool_list_aliases(struct call *call, cJSON *answer);
bool tool_describe_schema(struct call *call, cJSON *answer);
bool tool_query(struct call *call, cJSON *answer);
bool tool_execute(struct call *call, cJSON *answer);
