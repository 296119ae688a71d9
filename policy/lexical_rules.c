/* Each engine's row. Those of PostgreSQL, MariaDB, MySQL and SQLite are confirmed on the engine. */
#include "policy/lexical_rules.h"

#include "policy/lexer.h"

#define COMMON_SYMBOLS "(),;.+-*/%<>=!~&|"

static const struct lexical_rules rules_by_dialect[DIALECT_COUNT] = {
    [DIALECT_POSTGRES] = {.flags = NESTED_COMMENTS | RETURN_ENDS_COMMENT | DOLLAR_STRINGS |
                                   UNICODE_QUOTES | CONTINUED_STRINGS | OPERATOR_RUNS,
                          .word_parts = "$",
                          .string_quotes = "'",
                          .name_quotes = "\"",
                          .string_prefixes = "enbx",
                          .symbols = COMMON_SYMBOLS "^:[]@#`?"},
    [DIALECT_SQLITE] = {.flags = OPEN_COMMENTS | BOM_IS_SPACE,
                        .word_parts = "$",
                        .string_quotes = "'",
                        .name_quotes = "\"`[",
                        .string_prefixes = "ex",
                        .symbols = COMMON_SYMBOLS,
                        .markers = "?:@$#",
                        .unsafe_in_names = "{}"},
    [DIALECT_MYSQL] = {.flags = EXECUTED_COMMENTS | HASH_COMMENTS | DASHES_NEED_SPACE |
                                BACKSLASH_ESCAPES | NUMERIC_NAMES | NULL_ESCAPE | QUOTED_VARIABLES,
                       .word_starts = "$",
                       .word_parts = "$",
                       .string_quotes = "'\"",
                       .name_quotes = "`",
                       .string_prefixes = "enbx",
                       .symbols = COMMON_SYMBOLS "^:",
                       .markers = "?",
                       .variable_parts = "$."},
    [DIALECT_TSQL] = {.flags =
                          NESTED_COMMENTS | RETURN_ENDS_COMMENT | PLAIN_LETTERS | DOUBLED_BRACKETS,
                      .word_starts = "#$",
                      .word_parts = "#$@",
                      .string_quotes = "'",
                      .name_quotes = "\"[",
                      .string_prefixes = "en",
                      .symbols = COMMON_SYMBOLS "^:",
                      .markers = "?",
                      .variable_parts = "#$@"},
    [DIALECT_GENERIC] = {.flags =
                             PORTABLE_ONLY | EXECUTED_COMMENTS | CONTINUED_STRINGS | PLAIN_LETTERS,
                         .word_parts = "$",
                         .string_quotes = "'",
                         .name_quotes = "\"",
                         .string_prefixes = "enx",
                         .symbols = COMMON_SYMBOLS "^:",
                         .markers = "?",
                         .variable_parts = "$",
                         .unsafe_in_names = "{}'"},
};

struct lexical_rules lexical_rules_of(enum dialect dialect, unsigned modes)
{
    struct lexical_rules rules = rules_by_dialect[dialect];

    if (modes & MODE_ANSI_QUOTES) {
        rules.string_quotes = "'";
        rules.name_quotes = "`\"";
    }
    if (modes & MODE_NO_BACKSLASH_ESCAPES)
        rules.flags &= ~(unsigned)BACKSLASH_ESCAPES;
    if (modes & MODE_SETTING_HINTS)
        rules.flags |= SETTING_HINTS;
    return rules;
}

bool lex_backslash_escapes(enum dialect dialect, unsigned modes)
{
    return lexical_rules_of(dialect, modes).flags & BACKSLASH_ESCAPES;
}

bool lex_is_plain_letter(uint32_t code_point)
{
    /* Latin, Greek, Cyrillic, Hebrew, Arabic, Thai, kana, Han and Hangul. Full-width forms are left
     * out: SQL Server's usual collations take them for ASCII. */
    static const uint32_t ranges[][2] = {
        {0xC0, 0xD6},     {0xD8, 0xF6},     {0xF8, 0x17E},    {0x1A0, 0x1B0},   {0x218, 0x21B},
        {0x388, 0x3CE},   {0x400, 0x481},   {0x490, 0x4F5},   {0x5D0, 0x5EA},   {0x621, 0x63A},
        {0x641, 0x64A},   {0xE01, 0xE3A},   {0xE40, 0xE4E},   {0x1E00, 0x1EF9}, {0x3041, 0x3096},
        {0x30A1, 0x30FA}, {0x30FC, 0x30FE}, {0x4E00, 0x9FA5}, {0xAC00, 0xD7A3},
    };

    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code_point >= ranges[i][0] && code_point <= ranges[i][1])
            return true;
    return false;
}
