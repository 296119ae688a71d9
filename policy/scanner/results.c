/* Select lists and RETURNING: where each column's expression ends and its alias starts. */
#include "policy/scanner/scan.h"

#include "base/text.h"

/* MariaDB cuts the name of a column here. */
enum { COLUMN_NAME_BYTES = 255 };

/* Whether the word or string before the cursor belongs to the expression from token `first` on. */
static bool continues_expression(const struct scanner *scanner, size_t first)
{
    static const char units[] =
        "MICROSECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR SECOND_MICROSECOND "
        "MINUTE_MICROSECOND MINUTE_SECOND HOUR_MICROSECOND HOUR_SECOND HOUR_MINUTE DAY_MICROSECOND "
        "DAY_SECOND DAY_MINUTE DAY_HOUR YEAR_MONTH";
    const struct tokens *tokens = scanner->tokens;
    bool lacks_unit = false;

    if (scan_kind(scanner, -2) == TOKEN_SYMBOL ? !scan_sees(scanner, -2, ")")
                                               : scan_role(scanner, -2) != ROLE_NONE)
        return true;
    if (scan_sees(scanner, -1, "END NULL ISNULL NOTNULL") ||
        (scanner->at > first + 2 &&
         scan_sees(scanner, -2, "LIKE GLOB REGEXP MATCH ESCAPE OVER ZONE FROM")))
        return true;
    /* MySQL joins strings that follow each other, and takes _utf8 'a' and DATE '...' as values. */
    if (scan_kind(scanner, -1) == TOKEN_STRING)
        return tokens->dialect != DIALECT_SQLITE &&
               (scan_kind(scanner, -2) == TOKEN_STRING ||
                scan_sees(scanner, -2, "DATE TIME TIMESTAMP") ||
                tokens->text[tokens->items[scanner->at - 2].start] == '_');
    if (!scan_sees(scanner, -1, units))
        return false;
    for (size_t at = first; at < scanner->at - 1; at = token_next(tokens, at)) {
        if (token_is(tokens, at, "INTERVAL"))
            lacks_unit = true;
        else if (token_in(tokens, at, units) && !token_in(tokens, at - 1, "INTERVAL ."))
            lacks_unit = false;
    }
    return lacks_unit;
}

/* The result column from token `first` to here. */
static struct result_item split_alias(const struct scanner *scanner, size_t first)
{
    size_t last = scanner->at - 1;
    bool has_as = scan_sees(scanner, -2, "AS") && scan_role(scanner, -2) &&
                  scan_kind(scanner, -1) != TOKEN_SYMBOL;
    bool may_name = scan_sees_name(scanner, -1) || scan_kind(scanner, -1) == TOKEN_STRING;

    if (scanner->at <= first + 1 + has_as ||
        (!has_as && (!may_name || continues_expression(scanner, first))))
        return (struct result_item){scan_span(scanner, first)};
    return (struct result_item){token_span(scanner->tokens, first, last - has_as),
                                token_value(scanner->tokens, last, scanner->arena)};
}

/* Keeps the name of a result column without an alias, whose text is being replaced. */
static void keep_column_name(struct scanner *scanner, struct span column)
{
    if (!scanner->syntax->names_by_text)
        return;
    const char *text = scanner->tokens->text + column.start;
    size_t most = column.length < COLUMN_NAME_BYTES ? column.length : COLUMN_NAME_BYTES;
    const char *name = arena_copy(scanner->arena, text, text_valid_prefix(text, most));

    editor_insert(&scanner->editor, span_end(column),
                  arena_printf(scanner->arena, " AS %s ", arena_quote(scanner->arena, name, '`')));
}

void scan_result_columns(struct scanner *scanner, bool is_result)
{
    struct statement *statement = scanner->statement;
    struct result_list list = {0};

    do {
        size_t first = scanner->at, edits = scanner->editor.count;

        scan_expression(scanner);
        struct result_item item = split_alias(scanner, first);

        if (scanner->editor.count > edits && !item.alias)
            keep_column_name(scanner, item.expression);
        if (is_result)
            *ARENA_PUSH(scanner->arena, list.items, list.count) = item;
    } while (scan_accept(scanner, ","));
    if (is_result)
        *ARENA_PUSH(scanner->arena, statement->results, statement->result_count) = list;
}
