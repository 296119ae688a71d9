/*
 * The one table of the PostgreSQL catalogs, functions and types that an agent may use. A row both
 * allows its names and tells translator/catalog/ what to do with them. `names` are separated by
 * spaces, and each stands in one row.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A class is the name of the catalog that an OID belongs to, or one of these. */
#define CLASS_ANY "any"       /* hidden in any class */
#define CLASS_SOURCE "source" /* views and routines whose source may be read */
/* Relations whose size and counters tell nothing of hidden data. */
#define CLASS_FIGURES "figures"
#define CLASS_PARTITIONING "partitioning" /* relations that are partitioned by no denied column */

/* The OID of pg_database_owner, the built-in role that owns the schema public. */
#define DATABASE_OWNER "6171"

/* A row is visible if the objects that its `keys` name are. In the SQL the catalog is `r`. */
struct catalog_relation {
    const char *names;
    struct {
        const char *column, *class; /* no class means this catalog */
    } keys[2];
    const char *where;                                       /* instead of keys */
    enum { JOIN_NOTHING, JOIN_ALIASES, JOIN_SETTINGS } join; /* in the SQL, `a` */
    bool is_view;  /* instead, the host's definition of it runs over the filtered catalogs */
    bool is_empty; /* instead, it has its columns and no rows */
};

/* With a `class`, the `argument` must be a visible object too, or the call is given NULL. */
enum catalog_treatment {
    TREAT_GUARD,         /* nothing more */
    TREAT_GUARD_AS_NAME, /* the guarded argument goes back to being a name */
    TREAT_GUARD_RESULT,  /* not the argument but the result, of `type`, must be in `class` */
    TREAT_CONFINE,       /* the reg* result may lend its type to no other value */
    TREAT_ANCESTORS,     /* its rows become plain OIDs */
    TREAT_TREE,          /* it lists the visible partitions, as plain OIDs */
    TREAT_DESCRIPTION,   /* it describes only kinds of object that belong to no role or server */
    TREAT_CONSTANT,      /* it answers `value`, of `type`, whatever its arguments */
    TREAT_REPLACE,       /* the call `value` runs in its place */
    TREAT_DATABASE_NAME, /* it answers the alias */
    TREAT_DATABASE_SIZE, /* it answers for the alias alone */
    TREAT_SETTING,       /* it answers what SHOW would */
    TREAT_RELATION,      /* the catalog `value` stands in its place */
    TREAT_TYPE_LIST,     /* it names the visible types of an oidvector */
    TREAT_TRUE_TYPE,     /* it is harmless, and is spelled out for speed */
    TREAT_AS_IT_IS,
};

struct catalog_function {
    const char *names;
    enum catalog_treatment treatment;
    const char *class;
    const char *type; /* of a guard: the catalog_kind, if the object may be given by name */
    const char *value;
    size_t argument;           /* from 0 */
    size_t count_without_role; /* if not 0, one more argument is a role's name, and is dropped */
    bool kept_in_views;        /* the host's own views need the truth, and do not show it */
    bool takes_nothing;        /* so x.name is a column */
};

/* A kind of object and its reg* type. `lookup` finds one by its name `a`, or yields NULL. */
struct catalog_kind {
    const char *name, *type, *class, *lookup, *sqlstate, *noun;
};

/* Each is NULL for a name that has no row. Case counts. */
const struct catalog_relation *catalog_find_relation(const char *schema, const char *name);
const struct catalog_function *catalog_find_function(const char *name);
const struct catalog_kind *catalog_find_kind(const char *name);

/* Whether `word` is one of `words`, which are separated by spaces. */
bool catalog_has_word(const char *words, const char *word);
