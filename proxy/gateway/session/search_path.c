/*
 * A client's search path reaches the host without what would tell or steer anything. A hidden
 * schema is left out, which is what PostgreSQL does with a missing one.
 */
#include "proxy/gateway/session/search_path.h"

#include <ctype.h>
#include <string.h>

enum { NAME_BYTES = 63 };

static const char spaces[] = " \t\n\r\f\v";

/* A name in a setting's list is not an SQL token: $user and my-schema need no quotes there. NULL
 * if there is no name. */
static char *take_name(const char **rest, struct arena *arena)
{
    const char *at = *rest + strspn(*rest, spaces);
    char *name = arena_strdup(arena, at), *out = name;

    if (*at == '"') {
        for (at++; *at && (*at != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1)
            *out++ = *at;
        if (*at++ != '"')
            return NULL;
    } else {
        for (; *at && *at != ',' && !strchr(spaces, *at); at++)
            *out++ = (char)tolower((unsigned char)*at);
        if (out == name)
            return NULL;
    }
    *out = '\0';
    *rest = at + strspn(at, spaces);
    return name;
}

static bool split(const char *path, struct arena *arena, struct string_list *names)
{
    *names = (struct string_list){0};
    if (!path[strspn(path, spaces)])
        return true;
    for (;; path++) {
        const char *name = take_name(&path, arena);

        if (!name)
            return false;
        *ARENA_PUSH(arena, names->items, names->count) = name;
        if (*path != ',')
            return !*path;
    }
}

static bool lists_user(const char *path, struct arena *arena)
{
    struct string_list names;

    if (!split(path, arena, &names))
        return false;
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], "$user") == 0)
            return true;
    return false;
}

static bool check_name(const char *name, struct outcome *outcome)
{
    /* The host would cut it, and find another schema than the one that was judged. */
    if (strlen(name) > NAME_BYTES)
        return outcome_fail(outcome, "42622",
                            "a schema's name in search_path has more than %d bytes", NAME_BYTES);
    /* The catalog's filters rely on the host spelling those names with their schema. */
    if (strcmp(name, "information_schema") == 0)
        return outcome_fail(outcome, "0A000",
                            "information_schema cannot be on the search_path; write it before the "
                            "name, as in information_schema.tables");
    return true;
}

bool search_path_for_host(struct upstream *upstream, const struct policy_rule *rule,
                          const char *chosen, struct arena *arena, const char **for_host,
                          struct outcome *outcome)
{
    const char *of_login = upstream_info(upstream)->facts.search_path, *kept = "";
    struct string_list names;

    *for_host = of_login;
    if (strcmp(chosen, of_login) == 0)
        return true;
    if (!split(chosen, arena, &names))
        return outcome_fail(outcome, "22023",
                            "invalid value for search_path: it is a list of names and commas");
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        bool stays = false;

        if (!check_name(name, outcome))
            return false;
        if (strcmp(name, "$user") == 0) /* current_schema() would show the login's name */
            stays = lists_user(of_login, arena);
        else if (strcmp(name, "pg_catalog") == 0) /* unlisted, it is searched first */
            stays = !*kept;
        else if (strcmp(name, "pg_temp") == 0)
            stays = true;
        else if (*name && rule &&
                 !catalog_admits_schema(upstream_catalog(upstream), rule, name, arena, &stays,
                                        &outcome->error))
            return false;
        if (stays)
            kept = arena_printf(arena, "%s%s%s", kept, *kept ? ", " : "",
                                arena_quote(arena, name, '"'));
    }
    *for_host = kept;
    return true;
}
