#include "translator/odbc/ini.h"

#include <limits.h>
#include <odbcinst.h>
#include <strings.h>

const char *odbc_ini_value(const struct odbc_source *source, const char *key, struct arena *arena)
{
    char value[PATH_MAX] = "";

    for (size_t i = source->count; i-- > 0;)
        if (strcasecmp(source->attributes[i].key, key) == 0)
            return source->attributes[i].value;
    if (source->dsn)
        SQLGetPrivateProfileString(source->dsn, key, "", value, sizeof value, "odbc.ini");
    return arena_strdup(arena, value);
}
