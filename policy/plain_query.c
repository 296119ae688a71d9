/* Recognises a plain query in the tokens of a SELECT, and follows its keys from table to table. */
#include "policy/plain_query.h"

#include <string.h>

/* Matching keys with equalities takes quadratic time, and longer queries are rarely repeated. */
enum { MOST_BYTES = 4096, MOST_TABLES = 8 };

struct reader {
    const struct statement *statement;
    const struct tokens *tokens;
    struct arena *arena;
    struct plain_query query;
    size_t at;
    size_t tables_read;
};

struct operand {
    size_t table;
    const char *column; /* NULL for a value */
    size_t value;
};

static bool take(struct reader *reader, const char *spellings)
{
    bool is_next = token_in(reader->tokens, reader->at, spellings);

    reader->at += is_next;
    return is_next;
}

static bool is_name(const struct reader *reader)
{
    enum token_kind kind = reader->tokens->items[reader->at].kind;

    return kind == TOKEN_WORD || kind == TOKEN_QUOTED_NAME;
}

static size_t table_called(const struct statement *statement, const char *name)
{
    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        if (strcmp(table->alias ? table->alias : table->name.name, name) == 0)
            return i;
    }
    return PLAIN_ANY_TABLE;
}

static bool read_operand(struct reader *reader, struct operand *operand)
{
    enum token_kind kind = reader->tokens->items[reader->at].kind;

    *operand = (struct operand){PLAIN_ANY_TABLE};
    if (kind == TOKEN_NUMBER || kind == TOKEN_STRING || kind == TOKEN_PARAMETER) {
        operand->value = reader->at++;
        if (kind == TOKEN_NUMBER || !take(reader, "::"))
            return true;
        return take(reader, kind == TOKEN_STRING ? "uuid" : "uuid integer bigint varchar");
    }
    if (!is_name(reader))
        return false;
    operand->column = token_value(reader->tokens, reader->at++, reader->arena);
    if (!take(reader, "."))
        return true;
    operand->table = table_called(reader->statement, operand->column);
    if (operand->table == PLAIN_ANY_TABLE || !is_name(reader))
        return false;
    operand->column = token_value(reader->tokens, reader->at++, reader->arena);
    return true;
}

static void note_equality(struct reader *reader, struct operand left, struct operand right,
                          size_t only_for)
{
    if (left.column && (right.value || right.table != PLAIN_ANY_TABLE))
        *ARENA_PUSH(reader->arena, reader->query.equalities, reader->query.count) =
            (struct equality){left.table, left.column, right.value, right.table, only_for};
}

static bool read_comparison(struct reader *reader, size_t only_for)
{
    struct operand left, right;

    if (!read_operand(reader, &left))
        return false;
    if (take(reader, "IS")) {
        take(reader, "NOT");
        return take(reader, "NULL TRUE FALSE");
    }
    bool is_equality = token_is(reader->tokens, reader->at, "=");

    if (!take(reader, "= <> != < <= > >="))
        return true;
    if (!read_operand(reader, &right))
        return false;
    if (is_equality) {
        note_equality(reader, left, right, only_for);
        note_equality(reader, right, left, only_for);
    }
    return true;
}

/* Where AND is the only connective, parentheses mean nothing. */
static bool read_condition(struct reader *reader, size_t only_for)
{
    do {
        while (take(reader, "("))
            continue;
        if (!read_comparison(reader, only_for))
            return false;
        while (take(reader, ")"))
            continue;
    } while (take(reader, "AND"));
    return true;
}

/* A name and an alias, without ONLY, TABLESAMPLE or new names for its columns. */
static size_t read_table(struct reader *reader)
{
    const struct statement *statement = reader->statement;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];
        size_t end = token_at(reader->tokens, span_end(table->extent));

        if (table->name.span.start != reader->tokens->items[reader->at].start ||
            table->place != PLACE_FROM)
            continue;
        for (; reader->at < end; reader->at++)
            if (token_is(reader->tokens, reader->at, "("))
                return PLAIN_ANY_TABLE;
        reader->tables_read++;
        return i;
    }
    return PLAIN_ANY_TABLE;
}

static bool read_join(struct reader *reader)
{
    if (take(reader, ","))
        return read_table(reader) != PLAIN_ANY_TABLE;
    bool is_left = take(reader, "LEFT");

    take(reader, is_left ? "OUTER" : "INNER");
    if (!take(reader, "JOIN"))
        return false;
    size_t table = read_table(reader);

    if (table == PLAIN_ANY_TABLE || !take(reader, "ON"))
        return false;
    return read_condition(reader, is_left ? table : PLAIN_ANY_TABLE);
}

static bool read_from(struct reader *reader)
{
    const struct tokens *tokens = reader->tokens;

    while (reader->at < tokens->count && !token_is(tokens, reader->at, "FROM"))
        reader->at = token_next(tokens, reader->at);
    if (!take(reader, "FROM") || read_table(reader) == PLAIN_ANY_TABLE)
        return false;
    while (token_in(tokens, reader->at, ", JOIN INNER LEFT"))
        if (!read_join(reader))
            return false;
    if (take(reader, "WHERE") && !read_condition(reader, PLAIN_ANY_TABLE))
        return false;
    return reader->at == tokens->count || token_in(tokens, reader->at, "ORDER LIMIT OFFSET");
}

const struct plain_query *plain_query_read(const struct statement *statement, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;
    struct reader reader = {statement, tokens, arena};

    if (statement->kind != STATEMENT_HOST || statement->verbs != VERB_SELECT ||
        statement->length > MOST_BYTES || statement->table_count > MOST_TABLES ||
        !token_is(tokens, 0, "SELECT"))
        return NULL;
    if (!read_from(&reader) || reader.tables_read != statement->table_count)
        return NULL;
    for (size_t at = 1; at < tokens->count; at++) {
        if (token_in(tokens, at, "SELECT VALUES FOR"))
            return NULL;
        reader.query.string_count += tokens->items[at].kind == TOKEN_STRING;
    }
    struct plain_query *query = arena_alloc(arena, sizeof *query);

    *query = reader.query;
    return query;
}

struct search {
    const struct plain_query *query;
    bool found[MOST_TABLES];
    const struct unique_column **used;
};

/* The host refuses a column that stands alone and is in two tables, so a match is this table's. */
static size_t equality_for(const struct search *search, size_t table, const char *column)
{
    size_t at = 0;

    for (; at < search->query->count; at++) {
        const struct equality *equality = &search->query->equalities[at];

        if ((equality->table == table || equality->table == PLAIN_ANY_TABLE) &&
            (equality->only_for == table || equality->only_for == PLAIN_ANY_TABLE) &&
            (equality->value || search->found[equality->other_table]) &&
            strcmp(equality->column, column) == 0)
            break;
    }
    return at;
}

static bool find_by_key(struct search *search, size_t table, const struct relation_fact *fact)
{
    for (size_t first = 0, end = 0; first < fact->key_column_count; first = end) {
        const struct unique_column *columns = fact->key_columns;
        bool is_given = true;

        for (; end < fact->key_column_count && columns[end].key == columns[first].key; end++)
            is_given &= equality_for(search, table, columns[end].name) < search->query->count;
        if (!is_given)
            continue;
        for (size_t i = first; i < end; i++)
            search->used[equality_for(search, table, columns[i].name)] = &columns[i];
        return true;
    }
    return false;
}

const struct unique_column **plain_query_keys(const struct statement *statement,
                                              const struct host_facts *facts, struct arena *arena)
{
    struct search search = {statement->plain};
    size_t found = 0, before;

    search.used = arena_array(arena, search.query->count, sizeof *search.used);
    do {
        before = found;
        for (size_t i = 0; i < statement->table_count; i++) {
            if (search.found[i])
                continue;
            search.found[i] = find_by_key(&search, i, &facts->relations[i]);
            found += search.found[i];
        }
    } while (found > before && found < statement->table_count);
    return found == statement->table_count ? search.used : NULL;
}
