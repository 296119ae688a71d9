/* Reads the frame of a COPY, and turns it into a query or an INSERT. */
#include "policy/copy.h"

#include "base/bounds.h"

#include <string.h>

struct frame {
    struct statement *statement;
    struct tokens *tokens;
    struct editor *editor;
    struct copy *copy;
    bool is_postgres;
    /* Tokens: the table or the query's parenthesis, the one after the table, and FROM or TO. */
    size_t subject, after_table, direction;
};

bool copy_is_next(const struct tokens *tokens)
{
    return token_is(tokens, 0, "COPY") &&
           (tokens->dialect == DIALECT_POSTGRES || tokens->dialect == DIALECT_MYSQL ||
            tokens->dialect == DIALECT_SQLITE);
}

/* Where the tokens ran out for a lexical error, that error stands. */
static bool refuse(struct frame *frame, size_t at, const char *why)
{
    const struct tokens *tokens = frame->tokens;

    if (at >= tokens->count && frame->statement->refusal.why)
        return false;
    return statement_refuse(frame->statement, REASON_UNCLASSIFIABLE,
                            tokens->items[at < tokens->count ? at : tokens->count].start, why);
}

/* Drivers put names in double quotes, which MySQL takes for strings. */
static bool is_name(const struct tokens *tokens, size_t at)
{
    if (at >= tokens->count)
        return false;
    const struct token *token = &tokens->items[at];

    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED_NAME ||
           (token->kind == TOKEN_STRING && tokens->text[token->start] == '"');
}

/* SQLite takes an unknown name in double quotes for a string, but not one in backticks. */
static const char *quoted(const struct frame *frame, const char *name)
{
    return arena_quote(frame->editor->arena, name, frame->is_postgres ? '"' : '`');
}

static bool read_table(struct frame *frame)
{
    const struct tokens *tokens = frame->tokens;
    size_t at = frame->subject;

    for (;; at++) {
        if (!is_name(tokens, at))
            return refuse(frame, at, "COPY takes a table, or a query in parentheses");
        if (tokens->items[at].kind == TOKEN_STRING)
            editor_replace(frame->editor, token_span(tokens, at, at + 1),
                           quoted(frame, token_value(tokens, at, frame->editor->arena)));
        at = token_after_name(tokens, at);
        if (!token_is(tokens, at, "."))
            break;
    }
    frame->after_table = frame->direction = at;
    return true;
}

static bool read_columns(struct frame *frame)
{
    const struct tokens *tokens = frame->tokens;
    struct copy_columns *columns = &frame->copy->columns;
    size_t at = frame->after_table;

    columns->all = !token_is(tokens, at, "(");
    if (columns->all)
        return true;
    do {
        if (!is_name(tokens, ++at))
            return refuse(frame, at, "COPY takes the plain names of columns here");
        const char *name = token_value(tokens, at, frame->editor->arena);

        if (columns->count == MAX_COPY_COLUMNS)
            return refuse(frame, at, "COPY lists more columns than a table can have");
        if (copy_columns_have(columns, name, tokens->dialect))
            return refuse(frame, at, "COPY lists this column twice; list it once");
        *ARENA_PUSH(frame->editor->arena, columns->names, columns->count) = name;
        at = token_after_name(tokens, at);
    } while (token_is(tokens, at, ","));
    if (!token_is(tokens, at, ")"))
        return refuse(frame, at, "COPY takes the plain names of columns here");
    frame->direction = at + 1;
    return true;
}

static bool read_query(struct frame *frame)
{
    const struct tokens *tokens = frame->tokens;
    size_t open = frame->subject;

    if (tokens->items[open].partner == open)
        return refuse(frame, tokens->count, "the parenthesis around COPY's query is not closed");
    if (!token_in(tokens, open + 1, "( SELECT WITH VALUES TABLE INSERT UPDATE DELETE MERGE"))
        return refuse(frame, open + 1, "COPY takes a query, or a write with RETURNING");
    frame->direction = token_next(tokens, open);
    if (!token_is(tokens, frame->direction, "TO"))
        return refuse(frame, frame->direction, "COPY (query) goes on with TO STDOUT");
    return true;
}

static bool read_direction(struct frame *frame)
{
    const struct tokens *tokens = frame->tokens;
    size_t at = frame->direction;

    if (!token_in(tokens, at, "FROM TO"))
        return refuse(frame, at, "COPY goes on with FROM STDIN or TO STDOUT");
    frame->copy->loads = token_is(tokens, at++, "FROM");
    /* To PostgreSQL either word means the client. */
    if (token_in(tokens, at, "STDIN STDOUT"))
        return true;
    if (token_is(tokens, at, "PROGRAM") || tokens->items[at].kind == TOKEN_STRING)
        return statement_refuse(frame->statement, REASON_DANGEROUS_PATTERN, tokens->items[at].start,
                                "this COPY reaches the host's files or programs, which no rule "
                                "allows; use FROM STDIN or TO STDOUT, as psql's \\copy does");
    return refuse(frame, at, "COPY goes on with FROM STDIN or TO STDOUT");
}

/* Only a PostgreSQL host that loads is given the options. Levee acts on them everywhere else. */
static const char *unsupported(const struct frame *frame)
{
    const struct copy *copy = frame->copy;

    if (copy->loads && frame->is_postgres)
        return NULL;
    if (copy->has_condition)
        return copy->loads ? "COPY FROM takes a WHERE only on a PostgreSQL host; filter the data"
                           : "COPY TO takes no WHERE; write COPY (SELECT ... WHERE ...) TO STDOUT";
    if (copy->options.is_recoded)
        return "this COPY's data is in UTF-8; leave ENCODING out, and convert the file with iconv";
    if (copy->options.has_default)
        return "COPY takes DEFAULT only on a PostgreSQL host; leave the column out of the list";
    if (copy->options.format == COPY_BINARY && !copy->loads && !frame->is_postgres)
        return "only a PostgreSQL host gives COPY's binary format; use FORMAT text or csv";
    return NULL;
}

static const char *spell_closing(const struct tokens *options, size_t end, struct arena *arena)
{
    struct buf text = {0};

    buf_puts(&text, "FROM STDIN ");
    for (const struct token *token = options->items; token < options->items + end; token++)
        buf_printf(&text, "%.*s ", (int)token->length, options->text + token->start);
    return arena_keep(arena, &text);
}

/* Lexes them anew, since a backslash in NULL '\N' or ESCAPE '\' means something else to MySQL. */
static bool read_options(struct frame *frame, size_t *end_offset)
{
    struct statement *statement = frame->statement;
    struct arena *arena = frame->editor->arena;
    struct copy *copy = frame->copy;
    size_t start = span_end(token_span(frame->tokens, 0, frame->direction + 2)), at = 0;
    struct lex_error error;
    struct tokens tail;

    if (!lex(DIALECT_POSTGRES, statement->source + start, statement->source_length - start, arena,
             &tail, &error))
        return statement_refuse(statement, error.reason, start + error.offset, error.why);
    const char *why = copy_options_read(&tail, &at, copy->loads, &copy->options, arena);

    copy->has_condition = token_is(&tail, at, "WHERE");
    if (!why)
        why = unsupported(frame);
    if (why)
        return statement_refuse(statement, REASON_UNCLASSIFIABLE, start + tail.items[at].start,
                                why);
    copy->closing = spell_closing(&tail, at, arena);
    *end_offset = copy->has_condition ? start + tail.items[at].start : start;
    while (token_is(&tail, at, ";"))
        at++;
    if (at < tail.count && !copy->has_condition)
        return statement_refuse_second(statement, start + tail.items[at].start);
    return true;
}

static const char *column_list(const struct frame *frame)
{
    const struct copy_columns *columns = &frame->copy->columns;
    struct buf list = {0};

    for (size_t i = 0; i < columns->count; i++)
        buf_printf(&list, "%s%s", i ? ", " : "", quoted(frame, columns->names[i]));
    return columns->all ? "*" : arena_keep(frame->editor->arena, &list);
}

/* Levee's own catalog is answered from the snapshot, which knows no ONLY. */
static bool may_have_children(const struct frame *frame)
{
    const char *first = token_value(frame->tokens, frame->subject, frame->editor->arena);

    return frame->is_postgres && !(token_is(frame->tokens, frame->subject + 1, ".") &&
                                   strcmp(first, "levee_catalog") == 0);
}

static void add_edits(struct frame *frame, bool is_query, size_t end_offset)
{
    const struct tokens *tokens = frame->tokens;
    struct editor *editor = frame->editor;
    const char *before = "", *after = "";
    uint32_t first = tokens->items[frame->subject + is_query].start;
    uint32_t rest =
        span_end(token_span(tokens, 0, is_query ? frame->direction - 1 : frame->after_table));

    if (frame->copy->loads) {
        const char *rows = frame->is_postgres ? "SELECT" : "VALUES (NULL)";

        before = "INSERT INTO ";
        after = frame->copy->columns.all
                    ? arena_printf(editor->arena, " %s", rows)
                    : arena_printf(editor->arena, " (%s) %s", column_list(frame), rows);
    } else if (!is_query) {
        before = arena_printf(editor->arena, "SELECT %s FROM %s", column_list(frame),
                              may_have_children(frame) ? "ONLY " : "");
    }
    editor_replace(editor, (struct span){0, first}, before);
    editor_replace(editor, (struct span){rest, (uint32_t)end_offset - rest}, after);
}

const struct copy *copy_read(struct statement *statement, struct editor *editor)
{
    struct tokens *tokens = &statement->tokens;
    struct copy *copy = arena_alloc(editor->arena, sizeof *copy);
    bool is_binary = token_is(tokens, 1, "BINARY"), is_query = token_is(tokens, 1, "(");
    struct frame frame = {statement,
                          tokens,
                          editor,
                          copy,
                          tokens->dialect == DIALECT_POSTGRES,
                          .subject = 1 + is_binary};
    size_t end_offset = 0;

    copy->opening = is_binary ? "COPY BINARY " : "COPY ";
    copy->options.format = is_binary ? COPY_BINARY : COPY_TEXT;
    if (is_query ? !read_query(&frame) : !read_table(&frame) || !read_columns(&frame))
        return NULL;
    if (!read_direction(&frame) || !read_options(&frame, &end_offset))
        return NULL;
    add_edits(&frame, is_query, end_offset);

    size_t size = (tokens->count + 1) * sizeof *tokens->items;

    copy->written = *tokens;
    copy->written.items = memcpy(arena_alloc(editor->arena, size), tokens->items, size);
    if (!copy->has_condition)
        tokens->count = frame.direction + 2;
    statement->refusal = (struct lex_error){0};
    return copy;
}

void copy_attach(struct statement *statement, const struct copy *copy)
{
    const char *why = NULL;

    statement->copy = copy;
    if (statement->kind == STATEMENT_REFUSED)
        return;
    statement->tag = "COPY";
    if (statement->parameter_count)
        why = "COPY takes no parameters; write the values into the statement";
    else if (statement->verbs & VERB_CREATE)
        why = "COPY takes a query that returns its rows; leave INTO out";
    else if (!copy->loads && statement->lead != VERB_SELECT && !statement->write.returning.length)
        why = "a write inside COPY needs RETURNING";
    if (why)
        statement_refuse(statement, REASON_UNCLASSIFIABLE, 0, why);
}
