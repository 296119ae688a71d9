/* SUDO_USER is whatever the caller says it is, so the person is looked for in /proc instead. */
#include "proxy/gateway/supervisor/approver.h"

#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ANCESTORS = 32 };

static const uid_t no_user = (uid_t)-1;

/* The number after `key` on the first line of the process's file that starts with it. */
static unsigned long read_number(pid_t pid, const char *file, const char *key, unsigned long absent)
{
    char path[64], line[256];
    unsigned long number = absent;

    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return absent;
    while (number == absent && fgets(line, sizeof line, stream))
        if (!strncmp(line, key, strlen(key)))
            number = strtoul(line + strlen(key), NULL, 10);
    fclose(stream);
    return number;
}

/* The login uid is set when a person logs in, and sudo and su leave it alone. A container seldom
 * has one. There, the person is the owner of the nearest ancestor that is somebody else's. */
static uid_t person_behind(const struct ucred *peer)
{
    uid_t person = (uid_t)read_number(peer->pid, "loginuid", "", no_user);
    pid_t pid = peer->pid;

    for (int depth = 0; person == no_user && pid > 1 && depth < MAX_ANCESTORS; depth++) {
        pid = (pid_t)read_number(pid, "status", "PPid:", 0);

        uid_t owner = (uid_t)read_number(pid, "status", "Uid:", no_user);
        if (owner != peer->uid && owner != 0)
            person = owner;
    }
    return person == no_user ? peer->uid : person;
}

static int put_user(char *out, size_t size, const char *before, uid_t uid)
{
    const struct passwd *user = getpwuid(uid);

    return snprintf(out, size, "%s%.48s (uid %u)", before, user ? user->pw_name : "unnamed user",
                    uid);
}

void approver_name(const struct ucred *peer, char name[APPROVER_NAME_SIZE])
{
    uid_t person = person_behind(peer);
    int length = put_user(name, APPROVER_NAME_SIZE, "", person);

    if (person != peer->uid)
        put_user(name + length, APPROVER_NAME_SIZE - (size_t)length, " as ", peer->uid);
}
