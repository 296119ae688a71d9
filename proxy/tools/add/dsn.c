/* Takes the password out of a typed data source, and refuses one in which a secret would remain. */
#include "proxy/tools/add/dsn.h"

#include "base/connection_string.h"
#include "proxy/tools/add/urls.h"
#include "translator/odbc/connection_string.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SPACE " \t\r\n"

const char *add_absolute_path(const char *path, struct arena *arena)
{
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);

    if (folder)
        path = arena_printf(arena, "%s/%s", folder[1] ? folder : "", path);
    free(folder);
    return path;
}

static bool read_connection_string(const char *text, struct arena *arena, struct typed_dsn *dsn,
                                   struct fault *fault)
{
    struct odbc_source source;
    const char *why;

    if (!odbc_source_parse(text, arena, &source, &why))
        return fault_set(fault, "22023", "the connection string %s", why);
    if (!source.password)
        return true;

    struct buf out = {0};
    for (size_t i = 0; i < source.count; i++) {
        const struct odbc_attribute *attribute = &source.attributes[i];
        if (strcasecmp(attribute->key, "PWD") != 0 && strcasecmp(attribute->key, "Password") != 0)
            buf_printf(&out, "%s%s=%s", out.length ? ";" : "", attribute->key, attribute->written);
    }
    dsn->host_dsn = arena_keep(arena, &out);
    dsn->password = source.password[0] ? source.password : NULL;
    return true;
}

static bool is_sqlite_file(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    FILE *file = fopen(path, "re");

    if (!file)
        return false;
    bool matches = fread(start, sizeof start, 1, file) == 1 && !memcmp(start, magic, sizeof magic);
    fclose(file);
    return matches;
}

/* The gateway runs in another folder, so the path must be absolute. */
static bool read_sqlite_path(const char *path, struct arena *arena, struct typed_dsn *dsn,
                             struct fault *fault)
{
    char absolute[PATH_MAX];

    if (!realpath(path, absolute) || strchr(absolute, ';'))
        return fault_set(fault, "22023",
                         "the SQLite driver cannot open a path that holds ';'; give a sqlite: URL");
    dsn->host_dsn = arena_printf(arena, "Driver=SQLite3;Database=%s", absolute);
    return true;
}

bool add_check_no_secret(const char *text, struct fault *fault)
{
    static const char *const endings[] = {"password", "pwd", "passphrase", "token", "secret"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        for (const char *at = text; (at = strcasestr(at, endings[i]));) {
            at += strlen(endings[i]);
            if (at[strspn(at, " \t")] == '=')
                return fault_set(fault, "22023",
                                 "the data source holds a secret (...%s=) that would end up in the "
                                 "policy; define it in odbc.ini or pg_service.conf, and add that",
                                 endings[i]);
        }
    }
    return true;
}

static const char *unquoted(const char *text, struct arena *arena)
{
    text += strspn(text, SPACE);
    size_t length = strlen(text);

    while (length && strchr(SPACE, text[length - 1]))
        length--;
    if (length > 1 && strchr("\"'", text[0]) && text[length - 1] == text[0])
        return arena_copy(arena, text + 1, length - 2);
    return arena_copy(arena, text, length);
}

static bool is_odbc(const char *text)
{
    struct buf value = {0};
    bool has_dsn = connection_string_value(text, "DSN", &value);
    bool has_driver = connection_string_value(text, "Driver", &value);

    buf_free(&value);
    return has_dsn || has_driver;
}

/* A URL is often pasted with its whole line of a settings file, as in DATABASE_URL="...". */
static const char *without_variable(const char *text, struct arena *arena)
{
    const char *equals = text + strcspn(text, "=:");
    const char *name = unquoted(arena_copy(arena, text, (size_t)(equals - text)), arena);
    bool names_url = strcasestr(name, "url") || strcasestr(name, "uri");

    return *equals == '=' && names_url && !is_odbc(text) ? unquoted(equals + 1, arena) : text;
}

bool add_read_dsn(const char *typed, struct arena *arena, struct typed_dsn *dsn,
                  struct fault *fault)
{
    const char *text = without_variable(unquoted(typed, arena), arena);
    const char *scheme_end = strstr(text, "://"), *equals = strchr(text, '=');

    *dsn = (struct typed_dsn){text};
    if (is_sqlite_file(typed))
        return read_sqlite_path(typed, arena, dsn, fault);
    if (add_is_url(text))
        return add_read_url(text, arena, dsn, fault);
    if ((scheme_end && (!equals || scheme_end < equals)) ||
        strncasecmp(text, "jdbc:", strlen("jdbc:")) == 0)
        return fault_set(fault, "22023",
                         "only the URLs of PostgreSQL, MySQL, MariaDB and SQLite are understood; "
                         "for another database give an ODBC connection string, as in "
                         "'Driver=...;Server=...;Database=...;UID=...'");
    if (!equals && strpbrk(text, "/@"))
        return fault_set(fault, "22023",
                         "the data source is neither an SQLite file, a URL, a connection string "
                         "nor a DSN's name");
    if (equals && !is_odbc(text))
        return add_read_keywords(text, arena, dsn, fault);
    if (!read_connection_string(text, arena, dsn, fault))
        return false;
    return add_check_no_secret(dsn->host_dsn, fault);
}
