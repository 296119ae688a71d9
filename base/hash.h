/* The one hash for look-up tables (FNV-1a). Collisions can be made, so equal hashes prove nothing.
 */
#pragma once

#include <stdint.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_byte(uint64_t hash, unsigned char byte)
{
    return (hash ^ byte) * UINT64_C(0x100000001b3);
}

/* Ignores the case of ASCII letters, so that it also serves names that are compared that way. */
static inline uint64_t hash_name(uint64_t hash, const char *name)
{
    for (; *name; name++)
        hash =
            hash_byte(hash, (unsigned char)(*name >= 'A' && *name <= 'Z' ? *name | 0x20 : *name));
    return hash_byte(hash, 0) ^ (hash >> 32);
}
