/* A PostgreSQL statement as a whole: how it starts, EXPLAIN, and that it is only one. */
#include "policy/postgres/analyse.h"

#include "policy/postgres/clauses.h"
#include "policy/postgres/grammar.h"
#include "policy/postgres/walk.h"

#include <stdlib.h>

static bool has_known_lead(struct statement *statement)
{
    const struct tokens *tokens = &statement->tokens;
    const char *why = "a statement starts with SELECT, WITH, VALUES, TABLE, INSERT, UPDATE, "
                      "DELETE, MERGE, CREATE, ALTER, DROP, TRUNCATE, COMMENT, GRANT, REVOKE, CALL, "
                      "DO, LOCK, DECLARE, PREPARE, EXECUTE or EXPLAIN";

    if (token_in(tokens, 0,
                 "( VALUES TABLE SELECT WITH INSERT UPDATE DELETE MERGE CREATE ALTER DROP TRUNCATE "
                 "COMMENT GRANT REVOKE CALL DO EXPLAIN LOCK SET"))
        return true;
    if (token_is(tokens, 0, "COPY"))
        why = "a COPY stands by itself, with nothing before it";
    return statement_refuse(statement, REASON_UNCLASSIFIABLE, tokens->items[0].start, why);
}

static int compare_places(const void *left, const void *right)
{
    uint32_t a = ((const struct table_ref *)left)->name.span.start;
    uint32_t b = ((const struct table_ref *)right)->name.span.start;

    return (a > b) - (a < b);
}

/* `wrapper` holds the one statement. */
static void analyse_tree(struct statement *statement, const struct node *wrapper,
                         struct arena *arena)
{
    const struct node *explained = tree_get(tree_get(wrapper, "ExplainStmt"), "query");

    statement->explain = explained != NULL;
    walk_tree(statement, explained ? explained : wrapper, arena);
    if (statement->kind == STATEMENT_REFUSED)
        return;
    if (explained)
        statement->tag = "EXPLAIN";
    clauses_find(statement, tree_first(explained ? explained : wrapper), arena);
    if (statement->table_count > 1)
        qsort(statement->tables, statement->table_count, sizeof *statement->tables, compare_places);
}

void postgres_analyse(struct statement *statement, struct arena *arena)
{
    statement->kind = STATEMENT_HOST;
    if (!has_known_lead(statement))
        return;
    /* A prepared statement keeps `arena`, and has no more use for the tree. */
    struct arena scratch = {0};
    char *json;
    const struct node *tree = grammar_parse(statement, arena, &scratch, &json);
    const struct node *first = tree_first(tree_get(tree, "stmts"));

    if (first && first->next) {
        size_t at = token_at(&statement->tokens, (size_t)tree_number(first->next, "stmt_location"));

        statement_refuse_second(statement, statement->tokens.items[at].start);
    } else if (tree) {
        analyse_tree(statement, tree_get(first, "stmt"), arena);
    }
    arena_free(&scratch);
    free(json);
}
