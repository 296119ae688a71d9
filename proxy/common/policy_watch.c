/* Watches a policy file by its metadata. */
#include "proxy/common/policy_watch.h"

#include <errno.h>

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool policy_watch_changed(struct policy_watch *watch)
{
    struct stat now;

    if (stat(watch->path, &now) != 0)
        now = (struct stat){0};
    bool still = now.st_dev == watch->seen.st_dev && now.st_ino == watch->seen.st_ino &&
                 now.st_size == watch->seen.st_size && now.st_mode == watch->seen.st_mode &&
                 same_time(now.st_mtim, watch->seen.st_mtim) &&
                 same_time(now.st_ctim, watch->seen.st_ctim);
    bool changed = still && !watch->reported;

    watch->seen = now;
    watch->reported = still;
    return changed;
}

enum policy_file policy_watch_read(struct policy_watch *watch, struct buf *text,
                                   struct fault *fault)
{
    const char *noun = watch->noun ? watch->noun : "policy";
    struct stat file;

    if (stat(watch->path, &file) == 0 && S_ISFIFO(file.st_mode)) {
        fault_set(fault, "F0000", "the %s %s is a pipe, which cannot be watched; name a file", noun,
                  watch->path);
        return POLICY_FILE_REFUSED;
    }
    errno = 0;
    enum policy_file outcome = paths_read_grants(noun, watch->path, text, fault);
    if (outcome == POLICY_FILE_REFUSED && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        watch->reported = false;
    return outcome;
}
