/* A value of the type that the first byte picks. Once converted, it must not drift any further. */
#include "fuzz.h"

#include "wire/values.h"

#include <string.h>

static struct wire_value view(struct buf *buf)
{
    return (struct wire_value){buf_text(buf), buf->length};
}

static void check_stable(uint32_t type, struct wire_value binary)
{
    struct buf text = {0}, again = {0}, text_again = {0};

    if (wire_binary_to_text(type, binary, &text) == WIRE_CONVERTED) {
        REQUIRE(wire_text_to_binary(type, view(&text), &again) == WIRE_CONVERTED);
        REQUIRE(wire_binary_to_text(type, view(&again), &text_again) == WIRE_CONVERTED);
        REQUIRE(text.length == text_again.length &&
                memcmp(buf_text(&text), buf_text(&text_again), text.length) == 0);
    }
    buf_free(&text);
    buf_free(&again);
    buf_free(&text_again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct wire_type *type = wire_types;
    struct buf binary = {0};

    for (size_t skip = size ? data[0] % 32 : 0; skip && type->name; skip--)
        type++;
    if (!size || !type->name)
        return 0;

    const struct wire_value value = {(const char *)data + 1, size - 1};
    check_stable(type->oid, value);
    if (wire_text_to_binary(type->oid, value, &binary) == WIRE_CONVERTED)
        check_stable(type->oid, view(&binary));
    buf_free(&binary);
    return 0;
}
