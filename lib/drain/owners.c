#include "lib/drain/owners.h"

#include <stdlib.h>

uint32_t owners_add_lock(struct window *window, const struct ring_awaited *lock, uint32_t class_name)
{
    const uint32_t owner = window_add_thread(window, &(struct window_thread){.java_id = (int64_t)lock->owner});

    return window_add_lock(window, &(struct window_lock){lock->address, class_name, owner});
}

void owners_name(struct window *window)
{
    uint32_t *threads = window->locks.count ? calloc((size_t)window->threads.count + 1, sizeof(*threads)) : NULL;
    struct intern ids = {0};

    for (uint32_t id = 1; threads && id <= window->threads.count; id++) {
        const struct window_thread *thread = window_thread(window, id);

        if (thread->java_id && (thread->os_id || thread->is_virtual))
            threads[intern_add(&ids, &thread->java_id, sizeof(thread->java_id))] = id;
    }
    for (size_t i = 0; threads && i < window->samples.count; i++) {
        struct window_lock lock = *window_lock(window, window->samples.items[i].lock);
        const int64_t *java_id = &window_thread(window, lock.owner)->java_id;
        const uint32_t known = lock.owner ? intern_find(&ids, java_id, sizeof(*java_id)) : 0;

        lock.owner = threads[known];
        if (known)
            window->samples.items[i].lock = window_add_lock(window, &lock);
    }
    intern_release(&ids);
    free(threads);
}
