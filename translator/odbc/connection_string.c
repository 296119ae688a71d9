/* Reads and writes ODBC connection strings, with what each known driver needs in them. */
#include "translator/odbc/connection_string.h"

#include "base/connection_string.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct driver {
    const char *library; /* a part of its file's name */
    void (*put_password)(struct buf *out, const char *password);
    const char *settings;
    const char *replaced[8]; /* the keys of `settings`, with their synonyms */
};

static void put_braced(struct buf *out, const char *password)
{
    buf_puts(out, "PWD={");
    for (const char *at = password; *at; at++)
        buf_put(out, *at == '}' ? "}}" : at, *at == '}' ? 2 : 1);
    buf_puts(out, "};");
}

/* psqlODBC splits at semicolons before it looks at braces, but decodes %XX in any version. */
static void put_percent_encoded(struct buf *out, const char *password)
{
    buf_puts(out, "PWD=");
    for (const unsigned char *at = (const unsigned char *)password; *at; at++)
        buf_printf(out, isalnum(*at) ? "%c" : "%%%02X", *at);
    buf_putc(out, ';');
}

/* Virtuoso's driver has no quoting: braces would become a part of the password. */
static void put_plain(struct buf *out, const char *password)
{
    buf_printf(out, "PWD=%s;", password);
}

/* OPTION=2 counts matched rows, and clears the bits for logging, reconnecting and batches. */
static const struct driver drivers[] = {
    {"psqlodbc", put_percent_encoded, "Debug=0;CommLog=0;", {"Debug", "CommLog", "B2", "B3"}},
    {"maodbc",
     put_braced,
     "OPTION=2;AUTO_RECONNECT=0;CHARSET=utf8mb4;",
     {"OPTION", "OPTIONS", "AUTO_RECONNECT", "CHARSET"}},
    {"myodbc",
     put_braced,
     "FOUND_ROWS=1;AUTO_RECONNECT=0;MULTI_STATEMENTS=0;LOG_QUERY=0;CHARSET=utf8mb4;",
     {"OPTION", "FOUND_ROWS", "AUTO_RECONNECT", "MULTI_STATEMENTS", "LOG_QUERY", "CHARSET"}},
    /* It has no passwords and no quoting. An empty TraceFile would fall back to the DSN's. */
    {"sqlite3odbc",
     NULL,
     "NoCreat=1;BigInt=1;Timeout=5000;TraceFile=/dev/null;",
     {"NoCreat", "BigInt", "Timeout", "TraceFile"}},
    {"virtodbc", put_plain, "WideAsUTF16=N;", {"WideAsUTF16"}},
    {"", put_braced, "", {NULL}},
};

static bool is_password_key(const char *key)
{
    return strcasecmp(key, "PWD") == 0 || strcasecmp(key, "Password") == 0;
}

static void add_attribute(struct odbc_source *source, struct odbc_attribute attribute,
                          struct arena *arena)
{
    bool is_dsn = strcasecmp(attribute.key, "DSN") == 0;

    if (is_dsn || strcasecmp(attribute.key, "Driver") == 0) {
        if (source->dsn || source->driver)
            return;
        *(is_dsn ? &source->dsn : &source->driver) = attribute.value;
    }
    if (is_password_key(attribute.key))
        source->password = attribute.value;
    *ARENA_PUSH(arena, source->attributes, source->count) = attribute;
}

bool odbc_source_parse(const char *host_dsn, struct arena *arena, struct odbc_source *source,
                       const char **why)
{
    const char *at = strchr(host_dsn, '=') ? host_dsn : arena_printf(arena, "DSN=%s", host_dsn);

    *source = (struct odbc_source){0};
    for (struct connection_part part; connection_string_next(&at, &part);) {
        struct buf value = {0};

        *why = part.flaw;
        if (part.flaw)
            return false;
        connection_part_value(&part, &value);
        struct odbc_attribute attribute = {arena_copy(arena, part.key, part.key_length),
                                           arena_keep(arena, &value),
                                           arena_copy(arena, part.written, part.written_length)};
        add_attribute(source, attribute, arena);
    }
    *why = "names no data source; start it with DSN= or Driver=";
    return source->dsn || source->driver;
}

static bool is_replaced(const struct driver *driver, const char *key)
{
    for (const char *const *replaced = driver->replaced; *replaced; replaced++)
        if (strcasecmp(*replaced, key) == 0)
            return true;
    return false;
}

void odbc_connection_string(const struct odbc_source *source, const char *library,
                            const char *password, struct buf *out)
{
    const struct driver *driver = drivers;

    while (!strcasestr(basename(library), driver->library))
        driver++;
    /* Growing would leave copies of the password behind. */
    size_t room = strlen(driver->settings) + (password ? 3 * strlen(password) : 0) + 256;
    for (size_t i = 0; i < source->count; i++)
        room += strlen(source->attributes[i].key) + strlen(source->attributes[i].written) + 2;
    if (!buf_reserve(out, room))
        return;

    /* Drivers disagree on which of two equal keys wins, so none is written twice. */
    for (size_t i = 0; i < source->count; i++) {
        const struct odbc_attribute *attribute = &source->attributes[i];

        if (!is_replaced(driver, attribute->key) && !(password && is_password_key(attribute->key)))
            buf_printf(out, "%s=%s;", attribute->key, attribute->written);
    }
    buf_puts(out, driver->settings);
    if (password && driver->put_password)
        driver->put_password(out, password);
}
