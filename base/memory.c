/* Allocation that ends the process on failure. */
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

static void (*on_exhausted)(void);

void memory_on_exhausted(void (*last_words)(void))
{
    on_exhausted = last_words;
}

void memory_exhausted(void)
{
    void (*last_words)(void) = on_exhausted;

    on_exhausted = NULL;
    if (last_words)
        last_words();
    fputs("levee: out of memory\n", stderr);
    _exit(EX_OSERR);
}

static void *checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

void *memory_alloc(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
}

char *memory_strdup(const char *text)
{
    return checked(strdup(text));
}
