/*
 * The words that give a statement its structure. A word is listed for an engine that reserves it,
 * or with the neighbours that tell it from a name. Every other word is a name to the scanner.
 */
#include "policy/scanner/keywords.h"

#include "policy/scanner/dialects.h"

#include <stdlib.h>
#include <string.h>

enum {
    SQLITE = 1 << DIALECT_SQLITE,
    MYSQL = 1 << DIALECT_MYSQL,
    TSQL = 1 << DIALECT_TSQL,
    GENERIC = 1 << DIALECT_GENERIC,
    STACKING = TSQL | GENERIC,
    EVERY = SQLITE | MYSQL | TSQL | GENERIC,
};

static bool before_count(const struct tokens *tokens, size_t at)
{
    enum token_kind next = tokens->items[at + 1].kind;

    return next == TOKEN_NUMBER || next == TOKEN_PARAMETER;
}

static bool before_rows(const struct tokens *tokens, size_t at)
{
    return before_count(tokens, at) || token_in(tokens, at + 1, "( ALL") ||
           tokens->items[at + 1].kind == TOKEN_VARIABLE;
}

static bool before_window(const struct tokens *tokens, size_t at)
{
    return token_is(tokens, at + 2, "AS") && token_is(tokens, at + 3, "(");
}

static bool before_query(const struct tokens *tokens, size_t at)
{
    return token_in(tokens, at + 1, "SELECT ALL DISTINCT") ||
           (token_is(tokens, at + 1, "(") && token_in(tokens, at + 2, "SELECT ("));
}

/* MariaDB reserves RETURNING for its writes, and to MySQL it is a name. Only the start of the
 * statement is searched, so that many such words take no quadratic time. */
static bool may_be_in_write(const struct tokens *tokens, size_t at)
{
    enum { MOST_STEPS = 64 };
    size_t lead = 0;

    (void)at;
    if (!token_in(tokens, 0, "SELECT WITH"))
        return true;
    for (int step = 0; step < MOST_STEPS; step++, lead = token_next(tokens, lead))
        if (token_in(tokens, lead, "SELECT INSERT REPLACE UPDATE DELETE"))
            return !token_is(tokens, lead, "SELECT");
    return true;
}

static bool not_a_call(const struct tokens *tokens, size_t at)
{
    return !token_is(tokens, at + 1, "(");
}

static bool not_a_join_hint(const struct tokens *tokens, size_t at)
{
    return !token_is(tokens, at + 1, "JOIN");
}

/* In `SELECT open, close FROM prices` no operand follows, so neither starts a statement. */
static bool before_operand(const struct tokens *tokens, size_t at)
{
    enum token_kind next = tokens->items[at + 1].kind;

    return next != TOKEN_SYMBOL && next != TOKEN_END &&
           !token_in(tokens, at + 1,
                     "AS FROM AND OR IS IN NOT BETWEEN LIKE WHEN THEN ELSE END ASC DESC NULLS "
                     "WHERE GROUP HAVING ORDER LIMIT FETCH UNION ON JOIN LEFT INNER ROWS RANGE") &&
           !token_in(tokens, at - 1, "SELECT AS , (");
}

static bool not_in_expression(const struct tokens *tokens, size_t at)
{
    bool distinct = token_is(tokens, at - 1, "DISTINCT") && token_in(tokens, at - 2, "IS NOT");
    bool nth_value = token_is(tokens, at - 1, ")") && token_in(tokens, at + 1, "FIRST LAST") &&
                     token_in(tokens, at + 2, "OVER IGNORE RESPECT") &&
                     token_in(tokens, at + 3, "( NULLS") && tokens->dialect == DIALECT_GENERIC;

    return !distinct && !nth_value;
}

static bool not_within(const struct tokens *tokens, size_t at)
{
    return !token_is(tokens, at - 1, "WITHIN") || !token_is(tokens, at + 1, "(");
}

static bool not_a_time_zone(const struct tokens *tokens, size_t at)
{
    return !token_is(tokens, at + 1, "TIME") || !token_is(tokens, at + 2, "ZONE");
}

static bool after_join_kind(const struct tokens *tokens, size_t at)
{
    return token_in(tokens, at - 1, "CROSS OUTER");
}

static bool before_index(const struct tokens *tokens, size_t at)
{
    return token_in(tokens, at + 1, "INDEX KEY");
}

static bool starts_hierarchy(const struct tokens *tokens, size_t at)
{
    return token_in(tokens, at + 1, "BY WITH");
}

/* DISABLE TRIGGER, MOVE CONVERSATION, RENAME TABLE and so on, whose first word is not reserved. */
static bool before_object(const struct tokens *tokens, size_t at)
{
    return token_in(tokens, at + 1, "TRIGGER TABLE DATABASE TRAN TRANSACTION") ||
           (token_in(tokens, at + 1, "CONVERSATION OBJECT") && before_operand(tokens, at + 1));
}

static const struct keyword {
    char word[16];
    enum role role;
    unsigned dialects;
    /* The dialects in which it has that role only if `applies`. */
    unsigned sometimes;
    bool (*applies)(const struct tokens *tokens, size_t at);
} keywords[] = {
    /* Sorted, for bsearch. */
    {"ADD", ROLE_STATEMENT, STACKING},
    {"ALL", ROLE_OPERATOR, EVERY},
    {"ALTER", ROLE_STATEMENT, EVERY},
    {"AND", ROLE_OPERATOR, EVERY},
    {"ANY", ROLE_OPERATOR, STACKING},
    {"APPLY", ROLE_CLAUSE, 0, STACKING, after_join_kind},
    {"AS", ROLE_OPERATOR, EVERY},
    {"BACKUP", ROLE_STATEMENT, TSQL, GENERIC, before_operand},
    {"BEGIN", ROLE_STATEMENT, TSQL, GENERIC, before_operand},
    {"BETWEEN", ROLE_OPERATOR, EVERY},
    {"BINARY", ROLE_OPERATOR, MYSQL},
    {"BREAK", ROLE_STATEMENT, TSQL},
    {"BULK", ROLE_STATEMENT, TSQL, GENERIC, before_operand},
    {"BY", ROLE_OPERATOR, MYSQL | STACKING},
    {"CALL", ROLE_STATEMENT, 0, GENERIC, before_operand},
    {"CASE", ROLE_OPERATOR, EVERY},
    {"CHECKPOINT", ROLE_STATEMENT, STACKING},
    {"CLOSE", ROLE_STATEMENT, TSQL, GENERIC, before_operand},
    {"COLLATE", ROLE_OPERATOR, EVERY},
    {"COMMIT", ROLE_STATEMENT, STACKING},
    {"CONNECT", ROLE_CLAUSE, 0, GENERIC, starts_hierarchy},
    {"CONTINUE", ROLE_STATEMENT, TSQL},
    {"CREATE", ROLE_STATEMENT, EVERY},
    {"DBCC", ROLE_STATEMENT, STACKING},
    {"DEALLOCATE", ROLE_STATEMENT, STACKING},
    {"DECLARE", ROLE_STATEMENT, STACKING},
    {"DELETE", ROLE_STATEMENT, EVERY},
    {"DENY", ROLE_STATEMENT, STACKING},
    {"DISABLE", ROLE_STATEMENT, 0, STACKING, before_object},
    {"DISTINCT", ROLE_OPERATOR, EVERY},
    {"DIV", ROLE_OPERATOR, MYSQL},
    {"DROP", ROLE_STATEMENT, EVERY},
    {"DUMP", ROLE_STATEMENT, 0, STACKING, before_object},
    {"ELSE", ROLE_OPERATOR, EVERY},
    {"ENABLE", ROLE_STATEMENT, 0, STACKING, before_object},
    {"END", ROLE_STATEMENT, 0, STACKING, before_object},
    {"ESCAPE", ROLE_OPERATOR, SQLITE | TSQL},
    {"EXCEPT", ROLE_CLAUSE, SQLITE | MYSQL | TSQL, GENERIC, before_query},
    {"EXEC", ROLE_STATEMENT, STACKING},
    {"EXECUTE", ROLE_STATEMENT, STACKING},
    {"EXISTS", ROLE_OPERATOR, EVERY},
    {"FETCH", ROLE_CLAUSE, MYSQL | STACKING},
    {"FOR", ROLE_CLAUSE, MYSQL | STACKING},
    {"FORCE", ROLE_CLAUSE, 0, MYSQL, before_index},
    {"FROM", ROLE_CLAUSE, 0, EVERY, not_in_expression},
    {"GET", ROLE_STATEMENT, 0, STACKING, before_object},
    {"GOTO", ROLE_STATEMENT, STACKING},
    {"GRANT", ROLE_STATEMENT, MYSQL | STACKING},
    {"GROUP", ROLE_CLAUSE, 0, EVERY, not_within},
    {"HAVING", ROLE_CLAUSE, EVERY},
    {"IF", ROLE_STATEMENT, TSQL, GENERIC, not_a_call},
    {"IGNORE", ROLE_CLAUSE, 0, MYSQL, before_index},
    {"IN", ROLE_OPERATOR, EVERY},
    {"INSERT", ROLE_STATEMENT, SQLITE | TSQL, MYSQL | GENERIC, not_a_call},
    {"INTERSECT", ROLE_CLAUSE, EVERY},
    {"INTERVAL", ROLE_OPERATOR, MYSQL},
    {"INTO", ROLE_CLAUSE, EVERY},
    {"IS", ROLE_OPERATOR, EVERY},
    {"JOIN", ROLE_CLAUSE, EVERY},
    {"KILL", ROLE_STATEMENT, STACKING},
    {"LIKE", ROLE_OPERATOR, MYSQL | STACKING},
    {"LIMIT", ROLE_CLAUSE, SQLITE | MYSQL, GENERIC, before_rows},
    {"LINENO", ROLE_STATEMENT, TSQL},
    {"LOAD", ROLE_STATEMENT, 0, STACKING, before_object},
    {"LOCK", ROLE_CLAUSE, MYSQL, GENERIC, before_object},
    {"MERGE", ROLE_STATEMENT, 0, STACKING, not_a_join_hint},
    {"MINUS", ROLE_CLAUSE, 0, GENERIC, before_query},
    {"MOD", ROLE_OPERATOR, MYSQL},
    {"MOVE", ROLE_STATEMENT, 0, STACKING, before_object},
    {"NOT", ROLE_OPERATOR, EVERY},
    {"OFFSET", ROLE_CLAUSE, 0, MYSQL | STACKING, before_rows},
    {"ON", ROLE_CLAUSE, EVERY},
    {"OPEN", ROLE_STATEMENT, TSQL, GENERIC, before_operand},
    {"OPTION", ROLE_CLAUSE, TSQL},
    {"OR", ROLE_OPERATOR, EVERY},
    {"ORDER", ROLE_CLAUSE, EVERY},
    {"PRINT", ROLE_STATEMENT, TSQL, GENERIC, before_operand},
    {"PROCEDURE", ROLE_CLAUSE, MYSQL},
    {"QUALIFY", ROLE_CLAUSE, 0, GENERIC, before_operand},
    {"RAISERROR", ROLE_STATEMENT, STACKING},
    {"READTEXT", ROLE_STATEMENT, STACKING},
    {"RECONFIGURE", ROLE_STATEMENT, STACKING},
    {"REGEXP", ROLE_OPERATOR, MYSQL},
    {"RENAME", ROLE_STATEMENT, 0, STACKING, before_object},
    {"RESTORE", ROLE_STATEMENT, TSQL, GENERIC, before_operand},
    {"RETURN", ROLE_STATEMENT, TSQL},
    {"RETURNING", ROLE_CLAUSE, SQLITE | GENERIC, MYSQL, may_be_in_write},
    {"REVERT", ROLE_STATEMENT, STACKING},
    {"REVOKE", ROLE_STATEMENT, MYSQL | STACKING},
    {"RLIKE", ROLE_OPERATOR, MYSQL},
    {"ROLLBACK", ROLE_STATEMENT, STACKING},
    {"SAVE", ROLE_STATEMENT, TSQL, GENERIC, before_object},
    {"SELECT", ROLE_STATEMENT, EVERY},
    {"SET", ROLE_STATEMENT, EVERY},
    {"SETUSER", ROLE_STATEMENT, STACKING},
    {"SHUTDOWN", ROLE_STATEMENT, STACKING},
    {"START", ROLE_CLAUSE, 0, GENERIC, starts_hierarchy},
    {"STRAIGHT_JOIN", ROLE_CLAUSE, MYSQL | GENERIC},
    {"TABLE", ROLE_CLAUSE, EVERY},
    {"THEN", ROLE_OPERATOR, EVERY},
    {"TRUNCATE", ROLE_STATEMENT, TSQL, GENERIC, not_a_call},
    {"UNION", ROLE_CLAUSE, EVERY},
    {"UPDATE", ROLE_STATEMENT, EVERY},
    {"UPDATETEXT", ROLE_STATEMENT, STACKING},
    {"USE", ROLE_STATEMENT, MYSQL | TSQL, GENERIC, before_operand},
    {"USING", ROLE_CLAUSE, SQLITE | MYSQL | GENERIC},
    {"VALUES", ROLE_CLAUSE, SQLITE | TSQL}, /* MySQL has a function of that name */
    {"WAITFOR", ROLE_STATEMENT, STACKING},
    {"WHEN", ROLE_OPERATOR, EVERY},
    {"WHERE", ROLE_CLAUSE, EVERY},
    {"WHILE", ROLE_STATEMENT, STACKING},
    {"WINDOW", ROLE_CLAUSE, 0, EVERY, before_window},
    {"WITH", ROLE_CLAUSE, 0, MYSQL | STACKING, not_a_time_zone},
    {"WRITETEXT", ROLE_STATEMENT, STACKING},
    {"XOR", ROLE_OPERATOR, MYSQL},
};

static int compare_keyword(const void *word, const void *keyword)
{
    return memcmp(word, ((const struct keyword *)keyword)->word, sizeof keywords[0].word);
}

/* MySQL does not look a word up if a dot and another word touch it. */
static bool qualifies(const struct tokens *tokens, size_t at)
{
    const struct token *token = &tokens->items[at];

    return token_is(tokens, at + 1, ".") && token[2].kind == TOKEN_WORD &&
           token[2].start == token->start + token->length + 1 &&
           syntax_of(tokens->dialect)->dot_unreserves;
}

enum role keyword_role(const struct tokens *tokens, size_t at)
{
    const struct token *token = &tokens->items[at];
    char word[sizeof keywords[0].word] = "";
    unsigned dialect = 1U << tokens->dialect;

    if (token->length >= sizeof word)
        return ROLE_NONE;
    for (size_t i = 0; i < token->length; i++) {
        char byte = tokens->text[token->start + i];

        word[i] = byte >= 'a' && byte <= 'z' ? (char)(byte - 'a' + 'A') : byte;
    }
    const struct keyword *keyword =
        bsearch(word, keywords, COUNT_OF(keywords), sizeof *keywords, compare_keyword);

    if (!keyword || token_is(tokens, at - 1, ".") || qualifies(tokens, at))
        return ROLE_NONE;
    if (keyword->dialects & dialect ||
        (keyword->sometimes & dialect && keyword->applies(tokens, at)))
        return keyword->role;
    return ROLE_NONE;
}
