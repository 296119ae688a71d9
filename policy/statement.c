/* From a client's bytes to the facts of a statement: the steps that all dialects share, in order.
 */
#include "policy/statement.h"

#include "base/bounds.h"
#include "base/text.h"
#include "policy/advice.h"
#include "policy/catalogs.h"
#include "policy/copy.h"
#include "policy/driver_syntax.h"
#include "policy/plain_query.h"
#include "policy/postgres/analyse.h"
#include "policy/scanner/scanner.h"
#include "policy/session_parser.h"
#include "policy/wrapper.h"

#include <string.h>

static bool check_bytes(struct statement *statement)
{
    if (statement->source_length > MAX_STATEMENT_BYTES)
        return statement_refuse(statement, REASON_LIMIT_EXCEEDED, 0,
                                "the statement is longer than 1 MiB; split it, or pass its "
                                "values as parameters");
    size_t valid = text_valid_prefix(statement->source, strlen(statement->source));

    if (valid < statement->source_length)
        return statement_refuse(statement, REASON_UNCLASSIFIABLE, valid,
                                "the statement holds a NUL or bytes that are not UTF-8; "
                                "send UTF-8 text, and binary values as parameters");
    return true;
}

/* Whether semicolons may stand inside the statement, so that only its grammar can tell its end. */
static bool may_have_body(const struct tokens *tokens)
{
    if (tokens->dialect != DIALECT_POSTGRES)
        return scanner_may_have_body(tokens);
    for (size_t at = 1; token_is(tokens, 0, "CREATE") && at < tokens->count; at++)
        if (token_is(tokens, at, "BEGIN") && token_is(tokens, at + 1, "ATOMIC"))
            return true;
    return false;
}

/* The tokens have no final semicolon, unless a lexical error follows it. */
static bool check_single(struct statement *statement)
{
    const struct tokens *tokens = &statement->tokens;

    for (size_t at = 0; at < tokens->count; at++) {
        const struct token *token = &tokens->items[at];

        if (tokens->text[token->start] == ';')
            return may_have_body(tokens) ? true
                                         : statement_refuse_second(statement, token[1].start);
    }
    return true;
}

/* Drops the semicolons around the statement and blanks its comments. Every byte keeps its place. */
static bool keep_only_tokens(struct statement *statement, struct arena *arena)
{
    struct tokens *tokens = &statement->tokens;
    bool blanks = tokens->had_comments;

    for (; token_is(tokens, 0, ";"); tokens->items++, tokens->count--)
        blanks = true;
    while (token_is(tokens, tokens->count - 1, ";"))
        tokens->count--;
    const struct token *last = &tokens->items[tokens->count - 1];

    statement->length = last->start + last->length;
    tokens->items[tokens->count] =
        (struct token){.start = (uint32_t)statement->length, .partner = (uint32_t)tokens->count};
    if (!blanks && statement->length == statement->source_length)
        return true;

    char *text = arena_copy(arena, statement->source, statement->length);

    statement->text = tokens->text = text;
    if (!blanks)
        return true;
    for (size_t at = 0, gap = 0; at < tokens->count; at++) {
        for (; gap < tokens->items[at].start; gap++)
            if (!strchr("\t\n\r", text[gap]))
                text[gap] = ' ';
        gap += tokens->items[at].length;
    }
    struct editor editor = statement_editor(statement, arena);

    return statement_adopt(statement, &editor);
}

static unsigned highest_parameter(const struct tokens *tokens)
{
    unsigned highest = 0;

    for (size_t at = 0; at < tokens->count; at++)
        if (tokens->items[at].kind == TOKEN_PARAMETER && token_parameter(tokens, at) > highest)
            highest = token_parameter(tokens, at);
    return highest;
}

/* Only now do the tables stay where they are. */
static void find_target(struct statement *statement)
{
    struct write_clauses *write = &statement->write;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        if (table->place == PLACE_TARGET && table->extent.start == write->target.start &&
            table->extent.length == write->target.length)
            write->table = table;
    }
}

static void analyse_for_host(struct statement *statement, struct arena *arena)
{
    statement->kind = STATEMENT_HOST;
    statement->parameter_count = highest_parameter(&statement->tokens);
    if (statement->tokens.dialect == DIALECT_POSTGRES)
        postgres_analyse(statement, arena);
    else if (driver_syntax_translate(statement, arena))
        scanner_analyse(statement, arena);
    find_target(statement);
    if (statement->tokens.dialect == DIALECT_POSTGRES)
        statement->plain = plain_query_read(statement, arena);
}

static void analyse_tokens(struct statement *statement, struct arena *arena)
{
    if (session_parse(statement, arena))
        return;
    if (keep_only_tokens(statement, arena) && check_single(statement))
        analyse_for_host(statement, arena);
}

/* Gives a COPY the text and the facts of the statement that it stands for. */
static const struct statement *analyse_copy(struct statement *statement, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;
    struct editor editor = {.arena = arena};
    const struct copy *copy = copy_read(statement, &editor);

    if (!copy || !keep_only_tokens(statement, arena) || !check_single(statement))
        return statement;
    editor.base = statement_editor(statement, arena).base;
    if (!statement_adopt(statement, &editor))
        return statement;
    struct statement *snapshot = catalog_recognise(tokens->dialect, tokens->modes, statement->text,
                                                   statement->length, arena);

    if (snapshot) {
        snapshot->source = statement->source;
        snapshot->source_length = statement->source_length;
        snapshot->map = statement->map;
        statement = snapshot;
    } else {
        analyse_for_host(statement, arena);
    }
    copy_attach(statement, copy);
    return statement;
}

const struct statement *statement_analyse(enum dialect dialect, const char *sql, size_t length,
                                          struct arena *arena)
{
    return statement_analyse_for(&(struct host_facts){dialect}, sql, length, arena);
}

const struct statement *statement_analyse_for(const struct host_facts *host, const char *sql,
                                              size_t length, struct arena *arena)
{
    enum dialect dialect = host->dialect;
    struct statement *statement = arena_alloc(arena, sizeof *statement);
    struct tokens *tokens = &statement->tokens;

    statement->text = statement->source = arena_copy(arena, sql, length);
    statement->length = statement->source_length = length;
    if (!check_bytes(statement)) {
        *tokens =
            (struct tokens){dialect, statement->text, arena_alloc(arena, sizeof *tokens->items)};
        return statement;
    }
    bool lexed = lex_in_modes(dialect, host->modes, statement->text, length, arena, tokens,
                              &statement->refusal);

    if (statement->refusal.reason == REASON_LIMIT_EXCEEDED)
        return statement;
    if (copy_is_next(tokens))
        return analyse_copy(statement, arena);
    /* Catalog queries are in PostgreSQL's dialect on any host, so they need not have lexed. */
    const struct statement *snapshot = catalog_recognise(dialect, host->modes, sql, length, arena);

    if (snapshot)
        return snapshot;
    const struct statement *wrapped = lexed ? wrapper_analyse(statement, arena) : NULL;

    if (wrapped)
        return wrapped;
    if (lexed)
        analyse_tokens(statement, arena);
    else if (!token_is(tokens, 0, ";"))
        check_single(statement);
    advice_give(statement, arena);
    return statement;
}
