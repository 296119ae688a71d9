/* Opens the file of a sqlite: URL, without ODBC. */
#include "translator/url.h"
#include "translator/sqlite/sqlite.h"

#include <string.h>

struct sqlite_file {
    const char *path;
    bool read_only, foreign_keys;
};

static bool read_url(const char *text, struct arena *arena, struct sqlite_file *file,
                     struct host_error *error)
{
    struct url url;

    if (!url_read_file(text, arena, &url, error) ||
        !url_check_options(&url, "mode, foreign-keys", arena, error))
        return false;
    const char *mode = url_option(&url, "mode"), *keys = url_option(&url, "foreign-keys");

    /* With a folder before it, no name has a meaning of its own, as :memory: and file: have. */
    file->path = *url.path == '/' ? url.path : arena_printf(arena, "./%s", url.path);
    file->read_only = mode && strcmp(mode, "ro") == 0;
    file->foreign_keys = keys && strcmp(keys, "on") == 0;
    if (mode && !file->read_only && strcmp(mode, "rw") != 0)
        return host_refuse(error, "08006", "mode in the rule's hostDsn takes ro or rw");
    if (keys && !file->foreign_keys && strcmp(keys, "off") != 0)
        return host_refuse(error, "08006", "foreign-keys in the rule's hostDsn takes on or off");
    return true;
}

bool sqlite_check_url(const char *text, struct arena *arena, struct host_error *error)
{
    struct sqlite_file file;

    return read_url(text, arena, &file, error);
}

static sqlite3 *open_file(const struct sqlite_file *file, struct host_error *error)
{
    sqlite3 *database = NULL;
    int status =
        sqlite3_open_v2(file->path, &database,
                        file->read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE, NULL);

    if (status == SQLITE_OK)
        status =
            sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FKEY, (int)file->foreign_keys, NULL);
    /* Only a read shows that the file is a database. A locked one is that too. */
    if (status == SQLITE_OK)
        status = sqlite3_exec(database, "PRAGMA schema_version", NULL, NULL, NULL);
    if (status == SQLITE_OK || status == SQLITE_BUSY)
        return database;
    host_fail(error, "08006", sqlite3_errstr(status));
    error->lost = true;
    sqlite3_close(database);
    return NULL;
}

struct host *sqlite_open(const struct policy_rule *rule, const char *password,
                         struct host_error *error)
{
    struct odbc_offer offer = {.dbms = "SQLite", .version = "", .dialect = DIALECT_SQLITE};
    struct arena arena = {0};
    struct sqlite_file file;

    (void)password;
    if (read_url(rule->host_dsn, &arena, &file, error))
        offer.sqlite = open_file(&file, error);
    arena_free(&arena);
    return offer.sqlite ? sqlite_adopt(&offer, error) : NULL;
}
