/* The scanner's way in: which statement this is, and that nothing follows it. */
#include "policy/scanner/scanner.h"

#include "policy/scanner/scan.h"

static void scan_data_statement(struct scanner *scanner)
{
    struct statement *statement = scanner->statement;

    statement->lead = scan_query_or_write(scanner);
    statement->tag = verb_name(statement->lead);
}

static const struct leader {
    const char *words;
    enum verb verb; /* 0 if `scan` finds it */
    const char *tag;
    void (*scan)(struct scanner *scanner);
} leaders[] = {
    {"SELECT WITH INSERT UPDATE DELETE REPLACE MERGE", 0, NULL, scan_data_statement},
    {"CREATE", VERB_CREATE, "CREATE", scan_object},
    {"ALTER", VERB_ALTER, "ALTER", scan_object},
    {"DROP", VERB_DROP, "DROP", scan_drop},
    {"TRUNCATE", VERB_TRUNCATE, "TRUNCATE TABLE", scan_truncate},
    {"RENAME", VERB_ALTER, "ALTER TABLE", scan_rename},
    {"COMMENT", VERB_ALTER, "COMMENT", scan_comment},
    {"CALL EXEC EXECUTE", VERB_EXEC, "CALL", scan_call},
    {"DO", VERB_EXEC, "DO", scan_call},
    {"BEGIN DECLARE", VERB_EXEC, "DO", scan_block},
    {"GRANT", VERB_GRANT, "GRANT", scan_grant},
    {"REVOKE", VERB_REVOKE, "REVOKE", scan_grant},
    {"DENY", VERB_DENY, "DENY", scan_grant},
};

/* A query that starts with neither SELECT nor WITH. */
static bool sees_other_query(const struct scanner *scanner)
{
    static const char *const starts[DIALECT_COUNT] = {
        [DIALECT_SQLITE] = "VALUES", [DIALECT_MYSQL] = "( VALUES TABLE"};
    const char *words = starts[scanner->tokens->dialect];

    return words && scan_sees(scanner, 0, words);
}

/* MariaDB's ANALYZE q is EXPLAIN ANALYZE q. */
static bool scan_explain(struct scanner *scanner)
{
    bool may_describe = scan_sees(scanner, 0, "DESCRIBE DESC ANALYZE") &&
                        scan_sees(scanner, 1, "SELECT WITH INSERT UPDATE DELETE FORMAT");

    /* T-SQL would run a procedure named explain, and then the statement. */
    if (scanner->syntax->body_takes_batch || !(scan_sees(scanner, 0, "EXPLAIN") || may_describe))
        return false;
    scanner->statement->explain_runs =
        scan_sees(scanner, 0, "ANALYZE") || scan_sees(scanner, 1, "ANALYZE");
    scan_advance(scanner);
    if (!scan_accept_phrase(scanner, "QUERY PLAN") && !scan_accept_phrase(scanner, "PLAN FOR"))
        scan_accept(scanner, "ANALYZE EXTENDED PARTITIONS");
    if (scan_accept_phrase(scanner, "FORMAT ="))
        scan_advance(scanner);
    scanner->statement->start = scanner->tokens->items[scanner->at].start;
    if (!scan_sees(scanner, 0, leaders[0].words) && !sees_other_query(scanner))
        scan_unexpected(scanner, "a query, INSERT, UPDATE or DELETE to explain");
    return true;
}

static void scan_statement(struct scanner *scanner)
{
    struct statement *statement = scanner->statement;

    bool is_query = sees_other_query(scanner);

    /* MariaDB lacks MySQL's TABLE t. */
    if (is_query && scan_sees(scanner, 0, "TABLE"))
        editor_replace(&scanner->editor, token_span(scanner->tokens, scanner->at, scanner->at + 1),
                       "SELECT * FROM");
    for (size_t i = 0; i < COUNT_OF(leaders); i++) {
        if (is_query || scan_sees(scanner, 0, leaders[i].words)) {
            statement->lead = leaders[i].verb;
            statement->tag = leaders[i].tag;
            leaders[i].scan(scanner);
            statement->verbs |= statement->lead;
            return;
        }
    }
    if (scan_sees(scanner, 0, "( VALUES TABLE"))
        scan_refuse(scanner, REASON_UNCLASSIFIABLE,
                    "in this dialect a query starts with SELECT or WITH; write SELECT * FROM (...) "
                    "AS q, or SELECT * FROM t");
    else if (scan_sees(scanner, 0, "PREPARE"))
        scan_refuse(
            scanner, REASON_UNCLASSIFIABLE,
            "PREPARE is taken for PostgreSQL hosts only; use your driver's prepared statements");
    else if (scan_sees(scanner, 0, "FETCH MOVE"))
        scan_refuse(scanner, REASON_UNCLASSIFIABLE,
                    "this dialect has no cursors in Levee; use your driver's fetch size, or page "
                    "with ORDER BY");
    else
        scan_unexpected(scanner,
                        "a statement that starts with SELECT, WITH, INSERT, UPDATE, DELETE, "
                        "MERGE, CREATE, ALTER, DROP, TRUNCATE, CALL, EXEC, GRANT, REVOKE or "
                        "DENY");
}

static void scan_end(struct scanner *scanner)
{
    bool starts_cte = scan_sees(scanner, 0, "WITH") && scan_sees(scanner, 2, "AS (");

    scan_check_stacked_query(scanner);
    if (scan_accept(scanner, ";") || scan_role(scanner, 0) == ROLE_STATEMENT || starts_cte)
        scan_refuse_second(scanner);
    else if (!scan_done(scanner))
        scan_unexpected(scanner, "the end of the statement");
    /* With its semicolon gone, MySQL would take a final -- for a comment. */
    else if (scan_sees(scanner, -1, "-"))
        scan_unexpected(scanner, "an expression");
}

static struct scanner scan_all(struct statement *statement, struct arena *arena)
{
    struct scanner scanner = scan_start(statement, arena);

    statement->explain = scan_explain(&scanner);
    scan_statement(&scanner);
    scan_end(&scanner);
    if (statement->explain)
        statement->tag = "EXPLAIN";
    if (statement->explain || statement->lead != VERB_SELECT || statement->verbs & VERB_CREATE)
        statement->limit = (struct row_limit){0};
    return scanner;
}

void scanner_analyse(struct statement *statement, struct arena *arena)
{
    struct statement unscanned = *statement;
    struct scanner scanner = scan_all(statement, arena);

    /* The facts must be those of the text that runs. */
    if (statement->kind == STATEMENT_HOST && scanner.editor.count) {
        *statement = unscanned;
        if (statement_adopt(statement, &scanner.editor))
            scanner = scan_all(statement, arena);
    }
    if (statement->kind == STATEMENT_HOST && scanner.needs_terminator) {
        struct editor terminator = statement_editor(statement, arena);

        editor_insert(&terminator, statement->length, ";");
        if (!statement_adopt(statement, &terminator))
            return;
    }
}
