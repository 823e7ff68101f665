#include "agent/record/pages.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/core/machine.h"

#define HUGE_PAGE (2UL << 20)

enum {
    POPULATE_WRITE = 23, /* MADV_POPULATE_WRITE, from Linux 5.14; before that, handlers pay */
    COLLAPSE = 25,       /* MADV_COLLAPSE, from Linux 6.1; before that, the kernel gets round to it */
    TABLE_ALIGN = 4096,
};

static uint8_t *huge_page;
static size_t huge_page_used;

void *pages_reserve(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (pages == MAP_FAILED)
        return NULL;
    (void)madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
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
