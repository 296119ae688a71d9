/* Moving over the tokens, and refusing what stands at the cursor. */
#include "policy/scanner/cursor.h"

#include "base/text.h"

#include <string.h>

enum { QUOTED_CHARACTERS = 40 };

/* Refuses the first parenthesis that closes none, or else the last one that is not closed. */
static void check_parentheses(struct scanner *scanner)
{
    const struct tokens *tokens = scanner->tokens;
    const char *why = NULL;

    for (size_t at = 0; at < tokens->count; at++) {
        char first = tokens->text[tokens->items[at].start];

        if ((first != '(' && first != ')') || tokens->items[at].partner != at)
            continue;
        scanner->at = at;
        why = first == '(' ? "this parenthesis is not closed; close it"
                           : "this parenthesis closes none; remove it, or open one";
        if (first == ')')
            break;
    }
    if (why)
        scan_refuse(scanner, REASON_UNCLASSIFIABLE, why);
}

struct scanner scan_start(struct statement *statement, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;
    enum role *roles = arena_array(arena, tokens->count + 1, sizeof *roles);
    struct scanner scanner = {statement, tokens, syntax_of(tokens->dialect),
                              arena,     roles,  .editor = statement_editor(statement, arena)};

    scanner.ctes = ctes_new(tokens->count, scanner.syntax->cte_ignores_case, arena);
    for (size_t at = 0; at < tokens->count; at++)
        if (tokens->items[at].kind == TOKEN_WORD)
            roles[at] = keyword_role(tokens, at);
    check_parentheses(&scanner);
    return scanner;
}

void scan_refuse(struct scanner *scanner, enum reason reason, const char *why)
{
    if (scanner->statement->kind != STATEMENT_REFUSED)
        statement_refuse(scanner->statement, reason, scanner->tokens->items[scanner->at].start,
                         why);
    scanner->at = scanner->tokens->count;
}

void scan_refuse_second(struct scanner *scanner)
{
    if (scanner->statement->kind != STATEMENT_REFUSED)
        statement_refuse_second(scanner->statement, scanner->tokens->items[scanner->at].start);
    scanner->at = scanner->tokens->count;
}

void scan_unexpected(struct scanner *scanner, const char *expected)
{
    const struct token *token = &scanner->tokens->items[scanner->at];
    const char *text = scanner->tokens->text + token->start, *why;

    if (scanner->statement->kind == STATEMENT_REFUSED)
        return;
    if (scan_done(scanner))
        why = arena_printf(scanner->arena, "the statement ends early; expected %s", expected);
    else
        why = arena_printf(scanner->arena, "\"%.*s\" is not understood here; expected %s%s",
                           (int)text_prefix_bytes(text, token->length, QUOTED_CHARACTERS), text,
                           expected, scan_role(scanner, 0) ? " (if it is a name, quote it)" : "");
    scan_refuse(scanner, REASON_UNCLASSIFIABLE, why);
}

/* Whatever lies outside the tokens is their end. */
static size_t index_of(const struct scanner *scanner, int ahead)
{
    size_t at = scanner->at + (size_t)ahead;

    return at < scanner->tokens->count ? at : scanner->tokens->count;
}

bool scan_sees(const struct scanner *scanner, int ahead, const char *spellings)
{
    return token_in(scanner->tokens, index_of(scanner, ahead), spellings);
}

enum token_kind scan_kind(const struct scanner *scanner, int ahead)
{
    return scanner->tokens->items[index_of(scanner, ahead)].kind;
}

enum role scan_role(const struct scanner *scanner, int ahead)
{
    return scanner->roles[index_of(scanner, ahead)];
}

bool scan_sees_name(const struct scanner *scanner, int ahead)
{
    enum token_kind kind = scan_kind(scanner, ahead);

    return (kind == TOKEN_WORD && !scan_role(scanner, ahead)) || kind == TOKEN_QUOTED_NAME ||
           (kind == TOKEN_STRING && scanner->syntax->strings_name);
}

void scan_advance(struct scanner *scanner)
{
    scanner->at += !scan_done(scanner);
}

bool scan_accept(struct scanner *scanner, const char *spellings)
{
    /* The first part of a dotted name is no keyword, whatever it spells. */
    bool found = token_in(scanner->tokens, scanner->at, spellings) &&
                 !(scan_sees_name(scanner, 0) && token_is(scanner->tokens, scanner->at + 1, "."));

    scanner->at += found;
    return found;
}

bool scan_accept_phrase(struct scanner *scanner, const char *phrase)
{
    size_t at = scanner->at;

    for (; *phrase; at++) {
        const struct token *token = &scanner->tokens->items[at];
        size_t length = strcspn(phrase, " ");

        if (token->length != length ||
            strncasecmp(scanner->tokens->text + token->start, phrase, length) != 0)
            return false;
        phrase += length + (phrase[length] == ' ');
    }
    scanner->at = at;
    return true;
}

void scan_expect(struct scanner *scanner, const char *spellings)
{
    if (!scan_accept(scanner, spellings))
        scan_unexpected(scanner, strchr(spellings, ' ')
                                     ? arena_printf(scanner->arena, "one of %s", spellings)
                                     : spellings);
}

bool scan_open(struct scanner *scanner)
{
    bool found = scan_accept(scanner, "(");

    scanner->depth += found;
    return found;
}

void scan_close(struct scanner *scanner)
{
    if (!scan_accept(scanner, ")"))
        scan_unexpected(scanner, "a closing parenthesis");
    scanner->depth--;
}

void scan_skip_options(struct scanner *scanner)
{
    if (!scan_sees(scanner, 0, "("))
        return;
    for (size_t end = token_next(scanner->tokens, scanner->at); scanner->at < end; scanner->at++) {
        if (scan_role(scanner, 0) && scan_sees(scanner, 0, "SELECT FROM")) {
            scan_unexpected(scanner, "names or options");
            return;
        }
    }
}
