/* Finds brackets, clauses and operands in one pass over the tokens, and applies edits. */
#include "translator/catalog/syntax.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "policy/catalogs.h"

#include <stdlib.h>
#include <string.h>

struct syntax_wrap {
    struct range range;
    size_t order;
    const char *before, *after;
};

static const char clause_words[] = "select from where group having window order limit offset fetch "
                                   "for union intersect except returning";
/* A bracket after one of these is not a call. */
static const char operator_words[] =
    "select from where having limit offset union intersect except returning and or not in on when "
    "then else by join as case like ilike between distinct all using values is default set escape "
    "lateral to zone check materialized";

static bool is_operand_word(const struct tokens *tokens, size_t at)
{
    return catalog_token_is_name(tokens, at) &&
           (token_is(tokens, at - 1, ".") || !token_in(tokens, at, operator_words));
}

static bool starts_clause(const struct tokens *tokens, size_t at)
{
    return tokens->items[at].kind == TOKEN_WORD && token_in(tokens, at, clause_words) &&
           !token_in(tokens, at - 1, ". as within") &&
           !(token_is(tokens, at, "from") && token_is(tokens, at - 1, "distinct"));
}

static bool pair_brackets(struct syntax *syntax)
{
    const struct tokens *tokens = syntax->tokens;
    struct syntax_node *nodes = syntax->nodes;
    size_t parent = NO_TOKEN, clause = NO_TOKEN, depth = 0;

    for (size_t at = 0; at <= tokens->count; at++) {
        bool is_label = token_in(tokens, at - 1, ". as");

        if (starts_clause(tokens, at))
            clause = at;
        nodes[at] = (struct syntax_node){at, parent, clause, at};
        if (token_in(tokens, at, "( [") || (token_is(tokens, at, "case") && !is_label)) {
            if (++depth > MAX_NESTING)
                return false;
            parent = at;
            clause = NO_TOKEN;
        } else if (token_is(tokens, parent, "case") ? token_is(tokens, at, "end") && !is_label
                                                    : token_in(tokens, at, ") ]")) {
            if (depth-- == 0)
                return false;
            nodes[parent].partner = at;
            nodes[at].partner = parent;
            nodes[at].clause = clause = nodes[parent].clause;
            nodes[at].parent = parent = nodes[parent].parent;
        }
    }
    return depth == 0;
}

static void find_operands(struct syntax *syntax)
{
    const struct tokens *tokens = syntax->tokens;
    struct syntax_node *nodes = syntax->nodes;

    for (size_t at = 1; at < tokens->count; at++) {
        size_t open = nodes[at].partner;

        if (token_is(tokens, at, "::") && catalog_token_is_name(tokens, at + 1)) {
            size_t end = syntax_type_end(syntax, at + 1);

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

bool syntax_read(struct syntax *syntax, const struct tokens *tokens, struct arena *arena,
                 struct host_error *error)
{
    *syntax = (struct syntax){tokens, arena};
    syntax->nodes = arena_array(arena, tokens->count + 1, sizeof *syntax->nodes);
    if (!pair_brackets(syntax))
        return host_refuse(error, "42601",
                           "the brackets and CASE expressions of this catalog query do not pair "
                           "up within %d levels; check each for its end",
                           MAX_NESTING);
    find_operands(syntax);
    return true;
}

size_t syntax_token_at(const struct syntax *syntax, size_t offset)
{
    size_t low = 0, high = syntax->tokens->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (syntax->tokens->items[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t syntax_next(const struct syntax *syntax, size_t at)
{
    size_t partner = syntax->nodes[at].partner;

    return (partner > at ? partner : at) + 1;
}

size_t syntax_name_end(const struct syntax *syntax, size_t at)
{
    while (token_is(syntax->tokens, at + 1, ".") && catalog_token_is_name(syntax->tokens, at + 2))
        at += 2;
    return at;
}

size_t syntax_type_end(const struct syntax *syntax, size_t at)
{
    at = syntax_name_end(syntax, at);
    for (;;) {
        if (token_in(syntax->tokens, at + 1, "( [ varying precision array"))
            at = syntax_next(syntax, at + 1) - 1;
        else if (token_in(syntax->tokens, at + 1, "with without") &&
                 token_is(syntax->tokens, at + 3, "zone"))
            at += 3;
        else
            return at;
    }
}

const char *syntax_type_name(const struct syntax *syntax, size_t at)
{
    size_t last = syntax_name_end(syntax, at);
    const char *name = token_value(syntax->tokens, last, syntax->arena);

    if (token_in(syntax->tokens, last + 1, "varying precision"))
        return arena_printf(syntax->arena, "%s %s", name,
                            token_value(syntax->tokens, last + 1, syntax->arena));
    return name;
}

struct range syntax_item(const struct syntax *syntax, size_t first)
{
    const struct syntax_node *nodes = syntax->nodes;
    size_t at = first;

    while (at < syntax->tokens->count && nodes[at].partner >= at && nodes[at].clause != at &&
           !token_is(syntax->tokens, at, ","))
        at = syntax_next(syntax, at);
    return (struct range){first, at - 1};
}

struct range syntax_first_item(const struct syntax *syntax, size_t select)
{
    size_t at = select + 1 + token_in(syntax->tokens, select + 1, "distinct all");

    if (token_is(syntax->tokens, at, "on") && token_is(syntax->tokens, at + 1, "("))
        at = syntax_next(syntax, at + 1);
    return syntax_item(syntax, at);
}

size_t syntax_take_alias(const struct syntax *syntax, struct range *item)
{
    const struct tokens *tokens = syntax->tokens;
    size_t last = item->last;

    if (last <= item->first)
        return 0;
    if (token_is(tokens, last - 1, "as")) {
        item->last -= 2;
        return last;
    }
    if (!catalog_token_is_name(tokens, last) || syntax->nodes[last].start != last ||
        token_in(tokens, last, "null true false isnull notnull") ||
        token_is(tokens, last - 1, "collate"))
        return 0;
    if (tokens->items[last - 1].kind == TOKEN_SYMBOL ? !token_in(tokens, last - 1, ") ]")
                                                     : token_in(tokens, last - 1, operator_words))
        return 0;
    item->last--;
    return last;
}

size_t syntax_arguments(const struct syntax *syntax, size_t open, struct range *arguments,
                        size_t room)
{
    size_t close = syntax->nodes[open].partner, count = 0;

    for (size_t first = open + 1; first < close; count++) {
        size_t comma = syntax_find(syntax, (struct range){first, close - 1}, ",");
        size_t end = comma ? comma : close;

        if (count < room)
            arguments[count] = (struct range){first, end - 1};
        first = end + 1;
    }
    return count;
}

size_t syntax_find(const struct syntax *syntax, struct range range, const char *words)
{
    for (size_t at = range.first; at <= range.last && at < syntax->tokens->count;
         at = syntax_next(syntax, at))
        if (token_in(syntax->tokens, at, words))
            return at;
    return 0;
}

bool syntax_mentions(const struct syntax *syntax, const char *words)
{
    for (size_t at = 0; at < syntax->tokens->count; at++)
        if (token_in(syntax->tokens, at, words))
            return true;
    return false;
}

bool syntax_is_query(const struct syntax *syntax, size_t open)
{
    return token_is(syntax->tokens, open, "(") &&
           token_in(syntax->tokens, open + 1, "select with values");
}

bool syntax_starts_source(const struct syntax *syntax, size_t at)
{
    const struct tokens *tokens = syntax->tokens;

    while (token_is(tokens, at - 1, "lateral") ||
           (token_is(tokens, at - 1, "(") && !syntax_is_query(syntax, at - 1) &&
            !is_operand_word(tokens, at - 2)))
        at--;
    return token_is(tokens, at - 1, "join") ||
           (token_in(tokens, at - 1, "from ,") &&
            token_is(tokens, syntax->nodes[at - 1].clause, "from"));
}

bool syntax_is_source_alias(const struct syntax *syntax, size_t at)
{
    return catalog_token_is_name(syntax->tokens, at) && syntax->nodes[at].clause != at &&
           !token_in(syntax->tokens, at, "on using join natural left right full inner cross");
}

const char *syntax_column_name(const struct syntax *syntax, struct range expression)
{
    const struct tokens *tokens = syntax->tokens;
    size_t first = expression.first, last = expression.last;

    while (first <= last && syntax->nodes[last].start == first) {
        size_t open = syntax->nodes[last].partner, inner;

        if (syntax->nodes[last].cast) {
            last = syntax->nodes[last].cast - 1;
        } else if (open == last) {
            return catalog_token_is_name(tokens, last) && !token_in(tokens, last, "null true false")
                       ? token_value(tokens, last, syntax->arena)
                       : NULL;
        } else if (token_is(tokens, open, "case")) {
            first = syntax_find(syntax, (struct range){open + 1, last - 1}, "else") + 1;
            last = first > 1 ? last - 1 : 0;
        } else if (token_is(tokens, open - 1, "cast") &&
                   (inner = syntax_find(syntax, (struct range){open + 1, last - 1}, "as"))) {
            first = open + 1;
            last = inner - 1;
        } else if (open > first) {
            last = open - 1;
        } else if (token_is(tokens, open + 1, "select")) {
            struct range item = syntax_first_item(syntax, open + 1);

            if ((inner = syntax_take_alias(syntax, &item)))
                return token_value(tokens, inner, syntax->arena);
            first = item.first;
            last = item.last;
        } else {
            first++;
            last--;
        }
    }
    return NULL;
}

void syntax_replace(struct syntax *syntax, struct range range, const char *text)
{
    for (size_t at = range.first; at <= range.last; at++)
        syntax->nodes[at].replacement = at == range.first ? text : "";
    syntax->added_bytes += text ? strlen(text) : 0;
}

void syntax_wrap(struct syntax *syntax, struct range range, const char *before, const char *after)
{
    struct syntax_wrap wrap = {range, syntax->wrap_count, before, after};

    *ARENA_PUSH(syntax->arena, syntax->wraps, syntax->wrap_count) = wrap;
    syntax->added_bytes += strlen(before) + strlen(after);
}

static int compare_wraps(const void *left_wrap, const void *right_wrap)
{
    const struct syntax_wrap *left = left_wrap, *right = right_wrap;

    if (left->range.first != right->range.first)
        return left->range.first < right->range.first ? -1 : 1;
    if (left->range.last != right->range.last)
        return left->range.last > right->range.last ? -1 : 1;
    return left->order < right->order ? -1 : 1;
}

const char *syntax_text(struct syntax *syntax)
{
    const struct tokens *tokens = syntax->tokens;
    const struct syntax_wrap *wraps = syntax->wraps;
    size_t *open = arena_array(syntax->arena, syntax->wrap_count + 1, sizeof *open);
    size_t open_count = 0, next = 0, end = 0;
    struct buf out = {0};

    if (wraps)
        qsort(syntax->wraps, syntax->wrap_count, sizeof *wraps, compare_wraps);
    for (size_t at = 0; at < tokens->count; at++) {
        const struct token *token = &tokens->items[at];

        buf_put(&out, tokens->text + end, token->start - end);
        syntax->nodes[at].edited_start = (uint32_t)out.length;
        for (; wraps && next < syntax->wrap_count && wraps[next].range.first == at; next++) {
            buf_printf(&out, " %s", wraps[next].before);
            open[open_count++] = next;
        }
        if (syntax->nodes[at].replacement)
            buf_printf(&out, " %s ", syntax->nodes[at].replacement);
        else
            buf_put(&out, tokens->text + token->start, token->length);
        while (open_count > 0 && wraps[open[open_count - 1]].range.last <= at)
            buf_printf(&out, "%s ", wraps[open[--open_count]].after);
        end = token->start + token->length;
    }
    syntax->nodes[tokens->count].edited_start = (uint32_t)out.length;
    return syntax_keep(syntax->arena, &out);
}

const char *syntax_quote(struct arena *arena, const char *text, char quote)
{
    struct buf quoted = {0};

    buf_put_quoted(&quoted, text, quote);
    return syntax_keep(arena, &quoted);
}

const char *syntax_keep(struct arena *arena, struct buf *buf)
{
    const char *text = arena_strdup(arena, buf_text(buf));

    if (buf->failed)
        memory_exhausted();
    buf_free(buf);
    return text;
}
