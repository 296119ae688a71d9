/* An approval card as bytes, the form in which it travels from a session to whoever answers it. */
#pragma once

#include "proxy/gateway/link/link.h"
#include "wire/codec.h"

void card_put(struct buf *out, const struct approval_card *card);
/* Consumes the rest of `in`. The card's text stays in the reader's bytes; its lists are in
 * `arena`. */
MUST_CHECK bool card_get(struct wire_reader *in, struct arena *arena, struct approval_card *card);
