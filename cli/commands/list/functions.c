/* The native functions of a process, spelt as `probe` takes them. */
#include <stdlib.h>
#include <string.h>

#include "cli/commands/list/entries.h"
#include "cli/common/command.h"
#include "conf/probe.h"
#include "lib/symbols/debug_file.h"
#include "lib/symbols/functions.h"
#include "lib/util/text.h"

/* The texts are interned, so equal ones are the same pointer. */
struct function {
    const char *name, *symbol, *library;
    bool is_exported;
};

struct search {
    struct list *list;
    struct intern texts;
    const char *library;
    ARRAY(struct function) found;
};

static const char *keep(struct search *search, const char *text)
{
    const uint32_t id = intern_add(&search->texts, text, strlen(text));

    search->list->failed |= !id;
    return id ? intern_key(&search->texts, id) : "";
}

static void note_function(void *context, const char *name, const char *symbol, bool is_exported)
{
    struct search *search = context;

    if (!list_matches(search->list, name))
        return;

    struct function *function = array_push(&search->found);

    search->list->failed |= !function;
    if (function)
        *function = (struct function){keep(search, name), keep(search, symbol), search->library, is_exported};
}

static void search_libraries(struct search *search, const struct target *target)
{
    struct buffer text = {0};
    struct intern seen = {0};
    struct target_mapping mapping;

    for (const char *maps = target_read(target, "maps", &text); target_next_mapping(target, &maps, &mapping);) {
        const uint32_t known = seen.count;

        if (mapping.permissions[2] != 'x' || text_starts_with(mapping.name, "libringprof") ||
            intern_add(&seen, mapping.path, strlen(mapping.path)) <= known)
            continue;

        const int fd = target_open_file(target, mapping.path);
        /* A container's path must not be looked for on the host. */
        struct functions *functions =
            fd < 0 ? NULL
                   : functions_new(binary_from_fd(fd), target->has_our_root ? mapping.path : "", DEBUG_FILE_ROOT);

        search->library = keep(search, mapping.name);
        if (functions)
            functions_each(functions, note_function, search);
        functions_free(functions);
    }
    intern_release(&seen);
    buffer_release(&text);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    int order = strcmp(a->name, b->name);

    order = order ? order : strcmp(a->symbol, b->symbol);
    return order ? order : strcmp(a->library, b->library);
}

static bool is_native_probe(const char *text)
{
    char reason[1];
    struct textbuf why = textbuf_in(reason, sizeof(reason));
    struct conf_probe probe;

    return !strpbrk(text, "+,<( ") && conf_parse_probe(slice_of(text), &probe, &why) && probe.kind == CONF_PROBE_NATIVE;
}

/* The plainest spelling that sets it apart from its namesakes, which are `count` from `first`. */
static void spell(const struct function *function, const struct function *first, size_t count, struct buffer *out)
{
    bool has_overloads = false;
    bool has_rival = false;

    for (const struct function *other = first; other < first + count; other++) {
        has_overloads |= other->symbol != function->symbol;
        has_rival |= other->symbol == function->symbol && other->library != function->library &&
                     (other->is_exported || !function->is_exported);
    }
    out->size = 0;
    buffer_append_text(out, has_overloads || !is_native_probe(function->name) ? function->symbol : function->name);
    /* The start of a library's name is enough, and a + would end the probe. */
    if (has_rival || !is_native_probe(buffer_text(out)))
        buffer_printf(out, "@%.*s", (int)strcspn(function->library, "+, "), function->library);
}

static int add_functions(struct list *list, const struct function *found, size_t count)
{
    struct buffer spelling = {0};
    struct buffer note = {0};
    size_t added = 0;
    int status = CLI_OK;

    for (size_t i = 0, first = 0, end = 0; i < count && status == CLI_OK; i++) {
        if (i > 0 && compare_functions(&found[i - 1], &found[i]) == 0)
            continue;
        first = i < end ? first : i;
        while (end < count && found[end].name == found[first].name)
            end++;
        spell(&found[i], &found[first], end - first, &spelling);
        if (!is_native_probe(buffer_text(&spelling)))
            continue;
        list->has_more[LIST_NATIVE] = added++ == list->limit;
        if (list->has_more[LIST_NATIVE])
            break;
        note.size = 0;
        if (!text_starts_with(buffer_text(&spelling), found[i].name))
            buffer_printf(&note, "%s ", found[i].name);
        buffer_printf(&note, "in %s", found[i].library);
        status = list_add_probe(list, LIST_NATIVE, buffer_text(&spelling), buffer_text(&note));
    }
    list->failed |= spelling.failed || note.failed;
    buffer_release(&spelling);
    buffer_release(&note);
    return status;
}

int list_functions(struct list *list)
{
    struct search search = {.list = list};

    search_libraries(&search, &list->contact->target);
    if (search.found.count)
        qsort(search.found.items, search.found.count, sizeof(struct function), compare_functions);

    const int status = add_functions(list, search.found.items, search.found.count);

    free(search.found.items);
    intern_release(&search.texts);
    return status;
}
