/* The walk over a parse tree that gathers a statement's facts. */
#pragma once

#include "policy/name_counts.h"
#include "policy/postgres/tree.h"
#include "policy/statement.h"

struct walk {
    struct statement *statement;
    struct arena *arena;
    struct name_counts ctes;  /* how many of each name are in scope */
    unsigned statement_depth; /* 1 in the outermost statement */
    bool has_function_in_from;
    size_t search_from; /* the token after the last name that had to be searched for */
};

/* walk.c: queries and expressions. */

/* Gathers the facts of one field or element, whether its kind is known or not. */
void walk_field(struct walk *walk, const struct node *node);
/* The same for all those of `node`. `except` may name one to leave out. */
void walk_fields(struct walk *walk, const struct node *node, const char *except);
/* Notes a verb; the outermost statement's first is the lead, and gives the command tag. */
void walk_perform(struct walk *walk, enum verb verb, const char *tag);
void walk_refuse(struct walk *walk, const char *why);

/* definitions.c: every statement that is not a query or DML. False if it is of no known kind. */
MUST_CHECK bool walk_definition(struct walk *walk, const struct node *node);
/* The argument of a DefElem, such as OWNED BY or LANGUAGE. */
void walk_option(struct walk *walk, const struct node *option);

/* names.c: each adds a mention, and returns it valid until the next. */

struct table_ref *names_add_table(struct walk *walk, struct object_name name, enum table_role role);
struct table_ref *names_add_relation(struct walk *walk, const struct node *range_var);
struct function_ref *names_add_call(struct walk *walk, struct object_name name,
                                    enum call_form form);
void names_add_type(struct walk *walk, const struct node *type_name);
/* A relation that a string constant names, as in nextval('s'). False if it is no plain name. */
MUST_CHECK bool names_add_spelled(struct walk *walk, const struct node *constant);

/* A list of String nodes without its last `dropped`. A location below 0 is searched for. */
struct object_name names_from_list(struct walk *walk, const struct node *list, unsigned dropped,
                                   int location);
/* A name of one part and one token. */
struct object_name names_single(struct walk *walk, const char *name, int location);
