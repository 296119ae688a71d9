/*
 * Matches dangerous patterns. Statement and pattern are both read as a row of atoms, which are
 * words and single symbols, so spacing, comments and the quotes around a name make no difference.
 */
#include "policy/dangerous.h"

#include "policy/hazards.h"
#include "policy/pattern.h"

#include <ctype.h>
#include <string.h>

/* A place in the statement's atoms. */
struct cursor {
    const struct tokens *tokens;
    struct arena *arena;
    size_t next_token;
    struct piece rest; /* of the token before it */
};

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

/* Consumes one atom, which is empty at the end. In a pattern, a word takes in the stars beside it.
 */
static struct piece take_atom(struct piece *text, bool with_stars)
{
    while (text->length && isspace((unsigned char)*text->bytes)) {
        text->bytes++;
        text->length--;
    }
    struct piece atom = {text->bytes, 0};

    while (atom.length < text->length && (is_word_byte(atom.bytes[atom.length]) ||
                                          (with_stars && atom.bytes[atom.length] == '*')))
        atom.length++;
    if (!atom.length && text->length)
        atom.length = 1;
    text->bytes += atom.length;
    text->length -= atom.length;
    return atom;
}

static struct piece token_spelling(const struct cursor *cursor, size_t at)
{
    const struct token *token = &cursor->tokens->items[at];

    if (token->kind == TOKEN_STRING)
        return (struct piece){"'", 1}; /* what a literal holds is never matched */
    if (token->kind != TOKEN_QUOTED_NAME)
        return (struct piece){cursor->tokens->text + token->start, token->length};
    const char *name = token_value(cursor->tokens, at, cursor->arena);

    return (struct piece){name, strlen(name)};
}

static struct piece next_atom(struct cursor *cursor)
{
    struct piece atom = take_atom(&cursor->rest, false);

    while (!atom.length && cursor->next_token < cursor->tokens->count) {
        cursor->rest = token_spelling(cursor, cursor->next_token++);
        atom = take_atom(&cursor->rest, false);
    }
    return atom;
}

static bool atom_matches(struct piece wanted, struct piece atom)
{
    if (wanted.length == 1 && *wanted.bytes == '*')
        return atom.length == 1 && *atom.bytes == '*';
    /* Whoever writes "xp_" means the names that start so. */
    if (wanted.bytes[wanted.length - 1] == '_' && atom.length > wanted.length)
        atom.length = wanted.length;
    return atom.length && pattern_matches(wanted, atom);
}

/* Whether `pattern` matches `atom` and those after the cursor. */
static bool matches_here(const char *pattern, struct piece atom, struct cursor cursor)
{
    struct piece rest = {pattern, strlen(pattern)};
    struct piece wanted = take_atom(&rest, true);

    if (*pattern == '^') {
        if (cursor.next_token != 1)
            return false;
        wanted = take_atom(&rest, true);
    }
    while (wanted.length && atom_matches(wanted, atom)) {
        wanted = take_atom(&rest, true);
        if (!wanted.length)
            return true;
        atom = next_atom(&cursor);
    }
    return false;
}

/* Every word of every statement comes here, and nearly all differ within two letters. */
static const char *find_builtin(const char *const *patterns, struct piece atom,
                                const struct cursor *cursor)
{
    enum { LOWER_CASE = 0x20 };

    for (; *patterns; patterns++) {
        const char *start = **patterns == '^' ? *patterns + 2 : *patterns;

        if ((start[0] | LOWER_CASE) == (atom.bytes[0] | LOWER_CASE) &&
            (start[1] | LOWER_CASE) == (atom.bytes[1] | LOWER_CASE) &&
            matches_here(*patterns, atom, *cursor))
            return *patterns;
    }
    return NULL;
}

static struct danger find_at(struct piece atom, const struct cursor *cursor, enum dialect dialect,
                             const struct string_list *own)
{
    struct danger danger = {.offset = cursor->tokens->items[cursor->next_token - 1].start};

    if (atom.length > 1 && isalpha((unsigned char)*atom.bytes)) {
        danger.pattern = find_builtin(hazards_everywhere, atom, cursor);
        for (int engine = 0; engine < DIALECT_COUNT && !danger.pattern; engine++)
            if (hazards_apply(engine, dialect))
                danger.pattern = find_builtin(hazards_by_dialect[engine].patterns, atom, cursor);
    }
    for (size_t i = 0; i < own->count && !danger.pattern; i++) {
        danger.from_policy = matches_here(own->items[i], atom, *cursor);
        danger.pattern = danger.from_policy ? own->items[i] : NULL;
    }
    return danger;
}

struct danger dangerous_find(const struct tokens *tokens, enum dialect dialect,
                             const struct string_list *own, struct arena *arena)
{
    struct cursor cursor = {tokens, arena, .rest = {"", 0}};

    for (struct piece atom = next_atom(&cursor); atom.length; atom = next_atom(&cursor)) {
        struct danger danger = find_at(atom, &cursor, dialect, own);

        if (danger.pattern)
            return danger;
    }
    return (struct danger){0};
}
