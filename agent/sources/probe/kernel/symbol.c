#include "agent/sources/probe/kernel/symbol.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "agent/base/guard/guard.h"
#include "agent/base/mix.h"
#include "agent/base/own_code.h"
#include "agent/jvm/interpose.h"
#include "agent/walk/scratch.h"
#include "ring/control.h"
#include "schema/library.h"

enum {
    MAX_LIBRARIES = 8192, /* a list that changes under the reader may seem endless */
};

static uint64_t add_to_digest(uint64_t digest, uintptr_t node)
{
    return mix(mix(digest, node), guard_word(node + offsetof(struct link_map, l_ld)));
}

/* Return: the loader's entry after the first `count`, whose digest is written. */
static uintptr_t skip_libraries(uint32_t count, uint64_t *digest)
{
    uintptr_t node = loader_next(0);

    *digest = 0;
    for (uint32_t i = 0; node && i < count; i++, node = loader_next(node))
        *digest = add_to_digest(*digest, node);
    return node;
}

uint64_t symbol_libraries_digest(void)
{
    uint64_t digest;

    (void)skip_libraries(MAX_LIBRARIES, &digest);
    return digest;
}

static struct slice path_of(const struct loaded_library *library)
{
    return (struct slice){library->room + sizeof(library->mapping), library->mapping.path_length};
}

struct slice symbol_library_name(const struct loaded_library *library)
{
    const struct slice path = path_of(library);
    const char *slash = memrchr(path.at, '/', path.length);

    return slash ? slice_after(path, (size_t)(slash + 1 - path.at)) : path;
}

/* "libz" is libz.so.1 and libz-1.3.so, but not libzip.so. The vDSO's names are for libc to use, not for the loader. */
static bool is_meant(const struct conf_probe *spec, const struct loaded_library *library)
{
    struct slice name = symbol_library_name(library);

    if (is_own_code(library->bias))
        return false;
    if (!spec->scope[0])
        return !slice_is(name, LIBRARY_VDSO_PATH);
    return slice_take_prefix(&name, spec->scope) && (name.length == 0 || name.at[0] == '.' || name.at[0] == '-');
}

/* Lists as many as fit of those that are not cleared yet. Return: whether there are any. */
static bool list_libraries(struct symbol_search *search, const struct conf_probe *spec, struct ring_lookup *lookup)
{
    uintptr_t node = skip_libraries(search->cleared, &search->asked_digest);
    uint32_t size = 0;

    if (search->asked_digest != search->cleared_digest) {
        search->cleared = 0;
        node = skip_libraries(0, &search->asked_digest);
    }
    for (search->asked = search->cleared; node && search->asked < MAX_LIBRARIES; node = loader_next(node)) {
        if (loader_describe(node, 0, &search->library) && is_meant(spec, &search->library)) {
            const uint32_t more = search->library.mapping.name.words * 4U;

            if (size + more > sizeof(lookup->libraries))
                break;
            memcpy((uint8_t *)lookup->libraries + size, search->library.room, more);
            size += more;
            search->met_library = spec->scope[0];
        }
        search->asked++;
        search->asked_digest = add_to_digest(search->asked_digest, node);
    }
    lookup->libraries_size = size;
    return size > 0;
}

static void clear_asked(struct symbol_search *search)
{
    search->cleared = search->asked;
    search->cleared_digest = search->asked_digest;
}

/* Only the loader knows which of an IFUNC's functions it has chosen, and which version of a symbol is the default. */
static uint64_t ask_loader(const struct loaded_library *library, const char *symbol)
{
    const struct slice path = path_of(library);
    char name[LOADED_NAME_SIZE];
    void *handle, *address = NULL;

    (void)snprintf(name, sizeof(name), "%.*s", (int)path.length, path.at);
    handle = dlopen(library->node == loader_next(0) ? NULL : name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) {
        address = interpose_original(dlsym(handle, symbol));
        (void)dlclose(handle);
    }
    return (uintptr_t)address;
}

/* Return: ARMING to go on with the search. */
static enum ring_probe_state take_answer(struct symbol_search *search, const struct ring_lookup *lookup,
                                         struct textbuf *why)
{
    char text[RING_PROBE_NAME_SIZE];

    (void)snprintf(text, sizeof(text), "%.*s", (int)sizeof(text) - 1, lookup->text);
    search->ticket = 0;
    if (lookup->result == RING_LOOKUP_AMBIGUOUS) {
        textbuf_format(why, "the name is ambiguous; write one of %s", text);
        return RING_PROBE_REFUSED;
    }
    if (lookup->result != RING_LOOKUP_FOUND && lookup->result != RING_LOOKUP_ASK_LOADER) {
        clear_asked(search);
        return RING_PROBE_ARMING;
    }
    /* It may have been unloaded meanwhile. */
    if (!loader_describe(loader_find(lookup->address), 0, &search->library) || search->library.bias != lookup->bias)
        return RING_PROBE_ARMING;
    search->address = lookup->result == RING_LOOKUP_FOUND ? lookup->address : ask_loader(&search->library, text);
    if (search->address)
        return RING_PROBE_ACTIVE;
    textbuf_format(why, "it only chooses among other functions, and the loader does not say which; name one of those");
    return RING_PROBE_REFUSED;
}

static enum ring_probe_state give_up(const struct symbol_search *search, const struct conf_probe *spec,
                                     struct textbuf *why)
{
    const char *what = spec->access == CONF_PROBE_EXECUTE ? "function" : "variable";

    if (spec->scope[0] && !search->met_library) {
        textbuf_format(why, "no library of that name is loaded yet");
        return RING_PROBE_WAITING;
    }
    textbuf_format(why, search->met_library ? "that library has no such %s" : "no library that is loaded has such a %s",
                   what);
    textbuf_format(why, "; `ringprof list PID PATTERN` finds names, and a stripped library needs its debug symbols");
    return search->met_library ? RING_PROBE_REFUSED : RING_PROBE_WAITING;
}

enum ring_probe_state symbol_search(struct symbol_search *search, const struct conf_probe *spec, struct textbuf *why)
{
    struct ring_lookup *lookup = &ring_file->probes->lookup;
    const uint32_t asked = atomic_load(&lookup->asked);

    if (atomic_load(&lookup->answered) != asked)
        return RING_PROBE_ARMING;
    /* Otherwise another search has asked since, and this one asks again. */
    if (search->ticket && search->ticket == asked) {
        const enum ring_probe_state state = take_answer(search, lookup, why);

        if (state != RING_PROBE_ARMING)
            return state;
    }
    if (!list_libraries(search, spec, lookup)) {
        clear_asked(search);
        return give_up(search, spec, why);
    }
    memcpy(lookup->symbol, spec->symbol, sizeof(lookup->symbol));
    lookup->wants_data = spec->access != CONF_PROBE_EXECUTE;
    search->ticket = asked + 1;
    atomic_store(&lookup->asked, search->ticket);
    ring_bell(&ring_file->state->exporter_bell);
    return RING_PROBE_ARMING;
}

void symbol_await_answer(uint64_t deadline)
{
    struct ring_lookup *lookup = &ring_file->probes->lookup;

    ring_wait(&lookup->answered, atomic_load(&lookup->asked) - 1, deadline);
}
