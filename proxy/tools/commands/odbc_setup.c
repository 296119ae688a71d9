/* `levee odbc-setup`: registers the driver, and a data source for each alias, through odbcinst. */
#include "base/arena.h"
#include "client/registration.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"

#include <libgen.h>
#include <limits.h>
#include <odbcinst.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libleveeodbc.so"

static const char help[] =
    "Usage: levee odbc-setup [OPTION]... [ALIAS]...\n"
    "Register the ODBC driver " ODBC_DRIVER_NAME
    ", and the data source levee-ALIAS for each ALIAS.\n"
    "Without an ALIAS, the gateway is asked for those it grants. Other entries are left alone.\n"
    "\n"
    "  --system              write the system's data sources, not the user's\n"
    "  --driver-only         register no data source\n"
    "  --library FILE        the driver, if it is not where levee was installed or built\n"
    "\n"
    "Kept in the driver's registration (LEVEE_HOST and LEVEE_PORT override the first two):\n"
    "  --host HOST           the gateway's host or socket folder (default 127.0.0.1)\n"
    "  --port PORT           its port (default 5544)\n"
    "  --tls-mode MODE       libpq's sslmode (default verify-full with --tls-ca, else prefer)\n"
    "  --tls-ca FILE         the CA of the gateway's certificate\n"
    "  --tls-cert FILE       this client's certificate\n"
    "  --tls-key FILE        and its key\n"
    "  --identity NAME       this client's name in the gateway's --clients file\n"
    "  --password-file FILE  and its password\n"
    "\n"
    "Examples:\n"
    "  levee odbc-setup && isql levee-sales\n"
    "  sudo levee odbc-setup --system --host levee.internal --tls-ca ca.crt sales\n";

struct setup {
    struct registration registration;
    char library[PATH_MAX];
    bool changes_settings, system, driver_only;
    const char *driver; /* what a data source names: the registration, else the library */
    struct fault fault;
};

static bool fail(struct setup *setup, const char *problem, const char *subject)
{
    return fault_set(&setup->fault, "HY000", "%s%s", problem, subject);
}

static bool take_setting(struct setup *setup, enum registration_key key, const char *flag,
                         const char *value)
{
    bool is_file = key == REGISTERED_TLS_CA || key == REGISTERED_TLS_CERT ||
                   key == REGISTERED_TLS_KEY || key == REGISTERED_PASSWORD_FILE;
    char path[PATH_MAX];

    /* The driver will run in other folders. */
    if (is_file && *value && !realpath(value, path))
        return fail(setup, "no such file: ", value);
    value = is_file && *value ? path : value;
    if (strpbrk(value, "\r\n") || strlen(value) >= sizeof setup->registration.values[key])
        return fail(setup, "an ini file cannot hold this value of --", flag);
    memcpy(setup->registration.values[key], value, strlen(value) + 1);
    setup->changes_settings = true;
    return true;
}

static bool find_library(struct setup *setup, const char *given)
{
    char program[PATH_MAX];

    if (given)
        return realpath(given, setup->library) || fail(setup, "no such file: ", given);

    const char *folder = realpath("/proc/self/exe", program) ? dirname(program) : "";
    return realpath(arena_printf(command_arena(), "%s/" LIBRARY, folder), setup->library) ||
           realpath(arena_printf(command_arena(), "%s/../lib/levee/" LIBRARY, folder),
                    setup->library) ||
           fail(setup, "cannot find " LIBRARY "; name it with --library", "");
}

/* The driver has its own locks, and SQLCancel must not wait for the driver manager's. */
static bool write_entry(const char *section, const char *driver, const char *file)
{
    return SQLWritePrivateProfileString(section, "Driver", driver, file) &&
           SQLWritePrivateProfileString(section, "Description", "Levee database gateway", file) &&
           SQLWritePrivateProfileString(section, "Threading", "0", file);
}

static bool register_driver(struct setup *setup)
{
    char registered[PATH_MAX] = "";

    setup->driver = ODBC_DRIVER_NAME;
    SQLGetPrivateProfileString(ODBC_DRIVER_NAME, "Driver", "", registered, sizeof registered,
                               "odbcinst.ini");
    if (!strcmp(registered, setup->library) && !setup->changes_settings)
        return true;

    bool ok = write_entry(ODBC_DRIVER_NAME, setup->library, "odbcinst.ini");
    for (enum registration_key key = 0; ok && setup->changes_settings && key < REGISTERED_COUNT;
         key++) {
        const char *value = setup->registration.values[key];
        ok = SQLWritePrivateProfileString(ODBC_DRIVER_NAME, registration_keys[key],
                                          *value ? value : NULL, "odbcinst.ini");
    }
    if (ok) {
        printf("Registered the driver " ODBC_DRIVER_NAME "\n");
        return true;
    }
    if (setup->changes_settings || setup->driver_only)
        return fail(setup,
                    "cannot write odbcinst.ini; run this as root, or set ODBCSYSINI to a folder of "
                    "your own",
                    "");
    printf("Cannot write odbcinst.ini, so connect by DSN; Driver={" ODBC_DRIVER_NAME
           "} needs root\n");
    setup->driver = setup->library;
    return true;
}

static bool register_source(struct setup *setup, const char *alias)
{
    const char *name = arena_printf(command_arena(), ODBC_SOURCE_PREFIX "%s", alias);
    char driver[PATH_MAX] = "";

    if (!client_alias_is_valid(alias))
        return fail(setup, "an alias is 1 to 64 letters, digits, '_' and '-'", "");
    SQLSetConfigMode(setup->system ? ODBC_SYSTEM_DSN : ODBC_USER_DSN);
    SQLGetPrivateProfileString(name, "Driver", "", driver, sizeof driver, "odbc.ini");
    if (*driver && strcmp(driver, ODBC_DRIVER_NAME) != 0 && !strstr(driver, LIBRARY))
        return fail(setup, "another driver has the data source; remove or rename ", name);
    if (!write_entry(name, setup->driver, "odbc.ini"))
        return fail(setup, "cannot write odbc.ini ('odbcinst -j' says where it is) for ", name);
    printf("Registered the data source %s\n", name);
    return true;
}

static bool register_granted(struct setup *setup)
{
    const struct client_settings settings = registration_settings(&setup->registration);
    PGconn *proxy = client_connect(CLIENT_RESERVED_DATABASE, &settings, &setup->fault);

    if (!proxy)
        return false;

    PGresult *aliases = PQexec(proxy, "SELECT alias FROM levee_catalog.aliases ORDER BY 1");
    bool ok = PQresultStatus(aliases) == PGRES_TUPLES_OK ||
              fail(setup, "the gateway lists no aliases: ", PQerrorMessage(proxy));
    if (ok && PQntuples(aliases) == 0)
        printf("The gateway grants no alias\n");
    for (int row = 0; ok && row < PQntuples(aliases); row++)
        ok = register_source(setup, PQgetvalue(aliases, row, 0));
    PQclear(aliases);
    PQfinish(proxy);
    return ok;
}

static bool register_all(struct setup *setup, const char *const *aliases)
{
    if (!register_driver(setup))
        return false;
    if (!*aliases && !setup->driver_only)
        return register_granted(setup);
    for (; *aliases && !setup->driver_only; aliases++)
        if (!register_source(setup, *aliases))
            return false;
    return true;
}

int command_odbc_setup(int argc, char **argv)
{
    struct setup setup = {0};
    const char *library = NULL;
    const char *given[REGISTERED_COUNT] = {0};
    const struct flag flags[] = {
        [REGISTERED_HOST] = {"host", &given[REGISTERED_HOST]},
        [REGISTERED_PORT] = {"port", &given[REGISTERED_PORT]},
        [REGISTERED_TLS_MODE] = {"tls-mode", &given[REGISTERED_TLS_MODE]},
        [REGISTERED_TLS_CA] = {"tls-ca", &given[REGISTERED_TLS_CA]},
        [REGISTERED_TLS_CERT] = {"tls-cert", &given[REGISTERED_TLS_CERT]},
        [REGISTERED_TLS_KEY] = {"tls-key", &given[REGISTERED_TLS_KEY]},
        [REGISTERED_IDENTITY] = {"identity", &given[REGISTERED_IDENTITY]},
        [REGISTERED_PASSWORD_FILE] = {"password-file", &given[REGISTERED_PASSWORD_FILE]},
        [REGISTERED_COUNT] = {"system", .is_given = &setup.system},
        {"driver-only", .is_given = &setup.driver_only},
        {"library", &library},
        {0},
    };
    struct string_list aliases = command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE);
    bool ok = true;

    registration_read(&setup.registration);
    for (enum registration_key key = 0; ok && key < REGISTERED_COUNT; key++)
        if (given[key])
            ok = take_setting(&setup, key, flags[key].name, given[key]);
    ok = ok && find_library(&setup, library) && register_all(&setup, aliases.items);
    if (!ok)
        fprintf(stderr, "%s: %s\n", argv[0], setup.fault.message);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
