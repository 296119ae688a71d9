/* An approval card for a terminal. */
#pragma once

#include "proxy/common/overview.h"

/* Prints one of the `cards` of an OVERVIEW_VISIBLE overview. False if it could not be shown whole.
 */
MUST_CHECK bool card_view_print(const cJSON *card, struct fault *fault);
/* The same for its `standing` and its `decisions`. */
MUST_CHECK bool card_view_print_standing(const cJSON *approvals, struct fault *fault);
MUST_CHECK bool card_view_print_history(const cJSON *decisions, struct fault *fault);
/* "UPDATE on orders" */
void card_view_put_summary(struct buf *out, const cJSON *card);
