/* Runs PostgreSQL's grammar on a statement, once its tokens show that the stack will hold and that
 * the tree will not be out of all proportion. */
#include "policy/postgres/grammar.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "base/text.h"
#include "policy/postgres/newer.h"
#include "policy/postgres/tree.h"

#include <pg_query.h>
#include <string.h>

/* libpg_query writes its JSON by recursion, and a chain such as 1+1+... is as deep as it is long.
 * This many levels take under a quarter of an 8 MB stack; PostgreSQL itself gives up near here. */
enum { MAX_CHAIN_TOKENS = 10000 };

/* As many as the longest statement can have by itself. */
enum { MAX_TREE_TOKENS = MAX_STATEMENT_BYTES };

/* What stands in brackets or between CASE and END. */
struct group {
    size_t run;     /* tokens of the expression that is being read */
    size_t inner;   /* the depth of the deepest group in that expression */
    size_t deepest; /* of the expressions before it */
    bool is_case, in_between;
};

struct chains {
    struct group groups[2 * MAX_NESTING + 1], *top;
    size_t links; /* joins and set operations, whose chains go on past commas */
};

static void end_expression(struct group *group)
{
    if (group->run + group->inner > group->deepest)
        group->deepest = group->run + group->inner;
    group->run = group->inner = 0;
}

static void close_group(struct chains *chains)
{
    if (chains->top == chains->groups)
        return;
    struct group *closed = chains->top--;

    end_expression(closed);
    if (closed->deepest > chains->top->inner)
        chains->top->inner = closed->deepest;
}

static bool open_group(struct chains *chains, bool is_case)
{
    if (chains->top == &chains->groups[COUNT_OF(chains->groups) - 1])
        return false;
    chains->top->run++;
    *++chains->top = (struct group){.is_case = is_case};
    return true;
}

static bool count_symbol(struct chains *chains, char symbol)
{
    /* A CASE that is still open here was a column's label. */
    while (chains->top->is_case && strchr(",)]", symbol))
        close_group(chains);
    if (symbol == '(' || symbol == '[')
        return open_group(chains, false);
    if (symbol == ')' || symbol == ']')
        close_group(chains);
    else if (symbol == ',')
        end_expression(chains->top);
    else
        chains->top->run++;
    return true;
}

/* The grammar keeps the operands of AND and OR in a flat list, so these end a chain. */
static bool count_keyword(struct chains *chains, const struct tokens *tokens, size_t at)
{
    struct group *top = chains->top;

    if (token_is(tokens, at, "CASE"))
        return open_group(chains, true);
    if (token_is(tokens, at, "END") && top->is_case) {
        close_group(chains);
    } else if (token_is(tokens, at, "AND") && top->in_between) {
        top->in_between = false;
    } else if (token_in(tokens, at, "AND OR WHEN")) {
        end_expression(top);
    } else if (token_in(tokens, at, "JOIN UNION INTERSECT EXCEPT")) {
        chains->links++;
        end_expression(top);
    } else {
        top->in_between |= token_is(tokens, at, "BETWEEN");
        top->run++;
    }
    return true;
}

/* By an upper bound. What nests to the right, as NOT NOT ... does, the grammar limits by itself. */
static bool chains_are_short(const struct tokens *tokens)
{
    struct chains chains = {.top = chains.groups};

    for (size_t at = 0; at < tokens->count; at++) {
        const struct token *token = &tokens->items[at];
        bool fits = true;

        if (token->kind == TOKEN_SYMBOL)
            fits = count_symbol(&chains, tokens->text[token->start]);
        else if (token->kind == TOKEN_WORD && !token_is(tokens, at - 1, "."))
            fits = count_keyword(&chains, tokens, at);
        if (!fits)
            return false;
    }
    while (chains.top > chains.groups)
        close_group(&chains);
    end_expression(chains.top);
    return chains.top->deepest + chains.links <= MAX_CHAIN_TOKENS;
}

static void refuse_as_too_deep(struct statement *statement)
{
    statement_refuse(statement, REASON_LIMIT_EXCEEDED, 0,
                     "the statement chains or nests too many operators, joins or set operations; "
                     "use IN, VALUES or a function such as concat(), or split it");
}

/* The columns of an assignment `(a, b) =` that starts at `at`, or 0. A comparison can look alike.
 */
static size_t assigned_columns(const struct tokens *tokens, size_t at)
{
    size_t close = tokens->items[at].partner, count = 1;

    if (close <= at || close + 1 == tokens->count ||
        tokens->text[tokens->items[close + 1].start] != '=' || !token_in(tokens, at - 1, "SET ,"))
        return 0;
    for (at++; at < close; at = token_next(tokens, at))
        count += token_is(tokens, at, ",");
    return count;
}

static bool ends_assignment(const struct tokens *tokens, size_t at)
{
    return token_is(tokens, at, ",") || (token_in(tokens, at, "FROM WHERE RETURNING") &&
                                         !token_in(tokens, at - 1, ". DISTINCT"));
}

/* The tree of SET (a, b) = x holds x once for each column, so nesting it doubles the tree at each
 * level. This is an upper bound of the tree's tokens, which stops counting past MAX_TREE_TOKENS. */
static size_t tree_tokens(const struct tokens *tokens, size_t at, size_t end)
{
    size_t total = 0, copies = 1;

    for (; at < end && total <= MAX_TREE_TOKENS; at = token_next(tokens, at)) {
        size_t close = tokens->items[at].partner, columns = assigned_columns(tokens, at);

        if (copies > 1 && ends_assignment(tokens, at))
            copies = 1;
        total += copies * (close > at ? 2 + tree_tokens(tokens, at + 1, close) : 1);
        copies = columns > copies ? columns : copies;
    }
    return total <= MAX_TREE_TOKENS ? total : MAX_TREE_TOKENS + 1;
}

static bool parses(const char *text, size_t length, struct arena *arena)
{
    PgQueryParseResult result = pg_query_parse(arena_copy(arena, text, length));
    bool valid = !result.error;

    pg_query_free_parse_result(result);
    return valid;
}

/* `offset` is where the grammar stopped: at a second statement's verb, or just after it if the
 * verb could be an alias, as in SELECT 1 DROP TABLE t. */
static bool refuse_stacked(struct statement *statement, size_t offset, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;
    size_t stop = token_at(tokens, offset);

    for (size_t at = stop > 1 ? stop - 1 : 1; at <= stop && at + 1 < tokens->count; at++) {
        if (token_in(tokens, at,
                     "SELECT INSERT UPDATE DELETE MERGE CREATE DROP ALTER TRUNCATE EXEC EXECUTE "
                     "CALL GRANT REVOKE") &&
            !token_in(tokens, at - 1, "SELECT AS .") &&
            parses(statement->text, tokens->items[at].start, arena))
            return !statement_refuse_second(statement, tokens->items[at].start);
    }
    return false;
}

/* The byte of `text` at which the grammar stopped. */
static size_t error_offset(const PgQueryError *error, const struct sql_text *text)
{
    size_t before = error->cursorpos > 0 ? (size_t)error->cursorpos - 1 : 0;

    return text_map_trace(text->map, text_prefix_bytes(text->text, text->length, before));
}

static void refuse_syntax(struct statement *statement, const PgQueryError *error, size_t offset,
                          struct arena *arena)
{
    enum { QUOTED_CHARACTERS = 200 };
    size_t quoted = text_prefix_bytes(error->message, strlen(error->message), QUOTED_CHARACTERS);

    if (strncmp(error->message, "memory exhausted", strlen("memory exhausted")) == 0) {
        refuse_as_too_deep(statement); /* bison's words for a full stack */
    } else if (!refuse_stacked(statement, offset, arena)) {
        statement->syntax_error = true;
        statement_refuse(statement, REASON_UNCLASSIFIABLE, offset,
                         arena_printf(arena, "%.*s; send one valid PostgreSQL statement",
                                      (int)quoted, error->message));
    }
}

/* Tries the stand-in for newer syntax in the place of `*text`, which has failed with `*result`. Of
 * two failures the one that got further is kept. */
static void parse_stand_in(const struct tokens *tokens, struct sql_text *text,
                           PgQueryParseResult *result, struct arena *arena)
{
    struct editor editor = {*text, arena};
    struct sql_text stand_in;

    newer_syntax_edit(tokens, PG_VERSION_NUM / 10000, &editor);
    if (!editor.count || !editor_apply(&editor, &stand_in))
        return;
    PgQueryParseResult second = pg_query_parse(stand_in.text);

    if (second.error &&
        error_offset(second.error, &stand_in) <= error_offset(result->error, text)) {
        pg_query_free_parse_result(second);
        return;
    }
    pg_query_free_parse_result(*result);
    *result = second;
    *text = stand_in;
}

const struct node *grammar_parse(struct statement *statement, struct arena *arena,
                                 struct arena *scratch, char **json)
{
    struct sql_text text = {statement->text, statement->length};

    *json = NULL;
    if (statement->tokens.count > MAX_CHAIN_TOKENS && !chains_are_short(&statement->tokens)) {
        refuse_as_too_deep(statement);
        return NULL;
    }
    if (tree_tokens(&statement->tokens, 0, statement->tokens.count) > MAX_TREE_TOKENS) {
        statement_refuse(statement, REASON_LIMIT_EXCEEDED, 0,
                         "SET (a, b) = ... counts its right side once for each column, which makes "
                         "this statement too large; write SET a = ..., b = ...");
        return NULL;
    }
    PgQueryParseResult result = pg_query_parse(text.text);

    if (result.error)
        parse_stand_in(&statement->tokens, &text, &result, scratch);
    if (result.error) {
        refuse_syntax(statement, result.error, error_offset(result.error, &text), arena);
    } else if (!result.parse_tree) {
        memory_exhausted();
    } else {
        *json = result.parse_tree; /* it comes from malloc, and passes to the caller uncopied */
        result.parse_tree = NULL;
    }
    pg_query_free_parse_result(result);
    const struct node *tree = *json ? tree_read(*json, text.map, scratch) : NULL;

    if (*json && !tree)
        statement_refuse(statement, REASON_UNCLASSIFIABLE, 0,
                         "Levee cannot tell what this statement does; send a plainer one");
    return tree;
}

unsigned postgres_grammar_version(void)
{
    return PG_VERSION_NUM / 10000 > NEWEST_POSTGRES ? PG_VERSION_NUM / 10000 : NEWEST_POSTGRES;
}
