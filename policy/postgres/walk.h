/* The walk over a parse tree that gathers a statement's facts. */
#pragma once

#include "policy/postgres/names.h"

struct walk {
    struct statement *statement;
    struct arena *arena;
    struct names *names;
    unsigned statement_depth; /* 1 in the outermost statement */
    struct scope *scope;      /* of the queries, and private to walk.c */
};

/* walk.c: queries and expressions. */

/* Gathers the verbs, tables and calls of the one statement in `wrapper`, or refuses it. */
void walk_tree(struct statement *statement, const struct node *wrapper, struct arena *arena);
/* Gathers the facts of one field or element, whether its kind is known or not. */
void walk_field(struct walk *walk, const struct node *node);
/* The same for all those of `node`. `except` may name one to leave out. */
void walk_fields(struct walk *walk, const struct node *node, const char *except);
/* Notes a verb; the outermost statement's first is the lead, and gives the command tag. */
void walk_perform(struct walk *walk, enum verb verb, const char *tag);

/* definitions.c: every statement that is not a query or DML. False if it is of no known kind. */
MUST_CHECK bool walk_definition(struct walk *walk, const struct node *node);
/* The argument of a DefElem, such as OWNED BY or LANGUAGE. */
void walk_option(struct walk *walk, const struct node *option);

/* cascades.c: the objects through which a statement reaches further. */

/* Comes after the outermost statement has been walked. */
void walk_cascade(struct walk *walk, const struct node *node);
void walk_add_reach(struct walk *walk, enum reach_kind kind, const char *schema, const char *name,
                    const char *member);
void walk_add_relation_reach(struct walk *walk, enum reach_kind kind, const struct node *relation,
                             const char *member);
