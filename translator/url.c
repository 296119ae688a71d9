/* Splits a URL with libpq's reader, so that every scheme is escaped as postgresql:// is. */
#include "translator/url.h"

#include <ctype.h>
#include <libpq-fe.h>
#include <string.h>

static bool refuse_malformed(struct host_error *error)
{
    return host_refuse(error, "08006",
                       "the rule's hostDsn is a malformed URL; write options as ?key=value&..., "
                       "and @, /, ?, = and %% inside a part as %%40, %%2F, %%3F, %%3D and %%25");
}

static const char *parsed_value(const PQconninfoOption *parsed, const char *keyword,
                                struct arena *arena)
{
    for (; parsed && parsed->keyword; parsed++)
        if (strcmp(parsed->keyword, keyword) == 0 && parsed->val && *parsed->val)
            return arena_strdup(arena, parsed->val);
    return NULL;
}

const char *url_decode(const char *text, size_t length, struct arena *arena)
{
    PQconninfoOption *parsed =
        PQconninfoParse(arena_printf(arena, "postgresql:///%.*s", (int)length, text), NULL);
    const char *decoded = memchr(text, '?', length) ? NULL : parsed_value(parsed, "dbname", arena);

    PQconninfoFree(parsed);
    return decoded;
}

/* `query` starts at the question mark, or is empty. */
static bool read_options(const char *query, struct arena *arena, struct url *url,
                         struct host_error *error)
{
    for (const char *end = query; *end && end[1];) {
        const char *start = end + 1;

        end = strchrnul(start, '&');
        const char *equals = memchr(start, '=', (size_t)(end - start));
        const char *value =
            equals ? url_decode(equals + 1, (size_t)(end - equals - 1), arena) : NULL;
        if (!value)
            return refuse_malformed(error);
        char *key = arena_copy(arena, start, (size_t)(equals - start));
        for (char *at = key; *at; at++)
            *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
        if (url_option(url, key))
            return host_refuse(error, "08006", "the rule's hostDsn gives the option %s twice", key);
        *ARENA_PUSH(arena, url->options, url->option_count) = (struct url_option){key, value};
    }
    return true;
}

bool url_read_server(const char *text, struct arena *arena, struct url *url,
                     struct host_error *error)
{
    const char *login = strstr(text, "://") + strlen("://");
    const char *login_end = login + strcspn(login, "@/");
    const char *host = *login_end == '@' ? login_end + 1 : login, *query = strchrnul(host, '?');

    *url = (struct url){0};
    /* The rest of a password with a bare @ or / would be taken for the host or the path. */
    if (strchr(host, '@'))
        return refuse_malformed(error);
    PQconninfoOption *parsed = PQconninfoParse(
        arena_printf(arena, "postgresql://%.*s", (int)(query - login), login), NULL);
    if (!parsed)
        return refuse_malformed(error);
    url->user = parsed_value(parsed, "user", arena);
    url->password = parsed_value(parsed, "password", arena);
    url->host = parsed_value(parsed, "host", arena);
    url->port = parsed_value(parsed, "port", arena);
    url->path = parsed_value(parsed, "dbname", arena);
    PQconninfoFree(parsed);
    return read_options(query, arena, url, error);
}

bool url_read_file(const char *text, struct arena *arena, struct url *url, struct host_error *error)
{
    const char *path = strchr(text, ':') + 1, *query = strchrnul(path, '?');

    *url = (struct url){0};
    if (strncmp(path, "//", 2) == 0)
        path += 2;
    if (path == query || (path[-1] == '/' && *path != '/'))
        return host_refuse(error, "08006",
                           "the rule's hostDsn names no file; write it as sqlite:/path/to/file");
    url->path = url_decode(path, (size_t)(query - path), arena);
    return url->path ? read_options(query, arena, url, error) : refuse_malformed(error);
}

bool url_check_options(const struct url *url, const char *known, struct arena *arena,
                       struct host_error *error)
{
    const char *list = arena_printf(arena, " %s,", known);

    for (size_t i = 0; i < url->option_count; i++) {
        const char *key = url->options[i].key;

        if (strchr(key, ' ') || !strstr(list, arena_printf(arena, " %s,", key)))
            return host_refuse(error, "08006",
                               "the rule's hostDsn has the unknown option %s; it takes %s", key,
                               known);
    }
    return true;
}

const char *url_option(const struct url *url, const char *key)
{
    for (size_t i = 0; i < url->option_count; i++)
        if (strcmp(url->options[i].key, key) == 0)
            return url->options[i].value;
    return NULL;
}
