/*
 * Walks queries and expressions. Every field of every node is visited, and a table, type or call
 * is known by its own fields wherever it stands, so a node that is new to Levee cannot hide one.
 */
#include "policy/postgres/walk.h"

#include "policy/ctes.h"

#include <ctype.h>
#include <stdlib.h>

struct scope {
    struct ctes *ctes;
    bool has_function_in_from;
};

void walk_fields(struct walk *walk, const struct node *node, const char *except)
{
    for (const struct node *field = tree_first(node); field; field = field->next)
        if (!except || !tree_has_key(field, except))
            walk_field(walk, field);
}

void walk_perform(struct walk *walk, enum verb verb, const char *tag)
{
    struct statement *statement = walk->statement;

    statement->verbs |= verb;
    if (walk->statement_depth == 1 && !statement->tag) {
        statement->lead = verb;
        statement->tag = tag;
    }
}

/* Statements. */

static void declare_cte(struct walk *walk, const struct node *wrapper)
{
    const char *name = tree_text(tree_first(wrapper), "ctename");

    ctes_declare(walk->scope->ctes, name ? name : "");
}

/* A CTE is in scope after its own definition; under RECURSIVE, in all of them. */
static void enter_with(struct walk *walk, const struct node *with)
{
    const struct node *ctes = tree_get(with, "ctes");
    bool recursive = tree_get(with, "recursive");

    for (const struct node *cte = tree_first(ctes); cte && recursive; cte = cte->next)
        declare_cte(walk, cte);
    for (const struct node *cte = tree_first(ctes); cte; cte = cte->next) {
        walk->statement->may_be_costly = true;
        walk_fields(walk, cte, NULL);
        if (!recursive)
            declare_cte(walk, cte);
    }
}

/* The fields of a SELECT, INSERT, UPDATE, DELETE or MERGE. */
static void walk_query(struct walk *walk, const struct node *query)
{
    const struct node *with = tree_get(query, "withClause");
    const struct node *target = tree_get(query, "relation");
    size_t outer = ctes_count(walk->scope->ctes);

    enter_with(walk, with);
    for (const struct node *field = query->child; field; field = field->next) {
        if (field == target) /* never a CTE */
            names_add_relation(walk->names, target)->written = true;
        else if (field != with)
            walk_field(walk, field);
    }
    ctes_leave(walk->scope->ctes, outer);
}

static const struct {
    const char *node;
    enum verb verb;
} queries[] = {
    {"SelectStmt", VERB_SELECT}, {"InsertStmt", VERB_INSERT}, {"UpdateStmt", VERB_UPDATE},
    {"DeleteStmt", VERB_DELETE}, {"MergeStmt", VERB_MERGE},
};

static void walk_statement(struct walk *walk, const struct node *node)
{
    enum verb verb = 0;

    for (size_t i = 0; i < COUNT_OF(queries) && !verb; i++)
        if (strcmp(node->key, queries[i].node) == 0)
            verb = queries[i].verb;
    walk->statement_depth++;
    if (verb) {
        if (verb != VERB_SELECT || walk->statement_depth == 1)
            walk_perform(walk, verb, verb_name(verb));
        if ((verb & (VERB_UPDATE | VERB_DELETE)) && !tree_get(node, "whereClause"))
            walk->statement->unbounded_write = true;
        walk_query(walk, node);
    } else if (tree_has_key(node, "ExecuteStmt") || tree_has_key(node, "DeclareCursorStmt")) {
        names_refuse(walk->names,
                     "Levee keeps cursors and prepared statements itself, so EXECUTE and DECLARE "
                     "cannot stand inside another statement; write the query itself there");
    } else if (!walk_definition(walk, node)) {
        names_refuse(walk->names,
                     "Levee does not know this kind of statement; it takes queries, INSERT, "
                     "UPDATE, DELETE, MERGE, CALL, DO, and DDL or grants on tables, views, "
                     "indexes, sequences, schemas, types, triggers and routines");
    }
    walk->statement_depth--;
}

/* Fields and nodes that say something. Each handler walks what lies below its own. */

static void on_costly(struct walk *walk, const struct node *node)
{
    walk->statement->may_be_costly = true;
    walk_fields(walk, node, NULL);
}

static void on_from(struct walk *walk, const struct node *node)
{
    bool joins = (node->child && node->child->next) || tree_get(node->parent, "relation");

    walk->statement->may_be_costly |= joins;
    walk_fields(walk, node, NULL);
}

/* An arm of a set operation is a SelectStmt without its wrapper, and may have its own WITH. */
static void on_arm(struct walk *walk, const struct node *node)
{
    walk->statement->may_be_costly = true;
    walk_query(walk, node);
}

static void on_relation_name(struct walk *walk, const struct node *node)
{
    /* Only FROM wraps its relations; the others cannot be CTEs. */
    bool may_be_cte = tree_has_key(node->parent, "RangeVar") &&
                      !tree_get(node->parent, "schemaname") && node->value;

    if (!may_be_cte || !ctes_have(walk->scope->ctes, node->value))
        names_add_relation(walk->names, node->parent);
}

static void on_type_names(struct walk *walk, const struct node *node)
{
    names_add_type(walk->names, node->parent);
}

static void on_into(struct walk *walk, const struct node *node)
{
    struct table_ref *table = names_add_relation(walk->names, tree_get(node, "rel"));

    table->written = table->created = true;
    walk->statement->verbs |= VERB_CREATE;
    walk_fields(walk, node, "rel");
}

/* FOR UPDATE OF names aliases, not tables. FOR READ ONLY leaves no node. */
static void on_locking(struct walk *walk, const struct node *node)
{
    walk->statement->verbs |= VERB_UPDATE;
    walk_fields(walk, node, "lockedRels");
}

static void on_conflict(struct walk *walk, const struct node *node)
{
    if (!tree_is(node, "action", "ONCONFLICT_NOTHING"))
        walk->statement->verbs |= VERB_UPDATE;
    walk_fields(walk, node, NULL);
}

/* Each column of SET (a, b) = x has a copy of x, which stands in the text only once. */
static void on_assigned_row(struct walk *walk, const struct node *node)
{
    if (tree_number(node, "colno") <= 1)
        walk_fields(walk, node, NULL);
}

static void on_merge_action(struct walk *walk, const struct node *node)
{
    const char *command = tree_text(node, "commandType");

    if (command && strncmp(command, "CMD_", strlen("CMD_")) == 0)
        walk->statement->verbs |= verb_from_name(command + strlen("CMD_"));
    on_costly(walk, node);
}

static void on_behaviour(struct walk *walk, const struct node *node)
{
    walk->statement->reaches_unnamed |= tree_is(node->parent, node->key, "DROP_CASCADE");
}

/* A routine's body is opaque, but the tables and calls that BEGIN ATOMIC shows are checked. */
static void on_routine_body(struct walk *walk, const struct node *node)
{
    unsigned verbs = walk->statement->verbs;

    walk_fields(walk, node, NULL);
    walk->statement->verbs = verbs;
    walk->statement->unbounded_write = false;
}

static void on_current_of(struct walk *walk, const struct node *node)
{
    (void)node;
    names_refuse(walk->names, "Levee keeps cursors itself, so the host cannot follow WHERE CURRENT "
                              "OF; fetch the row's key and write WHERE key = value");
}

static void on_option(struct walk *walk, const struct node *node)
{
    walk_option(walk, node);
}

static bool is_builtin(const struct node *list, const char *name)
{
    const struct node *part = tree_first(list);

    if (part && part->next && tree_string(part) && strcmp(tree_string(part), "pg_catalog") == 0)
        part = part->next;
    return part && !part->next && tree_string(part) && strcmp(tree_string(part), name) == 0;
}

/* Records the sequence of nextval('s') or nextval('s'::regclass), which is then judged as a table.
 */
static bool add_sequence(struct walk *walk, const struct node *call)
{
    const struct node *argument = tree_first(tree_get(call, "args"));
    const struct node *cast = tree_get(argument, "TypeCast");

    if (cast && is_builtin(tree_get(tree_get(cast, "typeName"), "names"), "regclass"))
        argument = tree_get(cast, "arg");
    return names_add_spelled(walk->names, tree_get(argument, "A_Const"));
}

/* Records the table and column of pg_get_serial_sequence('t', 'c') as the first argument. */
static bool add_serial(struct walk *walk, const struct node *call)
{
    const struct statement *statement = walk->statement;
    const struct node *inner = tree_get(tree_first(tree_get(call, "args")), "FuncCall");
    const struct node *table = tree_first(tree_get(inner, "args"));
    const struct node *constant = tree_get(table, "A_Const");
    const struct tokens *tokens = &statement->tokens;

    if (!constant || !is_builtin(tree_get(inner, "funcname"), "pg_get_serial_sequence"))
        return false;
    /* The tree keeps only the first of two constants. */
    size_t at = token_at(tokens, (size_t)tree_location(constant));
    if (!token_is(tokens, at + 1, ",") || !token_is(tokens, at + 3, ")") ||
        tokens->items[at + 2].kind != TOKEN_STRING || !names_add_spelled(walk->names, constant))
        return false;
    const char *column = token_value(tokens, at + 2, walk->arena);
    const struct object_name *name = &statement->tables[statement->table_count - 1].name;

    walk_add_reach(walk, REACH_SERIAL, name->schema, name->name, column);
    return true;
}

static void on_call(struct walk *walk, const struct node *node)
{
    const struct node *name = tree_get(node, "funcname");
    const struct node *arguments = tree_get(node, "args");
    bool takes_sequence =
        is_builtin(name, "nextval") || is_builtin(name, "currval") || is_builtin(name, "setval");
    bool is_spelled = takes_sequence && add_sequence(walk, node);
    bool is_serial = takes_sequence && !is_spelled && add_serial(walk, node);

    if (!is_spelled && !is_serial) {
        walk_fields(walk, node, NULL);
        return;
    }
    walk_field(walk, name);
    walk->statement->functions[walk->statement->function_count - 1].names_sequence = true;
    if (is_serial)
        walk_fields(walk, arguments->child, NULL);
    for (const struct node *argument = arguments->child->next; argument; argument = argument->next)
        walk_fields(walk, argument, NULL);
    for (const struct node *field = node->child; field; field = field->next)
        if (field != name && field != arguments)
            walk_field(walk, field);
}

/* A keyword since PostgreSQL 16, which an older grammar takes for a column. */
static bool add_system_user(struct walk *walk, int location)
{
    const struct tokens *tokens = &walk->statement->tokens;
    size_t at = token_at(tokens, (size_t)location);

    if (!token_is(tokens, at, "system_user") || token_in(tokens, at + 1, ". ("))
        return false;
    names_add_call(walk->names, names_single(walk->names, "system_user", location), CALL_FUNCTION);
    return true;
}

static void on_function_name(struct walk *walk, const struct node *node)
{
    int location = tree_get(node->parent, "location") ? tree_location(node->parent) : -1;

    if (is_builtin(node, "system_user") && add_system_user(walk, location))
        return;
    names_add_call(walk->names, names_from_list(walk->names, node, 0, location), CALL_FUNCTION);
}

/* DEFAULT nextval('s') does no more than serial does, so it needs no functions.allow. */
static void on_default(struct walk *walk, const struct node *node)
{
    const struct node *call = tree_get(node, "FuncCall");
    const struct node *argument = tree_first(tree_get(call, "args"));
    bool is_serial = (tree_is(node->parent, "contype", "CONSTR_DEFAULT") ||
                      tree_is(node->parent, "subtype", "AT_ColumnDefault")) &&
                     is_builtin(tree_get(call, "funcname"), "nextval") && argument &&
                     !argument->next;

    if (!is_serial || !add_sequence(walk, call))
        walk_fields(walk, node, NULL);
}

static void add_operator(struct walk *walk, const char *symbol, const struct node *node)
{
    int location = tree_location(node);

    names_add_call(walk->names, names_single(walk->names, symbol, location < 0 ? 0 : location),
                   CALL_OPERATOR);
}

static void on_operator_name(struct walk *walk, const struct node *node)
{
    int location = tree_location(node->parent);

    names_add_call(walk->names, names_from_list(walk->names, node, 0, location < 0 ? 0 : location),
                   CALL_OPERATOR);
}

static void on_operation(struct walk *walk, const struct node *node)
{
    const char *kind = tree_text(node, "kind");

    if (kind && strstr(kind, "BETWEEN")) {
        add_operator(walk, strstr(kind, "NOT") ? "<" : ">=", node);
        add_operator(walk, strstr(kind, "NOT") ? ">" : "<=", node);
    } else if (tree_get(node, "name")) {
        on_operator_name(walk, tree_get(node, "name"));
    }
    walk_fields(walk, node, "name");
}

/* x IN (SELECT ...), CASE x WHEN and JOIN USING look up = by its name, as if it were written. */
static void on_comparing(struct walk *walk, const struct node *node)
{
    if ((tree_get(node, "testexpr") && !tree_get(node, "operName")) || tree_get(node, "arg") ||
        tree_get(node, "usingClause") || tree_get(node, "isNatural"))
        add_operator(walk, "=", node);
    walk->statement->may_be_costly |= strcmp(node->key, "CaseExpr") != 0;
    walk_fields(walk, node, NULL);
}

static void on_column(struct walk *walk, const struct node *node)
{
    const struct node *fields = tree_get(node, "fields");
    const struct node *last = tree_first(fields);

    while (last && last->next)
        last = last->next;
    const char *name = tree_string(last);
    int location = tree_location(node);

    if (!name || location < 0)
        return;
    if (last != fields->child)
        names_add_call(walk->names, names_single(walk->names, name, location), CALL_FIELD)->on_row =
            true;
    else if (strcmp(name, "system_user") == 0)
        add_system_user(walk, location);
}

static void on_indirection(struct walk *walk, const struct node *node)
{
    walk_fields(walk, node, NULL);
    for (const struct node *step = tree_first(tree_get(node, "indirection")); step;
         step = step->next)
        if (tree_string(step))
            names_add_call(walk->names, names_single(walk->names, tree_string(step), -1),
                           CALL_FIELD);
}

static void on_function_in_from(struct walk *walk, const struct node *node)
{
    walk->scope->has_function_in_from = true;
    walk_fields(walk, node, NULL);
}

static void on_keyword_function(struct walk *walk, const struct node *node)
{
    static const struct {
        const char *operation, *name;
    } identities[] = {
        {"SVFOP_CURRENT_ROLE", "current_role"},       {"SVFOP_CURRENT_USER", "current_user"},
        {"SVFOP_SESSION_USER", "session_user"},       {"SVFOP_USER", "user"},
        {"SVFOP_CURRENT_CATALOG", "current_catalog"},
    };

    for (size_t i = 0; i < COUNT_OF(identities); i++)
        if (tree_is(node, "op", identities[i].operation))
            names_add_call(walk->names,
                           names_single(walk->names, identities[i].name, tree_location(node)),
                           CALL_FUNCTION);
}

struct handler {
    const char *key;
    /* NULL for a node that holds nothing but its value. */
    void (*handle)(struct walk *walk, const struct node *node);
};

/* In strcmp's order. Node types start with a capital, fields do not. */
static const struct handler handlers[] = {
    {"A_Const", NULL},
    {"A_Expr", on_operation},
    {"A_Indirection", on_indirection},
    {"CaseExpr", on_comparing},
    {"ColumnRef", on_column},
    {"CurrentOfExpr", on_current_of},
    {"DefElem", on_option},
    {"FuncCall", on_call},
    {"JoinExpr", on_comparing},
    {"LockingClause", on_locking},
    {"MergeWhenClause", on_merge_action},
    {"MultiAssignRef", on_assigned_row},
    {"RangeFunction", on_function_in_from},
    {"RangeSubselect", on_costly},
    {"SQLValueFunction", on_keyword_function},
    {"SubLink", on_comparing},
    {"agg_distinct", on_costly},
    {"agg_filter", on_costly},
    {"agg_order", on_costly},
    {"agg_star", on_costly},
    {"behavior", on_behaviour},
    {"def", on_default},
    {"distinctClause", on_costly},
    {"fromClause", on_from},
    {"funcname", on_function_name},
    {"groupClause", on_costly},
    {"havingClause", on_costly},
    {"into", on_into},
    {"intoClause", on_into},
    {"larg", on_arm},
    {"location", NULL},
    {"names", on_type_names},
    {"onConflictClause", on_conflict},
    {"operName", on_operator_name},
    {"over", on_costly},
    {"rarg", on_arm},
    {"raw_expr", on_default},
    {"relname", on_relation_name},
    {"sortClause", on_costly},
    {"sql_body", on_routine_body},
    {"useOp", on_operator_name},
    {"usingClause", on_costly},
};

static int compare_key(const void *key, const void *handler)
{
    const char *known = ((const struct handler *)handler)->key, *wanted = key;

    return *wanted != *known ? *wanted - *known : strcmp(wanted, known);
}

static bool is_statement(const char *key)
{
    size_t length = strlen(key), suffix = strlen("Stmt");

    return isupper((unsigned char)*key) && length > suffix &&
           !strcmp(key + length - suffix, "Stmt");
}

void walk_field(struct walk *walk, const struct node *node)
{
    const char *key = node->key;
    const struct handler *handler =
        key ? bsearch(key, handlers, COUNT_OF(handlers), sizeof *handlers, compare_key) : NULL;

    if (handler && handler->handle)
        handler->handle(walk, node);
    else if (key && is_statement(key))
        walk_statement(walk, node);
    else if (!handler)
        walk_fields(walk, node, NULL);
}

static void settle_fields(struct walk *walk)
{
    for (size_t i = 0; i < walk->statement->function_count; i++) {
        struct function_ref *call = &walk->statement->functions[i];

        /* The alias of a function in FROM can stand for a single value instead of a row. */
        call->on_row &= !walk->scope->has_function_in_from;
        /* On a single value, x._t casts to an array of the rows of t. */
        if (call->form == CALL_FIELD && !call->on_row && call->name.name[0] == '_')
            names_add_table(walk->names, call->name, TABLE_TYPE)->tentative = true;
    }
}

void walk_tree(struct statement *statement, const struct node *wrapper, struct arena *arena)
{
    struct scope scope = {ctes_new(statement->tokens.count, false, arena)};
    struct walk walk = {statement, arena, names_new(statement, arena), .scope = &scope};

    walk_fields(&walk, wrapper, NULL);
    if (!statement->verbs)
        names_refuse(walk.names, "Levee cannot tell what this statement does; send a plainer one");
    if (statement->kind == STATEMENT_REFUSED)
        return;
    settle_fields(&walk);
    walk_cascade(&walk, tree_first(wrapper));
}
