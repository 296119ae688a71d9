/* The protections that each alias's host lacks, as its latest session found them. */
#pragma once

#include "translator/protection.h"
#include "wire/codec.h"

/* Takes the body of a LINK_LACKS, and logs each lack once. False if it is malformed. */
MUST_CHECK bool lacks_note(const char *alias, struct wire_reader body);
/* Why `alias` lacks it. NULL if it does not, or if no session has reached its host yet. */
const char *lacks_reason(const char *alias, enum protection protection);
