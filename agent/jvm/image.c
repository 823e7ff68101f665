#include "agent/jvm/image.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct image image_of(const struct dl_phdr_info *info)
{
    struct image found = {
        .bias = info->dlpi_addr, .low = UINTPTR_MAX, .segments = info->dlpi_phdr, .segment_count = info->dlpi_phnum};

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
    return found;
}

static int match(struct dl_phdr_info *info, size_t size, void *data)
{
    struct image *wanted = data;
    const struct image found = image_of(info);
    const char *slash = info->dlpi_name ? strrchr(info->dlpi_name, '/') : NULL;

    (void)size;
    if (wanted->file_name ? !slash || strcmp(slash + 1, wanted->file_name) != 0 : !image_holds(&found, wanted->inside))
        return 0;
    *wanted = found;
    return 1;
}

bool image_find(struct image *image)
{
    return dl_iterate_phdr(match, image) && image->dynamic;
}

uintptr_t image_value(const struct image *image, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = image->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the bias to these in place; musl does not. */
const void *image_pointer(const struct image *image, Elf64_Sxword tag)
{
    uintptr_t value = image_value(image, tag);

    return (const void *)(value && value < image->bias ? value + image->bias : value);
}

/* The kernel adds 0 to the word, or says that it cannot. */
static bool is_writable(void *word)
{
    return syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word, FUTEX_OP(FUTEX_OP_ADD, 0, 0, 0)) >= 0;
}

/* The page is left as it was found: async-profiler makes it writable, and counts on its staying so. */
int image_overwrite(const struct image *image, void **slot, void *value)
{
    const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t page = (uintptr_t)slot & -page_size;
    const bool read_only = page >= (image->read_only_low & -page_size) && page < (image->read_only_high & -page_size) &&
                           !is_writable((void *)slot);

    if (!read_only && !is_writable((void *)slot) && errno == EFAULT)
        return -EACCES;
    if (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return -errno;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (read_only)
        (void)mprotect((void *)page, page_size, PROT_READ);
    return 0;
}
