/* Goes by names alone. A column too many costs a little time, and one too few gives an error. */
#include "translator/twin/uses.h"

#include "base/text.h"
#include "policy/name_counts.h"
#include "translator/twin/sql.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* The ways in which a statement has a name. Each is a key of its own in mentions.names. */
enum mention {
    MENTION_COLUMN = 'c',    /* after a qualifier, or bare */
    MENTION_QUALIFIER = 'q', /* counts the different names that follow it */
    MENTION_IN_QUERY = 's',  /* a bare * or system column, in a certain SELECT */
    MENTION_DEFINED = 'd',   /* an alias, or a table's own column with a system column's name */
};

struct mentions {
    const struct statement *statement;
    const struct tokens *tokens;
    struct outline outline;
    struct arena *arena;
    struct name_counts names;
    uint32_t *queries; /* for each token, the SELECT that it belongs to */
};

static const struct system_column {
    enum dialect dialect;
    const char *name;
    enum { SYSTEM_HARMLESS, SYSTEM_KEY, SYSTEM_STORAGE } tells;
} system_columns[] = {
    {DIALECT_POSTGRES, "tableoid"},
    {DIALECT_POSTGRES, "ctid", SYSTEM_STORAGE},
    {DIALECT_POSTGRES, "xmin", SYSTEM_STORAGE},
    {DIALECT_POSTGRES, "xmax", SYSTEM_STORAGE},
    {DIALECT_POSTGRES, "cmin", SYSTEM_STORAGE},
    {DIALECT_POSTGRES, "cmax", SYSTEM_STORAGE},
    {DIALECT_MYSQL, "_rowid", SYSTEM_KEY},
    {DIALECT_SQLITE, "rowid", SYSTEM_KEY},
    {DIALECT_SQLITE, "_rowid_", SYSTEM_KEY},
    {DIALECT_SQLITE, "oid", SYSTEM_KEY},
};

const char *uses_label(const struct table_ref *table)
{
    return table->alias ? table->alias : table->name.name;
}

bool uses_rename_columns(const struct tokens *tokens, const struct table_ref *table)
{
    return table->alias_span.length && tokens->text[span_end(table->alias_span) - 1] == ')';
}

static unsigned *counter(struct mentions *mentions, enum mention kind, const char *scope,
                         const char *name)
{
    /* A short statement makes a hundred of these keys, and printf would double its cost. */
    char *key = arena_alloc(mentions->arena, strlen(scope) + strlen(name) + sizeof "k\n");

    key[0] = (char)kind;
    char *end = stpcpy(key + 1, scope);

    *end = '\n';
    memcpy(end + 1, name, strlen(name) + 1);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name_counter(&mentions->names, key, mentions->arena);
}

static unsigned *counter_in_query(struct mentions *mentions, size_t query, const char *name)
{
    uint32_t token = (uint32_t)query;
    char digits[2 * sizeof token + 1];

    text_hex(digits, &token, sizeof token);
    return counter(mentions, MENTION_IN_QUERY, digits, name);
}

static bool is_system_name(enum dialect dialect, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(system_columns); i++)
        if (system_columns[i].dialect == dialect && strcasecmp(system_columns[i].name, name) == 0)
            return true;
    return false;
}

/* Not that of count(*), and no multiplication. */
static bool is_star(const struct tokens *tokens, size_t at)
{
    return token_is(tokens, at, "*") && !token_is(tokens, at - 1, "(") &&
           (token_is(tokens, at - 1, ".") || token_in(tokens, at + 1, ", ) FROM INTO") ||
            at + 1 == tokens->count);
}

static void note_token(struct mentions *mentions, size_t at)
{
    const struct tokens *tokens = mentions->tokens;
    bool is_qualified = at > 1 && token_is(tokens, at - 1, ".");
    bool is_star_token = is_star(tokens, at);
    /* SQLite takes a string for a name where it expects one. */
    bool is_name = outline_is_name(tokens, at) ||
                   (tokens->dialect == DIALECT_SQLITE && tokens->items[at].kind == TOKEN_STRING &&
                    token_in(tokens, at - 1, ". ( ,"));

    if ((!is_name && !is_star_token) || token_is(tokens, at + 1, "."))
        return;
    const char *name = token_value(tokens, at, mentions->arena);
    const char *qualifier = is_qualified ? token_value(tokens, at - 2, mentions->arena) : "";

    if (token_is(tokens, at - 1, "AS")) {
        ++*counter(mentions, MENTION_DEFINED, "AS", name);
        return;
    }
    bool is_new = (*counter(mentions, MENTION_COLUMN, qualifier, name))++ == 0;

    if (is_qualified && is_new)
        ++*counter(mentions, MENTION_QUALIFIER, qualifier, "");
    if (!is_qualified && (is_star_token || is_system_name(tokens->dialect, name)))
        ++*counter_in_query(mentions, mentions->queries[at], name);
}

static void mark(const struct tokens *tokens, struct span span, bool *marks)
{
    for (size_t at = token_at(tokens, span.start);
         at < tokens->count && tokens->items[at].start < span_end(span); at++)
        marks[at] = true;
}

static void read_mentions(struct mentions *mentions, const struct relation_fact *relations)
{
    const struct statement *statement = mentions->statement;
    const struct tokens *tokens = mentions->tokens;
    bool *declares = arena_array(mentions->arena, tokens->count + 1, sizeof *declares);
    uint32_t query = NO_TOKEN;

    for (size_t i = 0; i < statement->table_count; i++) {
        if (statement->tables[i].place == PLACE_OTHER)
            continue;
        mark(tokens, statement->tables[i].name.span, declares);
        mark(tokens, statement->tables[i].alias_span, declares);
        for (size_t j = 0; j < relations[i].column_count; j++)
            if (is_system_name(tokens->dialect, relations[i].columns[j].name) &&
                !(relations[i].twin && relations[i].twin->columns[j].mask == MASK_DENY))
                ++*counter(mentions, MENTION_DEFINED, "", relations[i].columns[j].name);
    }
    mentions->queries = arena_array(mentions->arena, tokens->count + 1, sizeof *mentions->queries);
    for (uint32_t at = 0; at < tokens->count; at++) {
        if (tokens->items[at].partner < at)
            query = mentions->queries[tokens->items[at].partner];
        else if (mentions->outline.nodes[at].clause == at && token_is(tokens, at, "SELECT"))
            query = at;
        mentions->queries[at] = query;
        if (!declares[at])
            note_token(mentions, at);
    }
}

/* MySQL folds the case of other letters too, by rules of its own. */
static bool is_ascii(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text;
}

static bool is_starred(struct mentions *mentions, const struct table_ref *table, size_t query)
{
    return *counter_in_query(mentions, query, "*") ||
           *counter(mentions, MENTION_COLUMN, uses_label(table), "*");
}

/* Whether its columns are reached by their places, or through the alias of a join around it. */
static bool is_used_unnamed(struct mentions *mentions, const struct table_ref *table, size_t query)
{
    size_t first = token_at(mentions->tokens, table->extent.start);

    return table->place != PLACE_FROM || uses_rename_columns(mentions->tokens, table) ||
           *counter(mentions, MENTION_COLUMN, "", "NATURAL") ||
           (query != NO_TOKEN &&
            mentions->outline.nodes[first].parent != mentions->outline.nodes[query].parent);
}

/* Returns how many of them follow the table's label. */
static unsigned find_columns(struct mentions *mentions, const char *label, const struct twin *twin,
                             struct twin_use *use)
{
    bool folds = mentions->tokens->dialect == DIALECT_MYSQL;
    unsigned qualified = 0;

    for (size_t i = 0; i < twin->column_count; i++) {
        const struct schema_column *column = twin->columns[i].column;

        if (twin->columns[i].mask == MASK_DENY)
            continue;
        bool follows_label = *counter(mentions, MENTION_COLUMN, label, column->name) > 0;

        qualified += follows_label;
        use->needed[i] = follows_label || *counter(mentions, MENTION_COLUMN, "", column->name) ||
                         (folds && !(is_ascii(label) && is_ascii(column->name)));
        use->outgrows_star |= use->needed[i] && column->is_invisible;
    }
    return qualified;
}

/* The column that rowid is another name for, or NULL. */
static const struct twin_column *integer_key(const struct twin *twin, enum dialect dialect)
{
    const struct twin_column *key = NULL;

    for (size_t i = 0; i < twin->column_count; i++) {
        if (twin->columns[i].column->in_key && key)
            return NULL;
        if (twin->columns[i].column->in_key)
            key = &twin->columns[i];
    }
    if (key && dialect == DIALECT_SQLITE && strcasecmp(key->column->host_type, "INTEGER") != 0)
        return NULL;
    return key;
}

/* Returns a fault, or NULL. Those that follow the table's label are added to `*qualified`. */
static const char *find_system_columns(struct mentions *mentions, const char *label,
                                       const struct twin *twin, struct twin_use *use,
                                       unsigned *qualified)
{
    enum dialect dialect = mentions->tokens->dialect;

    for (size_t i = 0; i < COUNT_OF(system_columns); i++) {
        const char *name = system_columns[i].name;

        if (system_columns[i].dialect != dialect)
            continue;
        bool follows_label = *counter(mentions, MENTION_COLUMN, label, name) > 0;
        bool is_bare = *counter_in_query(mentions, use->query, name) > 0 &&
                       *counter(mentions, MENTION_DEFINED, "", name) == 0;

        if ((!follows_label && !is_bare) || twin_column(twin, name))
            continue;
        const struct twin_column *key = integer_key(twin, dialect);
        bool tells = system_columns[i].tells == SYSTEM_STORAGE ||
                     (system_columns[i].tells == SYSTEM_KEY && key && key->mask != MASK_NONE);

        if (tells && (follows_label || !*counter(mentions, MENTION_DEFINED, "AS", name)))
            return arena_printf(mentions->arena, "and %s would tell of them; leave it out", name);
        if (tells)
            continue;
        *ARENA_PUSH(mentions->arena, use->system_columns.items, use->system_columns.count) = name;
        use->outgrows_star = true;
        *qualified += follows_label;
    }
    return NULL;
}

static bool is_only_source(const struct outline *outline, const struct table_ref *table)
{
    const struct tokens *tokens = outline->tokens;
    size_t after = token_at(tokens, span_end(table->extent));

    return token_is(tokens, token_at(tokens, table->extent.start) - 1, "FROM") &&
           (after == tokens->count || token_is(tokens, after, ")") ||
            outline->nodes[after].clause == after);
}

/* Clauses that the engine applies to the table as it is stored. */
static const char *clause_fault(struct mentions *mentions, const struct table_ref *table,
                                const struct twin *twin)
{
    const struct tokens *tokens = mentions->tokens;
    bool on_mysql = tokens->dialect == DIALECT_MYSQL;

    for (size_t at = token_at(tokens, span_end(table->name.span));
         at < tokens->count && tokens->items[at].start < span_end(table->extent); at++) {
        if (on_mysql && token_is(tokens, at, "SYSTEM_TIME"))
            return "and FOR SYSTEM_TIME would tell when they changed; leave it out";
        for (size_t i = 0; token_in(tokens, at - 1, "( , BY") && i < twin->telling_indexes.count;
             i++)
            if (!strcasecmp(twin->telling_indexes.items[i],
                            token_value(tokens, at, mentions->arena)))
                return "and that index would sort by them; leave the hint out";
    }
    if (on_mysql && twin->filters.count && *counter(mentions, MENTION_COLUMN, "", "AGAINST") &&
        *counter(mentions, MENTION_COLUMN, "", "MATCH"))
        return "and they would count in the relevance that MATCH gives; use LIKE or REGEXP";
    if (on_mysql && twin->filters.count && *counter(mentions, MENTION_COLUMN, "", "EXAMINED") &&
        *counter(mentions, MENTION_COLUMN, "", "ROWS"))
        return "and ROWS EXAMINED would count them; leave it out";
    return NULL;
}

static const char *read_use(struct mentions *mentions, const struct table_ref *table,
                            const struct twin *twin, struct twin_use *use)
{
    const char *label = uses_label(table);

    *use = (struct twin_use){mentions->queries[token_at(mentions->tokens, table->extent.start)],
                             arena_array(mentions->arena, twin->column_count, sizeof *use->needed)};
    unsigned qualified = find_columns(mentions, label, twin, use);
    const char *fault = find_system_columns(mentions, label, twin, use, &qualified);
    bool is_unnamed = is_used_unnamed(mentions, table, use->query);

    qualified += *counter(mentions, MENTION_COLUMN, label, "*") > 0;
    /* t.f calls f(t) if t has no such column. */
    use->takes_row = mentions->tokens->dialect == DIALECT_POSTGRES &&
                     (*counter(mentions, MENTION_COLUMN, "", label) ||
                      *counter(mentions, MENTION_QUALIFIER, label, "") > qualified);
    if (is_unnamed || use->takes_row || is_starred(mentions, table, use->query))
        for (size_t i = 0; i < twin->column_count; i++)
            use->needed[i] |=
                twin->columns[i].mask != MASK_DENY && !twin->columns[i].column->is_invisible;
    bool meets_star =
        *counter_in_query(mentions, use->query, "*") && !is_only_source(&mentions->outline, table);

    if (!fault && use->outgrows_star && (is_unnamed || use->takes_row || meets_star))
        fault = "so a system column or an invisible one cannot be read beside all its columns "
                "here; name the columns and the join's conditions";
    return fault ? fault : clause_fault(mentions, table, twin);
}

void uses_read(const struct statement *statement, struct relation_fact *relations,
               struct arena *arena)
{
    struct mentions mentions = {statement, &statement->tokens,
                                outline_read(&statement->tokens, arena), arena};

    read_mentions(&mentions, relations);
    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];
        const struct twin *twin = relations[i].twin;

        if (!twin || twin->fault || table->place == PLACE_OTHER)
            continue;
        struct twin_use *use = arena_alloc(arena, sizeof *use);
        const char *fault = read_use(&mentions, table, twin, use);

        relations[i].use = use;
        if (!fault || (table->written && table->place != PLACE_TARGET) || relations[i].write)
            continue;
        struct twin *unusable = arena_alloc(arena, sizeof *unusable);

        *unusable = *twin;
        unusable->fault = fault;
        relations[i].twin = unusable;
    }
}

static const char *spelled_star(const struct table_ref *table, const struct twin *twin, char quote,
                                struct arena *arena)
{
    const char *label = arena_quote(arena, uses_label(table), quote);
    struct buf list = {0};

    for (size_t i = 0; i < twin->column_count; i++)
        if (twin->columns[i].mask != MASK_DENY && !twin->columns[i].column->is_invisible)
            buf_printf(&list, "%s%s.%s", list.length ? ", " : "", label,
                       arena_quote(arena, twin->columns[i].column->name, quote));
    return arena_keep(arena, &list);
}

/* SQLite names a result column after the key that rowid stands for. */
static void name_rowid(const struct twin *twin, struct span item, struct editor *editor)
{
    const struct twin_column *key = integer_key(twin, DIALECT_SQLITE);
    const char *name = key ? key->column->name : "rowid";

    editor_wrap(editor, item, "",
                arena_printf(editor->arena, " AS %s", arena_quote(editor->arena, name, '`')));
}

static bool is_system_column(const struct twin_use *use, const char *name)
{
    for (size_t i = 0; i < use->system_columns.count; i++)
        if (strcasecmp(use->system_columns.items[i], name) == 0)
            return true;
    return false;
}

void uses_edit(const struct table_ref *table, const struct relation_fact *fact,
               const struct outline *outline, struct editor *editor)
{
    const struct tokens *tokens = outline->tokens;
    const struct twin_use *use = fact->use;
    struct arena *arena = editor->arena;

    if (!use->outgrows_star || use->query == NO_TOKEN)
        return;
    struct range item = outline_first_item(outline, use->query);
    bool names_rowid =
        tokens->dialect == DIALECT_SQLITE && outline->nodes[use->query].parent == NO_TOKEN;

    do {
        bool is_qualified = token_is(tokens, item.last - 1, ".");
        size_t first = is_qualified ? item.last - 2 : item.last;
        struct span span = token_span(tokens, first, item.last + 1);

        if (item.first > item.last ||
            (is_qualified && strcasecmp(token_value(tokens, first, arena), uses_label(table)) != 0))
            continue;
        if (token_is(tokens, item.last, "*"))
            editor_replace(
                editor, span,
                spelled_star(table, fact->twin, twin_sql_of(tokens->dialect)->quote, arena));
        else if (names_rowid && first == item.first && outline_is_name(tokens, item.last) &&
                 is_system_column(use, token_value(tokens, item.last, arena)))
            name_rowid(fact->twin, span, editor);
    } while (outline_next_item(outline, &item));
}
