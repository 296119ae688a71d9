/* Finds a query's shape, and lifts its keys' values out where that can change nothing. */
#include "translator/postgres/lookup.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/hash.h"
#include "policy/hiding.h"
#include "policy/plain_query.h"

#include <string.h>

enum { MOST_KEY_BYTES = 8192, UUID_CHARACTERS = 36 };

static const char *const markers[] = {"$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8"};

/* With partitions or children, the values decide which tables are read. */
static bool reads_plain_tables(const struct host_request *request, uint64_t *rows)
{
    *rows = 0;
    for (size_t i = 0; i < request->statement->table_count; i++) {
        const struct relation_fact *fact = &request->facts->relations[i];

        if (fact->kind != RELATION_TABLE || fact->child_count || fact->is_partitioned ||
            fact->rows < 0)
            return false;
        *rows += (uint64_t)fact->rows;
    }
    return true;
}

/* A key with a hidden column is no key of the twin. */
static bool uses_hidden_key(const struct host_request *request, const struct unique_column **keys)
{
    for (size_t i = 0; i < request->statement->table_count; i++) {
        const struct twin *twin = request->facts->relations[i].twin;

        for (size_t at = 0; twin && at < request->statement->plain->count; at++) {
            const struct twin_column *column = keys[at] ? twin_column(twin, keys[at]->name) : NULL;

            if (column && column->mask != MASK_NONE)
                return true;
        }
    }
    return false;
}

/* The type that the grammar gives a run of digits; 0 for any other number. */
static uint32_t integer_type(struct wire_value text)
{
    if (strspn(text.data, "0123456789") != text.length || text.length > 18)
        return 0;
    if (text.length == 10)
        return memcmp(text.data, "2147483647", 10) <= 0 ? OID_INT4 : OID_INT8;
    if (text.length > 10)
        return text.data[0] == '0' ? 0 : OID_INT8;
    return OID_INT4;
}

static bool is_quoted_uuid(struct wire_value text)
{
    if (text.length != UUID_CHARACTERS + 2 || text.data[0] != '\'')
        return false;
    for (size_t at = 1; at <= UUID_CHARACTERS; at++)
        if (!strchr(at == 9 || at == 14 || at == 19 || at == 24 ? "-" : "0123456789abcdefABCDEF",
                    text.data[at]))
            return false;
    return true;
}

/*
 * The parameter that means exactly what the constant does; its type is 0 if there is none. A string
 * takes its column's type, which another session can change. A uuid then compares with nothing
 * else, so the statement fails and is sent again as written, where a text would change its meaning.
 */
static struct parameter parameter_for(const struct tokens *tokens, size_t at,
                                      const struct unique_column *column)
{
    const struct token *token = &tokens->items[at];
    struct wire_value text = {tokens->text + token->start, token->length};

    if (token->kind == TOKEN_NUMBER)
        return (struct parameter){integer_type(text), WIRE_TEXT, text};
    if (column->type == OID_UUID && is_quoted_uuid(text))
        return (struct parameter){OID_UUID, WIRE_TEXT, {text.data + 1, UUID_CHARACTERS}};
    return (struct parameter){0};
}

/* The constants that a query gives for its keys. */
struct lifting {
    struct parameter parameters[COUNT_OF(markers)];
    struct span spans[COUNT_OF(markers)];
    size_t count, strings;
    bool is_exact; /* each has a parameter */
};

static void find_constants(const struct statement *statement, const struct unique_column **keys,
                           struct lifting *lifting)
{
    const struct tokens *tokens = &statement->tokens;

    for (size_t i = 0; i < statement->plain->count && lifting->count < COUNT_OF(markers); i++) {
        size_t at = statement->plain->equalities[i].value;
        enum token_kind kind = tokens->items[at].kind;

        if (!keys[i] || !at || kind == TOKEN_PARAMETER)
            continue;
        struct parameter parameter = parameter_for(tokens, at, keys[i]);

        /* A decimal can keep the index from being used, so it stays a part of the shape. */
        if (kind == TOKEN_NUMBER && !parameter.type)
            continue;
        lifting->is_exact &= parameter.type != 0;
        lifting->strings += kind == TOKEN_STRING;
        lifting->spans[lifting->count] = token_span(tokens, at, at + 1);
        lifting->parameters[lifting->count++] = parameter;
    }
}

/* Everything that the plan depends on, but for the tables' sizes. No text holds a NUL. */
static void put_key(struct buf *key, const struct host_request *request,
                    const struct lifting *lifting, bool is_keyed)
{
    const struct statement *statement = request->statement;
    size_t at = 0;

    buf_clear(key);
    buf_putc(key, (char)is_keyed);
    buf_put(key, &request->max_rows, sizeof request->max_rows);
    for (size_t i = 0; i < lifting->count; i++) {
        buf_put(key, statement->text + at, lifting->spans[i].start - at);
        buf_putc(key, '\0');
        wire_put_u32(key, lifting->parameters[i].type);
        at = span_end(lifting->spans[i]);
    }
    buf_put(key, statement->text + at, statement->length - at + 1);
    for (size_t i = 0; i < statement->table_count; i++) {
        const struct twin *twin = request->facts->relations[i].twin;

        wire_put_string(key, request->facts->relations[i].schema);
        wire_put_string(key, twin && twin->condition ? twin->condition : "");
        for (size_t column = 0; twin && column < twin->column_count; column++)
            buf_putc(key, (char)twin->columns[column].mask);
    }
    for (size_t i = 0; i < request->parameter_count && key->length <= MOST_KEY_BYTES; i++) {
        wire_put_u32(key, request->parameters[i].type);
        /* The planner drops a table whose key is compared with NULL. */
        buf_putc(key, (char)(request->parameters[i].value.data != NULL));
        if (!is_keyed && request->parameters[i].value.length <= MOST_KEY_BYTES)
            wire_put_value(key, request->parameters[i].value);
        else if (!is_keyed)
            key->failed = true;
    }
}

static void forget(struct postgres *pg, struct host_shape *shape)
{
    host_forget(&pg->host, shape->plan);
    *shape = (struct host_shape){shape->key};
}

static struct host_shape *find_shape(struct postgres *pg, uint64_t table_rows)
{
    struct buf *key = &pg->shapes.key;
    uint64_t hash = HASH_START;

    for (size_t i = 0; i < key->length; i++)
        hash = hash_byte(hash, (unsigned char)key->data[i]);
    struct host_shape *shape = &pg->shapes.slots[(hash ^ hash >> 32) % SHAPE_SLOTS];
    bool is_known =
        shape->key.length == key->length && memcmp(shape->key.data, key->data, key->length) == 0;

    if (is_known && (double)table_rows <= (double)shape->table_rows * LOOKUP_GROWTH)
        return shape;
    forget(pg, shape);
    struct buf spare = shape->key;

    shape->key = *key;
    *key = spare;
    shape->table_rows = table_rows;
    return shape;
}

/*
 * The server reads any other string once, when it parses, so 'now' would stand still. In a
 * transaction, the error of an outdated statement could not be taken back.
 */
static bool may_prepare(const struct postgres *pg, const struct host_request *request,
                        const struct lifting *lifting)
{
    const struct statement *statement = request->statement;

    return request->shape->has_succeeded && lifting->is_exact &&
           statement->plain->string_count == lifting->strings && !statement->parameter_count &&
           !request->parameter_count && !request->plan && !statement->copy && !request->in_flight &&
           !pg->transaction.open && !pg->host.info.shares_backend;
}

void shapes_edit(struct postgres *pg, struct host_request *request, struct editor *editor)
{
    const struct statement *statement = request->statement;
    struct lifting lifting = {.is_exact = true};
    uint64_t table_rows;

    if (!statement->plain || editor->count > request->steady_edits || !request->read_only ||
        !request->max_rows || request->calls_trusted || !request->facts->relations ||
        !reads_plain_tables(request, &table_rows))
        return;
    const struct unique_column **keys = plain_query_keys(statement, request->facts, editor->arena);

    if (keys && uses_hidden_key(request, keys))
        return;
    if (keys)
        find_constants(statement, keys, &lifting);
    put_key(&pg->shapes.key, request, &lifting, keys != NULL);
    if (pg->shapes.key.failed || pg->shapes.key.length > MOST_KEY_BYTES) {
        buf_free(&pg->shapes.key);
        return;
    }
    request->shape = find_shape(pg, table_rows);
    request->shape->is_keyed = keys != NULL;
    if (!may_prepare(pg, request, &lifting))
        return;
    struct parameter *parameters = arena_array(editor->arena, lifting.count, sizeof *parameters);

    for (size_t i = 0; i < lifting.count; i++) {
        parameters[i] = lifting.parameters[i];
        editor_replace(editor, lifting.spans[i], markers[i]);
    }
    request->parameters = parameters;
    request->parameter_count = lifting.count;
    request->plan = &request->shape->plan;
}

/* The server gives these while it checks a prepared statement against the schema, before it runs.
 */
static bool may_be_of_plan(const char *sqlstate)
{
    return strncmp(sqlstate, "42", 2) == 0 || strcmp(sqlstate, "0A000") == 0 ||
           strcmp(sqlstate, "26000") == 0 || strcmp(sqlstate, "3F000") == 0;
}

void shapes_note_run(struct postgres *pg, const struct host_request *request,
                     const struct result *result, struct host_error *error)
{
    struct host_shape *shape = request->shape;

    if (!shape)
        return;
    if (!error) {
        shape->has_succeeded = result->warning_count == 0;
        return;
    }
    if (request->plan == &shape->plan && !result->columns.items && !error->lost &&
        may_be_of_plan(error->fault.sqlstate))
        lookup_fail_outdated(pg, error);
    if (error->outdated)
        forget(pg, shape);
}

/* Without a key, the plan also rests on indexes and statistics that no look-up watches. */
bool shapes_is_cheap(const struct host_request *request)
{
    const struct host_shape *shape = request->shape;

    if (!shape || !shape->estimated_ms)
        return false;
    if (!shape->is_keyed && clock_ms() - shape->estimated_ms >= HOST_FACTS_MAX_AGE_MS)
        return false;
    return (double)shape->estimate * LOOKUP_GROWTH * LOOKUP_GROWTH <=
           (double)request->rule->max_scan_rows;
}

void shapes_note_estimate(const struct host_request *request, uint64_t rows)
{
    if (!request->shape)
        return;
    request->shape->estimate = rows;
    request->shape->estimated_ms = clock_ms();
}

void shapes_close(struct postgres *pg)
{
    for (size_t i = 0; i < SHAPE_SLOTS; i++) {
        forget(pg, &pg->shapes.slots[i]);
        buf_free(&pg->shapes.slots[i].key);
    }
    buf_free(&pg->shapes.key);
}
