/* `levee add`: makes a rule, tries its connection, and only then stores password and rule. */
#include "base/text.h"
#include "proxy/common/password.h"
#include "proxy/common/paths.h"
#include "proxy/tools/add/dsn.h"
#include "proxy/tools/add/edit.h"
#include "proxy/tools/add/secret.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: levee add ALIAS SOURCE [OPTION]...\n"
    "Add a database to the policy, after testing the connection. SOURCE is a URL of PostgreSQL,\n"
    "MySQL, MariaDB or SQLite (also as JDBC, Prisma or SQLAlchemy write it), libpq's key=value,\n"
    "an ODBC connection string, a DSN's name or an SQLite file. A password that is typed, or\n"
    "that stands in SOURCE, never goes into the policy. It goes to the keychain or, where there\n"
    "is none, to a file beside the policy that only the gateway's user can read.\n"
    "\n"
    "  --policy FILE             the policy (default: the one that 'levee serve' would use)\n"
    "  --state DIR               not needed: a running gateway sees the change by itself\n"
    "  --no-test                 do not try the connection\n"
    "\n"
    "What the agent may do:\n"
    "  --access LEVEL            none, queries (the default) or super: writes that you approve\n"
    "  --permissions LIST        for super: of data (the default), structure and code\n"
    "  --read-only               no writes at all, not even from 'levee console'\n"
    "  --allow-table PATTERN     only these tables; may be repeated\n"
    "  --deny-table PATTERN      never these; may be repeated\n"
    "  --max-rows N              rows in a result (default 100, at most 1000)\n"
    "  --dialect DIALECT         postgres, sqlite, mysql, tsql or generic (default: the host's)\n"
    "\n"
    "Where the password comes from (on a terminal, it is asked for if the host wants one):\n"
    "  --ask-password            ask now, or read a line from standard input\n"
    "  --password-file FILE      read FILE at each connection\n"
    "  --password-env NAME       read this variable of the gateway's environment\n"
    "  --password-command LINE   run LINE with sh at each connection\n"
    "  --password-keychain NAME  the keychain entry to use (default: ALIAS)\n"
    "\n"
    "Examples:\n"
    "  levee add shop ./shop.sqlite\n"
    "  levee add sales postgresql://agent@db/sales --deny-table credit_cards\n"
    "  levee add dev 'DSN=App-Dev;UID=agent' --access super --password-file ~/app-dev.pw\n";

struct addition {
    const char *path, *alias;
    cJSON *rule;
    bool skip_test, ask;
    unsigned password_sources;
    struct buf typed;          /* a password to store */
    const char *password_file; /* the one that was made for it, or NULL */
    struct fault fault;
};

static void set_member(cJSON *object, const char *key, cJSON *value)
{
    if (cJSON_HasObjectItem(object, key))
        cJSON_ReplaceItemInObject(object, key, value);
    else
        cJSON_AddItemToObject(object, key, value);
}

static cJSON *object_member(cJSON *object, const char *key)
{
    cJSON *member = cJSON_GetObjectItem(object, key);

    return member ? member : cJSON_AddObjectToObject(object, key);
}

static void append_words(cJSON *object, const char *key, const char *words, struct arena *arena)
{
    cJSON *list = cJSON_GetObjectItem(object, key);

    if (!list)
        list = cJSON_AddArrayToObject(object, key);
    /* An empty word is kept, for the policy's own check to refuse: an empty list allows all. */
    for (char *rest = arena_strdup(arena, words), *word; (word = strsep(&rest, ","));)
        cJSON_AddItemToArray(list, cJSON_CreateString(word + strspn(word, " ")));
}

static void set_password_source(struct addition *addition, const char *key, cJSON *value)
{
    set_member(object_member(addition->rule, "password"), key, value);
    addition->password_sources++;
}

static void append_each(cJSON *rule, const char *group, const char *key,
                        const struct string_list *values)
{
    for (size_t i = 0; i < values->count; i++)
        append_words(group ? object_member(rule, group) : rule, key, values->items[i],
                     command_arena());
}

/* Returns the operands. Values are checked later, by the policy's own rules. */
static struct string_list read_flags(struct addition *addition, int argc, char **argv)
{
    const char *access = "queries", *dialect = NULL, *rows = NULL, *unused_state;
    const char *file = NULL, *variable = NULL, *command = NULL, *keychain = NULL;
    struct string_list permissions = {0}, allowed = {0}, denied = {0};
    bool read_only = false;
    const struct flag flags[] = {
        {"policy", &addition->path},
        {"state", &unused_state},
        {"no-test", .is_given = &addition->skip_test},
        {"access", &access},
        {"permissions", .list = &permissions},
        {"read-only", .is_given = &read_only},
        {"allow-table", .list = &allowed},
        {"deny-table", .list = &denied},
        {"max-rows", &rows},
        {"dialect", &dialect},
        {"ask-password", .is_given = &addition->ask},
        {"password-file", &file},
        {"password-env", &variable},
        {"password-command", &command},
        {"password-keychain", &keychain},
        {0},
    };
    struct string_list operands = command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE);
    cJSON *rule = addition->rule, *number = cJSON_ParseWithOpts(rows, NULL, true);

    cJSON_AddStringToObject(rule, "access", access);
    append_each(rule, NULL, "permissions", &permissions);
    if (read_only)
        cJSON_AddTrueToObject(rule, "readOnly");
    cJSON_AddTrueToObject(rule, "multipleStatements");
    append_each(rule, "tables", "allow", &allowed);
    append_each(rule, "tables", "deny", &denied);
    if (rows)
        set_member(rule, "maxRowsPerQuery", number ? number : cJSON_CreateString(rows));
    if (dialect)
        cJSON_AddStringToObject(rule, "dialect", dialect);
    if (file)
        set_password_source(addition, "file",
                            cJSON_CreateString(add_absolute_path(file, command_arena())));
    if (variable)
        set_password_source(addition, "env", cJSON_CreateString(variable));
    if (command)
        set_password_source(addition, "command",
                            cJSON_CreateStringArray((const char *[]){"sh", "-c", command}, 3));
    if (keychain)
        set_password_source(addition, "keychain", cJSON_CreateString(keychain));
    return operands;
}

/* As the gateway will read it; NULL if that would draw so much as a warning. */
static const struct policy_rule *load_rule(struct addition *addition)
{
    char *printed = cJSON_PrintUnformatted(addition->rule);
    const char *text =
        arena_printf(command_arena(), "{\"proxies\":{\"odbc\":{\"rules\":[%s]}}}", printed);
    struct policy_notes notes;
    const struct policy *policy = policy_load(text, strlen(text), command_arena(), &notes);

    cJSON_free(printed);
    for (size_t i = 0; i < notes.count; i++) {
        if (notes.items[i].kind != POLICY_RISK) {
            fault_set(&addition->fault, "22023", "%s", notes.items[i].message);
            return NULL;
        }
    }
    return policy->rules;
}

static const char *keychain_name(const struct addition *addition)
{
    return cJSON_GetStringValue(
        cJSON_GetObjectItem(cJSON_GetObjectItem(addition->rule, "password"), "keychain"));
}

static bool complete_rule(struct addition *addition, const char *source)
{
    struct typed_dsn dsn;
    const char *access = cJSON_GetStringValue(cJSON_GetObjectItem(addition->rule, "access"));

    if (!add_read_dsn(source, command_arena(), &dsn, &addition->fault))
        return false;
    unsigned given = addition->password_sources + addition->ask + (dsn.password != NULL);
    if (given > 1 && (given > 2 || addition->password_sources != 1 || !keychain_name(addition)))
        return fault_set(&addition->fault, "22023",
                         "give the password in one way only: in SOURCE, or by one option");
    if (dsn.password)
        buf_puts(&addition->typed, dsn.password);
    if (addition->typed.failed)
        return fault_set(&addition->fault, "53200", "out of memory");
    if (dsn.is_read_only)
        set_member(addition->rule, "readOnly", cJSON_CreateTrue());
    for (size_t i = 0; i < dsn.left_out.count; i++)
        printf("Left out the URL's option %s, which Levee does not need.\n", dsn.left_out.items[i]);
    if (!strcasecmp(access, "super") && !cJSON_HasObjectItem(addition->rule, "permissions"))
        append_words(addition->rule, "permissions", "data", command_arena());
    set_member(addition->rule, "alias", cJSON_CreateString(addition->alias));
    set_member(addition->rule, "hostDsn", cJSON_CreateString(dsn.host_dsn));
    return true;
}

static bool ask_password(struct addition *addition)
{
    char *line = NULL;
    size_t capacity = 0;
    char *answer =
        isatty(STDIN_FILENO)
            ? getpass(arena_printf(command_arena(), "Password for %s: ", addition->alias))
        : getline(&line, &capacity, stdin) > 0 ? line
                                               : NULL;

    if (answer) {
        buf_put(&addition->typed, answer, strcspn(answer, "\r\n"));
        explicit_bzero(answer, strlen(answer));
    }
    free(line);
    return addition->typed.length || fault_set(&addition->fault, "22023", "no password was given");
}

static struct host *open_host(struct addition *addition, const struct policy_rule *rule,
                              struct host_error *error)
{
    if (addition->typed.length)
        return host_open(rule, buf_text(&addition->typed), error);
    return password_open_host(rule, error);
}

static bool test_connection(struct addition *addition, const struct policy_rule *rule)
{
    struct host_error error = {0};
    struct host *host = open_host(addition, rule, &error);

    /* Drivers have no common code for a refused login. */
    if (!host && !addition->typed.length && !addition->password_sources && isatty(STDIN_FILENO) &&
        (strcasestr(error.fault.message, "password") || strcasestr(error.fault.message, "login"))) {
        if (!ask_password(addition))
            return false;
        host = open_host(addition, rule, &error);
    }
    if (!host)
        return fault_set(&addition->fault, "08006",
                         "cannot connect: %s\nCheck the data source and its password, or add it "
                         "untried with --no-test.",
                         error.fault.message);
    printf("Connected to %s.\n", host_info(host)->product);
    host_close(host);
    return true;
}

static bool store_in_file(struct addition *addition, const char *path, const char *why)
{
    addition->password_file = add_write_password(path, addition->alias, buf_text(&addition->typed),
                                                 command_arena(), &addition->fault);
    if (!addition->password_file)
        return false;
    const struct passwd *reader = add_other_reader(path);

    set_password_source(addition, "file", cJSON_CreateString(addition->password_file));
    printf("No keychain can be used (%s).\nStored the password in %s, which only %s can read.\n",
           why, addition->password_file, reader ? reader->pw_name : "you");
    return true;
}

static bool store_password(struct addition *addition, const char *path)
{
    const char *named = keychain_name(addition), *name = named ? named : addition->alias;
    struct fault cause;

    if (!addition->typed.length)
        return true;
    if (!named && add_other_reader(path))
        return store_in_file(addition, path, "the gateway runs as another user");
    bool is_stored = password_store(name, buf_text(&addition->typed), &cause);
    if (!is_stored && !named)
        return store_in_file(addition, path, cause.message);
    if (!is_stored)
        return fault_set(&addition->fault, "58000",
                         "cannot put the password in the keychain (%s).\nInstall libsecret-tools "
                         "and unlock the keychain, or leave out --password-keychain to keep the "
                         "password in a file.",
                         cause.message);
    if (!named)
        set_password_source(addition, "keychain", cJSON_CreateString(name));
    printf("Stored the password in the keychain as \"%s\".\n", name);
    return true;
}

static int fail(const struct addition *addition, int status)
{
    struct buf shown = {0};

    text_put_visible(&shown, addition->fault.message, strlen(addition->fault.message),
                     TEXT_KEEP_LINES);
    fflush(stdout);
    fprintf(stderr, "levee add: %s\n%s\n", arena_keep(command_arena(), &shown),
            status == EXIT_USAGE ? "Try 'levee add --help'." : "The policy is unchanged.");
    return status;
}

static int add(struct addition *addition, int argc, char **argv)
{
    struct string_list operands = read_flags(addition, argc, argv);

    if (operands.count != 2)
        command_refuse("give an alias and a data source; quote one that holds ';'");
    addition->alias = operands.items[0];
    /* It is not quoted: with the two the wrong way round, it may hold a password. */
    if (!policy_valid_alias(addition->alias))
        command_refuse("the alias comes first, and takes only letters, digits, _ and -");
    const struct policy_rule *rule =
        complete_rule(addition, operands.items[1]) ? load_rule(addition) : NULL;
    if (!rule)
        return fail(addition, EXIT_USAGE);

    const char *path = paths_policy(addition->path, command_arena());
    if (!add_check_rule(path, addition->rule, command_arena(), &addition->fault) ||
        (addition->ask && !ask_password(addition)) ||
        (!addition->skip_test && !test_connection(addition, rule)) ||
        !store_password(addition, path) ||
        !add_write_rule(path, addition->rule, command_arena(), &addition->fault))
        return fail(addition, EXIT_FAILURE);
    printf("Added %s to %s.\nWhile 'levee serve' runs, agents reach it with: psql -h 127.0.0.1 -p "
           "5544 %s\n",
           addition->alias, path, addition->alias);
    return EXIT_SUCCESS;
}

int command_add(int argc, char **argv)
{
    struct addition addition = {.rule = cJSON_Parse("{\"alias\": \"\", \"hostDsn\": \"\"}")};
    int status = add(&addition, argc, argv);

    if (status != EXIT_SUCCESS && addition.password_file)
        unlink(addition.password_file);
    buf_wipe(&addition.typed);
    cJSON_Delete(addition.rule);
    return status;
}
