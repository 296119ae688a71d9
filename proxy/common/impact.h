/* Carries the impact of a write from its session to the approver. */
#pragma once

#include "translator/preview/impact.h"
#include "wire/codec.h"

/* A larger impact is sent without its sample. */
enum { MAX_IMPACT_BYTES = 1 << 20 };

void impact_put(struct buf *out, const struct impact *impact);
/* Consumes the rest of `in`. Text stays in the reader's bytes; lists are in `arena`. */
MUST_CHECK bool impact_get(struct wire_reader *in, struct arena *arena, struct impact *impact);
