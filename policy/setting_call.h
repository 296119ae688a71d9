/* A call of set_config that is another spelling of SET. Levee runs it; the host never sees it. */
#pragma once

#include "policy/facts.h"
#include "policy/settings.h"

/* A constant, or a parameter. */
struct setting_argument {
    const char *text;   /* NULL for SQL's NULL, and for a parameter */
    unsigned parameter; /* the n of $n, or 0 */
};

struct setting_call {
    struct span span;
    /* SETTING_COUNT for a name that pg_settings is asked for and does not list. */
    enum setting setting;
    struct setting_argument value, local;
};

/* Whether `function` is a whole item of a plain SELECT's list, has constants or parameters as its
 * arguments, and names a setting that SET may change. */
MUST_CHECK bool setting_call_read(const struct statement *statement,
                                  const struct function_ref *function, struct arena *arena,
                                  struct setting_call *call);
