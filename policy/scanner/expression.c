/* Expressions: finds the calls, variables, sequences and subqueries in them, and where they end. */
#include "policy/scanner/scan.h"

#include "base/bounds.h"

#include <string.h>

static const char aggregates[] =
    "COUNT SUM AVG MIN MAX TOTAL COUNT_BIG GROUP_CONCAT STRING_AGG LISTAGG ARRAY_AGG MEDIAN STD "
    "STDDEV STDDEV_POP STDDEV_SAMP STDEV STDEVP VAR VARP VARIANCE VAR_POP VAR_SAMP BIT_AND BIT_OR "
    "BIT_XOR JSON_ARRAYAGG JSON_OBJECTAGG JSON_GROUP_ARRAY JSON_GROUP_OBJECT JSONB_GROUP_ARRAY "
    "JSONB_GROUP_OBJECT";
static const char functions_with_from[] = "EXTRACT SUBSTRING SUBSTR MID TRIM TRIM_ORACLE OVERLAY";

static struct object_name bare_name(const struct scanner *scanner, const char *text)
{
    return (struct object_name){.name = text,
                                .parts = 1,
                                .span = token_span(scanner->tokens, scanner->at, scanner->at + 1)};
}

/* Whether the current token and the one before it have nothing between them. */
static bool touches_previous(const struct scanner *scanner)
{
    const struct token *token = &scanner->tokens->items[scanner->at];

    return scanner->at && token[-1].start + token[-1].length == token->start;
}

static void scan_variable(struct scanner *scanner)
{
    static const char *const scopes[] = {"@@global.", "@@session.", "@@local."};
    const char *name = token_value(scanner->tokens, scanner->at, scanner->arena);

    if (touches_previous(scanner) && scan_sees_name(scanner, -1) && scanner->syntax->stacks) {
        scan_refuse(scanner, REASON_DANGEROUS_PATTERN,
                    "name@link reaches another server; name a local object");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (strncasecmp(name, scopes[i], strlen(scopes[i])) == 0)
            name = arena_printf(scanner->arena, "@@%s", name + strlen(scopes[i]));
    if (name[1] == '@')
        scan_add_function(scanner, bare_name(scanner, name));
    scan_advance(scanner);
}

static void scan_symbol(struct scanner *scanner)
{
    char first = scanner->tokens->text[scanner->tokens->items[scanner->at].start];

    if (first == '(')
        scan_group(scanner);
    else if (first == '.' && !scan_sees(scanner, -1, ")"))
        scan_unexpected(scanner, "a name before it");
    else if (first != ':' || (scan_sees(scanner, 0, "::") && scanner->syntax->has_double_colon))
        scan_advance(scanner);
    else if (scan_sees(scanner, 0, "::"))
        scan_refuse(scanner, REASON_UNCLASSIFIABLE,
                    "this host has no :: casts; write CAST(value AS type)");
    else if (scan_sees(scanner, 0, ":="))
        scan_refuse(scanner, REASON_UNCLASSIFIABLE,
                    "a variable would outlast the statement; use a CTE or a window function");
    else if (scanner->depth && scan_kind(scanner, -1) == TOKEN_STRING && scanner->syntax->stacks)
        scan_advance(scanner); /* JSON_OBJECT('key': value) */
    else
        scan_refuse(
            scanner, REASON_UNCLASSIFIABLE,
            "the engine would take this for a parameter or a label; write $1, $2 and so on");
}

/* NEXT VALUE FOR s, and MariaDB's NEXTVAL(s). */
static bool scan_sequence(struct scanner *scanner)
{
    if (scan_sees(scanner, 1, "VALUE") && scan_sees(scanner, 2, "FOR") &&
        scan_sees(scanner, 0, "NEXT PREVIOUS")) {
        scan_add_function(
            scanner, bare_name(scanner, scan_sees(scanner, 0, "NEXT") ? "nextval" : "lastval"));
        scanner->at += 3;
        scan_table(scanner, USE_READ);
        return true;
    }
    if (!scan_sees(scanner, 1, "(") || !scan_sees(scanner, 0, "NEXTVAL LASTVAL SETVAL") ||
        !scan_sees_name(scanner, 2) || scan_kind(scanner, 2) == TOKEN_STRING)
        return false;
    scan_add_function(scanner, scan_name(scanner));
    scan_open(scanner);
    scan_table(scanner, USE_READ);
    if (scan_accept(scanner, ","))
        scan_expressions(scanner);
    scan_close(scanner);
    return true;
}

static void scan_function(struct scanner *scanner)
{
    struct object_name name = scan_name(scanner);

    if (name.parts > 1 && scan_sees(scanner, -1, scanner->syntax->methods))
        name = (struct object_name){.name = name.name, .parts = 1, .span = name.span};
    if (name.parts == 1)
        scan_check_stacked_query(scanner);
    scanner->statement->may_be_costly |=
        scan_sees(scanner, -1, aggregates) || scan_kind(scanner, -1) == TOKEN_QUOTED_NAME;
    scan_add_function(scanner, name);
    scan_group(scanner);
}

/* A column, a call, or a word that the scanner need not know. */
static void scan_named(struct scanner *scanner)
{
    int length = 1;

    while (scan_sees(scanner, length, "."))
        length += 1 + (scan_sees_name(scanner, length + 1) || scan_sees(scanner, length + 1, "*"));
    if (length == 1 && (scan_identity(scanner) || scan_sequence(scanner)))
        return;
    if (length == 1 && scan_sees(scanner, -1, ")") &&
        scan_sees(scanner, 0, "OVER FILTER AGAINST")) {
        scanner->statement->may_be_costly |= scan_sees(scanner, 0, "OVER");
        scan_advance(scanner);
    } else if (scan_sees(scanner, length, "(") && scan_sees(scanner, length + 1, "+") &&
               scan_sees(scanner, length + 2, ")")) {
        scanner->at += (size_t)length + 3; /* Oracle's mark of an outer join */
    } else if (scan_sees(scanner, length, "(")) {
        scan_function(scanner);
    } else if (length > 1 && scanner->syntax->procedural &&
               scan_sees(scanner, length - 1, "NEXTVAL CURRVAL")) {
        struct object_name name = scan_name(scanner);

        scan_add_table(scanner, name_qualifier(name), USE_READ);
        scan_add_function(scanner,
                          (struct object_name){.name = name.name, .parts = 1, .span = name.span});
    } else {
        scanner->at += (size_t)length;
    }
}

void scan_operand(struct scanner *scanner)
{
    enum token_kind kind = scan_kind(scanner, 0);

    if (kind == TOKEN_SYMBOL) {
        scan_symbol(scanner);
    } else if (kind == TOKEN_VARIABLE) {
        scan_variable(scanner);
    } else if (scan_sees_name(scanner, 0)) {
        scan_named(scanner);
    } else if (scanner->syntax->in_takes_table && scan_accept(scanner, "IN")) {
        if (!scan_sees(scanner, 0, "(")) {
            size_t first = scanner->at;

            scanner->statement->may_be_costly = true;
            scan_place_table(scanner, scan_source_name(scanner), PLACE_IN, first);
        }
    } else {
        scan_advance(scanner);
    }
}

void scan_check_stacked_query(struct scanner *scanner)
{
    if (!scanner->syntax->stacks || scanner->depth || !scan_sees_nested_query(scanner))
        return;
    enum token_kind before = scan_kind(scanner, -1);

    if ((before != TOKEN_SYMBOL && before != TOKEN_WORD) ||
        scan_sees(scanner, -1, ") NULL DEFAULT END ASC DESC"))
        scan_refuse_second(scanner);
}

static bool at_separator(const struct scanner *scanner)
{
    char first = scanner->tokens->text[scanner->tokens->items[scanner->at].start];

    return scan_done(scanner) || first == ',' || first == ')' || first == ';';
}

/* Most engines also allow a column named end, which stands where an operand is due. */
static bool closes_case(const struct scanner *scanner)
{
    return scan_sees(scanner, 0, "END") && !scan_role(scanner, -1) &&
           (scan_kind(scanner, -1) != TOKEN_SYMBOL || scan_sees(scanner, -1, ")"));
}

/* Passes tokens up to the end of an expression, which may be empty. */
static void scan_tokens(struct scanner *scanner)
{
    size_t first = scanner->at;
    unsigned cases = 0;

    while (!at_separator(scanner) && scan_role(scanner, 0) <= ROLE_OPERATOR) {
        if (scan_role(scanner, 0) == ROLE_OPERATOR) {
            /* Outside a CASE, these belong to a MERGE. */
            if (!cases && !scanner->depth && scan_sees(scanner, 0, "WHEN THEN"))
                return;
            cases += scan_sees(scanner, 0, "CASE");
            if (cases + scanner->depth > MAX_NESTING)
                scan_refuse(scanner, REASON_LIMIT_EXCEEDED,
                            "the statement nests more than 200 levels; flatten it");
        } else if (cases && closes_case(scanner)) {
            cases--;
        }
        if (scanner->at > first)
            scan_check_stacked_query(scanner);
        scan_operand(scanner);
    }
}

void scan_expression(struct scanner *scanner)
{
    size_t first = scanner->at;

    scan_tokens(scanner);
    if (scanner->at == first)
        scan_unexpected(scanner, "an expression");
}

void scan_expressions(struct scanner *scanner)
{
    do
        scan_expression(scanner);
    while (scan_accept(scanner, ","));
}

/* Inside the parentheses of a call, a window or a type, these words bring in nothing. */
static bool accept_inner_keyword(struct scanner *scanner, bool takes_from)
{
    return scan_accept(scanner, ", ORDER GROUP FOR USING ON WHERE HAVING LIMIT OFFSET FETCH WITH "
                                "SET RETURNING") ||
           (takes_from && scan_accept(scanner, "FROM"));
}

void scan_group(struct scanner *scanner)
{
    bool takes_from = scan_sees(scanner, -1, functions_with_from);

    if (!scan_open(scanner)) {
        scan_unexpected(scanner, "an opening parenthesis");
        return;
    }
    if (scan_sees_query(scanner, 0)) {
        scan_query(scanner);
    } else {
        do
            scan_tokens(scanner);
        while (accept_inner_keyword(scanner, takes_from));
        /* ((SELECT 1) UNION SELECT 2) */
        scan_query_rest(scanner);
    }
    scan_close(scanner);
}
