/* Reuses the analysis of a query for one that differs only in the digits of its integers. */
#include "policy/memo.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST_BYTES = 2048,
    /* With more digits, the value decides whether the grammar sees an integer or a decimal. */
    INTEGER_DIGITS = 9,
};

static bool is_repeat(const struct memo_entry *entry, const char *sql, size_t length)
{
    if (!entry->may_differ || entry->statement->source_length != length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (sql[i] != entry->statement->source[i] &&
            !(entry->may_differ[i] && isdigit((unsigned char)sql[i])))
            return false;
    return true;
}

/* Every byte keeps its place, so the tokens and spans hold. The texts are the entry's own. */
static void take_digits(const struct memo_entry *entry, const char *sql)
{
    char *source = (char *)entry->statement->source, *text = (char *)entry->statement->text;

    for (size_t i = 0; i < entry->statement->length; i++)
        if (entry->may_differ[i])
            source[i] = text[i] = sql[i];
}

static bool *find_integers(const struct statement *statement, struct arena *arena)
{
    bool *marks = arena_array(arena, statement->source_length, sizeof *marks);

    for (size_t at = 0; at < statement->tokens.count; at++) {
        const struct token *token = &statement->tokens.items[at];
        /* The row count of a LIMIT is one of the facts. */
        bool is_limit = token->start == statement->limit.span.start;

        if (token->kind == TOKEN_NUMBER && token->length <= INTEGER_DIGITS && !is_limit &&
            strspn(statement->text + token->start, "0123456789") == token->length)
            memset(marks + token->start, true, token->length);
    }
    return marks;
}

const struct statement *memo_analyse(struct memo *memo, const struct host_facts *host,
                                     const char *sql, size_t length, struct arena *arena)
{
    if (host->dialect != DIALECT_POSTGRES || length > LONGEST_BYTES)
        return statement_analyse_for(host, sql, length, arena);
    for (struct memo_entry *entry = memo->entries; entry < memo->entries + MEMO_ENTRIES; entry++) {
        if (is_repeat(entry, sql, length)) {
            take_digits(entry, sql);
            return entry->statement;
        }
    }
    struct memo_entry *entry = &memo->entries[memo->next];

    arena_reset(&entry->arena);
    const struct statement *statement = statement_analyse_for(host, sql, length, &entry->arena);

    entry->statement = statement;
    entry->may_differ = NULL;
    if (statement->kind == STATEMENT_HOST && statement->verbs == VERB_SELECT && !statement->map) {
        entry->may_differ = find_integers(statement, &entry->arena);
        memo->next = (memo->next + 1) % MEMO_ENTRIES;
    }
    return statement;
}

void memo_free(struct memo *memo)
{
    for (size_t i = 0; i < MEMO_ENTRIES; i++)
        arena_free(&memo->entries[i].arena);
    *memo = (struct memo){0};
}
