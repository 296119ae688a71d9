/* Keeps the paused aliases in memory, and as empty files, which a full disk still takes. */
#include "proxy/gateway/supervisor/pauses.h"

#include "proxy/gateway/supervisor/gateway.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char prefix[] = "paused-";

static struct string_list paused;

static size_t find(const char *alias)
{
    size_t at = 0;

    while (at < paused.count && strcasecmp(paused.items[at], alias) != 0)
        at++;
    return at;
}

static void remember(const char *alias)
{
    *ARENA_PUSH(&gateway.arena, paused.items, paused.count) = alias;
}

bool pauses_load(struct fault *fault)
{
    DIR *folder = opendir(gateway.options->state);

    if (!folder)
        return fault_set(fault, "58030", "cannot list the state folder %s: %s",
                         gateway.options->state, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!strncmp(entry->d_name, prefix, strlen(prefix)) &&
            policy_valid_alias(entry->d_name + strlen(prefix)))
            remember(arena_strdup(&gateway.arena, entry->d_name + strlen(prefix)));
    closedir(folder);
    return true;
}

bool pauses_include(const char *alias)
{
    return find(alias) < paused.count;
}

struct string_list pauses_list(void)
{
    return paused;
}

/* Makes or removes the alias's file, and has that on disk. Returns 0 or an errno. */
static int save(const char *alias, bool is_paused)
{
    const char *name = arena_printf(&gateway.arena, "%s%s", prefix, alias);
    int folder = open(gateway.options->state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return errno;
    int status = is_paused ? mknodat(folder, name, S_IFREG | 0600, 0) : unlinkat(folder, name, 0);
    if (status == 0 || errno == (is_paused ? EEXIST : ENOENT))
        status = fsync(folder);
    int error = status == 0 ? 0 : errno;
    close(folder);
    return error;
}

bool pauses_add(const char *alias, struct fault *fault)
{
    if (!pauses_include(alias)) {
        char *lower = arena_strdup(&gateway.arena, alias);

        for (char *at = lower; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        remember(lower);
    }
    int error = save(paused.items[find(alias)], true);
    if (error)
        return fault_set(fault, "58030",
                         "%s is paused, but only until the gateway stops: cannot write to %s: %s",
                         alias, gateway.options->state, strerror(error));
    return true;
}

bool pauses_remove(const char *alias, struct fault *fault)
{
    size_t at = find(alias);

    if (at == paused.count)
        return fault_set(fault, "55000", "%s is not paused; `levee status` shows what is", alias);
    int error = save(paused.items[at], false);
    if (error)
        return fault_set(fault, "58030", "%s stays paused: cannot write to %s: %s", alias,
                         gateway.options->state, strerror(error));
    paused.items[at] = paused.items[--paused.count];
    return true;
}
