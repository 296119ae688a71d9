/*
 * Notices that a policy file has changed, for `serve` and `push`. It compares what stat says of
 * the path, because that sees every way of replacing a file (in place, by rename, by a swapped
 * link anywhere in the path, on a bind or network mount) and inotify does not.
 */
#pragma once

#include "proxy/common/paths.h"

#include <sys/stat.h>

enum { POLICY_WATCH_INTERVAL_MS = 100 };

/* Zeroed but for `path`, it is ready, and reports the file as changed once. */
struct policy_watch {
    const char *path;
    const char *noun; /* what errors call the file; NULL for "policy" */
    struct stat seen; /* zeroed while the file is missing */
    bool reported;
};

/* Call it every POLICY_WATCH_INTERVAL_MS. True once after each change, when the file has kept
 * still for one interval, so that a save in progress is not taken for a broken policy. */
bool policy_watch_changed(struct policy_watch *watch);
/* As paths_read_policy, but never waits on a pipe. A read that failed for want of descriptors or
 * memory counts as a change, so it is tried again. */
MUST_CHECK enum policy_file policy_watch_read(struct policy_watch *watch, struct buf *text,
                                              struct fault *fault);
