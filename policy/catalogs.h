/* Which names belong to a host's own catalogs, and which of those an agent may use, filtered. */
#pragma once

#include "policy/statement.h"

enum catalog_use {
    CATALOG_UNRELATED,
    CATALOG_FILTERED, /* usable in a SELECT, through translator/catalog */
    CATALOG_REFUSED,
};

/* `schema` is where the name resolves, or NULL if it is bare and the host was not asked. Only
 * PostgreSQL filters: on other hosts a catalog is a STATEMENT_SNAPSHOT's, or refused. */
enum catalog_use catalog_relation_use(enum dialect dialect, const char *schema, const char *name);
/* For a built-in function, or a cast to a type such as regclass, on a PostgreSQL host. A call that
 * the host lists no function for needs asking too, since `regtype(1)` and `(1).regtype` cast. */
enum catalog_use catalog_function_use(const char *name);
enum catalog_use catalog_type_use(const char *name);

/*
 * The STATEMENT_SNAPSHOT form of `sql`, or NULL if it is not one: a single query of levee_catalog
 * on any host, or on a host other than PostgreSQL of pg_catalog or information_schema, a driver's
 * probe, SHOW TABLES and the like. It runs before any other analysis, and is cheap when it says no.
 * Its `tables` are catalogs, always with their schema, or the one table that DESCRIBE names.
 * A SHOW of MySQL's that the snapshot lacks comes back as STATEMENT_REFUSED.
 */
struct statement *catalog_recognise(enum dialect dialect, unsigned modes, const char *sql,
                                    size_t length, struct arena *arena);

/* Functions without arguments that the snapshot has as tables. */
#define CATALOG_TABLE_FUNCTIONS "pg_available_extensions pg_get_keywords pg_show_all_settings"

/* MySQL's SHOW and DESCRIBE. */
struct catalog_show {
    enum {
        SHOW_ENGINES,
        SHOW_CHARACTER_SETS,
        SHOW_COLLATIONS,
        SHOW_SCHEMAS,
        SHOW_TABLES,
        SHOW_TABLE_STATUS,
        SHOW_COLUMNS, /* this one and the rest are about one table */
        SHOW_INDEXES,
        SHOW_CREATE_TABLE,
        SHOW_CREATE_VIEW,
    } what;
    bool full;
    struct object_name of; /* the parts that were given */
    const char *pattern;   /* of LIKE, or NULL */
    size_t where;          /* the token after WHERE, or 0 */
};

MUST_CHECK bool catalog_parse_show(const struct tokens *tokens, struct arena *arena,
                                   struct catalog_show *show);

/* Whether `name` is in a list that ends with NULL, in any case. An entry may end with *. */
bool catalog_name_in(const char *const *list, const char *name);

#define NAME_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
