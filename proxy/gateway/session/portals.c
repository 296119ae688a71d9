/* Keeps prepared statements and portals by name. */
#include "proxy/gateway/session/portals.h"

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* A table by name, small enough to search in order. */
struct named_list {
    struct named {
        uint64_t hash;
        const char *name;
        void *item;
    } * entries;
    size_t count, capacity;
};

struct portals {
    const struct upstream *upstream;
    struct named_list statements, portals;
    uint64_t last_serial;
};

struct portals *portals_new(const struct upstream *upstream, struct arena *lifetime)
{
    struct portals *table = arena_alloc(lifetime, sizeof *table);

    table->upstream = upstream;
    return table;
}

static struct named *list_find(const struct named_list *list, const char *name)
{
    uint64_t hash = hash_name(HASH_START, name);

    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].hash == hash && strcmp(list->entries[i].name, name) == 0)
            return &list->entries[i];
    return NULL;
}

static void list_add(struct named_list *list, const char *name, void *item)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity * 2 + 4;
        list->entries = memory_resize(list->entries, list->capacity, sizeof *list->entries);
    }
    list->entries[list->count++] = (struct named){hash_name(HASH_START, name), name, item};
}

/* Moves the last entry into the gap. */
static void *list_take(struct named_list *list, struct named *entry)
{
    void *item = entry->item;

    *entry = list->entries[--list->count];
    return item;
}

struct prepared *prepared_new(void)
{
    struct prepared *prepared = memory_alloc(sizeof *prepared);

    prepared->name = "";
    return prepared;
}

struct prepared *prepared_add(struct portals *table, const char *name)
{
    struct prepared *prepared = prepared_new();

    prepared->name = arena_strdup(&prepared->arena, name);
    prepared->users = 1;
    prepared_close(table, name);
    list_add(&table->statements, prepared->name, prepared);
    return prepared;
}

bool prepared_are_full(const struct portals *table)
{
    return table->statements.count - !!prepared_find(table, "") >= MAX_PREPARED;
}

bool portals_are_full(const struct portals *table)
{
    return table->portals.count >= MAX_PREPARED;
}

static void prepared_release(struct portals *table, struct prepared *prepared)
{
    if (--prepared->users)
        return;
    host_forget(upstream_host(table->upstream), prepared->plan);
    arena_free(&prepared->arena);
    arena_free(&prepared->columns_arena);
    free(prepared);
}

struct prepared *prepared_find(const struct portals *table, const char *name)
{
    const struct named *entry = list_find(&table->statements, name);

    return entry ? entry->item : NULL;
}

void prepared_close(struct portals *table, const char *name)
{
    struct named *entry = list_find(&table->statements, name);

    if (entry)
        prepared_release(table, list_take(&table->statements, entry));
}

void prepared_close_named(struct portals *table)
{
    struct named_list *list = &table->statements;

    for (size_t i = list->count; i-- > 0;)
        if (*list->entries[i].name)
            prepared_release(table, list_take(list, &list->entries[i]));
}

struct host_plan **prepared_plan(struct prepared *prepared)
{
    return *prepared->name ? &prepared->plan : NULL;
}

static bool same_columns(struct columns left, struct columns right)
{
    if (left.count != right.count || left.is_empty_list != right.is_empty_list)
        return false;
    for (size_t i = 0; i < left.count; i++)
        if (left.items[i].type != right.items[i].type ||
            left.items[i].modifier != right.items[i].modifier ||
            strcmp(left.items[i].name, right.items[i].name) != 0)
            return false;
    return true;
}

void prepared_remember_columns(struct prepared *prepared, struct columns columns)
{
    prepared->is_described = true;
    if (same_columns(prepared->columns, columns))
        return;

    struct arena arena = {0};
    struct wire_column *items = arena_array(&arena, columns.count, sizeof *items);
    for (size_t i = 0; i < columns.count; i++) {
        items[i] = columns.items[i];
        items[i].name = arena_strdup(&arena, items[i].name);
    }
    arena_free(&prepared->columns_arena);
    prepared->columns_arena = arena;
    prepared->columns = (struct columns){items, columns.count, columns.is_empty_list};
}

static void portal_free(struct portals *table, struct portal *portal)
{
    prepared_release(table, portal->prepared);
    arena_free(&portal->arena);
    buf_free(&portal->rows);
    free(portal);
}

struct portal *portal_add(struct portals *table, const char *name, struct prepared *prepared)
{
    struct portal *portal = memory_alloc(sizeof *portal);

    portal->name = arena_strdup(&portal->arena, name);
    portal->serial = ++table->last_serial;
    portal->prepared = prepared;
    prepared->users++;
    portal_close(table, name);
    list_add(&table->portals, portal->name, portal);
    return portal;
}

struct portal *portal_find(const struct portals *table, const char *name)
{
    const struct named *entry = list_find(&table->portals, name);
    struct portal *portal = entry ? entry->item : NULL;

    return portal && !portal->is_expired ? portal : NULL;
}

void portal_close(struct portals *table, const char *name)
{
    struct named *entry = list_find(&table->portals, name);

    if (entry)
        portal_free(table, list_take(&table->portals, entry));
}

bool portal_keep(struct portal *portal, struct result *result, const struct fault *cut,
                 const struct grant *grant)
{
    struct wire_message row;

    portal->has_run = true;
    portal->generation = grant->generation;
    portal->is_capped = grant->rule && result->max_rows == grant->rule->max_rows;
    portal->tag = result->tag ? arena_strdup(&portal->arena, result->tag) : NULL;
    if (cut)
        portal->cut = memcpy(arena_alloc(&portal->arena, sizeof *cut), cut, sizeof *cut);
    if (result->rows->length == 0)
        return true;
    portal->rows = *result->rows;
    *result->rows = (struct buf){0};
    portal->row_count = result->row_count;
    portal->row_ends = arena_array(&portal->arena, portal->row_count + 1, sizeof *portal->row_ends);
    for (size_t i = 0, at = 0; i < portal->row_count; i++) {
        if (wire_peek_message(portal->rows.data + at, portal->rows.length - at, &row) !=
            WIRE_COMPLETE)
            return false;
        at += row.size;
        portal->row_ends[i + 1] = at;
    }
    return true;
}

struct wire_value portal_row(const struct portal *portal, uint64_t number)
{
    size_t start = portal->row_ends[number - 1];

    return (struct wire_value){portal->rows.data + start, portal->row_ends[number] - start};
}

void portal_expire(struct portal *portal)
{
    portal->is_expired = true;
}

void portals_expire(struct portals *table)
{
    portals_expire_since(table, 0);
}

void portals_end_transaction(struct portals *table, bool committed)
{
    for (size_t i = 0; i < table->portals.count; i++) {
        struct portal *portal = table->portals.entries[i].item;

        portal->is_committed |= committed && portal->outlives_commit;
        portal->is_expired |= !portal->is_committed;
    }
}

uint64_t portals_mark(const struct portals *table)
{
    return table->last_serial;
}

void portals_expire_since(struct portals *table, uint64_t mark)
{
    for (size_t i = 0; i < table->portals.count; i++) {
        struct portal *portal = table->portals.entries[i].item;

        portal->is_expired |= portal->serial > mark;
    }
}

void portals_sweep(struct portals *table)
{
    struct named_list *list = &table->portals;

    for (size_t i = list->count; i-- > 0;)
        if (((struct portal *)list->entries[i].item)->is_expired)
            portal_free(table, list_take(list, &list->entries[i]));
}

void portals_free(struct portals *table)
{
    portals_expire(table);
    portals_sweep(table);
    prepared_close_named(table);
    prepared_close(table, "");
    free(table->statements.entries);
    free(table->portals.entries);
}
