/* Queries: WITH, SELECT and its clauses, set operations, and where the row cap can go. */
#include "policy/scanner/scan.h"

#include <stdlib.h>

/* ---- WITH ---- */

/* From a CTE's name to the parenthesis that opens its body. */
static const char *scan_cte_head(struct scanner *scanner)
{
    const char *name = scan_identifier(scanner);

    scan_skip_options(scanner);
    scan_expect(scanner, "AS");
    if (!scan_accept_phrase(scanner, "NOT MATERIALIZED"))
        scan_accept(scanner, "MATERIALIZED");
    if (!scan_sees(scanner, 0, "("))
        scan_unexpected(scanner, "a query in parentheses");
    return name;
}

static void declare_all_ctes(struct scanner *scanner)
{
    size_t first = scanner->at;

    do {
        ctes_declare(scanner->ctes, scan_cte_head(scanner));
        if (scan_done(scanner))
            return;
        scanner->at = token_next(scanner->tokens, scanner->at);
    } while (scan_accept(scanner, ","));
    scanner->at = first;
}

/* SEARCH DEPTH FIRST BY a SET b, and CYCLE a RESTRICT or CYCLE a SET b TO 1 DEFAULT 0 USING c. */
static void scan_recursion_options(struct scanner *scanner)
{
    while (scan_accept(scanner, "SEARCH CYCLE")) {
        scan_expressions(scanner);
        while (scan_accept(scanner, "SET USING"))
            while (!scan_done(scanner) && !scan_sees(scanner, 0, ", ( SEARCH CYCLE") &&
                   scan_role(scanner, 0) <= ROLE_OPERATOR)
                scan_advance(scanner);
    }
}

/* Hides the CTEs so far on an engine that may not see them. Returns what to restore. */
static size_t hide_ctes(struct scanner *scanner)
{
    return ctes_hide(scanner->ctes,
                     scanner->syntax->has_cte_blind_spots ? ctes_count(scanner->ctes) : 0);
}

static void scan_with(struct scanner *scanner)
{
    if (!scan_accept(scanner, "WITH"))
        return;
    bool recursive = !scan_sees(scanner, 1, "AS (") && scan_accept(scanner, "RECURSIVE");
    enum cte_sight sight = scanner->syntax->cte_sight;
    size_t hidden = hide_ctes(scanner);

    if (recursive && sight == CTE_SEES_EARLIER)
        sight = CTE_SEES_ITSELF;
    if (sight == CTE_SEES_ALL)
        declare_all_ctes(scanner);
    scanner->statement->may_be_costly = true;
    do {
        const char *name = scan_cte_head(scanner);

        if (sight == CTE_SEES_ITSELF)
            ctes_declare(scanner->ctes, name);
        if (!scan_open(scanner))
            return;
        scan_query_or_write(scanner);
        scan_close(scanner);
        scan_recursion_options(scanner);
        if (sight == CTE_SEES_EARLIER)
            ctes_declare(scanner->ctes, name);
    } while (scan_accept(scanner, ","));
    ctes_hide(scanner->ctes, hidden);
}

/* ---- The row limit ---- */

static void note_no_place_for_limit(struct scanner *scanner)
{
    if (!scanner->depth)
        scanner->statement->limit.form = ROW_LIMIT_UNKNOWN;
}

/* The row count stands from token `first` to here. */
static void note_limit(struct scanner *scanner, size_t first)
{
    const struct token *start = &scanner->tokens->items[first];
    const char *text = scanner->tokens->text + start->start;
    struct row_limit *limit = &scanner->statement->limit;
    char *end;

    if (scanner->depth || scanner->at <= first)
        return;
    limit->span = scan_span(scanner, first);
    limit->count = strtoull(text, &end, 10);
    bool literal = start->kind == TOKEN_NUMBER && end == text + limit->span.length;

    limit->form = literal ? ROW_LIMIT_LITERAL : ROW_LIMIT_EXPRESSION;
    if (token_in(scanner->tokens, first, "ALL ROWS"))
        limit->form = ROW_LIMIT_UNKNOWN;
}

static bool sees_count(const struct scanner *scanner)
{
    return scan_kind(scanner, 0) == TOKEN_NUMBER || scan_kind(scanner, 0) == TOKEN_PARAMETER;
}

/* Only SQLite takes any expression here, and it does not reserve OFFSET. */
static void scan_count(struct scanner *scanner)
{
    size_t first = scanner->at;

    while (!scan_done(scanner) && scan_role(scanner, 0) <= ROLE_OPERATOR &&
           !scan_sees(scanner, 0, ", ) ;") &&
           (scanner->at == first || !scan_sees(scanner, 0, "OFFSET ROWS ROW PERCENT")))
        scan_operand(scanner);
    if (scanner->at == first)
        scan_unexpected(scanner, "a number of rows");
}

static void scan_limit(struct scanner *scanner)
{
    size_t first = scanner->at;

    scan_count(scanner);
    if (scan_accept(scanner, ",")) {
        first = scanner->at;
        /* Where LIMIT is not reserved, a name here could be one more table. */
        if (!scanner->syntax->has_limit && !sees_count(scanner))
            scan_unexpected(scanner, "a number of rows");
        scan_count(scanner);
    }
    note_limit(scanner, first);
    if (scan_accept(scanner, "OFFSET"))
        scan_count(scanner);
    if (scan_accept_phrase(scanner, "ROWS EXAMINED"))
        scan_count(scanner);
}

static void scan_offset(struct scanner *scanner)
{
    scan_count(scanner);
    scan_accept(scanner, "ROW ROWS");
    note_no_place_for_limit(scanner);
}

static void scan_fetch(struct scanner *scanner)
{
    scan_expect(scanner, "FIRST NEXT");
    size_t first = scanner->at;

    note_no_place_for_limit(scanner);
    if (!scan_sees(scanner, 0, "ROW ROWS"))
        scan_count(scanner);
    if (scan_sees(scanner, 1, "ONLY"))
        note_limit(scanner, first);
    scan_accept(scanner, "PERCENT");
    scan_expect(scanner, "ROW ROWS");
    if (!scan_accept_phrase(scanner, "WITH TIES"))
        scan_expect(scanner, "ONLY");
}

void scan_top(struct scanner *scanner)
{
    if (!scanner->syntax->stacks || !scan_sees(scanner, 0, "TOP") ||
        (scan_kind(scanner, 1) == TOKEN_SYMBOL ? !scan_sees(scanner, 1, "(")
                                               : scan_kind(scanner, 1) == TOKEN_WORD))
        return;
    scan_advance(scanner);
    scan_operand(scanner);
    scan_accept(scanner, "PERCENT");
    scan_accept_phrase(scanner, "WITH TIES");
}

/* ---- Clauses ---- */

static void scan_sorted(struct scanner *scanner)
{
    bool is_blind = scanner->depth && scan_sees(scanner, -1, "ORDER");
    size_t hidden = is_blind ? hide_ctes(scanner) : 0;

    scanner->statement->may_be_costly = true;
    scan_accept(scanner, "SIBLINGS");
    scan_expect(scanner, "BY");
    scan_expressions(scanner);
    if (is_blind)
        ctes_hide(scanner->ctes, hidden);
}

static void scan_having(struct scanner *scanner)
{
    scanner->statement->may_be_costly = true;
    scan_expression(scanner);
}

static void scan_hierarchy(struct scanner *scanner)
{
    scan_expect(scanner, "BY WITH");
    scan_having(scanner);
}

static void scan_windows(struct scanner *scanner)
{
    do {
        scan_identifier(scanner);
        scan_expect(scanner, "AS");
        scan_group(scanner);
    } while (scan_accept(scanner, ","));
}

/* A locking read holds up writers as a write does, so it counts as one. */
static void scan_locking(struct scanner *scanner)
{
    struct row_limit *limit = &scanner->statement->limit;

    if (limit->form == ROW_LIMIT_ABSENT)
        note_no_place_for_limit(scanner);
    scanner->statement->verbs |= VERB_UPDATE;
    if (scan_accept(scanner, "OF")) {
        do
            scan_name(scanner);
        while (scan_accept(scanner, ","));
    }
    if (scan_accept(scanner, "WAIT"))
        scan_count(scanner);
    else if (!scan_accept(scanner, "NOWAIT"))
        scan_accept_phrase(scanner, "SKIP LOCKED");
}

static void scan_for(struct scanner *scanner)
{
    if (scan_accept(scanner, "UPDATE SHARE"))
        scan_locking(scanner);
    else if (scan_sees(scanner, 0, "XML JSON BROWSE"))
        scan_expressions(scanner);
    else if (scan_accept(scanner, "READ FETCH"))
        scan_expect(scanner, "ONLY");
    else
        scan_unexpected(scanner, "UPDATE, SHARE, READ ONLY, XML or JSON");
}

static void scan_lock(struct scanner *scanner)
{
    if (!scan_accept_phrase(scanner, "IN SHARE MODE"))
        scan_unexpected(scanner, "IN SHARE MODE");
    scan_locking(scanner);
}

static const struct clause {
    const char *words;
    void (*scan)(struct scanner *scanner);
} clauses[] = {
    {"WHERE", scan_expression},    {"ORDER GROUP", scan_sorted},
    {"LIMIT", scan_limit},         {"HAVING QUALIFY", scan_having},
    {"OFFSET", scan_offset},       {"FETCH", scan_fetch},
    {"WINDOW", scan_windows},      {"FOR", scan_for},
    {"LOCK", scan_lock},           {"CONNECT START", scan_hierarchy},
    {"OPTION", scan_skip_options},
};

static bool scan_clause(struct scanner *scanner)
{
    if (scan_role(scanner, 0) != ROLE_CLAUSE)
        return false;
    for (size_t i = 0; i < COUNT_OF(clauses); i++) {
        if (scan_accept(scanner, clauses[i].words)) {
            clauses[i].scan(scanner);
            return true;
        }
    }
    /* After GROUP BY, and DB2's isolation levels. */
    if (!scan_sees(scanner, 0, "WITH") || !scan_sees(scanner, 1, "ROLLUP CUBE UR CS RS RR"))
        return false;
    scanner->at += 2;
    return true;
}

void scan_clauses(struct scanner *scanner)
{
    while (scan_clause(scanner))
        continue;
}

/* ---- SELECT ---- */

/* The lead is still unknown inside a query or a write, and known inside any other statement. */
static bool gives_result(const struct scanner *scanner)
{
    return scanner->depth == scanner->result_depth && !scanner->statement->lead &&
           !scanner->statement->write.target.length;
}

static void scan_into(struct scanner *scanner)
{
    if (!scanner->syntax->into_creates || !scan_sees_name(scanner, 1)) {
        scan_refuse(scanner, REASON_UNCLASSIFIABLE,
                    "INTO would leave the result in a file or a variable on the host; select the "
                    "rows, or use CREATE TABLE ... AS");
        return;
    }
    scan_advance(scanner);
    scanner->statement->verbs |= VERB_CREATE;
    scan_table(scanner, USE_CREATE);
}

static void scan_select(struct scanner *scanner)
{
    while (scan_accept(scanner, scanner->syntax->select_options)) {
        scanner->statement->may_be_costly |= !scan_sees(scanner, -1, "ALL");
        if (scan_sees(scanner, -1, "DISTINCT") && scan_accept(scanner, "ON"))
            scan_group(scanner);
    }
    scan_top(scanner);
    scan_result_columns(scanner, gives_result(scanner));
    if (scan_sees(scanner, 0, "INTO"))
        scan_into(scanner);
    if (scan_accept(scanner, "FROM"))
        scan_from(scanner, NULL);
}

/* One side of a set operation, with the clauses after it. */
static void scan_term(struct scanner *scanner)
{
    bool takes_limit = false;

    if (scan_accept(scanner, "SELECT")) {
        scan_select(scanner);
        takes_limit = scanner->syntax->has_limit;
    } else if (scan_accept(scanner, "VALUES")) {
        scan_expressions(scanner);
    } else if (scan_accept(scanner, "TABLE")) {
        size_t first = scanner->at;

        scan_place_table(scanner, scan_source_name(scanner), PLACE_TABLE, first);
    } else if (scan_sees(scanner, 0, "(")) {
        bool outermost = gives_result(scanner);

        scan_open(scanner);
        scanner->result_depth += outermost;
        scan_query(scanner);
        scanner->result_depth -= outermost;
        scan_close(scanner);
    } else {
        scan_unexpected(scanner, "SELECT");
    }
    if (!scanner->depth)
        scanner->statement->limit = (struct row_limit){
            takes_limit ? ROW_LIMIT_ABSENT : ROW_LIMIT_UNKNOWN,
            {.start = (uint32_t)scanner->statement->length},
        };
}

void scan_query_rest(struct scanner *scanner)
{
    for (scan_clauses(scanner); scan_role(scanner, 0) == ROLE_CLAUSE; scan_clauses(scanner)) {
        if (scan_sees(scanner, 0, "INTO") && !scanner->syntax->into_creates)
            scan_into(scanner);
        if (!scan_accept(scanner, "UNION INTERSECT EXCEPT MINUS"))
            return;
        scanner->statement->may_be_costly = true;
        scan_accept(scanner, "ALL DISTINCT");
        scan_term(scanner);
    }
}

bool scan_sees_query(const struct scanner *scanner, int ahead)
{
    /* MySQL's order.id shows that a keyword can be a name; SQLite's WITH never has a role. */
    return scan_sees(scanner, ahead, "SELECT WITH VALUES TABLE") &&
           (scan_role(scanner, ahead) || !scan_sees(scanner, ahead + 1, "."));
}

bool scan_sees_nested_query(const struct scanner *scanner)
{
    int parentheses = 0;

    while (scan_sees(scanner, parentheses, "("))
        parentheses++;
    return parentheses && scan_sees_query(scanner, parentheses);
}

static enum verb scan_with_and_body(struct scanner *scanner, bool may_write)
{
    size_t outer = ctes_count(scanner->ctes);
    bool joining_targets = scanner->joining_targets;

    scanner->joining_targets = false;
    scanner->statement->may_be_costly |= scanner->depth > 0;
    scan_with(scanner);
    unsigned verb = may_write && !scan_sees(scanner, 0, "SELECT") ? scan_write(scanner) : 0;

    if (!verb) {
        scan_term(scanner);
        scan_query_rest(scanner);
    }
    ctes_leave(scanner->ctes, outer);
    scanner->joining_targets = joining_targets;
    return verb ? (enum verb)verb : VERB_SELECT;
}

void scan_query(struct scanner *scanner)
{
    scan_with_and_body(scanner, false);
}

enum verb scan_query_or_write(struct scanner *scanner)
{
    return scan_with_and_body(scanner, true);
}
