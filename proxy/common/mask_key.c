/* The gateway's own key is a line of text, so that a rule's maskKey can name a copy of its file. */
#include "proxy/common/mask_key.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEY_BYTES = 32 };

static bool write_key(int file)
{
    unsigned char random[KEY_BYTES];
    char line[2 * KEY_BYTES + 1];

    arc4random_buf(random, sizeof random);
    text_hex(line, random, sizeof random);
    line[sizeof line - 1] = '\n';
    bool written = write(file, line, sizeof line) == (ssize_t)sizeof line;

    explicit_bzero(random, sizeof random);
    explicit_bzero(line, sizeof line);
    return written && fsync(file) == 0;
}

static bool sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = folder >= 0 && fsync(folder) == 0;

    if (folder >= 0)
        close(folder);
    return synced;
}

/* The file gets its name only when it is whole. Of sessions that race, the first one's key stays.
 */
static bool create(const char *state, const char *path, struct arena *arena, struct fault *fault)
{
    char *draft = arena_printf(arena, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    bool ok = file >= 0 && write_key(file);

    if (ok)
        ok = link(draft, path) == 0 || errno == EEXIST;
    if (ok)
        ok = sync_folder(state);
    if (!ok)
        fault_set(fault, "58030", "cannot create %s: %s", path, strerror(errno));
    if (file >= 0) {
        close(file);
        unlink(draft);
    }
    return ok;
}

bool mask_key_fetch(const struct policy_rule *rule, const char *state, struct buf *key,
                    struct fault *fault)
{
    struct arena arena = {0};
    const char *path = arena_printf(&arena, "%s/mask.key", state);
    const struct policy_password own = {PASSWORD_FILE, {&path, 1}};
    bool is_given = rule->mask_key.source != PASSWORD_IN_DSN;
    bool ok = is_given || access(path, F_OK) == 0;

    if (!ok)
        ok = create(state, path, &arena, fault);
    if (ok)
        ok = password_fetch(is_given ? &rule->mask_key : &own, key, fault);
    if (ok && !key->length)
        ok = fault_set(fault, "58000", "%s gives no key", is_given ? "maskKey" : path);
    arena_free(&arena);
    return ok;
}
