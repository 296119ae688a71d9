/* Notes the objects from which a CASCADE starts, so that the host can be asked where it ends. */
#include "policy/postgres/walk.h"

#include <string.h>

static const struct {
    const char *type;
    enum reach_kind kind;
} dropped_kinds[] = {
    {"OBJECT_TABLE", REACH_RELATION},    {"OBJECT_VIEW", REACH_RELATION},
    {"OBJECT_MATVIEW", REACH_RELATION},  {"OBJECT_FOREIGN_TABLE", REACH_RELATION},
    {"OBJECT_SEQUENCE", REACH_RELATION}, {"OBJECT_INDEX", REACH_RELATION},
    {"OBJECT_TYPE", REACH_TYPE},         {"OBJECT_DOMAIN", REACH_TYPE},
    {"OBJECT_SCHEMA", REACH_SCHEMA},     {"OBJECT_FUNCTION", REACH_ROUTINE},
    {"OBJECT_PROCEDURE", REACH_ROUTINE}, {"OBJECT_ROUTINE", REACH_ROUTINE},
};

static bool cascades(const struct node *node)
{
    return tree_is(node, "behavior", "DROP_CASCADE");
}

void walk_add_reach(struct walk *walk, enum reach_kind kind, const char *schema, const char *name,
                    const char *member)
{
    struct statement *statement = walk->statement;
    struct arena *arena = walk->arena;

    *ARENA_PUSH(arena, statement->reaches, statement->reach_count) = (struct reach){
        kind,
        {.schema = schema ? arena_strdup(arena, schema) : NULL,
         .name = arena_strdup(arena, name ? name : "")},
        member ? arena_strdup(arena, member) : NULL,
    };
}

void walk_add_relation_reach(struct walk *walk, enum reach_kind kind, const struct node *relation,
                             const char *member)
{
    walk_add_reach(walk, kind, tree_text(relation, "schemaname"), tree_text(relation, "relname"),
                   member);
}

/* `parts` is a list of strings, of which the last two count. */
static bool add_listed(struct walk *walk, enum reach_kind kind, const struct node *parts)
{
    const char *schema = NULL, *name = NULL;

    for (const struct node *part = tree_first(parts); part; part = part->next) {
        schema = name;
        name = tree_string(part);
    }
    if (name)
        walk_add_reach(walk, kind, schema, name, NULL);
    return name;
}

static bool add_dropped(struct walk *walk, enum reach_kind kind, const struct node *object)
{
    static const char *const lists[] = {"items", "names", "objname"};

    if (tree_string(object)) {
        walk_add_reach(walk, kind, NULL, tree_string(object), NULL);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (tree_get(tree_first(object), lists[i]))
            return add_listed(walk, kind, tree_get(tree_first(object), lists[i]));
    return false;
}

static bool trace_drop(struct walk *walk, const struct node *node)
{
    size_t i = 0;

    /* Nothing depends on a trigger. */
    if (tree_is(node, "removeType", "OBJECT_TRIGGER"))
        return true;
    while (i < COUNT_OF(dropped_kinds) && !tree_is(node, "removeType", dropped_kinds[i].type))
        i++;
    if (i == COUNT_OF(dropped_kinds))
        return false;
    for (const struct node *object = tree_first(tree_get(node, "objects")); object;
         object = object->next)
        if (!add_dropped(walk, dropped_kinds[i].kind, object))
            return false;
    return true;
}

/* A change to a type's attribute counts as dropping the whole type. */
static bool trace_alter(struct walk *walk, const struct node *node)
{
    const struct node *relation = tree_get(node, "relation");

    for (const struct node *item = tree_first(tree_get(node, "cmds")); item; item = item->next) {
        const struct node *command = tree_first(item);
        const char *member = tree_text(command, "name");

        if (!cascades(command))
            continue;
        if (tree_is(node, "objtype", "OBJECT_TYPE"))
            walk_add_relation_reach(walk, REACH_TYPE, relation, NULL);
        else if (tree_is(command, "subtype", "AT_DropColumn"))
            walk_add_relation_reach(walk, REACH_COLUMN, relation, member);
        else if (tree_is(command, "subtype", "AT_DropConstraint"))
            walk_add_relation_reach(walk, REACH_CONSTRAINT, relation, member);
        else
            return false;
    }
    return true;
}

/* Whether all that the statement reaches unnamed follows from statement.reaches. */
static bool trace(struct walk *walk, const struct node *node)
{
    if (tree_has_key(node, "AlterTableStmt"))
        return trace_alter(walk, node);
    if (!cascades(node))
        return false;
    if (tree_has_key(node, "DropStmt"))
        return trace_drop(walk, node);
    if (tree_has_key(node, "AlterDomainStmt"))
        return add_listed(walk, REACH_TYPE, tree_get(node, "typeName"));
    if (!tree_has_key(node, "TruncateStmt"))
        return false;
    for (const struct node *item = tree_first(tree_get(node, "relations")); item; item = item->next)
        walk_add_relation_reach(walk, REACH_TRUNCATED, tree_first(item), NULL);
    return true;
}

/* ADD CONSTRAINT, SET NOT NULL and VALIDATE test every stored value of the domain. */
static bool tests_domain(const struct node *node)
{
    const char *change = tree_text(node, "subtype");

    return tree_has_key(node, "AlterDomainStmt") && change && strchr("COV", change[0]);
}

void walk_cascade(struct walk *walk, const struct node *node)
{
    if (walk->statement->reaches_unnamed)
        walk->statement->reach_is_traced = trace(walk, node);
    else if (tests_domain(node))
        add_listed(walk, REACH_TYPE, tree_get(node, "typeName"));
}
