/* Reading names, and noting tables and functions. */
#include "policy/scanner/names.h"

#include "base/text.h"

#include <string.h>

enum { MAX_PARTS = 4 };

const char *scan_identifier(struct scanner *scanner)
{
    if (!scan_sees_name(scanner, 0)) {
        scan_unexpected(scanner, "a name");
        return "";
    }
    return token_value(scanner->tokens, scanner->at++, scanner->arena);
}

struct object_name scan_name(struct scanner *scanner)
{
    struct object_name name = {0};
    size_t first = scanner->at;

    for (;;) {
        bool omitted = name.parts && scan_sees(scanner, 0, ".");

        name.server = name.database;
        name.database = name.schema;
        name.schema = name.name;
        name.name = omitted ? NULL : scan_identifier(scanner);
        if (!scan_sees(scanner, 0, ".") || (name.name && scan_sees(scanner, 1, "*")))
            break;
        if (++name.parts == MAX_PARTS)
            scan_unexpected(scanner, "a name of at most four parts");
        scan_advance(scanner);
    }
    name.parts++;
    name.span = scan_span(scanner, first);
    return name;
}

struct object_name name_qualifier(struct object_name name)
{
    return (struct object_name){.database = name.server,
                                .schema = name.database,
                                .name = name.schema ? name.schema : "",
                                .parts = name.parts > 1 ? name.parts - 1 : 1,
                                .span = name.span};
}

/* Whether the engine could take `part` for a name that is spelled otherwise. */
static bool has_other_spelling(const struct scanner *scanner, const char *part)
{
    /* MySQL's way to name a table by its file. */
    static const char by_file[] = "#mysql50#";
    size_t length = part ? strlen(part) : 0;

    if (length && *part == '#' && strncasecmp(part, by_file, strlen(by_file)) == 0)
        return true;
    if (length && scanner->syntax->splits_quoted_names && strchr(part, '.'))
        return true;
    if (!scanner->syntax->collates_names)
        return false;
    for (size_t at = 0; at < length;) {
        uint32_t point = 0;

        at += text_decode(part + at, length - at, &point);
        if ((point < ' ' || point > '~') && !lex_is_plain_letter(point))
            return true;
    }
    /* T-SQL takes an empty or blank part for an omitted one. */
    return part && (!length || part[length - 1] == ' ');
}

static void check_spelling(struct scanner *scanner, const struct object_name *name)
{
    if (scanner->statement->kind == STATEMENT_REFUSED ||
        (!has_other_spelling(scanner, name->name) && !has_other_spelling(scanner, name->schema) &&
         !has_other_spelling(scanner, name->database)))
        return;
    statement_refuse(scanner->statement, REASON_UNCLASSIFIABLE, name->span.start,
                     "the engine may take this name for another one; write it with plain "
                     "letters, digits and signs, and without padding or a dot inside quotes");
    scanner->at = scanner->tokens->count;
}

struct table_ref *scan_add_table(struct scanner *scanner, struct object_name name,
                                 enum table_use use)
{
    struct statement *statement = scanner->statement;

    if (name.parts == 1 && scanner->home_schema) {
        struct object_name at_home = name;

        at_home.schema = scanner->home_schema;
        at_home.parts = 2;
        scan_add_table(scanner, at_home, use);
    }
    struct table_ref *table = ARENA_PUSH(scanner->arena, statement->tables, statement->table_count);

    *table = (struct table_ref){name, .written = use != USE_READ, .created = use == USE_CREATE,
                                .extent = name.span};
    check_spelling(scanner, &name);
    return table;
}

struct table_ref *scan_table(struct scanner *scanner, enum table_use use)
{
    return scan_add_table(scanner, scan_name(scanner), use);
}

void scan_place_table(struct scanner *scanner, size_t table, enum table_place place, size_t first)
{
    if (table == SIZE_MAX)
        return;
    scanner->statement->tables[table].place = place;
    scanner->statement->tables[table].extent = scan_span(scanner, first);
}

const char *scan_alias(struct scanner *scanner, size_t table)
{
    size_t first = scanner->at;

    scan_accept(scanner, "AS");
    const char *alias = scan_identifier(scanner);

    if (table != SIZE_MAX && !scanner->statement->tables[table].alias) {
        scanner->statement->tables[table].alias = alias;
        scanner->statement->tables[table].alias_span = scan_span(scanner, first);
    }
    return alias;
}

void scan_add_function(struct scanner *scanner, struct object_name name)
{
    struct statement *statement = scanner->statement;

    ARENA_PUSH(scanner->arena, statement->functions, statement->function_count)->name = name;
    check_spelling(scanner, &name);
}

bool scan_names_cte(const struct scanner *scanner, const struct object_name *name)
{
    return name->parts == 1 && ctes_have(scanner->ctes, name->name);
}

void scan_mark_written(struct scanner *scanner, size_t first)
{
    for (size_t i = first; i < scanner->statement->table_count; i++)
        scanner->statement->tables[i].written = true;
}
