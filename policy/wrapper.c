/* Reads DECLARE, FETCH, MOVE, CLOSE, PREPARE and EXECUTE, in PostgreSQL's spelling. */
#include "policy/wrapper.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define QUERY_LEADERS "SELECT WITH VALUES TABLE ("
#define PREPARABLE_LEADERS QUERY_LEADERS " INSERT UPDATE DELETE MERGE"

struct reader {
    struct statement *statement;
    const struct tokens *tokens;
    size_t at;
    struct arena *arena;
};

static bool accept(struct reader *reader, const char *spellings)
{
    bool found = token_in(reader->tokens, reader->at, spellings);

    reader->at += found;
    return found;
}

static bool accept_pair(struct reader *reader, const char *first, const char *second)
{
    bool found = token_in(reader->tokens, reader->at, first) &&
                 token_in(reader->tokens, reader->at + 1, second);

    reader->at += found ? 2 : 0;
    return found;
}

/* Folded as PostgreSQL folds it; NULL if there is none. To MySQL, "name" is a string. */
static const char *get_name(struct reader *reader)
{
    const struct token *token = &reader->tokens->items[reader->at];

    if (token->kind != TOKEN_WORD && reader->tokens->text[token->start] != '"' &&
        token->kind != TOKEN_QUOTED_NAME)
        return NULL;
    char *name = token_value(reader->tokens, reader->at++, reader->arena);

    for (char *byte = name; token->kind == TOKEN_WORD && *byte; byte++)
        *byte = (char)tolower((unsigned char)*byte);
    return *name ? name : NULL;
}

static const struct statement *refuse(const struct reader *reader, const char *why)
{
    statement_refuse(reader->statement, REASON_UNCLASSIFIABLE,
                     reader->tokens->items[reader->at].start, why);
    return reader->statement;
}

static bool at_end(const struct reader *reader)
{
    return reader->at == reader->tokens->count || token_is(reader->tokens, reader->at, ";");
}

/* ---- The wrapped statement ---- */

/* Reads `text`, which was made from the source of `outer`, as if the client had sent that. A text
 * with a map is PostgreSQL's, whose reader moves no byte. */
static struct statement *analyse_as(const struct statement *outer, struct sql_text text,
                                    struct arena *arena)
{
    const struct host_facts host = {outer->tokens.dialect, .modes = outer->tokens.modes};
    struct statement *inner =
        (struct statement *)statement_analyse_for(&host, text.text, text.length, arena);

    inner->source = arena_copy(arena, outer->source, outer->source_length);
    inner->source_length = outer->source_length;
    if (text.map) {
        inner->map = text.map;
        inner->refusal.offset = (uint32_t)text_map_trace(text.map, inner->refusal.offset);
    }
    return inner;
}

/* The statement from the reader's place on. What precedes it is blanked, so no byte moves. */
static struct statement *analyse_rest(const struct reader *reader, const struct wrapper *wrapper)
{
    const struct statement *outer = reader->statement;
    char *text = arena_copy(reader->arena, outer->source, outer->source_length);

    memset(text, ' ', reader->tokens->items[reader->at].start);
    struct statement *inner =
        analyse_as(outer, (struct sql_text){text, outer->source_length}, reader->arena);

    inner->wrapper = wrapper;
    return inner;
}

static struct wrapper *new_wrapper(struct reader *reader, enum wrapper_kind kind)
{
    struct wrapper *wrapper = arena_alloc(reader->arena, sizeof *wrapper);

    *wrapper = (struct wrapper){kind, get_name(reader), *reader->tokens};
    return wrapper;
}

/* ---- Cursors ---- */

static const struct statement *read_declare(struct reader *reader)
{
    struct wrapper *wrapper = new_wrapper(reader, WRAPPER_DECLARE);

    for (;;) {
        if (accept(reader, "BINARY"))
            wrapper->is_binary = true;
        else if (accept_pair(reader, "NO", "SCROLL"))
            wrapper->forbids_scroll = true;
        else if (!accept(reader, "SCROLL ASENSITIVE INSENSITIVE"))
            break;
    }
    bool is_cursor = accept(reader, "CURSOR");

    if (!accept_pair(reader, "WITHOUT", "HOLD"))
        wrapper->is_held = accept_pair(reader, "WITH", "HOLD");
    if (!wrapper->name || !is_cursor || !accept(reader, "FOR") ||
        !token_in(reader->tokens, reader->at, QUERY_LEADERS))
        return refuse(reader, "DECLARE opens a cursor over a query; write DECLARE name [BINARY] "
                              "[[NO] SCROLL] CURSOR [WITH HOLD] FOR SELECT ...");

    struct statement *query = analyse_rest(reader, wrapper);

    /* FOR UPDATE counts as UPDATE. */
    if (query->kind == STATEMENT_HOST &&
        (query->lead != VERB_SELECT || (query->verbs & ~(unsigned)(VERB_SELECT | VERB_UPDATE))))
        return refuse(reader, "a cursor's query cannot write; send the write by itself, with "
                              "RETURNING for its rows");
    return query;
}

/* Leaves `*count` alone if no number stands here. */
static bool get_count(struct reader *reader, int64_t *count)
{
    size_t at = reader->at + token_in(reader->tokens, reader->at, "+ -");
    char *end;

    if (reader->tokens->items[at].kind != TOKEN_NUMBER)
        return false;
    errno = 0;
    int64_t value = strtoll(token_value(reader->tokens, at, reader->arena), &end, 10);

    if (*end || errno)
        return false;
    *count = token_is(reader->tokens, reader->at, "-") ? -value : value;
    reader->at = at + 1;
    return true;
}

static bool read_direction(struct reader *reader, struct session_command *command)
{
    static const struct {
        const char *word;
        enum fetch_mode mode;
        int64_t count; /* if none is written; 0 if one must be */
    } directions[] = {
        {"NEXT", FETCH_EACH, 1},         {"PRIOR", FETCH_EACH, -1},
        {"FIRST", FETCH_ABSOLUTE, 1},    {"LAST", FETCH_ABSOLUTE, -1},
        {"ABSOLUTE", FETCH_ABSOLUTE, 0}, {"RELATIVE", FETCH_RELATIVE, 0},
    };

    command->count = 1;
    /* A lone word is the cursor's name, whatever it is. */
    if (reader->at + 1 >= reader->tokens->count || token_is(reader->tokens, reader->at + 1, ";"))
        return true;
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        if (accept(reader, directions[i].word)) {
            command->fetch = directions[i].mode;
            command->count = directions[i].count;
            return command->count ? true : get_count(reader, &command->count);
        }
    }
    bool goes_back = accept(reader, "BACKWARD");

    if (!goes_back)
        accept(reader, "FORWARD");
    if (!get_count(reader, &command->count) && accept(reader, "ALL"))
        command->count = INT64_MAX;
    if (goes_back)
        command->count = -command->count;
    return true;
}

static const struct statement *read_command(struct reader *reader, enum command_kind kind,
                                            const char *tag)
{
    struct statement *statement = reader->statement;
    struct session_command command = {.kind = kind, .tag = tag};

    if (kind == COMMAND_CLOSE || read_direction(reader, &command)) {
        if (kind != COMMAND_CLOSE)
            accept(reader, "FROM IN");
        command.name = get_name(reader);
    }
    if (!command.name || !at_end(reader))
        return refuse(reader, kind == COMMAND_CLOSE
                                  ? "CLOSE takes one cursor; write CLOSE name or CLOSE ALL"
                                  : "FETCH and MOVE take a direction with a whole number, and a "
                                    "cursor; write FETCH FORWARD 100 FROM name");
    *ARENA_PUSH(reader->arena, statement->commands, statement->command_count) = command;
    statement->kind = STATEMENT_SESSION;
    return statement;
}

/* ---- Prepared statements ---- */

/* A list in parentheses, if one stands here. False if an item is empty or the list is open. */
static bool read_list(struct reader *reader, struct wrapper *wrapper)
{
    const struct tokens *tokens = reader->tokens;

    if (!token_is(tokens, reader->at, "("))
        return true;
    size_t close = tokens->items[reader->at].partner;

    do {
        size_t first = ++reader->at;

        while (reader->at < close && !token_is(tokens, reader->at, ","))
            reader->at = token_next(tokens, reader->at);
        if (reader->at == first)
            return false;
        *ARENA_PUSH(reader->arena, wrapper->items, wrapper->item_count) =
            token_span(tokens, first, reader->at);
    } while (reader->at < close);
    return accept(reader, ")");
}

/* Makes a select list of the wrapper's items, each between `before` and its own `after`. */
static struct statement *select_items(const struct statement *outer, const struct wrapper *wrapper,
                                      const char *before, const char *const *after,
                                      struct arena *arena)
{
    struct editor editor = {{outer->source, outer->source_length}, arena};
    struct sql_text text = {"", 0};
    uint32_t done = 0;

    for (size_t i = 0; i < wrapper->item_count; i++) {
        editor_replace(&editor, (struct span){done, wrapper->items[i].start - done},
                       i ? ", " : "SELECT ");
        editor_wrap(&editor, wrapper->items[i], before, after && after[i] ? after[i] : ")");
        done = span_end(wrapper->items[i]);
    }
    editor_replace(&editor, (struct span){done, (uint32_t)outer->source_length - done},
                   done ? "" : "SELECT");
    bool is_edited = editor_apply(&editor, &text);
    struct statement *select = analyse_as(outer, text, arena);

    if (!is_edited)
        statement_refuse(select, REASON_UNCLASSIFIABLE, 0, EDITOR_FAULT);
    return select;
}

static const struct statement *read_prepare(struct reader *reader)
{
    struct wrapper *wrapper = new_wrapper(reader, WRAPPER_PREPARE);

    if (token_is(reader->tokens, 1, "TRANSACTION") && !token_in(reader->tokens, 2, "AS ("))
        return refuse(reader, "PREPARE TRANSACTION would outlive the connection; use COMMIT");
    if (!wrapper->name || !read_list(reader, wrapper) || !accept(reader, "AS") ||
        !token_in(reader->tokens, reader->at, PREPARABLE_LEADERS))
        return refuse(reader, "write PREPARE name [(type, ...)] AS and then a query, INSERT, "
                              "UPDATE, DELETE or MERGE");
    return analyse_rest(reader, wrapper);
}

static const struct statement *read_execute(struct reader *reader)
{
    struct wrapper *wrapper = new_wrapper(reader, WRAPPER_EXECUTE);

    if (!wrapper->name || !read_list(reader, wrapper) || !at_end(reader))
        return refuse(reader,
                      "EXECUTE runs a prepared statement; write EXECUTE name [(value, ...)]");

    struct statement *arguments =
        select_items(reader->statement, wrapper, "(", NULL, reader->arena);

    arguments->wrapper = wrapper;
    return arguments;
}

/* ---- The interface ---- */

const struct statement *wrapper_analyse(struct statement *statement, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;
    struct reader reader = {statement, tokens, 0, arena};

    /* Other engines have cursors and an EXECUTE of their own. */
    if (tokens->dialect == DIALECT_TSQL || tokens->dialect == DIALECT_GENERIC)
        return NULL;
    while (accept(&reader, ";"))
        continue;
    size_t leader = reader.at++;

    if (!token_in(tokens, leader,
                  tokens->dialect == DIALECT_POSTGRES ? "DECLARE FETCH MOVE CLOSE PREPARE EXECUTE"
                                                      : "DECLARE FETCH MOVE CLOSE") ||
        (token_is(tokens, leader, "CLOSE") && token_is(tokens, reader.at, "ALL")))
        return NULL;
    if (statement_refuse_any_second(statement, leader))
        return statement;
    if (token_is(tokens, leader, "DECLARE"))
        return read_declare(&reader);
    if (token_is(tokens, leader, "PREPARE"))
        return read_prepare(&reader);
    if (token_is(tokens, leader, "EXECUTE"))
        return read_execute(&reader);
    if (token_is(tokens, leader, "CLOSE"))
        return read_command(&reader, COMMAND_CLOSE, "CLOSE CURSOR");
    if (token_is(tokens, leader, "MOVE"))
        return read_command(&reader, COMMAND_MOVE, "MOVE");
    return read_command(&reader, COMMAND_FETCH, "FETCH");
}

enum wrapper_kind wrapper_kind(const struct statement *statement)
{
    return statement->wrapper ? statement->wrapper->kind : WRAPPER_NONE;
}

const struct statement *wrapper_unwrap(const struct statement *statement, struct arena *arena)
{
    const struct tokens *tokens = &statement->wrapper->tokens;
    const struct host_facts host = {tokens->dialect, .modes = tokens->modes};
    const struct statement *copy =
        statement_analyse_for(&host, statement->source, statement->source_length, arena);

    /* The wrapper's words stay, for the policy's dangerous patterns. */
    ((struct wrapper *)copy->wrapper)->kind = WRAPPER_NONE;
    return copy;
}

bool wrapper_can_prepare(const struct statement *statement)
{
    return wrapper_kind(statement) == WRAPPER_NONE && !statement->copy &&
           token_in(&statement->tokens, 0, PREPARABLE_LEADERS);
}

const struct statement *wrapper_select_types(const struct statement *prepare, struct arena *arena)
{
    return select_items(prepare, prepare->wrapper, "CAST(NULL AS ", NULL, arena);
}

const struct statement *wrapper_select_arguments(const struct statement *execute,
                                                 const char *const *casts, struct arena *arena)
{
    const struct wrapper *wrapper = execute->wrapper;
    const char **after = arena_array(arena, wrapper->item_count, sizeof *after);

    for (size_t i = 0; i < wrapper->item_count; i++)
        if (casts[i])
            after[i] = arena_printf(arena, ")::pg_catalog.\"%s\"", casts[i]);

    struct statement *arguments = select_items(execute, wrapper, "(", after, arena);

    arguments->wrapper = wrapper;
    return arguments;
}

const char *wrapper_constant(const struct wrapper *execute, size_t index, struct arena *arena)
{
    const struct tokens *tokens = &execute->tokens;
    struct span item = execute->items[index];
    size_t at = token_at(tokens, item.start);

    if (tokens->text[item.start] != '\'' || tokens->items[at].length != item.length)
        return NULL;
    return token_value(tokens, at, arena);
}
