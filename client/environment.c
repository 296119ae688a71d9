/*
 * Keeps libpq from seeing PG* variables. Connection keywords override most of them, but none
 * overrides PGTZ, PGDATESTYLE, PGGEQO or an undefined PGSERVICE, and unsetenv would race with the
 * other threads of a program that loaded the ODBC driver. So, only when such a variable is set,
 * libpq's import of getenv is pointed at a filter. The filter changes nothing for other threads or
 * for the program's own use of libpq. A library that holds it must be linked with -z nodelete.
 */
#include "client/environment.h"

#include <libpq-fe.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef char *getenv_function(const char *name);

static _Thread_local bool hiding;

static bool is_for_libpq(const char *name)
{
    return strncmp(name, "PG", 2) == 0;
}

static char *filtered_getenv(const char *name)
{
    return hiding && is_for_libpq(name) ? NULL : getenv(name);
}

static void *pointer_to(uintptr_t address)
{
    return (void *)address;
}

static const Elf64_Phdr *segment_holding(const struct dl_phdr_info *object, Elf64_Word type,
                                         uintptr_t address)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type == type &&
            address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static uintptr_t dynamic_entry(const struct dl_phdr_info *object, Elf64_Sxword tag)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const Elf64_Dyn *entry = pointer_to(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_ptr;
    }
    return 0;
}

/* The address of the slot through which `object` calls getenv, or 0. */
static uintptr_t find_slot(const struct dl_phdr_info *object)
{
    static const Elf64_Sxword tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = pointer_to(dynamic_entry(object, DT_SYMTAB));
    const char *names = pointer_to(dynamic_entry(object, DT_STRTAB));

    for (size_t i = 0; symbols && names && i < COUNT_OF(tables); i++) {
        const Elf64_Rela *imports = pointer_to(dynamic_entry(object, tables[i][0]));
        size_t count = imports ? dynamic_entry(object, tables[i][1]) / sizeof *imports : 0;
        for (size_t at = 0; at < count; at++)
            if (!strcmp(names + symbols[ELF64_R_SYM(imports[at].r_info)].st_name, "getenv"))
                return object->dlpi_addr + imports[at].r_offset;
    }
    return 0;
}

enum search { SEARCH_ON, SEARCH_FILTERED, SEARCH_FAILED };

static int filter_if_libpq(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (!segment_holding(object, PT_LOAD, (uintptr_t)PQconnectPoll))
        return SEARCH_ON;
    uintptr_t address = find_slot(object), page_size = (uintptr_t)getpagesize();
    getenv_function **slot = pointer_to(address);
    void *page = pointer_to(address & ~(page_size - 1));

    if (!slot)
        return SEARCH_FAILED;
    if (*slot == filtered_getenv)
        return SEARCH_FILTERED;
    if (mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)
        return SEARCH_FAILED;
    __atomic_store_n(slot, filtered_getenv, __ATOMIC_RELEASE);
    /* The loader had made the page read-only if the segment reaches to its end. */
    if (segment_holding(object, PT_GNU_RELRO, address | (page_size - 1)))
        mprotect(page, page_size, PROT_READ);
    return SEARCH_FILTERED;
}

bool client_environment_hide(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char **variable = environ;

    while (variable && *variable && !is_for_libpq(*variable))
        variable++;
    if (!variable || !*variable)
        return true;
    pthread_mutex_lock(&lock);
    hiding = dl_iterate_phdr(filter_if_libpq, NULL) == SEARCH_FILTERED;
    pthread_mutex_unlock(&lock);
    return hiding;
}

void client_environment_show(void)
{
    hiding = false;
}
