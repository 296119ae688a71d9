/* The extents of tables, select lists and the clauses of writes, and where a row cap can go. */
#include "policy/postgres/clauses.h"

static size_t token_of(const struct tokens *tokens, const struct node *node)
{
    int location = tree_location(node);

    return location < 0 ? 0 : token_at(tokens, (size_t)location);
}

/* The token after `at`. It passes brackets, and keywords that start no clause where they stand. */
static size_t step(const struct tokens *tokens, size_t at)
{
    size_t distinct = at + 1 + token_is(tokens, at + 1, "NOT");

    if (token_is(tokens, at, "IS") && token_is(tokens, distinct, "DISTINCT"))
        return distinct + 2;
    /* Any word can be a label or a field. */
    if (token_in(tokens, at, "AS .") ||
        (token_in(tokens, at, "WITHIN COLLATION") && token_in(tokens, at + 1, "GROUP FOR") &&
         token_is(tokens, at + 2, "(")))
        return token_next(tokens, at + 1);
    return token_next(tokens, at);
}

/* The first of `words`, which are reserved, from `at` on and outside brackets; else the end. */
static size_t find(const struct tokens *tokens, size_t at, const char *words)
{
    while (at < tokens->count && !token_in(tokens, at, words))
        at = step(tokens, at);
    return at < tokens->count ? at : tokens->count;
}

static enum table_place place_of(const struct node *range_var)
{
    const struct node *holder = range_var->parent;

    if (!tree_has_key(range_var, "RangeVar"))
        return tree_has_key(holder, "InsertStmt") || tree_has_key(holder, "UpdateStmt") ||
                       tree_has_key(holder, "DeleteStmt") || tree_has_key(holder, "MergeStmt")
                   ? PLACE_TARGET
                   : PLACE_OTHER;
    if (!holder->key)
        holder = holder->parent;
    return tree_has_key(holder, "fromClause") || tree_has_key(holder, "usingClause") ||
                   tree_has_key(holder, "sourceRelation") ||
                   tree_has_key(holder->parent, "JoinExpr") ||
                   tree_has_key(holder->parent, "RangeTableSample")
               ? PLACE_FROM
               : PLACE_OTHER;
}

void clauses_place_table(const struct tokens *tokens, const struct node *range_var,
                         struct table_ref *table)
{
    size_t first = token_at(tokens, table->name.span.start);
    size_t end = token_at(tokens, span_end(table->name.span));

    table->place = place_of(range_var);
    if (table->place == PLACE_OTHER)
        return;
    if (!tree_get(range_var, "inh")) { /* ONLY t or ONLY (t) */
        bool bracketed = token_is(tokens, first - 1, "(");

        first -= 1 + bracketed;
        end += bracketed;
    }
    end += token_is(tokens, end, "*");
    if (token_is(tokens, first - 1, "TABLE"))
        table->place = PLACE_TABLE;
    if (table->alias) {
        size_t alias = end;

        end = token_after_name(tokens, end + token_is(tokens, end, "AS"));
        if (tree_get(tree_get(range_var, "alias"), "colnames"))
            end = token_next(tokens, end);
        table->alias_span = token_span(tokens, alias, end);
    }
    if (token_is(tokens, end, "TABLESAMPLE")) {
        end = token_next(tokens, find(tokens, end, "("));
        if (token_is(tokens, end, "REPEATABLE"))
            end = token_next(tokens, end + 1);
    }
    table->extent = token_span(tokens, first, end);
}

/* `targets` is a list of ResTarget nodes. That of TABLE t is made up, and has no place. */
static void add_results(struct statement *statement, const struct node *targets,
                        struct arena *arena)
{
    static const char enders[] =
        ") FROM INTO WHERE GROUP HAVING WINDOW ORDER LIMIT OFFSET FETCH FOR UNION INTERSECT EXCEPT";
    const struct tokens *tokens = &statement->tokens;

    if (!tree_first(targets) || tree_location(targets->child->child) < 0)
        return;
    struct result_list *list = ARENA_PUSH(arena, statement->results, statement->result_count);

    for (const struct node *target = targets->child; target; target = target->next) {
        const char *alias = tree_text(target->child, "name");
        size_t first = token_of(tokens, target->child);
        size_t end =
            target->next ? token_of(tokens, target->next->child) - 1 : find(tokens, first, enders);

        if (alias) {
            end -= token_after_name(tokens, end - 3) == end ? 3 : 1;
            end -= token_is(tokens, end - 1, "AS") && !token_is(tokens, end - 2, ".");
        }
        *ARENA_PUSH(arena, list->items, list->count) = (struct result_item){
            token_span(tokens, first, end), alias ? arena_strdup(arena, alias) : NULL};
    }
}

static void add_select_lists(struct statement *statement, const struct node *select,
                             struct arena *arena)
{
    if (!select)
        return;
    add_select_lists(statement, tree_get(select, "larg"), arena);
    add_select_lists(statement, tree_get(select, "rarg"), arena);
    add_results(statement, tree_get(select, "targetList"), arena);
}

/* What follows `keyword`, if that stands at `*at`, up to one of `enders`. Moves there. */
static struct span get_clause(const struct tokens *tokens, size_t *at, const char *keyword,
                              const char *enders)
{
    if (!token_in(tokens, *at, keyword))
        return token_span(tokens, *at, *at);
    size_t first = *at + 1;

    *at = find(tokens, first, enders);
    return token_span(tokens, first, *at);
}

/* `conflict` is the token of an INSERT's ON CONFLICT, or 0. */
static struct write_clauses read_write(const struct tokens *tokens, enum verb verb,
                                       struct span target, bool has_columns, size_t conflict)
{
    struct write_clauses write = {.target = target};
    size_t at = token_at(tokens, span_end(target));

    if (verb == VERB_INSERT) {
        size_t rows = has_columns ? token_next(tokens, at) : at;

        write.columns = token_span(tokens, at, rows);
        rows += token_is(tokens, rows, "OVERRIDING") ? 3 : 0;
        at = conflict ? conflict : find(tokens, rows, "RETURNING");
        write.rows = token_span(tokens, rows, at);
    } else if (verb != VERB_MERGE) {
        write.assignments = get_clause(tokens, &at, "SET", "FROM WHERE RETURNING");
        write.sources = get_clause(tokens, &at, "FROM USING", "WHERE RETURNING");
        write.where = get_clause(tokens, &at, "WHERE", "RETURNING");
    }
    at = find(tokens, at, "RETURNING");
    write.returning = get_clause(tokens, &at, "RETURNING", "");
    return write;
}

static void find_write(struct statement *statement, const struct node *node)
{
    const struct tokens *tokens = &statement->tokens;
    const struct node *conflict = tree_get(node, "onConflictClause");
    struct span target = {0};

    for (size_t i = 0; i < statement->table_count; i++)
        if ((int)statement->tables[i].name.span.start == tree_location(tree_get(node, "relation")))
            target = statement->tables[i].extent;
    statement->write = read_write(tokens, statement->lead, target, tree_get(node, "cols") != NULL,
                                  conflict ? token_of(tokens, conflict) : 0);
}

struct write_clauses clauses_of_inner_write(const struct tokens *tokens, enum verb verb,
                                            struct span target, size_t end)
{
    struct tokens inner = *tokens;
    size_t at = token_at(tokens, span_end(target));
    /* VALUES is not reserved, so it can name a column. */
    bool has_columns = token_is(tokens, at, "(") &&
                       !token_in(tokens, at + 1, "( SELECT WITH TABLE") &&
                       !(token_is(tokens, at + 1, "VALUES") && token_is(tokens, at + 2, "("));

    inner.count = end;
    at = find(&inner, at, "ON");
    while (at < end && !token_is(tokens, at + 1, "CONFLICT"))
        at = find(&inner, at + 1, "ON");
    return read_write(&inner, verb, target, has_columns, at < end ? at : 0);
}

static void pass_explain(struct statement *statement)
{
    const struct tokens *tokens = &statement->tokens;
    bool has_options =
        token_is(tokens, 1, "(") && !token_in(tokens, 2, "( SELECT WITH TABLE VALUES");
    size_t end = has_options ? token_next(tokens, 1) : 1;

    while (token_in(tokens, end, "ANALYZE ANALYSE VERBOSE"))
        end++;
    for (size_t at = 1; at < end; at++)
        statement->explain_runs |=
            token_in(tokens, at, "ANALYZE ANALYSE") || tokens->items[at].kind == TOKEN_QUOTED_NAME;
    statement->start = tokens->items[end].start;
}

static struct row_limit find_row_limit(const struct statement *statement, const struct node *select)
{
    const struct tokens *tokens = &statement->tokens;
    const struct node *count = tree_first(tree_get(select, "limitCount"));

    if (!count)
        return (struct row_limit){ROW_LIMIT_ABSENT, {(uint32_t)statement->length}};
    size_t at = token_of(tokens, count);
    const struct token *token = &tokens->items[at];
    struct row_limit limit = {ROW_LIMIT_UNKNOWN, {token->start, token->length}};
    const char *digits = tokens->text + token->start;

    /* WITH TIES can return more rows than its count. */
    if (!tree_is(select, "limitOption", "LIMIT_OPTION_COUNT") ||
        !token_in(tokens, at - 1, "LIMIT FIRST NEXT"))
        return limit;
    if (strcmp(count->key, "ParamRef") == 0) {
        limit.form = ROW_LIMIT_EXPRESSION;
    } else if (strcmp(count->key, "A_Const") != 0) {
        return limit;
    } else if (token_in(tokens, at, "ALL NULL")) {
        limit.form = ROW_LIMIT_LITERAL;
        limit.count = UINT64_MAX;
    } else if (strspn(digits, "0123456789") == token->length) {
        limit.count = strtoull(digits, NULL, 10);
        /* A count past bigint is the host's error to give. */
        limit.form = limit.count <= INT64_MAX ? ROW_LIMIT_LITERAL : ROW_LIMIT_UNKNOWN;
    }
    return limit;
}

void clauses_find(struct statement *statement, const struct node *node, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;

    if (statement->explain)
        pass_explain(statement);
    if (tree_has_key(node, "SelectStmt")) {
        add_select_lists(statement, node, arena);
        if (!statement->explain && statement->verbs == VERB_SELECT)
            statement->limit = find_row_limit(statement, node);
    } else if (statement->lead & VERBS_DATA) {
        find_write(statement, node);
        add_results(statement, tree_get(node, "returningList"), arena);
    } else if (tree_has_key(node, "CreateTableAsStmt") &&
               !tree_get(tree_get(node, "into"), "skipData")) {
        statement->filling_query = tokens->items[find(tokens, 0, "AS") + 1].start;
    }
}
