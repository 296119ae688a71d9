/* Which names belong to a host's own catalogs, and which of those an agent may use, filtered. */
#pragma once

#include "policy/statement.h"

enum catalog_use {
    CATALOG_UNRELATED,
    CATALOG_FILTERED, /* usable in a SELECT, through translator/catalog */
    CATALOG_REFUSED,
};

/* `schema` is where the name resolves, or NULL if it is bare and the host was not asked. */
enum catalog_use catalog_relation_use(enum dialect dialect, const char *schema, const char *name);
/* For a built-in function, or a cast to a type such as regclass, on a PostgreSQL host. */
enum catalog_use catalog_function_use(const char *name);
enum catalog_use catalog_type_use(const char *name);

/*
 * The STATEMENT_SNAPSHOT form of `sql`, or NULL if it is not one: a single query of levee_catalog
 * on any host, or on a host other than PostgreSQL of pg_catalog or information_schema, a driver's
 * probe, SHOW TABLES and the like. It runs before any other analysis, and is cheap when it says no.
 */
struct statement *catalog_recognise(enum dialect dialect, const char *sql, size_t length,
                                    struct arena *arena);
