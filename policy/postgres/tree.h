/* PostgreSQL's parse tree, as libpg_query's JSON has it. Every getter takes NULL for an absent
 * node. */
#pragma once

#include "policy/editor.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* An object, a list or a scalar. */
struct node {
    const char *key;   /* NULL for an element of a list */
    const char *value; /* of a scalar, else NULL: a string, or text that starts with a number */
    const struct node *parent, *child, *next;
};

/* The tree points into `json`, which it overwrites. Of the constants in a list only a leading one
 * is kept, since a constant names nothing. Locations are traced through `map`. NULL if the text is
 * not such JSON. */
const struct node *tree_read(char *json, const struct text_map *map, struct arena *arena);

/* A list's first element, or the node inside a wrapper such as {"RangeVar": {...}}. */
static inline const struct node *tree_first(const struct node *node)
{
    return node ? node->child : NULL;
}

static inline bool tree_has_key(const struct node *node, const char *key)
{
    return node->key && node->key[0] == key[0] && strcmp(node->key, key) == 0;
}

static inline const struct node *tree_get(const struct node *node, const char *key)
{
    const struct node *field = tree_first(node);

    while (field && !tree_has_key(field, key))
        field = field->next;
    return field;
}

static inline const char *tree_text(const struct node *node, const char *key)
{
    const struct node *field = tree_get(node, key);

    return field ? field->value : NULL;
}

static inline bool tree_is(const struct node *node, const char *key, const char *value)
{
    const char *text = tree_text(node, key);

    return text && strcmp(text, value) == 0;
}

/* The JSON leaves out a zero. */
static inline int tree_number(const struct node *node, const char *key)
{
    const char *text = tree_text(node, key);

    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* A byte of statement.text, or -1 for a node that the grammar made up. */
static inline int tree_location(const struct node *node)
{
    return tree_number(node, "location");
}

/* The text of {"String": {"sval": ...}}, or NULL for another node. */
static inline const char *tree_string(const struct node *wrapper)
{
    return tree_text(tree_get(wrapper, "String"), "sval");
}
