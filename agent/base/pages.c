#include "agent/base/pages.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/machine.h"

#define HUGE_PAGE (2UL << 20)

enum {
    POPULATE_WRITE = 23, /* MADV_POPULATE_WRITE, from Linux 5.14; before that, handlers pay */
    COLLAPSE = 25,       /* MADV_COLLAPSE, from Linux 6.1; before that, the kernel gets round to it */
    TABLE_ALIGN = 4096,
    REGIONS_MAX = 64,
    PAGES_AT_ONCE = 4096,
};

static struct {
    _Atomic(uint8_t *) start;
    size_t size;
} regions[REGIONS_MAX];
static _Atomic unsigned region_count;

static uint8_t *huge_page;
static size_t huge_page_used;

void *pages_reserve(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (pages == MAP_FAILED)
        return NULL;
    (void)madvise(pages, size, MADV_NOHUGEPAGE);

    const unsigned slot = atomic_fetch_add(&region_count, 1);

    if (slot < REGIONS_MAX) {
        regions[slot].size = size;
        atomic_store(&regions[slot].start, pages);
    }
    return pages;
}

size_t pages_resident(void)
{
    const size_t page = (size_t)getpagesize();
    unsigned char present[PAGES_AT_ONCE];
    size_t total = 0;

    for (size_t i = 0; i < REGIONS_MAX; i++) {
        uint8_t *start = atomic_load(&regions[i].start);
        const size_t count = start ? (regions[i].size + page - 1) / page : 0;

        for (size_t first = 0; first < count; first += PAGES_AT_ONCE) {
            const size_t some = count - first < PAGES_AT_ONCE ? count - first : PAGES_AT_ONCE;

            if (mincore(start + first * page, some * page, present) != 0)
                return 0;
            for (size_t j = 0; j < some; j++)
                total += present[j] & 1 ? page : 0;
        }
    }
    return total;
}

void *pages_reserve_hashed(size_t size)
{
    const size_t offset = huge_page_used;

    if (!huge_page)
        huge_page = (uint8_t *)(((uintptr_t)pages_reserve(2 * HUGE_PAGE) + HUGE_PAGE - 1) & -HUGE_PAGE);
    if (!huge_page || size > HUGE_PAGE - offset)
        return pages_reserve(size);
    huge_page_used += (size + TABLE_ALIGN - 1) & -(size_t)TABLE_ALIGN;
    return huge_page + offset;
}

void pages_prefault(void *pages, size_t size)
{
    (void)madvise(pages, size, POPULATE_WRITE);
}

void pages_prefault_hashed(void)
{
    char policy[64];

    pages_prefault(huge_page, huge_page_used);
    if (machine_read("/sys/kernel/mm/transparent_hugepage/enabled", policy, sizeof(policy)) &&
        !strstr(policy, "[never]") && madvise(huge_page, HUGE_PAGE, MADV_HUGEPAGE) == 0)
        (void)madvise(huge_page, HUGE_PAGE, COLLAPSE);
}

void pages_clear(void *pages, size_t size)
{
    /* Giving back a part of the huge page would split it. */
    if ((uintptr_t)pages - (uintptr_t)huge_page < HUGE_PAGE || madvise(pages, size, MADV_DONTNEED) != 0)
        memset(pages, 0, size);
}

/* The kernel copies the new signal mask before it finds that there is no such operation. */
bool page_is_readable(uintptr_t address)
{
    return syscall(SYS_rt_sigprocmask, -1, address & -sizeof(uint64_t), NULL, sizeof(uint64_t)) != 0 && errno == EINVAL;
}
