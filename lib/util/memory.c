#include "lib/util/memory.h"

#include <link.h>
#include <malloc.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

void memory_trim_heap(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static int count_library(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)library;
    (void)size;
    ++*(size_t *)count;
    return 0;
}

size_t memory_library_count(void)
{
    size_t count = 0;

    dl_iterate_phdr(count_library, &count);
    return count;
}

/* The loader has written to the code of such a library, so its file does not have those pages. */
static bool has_relocated_code(const struct dl_phdr_info *library)
{
    for (const Elf64_Phdr *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_DYNAMIC)
            continue;
        for (const Elf64_Dyn *entry = (const Elf64_Dyn *)(library->dlpi_addr + segment->p_vaddr);
             entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_TEXTREL || (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
                return true;
    }
    return false;
}

/* No library is unloaded during this call. */
static int unmap_library(struct dl_phdr_info *library, size_t size, void *context)
{
    const uintptr_t page = (uintptr_t)getpagesize();
    size_t *to_skip = context;

    (void)size;
    if (*to_skip) {
        --*to_skip;
        return 0;
    }
    if (has_relocated_code(library))
        return 0;
    for (const Elf64_Phdr *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum;
         segment++) {
        /* Whole pages only, since the others may have data of another segment. */
        const uintptr_t start = (library->dlpi_addr + segment->p_vaddr + page - 1) & -page;
        const uintptr_t end = (library->dlpi_addr + segment->p_vaddr + segment->p_filesz) & -page;

        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
            (void)madvise((void *)start, end - start, MADV_DONTNEED);
    }
    return 0;
}

void memory_unmap_libraries_after(size_t count)
{
    dl_iterate_phdr(unmap_library, &count);
}
