/* UTF-8 checks, safe display, quoting and the arena. */
#include "unit.h"

#include "base/arena.h"
#include "base/fault.h"
#include "base/text.h"

#include <string.h>

TEST(overlong_surrogate_and_cut_sequences_are_not_utf8)
{
    static const char *const bad[] = {"a\xc0\xaf", "a\xed\xa0\x80", "a\xf4\x90\x80\x80",
                                      "a\xe2\x82", "a\x80"};

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(text_valid_prefix(bad[i], strlen(bad[i])), 1);
    assert_int_equal(text_valid_prefix("é😀", 6), 6);
    assert_int_equal(text_prefix_bytes("é😀x", 7, 2), 6);
}

TEST(what_could_mislead_a_reader_is_spelled_out)
{
    static const char raw[] = "é\033[2J\n\xe2\x80\x8f\xff";
    struct buf out = {0};

    text_put_visible(&out, raw, strlen(raw), TEXT_ONE_LINE);
    assert_string_equal(buf_text(&out), "é<U+001B>[2J <U+200F><0xFF>");
    buf_free(&out);
}

TEST(quotes_inside_quoted_text_are_doubled)
{
    struct buf out = {0};

    buf_put_quoted(&out, "'a'b", '\'');
    assert_string_equal(buf_text(&out), "'''a''b'");
    buf_free(&out);
}

TEST(a_fault_is_utf8_wherever_it_was_cut)
{
    struct fault fault;

    fault_set(&fault, "XX000", "%.3s!", "éé");
    assert_string_equal(fault.message, "é?!");
}

TEST(a_growing_array_keeps_its_items)
{
    struct arena arena = {0};
    size_t *items = NULL, count = 0;

    for (size_t i = 0; i < 100000; i++)
        *ARENA_PUSH(&arena, items, count) += i;
    for (size_t i = 0; i < count; i++)
        assert_int_equal(items[i], i);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlong_surrogate_and_cut_sequences_are_not_utf8),
        cmocka_unit_test(what_could_mislead_a_reader_is_spelled_out),
        cmocka_unit_test(quotes_inside_quoted_text_are_doubled),
        cmocka_unit_test(a_fault_is_utf8_wherever_it_was_cut),
        cmocka_unit_test(a_growing_array_keeps_its_items),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
