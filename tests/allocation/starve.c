/*
 * Makes one allocation of a session fail: Levee's own, or cJSON's. The file that LEVEE_STARVE names
 * holds a process id and a count, which a test sets. Each allocation of that process lowers the
 * count, and the one that takes it to zero fails.
 */
#include <cjson/cJSON.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    _Atomic int64_t pid, left;
} * countdown;

static bool fails(void)
{
    if (!countdown || countdown->pid != getpid())
        return false;
    return --countdown->left == 0;
}

/* The linker chooses these names. */
/* NOLINTBEGIN */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return fails() ? NULL : __real_##name arguments;                                           \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))
/* NOLINTEND */

__attribute__((constructor)) static void map_countdown(void)
{
    const char *path = getenv("LEVEE_STARVE");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

    countdown = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (countdown == MAP_FAILED)
        abort();
    close(fd);
    cJSON_InitHooks(&(cJSON_Hooks){__wrap_malloc, free});
}
