/*
 * The parts of the structural scanner's grammar, which call each other.
 *
 * The scanner is strict wherever a table or a verb can stand, and lenient inside expressions, whose
 * grammar it leaves to the engine. That is safe because an expression ends at every word that can
 * bring in a table or a statement, and such a word is either understood by the caller or refused.
 */
#pragma once

#include "policy/scanner/names.h"

/* ---- Expressions (expression.c, identity.c) ---- */

/* Up to a comma, a closing parenthesis or a keyword that ends it. */
void scan_expression(struct scanner *scanner);
void scan_expressions(struct scanner *scanner);
/* One token of an expression, or the name, call or parentheses that it starts. */
void scan_operand(struct scanner *scanner);
/* Parentheses that hold expressions or a query. */
void scan_group(struct scanner *scanner);
/* Refuses a query in parentheses that follows a complete value, where T-SQL runs it by itself. */
void scan_check_stacked_query(struct scanner *scanner);

/* Replaces user() and its kin, if one stands here. */
bool scan_identity(struct scanner *scanner);

/* ---- Queries (query.c, results.c, from.c) ---- */

bool scan_sees_query(const struct scanner *scanner, int ahead);
/* The same, here, inside one or more opening parentheses. */
bool scan_sees_nested_query(const struct scanner *scanner);
void scan_query(struct scanner *scanner);
/* A query or a write, with its WITH. Returns its verb, which is noted unless it is SELECT. */
enum verb scan_query_or_write(struct scanner *scanner);
/* What may follow a query in parentheses: set operations, ORDER BY, LIMIT. */
void scan_query_rest(struct scanner *scanner);
/* A select list or RETURNING. `is_result` if its columns are the statement's. */
void scan_result_columns(struct scanner *scanner, bool is_result);
void scan_top(struct scanner *scanner);
/* WHERE, ORDER BY and the like. */
void scan_clauses(struct scanner *scanner);

/* Tables and their joins. Returns whether one of them has the alias `sought`, which may be NULL. */
bool scan_from(struct scanner *scanner, const char *sought);
/* A table, CTE or table-valued function. Returns its index in the tables, or SIZE_MAX. */
size_t scan_source_name(struct scanner *scanner);
/* What follows a table's name. Returns its alias or NULL, and gives it to `table`, an index in the
 * tables or SIZE_MAX. */
const char *scan_table_suffixes(struct scanner *scanner, size_t table);

/* ---- Other statements. Each starts at its first word. ---- */

/* write.c: INSERT, REPLACE, UPDATE, DELETE or MERGE; 0 if none starts here. */
unsigned scan_write(struct scanner *scanner);

/* ddl.c */
void scan_object(struct scanner *scanner); /* CREATE or ALTER, as the statement's lead says */
void scan_drop(struct scanner *scanner);
void scan_truncate(struct scanner *scanner);
void scan_rename(struct scanner *scanner);
void scan_comment(struct scanner *scanner);
/* definition.c: what follows the name in CREATE or ALTER. */
void scan_definition(struct scanner *scanner, bool altering);

/* grant.c */
void scan_grant(struct scanner *scanner);

/* routine.c */
void scan_call(struct scanner *scanner);
void scan_block(struct scanner *scanner);
/* From after the name of a routine, or the table of a trigger, to the end of its body. */
void scan_routine_body(struct scanner *scanner);
/* Puts back the final semicolon, for an engine that needs it. */
void scan_keep_terminator(struct scanner *scanner);
