/* A bump allocator over a list of blocks. */
#include "base/arena.h"

#include "base/memory.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK = 2048, LARGEST_BLOCK = 64 * 1024, FIRST_CAPACITY = 4 };

struct arena_block {
    struct arena_block *older;
    size_t size, used;
    alignas(max_align_t) char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t needed)
{
    size_t size = arena->newest ? arena->newest->size * 2 : FIRST_BLOCK;

    if (size > LARGEST_BLOCK)
        size = LARGEST_BLOCK;
    if (size < needed)
        size = needed;
    struct arena_block *block = memory_resize(NULL, 1, sizeof *block + size);
    *block = (struct arena_block){.older = arena->newest, .size = size};
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    arena->newest = block;
    return block;
}

static void *take(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        memory_exhausted();
    /* Always leaves a gap, in which AddressSanitizer sees an overrun. */
    size_t padded = (size + alignof(max_align_t)) & ~(alignof(max_align_t) - 1);
    struct arena_block *block = arena->newest;

    if (!block || block->size - block->used < padded)
        block = add_block(arena, padded);
    void *memory = block->bytes + block->used;
    block->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(take(arena, size), 0, size);
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total))
        memory_exhausted();
    return arena_alloc(arena, total);
}

char *arena_copy(struct arena *arena, const void *bytes, size_t length)
{
    char *copy = take(arena, length + 1);

    if (length)
        memcpy(copy, bytes, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char short_text[256];
    va_list measure;

    va_copy(measure, arguments);
    int length = vsnprintf(short_text, sizeof short_text, format, measure);
    va_end(measure);
    if (length < 0)
        memory_exhausted();
    if ((size_t)length < sizeof short_text)
        return arena_copy(arena, short_text, (size_t)length);
    char *text = take(arena, (size_t)length + 1);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

char *arena_keep(struct arena *arena, struct buf *buf)
{
    if (buf->failed)
        memory_exhausted();
    char *text = arena_copy(arena, buf->data, buf->length);

    buf_free(buf);
    return text;
}

char *arena_quote(struct arena *arena, const char *text, char quote)
{
    struct buf quoted = {0};

    buf_put_quoted(&quoted, text, quote);
    return arena_keep(arena, &quoted);
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (!items)
        return arena_array(arena, FIRST_CAPACITY, size);
    if (count < FIRST_CAPACITY || (count & (count - 1)))
        return memset((char *)items + count * size, 0, size), items;
    return memcpy(arena_array(arena, count * 2, size), items, count * size);
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->newest;

    if (!kept || kept->size > LARGEST_BLOCK) {
        arena_free(arena);
        return;
    }
    free_blocks(kept->older);
    kept->older = NULL;
    kept->used = 0;
    ASAN_POISON_MEMORY_REGION(kept->bytes, kept->size);
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->newest);
    arena->newest = NULL;
}
