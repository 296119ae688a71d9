/* Text and binary formats: known values, refusals, round trips and arbitrary bytes. */
#include "unit.h"

#include "base/text.h"
#include "wire/values.h"

#include <stdlib.h>
#include <string.h>

static struct wire_value value_of(const char *text)
{
    return (struct wire_value){text, strlen(text)};
}

static struct wire_value content(struct buf *buf)
{
    return (struct wire_value){buf_text(buf), buf->length};
}

static uint64_t next_random(uint64_t *seed)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed;
}

/* `printed` is NULL where it equals `text`. */
static const struct {
    uint32_t type;
    const char *text, *hex, *printed;
} known[] = {
    {OID_BOOL, " TRUE ", "01", "t"},
    {OID_BOOL, "0", "00", "f"},
    {OID_INT2, "-32768", "8000"},
    {OID_INT4, "+007", "00000007", "7"},
    {OID_INT8, "-9223372036854775808", "8000000000000000"},
    {OID_OID, "4294967295", "ffffffff"},
    {OID_FLOAT8, "0.1", "3fb999999999999a"},
    {OID_FLOAT8, "-0", "8000000000000000"},
    {OID_FLOAT8, "1e15", "430c6bf526340000", "1e+15"},
    {OID_FLOAT8, "1e23", "44b52d02c7e14af6", "9.999999999999999e+22"},
    {OID_FLOAT8, "5e-324", "0000000000000001"},
    {OID_FLOAT8, "5.684341886080802e-14", "3d30000000000000"},
    {OID_FLOAT8, "-inf", "fff0000000000000", "-Infinity"},
    {OID_FLOAT4, "1000000", "49742400", "1e+06"},
    {OID_FLOAT4, "0.0001", "38d1b717"},
    {OID_FLOAT4, "NaN", "7fc00000"},
    {OID_NUMERIC, "-12345.6780", "0003000140000004000109291a7c"},
    {OID_NUMERIC, "-0.00", "0000000000000002", "0.00"},
    {OID_NUMERIC, "1.5e-7", "0001fffe00000008000f", "0.00000015"},
    {OID_NUMERIC, "1e8", "00010002000000000001", "100000000"},
    {OID_NUMERIC, "NaN", "00000000c0000000"},
    {OID_NUMERIC, "-Infinity", "00000000f0000000"},
    {OID_DATE, "1999-12-31", "ffffffff"},
    {OID_DATE, "2000-03-01 00:00:00", "0000003c", "2000-03-01"},
    {OID_DATE, "4714-11-24 BC", "ffda97a7"},
    {OID_DATE, "5874897-12-31", "7fda970c"},
    {OID_DATE, "infinity", "7fffffff"},
    {OID_TIME, "24:00", "000000141dd76000", "24:00:00"},
    {OID_TIMETZ, "00:00:00.5+05:30", "000000000007a120ffffb2a8"},
    {OID_TIMESTAMP, "1999-12-31T23:59:59.999999Z", "ffffffffffffffff",
     "1999-12-31 23:59:59.999999"},
    {OID_TIMESTAMP, "294276-12-31 23:59:59.999999", "7fffff5bb3b29fff"},
    {OID_TIMESTAMP, "-infinity", "8000000000000000"},
    {OID_TIMESTAMPTZ, "2000-01-01 05:30:00+0530", "0000000000000000", "2000-01-01 00:00:00+00"},
    {OID_TIMESTAMPTZ, "4714-11-24 00:00:00+00 BC", "fd0f7cc1411fa000"},
    {OID_INTERVAL, "1 year 2 mons -3 days +00:00:01", "00000000000f4240fffffffd0000000e"},
    {OID_INTERVAL, "-1 days", "0000000000000000ffffffff00000000"},
    {OID_INTERVAL, "0 days 0.5 seconds", "000000000007a1200000000000000000", "00:00:00.5"},
    {OID_BYTEA, "\\x00FF", "00ff", "\\x00ff"},
    {OID_BYTEA, "a\\\\\\001", "615c01", "\\x615c01"},
    {OID_BYTEA, "", "", "\\x"},
    {OID_UUID, "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0eebc999c0b4ef8bb6d6bb9bd380a11",
     "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
    {OID_JSONB, "{}", "017b7d"},
    {OID_CHAR, "\\351", "e9"},
    {OID_TEXT, " é", "20c3a9"},
    {OID_VOID, "", ""},
};

TEST(known_values_convert_both_ways)
{
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        struct buf binary = {0}, text = {0};
        char hex[80];

        if (wire_text_to_binary(known[i].type, value_of(known[i].text), &binary) != WIRE_CONVERTED)
            fail_msg("refused %s", known[i].text);
        text_hex(hex, binary.data, binary.length);
        assert_string_equal(hex, known[i].hex);
        assert_int_equal(wire_binary_to_text(known[i].type, content(&binary), &text),
                         WIRE_CONVERTED);
        assert_string_equal(buf_text(&text), known[i].printed ? known[i].printed : known[i].text);
        buf_free(&binary);
        buf_free(&text);
    }
}

TEST(text_that_the_format_would_change_is_refused_and_writes_nothing)
{
    static const struct {
        uint32_t type;
        const char *text;
    } cases[] = {
        {OID_BOOL, "2"},
        {OID_INT2, "32768"},
        {OID_INT4, "1.5"},
        {OID_INT4, ""},
        {OID_INT8, "9223372036854775808"},
        {OID_FLOAT4, "1e39"},
        {OID_FLOAT8, "1e-400"},
        {OID_FLOAT8, "1,5"},
        {OID_NUMERIC, "."},
        {OID_NUMERIC, "1e131072"},
        {OID_NUMERIC, "1e-16384"},
        {OID_DATE, "1900-02-29"},
        {OID_DATE, "0000-00-00"},
        {OID_DATE, "2020-01-01 12:00:00"},
        {OID_TIME, "24:00:01"},
        {OID_TIME, "-01:00:00"},
        {OID_TIMESTAMP, "2020-01-01 00:00:00.0000001"},
        {OID_TIMESTAMP, "2020-01-01 00:00:00+02"},
        {OID_TIMESTAMP, "294277-01-01"},
        {OID_INTERVAL, "2147483648 days"},
        {OID_INTERVAL, "1.5 months"},
        {OID_BYTEA, "\\x012"},
        {OID_BYTEA, "\\9"},
        {OID_UUID, "a0eebc99"},
    };
    struct buf out = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (wire_text_to_binary(cases[i].type, value_of(cases[i].text), &out) !=
                WIRE_INVALID_VALUE ||
            out.length)
            fail_msg("took %s", cases[i].text);
    assert_int_equal(wire_text_to_binary(600, value_of("(1,2)"), &out), WIRE_UNKNOWN_TYPE);
    assert_int_equal(wire_binary_to_text(OID_INT4, value_of("12345"), &out), WIRE_INVALID_VALUE);
    assert_int_equal(wire_binary_to_text(OID_TEXT, value_of("\xff"), &out), WIRE_INVALID_VALUE);
    buf_free(&out);
}

/* Whether `binary` was a value. If so, its text must lead back to the same bytes. */
static bool check_round_trip(uint32_t type, struct wire_value binary)
{
    struct buf text = {0}, again = {0};
    bool valid = wire_binary_to_text(type, binary, &text) == WIRE_CONVERTED;

    if (valid && strcmp(buf_text(&text), "NaN") != 0 &&
        (wire_text_to_binary(type, content(&text), &again) != WIRE_CONVERTED ||
         again.length != binary.length || memcmp(buf_text(&again), binary.data, binary.length)))
        fail_msg("type %u: %s does not read back", type, buf_text(&text));
    buf_free(&text);
    buf_free(&again);
    return valid;
}

TEST(random_binary_values_survive_a_round_trip)
{
    uint64_t seed = 1;

    for (const struct wire_type *type = wire_types; type->name; type++) {
        if (type->size < 2 || type->size > 16 || type->oid == OID_VOID)
            continue;
        unsigned valid = 0;
        for (int round = 0; round < 3000; round++) {
            struct buf binary = {0};
            /* Shifts spread the values over all magnitudes. */
            for (int word = 0; word < 2; word++) {
                int64_t bits = (int64_t)next_random(&seed);
                wire_put_u64(&binary, (uint64_t)(bits >> next_random(&seed) % 64));
            }
            valid +=
                check_round_trip(type->oid, (struct wire_value){binary.data, (size_t)type->size});
            buf_free(&binary);
        }
        assert_true(valid > 200);
    }
}

TEST(random_decimals_keep_every_digit_and_their_scale)
{
    uint64_t seed = 2;

    for (int round = 0; round < 3000; round++) {
        struct buf text = {0}, binary = {0}, again = {0};
        uint64_t whole = 1 + next_random(&seed) % 40, scale = next_random(&seed) % 40;

        buf_printf(&text, "%s%d", round % 2 ? "-" : "", 1 + round % 9);
        for (uint64_t i = 1; i < whole + scale; i++)
            buf_printf(&text, "%s%d", i == whole ? "." : "",
                       next_random(&seed) % 2 ? 0 : (int)(next_random(&seed) % 10));
        assert_int_equal(wire_text_to_binary(OID_NUMERIC, content(&text), &binary), WIRE_CONVERTED);
        assert_int_equal(wire_binary_to_text(OID_NUMERIC, content(&binary), &again),
                         WIRE_CONVERTED);
        assert_string_equal(buf_text(&again), buf_text(&text));
        buf_free(&text);
        buf_free(&binary);
        buf_free(&again);
    }
}

/* The copy has no NUL after it, so the sanitizer sees a read past the end. */
TEST(damaged_text_is_refused_or_gives_a_value_that_reads_back)
{
    uint64_t seed = 3;

    for (size_t round = 0; round < 400 * COUNT_OF(known); round++) {
        const char *original = known[round % COUNT_OF(known)].text;
        uint32_t type = known[round % COUNT_OF(known)].type;
        size_t length = 1 + next_random(&seed) % (strlen(original) + 1);
        char *damaged = malloc(length);
        struct buf out = {0};

        memcpy(damaged, original, length);
        damaged[next_random(&seed) % length] = "0159-+.:e \\\xff"[next_random(&seed) % 12];
        struct wire_value value = {damaged, length};
        if (wire_text_to_binary(type, value, &out) == WIRE_CONVERTED)
            assert_true(check_round_trip(type, content(&out)) || type == OID_TEXT ||
                        type == OID_JSONB);
        buf_clear(&out);
        if (wire_binary_to_text(type, value, &out) != WIRE_CONVERTED)
            assert_int_equal(out.length, 0);
        buf_free(&out);
        free(damaged);
    }
}

TEST(types_are_found_by_any_usual_name)
{
    assert_int_equal(wire_type_by_name("INT")->oid, OID_INT4);
    assert_int_equal(wire_type_by_name("Double Precision")->oid, OID_FLOAT8);
    assert_int_equal(wire_type_by_name("char")->oid, OID_BPCHAR);
    assert_string_equal(wire_type_by_oid(OID_TIMESTAMPTZ)->name, "timestamptz");
    assert_null(wire_type_by_name("int44"));
    assert_null(wire_type_by_oid(OID_UNSPECIFIED));
}

TEST(only_a_whole_array_of_one_dimension_is_read)
{
    /* [0:1]={a,NULL} as text[], and then the NUL of the literal. */
    char bytes[] = "\0\0\0\1\0\0\0\1\0\0\0\31\0\0\0\2\0\0\0\0\0\0\0\1a\377\377\377\377";
    const struct wire_value whole = {bytes, sizeof bytes - 1};
    struct wire_array array;

    for (size_t length = 0; length <= sizeof bytes; length++)
        assert_int_equal(wire_parse_array((struct wire_value){bytes, length}, &array),
                         length == whole.length);
    assert_true(wire_parse_array(whole, &array));
    assert_true(array.type == OID_TEXT && array.count == 2 && array.lower_bound == 0);
    assert_int_equal(*wire_get_value(&array.elements).data, 'a');
    assert_null(wire_get_value(&array.elements).data);
    bytes[3] = 2;
    assert_false(wire_parse_array(whole, &array));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_values_convert_both_ways),
        cmocka_unit_test(text_that_the_format_would_change_is_refused_and_writes_nothing),
        cmocka_unit_test(random_binary_values_survive_a_round_trip),
        cmocka_unit_test(random_decimals_keep_every_digit_and_their_scale),
        cmocka_unit_test(damaged_text_is_refused_or_gives_a_value_that_reads_back),
        cmocka_unit_test(types_are_found_by_any_usual_name),
        cmocka_unit_test(only_a_whole_array_of_one_dimension_is_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
