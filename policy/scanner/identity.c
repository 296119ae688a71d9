/* user() and its kin would tell the host's login, so they are replaced by a constant. */
#include "policy/scanner/scan.h"

/* In parentheses, so that a string after it stays an alias and is not joined to it. */
static const char stand_in[] = "('levee')";

/* MySQL finds its built-in functions under a quoted name too. */
static bool names_identity_call(const struct scanner *scanner)
{
    struct token word = scanner->tokens->items[scanner->at];

    if (word.kind == TOKEN_QUOTED_NAME)
        word = (struct token){word.start + 1, word.length - 2, TOKEN_WORD};
    return token_in(&(struct tokens){.text = scanner->tokens->text, .items = &word, .count = 1}, 0,
                    scanner->syntax->identity_calls);
}

bool scan_identity(struct scanner *scanner)
{
    bool called = scan_sees(scanner, 1, "(");

    if (called ? !scan_sees(scanner, 2, ")") || !names_identity_call(scanner)
               : !scan_sees(scanner, 0, scanner->syntax->identity_words) ||
                     scan_sees(scanner, -1, "AS"))
        return false;
    /* Replacing what may be a column would give a wrong value without a word of warning. */
    if (!called && scanner->tokens->dialect == DIALECT_GENERIC && scan_sees(scanner, 0, "USER")) {
        scan_refuse(scanner, REASON_UNCLASSIFIABLE,
                    "USER is the login to some engines and a column to others; write "
                    "CURRENT_USER, or qualify or quote the column");
        return true;
    }
    size_t end = scanner->at + (called ? 3 : 1);

    editor_replace(&scanner->editor, token_span(scanner->tokens, scanner->at, end), stand_in);
    scanner->at = end;
    return true;
}
