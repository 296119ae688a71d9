/* What differs between engines in how they split SQL into tokens. */
#pragma once

#include "policy/terms.h"

enum lexical_rule {
    NESTED_COMMENTS = 1 << 0,
    OPEN_COMMENTS = 1 << 1,       /* the end of the text closes a comment */
    EXECUTED_COMMENTS = 1 << 2,   /* one that starts with ! or M! runs */
    HASH_COMMENTS = 1 << 3,       /* # starts one */
    DASHES_NEED_SPACE = 1 << 4,   /* 5 --1 is 6 */
    RETURN_ENDS_COMMENT = 1 << 5, /* a lone CR ends a line */
    BACKSLASH_ESCAPES = 1 << 6,
    DOLLAR_STRINGS = 1 << 7,
    UNICODE_QUOTES = 1 << 8,    /* U&'' and U&"" */
    CONTINUED_STRINGS = 1 << 9, /* two strings with a line break between them are one */
    OPERATOR_RUNS = 1 << 10,    /* any run of operator characters is one operator */
    NUMERIC_NAMES = 1 << 11,    /* 1st is a name, but 1e0from is a number and a word */
    NULL_ESCAPE = 1 << 12,      /* \N */
    BOM_IS_SPACE = 1 << 13,
    PLAIN_LETTERS = 1 << 14,    /* other non-ASCII characters may be spaces or currency signs */
    DOUBLED_BRACKETS = 1 << 15, /* ]] inside [name] */
    /* The engine is unknown, so what two engines would read differently is refused. */
    PORTABLE_ONLY = 1 << 16,
    QUOTED_VARIABLES = 1 << 17, /* @'name' */
    SETTING_HINTS = 1 << 18,    /* a comment that starts with + may hold SET_VAR() */
};

struct lexical_rules {
    unsigned flags;
    /* Beyond letters, digits and the underscore. */
    const char *word_starts, *word_parts;
    const char *string_quotes, *name_quotes;
    const char *string_prefixes; /* drivers send E'' to any host, so every dialect has that one */
    const char *symbols;
    const char *markers;         /* start the engine's own parameters */
    const char *variable_parts;  /* of @name; NULL if the engine has no variables */
    const char *unsafe_in_names; /* an ODBC driver would rewrite these inside a quoted name */
};

/* `modes` are bits of enum sql_mode. */
struct lexical_rules lexical_rules_of(enum dialect dialect, unsigned modes);
