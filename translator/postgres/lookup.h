/*
 * Looking up one name in the host's catalogs. A new backend pays for each catalog that it first
 * touches, so a plain query comes first, and a thorough one follows only for unusual objects.
 */
#pragma once

#include "translator/postgres/postgres.h"

enum lookup_kind {
    LOOKUP_RELATION,
    LOOKUP_TYPE,
    LOOKUP_FUNCTION,
    LOOKUP_FIELD,
    LOOKUP_OPERATOR,
    LOOKUP_KEYS,
    LOOKUP_KIND_COUNT,
};

enum lookup_stage { LOOKUP_PLAIN, LOOKUP_THOROUGH, LOOKUP_DONE };

/* A function that a call could resolve to. */
struct lookup_candidate {
    struct function_fact fact;
    bool refuses_rows; /* so row.name cannot call it */
    /* If there are any, it counts only for a statement that names one of them. */
    struct lookup_use {
        const char *table_or_type;
        const char *column; /* "" for the type itself */
    } * uses;
    size_t use_count;
};

struct postgres_lookup {
    enum lookup_kind kind;
    const char *schema; /* "" for a bare name */
    const char *name;

    enum lookup_stage stage;
    bool missing; /* so it is looked up again next time */
    /* The last query that was asked, its answer, and when that was last known to hold. */
    enum lookup_stage answered_at;
    struct host_rows answer;
    int64_t checked_ms;
    int64_t sized_ms; /* the same for the sizes in it, which not every statement has confirmed */
    bool saw_old_snapshot;
    uint64_t noted; /* the last statement that found it old */
    struct relation_fact relation;
    struct lookup_candidate *candidates;
    size_t candidate_count;
    /* What the candidates came to for a statement, which can repeat a call many times. By on_row.
     */
    struct {
        struct function_fact fact;
        uint64_t statement;
    } settled[2];
};

/* The query of one stage for one kind. $1 is the whole name, quoted; $2 its schema, quoted; $3 the
 * name alone; $4 whether it was written bare; $5 whether the snapshot is old. `take` sets the next
 * stage. */
struct lookup_query {
    const char *sql;
    bool (*take)(struct postgres *pg, struct postgres_lookup *lookup, const struct host_rows *rows,
                 struct host_error *error);
    size_t size_column; /* where LOOKUP_SIZE_COLUMNS start in its answer; 0 if they are absent */
};

/* An answer to be confirmed. */
struct lookup_check {
    const char *sql;
    const struct postgres_lookup *lookup; /* gives the arguments; NULL if it takes none */
    const struct host_rows *rows;
    size_t size_column;
    int64_t *checked_ms;
    int64_t *sized_ms; /* NULL if its tables may have any size */
};

/* A size counts as confirmed until its table has grown by this factor. */
#define LOOKUP_GROWTH 1.1

void lookup_doubt(struct postgres *pg, struct lookup_check check);
void lookup_clear_doubts(struct postgres *pg);
/* Has everything looked up anew, and returns false. */
bool lookup_fail_outdated(struct postgres *pg, struct host_error *error);
/* Parses a look-up's query, and runs it. A check fills $6 and $7; a look-up gives "" and "0". */
void lookup_put_query(struct postgres *pg, const char *sql);
void lookup_put_call(struct postgres *pg, const struct postgres_lookup *lookup, const char *answer,
                     const char *most_bytes, struct arena *arena);

extern const struct lookup_query lookup_relation[LOOKUP_DONE], lookup_type[LOOKUP_DONE],
    lookup_function[LOOKUP_DONE], lookup_field[LOOKUP_DONE], lookup_operator[LOOKUP_DONE],
    lookup_keys[LOOKUP_DONE];

/* Fills in facts.reaches, in `arena`. */
MUST_CHECK bool lookup_reaches(struct postgres *pg, const struct statement *statement,
                               struct arena *arena, struct host_facts *facts,
                               struct host_error *error);

/* The least trusted of the candidates that count for `statement`. */
struct function_fact lookup_function_fact(const struct postgres_lookup *lookup, bool on_row,
                                          const struct statement *statement, struct arena *arena);

/* The oid of the relation $2 in the schema $1, whether or not the login may use that schema. */
#define THE_TABLE                                                                                  \
    "(SELECT c.oid FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n"                      \
    " ON n.oid = c.relnamespace WHERE c.relname = $2 AND (n.nspname = $1"                          \
    " OR ($1 = 'pg_temp' AND n.oid = pg_catalog.pg_my_temp_schema())))"

/* Five columns about the pg_class row `c`, from which lookup_rows estimates its rows. */
#define LOOKUP_SIZE_COLUMNS                                                                        \
    "pg_catalog.pg_relation_size(c.oid, 'main'), c.reltuples, c.relpages, c.relnatts,"             \
    " pg_catalog.pg_stat_get_live_tuples(c.oid)"
enum { LOOKUP_SIZE_COUNT = 5 };
double lookup_rows(const struct host_rows *rows, size_t row, size_t first_column);
