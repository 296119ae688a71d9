/* Writes a password's file so that only the gateway's user can read it. */
#include "proxy/tools/add/secret.h"

#include "proxy/common/password.h"
#include "proxy/tools/add/dsn.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The package's policy belongs to root, and to the group that is the service's user's own. */
const struct passwd *add_other_reader(const char *policy_path)
{
    struct stat policy;

    if (geteuid() != 0 || stat(policy_path, &policy) != 0)
        return NULL;
    if (policy.st_uid != 0)
        return getpwuid(policy.st_uid);
    const struct group *group = policy.st_mode & S_IRGRP ? getgrgid(policy.st_gid) : NULL;
    const struct passwd *user = group ? getpwnam(group->gr_name) : NULL;

    return user && user->pw_uid != 0 && user->pw_gid == policy.st_gid ? user : NULL;
}

void add_make_folders(const char *path, struct arena *arena)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(arena_copy(arena, path, (size_t)(slash - path)), 0700);
}

/* A file of the first name may serve another rule, or another policy in the same folder. */
static int create_file(const char *stem, struct arena *arena, const char **path)
{
    *path = arena_printf(arena, "%s.password", stem);
    for (unsigned number = 2;; number++) {
        int file = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

        if (file >= 0 || errno != EEXIST)
            return file;
        *path = arena_printf(arena, "%s.%u.password", stem, number);
    }
}

static bool fill_file(int file, const struct passwd *reader, const char *password)
{
    if (reader && fchown(file, reader->pw_uid, reader->pw_gid) != 0)
        return false;
    if (dprintf(file, "%s\n", password) < 0)
        return false;
    return fsync(file) == 0;
}

static bool reads_back(const char *path, const char *password)
{
    const struct policy_password source = {PASSWORD_FILE, {.items = &path, .count = 1}};
    struct buf read = {0};
    struct fault ignored;
    bool is_read = password_fetch(&source, &read, &ignored);
    bool is_same = is_read && strcmp(buf_text(&read), password) == 0;

    buf_wipe(&read);
    return is_same;
}

const char *add_write_password(const char *policy_path, const char *alias, const char *password,
                               struct arena *arena, struct fault *fault)
{
    const char *folder = dirname(arena_strdup(arena, add_absolute_path(policy_path, arena)));
    const char *stem = arena_printf(arena, "%s/%s", folder, alias), *path;

    add_make_folders(stem, arena);
    int file = create_file(stem, arena, &path);
    bool is_kept = file >= 0 ? fill_file(file, add_other_reader(policy_path), password) : false;

    if (!is_kept)
        fault_set(fault, "58030", "cannot write %s: %s", path, strerror(errno));
    else if (!reads_back(path, password))
        is_kept = fault_set(fault, "22023",
                            "a file cannot keep this password: it must be one line of up to 16 kB");
    if (file >= 0)
        close(file);
    if (file >= 0 && !is_kept)
        unlink(path);
    return is_kept ? path : NULL;
}
