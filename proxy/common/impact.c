/* Writes and reads the impact of a write. */
#include "proxy/common/impact.h"

#include "proxy/common/card.h"

static void put_side(struct buf *out, const char **values, size_t count)
{
    buf_putc(out, values ? 1 : 0);
    for (size_t i = 0; values && i < count; i++)
        card_put_optional(out, values[i]);
}

void impact_put(struct buf *out, const struct impact *impact)
{
    buf_putc(out, (char)impact->state);
    card_put_optional(out, impact->why);
    wire_put_u64(out, impact->rows);
    buf_putc(out, impact->every_row ? 1 : 0);
    card_put_list(out, &impact->columns);
    buf_putc(out, (char)impact->sample_count);
    for (size_t i = 0; i < impact->sample_count; i++) {
        put_side(out, impact->sample[i].before, impact->columns.count);
        put_side(out, impact->sample[i].after, impact->columns.count);
    }
    wire_put_u32(out, (uint32_t)impact->cascade_count);
    for (size_t i = 0; i < impact->cascade_count; i++) {
        wire_put_string(out, impact->cascades[i].table);
        wire_put_u64(out, (uint64_t)impact->cascades[i].rows);
        buf_putc(out, impact->cascades[i].deletes ? 1 : 0);
    }
    card_put_list(out, &impact->triggers);
}

static const char **get_side(struct wire_reader *in, size_t count, struct arena *arena)
{
    if (!wire_get_u8(in))
        return NULL;

    const char **values = arena_array(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = card_get_optional(in);
    return values;
}

bool impact_get(struct wire_reader *in, struct arena *arena, struct impact *impact)
{
    *impact = (struct impact){.state = wire_get_u8(in)};
    impact->why = card_get_optional(in);
    impact->rows = wire_get_u64(in);
    impact->every_row = wire_get_u8(in);
    impact->columns = card_get_list(in, arena);
    impact->sample_count = wire_get_u8(in);
    if (impact->state > IMPACT_UNKNOWN || impact->sample_count > IMPACT_SAMPLE_ROWS)
        return false;
    for (size_t i = 0; i < impact->sample_count; i++) {
        impact->sample[i].before = get_side(in, impact->columns.count, arena);
        impact->sample[i].after = get_side(in, impact->columns.count, arena);
    }
    for (uint32_t left = wire_get_u32(in); left > 0 && !in->failed; left--) {
        struct cascade *cascade = ARENA_PUSH(arena, impact->cascades, impact->cascade_count);

        cascade->table = wire_get_string(in);
        cascade->rows = (int64_t)wire_get_u64(in);
        cascade->deletes = wire_get_u8(in);
    }
    impact->triggers = card_get_list(in, arena);
    return wire_at_end(in);
}
