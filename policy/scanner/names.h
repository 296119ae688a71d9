/* The names in a statement, and the tables and functions that they add to its facts. */
#pragma once

#include "policy/scanner/cursor.h"

enum table_use { USE_READ, USE_WRITE, USE_CREATE };

/* One unqualified name, or "" after refusing. */
const char *scan_identifier(struct scanner *scanner);
/* A name of up to four parts. Stops before `.*`. */
struct object_name scan_name(struct scanner *scanner);
/* The name without its last part: the table of a column. */
struct object_name name_qualifier(struct object_name name);
/* The result is valid until the next table is added. */
struct table_ref *scan_add_table(struct scanner *scanner, struct object_name name,
                                 enum table_use use);
struct table_ref *scan_table(struct scanner *scanner, enum table_use use);
void scan_add_function(struct scanner *scanner, struct object_name name);
/* The table at that index, or none for SIZE_MAX, stands from token `first` to here. */
void scan_place_table(struct scanner *scanner, size_t table, enum table_place place, size_t first);
/* [AS] name, which becomes the alias of that table unless it has one. */
const char *scan_alias(struct scanner *scanner, size_t table);
/* Marks the tables from index `first` on as written. */
void scan_mark_written(struct scanner *scanner, size_t first);
bool scan_names_cte(const struct scanner *scanner, const struct object_name *name);
