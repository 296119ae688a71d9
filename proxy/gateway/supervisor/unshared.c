/* Mappings that fork leaves out. Unlike wiping in the child, this costs a fork nothing. */
#include "proxy/gateway/supervisor/unshared.h"

#include <sys/mman.h>

void *unshared_alloc(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

void unshared_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
