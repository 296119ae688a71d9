/* Writes and reads approval cards. */
#include "proxy/common/card.h"

static void put_list(struct buf *out, const struct string_list *list)
{
    wire_put_u32(out, (uint32_t)list->count);
    for (size_t i = 0; i < list->count; i++)
        wire_put_string(out, list->items[i]);
}

void card_put(struct buf *out, const struct approval_card *card)
{
    wire_put_string(out, card->alias);
    wire_put_string(out, card->sql);
    wire_put_u32(out, card->verbs);
    put_list(out, &card->tables);
    wire_put_string(out, card->parameters_json ? card->parameters_json : "");
    buf_putc(out, card->unbounded_write ? 1 : 0);
    put_list(out, &card->already_written);
    wire_put_u64(out, card->statement);
    wire_put_u64(out, (uint64_t)card->timeout_ms);
}

static struct string_list get_list(struct wire_reader *in, struct arena *arena)
{
    struct string_list list = {0};

    for (uint32_t left = wire_get_u32(in); left > 0 && !in->failed; left--)
        *ARENA_PUSH(arena, list.items, list.count) = wire_get_string(in);
    return list;
}

bool card_get(struct wire_reader *in, struct arena *arena, struct approval_card *card)
{
    card->alias = wire_get_string(in);
    card->sql = wire_get_string(in);
    card->verbs = wire_get_u32(in);
    card->tables = get_list(in, arena);
    const char *parameters = wire_get_string(in);
    card->parameters_json = *parameters ? parameters : NULL;
    card->unbounded_write = wire_get_u8(in);
    card->already_written = get_list(in, arena);
    card->statement = wire_get_u64(in);
    card->timeout_ms = (int64_t)wire_get_u64(in);
    return wire_at_end(in);
}
