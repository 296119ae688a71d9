/* The arguments of SQLite's bundled modules. SQLite hands each one to its module as plain text. */
#include "policy/modules.h"

#include "policy/outline.h"

#include <string.h>
#include <strings.h>

static const char plain_options[] =
    "columnsize content_rowid contentless_delete contentless_unindexed detail languageid locale "
    "matchinfo notindexed order prefix tokendata tokenize";

/* The comma or bracket after the argument that starts at `at`. */
static size_t argument_end(const struct tokens *tokens, size_t at)
{
    while (at < tokens->count && !token_in(tokens, at, ", )"))
        at = token_next(tokens, at);
    return at;
}

/* Returns `at` if the tokens up to `end` are one name, which may be written as a string. */
static size_t one_name(const struct tokens *tokens, size_t at, size_t end, struct module *module)
{
    if (at + 1 == end && (outline_is_name(tokens, at) || tokens->items[at].kind == TOKEN_STRING))
        return at;
    module->unclear = at;
    return 0;
}

/* Reads `key = value`, from `at` up to `end`. */
static void read_option(const struct tokens *tokens, size_t at, size_t end, bool is_fts5,
                        struct arena *arena, struct module *module)
{
    const char *key = token_value(tokens, at, arena);
    size_t *slot;

    /* FTS5 takes any beginning of an option's name, so c=t means content=t. */
    if (strncasecmp(key, "content", strlen(key)) == 0) {
        slot = &module->source;
    } else if (token_in(tokens, at, "compress uncompress")) {
        slot = token_is(tokens, at, "compress") ? &module->compress : &module->uncompress;
    } else {
        module->has_unknown_option |= !token_in(tokens, at, plain_options);
        return;
    }
    /* To FTS4, a space or a comment after the sign is a part of the name. */
    if (*slot || !token_is(tokens, at + 1, "=") ||
        (!is_fts5 && tokens->items[at + 2].start != tokens->items[at + 1].start + 1))
        module->unclear = at;
    if (at + 2 == end && !is_fts5)
        return;
    *slot = one_name(tokens, at + 2, end, module);
}

static void read_options(const struct tokens *tokens, size_t name, bool is_fts5,
                         struct arena *arena, struct module *module)
{
    for (size_t at = name + 2, end; token_in(tokens, at - 1, "( ,"); at = end + 1) {
        end = argument_end(tokens, at);
        if (at + 1 < end && tokens->text[tokens->items[at + 1].start] == '=')
            read_option(tokens, at, end, is_fts5, arena, module);
    }
    /* An empty name says that the text is kept nowhere. */
    if (module->source && !*token_value(tokens, module->source, arena))
        module->source = 0;
}

/* ([schema,] table), and then `others` more arguments. */
static void read_subject(const struct tokens *tokens, size_t name, size_t others,
                         struct module *module)
{
    size_t count = 0;

    for (size_t at = name + 2, end; token_in(tokens, at - 1, "( ,"); at = end + 1) {
        end = argument_end(tokens, at);
        one_name(tokens, at, end, module);
        count++;
    }
    if (count != others + 1 && count != others + 2)
        module->unclear = name;
    if (module->unclear)
        return;
    module->schema = count == others + 2 ? name + 2 : 0;
    module->source = count == others + 2 ? name + 4 : name + 2;
}

struct module module_read(const struct tokens *tokens, size_t at, struct arena *arena)
{
    const char *name = token_value(tokens, at, arena);
    struct module module = {0};

    if (strcasecmp(name, "fts4") == 0 || strcasecmp(name, "fts5") == 0)
        read_options(tokens, at, name[3] == '5', arena, &module);
    else if (strcasecmp(name, "fts4aux") == 0)
        read_subject(tokens, at, 0, &module);
    else if (strcasecmp(name, "fts5vocab") == 0)
        read_subject(tokens, at, 1, &module);
    return module;
}
