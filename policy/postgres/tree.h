/* PostgreSQL's parse tree, as the JSON of libpg_query. Every getter takes NULL for an absent node.
 */
#pragma once

#include "policy/statement.h"

#include <cJSON.h>
#include <string.h>

/* The caller deletes it. NULL once the statement is refused. */
cJSON *tree_parse(struct statement *statement, struct arena *arena);

static inline const cJSON *tree_get(const cJSON *node, const char *field)
{
    return cJSON_GetObjectItemCaseSensitive(node, field);
}

static inline const char *tree_text(const cJSON *node, const char *field)
{
    return cJSON_GetStringValue(tree_get(node, field));
}

static inline bool tree_is(const cJSON *node, const char *field, const char *value)
{
    const char *text = tree_text(node, field);

    return text && strcmp(text, value) == 0;
}

/* A list's first element, or the node inside a wrapper such as {"RangeVar": {...}}. */
static inline const cJSON *tree_first(const cJSON *node)
{
    return node ? node->child : NULL;
}

/* The text of {"String": {"sval": ...}}, or NULL for another node. */
static inline const char *tree_string(const cJSON *wrapper)
{
    return tree_text(tree_get(wrapper, "String"), "sval");
}

/* A byte of statement.text, or -1 for a node that the grammar made up. JSON leaves out a zero. */
static inline int tree_location(const cJSON *node)
{
    const cJSON *location = tree_get(node, "location");

    return location ? location->valueint : 0;
}
