/* Lists a transaction's writes, and tells the history whether they were kept. */
#include "proxy/gateway/session/ledger.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    /* A write that nobody has seen is listed whole. Of the others, the first few are, in short. */
    MAX_LISTED_BYTES = 4 << 20,
    MAX_SHORT_LINES = 50,
    SHORT_LINE_CHARACTERS = 300,
};

struct entry {
    size_t write;     /* its number in the transaction, from 1 */
    const char *text; /* a write's line, or a card's id */
    int64_t rows;
};

struct ledger {
    struct link *link;
    struct arena arena;
    size_t write_count, listed_bytes;
    struct entry *lines, *cards;
    size_t line_count, card_count;
    char covering[APPROVAL_ID_SIZE];
};

struct ledger *ledger_new(struct link *link, struct arena *lifetime)
{
    struct ledger *ledger = arena_alloc(lifetime, sizeof *ledger);

    ledger->link = link;
    return ledger;
}

bool ledger_has_room(const struct ledger *ledger, const struct statement *statement,
                     const char *values)
{
    return ledger->listed_bytes + statement->source_length + (values ? strlen(values) : 0) <=
           MAX_LISTED_BYTES;
}

void ledger_add(struct ledger *ledger, const struct statement *statement, const char *values,
                int64_t rows)
{
    bool is_whole = ledger_covering(ledger) && ledger_has_room(ledger, statement, values);
    size_t shown = statement->source_length;
    struct buf line = {0};

    ledger->write_count++;
    if (!is_whole && ledger->line_count >= MAX_SHORT_LINES)
        return;
    if (!is_whole)
        shown = text_prefix_bytes(statement->source, shown, SHORT_LINE_CHARACTERS);
    buf_put(&line, statement->source, shown);
    if (shown < statement->source_length)
        buf_puts(&line, "...");
    if (is_whole && values)
        buf_printf(&line, " with %s", values);
    if (rows >= 0)
        buf_printf(&line, " (%" PRId64 " row%s)", rows, rows == 1 ? "" : "s");
    ledger->listed_bytes += line.length;

    const char *text = arena_keep(&ledger->arena, &line);
    *ARENA_PUSH(&ledger->arena, ledger->lines, ledger->line_count) =
        (struct entry){ledger->write_count, text};
}

size_t ledger_count(const struct ledger *ledger)
{
    return ledger->write_count;
}

struct string_list ledger_lines(const struct ledger *ledger, struct arena *arena)
{
    struct string_list lines = {0};

    for (size_t i = 0; i < ledger->line_count; i++)
        *ARENA_PUSH(arena, lines.items, lines.count) = ledger->lines[i].text;
    if (ledger->write_count > ledger->line_count)
        *ARENA_PUSH(arena, lines.items, lines.count) =
            arena_printf(arena, "and %zu more", ledger->write_count - ledger->line_count);
    return lines;
}

void ledger_untrack(struct ledger *ledger, const char *id)
{
    if (ledger->card_count && !strcmp(ledger->cards[ledger->card_count - 1].text, id))
        ledger->card_count--;
}

void ledger_track(struct ledger *ledger, const char *id, int64_t rows)
{
    const char *kept = arena_strdup(&ledger->arena, id);

    ledger_untrack(ledger, id);
    *ARENA_PUSH(&ledger->arena, ledger->cards, ledger->card_count) =
        (struct entry){ledger->write_count, kept, rows};
}

void ledger_cover(struct ledger *ledger, const char *id)
{
    snprintf(ledger->covering, sizeof ledger->covering, "%s", id);
}

const char *ledger_covering(const struct ledger *ledger)
{
    return ledger->covering[0] ? ledger->covering : NULL;
}

bool ledger_needs_review(const struct ledger *ledger)
{
    return ledger->covering[0] && ledger->write_count;
}

static void settle_cards(struct ledger *ledger, size_t after_write, enum write_fate fate)
{
    while (ledger->card_count && ledger->cards[ledger->card_count - 1].write > after_write) {
        const struct entry *card = &ledger->cards[--ledger->card_count];
        const struct write_report report = {fate, card->rows,
                                            fate == FATE_FAILED ? "its commit failed" : ""};

        link_report_write(ledger->link, card->text, &report);
    }
}

void ledger_go_back(struct ledger *ledger, size_t count)
{
    settle_cards(ledger, count, FATE_ROLLED_BACK);
    while (ledger->line_count && ledger->lines[ledger->line_count - 1].write > count)
        ledger->line_count--;
    if (ledger->write_count > count)
        ledger->write_count = count;
}

void ledger_close(struct ledger *ledger, enum write_fate fate)
{
    settle_cards(ledger, 0, fate);
    arena_free(&ledger->arena);
    *ledger = (struct ledger){ledger->link};
}
