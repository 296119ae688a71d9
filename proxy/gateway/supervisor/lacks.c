/* Remembers what sessions report of their hosts, for the log and for `levee status`. */
#include "proxy/gateway/supervisor/lacks.h"

#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <stdio.h>
#include <strings.h>

struct alias_lacks {
    const char *alias;
    char reasons[PROTECTION_COUNT][200]; /* empty for a protection that is in place */
    bool logged[PROTECTION_COUNT];
};

static struct {
    struct alias_lacks *items;
    size_t count;
} known;

static struct alias_lacks *find_alias(const char *alias)
{
    for (size_t i = 0; i < known.count; i++)
        if (strcasecmp(known.items[i].alias, alias) == 0)
            return &known.items[i];
    return NULL;
}

static void note(const char *alias, enum protection protection, const char *reason)
{
    struct alias_lacks *lacks = find_alias(alias);

    if (!lacks && !*reason)
        return;
    if (!lacks) {
        lacks = ARENA_PUSH(&gateway.arena, known.items, known.count);
        *lacks = (struct alias_lacks){arena_strdup(&gateway.arena, alias)};
    }
    snprintf(lacks->reasons[protection], sizeof lacks->reasons[protection], "%s", reason);
    if (!*reason || lacks->logged[protection])
        return;
    lacks->logged[protection] = true;
    log_line(LOG_LEVEL_WARNING, "alias %s has no %s (%s): %s", alias, protections[protection].name,
             lacks->reasons[protection], protections[protection].consequence);
}

bool lacks_note(const char *alias, struct wire_reader body)
{
    const char *reasons[PROTECTION_COUNT];

    for (enum protection i = 0; i < PROTECTION_COUNT; i++)
        reasons[i] = wire_get_string(&body);
    if (!wire_at_end(&body))
        return false;
    for (enum protection i = 0; i < PROTECTION_COUNT; i++)
        note(alias, i, reasons[i]);
    return true;
}

const char *lacks_reason(const char *alias, enum protection protection)
{
    const struct alias_lacks *lacks = find_alias(alias);

    return lacks && *lacks->reasons[protection] ? lacks->reasons[protection] : NULL;
}
