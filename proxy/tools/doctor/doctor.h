/* `levee doctor`: what a host login can do, held against what its rule allows. */
#pragma once

#include "policy/hiding.h"
#include "translator/host.h"

enum finding_kind {
    FINDING_OK,
    FINDING_NOTE,    /* worth knowing; the alias is still clean */
    FINDING_PROBLEM, /* the alias does not work, or its login can do more than the rule allows */
};

struct finding {
    enum finding_kind kind;
    const char *text;
    const char *fix; /* NULL for none */
};

/* A right on a table, and the verbs of which a rule needs one to have a use for it. */
struct table_right {
    const char *name;
    unsigned verbs;
    bool grantable;
};

struct surveyed_table {
    struct qualified_name name;
    const char *definition; /* NULL for a table; "" for a view whose text cannot be read */
    unsigned held;          /* a bit for each of the engine's rights */
    bool permitted;
    int64_t rows; /* -1 if not known */
    /* From doctor_list_tables, and valid until the next host_resolve. */
    const struct relation_fact *fact; /* NULL if the host cannot be asked */
    struct lineage lineage;
    const struct twin *twin; /* from doctor_list_columns, even if nothing is hidden; else NULL */
};

/* Everything lives in `arena`. */
struct survey {
    const struct policy_rule *rule;
    struct arena *arena;
    bool for_grants; /* only tables and rights matter, so no column or value is read */
    struct host *host;
    struct host_facts facts;
    const struct doctor_engine *engine;
    struct host_error error; /* of the call that returned false */

    const char *login;
    bool login_has_excess;
    struct surveyed_table *tables; /* ordered by schema */
    size_t table_count;
    struct finding *findings;
    size_t finding_count;
};

struct doctor_engine {
    const struct table_right *rights;
    size_t right_count;
    /* Lists the tables with the rights held on each, and reports any power beyond tables. */
    bool (*survey)(struct survey *survey);
    /* NULL for an engine whose grants Levee does not know. */
    bool (*write_grants)(struct survey *survey, const char *login, struct buf *script);
};

extern const struct doctor_engine doctor_postgres, doctor_mariadb, doctor_other;

/* Connects and fills in the findings. False if it could not finish, which is a finding too. The
 * caller closes survey->host. */
bool doctor_examine(struct survey *survey);

/* Its parts, on an open host. */

/* Lists the tables, with the login's rights and whether the rule permits each. */
MUST_CHECK bool doctor_list_tables(struct survey *survey);
/* Comes after that, on a host that can hide columns. */
MUST_CHECK bool doctor_list_columns(struct survey *survey);
/* Lists the columns, and reports on masks, filters and the columns that have no rule. */
MUST_CHECK bool doctor_examine_hiding(struct survey *survey);
/* Whether a table pattern, read as table.column, matches a listed column. */
bool doctor_names_column(const struct survey *survey, const char *pattern);

/* Names for one finding: the first few, and how many there are. */
struct listing {
    const char *text;
    size_t count;
};

void doctor_list(struct survey *survey, struct listing *listing, const char *name);
const char *doctor_listed(const struct survey *survey, const struct listing *listing);

/* For the engines. */

PRINTF_LIKE(4, 5)
void doctor_report(struct survey *survey, enum finding_kind kind, const char *fix,
                   const char *format, ...);
/* A problem: the login `can` do something that the rule does not allow. */
void doctor_report_excess(struct survey *survey, const char *can);
/* host_query with at most one argument. */
MUST_CHECK bool doctor_query(struct survey *survey, const char *sql, const char *argument,
                             struct host_rows *rows);
struct surveyed_table *doctor_add_table(struct survey *survey, const char *schema, const char *name,
                                        const char *definition);
/* The rights that the rule needs on each permitted table, as "SELECT, INSERT"; NULL for none. */
const char *doctor_needed_rights(const struct survey *survey);
/* Appends a line "GRANT rights ON object TO grantee;". */
void doctor_put_grant(struct buf *script, const char *rights, const char *object,
                      const char *grantee);
/* One name, or two joined by a dot, each between `quote`s. `second` may be NULL. */
const char *doctor_quote(const struct survey *survey, const char *first, const char *second,
                         char quote);
