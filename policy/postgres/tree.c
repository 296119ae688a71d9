/*
 * Reads libpg_query's JSON, which is machine-made and has no spaces, in place. cJSON does
 * not serve here: it stops at a depth that 500 uses of || reach, and takes seconds and 300 MB for
 * an IN list of 1 MiB.
 */
#include "policy/postgres/tree.h"

#define CONSTANT "{\"A_Const\":"

enum { NODES_AT_ONCE = 64 };

struct reader {
    char *at;
    struct arena *arena;
    const struct text_map *map;
    struct node *spare;
    size_t spare_count;
    bool failed;
};

/* Consumes a byte, unless the text has ended. */
static char take(struct reader *reader)
{
    char byte = *reader->at;

    reader->at += byte != '\0';
    return byte;
}

/* After the backslash. Only ASCII is ever escaped. */
static char unescape(struct reader *reader)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    char letter = take(reader), digits[5] = {0};
    const char *known = strchr(letters, letter);

    if (known)
        return controls[known - letters];
    if (letter != 'u')
        return letter;
    for (size_t i = 0; i < sizeof digits - 1; i++)
        digits[i] = take(reader);
    return (char)strtol(digits, NULL, 16);
}

/* After the opening quote. */
static const char *read_string(struct reader *reader)
{
    char *start = reader->at, *end = start;

    for (char byte; (byte = take(reader)) && byte != '"'; end++)
        *end = (char)(byte == '\\' ? unescape(reader) : byte);
    *end = '\0';
    return start;
}

static void skip_object(struct reader *reader)
{
    unsigned depth = 0;

    for (char byte; (byte = take(reader));) {
        depth += byte == '{';
        if (byte == '"')
            read_string(reader);
        else if (byte == '}' && --depth == 0)
            return;
    }
}

static bool at_close(const struct reader *reader)
{
    return *reader->at == '}' || *reader->at == ']' || !*reader->at;
}

static struct node *new_node(struct reader *reader)
{
    if (!reader->spare_count) {
        reader->spare = arena_array(reader->arena, NODES_AT_ONCE, sizeof *reader->spare);
        reader->spare_count = NODES_AT_ONCE;
    }
    reader->spare_count--;
    return reader->spare++;
}

static void trace_location(struct reader *reader, struct node *node)
{
    if (!node->key || !strstr(node->key, "location") || !node->value)
        return;
    char *end;
    long location = strtol(node->value, &end, 10);

    if (end > node->value && location > 0)
        node->value =
            arena_printf(reader->arena, "%zu", text_map_trace(reader->map, (size_t)location));
}

static void read_value(struct reader *reader, struct node *node)
{
    const char *start = reader->at;
    char first = take(reader);
    const struct node **link = &node->child;

    if (first == '"') {
        node->value = read_string(reader);
        return;
    }
    if (first != '{' && first != '[') {
        node->value = start;
        while (*reader->at != ',' && !at_close(reader))
            reader->at++;
        return;
    }
    for (; !at_close(reader); reader->at += *reader->at == ',') {
        if (first == '[' && node->child && strncmp(reader->at, CONSTANT, strlen(CONSTANT)) == 0) {
            skip_object(reader);
            continue;
        }
        struct node *item = new_node(reader);

        item->parent = node;
        if (first == '{') {
            reader->failed |= take(reader) != '"';
            item->key = read_string(reader);
            reader->failed |= take(reader) != ':';
        }
        read_value(reader, item);
        if (reader->map)
            trace_location(reader, item);
        *link = item;
        link = &item->next;
    }
    reader->failed |= take(reader) != (first == '{' ? '}' : ']');
}

const struct node *tree_read(char *json, const struct text_map *map, struct arena *arena)
{
    struct reader reader = {json, arena, map};
    struct node *root = new_node(&reader);

    read_value(&reader, root);
    return reader.failed || *reader.at ? NULL : root;
}
