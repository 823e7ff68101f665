#include "lib/analysis/sites.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/window/names.h"

enum {
    CALLERS = 4,
};

/* "" unless it is a Java frame. */
static const char *class_of(const struct window *window, uint32_t frame)
{
    return window_string(window, window_method(window, window_frame(window, frame)->method)->class_name);
}

static bool is_own_code(const char *class_name)
{
    return *class_name && !text_starts_with(class_name, "java/") && !text_starts_with(class_name, "jdk/") &&
           !text_starts_with(class_name, "sun/") && !text_ends_with(class_name, "$$Lambda");
}

/* The topmost Java frame, and then its callers from the first that is not the JDK's. */
static void append_frames(struct buffer *out, const struct window *window, struct window_stack stack)
{
    size_t leaf = 0;
    while (leaf < stack.depth && !*class_of(window, stack.frames[leaf]))
        leaf++;
    size_t own = leaf;
    while (own < stack.depth && !is_own_code(class_of(window, stack.frames[own])))
        own++;
    leaf = leaf < stack.depth ? leaf : 0;
    for (size_t i = leaf, shown = 0; i < stack.depth && shown <= CALLERS; i++) {
        if (i > leaf && own < stack.depth && !is_own_code(class_of(window, stack.frames[i])))
            continue;
        buffer_append_byte(out, '\0');
        names_append_method(out, window, window_frame(window, stack.frames[i])->method);
        shown++;
    }
}

void sites_add(struct sites *sites, const char *label, const struct window *window,
               const struct window_sample *occurrence)
{
    sites->text.size = 0;
    buffer_append_text(&sites->text, label);
    append_frames(&sites->text, window, window_stack(window, occurrence->stack));
    uint32_t number = intern_add(&sites->keys, buffer_text(&sites->text), sites->text.size);
    if (sites->failed || sites->text.failed || !number || (number > sites->list.count && !array_push(&sites->list))) {
        sites->failed = true;
        return;
    }
    struct site *site = &sites->list.items[number - 1];
    double value = (double)occurrence->value;
    double count = fmax(1, (double)occurrence->count);
    if (!site->label || value / count > site->largest) {
        const char *name = names_thread(window, occurrence->thread);
        uint32_t thread = intern_add(&sites->threads, name, strlen(name));
        site->label = intern_key(&sites->keys, number);
        site->size = sites->text.size;
        site->thread = thread ? intern_key(&sites->threads, thread) : "";
        site->largest = value / count;
    }
    site->value += value;
    site->count += count;
    sites->value += value;
    sites->count += count;
    sites->largest = fmax(sites->largest, site->largest);
}

double sites_value(const struct sites *sites, const struct site *like)
{
    uint32_t number = intern_find(&sites->keys, like->label, like->size);
    return number ? sites->list.items[number - 1].value : 0;
}

void sites_release(struct sites *sites)
{
    intern_release(&sites->keys);
    intern_release(&sites->threads);
    free(sites->list.items);
    buffer_release(&sites->text);
}

const char *site_next_frame(const struct site *site, const char *previous)
{
    const char *end = previous + strlen(previous);
    return end < site->label + site->size ? end + 1 : NULL;
}
