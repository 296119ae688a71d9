/*
 * An in-memory SQLite database of the permitted objects. The host's schema is loaded into tables
 * named raw_*, and each catalog is filled from those when a query first reads it.
 */
#pragma once

#include "translator/catalog/catalog.h"
#include "translator/catalog/hidden_names.h"
#include "translator/catalog/rewrite.h"
#include "translator/catalog/views.h"

#include <sqlite3.h>
#include <stdatomic.h>

enum snapshot_source {
    SOURCE_CONSTANT,
    SOURCE_VIEWER,  /* aliases and settings, which are read anew for each query */
    SOURCE_TABLES,  /* host_list_tables */
    SOURCE_DETAILS, /* host_list_details */
};

struct snapshot_table {
    const char *schema, *name;
    enum snapshot_source source;
    const char *columns; /* "name type, ...", with types as wire_type_by_name takes them */
    const char *rows;    /* the SELECT that fills it; NULL if such a host has no such objects */
    bool is_refilled;    /* for each query, since it is not one of snapshot_tables */
};

struct snapshot {
    struct host *host; /* NULL for the reserved database */
    struct views *views;
    struct host_facts facts;
    sqlite3 *database; /* NULL until it is used */
    uint64_t filled;   /* a bit for each of snapshot_tables */
    uint64_t copied;   /* the same for snapshot_mysql.c's */
    struct snapshot_lookup *lookups;

    /* The host's listing. */
    struct arena arena;
    struct schema_table **tables; /* the permitted ones; NULL once their details are loaded */
    size_t table_count;
    struct schema listed;
    struct hidden_names hidden;
    int64_t loaded_at; /* 0 if it is out of date */

    /* The query in progress. */
    const struct catalog_viewer *viewer;
    const struct policy_rule *rule; /* set by snapshot_refresh */
    bool guarded;                   /* SQLite is working on the client's SQL */
    int64_t deadline, memory_ceiling;
    atomic_bool cancelled;
    struct fault raised; /* by one of the SQL functions */
};

/* Which tables' details a query can depend on. */
struct snapshot_need {
    bool no_details;
    bool has_figures;    /* it may read the size or the counters of a table */
    const char *name;    /* only those of this name, if not NULL */
    const char *pattern; /* only those that match this LIKE pattern, if not NULL */
    const char *schema;  /* for a SHOW about one table, which exists and has `name` */
};

/* snapshot.c */
MUST_CHECK bool snapshot_open(struct snapshot *snapshot, struct host_error *error);
void snapshot_close(struct snapshot *snapshot);
/* Lists the host's tables again unless the last listing will do. */
MUST_CHECK bool snapshot_refresh(struct snapshot *snapshot, const struct policy_rule *rule,
                                 struct host_error *error);
/* Creates `table`, and unless `need` is NULL gives it the rows that a query needs. */
MUST_CHECK bool snapshot_provide(struct snapshot *snapshot, const struct snapshot_table *table,
                                 const struct snapshot_need *need, struct host_error *error);

const char *snapshot_schema_of(const struct snapshot *snapshot, struct qualified_name name);
/* Forgets the rows of the catalogs that are made from `source` or from a later one. */
void snapshot_unfill(struct snapshot *snapshot, enum snapshot_source source);

/* Fills in `error` after Levee's own SQL has failed. Returns false. */
bool snapshot_fail(struct snapshot *snapshot, struct host_error *error);
/* Whether Levee's own query finds a row. `arguments` are for ?1, ?2, ..., and end with NULL. */
MUST_CHECK bool snapshot_has_row(struct snapshot *snapshot, const char *sql,
                                 const char *const *arguments, bool *found,
                                 struct host_error *error);

/* snapshot_twins.c */
/* Whether `table` is a view, or reads another as one does, that is treated as denied. */
MUST_CHECK bool snapshot_hides_view(struct snapshot *snapshot, const struct schema_table *table,
                                    bool *hides, struct host_error *error);
/* Takes out of its details what its twin lacks. `*twin` is NULL if nothing in it is hidden. */
MUST_CHECK bool snapshot_shape_table(struct snapshot *snapshot, struct schema_table *table,
                                     const struct twin **twin, struct host_error *error);
/* The same twin, of a table that has no parents. */
MUST_CHECK bool snapshot_twin_of(struct snapshot *snapshot, struct qualified_name table,
                                 const struct twin **twin, struct host_error *error);

/* snapshot_details.c */
/* Fills the raw tables with the columns, indexes and keys that `need` asks for. */
MUST_CHECK bool snapshot_load_details(struct snapshot *snapshot, const struct snapshot_need *need,
                                      struct host_error *error);

/* snapshot_mysql.c */
bool snapshot_is_mariadb(const struct snapshot *snapshot);
/* The catalog of that name if it is a copy of a MySQL host's own; else NULL. */
const struct snapshot_table *snapshot_find_copy(const struct snapshot *snapshot, const char *schema,
                                                const char *name, bool for_show);
bool snapshot_is_copy(const struct snapshot_table *table);
/* Fills it, once the raw tables have what `need` asks for. */
MUST_CHECK bool snapshot_copy(struct snapshot *snapshot, const struct snapshot_table *table,
                              const struct snapshot_need *need, struct host_error *error);

/* snapshot_create.c */
/* Edits the host's SHOW CREATE text of `table`. That of a view of a hidden table becomes NULL. */
MUST_CHECK bool snapshot_trim_create(struct snapshot *snapshot, struct qualified_name table,
                                     const char **text, struct arena *arena,
                                     struct host_error *error);
/* `text` is a default of MariaDB's, or NULL. */
bool snapshot_names_hidden_sequence(const struct snapshot *snapshot, const char *schema,
                                    const char *text, struct arena *arena);

/* snapshot_concat.c */
MUST_CHECK bool snapshot_add_concat(struct snapshot *snapshot);

/* snapshot_tables.c */
/* MySQL's word for how the column `c` of the table `t` is indexed. */
#define SNAPSHOT_COLUMN_KEY                                                                        \
    "(SELECT CASE max(iif(is_primary, 3, (i.position = 1) * (1 + (is_unique AND"                   \
    " NOT EXISTS (SELECT 1 FROM raw_indexes n WHERE n.oid = i.oid AND n.position = 2)))))"         \
    " WHEN 3 THEN 'PRI' WHEN 2 THEN 'UNI' WHEN 1 THEN 'MUL' ELSE '' END FROM raw_indexes i"        \
    " WHERE i.owner = t.oid AND i.column_name = c.name)"
extern const struct snapshot_table snapshot_tables[];
extern const char snapshot_raw_tables[];
/* NULL if the snapshot has no such catalog. */
const struct snapshot_table *snapshot_find_table(const char *schema, const char *name);
/* The type of a column of that name in `table`, or OID_UNSPECIFIED. */
uint32_t snapshot_column_type(const struct snapshot_table *table, const char *name);

/* snapshot_statistics.c */
extern const struct snapshot_table snapshot_statistics[];

/* snapshot_functions.c */
MUST_CHECK bool snapshot_add_functions(struct snapshot *snapshot);
void snapshot_free_functions(struct snapshot *snapshot);
/* The type that a function returns, or OID_UNSPECIFIED if that follows its first argument. */
uint32_t snapshot_function_type(const char *name);

/* snapshot_values.c */
MUST_CHECK bool snapshot_add_operators(struct snapshot *snapshot);
/* Appends one element of an array's text form, after the brace or a comma. NULL is SQL's. */
void snapshot_put_element(struct buf *array, const char *element);

/* A client's query on its way to SQLite. */
struct snapshot_query {
    struct outline outline;
    struct editor editor;
    struct rewrite rewrite;
    const struct snapshot_table **tables;
    size_t table_count;
    bool ignores_case; /* it reads MySQL's catalogs, so it compares and divides as MySQL does */
    bool keeps_case;   /* its columns are named as they are written, as the host would name them */
};

/* snapshot_translate.c: gives the editor what puts the query in SQLite's dialect. */
void snapshot_translate(struct snapshot_query *query);
/* snapshot_show.c: the query that answers a SHOW or DESCRIBE, in PostgreSQL's dialect. */
struct catalog_show;
const char *snapshot_show_query(const struct catalog_show *show, const struct tokens *tokens,
                                const struct snapshot *snapshot, struct arena *arena);

/* The same for a tool's query that SQLite cannot run in any spelling; NULL for any other. */
const char *snapshot_tool_query(const struct tokens *tokens, struct arena *arena);

/* snapshot_types.c. What cannot be told is text. */
uint32_t snapshot_expression_type(const struct snapshot_query *query, struct range expression);
uint32_t snapshot_parameter_type(const struct snapshot_query *query, size_t at);
/* The names and types of the result of `prepared`. */
struct columns snapshot_result_columns(const struct snapshot_query *query, sqlite3_stmt *prepared);

enum { OID_TEXT_ARRAY = 1009 };

/* snapshot_query.c: as catalog_describe and catalog_run. */
MUST_CHECK bool snapshot_describe(struct snapshot *snapshot, const struct host_request *request,
                                  struct arena *arena, struct description *description,
                                  struct host_error *error);
MUST_CHECK bool snapshot_run(struct snapshot *snapshot, const struct host_request *request,
                             struct result *result, struct host_error *error);
