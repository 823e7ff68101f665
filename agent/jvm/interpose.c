#include "agent/jvm/interpose.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/base/pages.h"
#include "agent/jvm/image.h"

/* Of a library's variables that start as zeros, so that a huge array does not hold up the start. */
#define MOST_ZEROED (4UL << 20)

static struct {
    struct stand_in *table;
    size_t count;
    struct image library;
    uintptr_t page_size;
    bool has_missed_a_pointer;
} job;

/* Names of one function keep one address: the first entry serves for all. */
static void *replacement_of(uintptr_t address)
{
    for (size_t i = 0; i < job.count; i++)
        if ((uintptr_t)job.table[i].original == address)
            return job.table[i].replacement;
    return NULL;
}

/* Only a hash table tells it. GNU's has the chain that starts last end with the last symbol. */
static size_t count_symbols(const struct image *image)
{
    const uint32_t *gnu = image_pointer(image, DT_GNU_HASH), *old = image_pointer(image, DT_HASH);
    uint32_t last = 0;

    if (!gnu)
        return old ? old[1] : 0;

    const uint32_t bucket_count = gnu[0], first_hashed = gnu[1];
    const uint32_t *buckets = gnu + 4 + 2 * (size_t)gnu[2], *chains = buckets + bucket_count;

    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (!last)
        return 0;
    while (!(chains[last - first_hashed] & 1))
        last++;
    return last + 1;
}

static uintptr_t address_of(const Elf64_Sym *symbol)
{
    const bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;

    return is_function ? job.library.bias + symbol->st_value : 0;
}

/* Not so for a function that is chosen at run time, nor for the stub that a fixed program gives as its address. */
static bool is_defined(const Elf64_Sym *symbols, size_t count, const void *function)
{
    for (size_t i = 0; i < count; i++)
        if (address_of(&symbols[i]) == (uintptr_t)function)
            return true;
    return false;
}

static int protection_at(const struct image *image, uintptr_t address)
{
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++)
        if (segment->p_type == PT_LOAD && address - image->bias - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_NONE;
}

/* Return: false if nothing was changed. */
static bool rewrite_symbols(Elf64_Sym *symbols, size_t count)
{
    const uintptr_t start = (uintptr_t)symbols & -job.page_size;
    const size_t size = (uintptr_t)(symbols + count) - start;
    const int protection = protection_at(&job.library, (uintptr_t)symbols);

    if (!protection || mprotect((void *)start, size, protection | PROT_WRITE) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        const uintptr_t address = address_of(&symbols[i]);
        const void *replacement = address ? replacement_of(address) : NULL;

        if (replacement)
            __atomic_store_n(&symbols[i].st_value, (uintptr_t)replacement - job.library.bias, __ATOMIC_RELEASE);
    }
    (void)mprotect((void *)start, size, protection);
    return true;
}

static void rewrite_words(const struct image *image, void **word, void *const *end)
{
    const uintptr_t low = job.library.low, size = job.library.high - low;

    for (; word < end; word++) {
        void *replacement = (uintptr_t)*word - low < size ? replacement_of((uintptr_t)*word) : NULL;

        if (replacement && (uintptr_t)word - (uintptr_t)job.table >= job.count * sizeof(*job.table))
            job.has_missed_a_pointer |= image_overwrite(image, word, replacement) != 0;
    }
}

/* Not the loader's: it allocates where it has not saved all registers, and frees only what it took itself. */
static int rewrite_pointers(struct dl_phdr_info *info, size_t size, void *unused)
{
    const struct image image = image_of(info);
    /* Ours are large tables that are still empty. */
    const uintptr_t most_zeroed = image_holds(&image, (uintptr_t)&job) ? 0 : MOST_ZEROED;

    (void)size;
    (void)unused;
    if (image_holds(&image, getauxval(AT_BASE)))
        return 0;
    for (const Elf64_Phdr *segment = image.segments; segment < image.segments + image.segment_count; segment++) {
        const uintptr_t start = image.bias + segment->p_vaddr, most = segment->p_filesz + most_zeroed;
        const uintptr_t end = (start + (segment->p_memsz < most ? segment->p_memsz : most)) & -sizeof(void *);

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        for (uintptr_t at = start & -sizeof(void *), next; at < end; at = next) {
            next = (at + job.page_size) & -job.page_size;
            if (page_is_readable(at))
                rewrite_words(&image, (void **)at, (void **)(next < end ? next : end));
        }
    }
    return 0;
}

static const char *why_unsafe(void)
{
    struct image loader = {.inside = getauxval(AT_BASE)}, launcher = {.file_name = "libjli.so"};

    /* musl's loader is its libc too. */
    if (!image_find(&loader) || image_holds(&loader, (uintptr_t)dlsym(RTLD_DEFAULT, "getauxval")))
        return "that needs glibc's dynamic loader";
    /* Such a host has threads that may be loading libraries, and pointers to the functions in its heap. */
    if (!image_find(&launcher))
        return "the JVM is embedded in another program; start it with the java command";
    return NULL;
}

const char *interpose(struct stand_in *table, size_t count, size_t needed)
{
    const char *why = why_unsafe();

    job.library.inside = (uintptr_t)dlsym(RTLD_DEFAULT, table[0].name);
    if (why || !image_find(&job.library))
        return why ? why : "the allocator's library was not found";

    Elf64_Sym *symbols = (Elf64_Sym *)(uintptr_t)image_pointer(&job.library, DT_SYMTAB);
    const size_t symbol_count = count_symbols(&job.library);

    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(RTLD_DEFAULT, table[i].name);

        if (function && is_defined(symbols, symbol_count, function))
            table[i].original = function;
        else if (i < needed)
            return "the allocator's functions are spread over several libraries; see LD_PRELOAD";
    }
    (void)dlerror();
    job.table = table;
    job.count = count;
    job.page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    if (!rewrite_symbols(symbols, symbol_count))
        return "the system does not let the allocator's table of symbols be changed";
    (void)dl_iterate_phdr(rewrite_pointers, NULL);
    return job.has_missed_a_pointer ? "the system does not let a library's pointers to the allocator be changed" : NULL;
}

void *interpose_original(void *address)
{
    for (size_t i = 0; i < job.count; i++)
        if (job.table[i].replacement == address)
            return job.table[i].original;
    return address;
}
