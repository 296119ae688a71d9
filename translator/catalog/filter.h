/*
 * Catalog queries on a PostgreSQL host. The client's own statement runs, with each catalog replaced
 * by a subquery of the visible objects and each function or cast that takes an object guarded.
 */
#pragma once

#include "policy/catalogs.h"
#include "translator/catalog/catalog.h"
#include "translator/catalog/rewrite.h"
#include "translator/catalog/visible.h"

struct filter {
    struct host *host;
    const struct catalog_viewer *viewer; /* of the statement in progress */
    struct visible visible;

    /* The columns and definitions of the host's catalogs, which last as long as its version. */
    struct arena arena;
    struct catalog_shape *shapes;
    size_t shape_count;
};

/* As catalog_edit. */
MUST_CHECK bool filter_edit(struct filter *filter, struct host_request *request,
                            struct editor *editor, struct host_error *error);
void filter_close(struct filter *filter);

/* The work on one statement. It stays failed once it fails, with `error` filled in. */
struct filtering {
    struct filter *filter;
    const struct host_request *request;
    struct arena *arena;
    struct host_error *error;
    bool failed, has_sets;

    /* The client's parameters, and then one for each set that the new text uses. */
    struct parameter *parameters;
    size_t parameter_count;
};

/* The work on one text: the client's, or the definition of one of the host's catalog views. */
struct filtered_text {
    struct filtering *job;
    const struct statement *statement;
    bool is_view;
    bool uses_system_columns, has_set_operation, is_conditional;
    bool dumps_source; /* it is pg_dump's query for a routine or a view */
    struct outline outline;
    struct rewrite rewrite;
};

/* filter.c */
/* Whether the rule hides any table. */
bool filter_hides(const struct filtering *job);
/* A condition that holds if the oid `expression` is visible. It evaluates that once. */
const char *filter_condition(struct filtering *job, const char *class, const char *expression);
bool filter_is_visible(struct filtering *job, const char *class, uint32_t oid);
/* An expression for visible_twins.marks, as jsonb. Only under a rule that hides columns or rows. */
const char *filter_marks(struct filtering *job);
/* The filtered form of a catalog view's definition. */
const char *filter_view(struct filtering *job, const char *definition);
/* Whether `column` is the name of an oid column in one of the catalogs that the text reads. */
bool filter_names_oid_column(const struct filtered_text *sql, const char *column);
/* Fails the job with 0A000. */
void filter_refuse(struct filtering *job, const char *name, const char *advice);

/* filter_relations.c: a SELECT of the visible rows of a catalog. */
const char *filter_relation(const struct filtered_text *sql, const char *schema, const char *name);
/* Whether that catalog has a column of this name whose type is oid. */
bool filter_has_oid_column(struct filtering *job, const char *schema, const char *name,
                           const char *column);
/* The settings that the client may read, as the FROM item a(name, value). */
const char *filter_settings(struct filtering *job);

/* filter_twins.c */
/* What stands in FROM for a catalog. */
const char *filter_twin_source(struct filtering *job, const char *relation);
/* What a catalog's column shows of the twins, where it would otherwise show `value`. */
const char *filter_twin_value(struct filtering *job, const char *relation, const char *name,
                              const char *type, const char *value);
/* Whether a call with `count` arguments must become its arguments between `before` and `after`. */
bool filter_twin_call(struct filtering *job, const char *name, size_t count, const char **before,
                      const char **after);

/* filter_functions.c. A name is first offered to the calls that drop tokens, then to the others. */
void filter_answer_call(struct filtered_text *sql, struct range name);
void filter_guard_call(struct filtered_text *sql, struct range name);

/*
 * filter_dump.c. pg_dump stops at a view without a definition, and takes a routine without source
 * for an empty one. So it gets stand-ins, which restore, and raise this text when they are used.
 */
#define WITHHELD "Levee withheld this definition, since it names a table that the rule denies"
/* The stand-in as a literal, or NULL unless `argument` is the OID of a view that needs one. */
const char *filter_view_stand_in(struct filtered_text *sql, struct range argument);

/* filter_names.c */
/* `name`, an expression of type text, without the alias as the first of three parts. */
const char *filter_without_alias(struct filtering *job, const char *name);
/* The same as an edit of the statement. */
void filter_drop_alias(struct filtered_text *sql, struct range name);
/* Whether `value` is certainly text, and could start with the alias. */
bool filter_may_have_alias(const struct filtered_text *sql, struct range value);

/* filter_casts.c */
void filter_answer_cast(struct filtered_text *sql, struct range type);
void filter_guard_cast(struct filtered_text *sql, struct range type);
/* Makes `value` its OID if that is visible in `class`, else NULL. With the name of a reg* `type`
 * it may be an object's name too, and one that is hidden raises the error of a missing one. */
void filter_guard_object(struct filtered_text *sql, struct range value, const char *type,
                         const char *class);
/* The same for a name, which is looked up only if the host comes to evaluate it. */
void filter_guard_name_lazily(struct filtered_text *sql, struct range value, const char *type);
/* Keeps the reg* value of `expression` from lending its type to another value. */
void filter_confine(struct filtered_text *sql, struct range expression);
/* Replaces `expression` with a value of `type`, under the column name that it had. */
void filter_put_constant(struct filtered_text *sql, struct range expression, const char *value,
                         const char *type);
