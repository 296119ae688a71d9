/*
 * The text that the server gets: the checked text with the row cap as its LIMIT. Unlike a cursor or
 * a row limit on Execute, that keeps parallel plans and lets a sort hold only its first rows.
 */
#include "translator/postgres/postgres.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

static void add_own(struct postgres_text *text, const char *words, size_t offset)
{
    text->pieces[text->count++] = (struct postgres_piece){words, strlen(words), offset, true};
}

static void add_written(struct postgres_text *text, const struct statement *statement, size_t from,
                        size_t to)
{
    text->pieces[text->count++] = (struct postgres_piece){statement->text + from, to - from, from};
}

bool postgres_takes_limit(const struct host_request *request)
{
    const struct statement *statement = request->statement;

    return request->read_only && !statement->explain && statement->limit.form != ROW_LIMIT_UNKNOWN;
}

void postgres_capped_text(struct postgres_text *text, const struct host_request *request,
                          uint64_t max_rows, const char *prefix, size_t from)
{
    const struct statement *statement = request->statement;
    const struct row_limit *limit = &statement->limit;
    unsigned long long rows = max_rows < INT64_MAX ? max_rows + 1 : INT64_MAX;
    size_t start = limit->span.start, end = start + limit->span.length;

    text->count = 0;
    add_own(text, prefix, from);
    if (!postgres_takes_limit(request) ||
        (limit->form == ROW_LIMIT_LITERAL && limit->count <= rows)) {
        add_written(text, statement, from, statement->length);
        return;
    }
    add_written(text, statement, from, start);
    if (limit->form == ROW_LIMIT_ABSENT) {
        snprintf(text->added, sizeof text->added, " LIMIT %llu ", rows);
        end = start;
    } else if (limit->form == ROW_LIMIT_LITERAL) {
        snprintf(text->added, sizeof text->added, " %llu ", rows);
    } else {
        /* LEAST passes over NULL, which as a limit means all. The cast keeps $1 a bigint. */
        add_own(text, " LEAST((", start);
        add_written(text, statement, start, end);
        snprintf(text->added, sizeof text->added, ")::pg_catalog.int8, %llu) ", rows);
    }
    add_own(text, text->added, start);
    add_written(text, statement, end, statement->length);
}

void postgres_map_position(const struct postgres_text *text, struct host_error *error)
{
    if (error->fault.position == 0)
        return;
    size_t before = error->fault.position - 1;
    for (size_t i = 0;; i++) {
        const struct postgres_piece *piece = &text->pieces[i];
        size_t characters = text_count_characters(piece->bytes, piece->length);
        if (before < characters || i == text->count - 1) {
            size_t bytes =
                piece->added ? 0 : text_prefix_bytes(piece->bytes, piece->length, before);
            error->fault.position = (uint32_t)(piece->offset + bytes + 1);
            return;
        }
        before -= characters;
    }
}
