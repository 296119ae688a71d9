/* Moves a cursor over the rows that its portal holds. */
#include "proxy/gateway/session/cursors.h"

#include "proxy/gateway/session/portals.h"
#include "wire/values.h"

#include <inttypes.h>
#include <string.h>

const uint16_t cursors_binary = WIRE_BINARY;

/* Rows count from 1. Position 0 is before the first, and one more than their number after the last.
 */
struct journey {
    int64_t first, count, step; /* the rows that it yields */
    int64_t position;           /* where it ends */
    bool counts_from_end, goes_back;
};

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static struct journey plan_journey(const struct portal *cursor,
                                   const struct session_command *command)
{
    int64_t last = (int64_t)cursor->row_count, from = (int64_t)cursor->position;
    int64_t count = clamp(command->count, -last - 2, last + 2);
    int64_t origin = command->fetch != FETCH_ABSOLUTE ? from : count < 0 ? last + 1 : 0;
    int64_t to = clamp(origin + count, 0, last + 1);
    struct journey journey = {to, to >= 1 && to <= last, 1, to, origin > last && count < 0};

    if (command->fetch == FETCH_EACH && count > 0) {
        journey.first = from + 1;
        journey.count = clamp(clamp(to, 0, last) - from, 0, last);
    } else if (command->fetch == FETCH_EACH && count < 0) {
        journey.first = from - 1;
        journey.count = clamp(from - clamp(to, 1, last + 1), 0, last);
        journey.step = -1;
    }
    /* To read the present row again, PostgreSQL steps back. */
    bool rereads = command->fetch == FETCH_ABSOLUTE
                       ? count > 0 && count <= from
                       : count == 0 && journey.count && command->kind == COMMAND_FETCH;
    bool only_rewinds = command->kind == COMMAND_MOVE && command->count == -INT64_MAX;

    journey.goes_back = (count < 0 && !only_rewinds) || to < from || rereads;
    return journey;
}

static bool may_travel(const struct session *session, const struct portal *cursor,
                       const struct journey *journey)
{
    const struct fault *cut = cursor->cut;

    if (cursor->forbids_scroll && journey->goes_back)
        return outcome_fail(session->outcome, "55000",
                            "cursor can only scan forward; declare it with SCROLL");
    if (cut && journey->counts_from_end)
        return outcome_refuse(session->outcome, "result_too_large", "54000",
                              "result_too_large: the cursor is truncated after %" PRIu64
                              " rows, so its last row is unknown; reverse the query's ORDER BY",
                              cursor->row_count);
    if (cut && (uint64_t)journey->position > cursor->row_count &&
        strcmp(cut->sqlstate, "01000") != 0)
        return outcome_refuse(session->outcome, "result_too_large", cut->sqlstate, "%s",
                              cut->message);
    return true;
}

static enum wire_format kept_format(const struct portal *cursor, size_t column)
{
    const struct result kept = {.formats = cursor->formats, .format_count = cursor->format_count};

    return result_format(&kept, column);
}

/* Builds in `out` the row with its values in the formats that `result` wants. */
static bool convert_row(const struct session *session, const struct portal *cursor,
                        struct wire_value row, const struct result *result, struct buf *out)
{
    struct wire_reader body = {row.data + WIRE_HEADER_BYTES, row.length - WIRE_HEADER_BYTES};
    size_t begun = wire_begin(out, 'D');
    struct buf converted = {0};
    bool ok = true;

    wire_put_u16(out, wire_get_u16(&body));
    for (size_t i = 0; i < result->columns.count && ok; i++) {
        const struct wire_column *column = &result->columns.items[i];
        struct wire_value value = wire_get_value(&body);
        bool wants_binary = result_format(result, i) == WIRE_BINARY;

        if (value.data && result_format(result, i) != kept_format(cursor, i)) {
            converted.length = 0;
            if ((wants_binary ? wire_text_to_binary : wire_binary_to_text)(
                    column->type, value, &converted) != WIRE_CONVERTED)
                ok =
                    outcome_fail(session->outcome, "0A000",
                                 "the cursor holds column \"%s\" in another format than FETCH asks "
                                 "for; declare it %s BINARY, or cast the column to text",
                                 column->name, wants_binary ? "with" : "without");
            value = (struct wire_value){buf_text(&converted), converted.length};
        }
        wire_put_value(out, value);
    }
    wire_end(out, begun);
    if (out->failed || converted.failed)
        ok = outcome_fail(session->outcome, "53200", RESULT_NO_MEMORY);
    buf_free(&converted);
    return ok;
}

static bool put_rows(const struct session *session, const struct portal *cursor,
                     const struct journey *journey, struct result *result)
{
    struct buf converted = {0};
    bool converts = false, ok = true;

    result->columns = cursor->prepared->columns;
    /* Only a Query has no list of formats, and only there BINARY decides. */
    if (!result->formats && cursor->is_binary) {
        result->formats = &cursors_binary;
        result->format_count = 1;
    }
    for (size_t i = 0; i < result->columns.count; i++)
        converts |= result_format(result, i) != kept_format(cursor, i);
    for (int64_t i = 0; i < journey->count && ok; i++) {
        struct wire_value row = portal_row(cursor, (uint64_t)(journey->first + i * journey->step));

        if (converts) {
            converted.length = 0;
            ok = convert_row(session, cursor, row, result, &converted);
            row = (struct wire_value){converted.data, converted.length};
        }
        /* The caps were applied to the cursor as a whole. */
        if (ok)
            result_add_message(result, row.data, row.length);
    }
    buf_free(&converted);
    return ok;
}

bool cursors_run(const struct session *session, const struct session_command *command,
                 struct result *result)
{
    struct portal *cursor = portal_find(session->portals, command->name);

    if (!cursor)
        return outcome_fail(session->outcome, "34000", "cursor \"%.64s\" does not exist",
                            command->name);
    if (command->kind == COMMAND_CLOSE) {
        portal_expire(cursor);
        return true;
    }
    if (!cursor->has_run)
        return outcome_fail(
            session->outcome, "55000",
            "portal \"%.64s\" has not run yet; send an Execute message for it first",
            command->name);

    const struct journey journey = plan_journey(cursor, command);

    if (!may_travel(session, cursor, &journey))
        return false;
    if (command->kind == COMMAND_FETCH && !put_rows(session, cursor, &journey, result))
        return false;
    cursor->position = (uint64_t)journey.position;
    result->tag = arena_printf(result->arena, "%s %" PRId64, command->tag, journey.count);
    return true;
}
