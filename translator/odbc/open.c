/* Connects to a rule's ODBC data source and picks the adapter for what answers. */
#include "base/memory.h"
#include "translator/handles/libpq.h"
#include "translator/handles/mariadb.h"
#include "translator/handles/sqlite.h"
#include "translator/odbc/ini.h"
#include "translator/odbc/odbc_host.h"
#include "translator/preload.h"

#include <dlfcn.h>
#include <limits.h>
#include <odbcinst.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct engine {
    const char *dbms; /* how SQL_DBMS_NAME starts */
    enum dialect dialect;
    struct host *(*adopt)(const struct odbc_offer *, struct host_error *);
} engines[] = {
    {"SQLite", DIALECT_SQLITE, sqlite_adopt},
    {"MariaDB", DIALECT_MYSQL, mysql_adopt},
    {"MySQL", DIALECT_MYSQL, mysql_adopt},
    {"PostgreSQL", DIALECT_POSTGRES, NULL},
    {"Microsoft SQL Server", DIALECT_TSQL, generic_adopt},
    {"", DIALECT_GENERIC, generic_adopt},
};

static bool read_driver_key(const char *file, const char *section, char value[PATH_MAX])
{
    value[0] = '\0';
    return *section &&
           SQLGetPrivateProfileString(section, "Driver", "", value, PATH_MAX, file) > 0 && *value;
}

bool host_dsn_exists(const char *name)
{
    char driver[PATH_MAX];

    return strcasecmp(name, "DEFAULT") != 0 && read_driver_key("odbc.ini", name, driver);
}

/* A driver is given by its file, or by its section of odbcinst.ini. */
static const char *find_library(const struct odbc_source *source, struct arena *arena)
{
    char named[PATH_MAX], library[PATH_MAX];
    const char *driver = source->driver;

    if (!driver)
        driver = read_driver_key("odbc.ini", source->dsn, named) ? named : "";
    return arena_strdup(arena, read_driver_key("odbcinst.ini", driver, library) ? library : driver);
}

/* unixODBC looks for a bare file name in the folder `odbc` beside its own library. */
static const char *in_driver_folder(const char *name, struct arena *arena)
{
    Dl_info manager;

    if (!dladdr(dlsym(RTLD_DEFAULT, "SQLDriverConnect"), &manager))
        return name;
    int folder_length = (int)(basename(manager.dli_fname) - manager.dli_fname);
    return arena_printf(arena, "%.*sodbc/%s", folder_length, manager.dli_fname, name);
}

void preload_driver(const char *host_dsn, struct arena *arena)
{
    struct odbc_source source;
    const char *why;

    if (host_url_dialect(host_dsn) != DIALECT_GENERIC)
        return;
    /* A data source is not read ahead: unixODBC would remember it after it was changed. */
    if (!odbc_source_parse(host_dsn, arena, &source, &why) || source.dsn || !source.driver)
        return;
    const char *library = find_library(&source, arena);
    if (strncmp(basename(library), "psqlodbc", strlen("psqlodbc")) != 0)
        return;
    dlopen(*library == '/' ? library : in_driver_folder(library, arena), RTLD_LAZY | RTLD_LOCAL);
}

static void disconnect(void *link)
{
    odbc_link_close(link);
    free(link);
}

/* Other clients' spellings of a demand for TLS, which MariaDB's driver passes over in silence. */
static bool has_ignored_tls_key(const struct odbc_source *source, struct arena *arena)
{
    static const char *const keys[] = {"sslmode", "ssl-mode", "ssl_mode"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = odbc_ini_value(source, keys[i], arena);

        if (strcasestr(value, "require") || strcasestr(value, "verify"))
            return true;
    }
    return false;
}

static struct host *hand_over(const struct policy_rule *rule, struct odbc_offer *offer,
                              const struct libpq_login *libpq, struct arena *arena,
                              struct host_error *error)
{
    if ((!rule->has_dialect || rule->dialect == DIALECT_POSTGRES) && libpq->connection) {
        struct odbc_link *link = memory_alloc(sizeof *link);

        *link = offer->link;
        return postgres_adopt(libpq, rule, disconnect, link, error);
    }
    if (offer->mysql && mysql_lacks_tls(offer->mysql)) {
        odbc_link_close(&offer->link);
        host_refuse(error, "08006", MYSQL_OFFERS_NO_TLS);
        return NULL;
    }
    const struct engine *engine = engines;
    offer->dbms = odbc_link_info(&offer->link, SQL_DBMS_NAME, arena);
    offer->version = odbc_link_info(&offer->link, SQL_DBMS_VER, arena);
    while (strncasecmp(offer->dbms, engine->dbms, strlen(engine->dbms)) != 0)
        engine++;
    offer->engine = engine->dialect;
    offer->dialect = rule->has_dialect ? rule->dialect : engine->dialect;

    if (offer->dialect == DIALECT_GENERIC || offer->dialect == DIALECT_TSQL ||
        offer->engine == DIALECT_GENERIC)
        return generic_adopt(offer, error);
    if (offer->dialect == offer->engine && engine->adopt)
        return engine->adopt(offer, error);
    odbc_link_close(&offer->link);
    if (offer->dialect == offer->engine)
        host_refuse(error, "08006",
                    "this PostgreSQL driver does not use the system's libpq; give the rule a "
                    "postgresql:// URI as hostDsn. " GENERIC_DIALECT_ADVICE);
    else
        host_refuse(error, "08006",
                    "the rule's dialect is %s, but the host reads SQL as %s; remove `dialect` from "
                    "the rule",
                    dialect_name(offer->dialect), dialect_name(offer->engine));
    return NULL;
}

static bool read_source(const struct policy_rule *rule, struct arena *arena,
                        struct odbc_source *source, struct host_error *error)
{
    const char *why;

    if (!odbc_source_parse(rule->host_dsn, arena, source, &why))
        return host_refuse(error, "08006", "the rule's hostDsn %s", why);
    /* unixODBC would answer an unknown name with its [DEFAULT] data source. */
    if (source->dsn && !host_dsn_exists(source->dsn))
        return host_refuse(error, "08006",
                           "the rule's hostDsn names no ODBC data source; `odbcinst -q -s` on the "
                           "gateway's machine lists them");
    return true;
}

/* unixODBC says only that it cannot open a file. */
static void name_missing_driver(const char *library, struct host_error *error)
{
    static const struct {
        const char *clues[2]; /* in the driver's name, or its file's */
        const char *package, *scheme;
    } drivers[] = {
        {{"postgres", "psqlodbc"}, "odbc-postgresql", "postgresql://"},
        {{"mariadb", "maodbc"}, "odbc-mariadb", "mariadb://"},
        {{"mysql", "myodbc"}, "odbc-mariadb", "mysql://"},
        {{"sqlite", "sqlite3odbc"}, "libsqliteodbc", "sqlite:"},
    };

    if (!strstr(error->fault.message, "Can't open lib"))
        return;
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        if (strcasestr(basename(library), drivers[i].clues[0]) ||
            strcasestr(basename(library), drivers[i].clues[1])) {
            host_refuse(error, "08006",
                        "the ODBC driver that the rule's hostDsn names is not installed; use the "
                        "one in Debian's package %s, or a %s URL, which needs none",
                        drivers[i].package, drivers[i].scheme);
            return;
        }
    }
}

static struct host *open_source(const struct policy_rule *rule, const struct odbc_source *source,
                                const char *password, struct arena *arena, struct host_error *error)
{
    const char *library = find_library(source, arena);
    struct buf secret = {0}, plain = {0};
    struct mysql_client client;

    if (strcasestr(basename(library), "maodbc") && has_ignored_tls_key(source, arena)) {
        host_refuse(error, "08006",
                    "MariaDB's driver ignores sslmode, so TLS would not be required; write "
                    "FORCETLS=1 or SSLVERIFY=1 in its place");
        return NULL;
    }
    if (strcasestr(basename(library), "virtodbc") && password && strchr(password, ';')) {
        host_refuse(error, "08006", "Virtuoso's driver cannot take a password with a semicolon");
        return NULL;
    }
    odbc_connection_string(source, library, password, &secret);
    odbc_connection_string(source, library, NULL, &plain);
    struct odbc_offer offer = {.source = buf_text(&plain)};
    if (secret.failed || plain.failed)
        memory_exhausted();

    libpq_capture_begin(rule, source);
    sqlite_capture_begin();
    mysql_capture_begin(&client, password);
    bool connected = odbc_link_open(&offer.link, buf_text(&secret),
                                    password ? password : source->password, error);
    struct libpq_login libpq = libpq_capture_end(error);
    offer.sqlite = sqlite_capture_end();
    offer.mysql = mysql_capture_end() ? &client : NULL;
    buf_wipe(&secret);

    struct host *host = NULL;
    if (libpq.shares_backend) {
        *error = (struct host_error){0};
        host = postgres_adopt(&libpq, rule, NULL, NULL, error);
    } else if (connected) {
        host = hand_over(rule, &offer, &libpq, arena, error);
    } else if (client.withheld_login) {
        host_refuse(error, "08006", MYSQL_OFFERS_NO_TLS);
    } else {
        name_missing_driver(library, error);
    }
    buf_wipe(&plain);
    return host;
}

struct host *odbc_open(const struct policy_rule *rule, const char *password,
                       struct host_error *error)
{
    struct arena arena = {0};
    struct odbc_source source;
    struct host *host = read_source(rule, &arena, &source, error)
                            ? open_source(rule, &source, password, &arena, error)
                            : NULL;

    arena_free(&arena);
    return host;
}

void *odbc_host_new(size_t size, const struct host_adapter *adapter, const struct odbc_offer *offer)
{
    struct odbc_host *odbc = memory_alloc(size);

    odbc->host.adapter = adapter;
    odbc->link = offer->link;
    odbc->host.info = (struct host_info){
        .facts.dialect = offer->dialect,
        .product = arena_printf(&odbc->arena, "%s %s", offer->dbms, offer->version),
        .default_isolation = ISOLATION_READ_COMMITTED,
    };
    return odbc;
}

void odbc_host_close(struct host *host)
{
    struct odbc_host *odbc = (struct odbc_host *)host;

    odbc_link_close(&odbc->link);
    arena_free(&odbc->names.arena);
    arena_free(&odbc->scratch);
    arena_free(&odbc->arena);
    free(odbc);
}
