/* COPY data, in the format that the first byte picks. How it is cut into blocks must not matter. */
#include "fuzz.h"

#include "translator/copy/reader.h"

#include <string.h>

static const struct copy_options formats[] = {
    {COPY_TEXT, COPY_NO_HEADER, '\t', '"', '"', "\\N"},
    {COPY_TEXT, COPY_MATCHED_HEADER, ',', '"', '"', ""},
    {COPY_CSV, COPY_NO_HEADER, ',', '"', '"', ""},
    {COPY_CSV, COPY_HEADER, ',', '"', '\\', "N", .force_null.all = true},
    {COPY_BINARY},
};

/* Puts every value in `seen`, and then how the reading ended. */
static void read_all(const struct copy_options *options, struct wire_reader data, size_t block,
                     struct buf *seen)
{
    const struct copy_columns columns = {(const char *[]){"a", "b"}, 2};
    struct arena arena = {0};
    struct copy_reader *reader = copy_reader_new(options, &columns, &arena);
    struct host_error error = {0};
    struct wire_value row[2];
    enum copy_reading reading;
    bool ended = false;

    while ((reading = copy_reader_next(reader, row, &error)) <= COPY_READ_HUNGRY) {
        size_t size = data.left < block ? data.left : block;

        if (reading == COPY_READ_ROW) {
            wire_put_value(seen, row[0]);
            wire_put_value(seen, row[1]);
        } else if (size) {
            buf_put(copy_reader_input(reader), wire_get_bytes(&data, size), size);
        } else {
            REQUIRE(!ended);
            ended = true;
            copy_reader_end_input(reader);
        }
    }
    REQUIRE(reading == COPY_READ_OVER ? ended : error.copy_line > 0);
    buf_printf(seen, "%s %llu", error.fault.sqlstate, (unsigned long long)error.copy_line);
    copy_reader_free(reader);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf whole = {0}, by_bytes = {0};

    if (!size)
        return 0;
    const struct copy_options *options = &formats[data[0] % COUNT_OF(formats)];
    const struct wire_reader rest = {(const char *)data + 1, size - 1};

    read_all(options, rest, size, &whole);
    read_all(options, rest, 1, &by_bytes);
    REQUIRE(whole.length == by_bytes.length && !memcmp(whole.data, by_bytes.data, whole.length));
    buf_free(&whole);
    buf_free(&by_bytes);
    return 0;
}
