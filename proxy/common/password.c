/* Fetches a host password from a file, the environment, a command or the keychain. */
#include "proxy/common/password.h"

#include "proxy/common/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Cloud databases take signed tokens of several kilobytes for passwords. */
    MAX_PASSWORD_BYTES = 16384,
    /* Time for a call to a secret store, or for a person to unlock the keychain. */
    PROGRAM_TIMEOUT_MS = 30000,
};

static bool from_file(const struct string_list *words, struct buf *password, struct fault *fault)
{
    int file = open(words->items[0], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    /* The buffer's spare byte shows a file that is too long. */
    ssize_t got = file < 0 ? -1 : read(file, password->data, MAX_PASSWORD_BYTES + 1);
    int error = errno;

    if (file >= 0)
        close(file);
    if (got < 0)
        return fault_set(fault, "08006", "cannot read the password file %s: %s", words->items[0],
                         strerror(error));
    password->failed = got > MAX_PASSWORD_BYTES;
    password->length = password->failed ? 0 : (size_t)got;
    return true;
}

static bool from_env(const struct string_list *words, struct buf *password, struct fault *fault)
{
    const char *value = getenv(words->items[0]);

    if (!value)
        return fault_set(fault, "08006",
                         "the password variable %s is not set in Levee's environment",
                         words->items[0]);
    buf_puts(password, value);
    return true;
}

static bool from_command(const struct string_list *words, struct buf *password, struct fault *fault)
{
    struct arena arena = {0};
    const char **argv = arena_array(&arena, words->count + 1, sizeof *argv);
    struct fault cause;

    memcpy(argv, words->items, words->count * sizeof *argv);
    bool ok = program_run(&(struct program){argv, NULL, PROGRAM_TIMEOUT_MS}, password, &cause);
    arena_free(&arena);
    return ok || fault_set(fault, "08006", "the password command failed: %s", cause.message);
}

static bool from_keychain(const struct string_list *words, struct buf *password,
                          struct fault *fault)
{
    const char *name = words->items[0];
    const char *argv[] = {"secret-tool", "lookup", "--", "service", "levee", "account", name, NULL};
    struct fault cause;

    return program_run(&(struct program){argv, NULL, PROGRAM_TIMEOUT_MS}, password, &cause) ||
           fault_set(fault, "08006",
                     "the keychain gave no password for %s (%s); with the keychain unlocked, "
                     "store one with: secret-tool store --label=Levee service levee account %s",
                     name, cause.message, name);
}

static const struct {
    const char *name;
    bool (*fetch)(const struct string_list *words, struct buf *password, struct fault *fault);
} sources[] = {
    [PASSWORD_FILE] = {"file", from_file},
    [PASSWORD_ENV] = {"variable", from_env},
    [PASSWORD_KEYCHAIN] = {"keychain entry", from_keychain},
    [PASSWORD_COMMAND] = {"command", from_command},
};

/* Drops what editors, `echo` and secret stores put around a password. Spaces may belong to it.
 * Returns what is wrong with the rest, or NULL. */
static const char *tidy(struct buf *password)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";

    if (password->failed)
        return "more than 16 kB; it must give the password alone";
    if (!strncmp(buf_text(password), byte_order_mark, strlen(byte_order_mark)))
        buf_consume(password, strlen(byte_order_mark));
    if (memchr(password->data, '\0', password->length))
        return "a NUL byte; if it is UTF-16, save it as UTF-8";
    while (password->length && strchr("\r\n", password->data[password->length - 1]))
        password->length--;
    if (password->length == 0)
        return "an empty password";
    return strpbrk(buf_text(password), "\r\n") ? "several lines; it must give the password alone"
                                               : NULL;
}

bool password_fetch(const struct policy_password *source, struct buf *password, struct fault *fault)
{
    if (source->source == PASSWORD_IN_DSN)
        return true;
    password->limit = MAX_PASSWORD_BYTES;
    if (!buf_reserve(password, MAX_PASSWORD_BYTES))
        return fault_set(fault, "53200", "out of memory");
    if (!sources[source->source].fetch(&source->words, password, fault))
        return false;
    const char *problem = tidy(password);
    return !problem || fault_set(fault, "08006", "the password %s %s gives %s",
                                 sources[source->source].name, source->words.items[0], problem);
}

int64_t password_patience_ms(const struct policy_password *source)
{
    bool runs_program = source->source == PASSWORD_COMMAND || source->source == PASSWORD_KEYCHAIN;

    return runs_program ? PROGRAM_TIMEOUT_MS : 0;
}

bool password_store(const char *name, const char *password, struct fault *fault)
{
    struct arena arena = {0};
    const char *label = arena_printf(&arena, "--label=Levee: %s", name);
    const char *argv[] = {"secret-tool", "store",   label, "--", "service",
                          "levee",       "account", name,  NULL};
    struct buf ignored = {.limit = MAX_PASSWORD_BYTES};
    bool ok = program_run(&(struct program){argv, password, PROGRAM_TIMEOUT_MS}, &ignored, fault);

    buf_free(&ignored);
    arena_free(&arena);
    return ok;
}

struct host *password_open_host(const struct policy_rule *rule, struct host_error *error)
{
    struct buf password = {0};
    struct host *host = NULL;

    *error = (struct host_error){0};
    if (password_fetch(&rule->password, &password, &error->fault))
        host = host_open(rule, password.length ? buf_text(&password) : NULL, error);
    buf_wipe(&password);
    return host;
}
