/* The lists of an overview: `cards`, `decisions` and `standing`. See docs/approvals-json.md.
 */
#pragma once

#include "proxy/common/overview.h"

void card_json_add_lists(cJSON *overview);
void card_json_remove_lists(cJSON *overview);
/* Adds what `message` holds to its list. False unless every part is there: nobody may be asked to
 * approve half a card. */
MUST_CHECK bool card_json_add(cJSON *overview, struct wire_message *message,
                              enum overview_text form);

/* As cJSON_Parse, but an escaped NUL becomes <U+0000>. cJSON would end the string there, and so
 * hide the rest of it from the reader. */
cJSON *card_json_parse(const char *json);
