#include "exporter/probe_symbols.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/slice.h"
#include "lib/symbols/debug_file.h"
#include "lib/symbols/functions.h"
#include "lib/symbols/locate.h"
#include "ring/control.h"
#include "ring/probes.h"
#include "schema/library.h"

enum {
    MAX_MATCHES = 8,
};

struct match {
    uint64_t address, bias;
    bool indirect;
    bool clone; /* one that the compiler made for some of the callers */
    char name[RING_PROBE_NAME_SIZE];
    char library[64];
};

struct search {
    struct ring_lookup question; /* a copy, since the ring file is not trusted */
    const char *hint;            /* what its mangled name must hold */
    pid_t jvm;

    const struct ring_name_mapping *mapping; /* these three are of the library in hand */
    char path[PATH_MAX];
    struct buffer strings;

    struct buffer demangled;
    struct match matches[MAX_MATCHES];
    size_t count;
};

/* The last word of a C++ name is in its mangled form as it is, except for operators and template arguments. */
static const char *hint_for(const char *name)
{
    const char *colon = strrchr(name, ':');

    if (strchr(name, '<') || strstr(name, "operator"))
        return "";
    return colon ? colon + 1 + (colon[1] == '~') : name;
}

static bool is_wanted_type(const struct search *search, const Elf64_Sym *symbol)
{
    const unsigned type = ELF64_ST_TYPE(symbol->st_info);

    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    if (search->question.wants_data)
        return type == STT_OBJECT;
    return type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol->st_size);
}

/* `plain` is the length of the name without a suffix such as ".isra.0". */
static bool is_named(struct search *search, const char *name, size_t plain)
{
    const char *wanted = search->question.symbol;

    if (strlen(wanted) == plain && strncmp(name, wanted, plain) == 0)
        return true;
    search->demangled.size = 0;
    return functions_demangle(&search->demangled, name) && strcmp(buffer_text(&search->demangled), wanted) == 0;
}

static void add_match(struct search *search, const Elf64_Sym *symbol, const char *name, bool clone)
{
    const uint64_t bias = library_bias(search->mapping);
    const char *slash = strrchr(search->path, '/');
    struct match *match = &search->matches[search->count];

    if (search->count && search->matches[0].clone != clone) {
        if (clone)
            return;
        match = search->matches;
    }
    for (const struct match *known = search->matches; known < match; known++)
        if (known->address == bias + symbol->st_value)
            return;
    if (match == search->matches + MAX_MATCHES)
        return;
    search->count = (size_t)(match - search->matches) + 1;
    *match = (struct match){.address = bias + symbol->st_value,
                            .bias = bias,
                            .clone = clone,
                            .indirect = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC};
    (void)snprintf(match->name, sizeof(match->name), "%s", name);
    (void)snprintf(match->library, sizeof(match->library), "%.63s", slash ? slash + 1 : search->path);
}

static bool consider(void *context, const void *record, size_t index)
{
    struct search *search = context;
    const Elf64_Sym *symbol = record;

    (void)index;
    if (symbol->st_name >= search->strings.size || !is_wanted_type(search, symbol))
        return true;

    const char *name = (const char *)search->strings.data + symbol->st_name;

    if (!strstr(name, search->hint))
        return true;

    const char *suffix = name + strcspn(name, ".@");
    const bool clone = functions_is_clone(suffix);

    if (strcmp(name, search->question.symbol) == 0)
        add_match(search, symbol, name, false);
    else if ((*suffix != '.' || clone) && is_named(search, name, (size_t)(suffix - name)))
        add_match(search, symbol, name, clone);
    return true;
}

/* Return: whether the file has that table. */
static bool search_table(struct search *search, const struct binary *file, const char *name)
{
    const Elf64_Shdr *table = file ? binary_section(file, name) : NULL;
    const Elf64_Shdr *strings = table ? binary_section_at(file, table->sh_link) : NULL;

    if (strings && binary_append(file, strings->sh_offset, strings->sh_size, &search->strings)) {
        buffer_append_byte(&search->strings, 0);
        if (buffer_status(&search->strings) == 0)
            binary_each_record(file, table, sizeof(Elf64_Sym), consider, search);
    }
    buffer_release(&search->strings);
    return table != NULL;
}

static void search_library(struct search *search, bool exported)
{
    struct binary *library = locate_library(search->mapping, search->jvm), *debug_file = NULL;

    (void)snprintf(search->path, sizeof(search->path), "%.*s", search->mapping->path_length, search->mapping->path);
    if (library && !search_table(search, library, exported ? ".dynsym" : ".symtab") && !exported) {
        debug_file = debug_file_find(library, search->path, DEBUG_FILE_ROOT);
        if (!debug_file)
            debug_file = debug_file_unpack(library);
        (void)search_table(search, debug_file, ".symtab");
    }
    binary_free(debug_file);
    binary_free(library);
}

static void search_libraries(struct search *search, bool exported)
{
    const struct ring_lookup *question = &search->question;
    const size_t words = (question->libraries_size < sizeof(question->libraries) ? question->libraries_size
                                                                                 : sizeof(question->libraries)) /
                         4;

    for (size_t at = 0; at + sizeof(*search->mapping) / 4 <= words && !(exported && search->count);) {
        search->mapping = (const struct ring_name_mapping *)&question->libraries[at];
        at += search->mapping->name.words;
        if (at > words ||
            (size_t)search->mapping->name.words * 4 < sizeof(*search->mapping) + search->mapping->path_length)
            break;
        search_library(search, exported);
    }
}

static bool has_namesake(const struct search *search, const struct match *match)
{
    for (const struct match *other = search->matches; other < search->matches + search->count; other++)
        if (other != match && other->bias == match->bias && strcmp(other->name, match->name) == 0)
            return true;
    return false;
}

static void list_choices(const struct search *search, char text[RING_PROBE_NAME_SIZE])
{
    struct textbuf out = textbuf_in(text, RING_PROBE_NAME_SIZE);
    const bool is_data = search->question.wants_data;

    for (const struct match *match = search->matches; match < search->matches + search->count; match++) {
        const size_t before = out.length;

        textbuf_format(&out, "%s", before ? ", " : "");
        if (has_namesake(search, match))
            textbuf_format(&out, "mem:%#" PRIx64 "%s", match->address, is_data ? "" : ":x");
        else
            textbuf_format(&out, "%s%s@%s", is_data ? "mem:" : "", match->name, match->library);
        if (out.overflowed && before) {
            text[before] = '\0';
            break;
        }
    }
}

static void answer(struct search *search, struct ring_lookup *lookup)
{
    const struct match *first = search->matches;
    bool all_alike = true;

    search->question.symbol[sizeof(search->question.symbol) - 1] = '\0';
    search->hint = hint_for(search->question.symbol);
    search_libraries(search, true);

    const bool exported = search->count > 0;

    if (!exported)
        search_libraries(search, false);
    for (size_t i = 1; i < search->count; i++)
        all_alike &= strcmp(search->matches[i].name, first->name) == 0;
    lookup->address = first->address;
    lookup->bias = first->bias;
    memcpy(lookup->text, first->name, sizeof(lookup->text));
    if (search->count == 1 && !first->indirect) {
        lookup->result = RING_LOOKUP_FOUND;
    } else if (search->count == 1 || (exported && all_alike)) {
        lookup->result = RING_LOOKUP_ASK_LOADER;
    } else if (search->count) {
        lookup->result = RING_LOOKUP_AMBIGUOUS;
        list_choices(search, lookup->text);
    }
}

void native_lookup_serve(const struct ring_file *file)
{
    struct ring_lookup *lookup = file->probes ? &file->probes->lookup : NULL;
    const uint32_t asked = lookup ? atomic_load(&lookup->asked) : 0;

    if (!lookup || asked == atomic_load(&lookup->answered))
        return;

    struct search *search = calloc(1, sizeof(*search));

    lookup->result = RING_LOOKUP_MISSING;
    if (search) {
        memcpy(&search->question, lookup, sizeof(*lookup));
        search->jvm = (pid_t)file->header.pid;
        answer(search, lookup);
        buffer_release(&search->demangled);
    }
    free(search);
    atomic_store(&lookup->answered, asked);
    ring_wake(&lookup->answered);
    ring_bell(&file->state->agent_bell);
}
