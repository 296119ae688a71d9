/* One use of a statement. */
#pragma once

#include "translator/host.h"

struct call {
    const struct statement *statement;
    const struct parameter *parameters;
    size_t parameter_count;
    const struct columns *described; /* as in struct host_request, and so is `plan` */
    struct host_plan **plan;
    const char *detail; /* for its audit record, or NULL */
    bool pipelined;     /* more may follow before the Sync */
    bool in_parts;      /* the client may never read as far as the cap */
};
