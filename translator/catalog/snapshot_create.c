/* Takes out of MySQL's own SHOW CREATE text what the snapshot does not list. */
#include "translator/catalog/snapshot.h"

#include <ctype.h>
#include <string.h>

struct trimming {
    struct snapshot *snapshot;
    struct qualified_name table;
    const char *text;
    struct tokens tokens;
    struct arena *arena;
    struct host_error *error;
    const struct twin *twin; /* NULL if nothing in the table is hidden */
    struct buf kept;
    size_t passed; /* bytes of `text` that are kept or cut already */
};

/* The host puts some clauses in comments that only certain versions read. Their markers are
 * blanked in a copy, so that those clauses become tokens at the same offsets. */
static bool read_tokens(const struct snapshot *snapshot, const char *text, struct arena *arena,
                        struct tokens *tokens)
{
    char *copy = arena_strdup(arena, text);
    struct lex_error ignored;

    for (char *at = copy; *at; at++) {
        size_t length = strncmp(at, "/*", 2) == 0   ? 2 + strspn(at + 2, "M!0123456789")
                        : strncmp(at, "*/", 2) == 0 ? 2
                                                    : 0;

        memset(at, ' ', length);
    }
    /* The host writes backslash escapes in any mode. */
    if (!lex_in_modes(DIALECT_MYSQL, snapshot->facts.modes & MODE_ANSI_QUOTES, copy, strlen(copy),
                      arena, tokens, &ignored))
        return false;
    tokens->text = text;
    return true;
}

/* Reads `name` or `schema.name`. */
static struct qualified_name name_at(const struct tokens *tokens, size_t at, const char *schema,
                                     struct arena *arena)
{
    if (!token_is(tokens, at + 1, "."))
        return (struct qualified_name){schema, token_value(tokens, at, arena)};
    return (struct qualified_name){token_value(tokens, at, arena),
                                   token_value(tokens, at + 2, arena)};
}

/* Sequences are not listed, so the rule is asked about them. */
static bool uses_hidden_sequence(const struct snapshot *snapshot, const struct tokens *tokens,
                                 struct range range, const char *schema, struct arena *arena)
{
    for (size_t at = range.first; at <= range.last; at++)
        if (token_in(tokens, at, "nextval lastval setval") && token_is(tokens, at + 1, "(") &&
            !table_is_permitted(snapshot->rule, DIALECT_MYSQL,
                                name_at(tokens, at + 2, schema, arena)))
            return true;
    return false;
}

bool snapshot_names_hidden_sequence(const struct snapshot *snapshot, const char *schema,
                                    const char *text, struct arena *arena)
{
    struct tokens tokens;

    if (!text || !strstr(text, "val("))
        return false;
    return !read_tokens(snapshot, text, arena, &tokens) ||
           uses_hidden_sequence(snapshot, &tokens, (struct range){0, tokens.count}, schema, arena);
}

static size_t end_of(const struct trimming *job, size_t at)
{
    return job->tokens.items[at].start + job->tokens.items[at].length;
}

/* Cuts these tokens and the space before them. Cuts come in the order of the text. */
static void cut(struct trimming *job, size_t first, size_t last)
{
    size_t start = job->tokens.items[first].start;

    while (start > job->passed && isspace((unsigned char)job->text[start - 1]))
        start--;
    buf_put(&job->kept, job->text + job->passed, start - job->passed);
    job->passed = end_of(job, last);
}

static void insert_at(struct trimming *job, size_t offset, const char *text)
{
    buf_put(&job->kept, job->text + job->passed, offset - job->passed);
    buf_puts(&job->kept, text);
    job->passed = offset;
}

/* As twin_mask_in, for tokens `first` to `last`. */
static enum mask mask_in(const struct trimming *job, size_t first, size_t last)
{
    enum mask found = MASK_NONE;

    for (size_t at = first; job->twin && at <= last && found != MASK_DENY; at++) {
        const struct twin_column *column =
            outline_is_name(&job->tokens, at) && !token_is(&job->tokens, at + 1, "(")
                ? twin_column(job->twin, token_value(&job->tokens, at, job->arena))
                : NULL;

        if (column && column->mask != MASK_NONE)
            found = column->mask;
    }
    return found;
}

#define OF_THIS_TABLE " x JOIN raw_tables t ON t.oid = x.owner AND t.schema = ?1 AND t.name = ?2"

/* Whether the raw tables have the column, index or foreign key that the item at `at` defines. */
static bool find_item(struct trimming *job, size_t at, size_t end, bool *is_listed)
{
    const struct tokens *tokens = &job->tokens;
    const char *arguments[] = {job->table.schema, job->table.name, NULL, NULL, NULL, NULL};
    const char *sql = "SELECT 1 FROM raw_columns" OF_THIS_TABLE " WHERE x.name = ?3";
    size_t key = at + token_in(tokens, at, "primary unique fulltext spatial vector");

    if (token_is(tokens, at, "constraint") && token_is(tokens, at + 2, "foreign")) {
        size_t references = token_next(tokens, at + 4);
        struct qualified_name target =
            name_at(tokens, references + 1, job->table.schema, job->arena);

        /* The text is newer than the raw tables, so the target is compared too. */
        sql = "SELECT 1 FROM raw_foreign_keys" OF_THIS_TABLE " JOIN raw_tables r ON r.oid = target"
              " WHERE x.name = ?3 AND r.schema = ?4 AND r.name = ?5 COLLATE NOCASE";
        arguments[2] = token_value(tokens, at + 1, job->arena);
        arguments[3] = target.schema;
        arguments[4] = target.name;
    } else if (token_is(tokens, key, "key") && key + 1 < end) {
        sql = "SELECT 1 FROM raw_indexes" OF_THIS_TABLE " WHERE x.name = ?3";
        arguments[2] =
            token_is(tokens, at, "primary") ? "PRIMARY" : token_value(tokens, key + 1, job->arena);
    } else if (token_is(tokens, at, "constraint") ||
               (token_is(tokens, at, "period") && token_is(tokens, at + 1, "for"))) {
        *is_listed = mask_in(job, at + 2, end - 1) == MASK_NONE;
        return true;
    } else {
        arguments[2] = token_value(tokens, at, job->arena);
    }
    return snapshot_has_row(job->snapshot, sql, arguments, is_listed, job->error);
}

/* The last token of the clause at `at` of a column's definition if that must go, or else 0. */
static size_t hidden_clause_end(struct trimming *job, size_t at, enum mask mask)
{
    const struct tokens *tokens = &job->tokens;
    size_t open = at + 1 + !token_is(tokens, at + 1, "(");

    if (mask == MASK_NULL && token_is(tokens, at, "not") && token_is(tokens, at + 1, "null"))
        return at + 1;
    if (mask != MASK_NONE && token_is(tokens, at, "generated") && token_is(tokens, at + 3, "("))
        return token_next(tokens, at + 3);
    if (!token_in(tokens, at, "default check"))
        return 0;
    size_t last = token_is(tokens, open, "(") ? tokens->items[open].partner : at + 1;
    enum mask named = mask_in(job, at + 1, last);

    if (token_is(tokens, at, "check"))
        return named == MASK_NONE ? 0 : last;
    return named == MASK_DENY ||
                   uses_hidden_sequence(job->snapshot, tokens, (struct range){at, last},
                                        job->table.schema, job->arena)
               ? last
               : 0;
}

/* Trims the item from token `first` up to `end`. A masked column's comment names its mask. */
static void trim_item(struct trimming *job, size_t first, size_t end)
{
    const struct tokens *tokens = &job->tokens;
    enum mask mask = token_in(tokens, first, "key primary unique constraint")
                         ? MASK_NONE
                         : mask_in(job, first, first);
    const char *note =
        mask == MASK_NONE ? NULL : arena_printf(job->arena, MASK_NOTE, mask_name(mask));

    for (size_t at = first + 1; at < end; at = token_next(tokens, at)) {
        size_t last = hidden_clause_end(job, at, mask);

        if (last) {
            cut(job, at, last);
            if (token_in(tokens, at, "not generated") && !token_in(tokens, last + 1, "default not"))
                buf_puts(&job->kept, " DEFAULT NULL");
            at = last;
        } else if (note && token_is(tokens, at, "comment") &&
                   tokens->items[at + 1].kind == TOKEN_STRING) {
            insert_at(job, tokens->items[at + 1].start + 1, arena_printf(job->arena, "%s ", note));
            note = NULL;
        }
    }
    /* The item may end inside a comment that only certain versions read. */
    if (note)
        insert_at(job,
                  end_of(job, end - 1) +
                      (strncmp(job->text + end_of(job, end - 1), " */", 3) ? 0 : 3),
                  arena_printf(job->arena, " COMMENT '%s'", note));
}

/* The columns, indexes and constraints inside the bracket at `open`. */
static bool trim_items(struct trimming *job, size_t open)
{
    const struct tokens *tokens = &job->tokens;
    size_t close = tokens->items[open].partner;
    bool any_kept = false;

    for (size_t at = open + 1, end; at < close; at = end + 1) {
        bool is_listed;

        for (end = at; end < close && !token_is(tokens, end, ",");)
            end = token_next(tokens, end);
        if (!find_item(job, at, end, &is_listed))
            return false;
        if (is_listed)
            trim_item(job, at, end);
        else if (any_kept)
            cut(job, at - 1, end - 1);
        else
            cut(job, at, end < close ? end : end - 1);
        any_kept |= is_listed;
    }
    return true;
}

/* The options of the table and its partitions that name files, servers, logins or hidden tables.
 * An option in quotes is an engine's own, and those of one that keeps no rows here may be any. */
static void trim_options(struct trimming *job, size_t at)
{
    const struct tokens *tokens = &job->tokens;
    bool is_local = false;

    for (; at + 2 < tokens->count; at++) {
        size_t last = token_next(tokens, at + 2) - 1;

        if (token_is(tokens, at, "partition") && token_is(tokens, at + 1, "by") &&
            mask_in(job, at + 2, tokens->count - 1) == MASK_DENY) {
            size_t kept = end_of(job, at - 1);

            insert_at(job, kept > job->passed ? kept : job->passed, "");
            job->passed += strlen(job->text + job->passed);
            return;
        }
        if (!token_is(tokens, at + 1, "="))
            continue;
        if (token_is(tokens, at, "engine"))
            is_local = token_in(tokens, at + 2, "innodb aria myisam memory");
        if (token_is(tokens, at, "directory")) {
            cut(job, at - 1, last);
        } else if (token_is(tokens, at, "connection") ||
                   (job->twin && token_is(tokens, at, "auto_increment")) ||
                   (!is_local && tokens->items[at].kind == TOKEN_QUOTED_NAME)) {
            cut(job, at, last);
        } else if (token_is(tokens, at, "union")) {
            bool is_permitted = true;

            for (size_t name = at + 3; name < last; name++)
                if (token_in(tokens, name - 1, "( ,"))
                    is_permitted &=
                        table_is_permitted(job->snapshot->rule, DIALECT_MYSQL,
                                           name_at(tokens, name, job->table.schema, job->arena));
            if (!is_permitted)
                cut(job, at, last);
            at = last;
        }
    }
}

/* False if the view's query names something hidden. */
static bool trim_view(struct trimming *job)
{
    const struct tokens *tokens = &job->tokens;
    size_t definer = 0, at = 0;

    for (; at < tokens->count && !token_is(tokens, at, "view"); at++) {
        if (token_is(tokens, at, "definer") && token_is(tokens, at + 1, "="))
            definer = at;
        else if (definer && token_is(tokens, at, "sql") && token_is(tokens, at + 1, "security"))
            cut(job, definer, at - 1);
    }
    if (at == tokens->count || (definer && !job->passed))
        return false;
    return !hidden_names_occur(&job->snapshot->hidden, job->text + end_of(job, at)) &&
           !uses_hidden_sequence(job->snapshot, tokens, (struct range){at, tokens->count},
                                 job->table.schema, job->arena);
}

bool snapshot_trim_create(struct snapshot *snapshot, struct qualified_name table, const char **text,
                          struct arena *arena, struct host_error *error)
{
    struct trimming job = {snapshot, table, *text, .arena = arena, .error = error};
    const struct tokens *tokens = &job.tokens;
    bool done = true, is_shown = true;
    size_t open = 0;

    if (!*text || !read_tokens(snapshot, *text, arena, &job.tokens))
        return host_refuse(error, "0A000",
                           "Levee cannot read the host's definition, so it cannot tell what that "
                           "names; use SHOW FULL COLUMNS and SHOW INDEX");
    if (!snapshot_twin_of(snapshot, table, &job.twin, error))
        return false;
    if (token_in(tokens, 1, "table temporary")) {
        while (open < tokens->count && !token_is(tokens, open, "("))
            open++;
        done = trim_items(&job, open);
        trim_options(&job, token_next(tokens, open));
    } else {
        is_shown = trim_view(&job);
        if (is_shown && policy_hides(snapshot->rule))
            done = snapshot_has_row(
                snapshot,
                "SELECT 1 FROM raw_tables WHERE schema = ? AND name = ? AND definition NOT NULL",
                (const char *[]){table.schema, table.name, NULL}, &is_shown, error);
    }
    buf_puts(&job.kept, job.text + job.passed);
    *text = arena_keep(arena, &job.kept);
    if (!is_shown)
        *text = NULL;
    return done;
}
