/* Searches source text, in any language, for the names of hidden tables. */
#include "translator/catalog/hidden_names.h"

#include "policy/catalogs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool table_is_permitted(const struct policy_rule *rule, enum dialect dialect,
                        struct qualified_name table)
{
    return policy_table_allowed(rule, table.schema, table.name) &&
           catalog_relation_use(dialect, table.schema, table.name) == CATALOG_UNRELATED;
}

/* A dollar sign ends a word, since it can close a quoted body. */
static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

void hidden_names_add(struct hidden_names *names, struct qualified_name table, struct arena *arena)
{
    if (table.name[word_length(table.name)] == '\0')
        *ARENA_PUSH(arena, names->words, names->word_count) = table;
    else
        *ARENA_PUSH(arena, names->phrases, names->phrase_count) = table;
}

static int compare_names(const void *left, const void *right)
{
    return strcasecmp(((const struct qualified_name *)left)->name,
                      ((const struct qualified_name *)right)->name);
}

void hidden_names_sort(struct hidden_names *names)
{
    if (names->words)
        qsort(names->words, names->word_count, sizeof *names->words, compare_names);
}

static int compare_word(const void *word, const void *table)
{
    const char *name = ((const struct qualified_name *)table)->name;
    size_t length = word_length(word);
    int order = strncasecmp(word, name, length);

    return order ? order : -(name[length] != '\0');
}

/* In source, a quote inside a name stands doubled or escaped: the part before it has to do. */
static bool phrase_occurs(const char *name, const char *source)
{
    size_t length = strcspn(name, "\"'`]");

    for (const char *at = source; *at; at++)
        if (strncasecmp(at, name, length ? length : 1) == 0)
            return true;
    return false;
}

bool hidden_names_occur(const struct hidden_names *names, const char *source)
{
    if (!source)
        return false;
    for (size_t i = 0; i < names->phrase_count; i++)
        if (phrase_occurs(names->phrases[i].name, source))
            return true;
    for (const char *at = source; names->words && *at;) {
        size_t length = word_length(at);

        if (length &&
            bsearch(at, names->words, names->word_count, sizeof *names->words, compare_word))
            return true;
        at += length ? length : 1;
    }
    return false;
}
