/*
 * Tells a tool's schema listing from a query that only mentions a catalog. Subqueries in
 * expressions add no rows, so they may do as they like. Elsewhere every source must be joined to
 * another, and rows may be multiplied only by the elements of a catalog's own array.
 */
#include "translator/catalog/listing.h"

#include "policy/catalogs.h"

#include <stdlib.h>

/* The most columns that an index or a key can have, which JDBC counts through. */
enum { MAX_KEY_COLUMNS = 32 };

/* clang-format off */
static const char *const row_makers[] = {
    "generate_*", "unnest", "_pg_expandarray", "regexp_matches", "regexp_split_to_table",
    "string_to_table", "json_array_elements*", "jsonb_array_elements*", "json_each*",
    "jsonb_each*", "json_object_keys", "jsonb_object_keys", "json_populate_recordset",
    "jsonb_populate_recordset", "json_to_recordset", "jsonb_to_recordset", "jsonb_path_query",
    "jsonb_path_query_tz", "json_table", "json_tree", "xmltable", "ts_debug", "ts_parse",
    "ts_token_type", "pg_options_to_table", "values", "cube", "rollup", "sets", NULL};
/* clang-format on */

static const char catalog_arrays[] = "conkey confkey indkey indoption indclass proargtypes "
                                     "proallargtypes proargnames proargmodes stxkeys partattrs";

struct tally {
    size_t joins, links;
    bool has_subscript, needs_subscript;
};

/* Whether the rows of the query in the bracket at `open` can become rows of the result. */
static bool yields_rows(const struct outline *outline, size_t open)
{
    const struct tokens *tokens = outline->tokens;
    size_t outer = open;

    while (token_is(tokens, outer - 1, "("))
        outer--;
    return outer == 0 || outline_starts_source(outline, open) ||
           token_in(tokens, outer - 1, "as materialized union intersect except unnest") ||
           token_in(tokens, outer - 2, "union intersect except");
}

static bool is_column(const struct outline *outline, size_t last)
{
    return outline_is_name(outline->tokens, last) && !outline->nodes[last].cast &&
           !token_in(outline->tokens, last, "true false null");
}

/* Whether the `=` at `at` compares columns of two sources. */
static bool is_link(const struct outline *outline, size_t at)
{
    const struct tokens *tokens = outline->tokens;
    size_t left = outline->nodes[at - 1].start;
    size_t right =
        token_is(tokens, at + 1, "any") && token_is(tokens, at + 2, "(") ? at + 3 : at + 1;

    return is_column(outline, left) && is_column(outline, right) &&
           !token_is(tokens, left, token_value(tokens, right, outline->arena));
}

static bool is_key_position(const struct tokens *tokens, struct range value)
{
    const struct token *token = &tokens->items[value.first];

    return value.first == value.last && token->kind == TOKEN_NUMBER && token->length <= 2 &&
           strtol(tokens->text + token->start, NULL, 10) <= MAX_KEY_COLUMNS;
}

/* `at` is the name of a function that returns rows. */
static bool expands_catalog_array(const struct outline *outline, size_t at, struct tally *tally)
{
    const struct tokens *tokens = outline->tokens;
    struct range arguments[2];
    size_t count = outline_arguments(outline, at + 1, arguments, COUNT_OF(arguments));

    if (count == 0 || count > 2)
        return false;
    /* The rows of a subquery, gathered and spread again. They are tallied in their turn. */
    if (count == 1 && token_is(tokens, at, "unnest") && outline_is_query(outline, at + 2) &&
        token_is(tokens, at + 4, "array_agg") && token_is(tokens, at + 6, "attname") &&
        outline->nodes[at + 2].partner == arguments[0].last)
        return outline_first_item(outline, at + 3).last == outline->nodes[at + 5].partner;
    /* pg_dump lists the tables that it asks about. */
    if (count == 1 && token_is(tokens, at, "unnest") &&
        tokens->items[at + 2].kind == TOKEN_STRING &&
        outline->nodes[arguments[0].last].cast == at + 3 &&
        token_is(tokens, arguments[0].last - 2, "oid") &&
        token_is(tokens, arguments[0].last + 5, "tbloid"))
        return true;
    if (!token_is(tokens, at, "generate_series")) {
        size_t last = outline_name_end(outline, arguments[0].first);

        return token_in(tokens, last, catalog_arrays) && last == arguments[0].last &&
               (count == 1 || token_is(tokens, at, "generate_subscripts"));
    }
    tally->needs_subscript = true;
    return count == 2 && is_key_position(tokens, arguments[0]) &&
           is_key_position(tokens, arguments[1]);
}

static bool tally_word(const struct outline *outline, size_t at, struct tally *tally)
{
    const struct tokens *tokens = outline->tokens;
    size_t name = outline->nodes[at].start;

    if (token_is(tokens, at + 1, "(") &&
        catalog_name_in(row_makers, token_value(tokens, at, outline->arena))) {
        tally->links += outline_starts_source(outline, name);
        return expands_catalog_array(outline, at, tally);
    }
    if (token_in(tokens, at, catalog_arrays)) {
        tally->has_subscript |= token_is(tokens, at + 1, "[");
        return true;
    }
    if (token_is(tokens, at, "select")) {
        size_t end = outline_list_end(outline, at + 1);

        return token_is(tokens, end, "from") || token_is(tokens, at + 1, "unnest");
    }
    tally->joins += token_is(tokens, at, "join");
    tally->links += token_in(tokens, at, "using natural pg_get_sequence_data");
    if (!token_is(tokens, at, "recursive"))
        return true;
    /* asyncpg walks from a type to its parts in a query of this name, joined with pg_type. pg_dump
     * walks from a materialized view to those that it reads. */
    tally->joins++;
    return token_is(tokens, at + 1, "typeinfo_tree") ||
           (token_is(tokens, at + 1, "w") && token_is(tokens, at + 17, "refrelkind"));
}

/* Whether something other than a catalog's column goes by the name of one of their arrays. */
static bool renames_to_catalog_array(const struct outline *outline)
{
    const struct tokens *tokens = outline->tokens;

    for (size_t at = 1; at < tokens->count; at++) {
        size_t open = outline->nodes[at].parent;

        if (!token_in(tokens, at, catalog_arrays))
            continue;
        if (token_in(tokens, at - 1, "as ) ]") && !token_in(tokens, at - 2, catalog_arrays))
            return true;
        if (open != NO_TOKEN && open > 1 && token_is(tokens, open, "(") &&
            token_in(tokens, open - 2, "as with )") && !outline_is_query(outline, open))
            return true;
    }
    return false;
}

bool listing_is_pure(const struct outline *outline)
{
    const struct tokens *tokens = outline->tokens;
    struct tally tally = {0};

    for (size_t at = 0; at < tokens->count; at++) {
        if (outline_is_query(outline, at) && !yields_rows(outline, at))
            at = outline->nodes[at].partner;
        else if (outline_is_name(tokens, at) && !tally_word(outline, at, &tally))
            return false;
        else if (token_is(tokens, at, ","))
            tally.joins += token_is(tokens, outline->nodes[at].clause, "from");
        else if (token_is(tokens, at, "=") && at > 0)
            tally.links += is_link(outline, at);
    }
    return tally.links >= tally.joins && (tally.has_subscript || !tally.needs_subscript) &&
           !renames_to_catalog_array(outline);
}
