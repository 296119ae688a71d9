/* Records the tables, types and functions that a parse tree names, each with its place in the text.
 */
#include "policy/postgres/names.h"

#include "policy/postgres/clauses.h"

enum { MAX_PARTS = 4 };

struct names {
    struct statement *statement;
    struct arena *arena;
    size_t search_from; /* the token after the last name that had to be searched for */
};

struct names *names_new(struct statement *statement, struct arena *arena)
{
    struct names *names = arena_alloc(arena, sizeof *names);

    *names = (struct names){statement, arena};
    return names;
}

void names_refuse(struct names *names, const char *why)
{
    if (names->statement->kind != STATEMENT_REFUSED)
        statement_refuse(names->statement, REASON_UNCLASSIFIABLE, 0, why);
}

static struct span span_from(const struct tokens *tokens, size_t first, unsigned parts)
{
    if (first == tokens->count)
        return token_span(tokens, first, first);
    size_t end = token_after_name(tokens, first);

    while (--parts && token_is(tokens, end, ".") && end + 1 < tokens->count)
        end = token_after_name(tokens, end + 1);
    return token_span(tokens, first, end);
}

/* DDL's name lists have no locations. Each search goes on where the last one ended. */
static size_t search(struct names *names, const char *first_part)
{
    const struct tokens *tokens = &names->statement->tokens;

    for (; names->search_from < tokens->count; names->search_from++) {
        size_t at = names->search_from;
        enum token_kind kind = tokens->items[at].kind;

        /* The first two words say what kind of statement it is. */
        if (at >= 2 && (kind == TOKEN_WORD || kind == TOKEN_QUOTED_NAME) &&
            !token_is(tokens, at - 1, ".") &&
            strcmp(token_value(tokens, at, names->arena), first_part) == 0)
            return names->search_from++;
    }
    return tokens->count;
}

static struct object_name make_name(struct names *names, const char *const *parts, unsigned count,
                                    int location)
{
    const struct tokens *tokens = &names->statement->tokens;
    struct object_name name = {.parts = count};
    const char **fields[MAX_PARTS] = {&name.name, &name.schema, &name.database, &name.server};

    for (unsigned i = 0; i < count; i++)
        *fields[i] = arena_strdup(names->arena, parts[count - 1 - i]);
    name.span = span_from(
        tokens, location < 0 ? search(names, parts[0]) : token_at(tokens, (size_t)location), count);
    return name;
}

struct object_name names_single(struct names *names, const char *name, int location)
{
    return make_name(names, &name, 1, location);
}

struct object_name names_from_list(struct names *names, const struct node *list, unsigned dropped,
                                   int location)
{
    const char *parts[MAX_PARTS + 1];
    unsigned count = 0;
    const struct node *item = tree_first(list);

    for (; tree_string(item) && count < COUNT_OF(parts); item = item->next)
        parts[count++] = tree_string(item);
    if (item || count <= dropped || count - dropped > MAX_PARTS) {
        names_refuse(names, "a name has too many or too few dotted parts; write schema.name");
        return names_single(names, "", 0);
    }
    return make_name(names, parts, count - dropped, location);
}

struct table_ref *names_add_table(struct names *names, struct object_name name,
                                  enum table_role role)
{
    struct statement *statement = names->statement;
    struct table_ref *table = ARENA_PUSH(names->arena, statement->tables, statement->table_count);

    *table = (struct table_ref){name, role, .extent = name.span};
    return table;
}

struct table_ref *names_add_relation(struct names *names, const struct node *range_var)
{
    static const char *const fields[] = {"catalogname", "schemaname", "relname"};
    const char *alias = tree_text(tree_get(range_var, "alias"), "aliasname");
    const char *parts[COUNT_OF(fields)] = {""};
    unsigned count = 0;

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (tree_text(range_var, fields[i]))
            parts[count++] = tree_text(range_var, fields[i]);
    if (!tree_text(range_var, "relname")) {
        names_refuse(names, "Levee cannot tell which table this statement is about");
        count = 1;
    }
    struct table_ref *table = names_add_table(
        names, make_name(names, parts, count, tree_location(range_var)), TABLE_NAMED);

    table->alias = alias ? arena_strdup(names->arena, alias) : NULL;
    if (range_var)
        clauses_place_table(&names->statement->tokens, range_var, table);
    return table;
}

struct function_ref *names_add_call(struct names *names, struct object_name name,
                                    enum call_form form)
{
    struct statement *statement = names->statement;
    struct function_ref *call =
        ARENA_PUSH(names->arena, statement->functions, statement->function_count);

    *call = (struct function_ref){name, form};
    return call;
}

/* The grammar spells int as pg_catalog.int4, and so for all of SQL's own types. */
static bool is_keyword_type(const struct tokens *tokens, const struct node *list, int location)
{
    const char *first = tree_string(tree_first(list));
    size_t at = token_at(tokens, (size_t)location);

    return first && strcmp(first, "pg_catalog") == 0 && list->child->next &&
           tokens->items[at].kind != TOKEN_QUOTED_NAME && !token_is(tokens, at, "pg_catalog");
}

void names_add_type(struct names *names, const struct node *type_name)
{
    const struct node *list = tree_get(type_name, "names");
    int location = tree_location(type_name);

    if (tree_get(type_name, "pct_type")) /* table.column%TYPE */
        names_add_table(names, names_from_list(names, list, 1, location), TABLE_NAMED);
    else if (location < 0 || !is_keyword_type(&names->statement->tokens, list, location))
        names_add_table(names, names_from_list(names, list, 0, location), TABLE_TYPE);
}

bool names_add_spelled(struct names *names, const struct node *constant)
{
    const char *text = tree_text(tree_get(constant, "sval"), "sval");
    const char *parts[MAX_PARTS];
    struct tokens tokens;
    struct lex_error error;

    if (!text || !lex(DIALECT_POSTGRES, text, strlen(text), names->arena, &tokens, &error) ||
        tokens.had_comments || tokens.count % 2 == 0 || tokens.count > 2 * MAX_PARTS)
        return false;
    for (size_t at = 0; at < tokens.count; at += 2) {
        const struct token *token = &tokens.items[at];

        if ((token->kind != TOKEN_WORD && text[token->start] != '"') ||
            (at && !token_is(&tokens, at - 1, ".")))
            return false;
        parts[at / 2] = token_value(&tokens, at, names->arena);
    }
    struct object_name name =
        make_name(names, parts, (unsigned)tokens.count / 2 + 1, tree_location(constant));

    names_add_table(names, name, TABLE_NAMED)->written = true;
    return true;
}
