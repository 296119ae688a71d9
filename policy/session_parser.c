/*
 * The grammar of session statements. Clients are PostgreSQL's, so its spellings hold on every host;
 * the hosts' own ways to say the same are taken too. The text is never forwarded, so accepting one
 * engine's spelling on another costs nothing.
 */
#include "policy/session_parser.h"

#include <ctype.h>
#include <string.h>

struct parser {
    const struct tokens *tokens;
    size_t at;
    struct arena *arena;
    struct session_command *command;
};

static const char transaction_words[] = "WORK TRANSACTION TRAN";

static bool accept(struct parser *parser, const char *spellings)
{
    bool found = token_in(parser->tokens, parser->at, spellings);

    parser->at += found;
    return found;
}

static bool accept_pair(struct parser *parser, const char *first, const char *second)
{
    bool found = token_in(parser->tokens, parser->at, first) &&
                 token_in(parser->tokens, parser->at + 1, second);

    parser->at += found ? 2 : 0;
    return found;
}

static enum token_kind next_kind(const struct parser *parser)
{
    return parser->tokens->items[parser->at].kind;
}

static bool at_end(const struct parser *parser)
{
    return next_kind(parser) == TOKEN_END || token_is(parser->tokens, parser->at, ";");
}

static char *lower_case(char *text)
{
    for (char *byte = text; *byte; byte++)
        *byte = (char)tolower((unsigned char)*byte);
    return text;
}

/* Folded as PostgreSQL folds it. A string counts, since that is what "name" is to MySQL. */
static char *get_name(struct parser *parser)
{
    enum token_kind kind = next_kind(parser);

    if (kind != TOKEN_WORD && kind != TOKEN_QUOTED_NAME && kind != TOKEN_STRING)
        return NULL;
    char *name = token_value(parser->tokens, parser->at++, parser->arena);

    return kind == TOKEN_WORD ? lower_case(name) : name;
}

static bool parse_name(struct parser *parser)
{
    parser->command->name = get_name(parser);
    return parser->command->name && *parser->command->name;
}

/* ---- Transactions ---- */

static bool parse_isolation(struct parser *parser)
{
    enum isolation *isolation = &parser->command->isolation;

    if (accept(parser, "SERIALIZABLE"))
        *isolation = ISOLATION_SERIALIZABLE;
    else if (accept_pair(parser, "REPEATABLE", "READ"))
        *isolation = ISOLATION_REPEATABLE_READ;
    else if (accept_pair(parser, "READ", "COMMITTED"))
        *isolation = ISOLATION_READ_COMMITTED;
    else if (accept_pair(parser, "READ", "UNCOMMITTED"))
        *isolation = ISOLATION_READ_UNCOMMITTED;
    else
        return false;
    return true;
}

static bool parse_mode(struct parser *parser)
{
    if (accept_pair(parser, "ISOLATION", "LEVEL"))
        return parse_isolation(parser);
    if (accept_pair(parser, "WITH", "CONSISTENT")) {
        if (!parser->command->isolation)
            parser->command->isolation = ISOLATION_REPEATABLE_READ;
        return accept(parser, "SNAPSHOT");
    }
    if (accept_pair(parser, "READ", "ONLY"))
        parser->command->access = ACCESS_MODE_READ_ONLY;
    else if (accept_pair(parser, "READ", "WRITE"))
        parser->command->access = ACCESS_MODE_READ_WRITE;
    else
        return accept(parser, "DEFERRABLE") || accept_pair(parser, "NOT", "DEFERRABLE");
    return true;
}

static bool parse_modes(struct parser *parser)
{
    do {
        if (!parse_mode(parser))
            return false;
    } while (accept(parser, ",") || !at_end(parser));
    return true;
}

static bool parse_begin(struct parser *parser)
{
    accept(parser, "DEFERRED IMMEDIATE EXCLUSIVE");
    accept(parser, transaction_words);
    return at_end(parser) || parse_modes(parser);
}

static bool parse_start(struct parser *parser)
{
    return accept(parser, "TRANSACTION") && (at_end(parser) || parse_modes(parser));
}

static bool parse_commit(struct parser *parser)
{
    accept(parser, transaction_words);
    if (!accept(parser, "AND"))
        return true;
    parser->command->chain = !accept(parser, "NO");
    return accept(parser, "CHAIN");
}

static bool parse_savepoint_name(struct parser *parser)
{
    if (accept(parser, "SAVEPOINT") && at_end(parser))
        parser->at--;
    return parse_name(parser);
}

static bool parse_rollback(struct parser *parser)
{
    /* T-SQL names the savepoint without TO. */
    bool may_name = accept(parser, transaction_words) && parser->tokens->dialect == DIALECT_TSQL;

    if (at_end(parser) || token_is(parser->tokens, parser->at, "AND"))
        return parse_commit(parser);
    parser->command->kind = COMMAND_ROLLBACK_TO;
    return (accept(parser, "TO") || may_name) && parse_savepoint_name(parser);
}

static bool parse_save(struct parser *parser)
{
    return accept(parser, "TRANSACTION TRAN") && parse_name(parser);
}

/* ---- Settings ---- */

static bool parse_setting_name(struct parser *parser)
{
    struct session_command *command = parser->command;

    if (accept_pair(parser, "TIME", "ZONE")) {
        command->name = "timezone";
    } else if (accept_pair(parser, "SESSION", "AUTHORIZATION")) {
        command->name = "session_authorization";
    } else if (accept_pair(parser, "TRANSACTION", "ISOLATION")) {
        command->name = "transaction_isolation";
        return accept(parser, "LEVEL");
    } else {
        char *name = get_name(parser);

        if (name && accept(parser, ".")) {
            const char *rest = get_name(parser);

            name = rest ? arena_printf(parser->arena, "%s.%s", name, rest) : NULL;
        }
        command->name = name ? lower_case(name) : NULL;
    }
    return command->name;
}

static const char *get_value(struct parser *parser)
{
    const char *sign = accept(parser, "-") ? "-" : accept(parser, "+") ? "" : NULL;

    if (next_kind(parser) != TOKEN_NUMBER)
        return sign ? NULL : get_name(parser);
    return arena_printf(parser->arena, "%s%s", sign ? sign : "",
                        token_value(parser->tokens, parser->at++, parser->arena));
}

/* A schema's name in a list, where it keeps its case and its commas only between quotes. */
static const char *as_list_item(const char *name, struct arena *arena)
{
    bool is_plain = *name && !isdigit((unsigned char)*name) &&
                    !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];

    return is_plain ? name : arena_quote(arena, name, '"');
}

/* The rest of SET TIME ZONE INTERVAL '+01:00' HOUR TO MINUTE, as set_config spells it. */
static bool parse_zone_interval(struct parser *parser)
{
    if (next_kind(parser) != TOKEN_STRING)
        return false;
    const char *offset = get_name(parser), *unit = "";

    if (accept(parser, "HOUR")) {
        bool has_minutes = accept_pair(parser, "TO", "MINUTE");

        if (!offset[strspn(offset, "+-0123456789")])
            unit = has_minutes ? " minutes" : " hours";
    }
    parser->command->value = arena_printf(parser->arena, "INTERVAL '%s%s'", offset, unit);
    return true;
}

static bool parse_values(struct parser *parser)
{
    const char **values = NULL;
    size_t count = 0, size = 0;

    if (accept(parser, "DEFAULT"))
        return true;
    do {
        const char *value = get_value(parser);

        if (!value)
            return false;
        if (strcmp(parser->command->name, "search_path") == 0)
            value = as_list_item(value, parser->arena);
        *ARENA_PUSH(parser->arena, values, count) = value;
        size += strlen(value) + strlen(", ");
    } while (accept(parser, ","));

    char *out = arena_alloc(parser->arena, size);

    parser->command->value = out;
    for (size_t i = 0; i < count; i++)
        out = stpcpy(stpcpy(out, i ? ", " : ""), values[i]);
    return true;
}

/* The settings that take their value without TO or =. */
static const char *get_special_setting(struct parser *parser)
{
    if (token_in(parser->tokens, parser->at + 1, "TO = ."))
        return NULL;
    if (accept_pair(parser, "TIME", "ZONE"))
        return "timezone";
    if (accept_pair(parser, "SESSION", "AUTHORIZATION"))
        return "session_authorization";
    if (accept(parser, "NAMES"))
        return "client_encoding";
    if (accept(parser, "SCHEMA"))
        return "search_path";
    return accept(parser, "ROLE") ? "role" : NULL;
}

/* MySQL's name for statement_timeout counts milliseconds too, and MariaDB's counts seconds. */
static void respell_timeout(struct session_command *command, struct arena *arena)
{
    bool in_seconds = strcmp(command->name, "max_statement_time") == 0;

    if (in_seconds || strcmp(command->name, "max_execution_time") == 0)
        command->name = "statement_timeout";
    if (in_seconds && command->value)
        command->value = arena_printf(arena, "%ss", command->value);
}

static bool parse_set(struct parser *parser)
{
    struct session_command *command = parser->command;

    if (accept_pair(parser, "SESSION", "CHARACTERISTICS")) {
        command->kind = COMMAND_SET_CHARACTERISTICS;
        return accept_pair(parser, "AS", "TRANSACTION") && parse_modes(parser);
    }
    bool session =
        !token_is(parser->tokens, parser->at + 1, "AUTHORIZATION") && accept(parser, "SESSION");

    command->local = !session && accept(parser, "LOCAL");
    if (accept(parser, "TRANSACTION")) {
        /* PostgreSQL ignores the word SESSION here, and MySQL means it. */
        bool lasts = session && parser->tokens->dialect != DIALECT_POSTGRES;

        command->kind = lasts ? COMMAND_SET_CHARACTERISTICS : COMMAND_SET_TRANSACTION;
        return parse_modes(parser);
    }
    command->name = get_special_setting(parser);
    if (command->name && strcmp(command->name, "timezone") == 0 && accept(parser, "INTERVAL"))
        return parse_zone_interval(parser);
    if (command->name)
        return accept(parser, "LOCAL") || parse_values(parser);
    if (!parse_setting_name(parser) || !accept(parser, "TO =") || !parse_values(parser))
        return false;
    if (parser->tokens->dialect == DIALECT_MYSQL)
        respell_timeout(command, parser->arena);
    return true;
}

static bool parse_setting_or_all(struct parser *parser)
{
    return accept(parser, "ALL") || parse_setting_name(parser);
}

/* ---- Resetting a connection ---- */

static bool parse_deallocate(struct parser *parser)
{
    accept(parser, "PREPARE");
    if (!accept(parser, "ALL"))
        return parse_name(parser);
    parser->command->tag = "DEALLOCATE ALL";
    return true;
}

static bool parse_all(struct parser *parser)
{
    return accept(parser, "ALL");
}

static bool parse_star(struct parser *parser)
{
    return accept(parser, "*");
}

static bool parse_unlock_all(struct parser *parser)
{
    accept_pair(parser, "pg_catalog", ".");
    return accept(parser, "pg_advisory_unlock_all") && accept_pair(parser, "(", ")");
}

#define BEGIN_USAGE "[ISOLATION LEVEL level] [READ ONLY | READ WRITE]"

static const struct form {
    const char *leaders;
    enum command_kind kind;
    const char *tag;
    bool (*parse)(struct parser *parser);
    const char *usage;
} forms[] = {
    {"SELECT", COMMAND_UNLOCK_ALL, "SELECT", parse_unlock_all, "SELECT pg_advisory_unlock_all()"},
    {"BEGIN", COMMAND_BEGIN, "BEGIN", parse_begin, "BEGIN " BEGIN_USAGE},
    {"COMMIT END", COMMAND_COMMIT, "COMMIT", parse_commit, "COMMIT [AND CHAIN]"},
    {"ROLLBACK ABORT", COMMAND_ROLLBACK, "ROLLBACK", parse_rollback,
     "ROLLBACK [AND CHAIN] or ROLLBACK TO savepoint"},
    {"START", COMMAND_BEGIN, "START TRANSACTION", parse_start, "START TRANSACTION " BEGIN_USAGE},
    {"SAVEPOINT", COMMAND_SAVEPOINT, "SAVEPOINT", parse_name, "SAVEPOINT name"},
    {"SAVE", COMMAND_SAVEPOINT, "SAVEPOINT", parse_save, "SAVEPOINT name"},
    {"RELEASE", COMMAND_RELEASE, "RELEASE", parse_savepoint_name, "RELEASE SAVEPOINT name"},
    {"SET", COMMAND_SET, "SET", parse_set,
     "SET setting = constant or SET TRANSACTION " BEGIN_USAGE},
    {"RESET", COMMAND_RESET, "RESET", parse_setting_or_all, "RESET setting or RESET ALL"},
    {"SHOW", COMMAND_SHOW, "SHOW", parse_setting_or_all,
     "SHOW setting, or query information_schema for tables and columns"},
    {"DEALLOCATE", COMMAND_DEALLOCATE, "DEALLOCATE", parse_deallocate,
     "DEALLOCATE name or DEALLOCATE ALL"},
    {"DISCARD", COMMAND_DISCARD_ALL, "DISCARD ALL", parse_all, "DISCARD ALL"},
    {"CLOSE", COMMAND_CLOSE_ALL, "CLOSE CURSOR ALL", parse_all, "CLOSE ALL"},
    {"UNLISTEN", COMMAND_UNLISTEN_ALL, "UNLISTEN", parse_star, "UNLISTEN *"},
};

/* A SELECT is usually a query, a BEGIN may open a block, and constraints are the host's. */
static bool is_for_host(const struct parser *parser, const struct form *form)
{
    struct parser ahead = {.tokens = parser->tokens, .at = parser->at + 1};

    if (form->kind == COMMAND_UNLOCK_ALL)
        return !parse_unlock_all(&ahead) || !at_end(&ahead);
    if (form->kind == COMMAND_SET)
        return parser->tokens->dialect == DIALECT_POSTGRES && accept(&ahead, "CONSTRAINTS") &&
               !accept(&ahead, "TO = .");
    if (form->parse != parse_begin || parser->tokens->dialect == DIALECT_POSTGRES)
        return false;
    return !at_end(&ahead) && !accept(&ahead, transaction_words) &&
           !accept(&ahead, "DEFERRED IMMEDIATE EXCLUSIVE ISOLATION READ DEFERRABLE") &&
           !accept_pair(&ahead, "NOT", "DEFERRABLE");
}

static const struct form *find_form(const struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (token_in(parser->tokens, parser->at, forms[i].leaders))
            return is_for_host(parser, &forms[i]) ? NULL : &forms[i];
    return NULL;
}

static void refuse(struct statement *statement, struct parser *parser, const struct form *form)
{
    const struct tokens *tokens = parser->tokens;
    size_t offset = tokens->items[parser->at].start;

    if (verb_from_name(token_value(tokens, parser->at, parser->arena)))
        statement_refuse_second(statement, offset);
    else
        statement_refuse(statement, REASON_UNCLASSIFIABLE, offset,
                         arena_printf(parser->arena, "this form of %.*s is not supported; write %s",
                                      (int)strcspn(form->tag, " "), form->tag, form->usage));
}

bool session_parse(struct statement *statement, struct arena *arena)
{
    struct parser parser = {.tokens = &statement->tokens, .arena = arena};

    while (accept(&parser, ";"))
        continue;
    const struct form *form = find_form(&parser);

    if (!form && !at_end(&parser))
        return false;
    if (statement_refuse_any_second(statement, parser.at))
        return true;
    statement->kind = STATEMENT_SESSION;
    if (!form)
        return true;
    parser.command = ARENA_PUSH(arena, statement->commands, statement->command_count);
    *parser.command = (struct session_command){.kind = form->kind, .tag = form->tag};
    parser.at++;
    if (!form->parse(&parser) || !at_end(&parser))
        refuse(statement, &parser, form);
    return true;
}
