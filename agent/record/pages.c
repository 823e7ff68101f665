#include "agent/record/pages.h"

#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

enum {
    REGIONS_MAX = 64,
    PAGES_AT_ONCE = 4096,
};

static struct {
    _Atomic(uint8_t *) start;
    size_t size;
} regions[REGIONS_MAX];
static _Atomic unsigned region_count;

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
