#include "lib/symbols/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "lib/symbols/debug_file.h"
#include "lib/symbols/functions.h"
#include "lib/symbols/kernel.h"
#include "lib/symbols/locate.h"
#include "schema/library.h"

enum {
    MAX_LIBRARIES = 64,
    MAX_CACHE_BYTES = 256 * 1024, /* between windows */
};

/* After this long an unused library's index is dropped, and the kernel's list, which changes, is read again. */
#define INDEX_LIFETIME_NS (600 * NS_PER_S)

struct library {
    uint64_t identity;           /* 0 for a free place */
    struct functions *functions; /* NULL if no file matched; each window tries anew */
    uint64_t last_use;           /* in look-ups */
    uint64_t idle_since;         /* 0 if it was used in this window */
};

struct function_key {
    uint64_t library;
    uint64_t start;
};

struct known_function {
    uint32_t size; /* 0 if it has no name */
    uint32_t name; /* offset in `names` */
};

struct native_symbols {
    pid_t jvm;
    uint64_t lookups;
    struct library libraries[MAX_LIBRARIES];

    struct intern keys; /* the id less one indexes `known` */
    ARRAY(struct known_function) known;
    struct buffer names;

    struct kernel_symbols *kernel;
    uint64_t kernel_read_at; /* 0 if it is to be read */
};

struct native_symbols *native_symbols_new(pid_t jvm)
{
    struct native_symbols *symbols = calloc(1, sizeof(*symbols));

    if (symbols)
        symbols->jvm = jvm;
    return symbols;
}

static void forget_library(struct library *library)
{
    functions_free(library->functions);
    *library = (struct library){0};
}

static void forget_names(struct native_symbols *symbols)
{
    intern_release(&symbols->keys);
    buffer_release(&symbols->names);
    free(symbols->known.items);
    symbols->known = (typeof(symbols->known)){0};
}

void native_symbols_free(struct native_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < MAX_LIBRARIES; i++)
        forget_library(&symbols->libraries[i]);
    forget_names(symbols);
    kernel_symbols_free(symbols->kernel);
    free(symbols);
}

static struct library *find_library(struct native_symbols *symbols, const struct ring_name_mapping *mapping)
{
    const uint64_t identity = locate_identity(mapping);
    struct library *oldest = symbols->libraries;
    char path[PATH_MAX];

    for (struct library *library = oldest; library < symbols->libraries + MAX_LIBRARIES; library++) {
        if (library->identity == identity)
            return library;
        if (library->last_use < oldest->last_use)
            oldest = library;
    }
    forget_library(oldest);
    snprintf(path, sizeof(path), "%.*s", mapping->path_length, mapping->path);
    oldest->identity = identity;
    oldest->functions = functions_new(locate_library(mapping, symbols->jvm), path, DEBUG_FILE_ROOT);
    return oldest;
}

static const struct known_function *know(struct native_symbols *symbols, const struct library *library, uint32_t start)
{
    const struct function_key key = {library->identity, start};
    const uint32_t id = intern_add(&symbols->keys, &key, sizeof(key));
    struct known_function *function;

    if (id && id <= symbols->known.count)
        return &symbols->known.items[id - 1];
    function = id ? array_push(&symbols->known) : NULL;
    if (function) {
        function->name = (uint32_t)symbols->names.size;
        function->size = functions_read(library->functions, start, &symbols->names);
        buffer_append_byte(&symbols->names, 0);
    }
    if (function && buffer_status(&symbols->names) == 0)
        return function;
    forget_names(symbols);
    return NULL;
}

const char *native_symbols_name(struct native_symbols *symbols, const struct ring_name_mapping *mapping,
                                uint32_t address)
{
    struct library *library = find_library(symbols, mapping);
    const struct known_function *function;
    uint32_t start;

    library->last_use = ++symbols->lookups;
    library->idle_since = 0;
    if (!library->functions || !functions_find(library->functions, address, &start))
        return NULL;
    function = know(symbols, library, start);
    return function && address - start < function->size ? (const char *)symbols->names.data + function->name : NULL;
}

static uint32_t add_mapping(struct window *window, const struct ring_name_mapping *mapping)
{
    const struct library_key key = library_key(mapping);
    struct window_mapping added = {.start = library_bias(mapping) + mapping->text_start,
                                   .limit = library_bias(mapping) + mapping->text_end,
                                   .file_offset = mapping->text_file_offset,
                                   .path = window_add_text(window, mapping->path, mapping->path_length)};
    char build_id[LIBRARY_ID_TEXT_SIZE];

    library_format_build_id(&key, build_id);
    added.build_id = window_add_string(window, build_id);
    return window_add_mapping(window, &added);
}

uint32_t native_symbols_frame(struct native_symbols *symbols, struct window *window,
                              const struct ring_name_mapping *mapping, uint32_t address)
{
    const char *name = native_symbols_name(symbols, mapping, address);
    const struct window_method method = {.address = name ? 0 : library_bias(mapping) + address,
                                         .name = window_add_string(window, name),
                                         .mapping = add_mapping(window, mapping)};
    const struct window_frame frame = {.method = window_add_method(window, &method), .kind = FRAME_NATIVE};

    return window_add_frame(window, &frame);
}

uint32_t native_symbols_kernel_frame(struct native_symbols *symbols, struct window *window, uint64_t address)
{
    const char *name;

    if (!symbols->kernel_read_at) {
        symbols->kernel = kernel_symbols_new("/proc/kallsyms");
        symbols->kernel_read_at = ring_now();
    }
    name = symbols->kernel ? kernel_symbols_name(symbols->kernel, address) : NULL;
    return window_add_named_frame(window, name ? name : "[kernel]", FRAME_KERNEL);
}

void native_symbols_rest(struct native_symbols *symbols)
{
    const uint64_t now = ring_now();
    bool stale = false;

    for (struct library *library = symbols->libraries; library < symbols->libraries + MAX_LIBRARIES; library++) {
        const bool overwritten = library->functions && functions_are_stale(library->functions);

        stale |= overwritten;
        if (!library->idle_since)
            library->idle_since = now;
        if (!library->functions || overwritten || now - library->idle_since > INDEX_LIFETIME_NS)
            forget_library(library);
    }
    if (stale || symbols->keys.memory + symbols->names.size > MAX_CACHE_BYTES)
        forget_names(symbols);

    if (now - symbols->kernel_read_at > INDEX_LIFETIME_NS) {
        kernel_symbols_free(symbols->kernel);
        symbols->kernel = NULL;
        symbols->kernel_read_at = 0;
    } else if (symbols->kernel) {
        kernel_symbols_rest(symbols->kernel);
    }
}
