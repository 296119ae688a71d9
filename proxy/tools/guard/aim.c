/* Reads the command lines of psql and isql for where they connect. In doubt, the answer is no. */
#include "proxy/tools/guard/aim.h"

#include "proxy/tools/guard/programs.h"

#include <libpq-fe.h>
#include <string.h>
#include <strings.h>

#define LOOPBACK "127.0.0.1 localhost ::1"
#define DSN_PREFIX "levee-"

static const struct {
    char letter;
    const char *name;
} psql_value_options[] = {
    {'h', "host"},   {'p', "port"},       {'d', "dbname"},          {'U', "username"},
    {'f', "file"},   {'c', "command"},    {'F', "field-separator"}, {'R', "record-separator"},
    {'v', "set"},    {'v', "variable"},   {'L', "log-file"},        {'P', "pset"},
    {'o', "output"}, {'T', "table-attr"},
};

struct target {
    const char *host, *port, *database;
};

/* The letter of the option in `word` that takes a value, or 0. `value` is NULL if the next word is
 * that value. */
static char read_psql_option(const char *word, const char **value)
{
    bool is_long = word[1] == '-';
    size_t length = strcspn(word + 2, "=");

    for (const char *letter = word + 1; *letter; letter++) {
        for (size_t i = 0; i < COUNT_OF(psql_value_options); i++) {
            /* A long option may be cut short. */
            if (is_long ? !length || strncmp(word + 2, psql_value_options[i].name, length) != 0
                        : *letter != psql_value_options[i].letter)
                continue;
            if (is_long)
                *value = word[2 + length] ? word + 3 + length : NULL;
            else
                *value = letter[1] ? letter + 1 : NULL;
            return psql_value_options[i].letter;
        }
        if (is_long)
            break;
    }
    return 0;
}

/* psql's \connect and \! lead elsewhere, whatever the command line says. */
static bool leaves_connection(const char *input)
{
    for (const char *at = input; at && (at = strchr(at, '\\')); at++)
        if (at[1] == '!' || strncmp(at, "\\connect", strlen("\\connect")) == 0 ||
            (at[1] == 'c' && (at[2] == ' ' || at[2] == '\t')))
            return true;
    return false;
}

static bool read_psql_arguments(const struct shell_word *words, size_t count, struct target *target)
{
    const char *operand = NULL;

    for (size_t i = 0; i < count; i++) {
        const char *word = words[i].text, *value = NULL;

        if (word[0] != '-' || !word[1]) {
            /* It could expand to more options. */
            if (words[i].expands && word[0] == '$')
                return false;
            operand = operand ? operand : word;
            continue;
        }
        char option = read_psql_option(word, &value);

        if (option && !value && ++i < count)
            value = words[i].text;
        if (option == 'h')
            target->host = value;
        else if (option == 'p')
            target->port = value;
        else if (option == 'd')
            target->database = value;
        else if (leaves_connection(value))
            return false;
    }
    target->database = target->database ? target->database : operand;
    return true;
}

/* A database name can be a whole connection string, which overrides -h and -p. */
static bool read_connection_string(struct target *target, struct arena *arena)
{
    if (!target->database || !strpbrk(target->database, "=:"))
        return !target->database || !strpbrk(target->database, "$`");
    PQconninfoOption *options = PQconninfoParse(target->database, NULL);
    bool plain = options;

    for (const PQconninfoOption *option = options; plain && option->keyword; option++) {
        if (!option->val)
            continue;
        if (strcmp(option->keyword, "host") == 0)
            target->host = arena_strdup(arena, option->val);
        else if (strcmp(option->keyword, "port") == 0)
            target->port = arena_strdup(arena, option->val);
        else
            plain =
                !guard_list_has("hostaddr service", option->keyword) && !strpbrk(option->val, "$`");
    }
    PQconninfoFree(options);
    return plain;
}

static bool is_proxy(const struct target *target, const struct guard_proxy *proxy)
{
    if (!target->host || !target->port)
        return false;
    bool host = strcmp(target->host, proxy->host) == 0 ||
                guard_list_has("$LEVEE_HOST ${LEVEE_HOST}", target->host) ||
                (guard_list_has(LOOPBACK, proxy->host) && guard_list_has(LOOPBACK, target->host));

    return host && (strcmp(target->port, proxy->port) == 0 ||
                    guard_list_has("$LEVEE_PORT ${LEVEE_PORT}", target->port));
}

static bool psql_aims_at_proxy(const struct shell_command *command, size_t program,
                               const struct guard_proxy *proxy, struct arena *arena)
{
    struct target target = {0};
    const struct shell_command *source = command->piped;

    for (size_t i = 0; i < program; i++) {
        const char *word = command->words[i].text;

        if (strncmp(word, "PGHOST=", strlen("PGHOST=")) == 0)
            target.host = word + strlen("PGHOST=");
        if (strncmp(word, "PGPORT=", strlen("PGPORT=")) == 0)
            target.port = word + strlen("PGPORT=");
    }
    for (size_t i = 0; source && i < source->count; i++)
        if (leaves_connection(source->words[i].text))
            return false;
    return !leaves_connection(command->input) && !(source && leaves_connection(source->input)) &&
           read_psql_arguments(command->words + program + 1, command->count - program - 1,
                               &target) &&
           read_connection_string(&target, arena) && is_proxy(&target, proxy);
}

/* The first operand is a data source, or with -k a connection string. */
static bool isql_aims_at_proxy(const struct shell_command *command, size_t program)
{
    for (size_t i = program + 1; i < command->count; i++) {
        const char *source = command->words[i].text;

        if (source[0] == '-')
            continue;
        source += strncasecmp(source, "DSN=", strlen("DSN=")) == 0 ? strlen("DSN=") : 0;
        const char *rest = source + strcspn(source, ";=$`");

        return strncasecmp(source, DSN_PREFIX, strlen(DSN_PREFIX)) == 0 &&
               (!*rest || strcmp(rest, ";") == 0);
    }
    return false;
}

bool guard_aims_at_proxy(const char *client, const struct shell_command *command, size_t program,
                         const struct guard_proxy *proxy, struct arena *arena)
{
    if (strcmp(client, "psql") == 0)
        return psql_aims_at_proxy(command, program, proxy, arena);
    return guard_list_has("isql iusql", client) && isql_aims_at_proxy(command, program);
}
