/* Writes and reads approval cards. */
#include "proxy/common/card.h"

#include <stdlib.h>
#include <string.h>

void card_put_list(struct buf *out, const struct string_list *list)
{
    wire_put_u32(out, (uint32_t)list->count);
    for (size_t i = 0; i < list->count; i++)
        wire_put_string(out, list->items[i]);
}

struct string_list card_get_list(struct wire_reader *in, struct arena *arena)
{
    struct string_list list = {0};

    for (uint32_t left = wire_get_u32(in); left > 0 && !in->failed; left--)
        *ARENA_PUSH(arena, list.items, list.count) = wire_get_string(in);
    return list;
}

void card_put_optional(struct buf *out, const char *text)
{
    buf_putc(out, text ? 1 : 0);
    if (text)
        wire_put_string(out, text);
}

const char *card_get_optional(struct wire_reader *in)
{
    return wire_get_u8(in) ? wire_get_string(in) : NULL;
}

void card_put(struct buf *out, const struct approval_card *card)
{
    wire_put_string(out, card->alias);
    wire_put_string(out, card->application);
    card_put_optional(out, card->identity);
    wire_put_string(out, card->sql);
    wire_put_u32(out, card->verbs);
    card_put_list(out, &card->tables);
    card_put_list(out, &card->written_tables);
    card_put_optional(out, card->scope);
    card_put_optional(out, card->parameters_json);
    buf_putc(out, card->unbounded_write ? 1 : 0);
    buf_putc(out, card->in_transaction ? 1 : 0);
    buf_putc(out, card->is_commit ? 1 : 0);
    buf_putc(out, card->is_cut ? 1 : 0);
    card_put_list(out, &card->already_written);
    wire_put_u64(out, card->statement);
    wire_put_u64(out, (uint64_t)card->timeout_ms);
}

bool card_get(struct wire_reader *in, struct arena *arena, struct approval_card *card)
{
    card->alias = wire_get_string(in);
    card->application = wire_get_string(in);
    card->identity = card_get_optional(in);
    card->sql = wire_get_string(in);
    card->verbs = wire_get_u32(in);
    card->tables = card_get_list(in, arena);
    card->written_tables = card_get_list(in, arena);
    card->scope = card_get_optional(in);
    card->parameters_json = card_get_optional(in);
    card->unbounded_write = wire_get_u8(in);
    card->in_transaction = wire_get_u8(in);
    card->is_commit = wire_get_u8(in);
    card->is_cut = wire_get_u8(in);
    card->already_written = card_get_list(in, arena);
    card->statement = wire_get_u64(in);
    card->timeout_ms = (int64_t)wire_get_u64(in);
    return wire_at_end(in);
}

const char *answer_parse_duration(const char *text, void *ms)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"s", 1000}, {"m", 60000}, {"min", 60000}, {"h", 3600000}};
    char *unit;
    double count = strtod(text, &unit);

    unit += strspn(unit, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double total = count * units[i].ms;

        if (!strcmp(unit, units[i].name) && total >= 1000 && total <= MAX_STANDING_MS) {
            *(int64_t *)ms = (int64_t)total;
            return NULL;
        }
    }
    return "a time from 1s to 24h with its unit, such as 90s, 10m or 2h";
}
