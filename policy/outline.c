/* Finds pairs, clauses and operands in the tokens, and steps through lists. */
#include "policy/outline.h"

#include "base/bounds.h"

static const char clause_words[] = "select from where group having window order limit offset fetch "
                                   "for union intersect except returning into";
/* A bracket after one of these is not a call. */
static const char operator_words[] =
    "select from where having limit offset union intersect except returning and or not in on when "
    "then else by join as case like ilike between distinct all using values is default set escape "
    "lateral to zone check materialized";
/* Operators of MariaDB and SQLite, which are plain names in PostgreSQL. */
static const char other_operator_words[] = "div glob interval mod regexp";

bool outline_is_name(const struct tokens *tokens, size_t at)
{
    return at < tokens->count &&
           (tokens->items[at].kind == TOKEN_WORD || tokens->items[at].kind == TOKEN_QUOTED_NAME);
}

static bool is_operand_word(const struct tokens *tokens, size_t at)
{
    return outline_is_name(tokens, at) &&
           (token_is(tokens, at - 1, ".") || !token_in(tokens, at, operator_words));
}

static bool starts_clause(const struct tokens *tokens, size_t at)
{
    /* Elsewhere OFFSET can name a column, and as a keyword it continues another clause. */
    if (tokens->dialect != DIALECT_POSTGRES && token_is(tokens, at, "offset"))
        return false;
    return outline_is_name(tokens, at) && token_in(tokens, at, clause_words) &&
           !token_in(tokens, at - 1, ". as within") &&
           !(token_is(tokens, at, "from") && token_is(tokens, at - 1, "distinct"));
}

static bool is_keyword(const struct tokens *tokens, size_t at, const char *word)
{
    return token_is(tokens, at, word) && !token_in(tokens, at - 1, ". as");
}

/* The lexer has paired the brackets. A CASE that is left open ends with the bracket around it. */
static void place_tokens(struct outline *outline)
{
    const struct tokens *tokens = outline->tokens;
    struct outline_node *nodes = outline->nodes;
    struct outline_node place = {.parent = NO_TOKEN, .clause = NO_TOKEN};
    size_t depth = 0;

    for (uint32_t at = 0; at <= tokens->count; at++) {
        uint32_t partner = at < tokens->count ? tokens->items[at].partner : at;

        if (is_keyword(tokens, at, "end") && token_is(tokens, place.parent, "case"))
            partner = place.parent;
        if (partner < at) {
            depth--;
            nodes[partner].partner = at;
            place = nodes[partner];
        } else if (starts_clause(tokens, at)) {
            place.clause = at;
        }
        nodes[at] = place;
        nodes[at].partner = partner;
        nodes[at].start = at;
        if (partner > at || is_keyword(tokens, at, "case")) {
            place = (struct outline_node){.parent = at, .clause = NO_TOKEN};
            depth++;
        }
        place.position += token_is(tokens, at, ",");
        if (depth > MAX_NESTING || (partner == at && token_in(tokens, at, "( ) [ ]")))
            outline->is_balanced = false;
    }
    outline->is_balanced &= depth == 0;
}

static void find_operands(struct outline *outline)
{
    const struct tokens *tokens = outline->tokens;
    struct outline_node *nodes = outline->nodes;

    for (uint32_t at = 1; at < tokens->count; at++) {
        uint32_t open = nodes[at].partner;

        if (token_is(tokens, at, "::") && outline_is_name(tokens, at + 1)) {
            uint32_t end = (uint32_t)outline_type_end(outline, at + 1);

            nodes[end].start = nodes[at - 1].start;
            nodes[end].cast = at;
            at = end;
        } else if (open < at) {
            bool follows = token_is(tokens, open, "[") ||
                           (token_is(tokens, open, "(") && is_operand_word(tokens, open - 1));

            nodes[at].start = follows && open > 0 ? nodes[open - 1].start : open;
        } else if (at >= 2 && token_is(tokens, at - 1, ".")) {
            nodes[at].start = nodes[at - 2].start;
        }
    }
}

struct outline outline_read(const struct tokens *tokens, struct arena *arena)
{
    struct outline outline = {tokens, arena, .is_balanced = true};

    outline.nodes = arena_array(arena, tokens->count + 1, sizeof *outline.nodes);
    place_tokens(&outline);
    find_operands(&outline);
    return outline;
}

size_t outline_next(const struct outline *outline, size_t at)
{
    size_t partner = outline->nodes[at].partner;

    return (partner > at ? partner : at) + 1;
}

size_t outline_clause(const struct outline *outline, size_t at)
{
    while (outline->nodes[at].clause == NO_TOKEN && outline->nodes[at].parent != NO_TOKEN)
        at = outline->nodes[at].parent;
    return outline->nodes[at].clause;
}

struct range outline_inside(const struct outline *outline, size_t open)
{
    size_t close = outline->nodes[open].partner;

    return (struct range){open + 1, close > open ? close - 1 : open};
}

struct range outline_operand(const struct outline *outline, size_t last)
{
    return (struct range){outline->nodes[last].start, last};
}

size_t outline_name_end(const struct outline *outline, size_t at)
{
    while (token_is(outline->tokens, at + 1, ".") && outline_is_name(outline->tokens, at + 2))
        at += 2;
    return at;
}

size_t outline_type_end(const struct outline *outline, size_t at)
{
    at = outline_name_end(outline, at);
    for (;;) {
        if (token_in(outline->tokens, at + 1, "( [ varying precision array"))
            at = outline_next(outline, at + 1) - 1;
        else if (token_in(outline->tokens, at + 1, "with without") &&
                 token_is(outline->tokens, at + 3, "zone"))
            at += 3;
        else
            return at;
    }
}

const char *outline_type_name(const struct outline *outline, size_t at)
{
    size_t last = outline_name_end(outline, at);
    const char *name = token_value(outline->tokens, last, outline->arena);

    if (token_in(outline->tokens, last + 1, "varying precision"))
        return arena_printf(outline->arena, "%s %s", name,
                            token_value(outline->tokens, last + 1, outline->arena));
    return name;
}

struct range outline_item(const struct outline *outline, size_t first)
{
    const struct outline_node *nodes = outline->nodes;
    size_t at = first;

    while (at < outline->tokens->count && nodes[at].partner >= at && nodes[at].clause != at &&
           !token_is(outline->tokens, at, ","))
        at = outline_next(outline, at);
    return (struct range){first, at - 1};
}

struct range outline_first_item(const struct outline *outline, size_t select)
{
    size_t at = select + 1 + token_in(outline->tokens, select + 1, "distinct all");

    if (token_is(outline->tokens, at, "on") && token_is(outline->tokens, at + 1, "("))
        at = outline_next(outline, at + 1);
    return outline_item(outline, at);
}

bool outline_next_item(const struct outline *outline, struct range *item)
{
    if (!token_is(outline->tokens, item->last + 1, ","))
        return false;
    *item = outline_item(outline, item->last + 2);
    return true;
}

size_t outline_list_end(const struct outline *outline, size_t first)
{
    struct range item = outline_item(outline, first);

    while (outline_next_item(outline, &item))
        continue;
    return item.last + 1;
}

size_t outline_take_alias(const struct outline *outline, struct range *item)
{
    const struct tokens *tokens = outline->tokens;
    size_t last = item->last;

    if (last <= item->first)
        return 0;
    if (token_is(tokens, last - 1, "as")) {
        item->last -= 2;
        return last;
    }
    if (!outline_is_name(tokens, last) || outline->nodes[last].start != last ||
        token_in(tokens, last, "null true false isnull notnull") ||
        token_in(tokens, last - 1, "collate over") ||
        (tokens->dialect != DIALECT_POSTGRES && token_in(tokens, last - 1, other_operator_words)))
        return 0;
    if (tokens->items[last - 1].kind == TOKEN_SYMBOL ? !token_in(tokens, last - 1, ") ]")
                                                     : token_in(tokens, last - 1, operator_words))
        return 0;
    item->last--;
    return last;
}

size_t outline_arguments(const struct outline *outline, size_t open, struct range *arguments,
                         size_t room)
{
    size_t close = outline->nodes[open].partner, count = 0;

    for (size_t first = open + 1; first < close; count++) {
        size_t comma = outline_find(outline, (struct range){first, close - 1}, ",");
        size_t end = comma ? comma : close;

        if (count < room)
            arguments[count] = (struct range){first, end - 1};
        first = end + 1;
    }
    return count;
}

size_t outline_find(const struct outline *outline, struct range range, const char *words)
{
    for (size_t at = range.first; at <= range.last && at < outline->tokens->count;
         at = outline_next(outline, at))
        if (token_in(outline->tokens, at, words))
            return at;
    return 0;
}

bool outline_is_query(const struct outline *outline, size_t open)
{
    return token_is(outline->tokens, open, "(") &&
           token_in(outline->tokens, open + 1, "select with values");
}

bool outline_starts_source(const struct outline *outline, size_t at)
{
    const struct tokens *tokens = outline->tokens;

    while (token_is(tokens, at - 1, "lateral") ||
           (token_is(tokens, at - 1, "(") && !outline_is_query(outline, at - 1) &&
            !is_operand_word(tokens, at - 2)))
        at--;
    return token_is(tokens, at - 1, "join") ||
           (token_in(tokens, at - 1, "from ,") &&
            token_is(tokens, outline->nodes[at - 1].clause, "from"));
}

bool outline_is_source_alias(const struct outline *outline, size_t at)
{
    return outline_is_name(outline->tokens, at) && outline->nodes[at].clause != at &&
           !token_in(outline->tokens, at, "on using join natural left right full inner cross");
}

const char *outline_column_name(const struct outline *outline, struct range expression)
{
    const struct tokens *tokens = outline->tokens;
    size_t first = expression.first, last = expression.last;

    while (first <= last && outline->nodes[last].start == first) {
        size_t open = outline->nodes[last].partner, inner;

        if (outline->nodes[last].cast) {
            last = outline->nodes[last].cast - 1;
        } else if (open == last) {
            return outline_is_name(tokens, last) && !token_in(tokens, last, "null true false")
                       ? token_value(tokens, last, outline->arena)
                       : NULL;
        } else if (token_is(tokens, open, "case")) {
            first = outline_find(outline, outline_inside(outline, open), "else") + 1;
            last = first > 1 ? last - 1 : 0;
        } else if (token_is(tokens, open - 1, "cast") &&
                   (inner = outline_find(outline, outline_inside(outline, open), "as"))) {
            first = open + 1;
            last = inner - 1;
        } else if (open > first) {
            last = open - 1;
        } else if (token_is(tokens, open + 1, "select")) {
            struct range item = outline_first_item(outline, open + 1);

            if ((inner = outline_take_alias(outline, &item)))
                return token_value(tokens, inner, outline->arena);
            first = item.first;
            last = item.last;
        } else {
            first++;
            last--;
        }
    }
    return NULL;
}
