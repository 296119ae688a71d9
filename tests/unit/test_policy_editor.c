/* Edits nest or refuse, never fuse tokens, and every kept byte traces back to the client's. */
#include "unit.h"

#include "policy/editor.h"

#include <stdlib.h>
#include <string.h>

static struct arena arena;

static struct editor editing(const char *text)
{
    return (struct editor){{text, strlen(text)}, &arena};
}

static struct sql_text applied(struct editor *editor)
{
    struct sql_text edited;

    assert_true(editor_apply(editor, &edited));
    assert_int_equal(edited.length, strlen(edited.text));
    return edited;
}

TEST(edits_nest_in_any_order)
{
    struct editor editor = editing("a + b");

    editor_insert(&editor, 5, " LIMIT 1");
    editor_replace(&editor, (struct span){4, 1}, "c");
    editor_wrap(&editor, (struct span){4, 1}, "g(", ")");
    editor_wrap(&editor, (struct span){0, 5}, "[", "]");
    editor_wrap(&editor, (struct span){0, 5}, "f(", ")");
    editor_insert(&editor, 0, "SELECT ");
    assert_string_equal(applied(&editor).text, "SELECT [f(a + g(c))] LIMIT 1");
}

TEST(overlapping_edits_are_refused)
{
    static const struct {
        struct span first, second;
        bool wraps;
    } cases[] = {
        {{0, 3}, {2, 3}, true},  {{0, 3}, {2, 3}, false}, {{0, 3}, {0, 3}, false},
        {{0, 5}, {2, 1}, false}, {{0, 5}, {2, 0}, false}, {{0, 1}, {4, 2}, false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct editor editor = editing("a + b");
        struct sql_text edited;

        if (cases[i].wraps)
            editor_wrap(&editor, cases[i].first, "(", ")");
        else
            editor_replace(&editor, cases[i].first, "x");
        editor_replace(&editor, cases[i].second, "y");
        assert_false(editor_apply(&editor, &edited));
    }
}

TEST(an_edit_fuses_no_tokens_and_starts_no_comment)
{
    struct editor editor = editing("x-$1/$2,e(1)'a'");

    editor_replace(&editor, (struct span){2, 2}, "-1");
    editor_replace(&editor, (struct span){5, 2}, "*");
    editor_replace(&editor, (struct span){9, 3}, "");
    assert_string_equal(applied(&editor).text, "x- -1/ *,e 'a'");
}

TEST(kept_bytes_trace_back_through_every_round)
{
    static const char source[] = "abcdefghijklmnopqrstuvwxyz";
    unsigned seed = 7;

    for (int trial = 0; trial < 500; trial++) {
        struct sql_text text = editing(source).base;

        for (int round = 0; round < 4; round++) {
            struct editor editor = {text, &arena};

            for (uint32_t at = (uint32_t)rand_r(&seed) % 5; at + 3 <= text.length;
                 at += 3 + (uint32_t)rand_r(&seed) % 9) {
                struct span span = {at, (uint32_t)rand_r(&seed) % 4};

                if (rand_r(&seed) % 2)
                    editor_wrap(&editor, span, "((", ")");
                else
                    editor_replace(&editor, span, &"12"[rand_r(&seed) % 3]);
            }
            text = applied(&editor);
        }
        for (size_t at = 0; at < text.length; at++) {
            assert_in_range(text_map_trace(text.map, at), 0, strlen(source));
            if (text.text[at] >= 'a')
                assert_int_equal(source[text_map_trace(text.map, at)], text.text[at]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_nest_in_any_order),
        cmocka_unit_test(overlapping_edits_are_refused),
        cmocka_unit_test(an_edit_fuses_no_tokens_and_starts_no_comment),
        cmocka_unit_test(kept_bytes_trace_back_through_every_round),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&arena);
    return failures;
}
