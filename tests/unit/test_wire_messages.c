/* The checked reader, message framing, and the client's and server's messages. */
#include "unit.h"

#include "wire/backend.h"
#include "wire/frontend.h"

#include <stdlib.h>
#include <string.h>

#define READER(literal) ((struct wire_reader){.at = (literal), .left = sizeof(literal) - 1})

static const char bind_body[] = "p\0s\0"
                                "\0\1\0\1"
                                "\0\2\0\0\0\2hi\xff\xff\xff\xff"
                                "\0\2\0\0\0\1";

TEST(a_reader_that_fails_stays_failed)
{
    struct wire_reader reader = READER("\1\2\3");

    assert_int_equal(wire_get_u32(&reader), 0);
    assert_int_equal(wire_get_u8(&reader), 0);
    assert_false(wire_at_end(&reader));
}

TEST(a_string_needs_its_terminator)
{
    struct wire_reader reader = READER("ab\0cd");

    assert_string_equal(wire_get_string(&reader), "ab");
    assert_string_equal(wire_get_string(&reader), "");
    assert_true(reader.failed);
}

TEST(framing_tells_short_from_bad)
{
    struct wire_message message;

    assert_int_equal(wire_peek_message("Q\0\0\0", 4, &message), WIRE_NEED_HEADER);
    assert_int_equal(wire_peek_message("Q\0\0\0\6x", 6, &message), WIRE_NEED_BODY);
    assert_int_equal(message.size, 7);
    assert_int_equal(wire_peek_message("Q\0\0\0\3", 5, &message), WIRE_BAD_LENGTH);
    assert_int_equal(wire_peek_message("Q\x80\0\0\0", 5, &message), WIRE_BAD_LENGTH);
    assert_int_equal(wire_peek_message("Q\0\0\0\5xS", 7, &message), WIRE_COMPLETE);
    assert_int_equal(message.body.left, 1);
}

TEST(a_bind_keeps_null_apart_and_spreads_one_format)
{
    struct wire_bind bind;

    assert_true(wire_read_bind(READER(bind_body), &bind));
    assert_string_equal(bind.statement, "s");
    assert_int_equal(wire_format_at(&bind.parameter_formats, 1), WIRE_BINARY);
    assert_int_equal(wire_format_at(&bind.result_formats, 0), WIRE_TEXT);
    assert_int_equal(wire_format_at(&bind.result_formats, 1), WIRE_BINARY);
    assert_memory_equal(wire_get_value(&bind.values).data, "hi", 2);
    assert_null(wire_get_value(&bind.values).data);
    assert_true(wire_at_end(&bind.values));
}

TEST(a_bind_of_any_other_length_is_malformed)
{
    struct wire_bind bind;

    for (size_t length = 1; length <= sizeof bind_body; length++) {
        /* A copy of the exact size lets AddressSanitizer see a read past the end. */
        char *copy = memcpy(malloc(length), bind_body, length);
        assert_int_equal(wire_read_bind((struct wire_reader){copy, length}, &bind),
                         length == sizeof bind_body - 1);
        free(copy);
    }
}

TEST(unknown_formats_and_targets_are_malformed)
{
    struct wire_target target;
    struct wire_bind bind;

    assert_false(wire_read_bind(READER("\0\0\0\0\0\0\0\1\0\2"), &bind));
    assert_false(wire_read_target(READER("Xname\0"), &target));
}

TEST(an_error_carries_its_fields)
{
    static const char expected[] = "E\0\0\0\x22SERROR\0VERROR\0C42501\0Mno\0P12\0";
    struct buf out = {0};
    struct fault fault;

    fault_set(&fault, "42501", "no");
    fault.position = 12;
    wire_put_fault(&out, WIRE_ERROR, &fault);
    assert_int_equal(out.length, sizeof expected);
    assert_memory_equal(out.data, expected, sizeof expected);
    buf_free(&out);
}

TEST(a_writer_past_its_limit_stays_failed)
{
    struct buf out = {.limit = 8};

    wire_put_command_complete(&out, "SELECT 1");
    assert_true(out.failed);
    size_t length = out.length;
    buf_putc(&out, 'x');
    assert_int_equal(out.length, length);
    buf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_that_fails_stays_failed),
        cmocka_unit_test(a_string_needs_its_terminator),
        cmocka_unit_test(framing_tells_short_from_bad),
        cmocka_unit_test(a_bind_keeps_null_apart_and_spreads_one_format),
        cmocka_unit_test(a_bind_of_any_other_length_is_malformed),
        cmocka_unit_test(unknown_formats_and_targets_are_malformed),
        cmocka_unit_test(an_error_carries_its_fields),
        cmocka_unit_test(a_writer_past_its_limit_stays_failed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
