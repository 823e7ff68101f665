/* pthread_getattr_np() locks and allocates. It is called once, to learn where a thread's descriptor has the bounds. */
#include "agent/sources/native/stack_room.h"

#include <pthread.h>

#include "agent/base/pages.h"

enum {
    LEAST_PAGE = 4096,
    MOST_GUARD = 1 << 20,
    MOST_WORDS = 512,
};

static size_t bounds_at; /* in words: the stack's lowest address, and then its size */

bool stack_room_start(void)
{
    const uintptr_t *descriptor = (const uintptr_t *)pthread_self();
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;

    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    (void)pthread_attr_getstack(&attributes, &low, &size);
    (void)pthread_attr_destroy(&attributes);
    /* glibc has it at the top of that stack. */
    for (size_t i = 0; i < MOST_WORDS && (uintptr_t)&descriptor[i + 1] - (uintptr_t)low < size; i++) {
        if ((uintptr_t)low - descriptor[i] <= MOST_GUARD &&
            descriptor[i] + descriptor[i + 1] == (uintptr_t)low + size) {
            bounds_at = i;
            return true;
        }
    }
    return false;
}

bool stack_has_room(uintptr_t sp, uintptr_t size)
{
    const uintptr_t *bounds = (const uintptr_t *)pthread_self() + bounds_at;

    if (!bounds[0] || sp - bounds[0] >= bounds[1] || sp - bounds[0] < size)
        return false;
    /* The guard pages of libc and of the JVM lie within the bounds. */
    for (uintptr_t below = LEAST_PAGE; below <= size; below += LEAST_PAGE)
        if (!page_is_readable(sp - below))
            return false;
    return true;
}
