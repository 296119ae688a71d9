/*
 * Follows foreign keys from a write's target. Each table that loses rows is a node, and so is each
 * that has rows changed. A node's count is one query, in which every node above it is a CTE of the
 * keys of its rows, so a row that is reached in two ways counts once.
 */
#include "translator/preview/cascades.h"

#include "translator/preview/triggers.h"

#include <string.h>

enum { MAX_NODES = 200 };

struct key {
    struct qualified_name child;
    struct string_list columns, referenced;
    const char *on_update, *on_delete;
};

struct edge {
    struct node *parent;
    const struct key *key;
};

struct node {
    struct qualified_name table;
    bool deletes;
    struct string_list changed; /* the columns, if it does not delete */
    struct key *keys;           /* that refer to the table */
    size_t key_count;
    struct string_list needed; /* the columns that its children's keys refer to */
    struct edge *edges;        /* that lead to it */
    size_t edge_count;
    enum { UNWRITTEN, BEING_WRITTEN, WRITTEN } state; /* of its CTE in the query at hand */
};

struct graph {
    const struct preview_request *request;
    const struct shape *shape;
    const struct target *target;
    struct reader *reader;
    struct node *nodes; /* the first is the target */
    size_t count;
    const struct key *identity; /* one that refers to the target, and so tells its rows apart */
    bool has_grown;
};

static size_t place_in(const struct graph *graph, struct string_list names, const char *name)
{
    size_t at = 0;

    while (at < names.count && !preview_same_name(graph->shape->engine, names.items[at], name))
        at++;
    return at;
}

static void add_names(struct graph *graph, struct string_list *to, struct string_list names)
{
    for (size_t i = 0; i < names.count; i++)
        if (place_in(graph, *to, names.items[i]) == to->count)
            *ARENA_PUSH(graph->shape->arena, to->items, to->count) = names.items[i];
}

static bool is_table(const struct graph *graph, struct qualified_name one,
                     struct qualified_name other)
{
    return preview_same_name(graph->shape->engine, one.schema, other.schema) &&
           preview_same_name(graph->shape->engine, one.name, other.name);
}

static bool add_node(struct graph *graph, struct qualified_name table, bool deletes)
{
    enum { ID, SCHEMA, TABLE, COLUMN, REFERENCED, ON_UPDATE, ON_DELETE };
    struct arena *arena = graph->shape->arena;
    struct key *key = NULL;
    struct host_rows rows;

    if (graph->count == MAX_NODES)
        return reader_give_up(graph->reader, "they reach more than %d tables", MAX_NODES);
    struct node *node = &graph->nodes[graph->count++];

    *node = (struct node){table, deletes};
    if (!reader_look_up(graph->reader, graph->shape->engine->keys_sql, &table, &rows))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = &rows.cells[i * rows.columns];

        if (!row[REFERENCED])
            return reader_give_up(graph->reader, "a foreign key refers to no column");
        if (!key || strcmp(row[ID], rows.cells[(i - 1) * rows.columns + ID]) != 0) {
            key = ARENA_PUSH(arena, node->keys, node->key_count);
            *key = (struct key){{row[SCHEMA], row[TABLE]},
                                .on_update = row[ON_UPDATE],
                                .on_delete = row[ON_DELETE]};
        }
        *ARENA_PUSH(arena, key->columns.items, key->columns.count) = row[COLUMN];
        *ARENA_PUSH(arena, key->referenced.items, key->referenced.count) = row[REFERENCED];
    }
    return true;
}

/* Never the target's own node. */
static struct node *find_node(const struct graph *graph, struct qualified_name table, bool deletes)
{
    for (struct node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++)
        if (node->deletes == deletes && is_table(graph, node->table, table))
            return node;
    return NULL;
}

static bool is_emptied_by_name(const struct graph *graph, struct qualified_name table)
{
    for (size_t i = 0; i < graph->shape->target_count; i++)
        if (is_table(graph, graph->shape->targets[i].table.name, table))
            return true;
    return false;
}

/* "CASCADE", "SET NULL" or "SET DEFAULT"; NULL if the key does nothing. */
static const char *action_of(const struct graph *graph, const struct node *parent,
                             const struct key *key)
{
    const char *action = parent->deletes ? key->on_delete : NULL;

    if (graph->shape->form == SHAPE_WHOLE)
        return is_emptied_by_name(graph, key->child) ? NULL : "CASCADE";
    for (size_t i = 0; i < key->referenced.count; i++)
        if (place_in(graph, parent->changed, key->referenced.items[i]) < parent->changed.count)
            action = key->on_update;
    return action && strcmp(action, "NO ACTION") != 0 && strcmp(action, "RESTRICT") != 0 ? action
                                                                                         : NULL;
}

static bool follow(struct graph *graph, struct node *parent, const struct key *key)
{
    const char *action = action_of(graph, parent, key);

    if (!action)
        return true;
    bool deletes = parent->deletes && strcmp(action, "CASCADE") == 0;

    if (!find_node(graph, key->child, deletes) && !add_node(graph, key->child, deletes))
        return false;
    struct node *child = find_node(graph, key->child, deletes);

    for (size_t i = 0; i < child->edge_count; i++)
        if (child->edges[i].key == key)
            return true;
    *ARENA_PUSH(graph->shape->arena, child->edges, child->edge_count) = (struct edge){parent, key};
    add_names(graph, &parent->needed, key->referenced);
    if (!deletes)
        add_names(graph, &child->changed, key->columns);
    if (parent == graph->nodes)
        graph->identity = key;
    graph->has_grown = true;
    return true;
}

/* A further changed column can bring more of a node's keys into play, hence the rounds. */
static bool explore(struct graph *graph)
{
    const struct new_row *assignments = &graph->target->assignments;

    if (!add_node(graph, graph->target->table.name, graph->shape->verb != VERB_UPDATE))
        return false;
    for (size_t i = 0; i < assignments->count; i++)
        add_names(graph, &graph->nodes->changed,
                  (struct string_list){&assignments->values[i].column, 1});
    do {
        graph->has_grown = false;
        for (struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
            for (size_t i = 0; i < node->key_count; i++)
                if (!follow(graph, node, &node->keys[i]))
                    return false;
    } while (graph->has_grown);
    return true;
}

/* In the queries, `c` is the table at hand and `p` its parent. A node's CTE is levee_node_N, and
 * has the needed columns as levee_0, levee_1 and so on. */

static void put_table(struct buf *sql, const struct graph *graph, const struct node *node)
{
    buf_printf(sql, " FROM %s.%s c", shape_quoted(graph->shape, node->table.schema),
               shape_quoted(graph->shape, node->table.name));
}

static void put_columns(struct buf *sql, const struct graph *graph, struct string_list columns)
{
    for (size_t i = 0; i < columns.count; i++)
        buf_printf(sql, "%sc.%s", i ? ", " : "", shape_quoted(graph->shape, columns.items[i]));
}

static void put_needed(struct buf *sql, const struct graph *graph, const struct node *node,
                       struct string_list columns)
{
    for (size_t i = 0; i < columns.count; i++)
        buf_printf(sql, "%sp.levee_%zu", i ? ", " : "",
                   place_in(graph, node->needed, columns.items[i]));
}

static void put_match(struct buf *sql, const struct graph *graph, const struct node *parent,
                      struct string_list columns, struct string_list referenced)
{
    buf_putc(sql, '(');
    put_columns(sql, graph, columns);
    buf_puts(sql, ") = (");
    put_needed(sql, graph, parent, referenced);
    buf_putc(sql, ')');
}

/* An UPDATE that gives a key the value which it has sets nothing off. The target's CTE has each
 * new value after the old ones. */
static void put_changes(struct buf *sql, const struct graph *graph, const struct key *key)
{
    const struct node *root = graph->nodes;

    buf_puts(sql, " WHERE 1 = 0");
    for (size_t i = 0; i < key->referenced.count; i++) {
        size_t old = place_in(graph, root->needed, key->referenced.items[i]);

        buf_printf(sql, " OR (p.levee_%zu = p.levee_%zu) IS NOT TRUE", old,
                   root->needed.count + old);
    }
}

/* The condition that a row of the node's table belongs to the node. */
static void put_condition(struct buf *sql, const struct graph *graph, const struct node *node,
                          bool with_own_keys)
{
    const char *joint = "";

    buf_putc(sql, '(');
    for (const struct edge *edge = node->edges; edge < node->edges + node->edge_count; edge++) {
        if (edge->parent == node && !with_own_keys)
            continue;
        buf_printf(sql, "%s(", joint);
        put_columns(sql, graph, edge->key->columns);
        buf_puts(sql, ") IN (SELECT ");
        put_needed(sql, graph, edge->parent, edge->key->referenced);
        buf_printf(sql, " FROM levee_node_%td p", edge->parent - graph->nodes);
        if (edge->parent == graph->nodes && !edge->parent->deletes)
            put_changes(sql, graph, edge->key);
        buf_putc(sql, ')');
        joint = " OR ";
    }
    buf_putc(sql, ')');
}

static void put_definition(struct buf *sql, const struct graph *graph, const struct node *node)
{
    bool recurs = false;

    buf_printf(sql, ", levee_node_%td (", node - graph->nodes);
    for (size_t i = 0; i < node->needed.count; i++)
        buf_printf(sql, "%slevee_%zu", i ? ", " : "", i);
    buf_puts(sql, ") AS (SELECT ");
    put_columns(sql, graph, node->needed);
    put_table(sql, graph, node);
    buf_puts(sql, " WHERE ");
    put_condition(sql, graph, node, false);
    for (const struct edge *edge = node->edges; edge < node->edges + node->edge_count; edge++) {
        if (edge->parent != node)
            continue;
        if (!recurs) {
            buf_puts(sql, " UNION SELECT ");
            put_columns(sql, graph, node->needed);
            put_table(sql, graph, node);
            buf_printf(sql, " JOIN levee_node_%td p", node - graph->nodes);
        }
        buf_puts(sql, recurs ? " OR " : " ON ");
        put_match(sql, graph, node, edge->key->columns, edge->key->referenced);
        recurs = true;
    }
    buf_putc(sql, ')');
}

/* Defines the nodes above this one. False if they form a ring of several, which a CTE cannot. */
static bool put_parents(struct buf *sql, const struct graph *graph, const struct node *node)
{
    for (const struct edge *edge = node->edges; edge < node->edges + node->edge_count; edge++) {
        struct node *parent = edge->parent;

        if (parent->state == BEING_WRITTEN && parent != node)
            return false;
        if (parent->state != UNWRITTEN)
            continue;
        parent->state = BEING_WRITTEN;
        if (!put_parents(sql, graph, parent))
            return false;
        put_definition(sql, graph, parent);
        parent->state = WRITTEN;
    }
    return true;
}

/* A row counts once: as the write's own, else as deleted, else as changed. */
static bool put_count(struct buf *sql, const struct graph *graph, const struct node *node)
{
    const struct node *deleted = node->deletes ? NULL : find_node(graph, node->table, true);
    bool is_whole = graph->shape->form == SHAPE_WHOLE;

    for (size_t i = 0; i < graph->count; i++)
        graph->nodes[i].state = i ? UNWRITTEN : WRITTEN;
    if (!is_whole && !put_parents(sql, graph, node))
        return false;
    if (deleted && !put_parents(sql, graph, deleted))
        return false;
    buf_printf(sql, " SELECT %s(*)", graph->shape->engine->count);
    put_table(sql, graph, node);
    if (is_whole)
        return true;
    buf_puts(sql, " WHERE ");
    put_condition(sql, graph, node, true);
    if (deleted) {
        buf_puts(sql, " AND ");
        put_condition(sql, graph, deleted, true);
        buf_puts(sql, " IS NOT TRUE");
    }
    if (is_table(graph, node->table, graph->nodes->table)) {
        buf_puts(sql, " AND NOT EXISTS (SELECT 1 FROM levee_node_0 p WHERE ");
        put_match(sql, graph, graph->nodes, graph->identity->referenced,
                  graph->identity->referenced);
        buf_putc(sql, ')');
    }
    return true;
}

/* The query of the target's keys; NULL if the client's text cannot see them. */
static const char *select_keys(const struct graph *graph)
{
    const struct shape *shape = graph->shape;
    struct string_list needed = graph->nodes->needed;
    struct string_list list = {0};

    if (shape->form == SHAPE_WHOLE)
        return "SELECT 1 AS levee_0";
    for (size_t i = 0; i < needed.count; i++) {
        if (!shape_shows(shape, graph->target, needed.items[i]))
            return NULL;
        shape_add_item(shape, &list, shape_column(shape, graph->target, needed.items[i]));
    }
    for (size_t i = 0; shape->verb == VERB_UPDATE && i < needed.count; i++) {
        const struct new_value *value = shape_assignment(shape, graph->target, needed.items[i]);
        const char *old = shape_column(shape, graph->target, needed.items[i]);
        const char *unknown = arena_printf(shape->arena, "NULLIF(%s, %s)", old, old);
        const char *assigned = value && value->select ? value->select : unknown;

        shape_add_item(shape, &list, value ? assigned : old);
    }
    return arena_printf(shape->arena, "%sSELECT %s %s", shape->with, shape_select_list(shape, list),
                        shape->verb == VERB_UPDATE ? shape->joined : shape->picked);
}

/* -1 if it cannot be counted. */
static int64_t count_rows(const struct graph *graph, const struct node *node, const char *keys)
{
    const struct preview_request *request = graph->request;
    struct buf sql = {0};
    uint64_t total = 0, rows = 0;

    buf_putc(&sql, ')');
    bool is_countable = put_count(&sql, graph, node);
    struct preview_query query = {keys, .before = "WITH RECURSIVE levee_node_0 AS (",
                                  .after = arena_keep(request->arena, &sql)};

    if (!keys || !is_countable)
        return -1;
    for (size_t i = 0; i < request->execution_count; i++) {
        query.values = &request->executions[i];
        if (!reader_count(graph->reader, query, &rows))
            return -1;
        total += rows;
    }
    return (int64_t)total;
}

static bool add_cascade(const struct graph *graph, const struct node *node, int64_t rows,
                        struct impact *impact)
{
    const struct shape *shape = graph->shape;
    const struct host_facts *host = &host_info(graph->request->host)->facts;
    bool is_at_home = host->default_schema && !strcmp(node->table.schema, host->default_schema);
    const char *label =
        is_at_home ? node->table.name
                   : arena_printf(shape->arena, "%s.%s", node->table.schema, node->table.name);
    unsigned removal = shape->form == SHAPE_WHOLE ? VERB_TRUNCATE : VERB_DELETE;
    struct cascade *cascade = impact->cascades;

    /* Another target may have reached it already, perhaps for the same rows. */
    while (cascade < impact->cascades + impact->cascade_count &&
           (cascade->deletes != node->deletes || strcmp(cascade->table, label) != 0))
        cascade++;
    if (cascade == impact->cascades + impact->cascade_count)
        *ARENA_PUSH(shape->arena, impact->cascades, impact->cascade_count) =
            (struct cascade){label, rows, node->deletes};
    else if (shape->form != SHAPE_WHOLE)
        cascade->rows = -1;
    if (!shape->engine->cascades_fire_triggers)
        return true;
    return triggers_add(shape, graph->reader, host->dialect,
                        (struct table_change){node->table, node->deletes ? removal : VERB_UPDATE,
                                              node->changed, .label = label},
                        impact);
}

bool cascades_add(const struct preview_request *request, const struct shape *shape,
                  const struct target *target, struct reader *reader, struct impact *impact)
{
    struct graph graph = {request, shape, target, reader,
                          arena_array(request->arena, MAX_NODES, sizeof *graph.nodes)};
    bool is_explored = explore(&graph), is_whole = is_explored;
    const char *keys = is_explored && graph.count > 1 ? select_keys(&graph) : NULL;

    for (size_t i = 1; i < graph.count; i++) {
        int64_t rows = keys ? count_rows(&graph, &graph.nodes[i], keys) : -1;

        if (rows != 0 && !add_cascade(&graph, &graph.nodes[i], rows, impact))
            is_whole = false;
    }
    return is_whole;
}
