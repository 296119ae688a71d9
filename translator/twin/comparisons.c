/*
 * A comparison must not fail for any value of its column. Nor may it fail for all of them, as one
 * with a bad constant can: that would tell whether a row got as far as this comparison.
 */
#include "translator/twin/comparisons.h"

#include "policy/hiding.h"
#include "translator/odbc/type_names.h"
#include "translator/twin/uses.h"
#include "wire/values.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* A longer pattern could reach a limit of the engine's. */
enum { MOST_PATTERN_BYTES = 200, MOST_DIGITS = 30 };

#define OPERATORS "= <> != < <= > >="

static unsigned *alias_counter(struct comparisons *reader, size_t at)
{
    char *name = token_value(reader->tokens, at, reader->outline->arena);

    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return name_counter(&reader->aliases, name, reader->outline->arena);
}

/* Whether the token could give a name to the expression before it. */
static bool may_be_alias(const struct tokens *tokens, size_t at)
{
    bool follows_operator = tokens->items[at - 1].kind == TOKEN_SYMBOL
                                ? !token_is(tokens, at - 1, ")")
                                : token_in(tokens, at - 1, "SELECT DISTINCT BY AND OR");

    return (outline_is_name(tokens, at) || tokens->items[at].kind == TOKEN_STRING) &&
           !follows_operator && token_in(tokens, at + 1, ", FROM");
}

struct comparisons comparisons_new(const struct host_request *request,
                                   const struct outline *outline, size_t only)
{
    const struct tokens *tokens = outline->tokens;
    struct comparisons reader = {request, outline, tokens, only};

    reader.parameter_uses =
        arena_array(outline->arena, request->statement->parameter_count + 1, sizeof(unsigned));
    for (size_t at = 1; at < tokens->count; at++) {
        if (tokens->items[at].kind == TOKEN_PARAMETER)
            reader.parameter_uses[token_parameter(tokens, at)]++;
        /* Only PostgreSQL never takes a name in a condition for an alias. */
        else if (only == SIZE_MAX && tokens->dialect != DIALECT_POSTGRES &&
                 may_be_alias(tokens, at))
            ++*alias_counter(&reader, at);
    }
    return reader;
}

bool comparisons_accept(struct comparisons *reader, const char *words)
{
    bool found = token_in(reader->tokens, reader->at, words);

    reader->at += found;
    return found;
}

static bool is_same_name(const struct comparisons *reader, const char *left, const char *right)
{
    return (reader->tokens->dialect == DIALECT_POSTGRES ? strcmp : strcasecmp)(left, right) == 0;
}

/* SQLite compares any two values. */
bool comparisons_are_alike(const struct comparisons *reader, const struct schema_column *left,
                           const struct schema_column *right)
{
    bool collate_alike = left->collation && right->collation
                             ? strcmp(left->collation, right->collation) == 0
                             : left->collation == right->collation;

    if (reader->tokens->dialect == DIALECT_SQLITE)
        return true;
    return left->kind == right->kind && left->kind != COLUMN_OTHER && collate_alike &&
           (left->type == right->type || left->kind == COLUMN_INTEGER || left->kind == COLUMN_TEXT);
}

/* Its index among the table's columns, or SIZE_MAX. */
static size_t find_column(const struct comparisons *reader, const struct relation_fact *fact,
                          const char *name)
{
    for (size_t i = 0; i < fact->column_count; i++)
        if (is_same_name(reader, fact->columns[i].name, name))
            return i;
    return SIZE_MAX;
}

static bool may_be_tested(const struct comparisons *reader, const struct relation_fact *fact,
                          size_t column)
{
    enum mask mask = fact->twin ? fact->twin->columns[column].mask : MASK_NONE;

    return !fact->columns[column].generated && mask != MASK_DENY &&
           (reader->only == SIZE_MAX || mask == MASK_NONE);
}

const struct schema_column *comparisons_get_column(struct comparisons *reader)
{
    const struct statement *statement = reader->request->statement;
    const struct tokens *tokens = reader->tokens;
    size_t first = reader->at, last = outline_name_end(reader->outline, first);
    const struct schema_column *found = NULL;

    /* Unquoted, these are no columns even if a table has one of that name. */
    if (!outline_is_name(tokens, first) || last > first + 2 ||
        token_in(tokens, first,
                 "NULL TRUE FALSE USER CURRENT_USER CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP") ||
        (last == first && *alias_counter(reader, last)))
        return NULL;
    const char *name = token_value(tokens, last, reader->outline->arena);
    const char *qualifier =
        last > first ? token_value(tokens, first, reader->outline->arena) : NULL;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct relation_fact *fact = &reader->request->facts->relations[i];
        const char *label = uses_label(&statement->tables[i]);
        bool is_meant = reader->only == SIZE_MAX
                            ? !qualifier || is_same_name(reader, qualifier, label)
                            : i == reader->only && (!qualifier || strcmp(qualifier, label) == 0);
        size_t column = is_meant ? find_column(reader, fact, name) : SIZE_MAX;

        /* In PostgreSQL t.f can call a function, and t is a whole row. */
        if (column == SIZE_MAX && is_meant && (qualifier || is_same_name(reader, name, label)))
            return NULL;
        if (column == SIZE_MAX)
            continue;
        if (!may_be_tested(reader, fact, column) ||
            (found && !comparisons_are_alike(reader, found, &fact->columns[column])))
            return NULL;
        found = &fact->columns[column];
    }
    reader->column = (struct range){first, last};
    reader->at = last + 1;
    return found;
}

static bool is_number(const struct schema_column *column)
{
    return column->kind == COLUMN_INTEGER || column->kind == COLUMN_NUMBER;
}

static bool is_moment(const struct schema_column *column)
{
    return column->kind == COLUMN_DATE || column->kind == COLUMN_TIMESTAMP;
}

static bool is_integer_type(uint32_t type)
{
    return type == OID_INT2 || type == OID_INT4 || type == OID_INT8;
}

static bool is_text_type(uint32_t type)
{
    return type == OID_TEXT || type == OID_VARCHAR;
}

static bool takes_type(const struct schema_column *column, uint32_t type)
{
    return type == OID_UNSPECIFIED || type == column->type ||
           (is_integer_type(type) && is_number(column)) ||
           (type == OID_NUMERIC && column->kind == COLUMN_INTEGER) ||
           (is_text_type(type) && column->kind == COLUMN_TEXT) ||
           (is_moment(column) && (type == OID_DATE || type == OID_TIMESTAMP));
}

/* MySQL turns text into the column's kind row by row, and warns if it does not fit. */
static bool converts_quietly(const struct schema_column *column, struct wire_value text)
{
    size_t sign = text.length && text.data[0] == '-', end = sign;

    if (is_moment(column))
        return odbc_fits_temporal(OID_DATE, text) || odbc_fits_temporal(OID_TIMESTAMP, text);
    if (!is_number(column))
        return is_text_type(column->type);
    while (end < text.length && isdigit((unsigned char)text.data[end]))
        end++;
    return end == text.length && end > sign && end <= MOST_DIGITS;
}

/* An untyped parameter gets the type of some column that has the same name as its own. */
static bool namesakes_are_alike(const struct comparisons *reader,
                                const struct schema_column *column)
{
    for (size_t i = 0; i < reader->request->statement->table_count; i++) {
        const struct relation_fact *fact = &reader->request->facts->relations[i];
        size_t found = find_column(reader, fact, column->name);

        if (found != SIZE_MAX && fact->columns[found].kind != column->kind)
            return false;
    }
    return true;
}

static bool mysql_takes(const struct comparisons *reader, const struct schema_column *column,
                        unsigned number)
{
    const struct parameter *parameter = &reader->request->parameters[number - 1];
    const char **casts = reader->request->statement->parameter_casts;
    const char *cast = casts ? casts[number - 1] : NULL;
    const struct wire_type *cast_type = cast ? wire_type_by_name(cast) : NULL;
    struct wire_value text = parameter->value;
    struct buf converted = {0};

    if (!parameter->type &&
        (cast_type ? !takes_type(column, cast_type->oid) : !namesakes_are_alike(reader, column)))
        return false;
    /* A number that is stated to be one is checked before it is sent. */
    if (!text.data || (parameter->type && is_number(column)))
        return true;
    if (parameter->format == WIRE_BINARY && !is_text_type(parameter->type)) {
        bool is_known = wire_binary_to_text(parameter->type, text, &converted) == WIRE_CONVERTED;

        text.length = is_known ? converted.length : 0;
        text.data = arena_keep(reader->outline->arena, &converted);
    }
    return converts_quietly(column, text);
}

/* NULL if its type is not sure: an untyped one takes that of its first use. */
static const struct parameter *parameter_at(const struct comparisons *reader, size_t at)
{
    unsigned number = token_parameter(reader->tokens, at);

    if (!number || number > reader->request->parameter_count)
        return NULL;
    const struct parameter *parameter = &reader->request->parameters[number - 1];

    return parameter->type || reader->parameter_uses[number] == 1 ? parameter : NULL;
}

/* Consumes PostgreSQL's ::type if it is there. False if that may not be a built-in type. */
static bool get_cast(struct comparisons *reader, uint32_t *type)
{
    const struct statement *statement = reader->request->statement;

    *type = OID_UNSPECIFIED;
    if (!comparisons_accept(reader, "::"))
        return true;
    for (size_t i = 0; i < statement->table_count; i++) {
        const char *schema = reader->request->facts->relations[i].schema;

        if (statement->tables[i].role == TABLE_TYPE &&
            (!schema || strcmp(schema, "pg_catalog") != 0))
            return false;
    }
    size_t first = reader->at, last = outline_type_end(reader->outline, first);
    const struct wire_type *known = wire_type_by_name(outline_type_name(reader->outline, first));

    if (!known || (last > first && !token_in(reader->tokens, last, "zone varying precision")))
        return false;
    *type = known->oid;
    if (token_is(reader->tokens, first + 1, "with"))
        *type = known->oid == OID_TIMESTAMP ? OID_TIMESTAMPTZ : OID_TIMETZ;
    reader->at = last + 1;
    return true;
}

static bool widens(uint32_t from, uint32_t to)
{
    return !from || !to || from == to || (is_text_type(from) && is_text_type(to)) ||
           (is_integer_type(from) && is_integer_type(to) && (from == OID_INT2 || to == OID_INT8));
}

static bool takes_parameter(const struct comparisons *reader, const struct schema_column *column,
                            size_t at, uint32_t cast)
{
    const struct parameter *parameter = parameter_at(reader, at);

    if (!parameter || !widens(parameter->type, cast) ||
        !takes_type(column, cast ? cast : parameter->type))
        return false;
    return reader->tokens->dialect != DIALECT_MYSQL ||
           mysql_takes(reader, column, token_parameter(reader->tokens, at));
}

/* Consumes a constant or parameter that suits `column`. Without a column, any. */
static bool get_constant(struct comparisons *reader, const struct schema_column *column)
{
    const struct tokens *tokens = reader->tokens;
    bool is_signed = comparisons_accept(reader, "-");
    enum token_kind kind = tokens->items[reader->at].kind;
    bool is_truth = token_in(tokens, reader->at, "TRUE FALSE");
    uint32_t cast;

    if (kind != TOKEN_NUMBER &&
        (is_signed || (kind != TOKEN_STRING && kind != TOKEN_PARAMETER && !is_truth)))
        return false;
    size_t at = reader->at++;

    if (!get_cast(reader, &cast))
        return false;
    /* SQLite takes TRUE for a name first. */
    if (tokens->dialect == DIALECT_SQLITE || !column)
        return !is_truth || !*alias_counter(reader, at);
    if (column->kind == COLUMN_OTHER)
        return false;
    if (kind == TOKEN_PARAMETER)
        return takes_parameter(reader, column, at, cast);
    if (kind != TOKEN_STRING)
        return !cast && (is_number(column) || (is_truth && column->type == OID_BOOL));
    if (tokens->dialect != DIALECT_MYSQL)
        return takes_type(column, cast);
    const char *text = token_value(tokens, at, reader->outline->arena);

    return strchr("'\"", tokens->text[tokens->items[at].start]) &&
           converts_quietly(column, (struct wire_value){text, strlen(text)});
}

static bool get_list(struct comparisons *reader, const struct schema_column *column)
{
    if (!comparisons_accept(reader, "("))
        return false;
    do {
        if (!get_constant(reader, column))
            return false;
    } while (comparisons_accept(reader, ","));
    return comparisons_accept(reader, ")");
}

/* PostgreSQL's = ANY ($1), after the ANY. */
static bool get_array(struct comparisons *reader, const struct schema_column *column)
{
    static const uint32_t elements[][2] = {
        {OID_UNSPECIFIED, OID_UNSPECIFIED},
        {1005, OID_INT2},
        {1007, OID_INT4},
        {1016, OID_INT8},
        {1009, OID_TEXT},
        {1015, OID_VARCHAR},
        {2951, OID_UUID},
    };

    if (reader->tokens->dialect != DIALECT_POSTGRES || column->kind == COLUMN_OTHER ||
        !comparisons_accept(reader, "(") ||
        reader->tokens->items[reader->at].kind != TOKEN_PARAMETER)
        return false;
    const struct parameter *parameter = parameter_at(reader, reader->at++);

    for (size_t i = 0; parameter && i < COUNT_OF(elements); i++)
        if (elements[i][0] == parameter->type && takes_type(column, elements[i][1]))
            return comparisons_accept(reader, ")");
    return false;
}

/* PostgreSQL's LIKE fails on a pattern that ends in a backslash, and under some collations. */
static bool get_pattern(struct comparisons *reader, const struct schema_column *column)
{
    const struct tokens *tokens = reader->tokens;
    size_t at = reader->at;
    struct wire_value pattern = {0};

    if (column->kind != COLUMN_TEXT || !get_constant(reader, column) ||
        (tokens->dialect == DIALECT_POSTGRES &&
         (!column->collation || strcmp(column->collation, "pg_catalog.\"default\"") != 0)))
        return false;
    if (tokens->items[at].kind == TOKEN_STRING) {
        pattern.data = token_value(tokens, at, reader->outline->arena);
        pattern.length = strlen(pattern.data);
    } else if (tokens->items[at].kind == TOKEN_PARAMETER && parameter_at(reader, at)) {
        pattern = parameter_at(reader, at)->value;
    } else {
        return false;
    }
    return !pattern.data ||
           (pattern.length <= MOST_PATTERN_BYTES && !memchr(pattern.data, '\\', pattern.length));
}

static bool get_operand(struct comparisons *reader, const struct schema_column *column)
{
    if (token_is(reader->tokens, reader->at - 1, "=") && comparisons_accept(reader, "ANY"))
        return get_array(reader, column);
    if (!outline_is_name(reader->tokens, reader->at) ||
        token_in(reader->tokens, reader->at, "TRUE FALSE"))
        return get_constant(reader, column);
    const struct schema_column *other =
        reader->only == SIZE_MAX ? comparisons_get_column(reader) : NULL;

    return other && comparisons_are_alike(reader, column, other);
}

/* Consumes what follows a column. A boolean column needs nothing. */
static bool get_test(struct comparisons *reader, const struct schema_column *column)
{
    bool is_truth = column->type == OID_BOOL || column->kind == COLUMN_INTEGER;

    if (comparisons_accept(reader, OPERATORS))
        return get_operand(reader, column);
    /* Inside a fence, IS NULL would turn the matches of an outer join into rows of NULLs. */
    if (reader->only == SIZE_MAX && comparisons_accept(reader, "IS")) {
        comparisons_accept(reader, "NOT");
        return comparisons_accept(reader, "NULL") || (is_truth && get_constant(reader, column));
    }
    bool is_negated = comparisons_accept(reader, "NOT");

    if (comparisons_accept(reader, "IN"))
        return get_list(reader, column);
    if (comparisons_accept(reader, "LIKE ILIKE"))
        return get_pattern(reader, column);
    if (!comparisons_accept(reader, "BETWEEN"))
        return is_truth && !is_negated;
    if (!get_constant(reader, column) || !comparisons_accept(reader, "AND"))
        return false;
    return get_constant(reader, column);
}

const struct schema_column *comparisons_get(struct comparisons *reader)
{
    size_t first = reader->at;
    bool is_reversed = !outline_is_name(reader->tokens, first);

    if (is_reversed && (!get_constant(reader, NULL) || !comparisons_accept(reader, OPERATORS)))
        return NULL;
    const struct schema_column *column = comparisons_get_column(reader);
    size_t end = reader->at;

    if (!column || !is_reversed)
        return column && get_test(reader, column) ? column : NULL;
    reader->at = first;
    if (!get_constant(reader, column))
        return NULL;
    reader->at = end;
    return column;
}
