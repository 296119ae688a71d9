/* Runs --notify-command for each card that a person has to answer. */
#pragma once

#include "proxy/common/card.h"

/* Returns at once. A failure is logged, and changes nothing for the card. */
void notify_card(const char *id, const struct approval_card *card);
