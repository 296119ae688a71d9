/* Opens a libpq connection to the proxy, and says why when that fails. */
#include "client/connect.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "client/environment.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* libpq looks in the home folder for any file that it is not given. This one cannot exist. */
#define NO_FILE "/dev/null/none"
#define UPPER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* The default outlasts the 30 s for which a proxy may wait for its first policy. */
enum { DEFAULT_TIMEOUT_SECONDS = 45, MAX_TIMEOUT_SECONDS = 86400, MAX_PASSWORD_BYTES = 1024 };

bool client_alias_is_valid(const char *alias)
{
    size_t length = strspn(alias, UPPER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz_-");

    return length >= 1 && length <= MAX_ALIAS_BYTES && !alias[length];
}

static const char *or_else(const char *value, const char *fallback)
{
    return value && *value ? value : fallback;
}

static bool read_password(const char *path, char password[MAX_PASSWORD_BYTES], struct fault *fault)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return fault_set(fault, "08001", "cannot read the password file %s: %s", path,
                         strerror(errno));
    setbuf(file, NULL); /* so that no copy outlives the caller's */
    if (!fgets(password, MAX_PASSWORD_BYTES, file))
        *password = '\0';
    fclose(file);
    password[strcspn(password, "\r\n")] = '\0';
    return *password || fault_set(fault, "08001", "%s has no password on its first line", path);
}

static PGconn *start(const char *alias, const struct client_settings *settings,
                     const char *password)
{
    const char *const options[][2] = {
        {"host", or_else(getenv("LEVEE_HOST"), or_else(settings->host, "127.0.0.1"))},
        {"port", or_else(getenv("LEVEE_PORT"), or_else(settings->port, "5544"))},
        {"dbname", alias},
        {"user", or_else(settings->identity, "levee")},
        {"password", password},
        {"passfile", NO_FILE},
        {"application_name", settings->application},
        {"client_encoding", "UTF8"},
        {"gssencmode", "disable"},
        {"sslmode",
         or_else(settings->tls_mode, or_else(settings->tls_ca, NULL) ? "verify-full" : "prefer")},
        {"sslrootcert", or_else(settings->tls_ca, NO_FILE)},
        {"sslcert", or_else(settings->tls_cert, NO_FILE)},
        {"sslkey", or_else(settings->tls_key, NO_FILE)},
        {"sslcrl", NO_FILE},
    };
    const char *keywords[COUNT_OF(options) + 1] = {0}, *values[COUNT_OF(options) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        keywords[i] = options[i][0];
        values[i] = options[i][1];
    }
    return PQconnectStartParams(keywords, values, false);
}

/* libpq keeps no fields of a start-up error, only its verbose text: "FATAL:  28000: message". */
static bool explain_failure(const PGconn *connection, struct fault *fault)
{
    const char *text = PQerrorMessage(connection);

    for (const char *at = text; (at = strstr(at, ":  ")); at++) {
        const char *code = at + strlen(":  ");
        if (strspn(code, UPPER_AND_DIGITS) == 5 && !strncmp(code + 5, ": ", 2)) {
            char sqlstate[6] = {0};
            const char *message = code + strlen("28000: ");
            memcpy(sqlstate, code, 5);
            return fault_set(fault, sqlstate, "%.*s", (int)strcspn(message, "\n"), message);
        }
    }
    if (PQconnectionNeedsPassword(connection))
        return fault_set(fault, "28000",
                         "the Levee proxy asks for a password; give an identity and a password "
                         "file (see 'levee odbc-setup --help')");
    return fault_set(fault, "08001",
                     "cannot reach the Levee proxy (%.*s); check that it runs, and that LEVEE_HOST "
                     "and LEVEE_PORT name it",
                     (int)strcspn(text, "\n"), text);
}

/* Polling, unlike PQconnectdb, lets the verbosity be set before the proxy answers. */
static bool finish(PGconn *connection, unsigned seconds, struct fault *fault)
{
    int64_t deadline = clock_ms() + (int64_t)seconds * 1000;
    PostgresPollingStatusType step =
        PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;

    PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
    while (step == PGRES_POLLING_READING || step == PGRES_POLLING_WRITING) {
        struct pollfd wait = {PQsocket(connection),
                              step == PGRES_POLLING_READING ? POLLIN : POLLOUT};
        int64_t left = deadline - clock_ms();
        if (left <= 0)
            return fault_set(fault, "HYT00", "the Levee proxy did not answer within %u s", seconds);
        if (poll(&wait, 1, (int)left) > 0)
            step = PQconnectPoll(connection);
    }
    PQsetErrorVerbosity(connection, PQERRORS_DEFAULT);
    return step == PGRES_POLLING_OK || explain_failure(connection, fault);
}

PGconn *client_connect(const char *alias, const struct client_settings *settings,
                       struct fault *fault)
{
    static const struct client_settings defaults;
    char password[MAX_PASSWORD_BYTES] = "";

    if (!settings)
        settings = &defaults;
    if (!client_alias_is_valid(alias)) {
        fault_set(fault, "28000", "an alias is 1 to %d letters, digits, '_' and '-'",
                  MAX_ALIAS_BYTES);
        return NULL;
    }
    if (or_else(settings->password_file, NULL) &&
        !read_password(settings->password_file, password, fault))
        return NULL;

    unsigned seconds =
        settings->timeout_seconds ? settings->timeout_seconds : DEFAULT_TIMEOUT_SECONDS;
    PGconn *connection = NULL;
    if (!client_environment_hide()) {
        fault_set(fault, "08001", "cannot hide the PG* variables from libpq; unset them");
    } else if (!(connection = start(alias, settings, password))) {
        fault_set(fault, "08001", "out of memory");
    } else if (!finish(connection, seconds < MAX_TIMEOUT_SECONDS ? seconds : MAX_TIMEOUT_SECONDS,
                       fault)) {
        PQfinish(connection);
        connection = NULL;
    }
    client_environment_show();
    explicit_bzero(password, sizeof password);
    return connection;
}
