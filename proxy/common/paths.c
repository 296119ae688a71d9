/* Finds the policy and the state folder, and reads a policy file that only its owner controls. */
#include "proxy/common/paths.h"

#include "base/bounds.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024 };

/* A relative value would lead into the working directory, so it counts as unset. */
static const char *folder_from(const char *variable)
{
    const char *value = getenv(variable);

    return value && value[0] == '/' ? value : NULL;
}

/* The user's own path wins, unless it is absent while the system's gives `system_access`. */
static const char *default_path(const char *xdg_variable, const char *under_home, const char *name,
                                const char *system_path, int system_access, struct arena *arena)
{
    const char *xdg = folder_from(xdg_variable), *home = folder_from("HOME");

    if (!xdg && !home)
        return system_path;
    const char *own = xdg ? arena_printf(arena, "%s/%s", xdg, name)
                          : arena_printf(arena, "%s/%s/%s", home, under_home, name);
    return access(own, F_OK) != 0 && access(system_path, system_access) == 0 ? system_path : own;
}

const char *paths_policy(const char *flag, struct arena *arena)
{
    return flag ? flag
                : default_path("XDG_CONFIG_HOME", ".config", "levee/policy.json",
                               "/etc/levee/policy.json", R_OK, arena);
}

static const char *default_state(int system_access, struct arena *arena)
{
    return default_path("XDG_STATE_HOME", ".local/state", "levee", "/var/lib/levee", system_access,
                        arena);
}

/* Someone without the right to look into the service's folder is to learn that, and not that no
 * gateway is running. */
const char *paths_state(const char *flag, struct arena *arena)
{
    return flag ? flag : default_state(F_OK, arena);
}

const char *paths_state_to_serve(const char *flag, struct arena *arena)
{
    return flag ? flag : default_state(R_OK, arena);
}

static enum policy_file unreadable(const char *name, int error, struct fault *fault)
{
    fault_set(fault, "F0000", "cannot read %s: %s", name, strerror(error));
    return error == ENOENT || error == ENOTDIR ? POLICY_FILE_MISSING : POLICY_FILE_REFUSED;
}

/* Judges the file that was opened, since its path may lead elsewhere by now. */
static enum policy_file judge_writers(int fd, const char *name, const char *path,
                                      struct fault *fault)
{
    struct statvfs mount;
    struct stat file;

    if (fstat(fd, &file) != 0)
        return unreadable(name, errno, fault);
    if (!S_ISREG(file.st_mode) && !S_ISFIFO(file.st_mode)) {
        fault_set(fault, "F0000", "%s is not a file; name the JSON file itself", name);
        return POLICY_FILE_REFUSED;
    }
    if (fstatvfs(fd, &mount) == 0 && (mount.f_flag & ST_RDONLY))
        return POLICY_FILE_READ;
    if (file.st_mode & S_IWOTH) {
        fault_set(fault, "F0000",
                  "%s is writable by others, who could grant themselves access; "
                  "run: chmod go-w %s",
                  name, path);
        return POLICY_FILE_REFUSED;
    }
    if (file.st_mode & S_IWGRP) {
        fault_set(fault, "01000", "%s is writable by its group; run: chmod g-w %s", name, path);
        return POLICY_FILE_GROUP_WRITABLE;
    }
    return POLICY_FILE_READ;
}

static bool read_all(int fd, const char *name, struct buf *text, struct fault *fault)
{
    char chunk[READ_BYTES];

    for (ssize_t got; (got = read(fd, chunk, sizeof chunk)) != 0;) {
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0) {
            unreadable(name, errno, fault);
            return false;
        }
        buf_put(text, chunk, (size_t)got);
        if (text->failed || text->length > MAX_POLICY_BYTES)
            return fault_set(fault, "F0000", "%s is larger than the limit of %d MiB", name,
                             MAX_POLICY_BYTES >> 20);
    }
    return true;
}

enum policy_file paths_read_grants(const char *noun, const char *path, struct buf *text,
                                   struct fault *fault)
{
    char name[sizeof fault->message];

    snprintf(name, sizeof name, "the %s %s", noun, path);
    /* O_NONBLOCK only so that opening a pipe that nobody writes does not hang. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

    if (fd < 0)
        return unreadable(name, errno, fault);
    fcntl(fd, F_SETFL, 0);
    buf_clear(text);
    enum policy_file outcome = judge_writers(fd, name, path, fault);
    if (outcome != POLICY_FILE_REFUSED && !read_all(fd, name, text, fault))
        outcome = POLICY_FILE_REFUSED;
    close(fd);
    return outcome;
}

enum policy_file paths_read_policy(const char *path, struct buf *text, struct fault *fault)
{
    return paths_read_grants("policy", path, text, fault);
}
