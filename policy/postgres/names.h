/* Adds what a parse tree names to the facts. A mention that is returned is valid until the next. */
#pragma once

#include "policy/facts.h"
#include "policy/postgres/tree.h"

struct names *names_new(struct statement *statement, struct arena *arena);
/* Refuses the statement as not understood, unless it is refused already. */
void names_refuse(struct names *names, const char *why);

struct table_ref *names_add_table(struct names *names, struct object_name name,
                                  enum table_role role);
struct table_ref *names_add_relation(struct names *names, const struct node *range_var);
struct function_ref *names_add_call(struct names *names, struct object_name name,
                                    enum call_form form);
void names_add_type(struct names *names, const struct node *type_name);
/* A relation that a string constant names, as in nextval('s'). False if it is no plain name. */
MUST_CHECK bool names_add_spelled(struct names *names, const struct node *constant);

/* A list of String nodes without its last `dropped`. A location below 0 is searched for. */
struct object_name names_from_list(struct names *names, const struct node *list, unsigned dropped,
                                   int location);
/* A name of one part and one token. */
struct object_name names_single(struct names *names, const char *name, int location);
