/* Replaces each reference to a table with a subquery of its twin, and mends what that would break.
 */
#include "base/text.h"
#include "translator/twin/conditions.h"
#include "translator/twin/grouping.h"
#include "translator/twin/sql.h"
#include "translator/twin/twins.h"

#include <string.h>
#include <strings.h>

#define SELECT_OPTIONS                                                                             \
    "ALL DISTINCT DISTINCTROW HIGH_PRIORITY STRAIGHT_JOIN SQL_SMALL_RESULT SQL_BIG_RESULT "        \
    "SQL_BUFFER_RESULT SQL_CACHE SQL_NO_CACHE SQL_CALC_FOUND_ROWS"
#define INTERVAL_UNITS                                                                             \
    "MICROSECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR SECOND_MICROSECOND "               \
    "MINUTE_MICROSECOND MINUTE_SECOND HOUR_MICROSECOND HOUR_SECOND HOUR_MINUTE DAY_MICROSECOND "   \
    "DAY_SECOND DAY_MINUTE DAY_HOUR YEAR_MONTH"

enum { MYSQL_MOST_JOINED = 64 };

struct editing {
    struct host_request *request;
    const struct statement *statement;
    const struct tokens *tokens;
    const struct twin_sql *sql;
    struct outline outline;
    struct editor *editor;
    bool is_mariadb;
    bool needs_fences; /* around filters */
    bool fences_all;   /* on MySQL or MariaDB, which would merge the twins wrongly */
    bool has_fence;
    bool is_flat;        /* on MySQL: one SELECT, with no groups and no NATURAL join */
    bool groups;         /* on PostgreSQL, with GROUP BY */
    bool *edited;        /* for each token */
    const char *locking; /* the last answer of locking_of */
    size_t locking_query;
};

static const struct twin *twin_read_at(const struct editing *editing, size_t at)
{
    const struct table_ref *table = &editing->statement->tables[at];
    const struct relation_fact *fact = &editing->request->facts->relations[at];

    if (strcmp(editing->statement->tag, "LOCK TABLE") == 0)
        return NULL;
    /* Of the tables that MySQL joins in a write, those that do not change are read. */
    return fact->write || (table->written && table->place != PLACE_TARGET) ? NULL : fact->twin;
}

static const char *text_of(const struct editing *editing, struct span span)
{
    return arena_copy(editing->editor->arena, editing->statement->text + span.start, span.length);
}

static const char *quoted(const struct editing *editing, const char *name)
{
    return arena_quote(editing->editor->arena, name, editing->sql->quote);
}

/* PostgreSQL's planner looks through a fence at a column's statistics, and tries the client's
 * operator on the values there, hidden rows' too. LIKE, for one, can fail on them. */
static bool needs_veil(const struct editing *editing, const struct twin *twin, size_t at)
{
    enum column_kind kind = twin->columns[at].column->kind;

    return editing->tokens->dialect == DIALECT_POSTGRES && editing->needs_fences &&
           twin->condition && twin->columns[at].mask == MASK_NONE &&
           (kind == COLUMN_TEXT || kind == COLUMN_OTHER);
}

static const char *select_list(const struct editing *editing, const struct relation_fact *fact)
{
    const struct string_list *system = &fact->use->system_columns;
    struct buf list = {0};

    for (size_t i = 0; i < fact->twin->column_count; i++) {
        const char *item = fact->twin->columns[i].item;

        if (!fact->use->needed[i])
            continue;
        buf_puts(&list, list.length ? ", " : "");
        if (needs_veil(editing, fact->twin, i))
            buf_printf(&list, "COALESCE(%s, %s) AS ", item, item);
        buf_puts(&list, item);
    }
    for (size_t i = 0; i < system->count; i++)
        buf_printf(&list, "%s%s AS %s", list.length ? ", " : "", system->items[i],
                   system->items[i]);
    if (!list.length && editing->tokens->dialect != DIALECT_POSTGRES)
        buf_puts(&list, "1");
    return arena_keep(editing->editor->arena, &list);
}

/* MySQL's locking clause does not reach into a subquery, so the subquery gets it too. */
static const char *locking_of(struct editing *editing, size_t query)
{
    const struct tokens *tokens = editing->tokens;
    const char *mode = "", *wait = "";

    if (tokens->dialect != DIALECT_MYSQL || query == NO_TOKEN)
        return "";
    if (editing->locking && editing->locking_query == query)
        return editing->locking;
    for (size_t at = query; at < tokens->count && !token_in(tokens, at, ") UNION INTERSECT EXCEPT");
         at = token_next(tokens, at)) {
        if (token_is(tokens, at, "UPDATE") && token_is(tokens, at - 1, "FOR"))
            mode = " FOR UPDATE";
        else if (token_is(tokens, at, "SHARE") && token_in(tokens, at - 1, "FOR IN") && !*mode)
            mode = token_is(tokens, at - 1, "FOR") ? " FOR SHARE" : " LOCK IN SHARE MODE";
        else if (*mode && token_in(tokens, at, "NOWAIT SKIP WAIT"))
            wait =
                text_of(editing, token_span(tokens, at, at + 1 + !token_is(tokens, at, "NOWAIT")));
    }
    editing->locking_query = query;
    editing->locking = arena_printf(editing->editor->arena, "%s %s", mode, wait);
    return editing->locking;
}

static bool reads_mask(const struct relation_fact *fact)
{
    for (size_t i = 0; i < fact->twin->column_count; i++)
        if (fact->twin->columns[i].mask != MASK_NONE && fact->use->needed[i])
            return true;
    return false;
}

/* Whether a masked column's name stands anywhere after the select list. */
static bool tests_mask(const struct editing *editing, const struct twin *twin)
{
    const struct tokens *tokens = editing->tokens;
    bool is_past_list = false;

    for (size_t at = 0; at < tokens->count; at++) {
        is_past_list |= editing->outline.nodes[at].clause == at && token_is(tokens, at, "FROM");
        if (!is_past_list || !outline_is_name(tokens, at))
            continue;
        const struct twin_column *column =
            twin_column(twin, token_value(tokens, at, editing->editor->arena));

        if (column && column->mask != MASK_NONE)
            return true;
    }
    return false;
}

/*
 * MySQL and MariaDB merge a subquery by sharing one expression among a column's uses. MySQL then
 * overwrites a mask that it has cached for a condition, and MariaDB loses a grouped mask's name and
 * type. Behind a fence, a mask is a stored column.
 */
static bool is_fenced(const struct editing *editing, const struct relation_fact *fact)
{
    if (editing->fences_all || (fact->twin->condition && editing->needs_fences))
        return true;
    return editing->tokens->dialect == DIALECT_MYSQL && reads_mask(fact) &&
           (!editing->is_flat || tests_mask(editing, fact->twin));
}

/* What follows the table inside its subquery. */
static const char *rows_of(struct editing *editing, size_t at, bool has_fence)
{
    const struct table_ref *table = &editing->statement->tables[at];
    const struct relation_fact *fact = &editing->request->facts->relations[at];
    const struct twin *twin = fact->twin;
    size_t last = token_at(editing->tokens, span_end(table->extent)) - 1;
    /* SQLite takes one hint. */
    bool has_hint = token_is(editing->tokens, last, "INDEXED") ||
                    (token_is(editing->tokens, last - 1, "BY") &&
                     token_is(editing->tokens, last - 2, "INDEXED"));
    struct buf rows = {0};

    if (twin->hint && !has_hint)
        buf_puts(&rows, twin->hint);
    if (twin->condition)
        buf_printf(&rows, " WHERE %s", twin->condition);
    if (twin->uncovering)
        buf_printf(&rows, " %s %s", twin->condition ? "AND" : "WHERE", twin->uncovering);
    if (has_fence) {
        buf_puts(&rows, twin->condition || twin->uncovering ? "" : " WHERE 1");
        buf_puts(&rows, conditions_to_copy(editing->request, &editing->outline, at));
        buf_puts(&rows, editing->sql->fence);
    }
    buf_puts(&rows, locking_of(editing, fact->use->query));
    return arena_keep(editing->editor->arena, &rows);
}

/* In FROM (t), MySQL takes no subquery with an alias, and SQLite forgets the alias. */
static void drop_brackets(const struct editing *editing, const struct table_ref *table)
{
    const struct tokens *tokens = editing->tokens;
    size_t first = token_at(tokens, table->extent.start);
    size_t end = token_at(tokens, span_end(table->extent));

    while (table->place == PLACE_FROM && token_is(tokens, --first, "(") &&
           token_is(tokens, end++, ")") && !outline_is_source_alias(&editing->outline, end)) {
        editor_replace(editing->editor, token_span(tokens, first, first + 1), " ");
        editor_replace(editing->editor, token_span(tokens, end - 1, end), " ");
    }
}

/* The client's own words for the table stay inside, with ONLY, index hints and TABLESAMPLE. */
static void replace_table(struct editing *editing, size_t at)
{
    /* MySQL names a column after the first 255 characters of its text. Should keep_column_names
     * miss one, these hold nothing of the subquery. */
    enum { MYSQL_NAME_CHARACTERS = 256 };
    const struct table_ref *table = &editing->statement->tables[at];
    const struct relation_fact *fact = &editing->request->facts->relations[at];
    struct arena *arena = editing->editor->arena;
    size_t first = token_at(editing->tokens, table->extent.start);
    bool pads = editing->tokens->dialect == DIALECT_MYSQL &&
                editing->outline.nodes[first].parent != NO_TOKEN;
    bool has_fence = is_fenced(editing, fact);
    const char *rows = rows_of(editing, at, has_fence), *alias = "";

    editing->has_fence |= has_fence;
    if (table->alias_span.length) {
        alias = text_of(editing, table->alias_span);
        editor_replace(editing->editor, table->alias_span, "");
    } else if (table->place != PLACE_IN) {
        alias = arena_printf(arena, "AS %s", quoted(editing, table->name.name));
    }
    if (table->place == PLACE_TABLE)
        editor_replace(editing->editor, token_span(editing->tokens, first - 1, first),
                       "SELECT * FROM");
    /* MySQL 8.4 drops the WHERE of x IN (SELECT ...) if its one table is a subquery with LIMIT.
     * MariaDB must not get that join, which it would merge. */
    bool joins = pads && has_fence && !editing->is_mariadb;

    editor_wrap(editing->editor, table->extent,
                arena_printf(arena, "(SELECT %*s%s%s FROM ", pads ? MYSQL_NAME_CHARACTERS : 0, "",
                             joins ? "levee_rows.* FROM (SELECT " : "", select_list(editing, fact)),
                arena_printf(arena, "%s%s) %s", rows,
                             joins ? ") levee_rows JOIN (SELECT 1) levee_one" : "", alias));
    editing->edited[first] = true;
    drop_brackets(editing, table);
    uses_edit(table, fact, &editing->outline, editing->editor);
    if (editing->groups)
        grouping_edit(table, fact, &editing->outline, editing->editor);
}

/* Whether schema.name, from token `at` on, is a table that is read without an alias. */
static bool names_replaced_table(const struct editing *editing, size_t at)
{
    const char *schema = token_value(editing->tokens, at, editing->editor->arena);
    const char *name = token_value(editing->tokens, at + 2, editing->editor->arena);
    int (*compare)(const char *, const char *) =
        editing->tokens->dialect == DIALECT_SQLITE ? strcasecmp : strcmp;

    for (size_t i = 0; i < editing->statement->table_count; i++) {
        const struct twin *twin = twin_read_at(editing, i);

        if (twin && !editing->statement->tables[i].alias && compare(twin->name.name, name) == 0 &&
            compare(twin->name.schema, schema) == 0)
            return true;
    }
    return false;
}

/* A subquery has no schema, so schema.table.column loses its first part. */
static void drop_schemas(struct editing *editing)
{
    const struct tokens *tokens = editing->tokens;

    for (size_t at = 1; at + 4 < tokens->count; at++) {
        if (!token_is(tokens, at + 1, ".") || !token_is(tokens, at + 3, ".") ||
            token_is(tokens, at - 1, ".") || token_in(tokens, at + 5, ". (") ||
            outline_starts_source(&editing->outline, at) || !names_replaced_table(editing, at))
            continue;
        editor_replace(editing->editor, token_span(tokens, at, at + 2), "");
        editing->edited[at] = true;
    }
}

/* Whether the SELECT at `select` is in brackets that follow one of `words`. */
static bool is_subquery_of(const struct editing *editing, size_t select, const char *words)
{
    size_t open = editing->outline.nodes[select].parent;

    while (open != NO_TOKEN && token_is(editing->tokens, open - 1, "("))
        open--;
    return open != NO_TOKEN && token_in(editing->tokens, open - 1, words);
}

static bool reads_masks(const struct editing *editing)
{
    for (size_t i = 0; i < editing->statement->table_count; i++)
        if (twin_read_at(editing, i) && reads_mask(&editing->request->facts->relations[i]))
            return true;
    return false;
}

/* Where MySQL 8.4 turns IN or EXISTS into a join, it can forget an equality of two masks. A hint
 * against the faulty plan alone is not obeyed. To MariaDB 10 the hint is a comment. */
static void avoid_semijoins(struct editing *editing)
{
    const struct tokens *tokens = editing->tokens;

    for (size_t at = 1; at < tokens->count; at++) {
        if (!token_is(tokens, at, "SELECT") ||
            !is_subquery_of(editing, at, "IN ANY SOME ALL EXISTS"))
            continue;
        editor_wrap(editing->editor, token_span(tokens, at, at + 1), "", " /*+ NO_SEMIJOIN() */");
        editing->edited[at] = true;
    }
}

/* Whether the SELECT at `select` gives the values of IN, ANY or ALL, and could read a twin. */
static bool lists_twin_values(const struct editing *editing, size_t select, bool has_ctes)
{
    const struct outline *outline = &editing->outline;

    if (!is_subquery_of(editing, select, "IN ANY SOME ALL"))
        return false;
    struct range inside = outline_inside(outline, outline->nodes[select].parent);
    bool reads_twin = has_ctes;

    for (size_t at = inside.first; at <= inside.last && !reads_twin; at++)
        reads_twin = editing->edited[at];
    return reads_twin && !outline_find(outline, inside, "HAVING");
}

/* For x NOT IN (SELECT a FROM fenced WHERE b), MySQL 8.4 may look x up in an index that it makes on
 * the fenced rows, and then forgets to test b. It makes no index on an expression. A * is left
 * alone, since the join in replace_table keeps that condition too. */
static void avoid_lookups(struct editing *editing)
{
    const struct tokens *tokens = editing->tokens;
    bool has_ctes = tokens_mention(editing->outline.tokens, "WITH");

    for (size_t at = 1; at < tokens->count; at++) {
        if (!token_is(tokens, at, "SELECT") || !lists_twin_values(editing, at, has_ctes))
            continue;
        struct range item = outline_first_item(&editing->outline, at);

        do {
            struct range column = item;

            outline_take_alias(&editing->outline, &column);
            while (token_is(tokens, column.first, "(") &&
                   token_next(tokens, column.first) == column.last + 1)
                column = outline_inside(&editing->outline, column.first);
            if (!outline_is_name(tokens, column.first) ||
                outline_name_end(&editing->outline, column.first) != column.last)
                continue;
            editor_wrap(editing->editor, token_span(tokens, column.first, column.last + 1),
                        "COALESCE(", ")");
            editing->edited[column.first] = true;
        } while (outline_next_item(&editing->outline, &item));
    }
}

/* Where it is in doubt, an item has no alias: a second one is an error, and shows nothing. */
static bool has_alias(const struct editing *editing, struct range item)
{
    const struct tokens *tokens = editing->tokens;
    struct range expression = item;

    if (item.first < item.last && token_is(tokens, item.last - 1, "AS"))
        return true;
    if (tokens->items[item.last].kind == TOKEN_STRING)
        return token_in(tokens, item.last - 1, ") END");
    if (token_in(tokens, item.last - 1, "MATCH XOR RLIKE BINARY") ||
        (tokens->dialect == DIALECT_MYSQL && outline_find(&editing->outline, item, "INTERVAL") &&
         token_in(tokens, item.last, INTERVAL_UNITS) &&
         !token_in(tokens, item.last - 1, INTERVAL_UNITS)))
        return false;
    return outline_take_alias(&editing->outline, &expression);
}

/* As the engine would have it: with its own parameter markers, and cut to its length. */
static const char *name_of(const struct editing *editing, struct range item)
{
    enum { MYSQL_NAME_BYTES = 255 };
    const struct tokens *tokens = editing->tokens;
    size_t from = tokens->items[item.first].start;
    struct buf name = {0};

    for (size_t at = item.first; at <= item.last; at++) {
        const struct token *token = &tokens->items[at];
        bool is_marker = token->kind == TOKEN_PARAMETER;
        size_t end = token->start + (is_marker ? 0 : token->length);

        buf_put(&name, tokens->text + from, end - from);
        buf_puts(&name, is_marker ? "?" : "");
        from = is_marker && editing->sql->numbers_markers ? end + 1 : token->start + token->length;
    }
    buf_put(&name, tokens->text + from,
            span_end(token_span(tokens, item.last, item.last + 1)) - from);
    if (tokens->dialect == DIALECT_MYSQL && name.length > MYSQL_NAME_BYTES)
        name.length = text_valid_prefix(name.data, MYSQL_NAME_BYTES);
    return quoted(editing, arena_keep(editing->editor->arena, &name));
}

/* Whether the column `item` of the SELECT at `select` can come from the statement's table `at`. */
static bool may_come_from(const struct editing *editing, size_t select, struct range item,
                          size_t at)
{
    if (editing->request->facts->relations[at].use->query != select)
        return false;
    return item.first == item.last ||
           strcasecmp(token_value(editing->tokens, item.last - 2, editing->editor->arena),
                      uses_label(&editing->statement->tables[at])) == 0;
}

/* MariaDB names a table's column as the client spelled it, but a subquery's as the subquery did. */
static void keep_spelling(const struct editing *editing, size_t select, struct range item)
{
    if (editing->tokens->dialect != DIALECT_MYSQL || !outline_is_name(editing->tokens, item.last) ||
        outline_name_end(&editing->outline, item.first) != item.last)
        return;
    const char *name = token_value(editing->tokens, item.last, editing->editor->arena);

    for (size_t i = 0; i < editing->statement->table_count && i < MYSQL_MOST_JOINED; i++) {
        const struct twin *twin = twin_read_at(editing, i);
        const struct twin_column *column = twin ? twin_column(twin, name) : NULL;

        if (!column || column->mask == MASK_DENY || strcmp(column->column->name, name) == 0 ||
            !may_come_from(editing, select, item, i))
            continue;
        /* An insertion, since it must stand outside what avoid_lookups has put around it. */
        editor_insert(editing->editor,
                      span_end(token_span(editing->tokens, item.first, item.last + 1)),
                      arena_printf(editing->editor->arena, " AS %s", quoted(editing, name)));
        return;
    }
}

/* A column that is named after its text would show the subquery, with the filter and the key. */
static void keep_column_names(struct editing *editing)
{
    const struct tokens *tokens = editing->tokens;
    size_t *edits_before =
        arena_array(editing->editor->arena, tokens->count + 1, sizeof *edits_before);

    for (size_t at = 0; at < tokens->count; at++)
        edits_before[at + 1] = edits_before[at] + editing->edited[at];
    for (size_t at = 0; at < tokens->count; at++) {
        if (editing->outline.nodes[at].clause != at || !token_in(tokens, at, "SELECT RETURNING"))
            continue;
        struct range item = outline_first_item(&editing->outline, at);

        while (tokens->dialect == DIALECT_MYSQL && token_in(tokens, item.first, SELECT_OPTIONS))
            item.first++;
        do {
            if (token_is(tokens, at, "SELECT"))
                keep_spelling(editing, at, item);
            /* A column keeps its own name, and a * has none. */
            if (item.first > item.last || edits_before[item.last + 1] == edits_before[item.first] ||
                outline_name_end(&editing->outline, item.first) == item.last ||
                token_is(tokens, item.last, "*") || has_alias(editing, item))
                continue;
            editor_wrap(editing->editor, token_span(tokens, item.first, item.last + 1), "",
                        arena_printf(editing->editor->arena, " AS %s", name_of(editing, item)));
        } while (outline_next_item(&editing->outline, &item));
    }
}

/* A fence holds copies of the client's constants. A prepared statement reads a filter's strings
 * once, so 'now' would stand still, and the cost of a filter's subquery is watched by no one. */
static bool is_steady(const struct editing *editing)
{
    for (size_t i = 0; i < editing->statement->table_count; i++) {
        const struct twin *twin = twin_read_at(editing, i);

        if (!twin || !twin->condition)
            continue;
        if (editing->needs_fences || strpbrk(twin->condition, "'$") ||
            twin->filter_tables.count > twin->filters.count)
            return false;
    }
    return true;
}

static bool is_flat(const struct editing *editing)
{
    for (size_t at = 1; at < editing->tokens->count; at++)
        if (token_in(editing->tokens, at, "SELECT TABLE GROUP HAVING NATURAL"))
            return false;
    return token_is(editing->tokens, 0, "SELECT") &&
           editing->statement->table_count <= MYSQL_MOST_JOINED;
}

void twins_edit(struct host_request *request, struct editor *editor)
{
    const struct statement *statement = request->statement;
    const struct tokens *tokens = &statement->tokens;
    struct editing editing = {
        request,
        statement,
        tokens,
        twin_sql_of(tokens->dialect),
        outline_read(tokens, editor->arena),
        editor,
        .edited = arena_array(editor->arena, tokens->count + 1, sizeof *editing.edited)};
    size_t edits_before = editor->count;

    editing.groups =
        tokens->dialect == DIALECT_POSTGRES && tokens_mention(editing.outline.tokens, "GROUP");
    editing.is_flat = tokens->dialect == DIALECT_MYSQL && is_flat(&editing);
    editing.is_mariadb =
        tokens->dialect == DIALECT_MYSQL && !(request->facts->modes & MODE_SETTING_HINTS);
    editing.fences_all = tokens->dialect == DIALECT_MYSQL &&
                         conditions_forbid_merging(&editing.outline, editing.is_mariadb);
    editing.needs_fences = !conditions_are_harmless(request, &editing.outline);
    for (size_t i = 0; i < statement->table_count; i++)
        if (twin_read_at(&editing, i))
            replace_table(&editing, i);
    drop_schemas(&editing);
    /* MariaDB, which has no such hints, does not have that fault. */
    if (editing.has_fence && (request->facts->modes & MODE_SETTING_HINTS))
        avoid_lookups(&editing);
    if (tokens->dialect == DIALECT_MYSQL && reads_masks(&editing))
        avoid_semijoins(&editing);
    if (editing.sql->names_by_text)
        keep_column_names(&editing);
    if (is_steady(&editing))
        request->steady_edits = editor->count - edits_before;
}
