/* Calls, anonymous blocks and the bodies of routines. A body is opaque: only its end is sought. */
#include "policy/scanner/scan.h"

#include "policy/scanner/scanner.h"

/* END IF and the like close what no BEGIN opened. */
static const char compound_words[] = "IF LOOP WHILE REPEAT CASE FOR";

enum { MAX_HEAD_TOKENS = 12 }; /* CREATE OR REPLACE DEFINER = CURRENT_USER ( ) AGGREGATE FUNCTION */

void scan_call(struct scanner *scanner)
{
    bool names_routine = !scan_sees(scanner, 0, "DO") && !scan_sees(scanner, 1, "( IMMEDIATE");

    scanner->statement->verbs |= VERB_EXEC;
    scan_advance(scanner);
    if (scan_kind(scanner, 0) == TOKEN_VARIABLE && scan_sees(scanner, 1, "="))
        scanner->at += 2;
    if (names_routine && scan_name(scanner).server)
        scan_refuse(scanner, REASON_DANGEROUS_PATTERN,
                    "a name of four parts reaches another server; call a local procedure");
    if (scan_sees(scanner, 0, "(") && scanner->syntax->stacks) {
        scan_group(scanner);
        if (scan_sees(scanner, 0, "AT AS"))
            scan_refuse(scanner, REASON_DANGEROUS_PATTERN,
                        "this would run on another server or as another user; leave it out");
    } else if (!scan_done(scanner) && scan_role(scanner, 0) <= ROLE_OPERATOR) {
        scan_expressions(scanner);
    }
    if (scan_accept(scanner, "USING"))
        scan_expressions(scanner);
    if (scan_accept_phrase(scanner, "WITH RESULT SETS") && !scan_accept(scanner, "NONE UNDEFINED"))
        scan_skip_options(scanner);
    scan_accept_phrase(scanner, "WITH RECOMPILE");
}

void scan_keep_terminator(struct scanner *scanner)
{
    if (scan_done(scanner))
        scanner->needs_terminator = true;
}

static bool opens_block(const struct scanner *scanner)
{
    if (scan_sees(scanner, -1, "."))
        return false;
    /* Where statements need no semicolon, the END of a CASE looks like any other. */
    if (scan_sees(scanner, 0, "CASE"))
        return scanner->syntax->body_takes_batch;
    return scan_sees(scanner, 0, "BEGIN") && scan_kind(scanner, 1) != TOKEN_END &&
           (scan_kind(scanner, 1) != TOKEN_SYMBOL || scan_sees(scanner, 1, "; <<")) &&
           !scan_sees(scanner, 1, "TRAN TRANSACTION DISTRIBUTED DIALOG CONVERSATION FROM ON");
}

static bool closes_block(const struct scanner *scanner)
{
    if (!scan_sees(scanner, 0, "END"))
        return false;
    if (scanner->syntax->body_takes_batch)
        return !scan_sees(scanner, 1, "CONVERSATION");
    return (scan_sees(scanner, -1, "; BEGIN ATOMIC") || scan_kind(scanner, 1) == TOKEN_END) &&
           !scan_sees(scanner, 1, compound_words);
}

/* From a BEGIN to just past its END. */
static void skip_block(struct scanner *scanner)
{
    size_t depth = 0;

    do {
        if (scan_done(scanner)) {
            scan_unexpected(scanner, "the END of the block");
            return;
        }
        /* SQLite's blocks do not nest, and it does not reserve the word. */
        if (opens_block(scanner) && (!depth || scanner->syntax->has_blocks))
            depth++;
        else if (closes_block(scanner))
            depth--;
        scan_advance(scanner);
    } while (depth);
}

/* Whether the text ends in END, END IF or END LOOP label. */
static bool ends_in_end(const struct scanner *scanner)
{
    const struct tokens *tokens = scanner->tokens;

    for (size_t rest = 1; rest <= 3; rest++)
        if (token_is(tokens, tokens->count - rest, "END"))
            return true;
    return false;
}

/*
 * A body is one statement, a block, or code whose semicolons stand outside any BEGIN: MySQL's IF
 * and loops, or PL/SQL's declarations. The last kind has to run to the end of the text.
 */
static void skip_body(struct scanner *scanner)
{
    bool compound = false;

    while (!scan_done(scanner)) {
        if (opens_block(scanner) && !compound) {
            skip_block(scanner);
            if (scan_sees_name(scanner, 0))
                scan_advance(scanner);
            return;
        }
        if (scan_sees(scanner, 0, "SONAME"))
            scan_refuse(scanner, REASON_DANGEROUS_PATTERN,
                        "SONAME loads a library into the server; write the function in SQL");
        if (scan_sees(scanner, 0, ";") && !compound) {
            if (!scanner->syntax->procedural || !ends_in_end(scanner))
                return;
            compound = true;
        }
        compound |= scanner->syntax->has_blocks && scan_sees(scanner, 0, "THEN DO LOOP REPEAT") &&
                    ends_in_end(scanner);
        if (scan_sees(scanner, 0, "("))
            scanner->at = scanner->tokens->items[scanner->at].partner;
        scan_advance(scanner);
    }
}

void scan_routine_body(struct scanner *scanner)
{
    scanner->statement->verbs |= VERB_EXEC;
    if (scanner->syntax->body_takes_batch)
        scanner->at = scanner->tokens->count;
    skip_body(scanner);
    if (scanner->syntax->procedural && ends_in_end(scanner))
        scan_keep_terminator(scanner);
}

static bool starts_block(const struct tokens *tokens)
{
    const struct syntax *syntax = syntax_of(tokens->dialect);

    if (token_is(tokens, 0, "BEGIN"))
        return syntax->has_blocks && !token_is(tokens, 1, ";");
    if (!syntax->procedural || !token_is(tokens, 0, "DECLARE") ||
        tokens->items[1].kind == TOKEN_VARIABLE)
        return false;
    for (size_t at = 1; at < tokens->count; at++)
        if (token_is(tokens, at, "BEGIN"))
            return true;
    return false;
}

void scan_block(struct scanner *scanner)
{
    if (scanner->at || !starts_block(scanner->tokens) ||
        (scan_sees(scanner, 0, "BEGIN") && !opens_block(scanner))) {
        scan_unexpected(scanner, "a statement, or a whole block from BEGIN to END");
        return;
    }
    skip_body(scanner);
    if (scan_sees(scanner, -1, "TRY") && scan_sees(scanner, 0, "BEGIN"))
        skip_body(scanner);
    if (scanner->syntax->procedural)
        scan_keep_terminator(scanner);
}

bool scanner_may_have_body(const struct tokens *tokens)
{
    if (!token_in(tokens, 0, "CREATE ALTER"))
        return starts_block(tokens);
    for (size_t at = 1; at < MAX_HEAD_TOKENS && !token_in(tokens, at, "TABLE VIEW INDEX"); at++)
        if (token_in(tokens, at, "TRIGGER FUNCTION PROCEDURE PROC PACKAGE"))
            return true;
    return false;
}
