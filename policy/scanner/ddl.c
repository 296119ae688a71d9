/* CREATE, ALTER, DROP and their kin: which kind of object a statement is about, and its name. */
#include "policy/modules.h"
#include "policy/scanner/scan.h"

#define OBJECT_KINDS "TABLE, VIEW, INDEX, SEQUENCE, SCHEMA, TYPE, TRIGGER, FUNCTION or PROCEDURE"

static const char object_options[] =
    "TEMP TEMPORARY GLOBAL LOCAL PRIVATE UNLOGGED TRANSIENT VOLATILE MULTISET UNIQUE FULLTEXT "
    "SPATIAL VECTOR CLUSTERED NONCLUSTERED COLUMNSTORE BITMAP PRIMARY XML MATERIALIZED RECURSIVE "
    "FORCE NOFORCE EDITIONABLE NONEDITIONABLE ONLINE OFFLINE IGNORE AGGREGATE VIRTUAL";

/* What the words before the object's name said. */
struct head {
    enum verb verb;
    bool replaces, is_virtual;
};

static enum table_use use_of(const struct head *head)
{
    return head->verb == VERB_CREATE ? USE_CREATE : USE_WRITE;
}

/* The name of the object, whose schema is where the engine may look for the other names. */
static void scan_subject(struct scanner *scanner, const struct head *head, enum table_role role)
{
    struct table_ref *table = scan_table(scanner, use_of(head));

    table->role = role;
    if (head->verb != VERB_DROP)
        scanner->home_schema = table->name.schema;
}

static struct object_name name_at(const struct scanner *scanner, size_t at)
{
    return (struct object_name){.name = token_value(scanner->tokens, at, scanner->arena),
                                .parts = 1,
                                .span = token_span(scanner->tokens, at, at + 1)};
}

/* Some modules take the name of another table, or of a function, as an argument. */
static void scan_module(struct scanner *scanner)
{
    scan_expect(scanner, "USING");
    struct module module = module_read(scanner->tokens, scanner->at, scanner->arena);

    scan_expect(scanner, MODULE_NAMES);
    scan_skip_options(scanner);
    if (module.unclear) {
        scanner->at = module.unclear;
        scan_refuse(scanner, REASON_UNCLASSIFIABLE,
                    "Levee cannot tell which table this argument of the module names; write "
                    "content='t' once, fts5vocab(t, row) or fts4aux(t)");
        return;
    }
    /* Only SQLite's own adapter follows a virtual table to its source when it is used. */
    scanner->statement->reaches_unnamed |=
        module.has_unknown_option || scanner->tokens->dialect != DIALECT_SQLITE;
    if (module.source) {
        struct object_name source = name_at(scanner, module.source);

        source.schema = scanner->home_schema ? scanner->home_schema : "main";
        if (module.schema)
            source.schema = name_at(scanner, module.schema).name;
        source.parts = 2;
        scan_add_table(scanner, source, USE_READ);
    }
    if (module.compress)
        scan_add_function(scanner, name_at(scanner, module.compress));
    if (module.uncompress)
        scan_add_function(scanner, name_at(scanner, module.uncompress));
}

static void scan_table_object(struct scanner *scanner, const struct head *head)
{
    if (head->replaces)
        scanner->statement->verbs |= VERB_DROP;
    if (scanner->syntax->procedural && scan_sees_name(scanner, 1))
        scan_accept(scanner, "ONLY");
    scan_subject(scanner, head, TABLE_NAMED);
    if (head->is_virtual)
        scan_module(scanner);
    else if (head->verb != VERB_DROP)
        scan_definition(scanner, head->verb == VERB_ALTER);
}

static void scan_view(struct scanner *scanner, const struct head *head)
{
    scan_subject(scanner, head, TABLE_NAMED);
    if (head->verb != VERB_DROP)
        scan_definition(scanner, head->verb == VERB_ALTER);
}

static void scan_type(struct scanner *scanner, const struct head *head)
{
    scan_subject(scanner, head, TABLE_TYPE);
    if (head->verb == VERB_DROP)
        return;
    if (!scan_accept_phrase(scanner, "AS TABLE"))
        scan_accept(scanner, "FROM AS");
    scan_definition(scanner, head->verb == VERB_ALTER);
}

static void scan_sequence(struct scanner *scanner, const struct head *head)
{
    scan_subject(scanner, head, TABLE_NAMED);
    if (head->verb == VERB_DROP || scan_role(scanner, 0) == ROLE_STATEMENT)
        return;
    scan_accept(scanner, "AS");
    scan_definition(scanner, head->verb == VERB_ALTER);
}

/* An index that is named without its table. */
static void note_index(struct scanner *scanner, struct object_name name)
{
    if (scanner->syntax->knows_indexes)
        scan_add_table(scanner, name, USE_WRITE)->role = TABLE_INDEX;
    else if (scanner->syntax->targets_aliases && name.parts > 1)
        scan_add_table(scanner, name_qualifier(name), USE_WRITE); /* T-SQL's table.index */
    else
        scanner->statement->reaches_unnamed = true;
}

static void scan_index(struct scanner *scanner, const struct head *head)
{
    struct object_name index = {0};

    if (!scan_sees(scanner, 0, "ON") && !scan_accept(scanner, "ALL"))
        index = scan_name(scanner);
    if (scan_accept(scanner, "USING"))
        scan_identifier(scanner);
    if (index.name && head->verb != VERB_CREATE && !scan_sees(scanner, 0, "ON")) {
        note_index(scanner, index);
    } else {
        scan_expect(scanner, "ON");
        scanner->home_schema = index.schema;
        scan_table(scanner, USE_WRITE);
    }
    if (head->verb != VERB_DROP || !scan_sees(scanner, 0, ","))
        scan_definition(scanner, head->verb == VERB_ALTER);
}

static void scan_schema(struct scanner *scanner, const struct head *head)
{
    if (head->verb == VERB_DROP && scanner->syntax->schema_is_database)
        scan_refuse(scanner, REASON_UNCLASSIFIABLE,
                    "on this host DROP SCHEMA drops a database; drop its tables by name");
    scan_name(scanner);
    /* T-SQL alone is known to drop only an empty one. */
    scanner->statement->reaches_unnamed |=
        head->verb == VERB_ALTER || head->replaces ||
        (head->verb == VERB_DROP && !scanner->syntax->targets_aliases);
    if (head->replaces)
        scanner->statement->verbs |= VERB_DROP;
    if (head->verb != VERB_DROP)
        scan_definition(scanner, head->verb == VERB_ALTER);
}

static void scan_routine(struct scanner *scanner, const struct head *head)
{
    if (scanner->syntax->procedural && scan_sees_name(scanner, 1))
        scan_accept(scanner, "BODY");
    scan_name(scanner);
    if (head->verb == VERB_DROP)
        scan_skip_options(scanner);
    else
        scan_routine_body(scanner);
}

static void scan_trigger(struct scanner *scanner, const struct head *head)
{
    scanner->home_schema = scan_name(scanner).schema;
    while (head->verb != VERB_DROP && !scan_done(scanner) && !scan_sees(scanner, 0, "ON ;"))
        scan_advance(scanner);
    if (!scan_accept(scanner, "ON"))
        scanner->statement->reaches_unnamed = true;
    else if (scanner->syntax->stacks && scan_sees(scanner, 0, "DATABASE SCHEMA ALL"))
        scan_unexpected(scanner, "a table or a view");
    else
        scan_table(scanner, USE_WRITE);
    if (head->verb != VERB_DROP)
        scan_routine_body(scanner);
}

static const struct object_kind {
    const char *words, *tag;
    void (*scan)(struct scanner *scanner, const struct head *head);
} object_kinds[] = {
    {"TABLE TABLES", "TABLE", scan_table_object},
    {"VIEW", "VIEW", scan_view},
    {"INDEX", "INDEX", scan_index},
    {"SEQUENCE", "SEQUENCE", scan_sequence},
    {"SCHEMA", "SCHEMA", scan_schema},
    {"TYPE", "TYPE", scan_type},
    {"TRIGGER", "TRIGGER", scan_trigger},
    {"FUNCTION", "FUNCTION", scan_routine},
    {"PROCEDURE PROC", "PROCEDURE", scan_routine},
    {"PACKAGE", "PACKAGE", scan_routine},
};

/* MySQL's. Another definer would lend the object rights that the host's login lacks. */
static bool scan_view_option(struct scanner *scanner)
{
    if (scan_accept_phrase(scanner, "DEFINER =")) {
        scan_expect(scanner, "CURRENT_USER");
        scan_skip_options(scanner);
        return true;
    }
    if (!scan_accept_phrase(scanner, "ALGORITHM =") && !scan_accept_phrase(scanner, "SQL SECURITY"))
        return false;
    scan_identifier(scanner);
    return true;
}

/* Returns NULL after refusing. */
static const struct object_kind *scan_head(struct scanner *scanner, struct head *head)
{
    scan_advance(scanner);
    head->replaces = scan_accept_phrase(scanner, "OR REPLACE");
    if (scan_accept_phrase(scanner, "OR ALTER"))
        scanner->statement->verbs |= VERB_ALTER;
    while (scan_accept(scanner, object_options) || scan_view_option(scanner))
        head->is_virtual |= scan_sees(scanner, -1, "VIRTUAL");
    for (size_t i = 0; i < COUNT_OF(object_kinds); i++) {
        if (scan_accept(scanner, object_kinds[i].words)) {
            scanner->statement->tag =
                arena_printf(scanner->arena, "%s %s", verb_name(head->verb), object_kinds[i].tag);
            if (!scan_accept_phrase(scanner, "IF NOT EXISTS"))
                scan_accept_phrase(scanner, "IF EXISTS");
            return &object_kinds[i];
        }
    }
    scan_unexpected(scanner, OBJECT_KINDS);
    return NULL;
}

void scan_object(struct scanner *scanner)
{
    struct head head = {scanner->statement->lead};
    const struct object_kind *kind = scan_head(scanner, &head);

    if (!kind)
        return;
    do
        kind->scan(scanner, &head);
    while (head.verb == VERB_DROP && scan_accept(scanner, ","));
}

/* CASCADE, PURGE, WAIT 5, REUSE STORAGE and the like. */
static void scan_removal_options(struct scanner *scanner)
{
    while (scan_kind(scanner, 0) == TOKEN_NUMBER ||
           scan_sees(scanner, 0,
                     "CASCADE CONSTRAINTS RESTRICT PURGE WAIT NOWAIT RESTART CONTINUE "
                     "IDENTITY REUSE STORAGE IMMEDIATE")) {
        scanner->statement->reaches_unnamed |= scan_sees(scanner, 0, "CASCADE");
        scan_advance(scanner);
    }
    if (scan_sees(scanner, 1, "(") && scan_accept(scanner, "WITH"))
        scan_skip_options(scanner);
}

void scan_drop(struct scanner *scanner)
{
    scan_object(scanner);
    scan_removal_options(scanner);
}

void scan_truncate(struct scanner *scanner)
{
    scan_advance(scanner);
    scan_accept(scanner, "TABLE");
    do
        scan_table(scanner, USE_WRITE);
    while (scan_accept(scanner, ","));
    scan_removal_options(scanner);
}

void scan_rename(struct scanner *scanner)
{
    scan_advance(scanner);
    if (!scanner->syntax->procedural || !scan_sees(scanner, 1, "TO"))
        scan_expect(scanner, "TABLE TABLES");
    scan_accept_phrase(scanner, "IF EXISTS");
    do {
        scan_table(scanner, USE_WRITE);
        scan_removal_options(scanner);
        scan_expect(scanner, "TO");
        scan_table(scanner, USE_CREATE);
    } while (scan_accept(scanner, ","));
}

void scan_comment(struct scanner *scanner)
{
    scan_advance(scanner);
    scan_expect(scanner, "ON");
    scan_accept(scanner, "MATERIALIZED");
    if (scan_accept(scanner, "COLUMN")) {
        scan_add_table(scanner, name_qualifier(scan_name(scanner)), USE_WRITE);
    } else if (scan_accept(scanner, "INDEX")) {
        note_index(scanner, scan_name(scanner));
    } else {
        scan_expect(scanner, "TABLE VIEW SEQUENCE COLUMN INDEX");
        scan_table(scanner, USE_WRITE);
    }
    scan_expect(scanner, "IS");
    scan_expression(scanner);
}
