/* The lexer, against the rules that each engine was seen to follow. */
#include "unit.h"

#include "base/bounds.h"
#include "base/buf.h"
#include "policy/lexer.h"

#include <string.h>

#define PG DIALECT_POSTGRES
#define MY DIALECT_MYSQL
#define LITE DIALECT_SQLITE
#define TSQL DIALECT_TSQL
#define ANY DIALECT_GENERIC

/* `expected` is each token as its kind's letter and its value, or "refused". */
static void lexes_in(enum dialect dialect, unsigned modes, const char *sql, const char *expected)
{
    static const char *const marks[] = {
        [TOKEN_WORD] = "",      [TOKEN_QUOTED_NAME] = "q:", [TOKEN_STRING] = "s:",
        [TOKEN_NUMBER] = "n:",  [TOKEN_SYMBOL] = "",        [TOKEN_PARAMETER] = "p:",
        [TOKEN_VARIABLE] = "v:"};
    struct arena arena = {0};
    struct buf seen = {0};
    struct tokens tokens;
    struct lex_error error;
    bool lexed = lex_in_modes(dialect, modes, sql, strlen(sql), &arena, &tokens, &error);

    for (size_t at = 0; lexed && at < tokens.count; at++)
        buf_printf(&seen, "%s%s%s", at ? " " : "", marks[tokens.items[at].kind],
                   token_value(&tokens, at, &arena));
    assert_string_equal(lexed ? buf_text(&seen) : "refused", expected);
    assert_int_equal(tokens.items[tokens.count].kind, TOKEN_END);
    buf_free(&seen);
    arena_free(&arena);
}

static void lexes(enum dialect dialect, const char *sql, const char *expected)
{
    lexes_in(dialect, 0, sql, expected);
}

TEST(quotes_follow_the_hosts_sql_mode)
{
    lexes_in(MY, MODE_ANSI_QUOTES, "\"a\\\" 'b\\'' \"c\"\"\" `d`", "q:a\\ s:b' q:c\" q:d");
    lexes_in(MY, MODE_ANSI_QUOTES, "@\"a\\\" b", "v:@\"a\\\" b");
    lexes_in(MY, MODE_NO_BACKSLASH_ESCAPES, "'a\\' \"b\\\" N'\\' E'\\''", "s:a\\ s:b\\ s:\\ s:'");
    lexes_in(MY, MODE_NO_BACKSLASH_ESCAPES, "@'a\\' b", "v:@'a\\' b");
}

TEST(a_hint_that_sets_a_variable_is_refused_where_it_would_work)
{
    lexes_in(MY, MODE_SETTING_HINTS, "a /*+ BKA(t) set_var(sql_mode = '') */", "refused");
    lexes_in(MY, MODE_SETTING_HINTS, "a /*+ BKA(t) */ /* SET_VAR */ b", "a b");
    lexes(MY, "a /*+ SET_VAR(sql_mode = '') */", "a");
}

TEST(block_comments_nest_only_in_postgres_and_tsql)
{
    lexes(PG, "a /* /* */ b */ c", "a c");
    lexes(TSQL, "a /* /* */ b */ c", "a c");
    lexes(MY, "a /* /* */ b", "a b");
    lexes(LITE, "a /* /* */ b", "a b");
    lexes(PG, "a /*/ ' */ b", "a b");
}

TEST(only_sqlite_lets_a_comment_stay_open)
{
    lexes(LITE, "a /* b", "a");
    lexes(MY, "a /* b", "refused");
    lexes(PG, "a /* /* */", "refused");
}

TEST(comments_that_mysql_runs_are_refused)
{
    lexes(MY, "a /*!50000 b */", "refused");
    lexes(MY, "a /*M! b */", "refused");
    lexes(PG, "a /*! b */", "a");
    lexes(LITE, "a /*! b */", "a");
}

TEST(line_comments_start_and_end_by_engine)
{
    lexes(MY, "5 --1", "n:5 - - n:1");
    lexes(MY, "5 --\t1", "n:5");
    lexes(PG, "5 --1", "n:5");
    lexes(PG, "a -- b\rc", "a c");
    lexes(MY, "a -- b\rc\nd", "a d");
    lexes(LITE, "a -- b\rc\nd", "a d");
    lexes(MY, "a # b", "a");
    lexes(PG, "a # b", "a # b");
    lexes(TSQL, "a #b", "a #b");
    lexes(LITE, "a # b", "refused");
}

TEST(a_backslash_escapes_in_mysql_and_in_e_strings)
{
    lexes(MY, "'a\\' b\\n\\%' \"c\\\"\"", "s:a' b\n\\% s:c\"");
    lexes(PG, "'a\\' b", "s:a\\ b");
    lexes(LITE, "'a\\' 'it''s'", "s:a\\ s:it's");
    lexes(PG, "E'\\'\\\\\\t\\101\\x42\\u00e9\\ud83d\\ude00\\q'", "s:'\\\tAB\u00e9\U0001F600q");
    lexes(TSQL, "e'\\'' N'\\'", "s:' s:\\");
    lexes(PG, "E'\\0' E'\\ud83d'", "s:\xFF s:\xFF");
}

TEST(dollars_quote_only_in_postgres)
{
    lexes(PG, "$a$ $$ ' $a$ $$$$ a$b$ $12", "s: $$ '  s: a$b$ p:$12");
    lexes(PG, "$a$x$b$", "refused");
    lexes(MY, "$a$x$a$", "$a$x$a$");
    lexes(LITE, "$a$x$a$", "refused");
}

TEST(postgres_names_are_decoded_folded_and_cut)
{
    lexes(PG, "Ab \"Ab\"\"\" U&\"s\\0065\\+000063ret\"", "ab q:Ab\" q:secret");
    lexes(PG, "U&\"s!0065!!\" UESCAPE '!'", "q:se! uescape s:!");
    lexes(PG, "a2345678901234567890123456789012345678901234567890123456789012\u00e9",
          "a2345678901234567890123456789012345678901234567890123456789012");
}

TEST(names_are_quoted_by_engine)
{
    lexes(LITE, "[a b] `c``d` \"e\"", "q:a b q:c`d q:e");
    lexes(TSQL, "[a]]b] \"c\"", "q:a]b q:c");
    lexes(MY, "`a\\` \"b\"", "q:a\\ s:b");
    lexes(MY, "[a]", "refused");
    lexes(PG, "a[1]", "a [ n:1 ]");
}

TEST(mysql_ends_a_number_before_a_keyword)
{
    lexes(MY, "1e0from 1.from .5from \\Nfrom", "n:1e0 from n:1. from n:.5 from n:\\N from");
    lexes(MY, "1from 1efrom 0x1from 0x1F", "1from 1efrom 0x1from n:0x1F");
    lexes(MY, "t.1e0from `t`.1e0from", "t . 1e0from q:t n:.1e0 from");
    lexes(LITE, "0x1union", "refused");
    lexes(TSQL, "1eexec", "refused");
    lexes(PG, "1from", "refused");
}

TEST(odd_spaces_separate_words_or_are_refused)
{
    lexes(MY, "a\vb", "a b");
    lexes(LITE, "a \uFEFFb", "a b");
    lexes(TSQL, "from\u00A0t", "refused");
    lexes(TSQL, "\u00A31from", "refused");
    lexes(TSQL, "a\x01", "refused");
    lexes(TSQL, "\u00e9t\u00e9 \u540d\u524d", "\u00e9t\u00e9 \u540d\u524d");
}

TEST(what_odbc_drivers_rewrite_is_refused)
{
    for (int dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        lexes((enum dialect)dialect, "{fn now()}", "refused");
        lexes((enum dialect)dialect, "'{a}?'", "s:{a}?");
    }
    lexes(LITE, "[sec{}ret]", "refused");
    lexes(PG, "E'a'\n'\\''", "refused");
    lexes(PG, "E'a' -- b\n'c'", "refused");
    lexes(PG, "E'a'\n'\\x62'''\r''", "s:ab'");
}

TEST(only_dollar_parameters_are_parameters)
{
    lexes(LITE, "$1, $2::int", "p:$1 , p:$2 :: int");
    lexes(PG, "a ?| b", "a ?| b");
    lexes(MY, "@a.b @@session.c @`d e`", "v:@a.b v:@@session.c v:@`d e`");
    static const char *const markers[] = {"?",  "?1",  ":a",    "@a",    "$a",
                                          "$0", "$1a", "$1(a)", "$65536"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        lexes(LITE, markers[i], "refused");
    lexes(MY, "?", "refused");
    lexes(TSQL, "$1.50", "refused");
}

TEST(postgres_operators_stop_at_comments_and_signs)
{
    lexes(PG, "a=-1 @-b *--c", "a = - n:1 @- b *");
    lexes(PG, "a->>/**/b::c", "a ->> b :: c");
    lexes(PG, "++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++", "refused");
}

TEST(generic_refuses_what_engines_read_differently)
{
    static const char *const disputed[] = {
        "/* /* */ */", "/*! a */", "a # b",    "5 --1", "-- a\rb", "'a\\''",
        "\"a\\\"\"",   "$a$x$a$",  "[a]",      "`a`",   "q'[']'",  "U&\"a\"",
        "1e0from",     "a // b",   "'a'\n'b'", "\\N",   "a\u3000b"};

    for (size_t i = 0; i < COUNT_OF(disputed); i++)
        lexes(ANY, disputed[i], "refused");
    lexes(ANY, "v$a -- b\r\n'c\\d''' \"e\" /* f */", "v$a s:c\\d' q:e");
}

TEST(nesting_is_limited_and_the_error_has_its_place)
{
    char sql[MAX_NESTING + 1];
    struct arena arena = {0};
    struct tokens tokens;
    struct lex_error error;

    memset(sql, '(', sizeof sql);
    assert_true(lex(PG, sql, MAX_NESTING, &arena, &tokens, &error));
    assert_false(lex(PG, sql, sizeof sql, &arena, &tokens, &error));
    assert_int_equal(error.reason, REASON_LIMIT_EXCEEDED);
    assert_int_equal(error.offset, MAX_NESTING);
    assert_int_equal(tokens.count, MAX_NESTING);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(block_comments_nest_only_in_postgres_and_tsql),
        cmocka_unit_test(only_sqlite_lets_a_comment_stay_open),
        cmocka_unit_test(comments_that_mysql_runs_are_refused),
        cmocka_unit_test(line_comments_start_and_end_by_engine),
        cmocka_unit_test(quotes_follow_the_hosts_sql_mode),
        cmocka_unit_test(a_hint_that_sets_a_variable_is_refused_where_it_would_work),
        cmocka_unit_test(a_backslash_escapes_in_mysql_and_in_e_strings),
        cmocka_unit_test(dollars_quote_only_in_postgres),
        cmocka_unit_test(postgres_names_are_decoded_folded_and_cut),
        cmocka_unit_test(names_are_quoted_by_engine),
        cmocka_unit_test(mysql_ends_a_number_before_a_keyword),
        cmocka_unit_test(odd_spaces_separate_words_or_are_refused),
        cmocka_unit_test(what_odbc_drivers_rewrite_is_refused),
        cmocka_unit_test(only_dollar_parameters_are_parameters),
        cmocka_unit_test(postgres_operators_stop_at_comments_and_signs),
        cmocka_unit_test(generic_refuses_what_engines_read_differently),
        cmocka_unit_test(nesting_is_limited_and_the_error_has_its_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
