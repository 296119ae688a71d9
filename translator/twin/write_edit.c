/* Edits a write's list of columns and its RETURNING, and puts in the check of its new rows. */
#include "policy/copy.h"
#include "policy/write_columns.h"
#include "translator/twin/sql.h"
#include "translator/twin/write_parts.h"

#include <string.h>

struct editing {
    struct host_request *request;
    const struct write_site *site;
    const struct twin *twin;
    const struct tokens *tokens;
    struct editor *editor;
};

static struct span span_of(const struct editing *editing, struct range range)
{
    return token_span(editing->tokens, range.first, range.last + 1);
}

static const char *text_of(const struct editing *editing, struct range range)
{
    struct span span = span_of(editing, range);

    return arena_copy(editing->editor->arena, editing->tokens->text + span.start, span.length);
}

static const char *quoted(const struct editing *editing, const char *name)
{
    return arena_quote(editing->editor->arena, name, twin_sql_of(editing->tokens->dialect)->quote);
}

static void append(const struct editing *editing, size_t token, const char *text)
{
    editor_insert(editing->editor, span_end(token_span(editing->tokens, token, token + 1)), text);
}

/* ---- The list of columns ---- */

static bool denies_columns(const struct twin *twin)
{
    for (size_t i = 0; i < twin->column_count; i++)
        if (twin->columns[i].mask == MASK_DENY)
            return true;
    return false;
}

/* PostgreSQL lets an INSERT without a list leave out its last columns. SIZE_MAX for all. */
static size_t given_width(const struct editing *editing)
{
    const struct write_site *site = editing->site;
    size_t first = site->rows.first, count = 0;

    if (editing->tokens->dialect != DIALECT_POSTGRES || site->statement->copy)
        return SIZE_MAX;
    if (token_is(editing->tokens, first, "VALUES")) {
        write_site_items(site, outline_inside(site->outline, first + 1), &count);
    } else if (token_is(editing->tokens, first, "SELECT")) {
        struct range item = outline_first_item(site->outline, first);

        do {
            if (token_is(editing->tokens, item.last, "*"))
                return SIZE_MAX;
            count++;
        } while (outline_next_item(site->outline, &item));
    }
    return count ? count : SIZE_MAX;
}

static void list_columns(const struct editing *editing)
{
    const struct write_site *site = editing->site;
    const struct copy *copy = site->statement->copy;
    size_t first = site->rows.first, width = given_width(editing);
    struct buf list = {0};

    if (token_in(editing->tokens, first, "DEFAULT SET") ||
        (token_in(editing->tokens, first, "VALUES VALUE") &&
         token_is(editing->tokens, first + 2, ")")))
        return;
    if (site->columns.last > site->columns.first + 1 || !denies_columns(editing->twin))
        return;
    for (size_t i = 0; i < editing->twin->column_count && width; i++) {
        const struct twin_column *column = &editing->twin->columns[i];

        if (!write_fills_unlisted(editing->tokens->dialect, column) ||
            (copy && copy->loads && column->column->generated))
            continue;
        buf_printf(&list, "%s%s", list.length ? ", " : " (", quoted(editing, column->column->name));
        width--;
    }
    buf_puts(&list, ") ");
    editor_replace(editing->editor, span_of(editing, site->columns),
                   arena_keep(editing->editor->arena, &list));
}

/* ---- MySQL's UPDATE ---- */

static void check_in_assignment(const struct editing *editing)
{
    const char *carrier = quoted(editing, editing->site->carrier);

    append(editing, editing->site->assignments.last,
           arena_printf(editing->editor->arena, ", %s = IF(%s, %s, NULL)", carrier,
                        editing->site->check, carrier));
}

/* ---- RETURNING ---- */

static const char *value_of(const struct editing *editing, const struct twin_column *column,
                            const char *reference)
{
    return twin_sql_value(editing->tokens->dialect, column, reference, editing->site->mask_key,
                          editing->editor->arena);
}

/* A subquery of one item has that item's name and type. */
static const char *check_closing(const struct editing *editing)
{
    return arena_printf(editing->editor->arena, " WHERE %s)", editing->site->check);
}

static void expand_star(const struct editing *editing, struct range star, bool checks)
{
    const char *qualifier = text_of(editing, (struct range){star.first, star.last - 1});
    struct buf list = {0};

    for (size_t i = 0; i < editing->twin->column_count; i++) {
        const struct twin_column *column = &editing->twin->columns[i];
        const char *name = quoted(editing, column->column->name);
        bool is_first = list.length == 0;

        if (!write_is_in_star(column))
            continue;
        buf_printf(&list, "%s%s AS %s%s",
                   !is_first ? ", "
                   : checks  ? "(SELECT "
                             : "",
                   value_of(editing, column,
                            arena_printf(editing->editor->arena, "%s%s", qualifier, name)),
                   name, is_first && checks ? check_closing(editing) : "");
    }
    editor_replace(editing->editor, span_of(editing, star),
                   arena_keep(editing->editor->arena, &list));
}

static void mask_column(const struct editing *editing, struct range item, struct returned returned)
{
    const char *value = value_of(editing, returned.column, text_of(editing, returned.expression));
    /* MariaDB keeps the client's spelling of the name. */
    const char *name = editing->tokens->dialect == DIALECT_MYSQL
                           ? write_site_name(editing->site, item.last)
                           : returned.column->column->name;

    if (returned.expression.last == item.last)
        value = arena_printf(editing->editor->arena, "%s AS %s", value, quoted(editing, name));
    editor_replace(editing->editor, span_of(editing, returned.expression), value);
}

static bool can_hold_check(const struct write_site *site, const struct twin *twin,
                           const struct host_facts *facts, struct range item)
{
    struct returned returned = write_columns_returned(site, twin, facts, item);

    return returned.form == RETURNS_ALL ||
           !token_is(&site->statement->tokens, returned.expression.last, "*");
}

bool write_can_check_returning(const struct write_site *site, const struct twin *twin,
                               const struct host_facts *facts)
{
    size_t count;
    const struct range *items = write_site_items(site, site->returning, &count);

    for (size_t i = 0; i < count; i++)
        if (can_hold_check(site, twin, facts, items[i]))
            return true;
    return false;
}

/* With `checks`, the first item that can hold the check gets it. */
static void edit_returning(const struct editing *editing, bool checks)
{
    const struct host_facts *facts = editing->request->facts;
    size_t count;
    const struct range *items = write_site_items(editing->site, editing->site->returning, &count);

    for (size_t i = 0; i < count; i++) {
        struct returned returned =
            write_columns_returned(editing->site, editing->twin, facts, items[i]);
        bool holds = checks && can_hold_check(editing->site, editing->twin, facts, items[i]);

        if (returned.form == RETURNS_ALL && (holds || editing->twin->hides_columns))
            expand_star(editing, returned.expression, holds);
        else if (holds)
            editor_wrap(editing->editor, span_of(editing, items[i]), "(SELECT ",
                        check_closing(editing));
        if (returned.form == RETURNS_COLUMN && returned.column->mask != MASK_NONE)
            mask_column(editing, items[i], returned);
        checks = checks && !holds;
    }
}

/* As a last column, which the adapter leaves out. PostgreSQL's rows pass through whole, so there it
 * is added only if there is no other. */
static void add_check_column(const struct editing *editing)
{
    const struct write_site *site = editing->site;
    bool returns = !range_is_empty(site->returning);
    size_t last = returns                     ? site->returning.last
                  : site->verb == VERB_UPDATE ? site->where.last
                                              : site->end - 1;

    append(editing, last,
           arena_printf(editing->editor->arena, returns ? ", %s" : " RETURNING %s", site->check));
    editing->request->has_check_column |= site->is_outermost;
}

static void edit_target(const struct editing *editing, bool *has_where)
{
    const struct write_site *site = editing->site;
    bool is_postgres = editing->tokens->dialect == DIALECT_POSTGRES;
    /* A write that is only described needs no check, but PostgreSQL keeps its plan by its text. */
    bool checks = site->check && (is_postgres || editing->request->max_rows);
    bool checks_in_item = checks && is_postgres && !range_is_empty(site->returning);

    if (site->check_place == CHECK_IN_VALUE)
        write_values_edit(editing->request, site, editing->editor);
    else if (editing->twin && site->verb == VERB_INSERT)
        list_columns(editing);
    if (site->check && site->check_place == CHECK_IN_ASSIGNMENT)
        check_in_assignment(editing);
    if (site->verb != VERB_INSERT && (site->filter || site->cascades)) {
        write_where_edit(editing->request, site, site->is_joined && *has_where, editing->editor);
        *has_where = true;
    }
    if (editing->twin)
        edit_returning(editing, checks_in_item);
    if (checks && !checks_in_item && site->check_place == CHECK_IN_RETURNING)
        add_check_column(editing);
}

void twin_writes_edit(struct host_request *request, struct editor *editor)
{
    const struct statement *statement = request->statement;
    bool has_where = false;

    for (size_t i = 0; request->facts->relations && i < statement->table_count; i++) {
        const struct relation_fact *fact = &request->facts->relations[i];

        if (fact->write && fact->write->is_clear)
            edit_target(
                &(struct editing){request, fact->write, fact->twin, &statement->tokens, editor},
                &has_where);
    }
}
