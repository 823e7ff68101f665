#include "agent/jvm/imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/jvm/structs.h"

struct library {
    uintptr_t inside; /* any address in it, unless there is a: */
    const char *file_name;
    uintptr_t bias;
    uintptr_t low, high;
    uintptr_t read_only_low, read_only_high;
    const Elf64_Dyn *dynamic;
};

static int find_library(struct dl_phdr_info *info, size_t size, void *data)
{
    struct library *wanted = data;
    struct library found = {.bias = info->dlpi_addr, .low = UINTPTR_MAX};
    const char *slash = info->dlpi_name ? strrchr(info->dlpi_name, '/') : NULL;

    (void)size;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const uintptr_t low = found.bias + info->dlpi_phdr[i].p_vaddr;
        const uintptr_t high = low + info->dlpi_phdr[i].p_memsz;

        if (info->dlpi_phdr[i].p_type == PT_LOAD) {
            found.low = low < found.low ? low : found.low;
            found.high = high > found.high ? high : found.high;
        } else if (info->dlpi_phdr[i].p_type == PT_DYNAMIC) {
            found.dynamic = (const Elf64_Dyn *)low;
        } else if (info->dlpi_phdr[i].p_type == PT_GNU_RELRO) {
            found.read_only_low = low;
            found.read_only_high = high;
        }
    }
    if (wanted->file_name ? !slash || strcmp(slash + 1, wanted->file_name) != 0
                          : wanted->inside < found.low || wanted->inside >= found.high)
        return 0;
    *wanted = found;
    return 1;
}

static uintptr_t dynamic_value(const struct library *library, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = library->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the bias to these in place; musl does not. */
static const void *dynamic_pointer(const struct library *library, Elf64_Sxword tag)
{
    uintptr_t value = dynamic_value(library, tag);

    return (const void *)(value && value < library->bias ? value + library->bias : value);
}

/* The kernel adds 0 to the word, or says that it cannot. */
static bool is_writable(void *word)
{
    return syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word, FUTEX_OP(FUTEX_OP_ADD, 0, 0, 0)) >= 0;
}

/* The page is left as it was found: async-profiler makes it writable, and counts on its staying so. */
static int overwrite(const struct library *library, void **slot, void *value)
{
    const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t page = (uintptr_t)slot & -page_size;
    const bool read_only = page >= (library->read_only_low & -page_size) &&
                           page < (library->read_only_high & -page_size) && !is_writable((void *)slot);

    if (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return -errno;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (read_only)
        (void)mprotect((void *)page, page_size, PROT_READ);
    return 0;
}

struct redirection {
    const char *name;
    void *replacement;
    void **original;
    int result;
};

static void redirect_in(const struct library *library, const Elf64_Rela *relocations, size_t first, size_t end,
                        struct redirection *job)
{
    const Elf64_Sym *symbols = dynamic_pointer(library, DT_SYMTAB);
    const char *strings = dynamic_pointer(library, DT_STRTAB);

    for (size_t i = first; relocations && i < end; i++) {
        const size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        void **slot = (void **)(library->bias + relocations[i].r_offset);

        if (!symbol || relocations[i].r_addend || strcmp(strings + symbols[symbol].st_name, job->name) != 0)
            continue;
        if (job->result != 0) {
            /* An entry not yet bound leads back into the library, and calling it would undo ours. */
            bool unbound = (uintptr_t)*slot >= library->low && (uintptr_t)*slot < library->high;

            *job->original = unbound ? dlsym(RTLD_DEFAULT, job->name) : *slot;
        }
        if (*job->original) {
            int err = overwrite(library, slot, job->replacement);

            job->result = job->result == 0 ? 0 : err;
        }
    }
}

int imports_redirect(enum patch patch, void *replacement, void **original)
{
    struct library library = {.inside = (uintptr_t)structs_symbol("JNI_CreateJavaVM"),
                              .file_name = patches[patch].detail};
    struct redirection job = {patches[patch].name, replacement, original, -ENOENT};

    if (!dl_iterate_phdr(find_library, &library) || !library.dynamic)
        return -ENOENT;
    redirect_in(&library, dynamic_pointer(&library, DT_JMPREL), 0,
                dynamic_value(&library, DT_PLTRELSZ) / sizeof(Elf64_Rela), &job);
    /* The first hundred thousand or so of these name no symbol. */
    redirect_in(&library, dynamic_pointer(&library, DT_RELA), dynamic_value(&library, DT_RELACOUNT),
                dynamic_value(&library, DT_RELASZ) / sizeof(Elf64_Rela), &job);
    return job.result;
}
