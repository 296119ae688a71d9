/* The statements that are not queries or DML: DDL, grants, calls and blocks. */
#include "policy/postgres/walk.h"

#include <strings.h>

/* How an object's name leads to a table. */
enum naming {
    NAMES_NO_TABLE,
    NAMES_TABLE,
    NAMES_INDEX,
    NAMES_TYPE,
    NAMES_MEMBER, /* table.member */
};

/* The objects that DDL may be about. */
static const struct object_kind {
    const char *type, *noun;
    enum naming naming;
} object_kinds[] = {
    {"OBJECT_TABLE", "TABLE", NAMES_TABLE},
    {"OBJECT_VIEW", "VIEW", NAMES_TABLE},
    {"OBJECT_MATVIEW", "MATERIALIZED VIEW", NAMES_TABLE},
    {"OBJECT_FOREIGN_TABLE", "FOREIGN TABLE", NAMES_TABLE},
    {"OBJECT_SEQUENCE", "SEQUENCE", NAMES_TABLE},
    {"OBJECT_INDEX", "INDEX", NAMES_INDEX},
    {"OBJECT_COLUMN", "TABLE", NAMES_MEMBER},
    {"OBJECT_TABCONSTRAINT", "TABLE", NAMES_MEMBER},
    {"OBJECT_TRIGGER", "TRIGGER", NAMES_MEMBER},
    {"OBJECT_TYPE", "TYPE", NAMES_TYPE},
    {"OBJECT_ATTRIBUTE", "TYPE", NAMES_TYPE},
    {"OBJECT_DOMAIN", "DOMAIN", NAMES_TYPE},
    {"OBJECT_DOMCONSTRAINT", "DOMAIN", NAMES_TYPE},
    {"OBJECT_SCHEMA", "SCHEMA", NAMES_NO_TABLE},
    {"OBJECT_FUNCTION", "FUNCTION", NAMES_NO_TABLE},
    {"OBJECT_PROCEDURE", "PROCEDURE", NAMES_NO_TABLE},
    {"OBJECT_ROUTINE", "ROUTINE", NAMES_NO_TABLE},
};

struct definition {
    const char *node;
    enum verb verb;
    /* The command tag; without one, the verb and the object's noun. */
    const char *tag;
    /* The field that holds the object's type, or else that type itself, or NULL for no object. */
    const char *kind;
    /* The field that names the object, unless it is a "relation". */
    const char *subject;
    /* What else there is to learn, before the other fields are walked. */
    void (*more)(struct walk *walk, const struct node *node);
    /* A field that names the routine itself, which is no call to check. */
    const char *skipped;
};

static const struct object_kind *find_kind(const char *type)
{
    for (size_t i = 0; type && i < COUNT_OF(object_kinds); i++)
        if (strcmp(object_kinds[i].type, type) == 0)
            return &object_kinds[i];
    return NULL;
}

static void mark(struct table_ref *table, enum naming naming, bool created)
{
    table->role = naming == NAMES_INDEX  ? TABLE_INDEX
                  : naming == NAMES_TYPE ? TABLE_TYPE
                                         : TABLE_NAMED;
    table->written = true;
    table->created = created;
}

/* `subject` is a relation, a list of name parts, a type name, or a list of any of these. */
static void add_subject(struct walk *walk, const struct node *subject, enum naming naming,
                        bool created)
{
    if (tree_get(subject, "relname")) {
        mark(names_add_relation(walk->names, subject), naming, created);
    } else if (naming == NAMES_NO_TABLE || tree_get(subject, "TypeName")) {
        walk_fields(walk, subject, NULL);
    } else if (tree_string(tree_first(subject))) {
        struct object_name name = names_from_list(walk->names, subject, naming == NAMES_MEMBER, -1);

        mark(names_add_table(walk->names, name, TABLE_NAMED), naming, created);
    } else {
        for (const struct node *inner = tree_first(subject); inner; inner = inner->next)
            if (!tree_string(inner)) /* the constraint in COMMENT ON CONSTRAINT c ON DOMAIN d */
                add_subject(walk, inner, naming, created);
    }
}

/* A table must be allowed under its new name too. */
static void add_new_name(struct walk *walk, const char *schema, const char *name)
{
    struct table_ref renamed = walk->statement->tables[walk->statement->table_count - 1];
    struct span span = names_single(walk->names, name ? name : schema, -1).span;

    if (name)
        renamed.name.name = arena_strdup(walk->arena, name);
    if (schema)
        renamed.name.schema = arena_strdup(walk->arena, schema);
    if (schema && renamed.name.parts == 1)
        renamed.name.parts = 2;
    if (span.start > renamed.name.span.start)
        renamed.name.span = span;
    struct table_ref *table = names_add_table(walk->names, renamed.name, renamed.role);

    table->written = table->created = true;
}

static void more_of_rename(struct walk *walk, const struct node *node)
{
    const char *name = tree_text(node, "newname");

    if (tree_is(node, "renameType", "OBJECT_SCHEMA"))
        walk->statement->reaches_unnamed = true;
    else if (name && tree_get(node, "relation") && !tree_get(node, "subname"))
        add_new_name(walk, NULL, name);
}

static void more_of_set_schema(struct walk *walk, const struct node *node)
{
    const char *schema = tree_text(node, "newschema");

    if (schema && tree_get(node, "relation"))
        add_new_name(walk, schema, NULL);
}

/* Its elements are made in the new schema, whatever their bare names resolve to now. */
static void more_of_schema(struct walk *walk, const struct node *node)
{
    walk->statement->reaches_unnamed |= tree_get(node, "schemaElts") != NULL;
}

static void more_of_move_all(struct walk *walk, const struct node *node)
{
    (void)node;
    walk->statement->reaches_unnamed = true;
}

static void more_of_grant(struct walk *walk, const struct node *node)
{
    bool of_relations =
        tree_is(node, "objtype", "OBJECT_TABLE") || tree_is(node, "objtype", "OBJECT_SEQUENCE");

    if (of_relations && !tree_is(node, "targtype", "ACL_TARGET_OBJECT"))
        walk->statement->reaches_unnamed = true;
}

static void more_of_code(struct walk *walk, const struct node *node)
{
    (void)node;
    walk->statement->verbs |= VERB_EXEC;
}

/* The procedure itself is what EXEC permits, and its body is opaque. */
static void more_of_call(struct walk *walk, const struct node *node)
{
    walk_fields(walk, tree_get(node, "funccall"), "funcname");
}

/* Neither of these two has a verb of its own, or gives rows. */
static void more_of_lock(struct walk *walk, const struct node *node)
{
    enum { ACCESS_SHARE = 1 };

    walk->statement->lead = 0;
    walk->statement->locks_others_out = tree_number(node, "mode") != ACCESS_SHARE;
}

static void more_of_constraints(struct walk *walk, const struct node *node)
{
    walk->statement->lead = 0;
    walk->statement->sets_constraints = true;
    for (const struct node *item = tree_first(tree_get(node, "constraints")); item;
         item = item->next)
        walk_add_relation_reach(walk, REACH_NAMED_CONSTRAINT, tree_first(item), NULL);
}

static const struct definition definitions[] = {
    {"CreateStmt", VERB_CREATE, NULL, "OBJECT_TABLE"},
    {"CreateTableAsStmt", VERB_CREATE, NULL, "objtype"},
    {"ViewStmt", VERB_CREATE, NULL, "OBJECT_VIEW", "view"},
    {"IndexStmt", VERB_CREATE, "CREATE INDEX", "OBJECT_COLUMN"},
    {"CreateSeqStmt", VERB_CREATE, NULL, "OBJECT_SEQUENCE", "sequence"},
    {"CreateSchemaStmt", VERB_CREATE, NULL, "OBJECT_SCHEMA", NULL, more_of_schema},
    {"CompositeTypeStmt", VERB_CREATE, NULL, "OBJECT_TYPE", "typevar"},
    {"CreateEnumStmt", VERB_CREATE, NULL, "OBJECT_TYPE", "typeName"},
    {"CreateRangeStmt", VERB_CREATE, NULL, "OBJECT_TYPE", "typeName"},
    {"CreateDomainStmt", VERB_CREATE, NULL, "OBJECT_DOMAIN", "domainname"},
    {"CreateTrigStmt", VERB_CREATE, NULL, "OBJECT_TRIGGER", NULL, more_of_code},
    {"CreateFunctionStmt", VERB_CREATE, NULL, "OBJECT_FUNCTION", NULL, more_of_code, "funcname"},
    {"AlterTableStmt", VERB_ALTER, NULL, "objtype"},
    {"AlterTableMoveAllStmt", VERB_ALTER, NULL, "objtype", NULL, more_of_move_all},
    {"AlterSeqStmt", VERB_ALTER, NULL, "OBJECT_SEQUENCE", "sequence"},
    {"AlterEnumStmt", VERB_ALTER, NULL, "OBJECT_TYPE", "typeName"},
    {"AlterDomainStmt", VERB_ALTER, NULL, "OBJECT_DOMAIN", "typeName"},
    {"AlterFunctionStmt", VERB_ALTER, NULL, "objtype"},
    {"AlterOwnerStmt", VERB_ALTER, NULL, "objectType", "object"},
    {"AlterObjectSchemaStmt", VERB_ALTER, NULL, "objectType", "object", more_of_set_schema},
    {"RenameStmt", VERB_ALTER, NULL, "renameType", "object", more_of_rename},
    {"CommentStmt", VERB_ALTER, "COMMENT", "objtype", "object"},
    {"DropStmt", VERB_DROP, NULL, "removeType", "objects"},
    {"TruncateStmt", VERB_TRUNCATE, NULL, "OBJECT_TABLE", "relations"},
    {"GrantStmt", VERB_GRANT, "GRANT", "objtype", "objects", more_of_grant},
    {"CallStmt", VERB_EXEC, "CALL", NULL, NULL, more_of_call, "funccall"},
    {"DoStmt", VERB_EXEC, "DO"},
    {"LockStmt", VERB_SELECT, "LOCK TABLE", "OBJECT_TABLE", "relations", more_of_lock},
    {"ConstraintsSetStmt", VERB_SELECT, "SET CONSTRAINTS", NULL, NULL, more_of_constraints,
     "constraints"},
};

/* Parts of other statements, which the grammar happens to call statements. */
static bool is_clause(const struct walk *walk, const char *type)
{
    return walk->statement_depth > 1 &&
           (strcmp(type, "ReturnStmt") == 0 || strcmp(type, "VariableSetStmt") == 0 ||
            strcmp(type, "ReplicaIdentityStmt") == 0);
}

static void perform(struct walk *walk, const struct definition *definition, const struct node *node,
                    const struct object_kind *kind)
{
    if (definition->verb == VERB_GRANT && !tree_get(node, "is_grant")) {
        walk_perform(walk, VERB_REVOKE, "REVOKE");
    } else if (definition->tag || !kind) {
        walk_perform(walk, definition->verb, definition->tag);
    } else {
        const char *noun = tree_get(node, "is_procedure") ? "PROCEDURE" : kind->noun;

        walk_perform(walk, definition->verb,
                     arena_printf(walk->arena, "%s %s", verb_name(definition->verb), noun));
    }
}

static bool walk_known(struct walk *walk, const struct definition *definition,
                       const struct node *node)
{
    const char *stated = definition->kind ? tree_text(node, definition->kind) : NULL;
    const struct object_kind *kind = find_kind(stated ? stated : definition->kind);
    const struct node *subject = tree_get(node, "relation");
    bool names_schemas = tree_is(node, "targtype", "ACL_TARGET_ALL_IN_SCHEMA");

    if (definition->kind && !kind)
        return false;
    perform(walk, definition, node, kind);
    if (!subject && definition->subject)
        subject = tree_get(node, definition->subject);
    if (subject && kind && !names_schemas)
        add_subject(walk, subject, kind->naming,
                    definition->verb == VERB_CREATE && kind->naming != NAMES_MEMBER);
    if (definition->more)
        definition->more(walk, node);
    for (const struct node *field = node->child; field; field = field->next)
        if (field != subject &&
            (!definition->skipped || strcmp(field->key, definition->skipped) != 0))
            walk_field(walk, field);
    return true;
}

bool walk_definition(struct walk *walk, const struct node *node)
{
    /* In a routine's body, they would take its verb away. */
    if (walk->statement_depth > 1 &&
        (tree_has_key(node, "LockStmt") || tree_has_key(node, "ConstraintsSetStmt")))
        return false;
    if (is_clause(walk, node->key)) {
        walk_fields(walk, node, NULL);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (strcmp(definitions[i].node, node->key) == 0)
            return walk_known(walk, &definitions[i], node);
    return false;
}

/* Code in any other language can read files and start programs. */
static void check_language(struct walk *walk, const struct node *option, const char *language)
{
    static const char *const confined[] = {"sql", "plpgsql", "plperl", "pltcl", "plv8", "plrust"};

    for (size_t i = 0; language && i < COUNT_OF(confined); i++)
        if (strcasecmp(language, confined[i]) == 0)
            return;
    statement_refuse(walk->statement, REASON_DANGEROUS_PATTERN, (size_t)tree_location(option),
                     "code in this language can reach files and programs, which no rule allows; "
                     "write it in sql or plpgsql");
}

void walk_option(struct walk *walk, const struct node *option)
{
    const struct node *argument = tree_get(option, "arg");
    const struct node *parts = tree_get(tree_get(argument, "List"), "items");
    const struct node *word = tree_get(argument, "TypeName");

    if (tree_is(option, "defname", "language")) {
        check_language(walk, option, tree_string(argument));
    } else if (tree_is(option, "defname", "owned_by")) {
        if (tree_first(parts) && parts->child->next) /* not NONE */
            add_subject(walk, parts, NAMES_MEMBER, false);
    } else if (tree_is(option, "defname", "sequence_name")) {
        add_subject(walk, parts, NAMES_TABLE, true);
    } else if (tree_is(option, "defname", "canonical") ||
               tree_is(option, "defname", "subtype_diff")) {
        names_add_call(walk->names, names_from_list(walk->names, tree_get(word, "names"), 0, -1),
                       CALL_FUNCTION);
    } else if (!word || tree_is(option, "defname", "as") || tree_is(option, "defname", "subtype")) {
        /* Elsewhere the grammar takes any bare word for a type, as in autovacuum_enabled = off. */
        walk_fields(walk, argument, NULL);
    }
}
