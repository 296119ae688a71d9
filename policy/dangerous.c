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

/* A bit for the first three bytes of a word of at least two, in any case. Every word of every
 * statement is tested, and this lets nearly all of them pass without a look at any pattern. */
static uint64_t initials(const char *word, bool has_third)
{
    enum { LETTER = 0x1F }; /* the bits that a letter has in both cases; a space has none */
    int hash =
        (word[0] & LETTER) * 25 + (word[1] & LETTER) * 5 + (has_third ? word[2] & LETTER : 0);

    return UINT64_C(1) << (hash % 64);
}

/* The lists of built-in patterns that bind one dialect. */
struct builtins {
    const char *const *lists[DIALECT_COUNT + 1];
    size_t count;
    uint64_t initials;
};

static uint64_t pattern_initials(const char *pattern)
{
    return initials(*pattern == '^' ? pattern + strlen("^ ") : pattern, true);
}

static const struct builtins *builtins_of(enum dialect dialect)
{
    /* The watchdog's thread decides too. */
    static _Thread_local struct builtins known[DIALECT_COUNT];

    if (known[dialect].count)
        return &known[dialect];
    struct builtins builtins = {{hazards_everywhere}, 1};

    for (int engine = 0; engine < DIALECT_COUNT; engine++)
        if (hazards_apply(engine, dialect))
            builtins.lists[builtins.count++] = hazards_by_dialect[engine].patterns;
    for (size_t i = 0; i < builtins.count; i++)
        for (const char *const *pattern = builtins.lists[i]; *pattern; pattern++)
            builtins.initials |= pattern_initials(*pattern);
    known[dialect] = builtins;
    return &known[dialect];
}

static const char *find_builtin(const struct builtins *builtins, struct piece atom,
                                const struct cursor *cursor)
{
    uint64_t wanted =
        atom.length > 1 ? initials(atom.bytes, atom.length > 2) & builtins->initials : 0;

    for (size_t i = 0; wanted && i < builtins->count; i++)
        for (const char *const *pattern = builtins->lists[i]; *pattern; pattern++)
            if (pattern_initials(*pattern) == wanted && matches_here(*pattern, atom, *cursor))
                return *pattern;
    return NULL;
}

struct danger dangerous_find(const struct tokens *tokens, enum dialect dialect,
                             const struct string_list *own, struct arena *arena)
{
    const struct builtins *builtins = builtins_of(dialect);
    struct cursor cursor = {tokens, arena, .rest = {"", 0}};

    for (struct piece atom = next_atom(&cursor); atom.length; atom = next_atom(&cursor)) {
        uint32_t offset = tokens->items[cursor.next_token - 1].start;
        const char *builtin = find_builtin(builtins, atom, &cursor);

        if (builtin)
            return (struct danger){builtin, false, offset};
        for (size_t i = 0; i < own->count; i++)
            if (matches_here(own->items[i], atom, cursor))
                return (struct danger){own->items[i], true, offset};
    }
    return (struct danger){0};
}
