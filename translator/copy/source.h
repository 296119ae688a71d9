/* Where the data of a COPY FROM STDIN comes from. */
#pragma once

#include "translator/result.h"

enum copy_supply { COPY_SUPPLY_MORE, COPY_SUPPLY_ENDED, COPY_SUPPLY_FAILED };

struct copy_source {
    /* Asks for the data, once the host is ready for it. */
    void (*start)(struct copy_source *source, size_t column_count);
    /* Appends a block of bounded size, which may be empty and may end anywhere. */
    enum copy_supply (*read)(struct copy_source *source, struct buf *block,
                             struct host_error *error);
};
