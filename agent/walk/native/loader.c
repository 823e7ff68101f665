#include "agent/walk/native/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/base/guard/guard.h"
#include "schema/library.h"

enum {
    MAX_NODES = 8192, /* a list that changes under the reader may seem endless */
    MAX_SEGMENTS = 64,
    MAX_PATH = LOADED_NAME_SIZE - sizeof(struct ring_name_mapping),
    CHUNK_WORDS = 32,
};

/* The members of struct link_map that debuggers use lie at the same offsets in glibc and musl. */
#define NODE_MEMBER(node, member) guard_word((node) + offsetof(struct link_map, member))

static struct {
    uintptr_t node; /* the first of the list */
    uintptr_t segments;
    size_t segment_count;
    uintptr_t vdso;
    char path[MAX_PATH];
} program;

int loader_start(void)
{
    void *handle = dlopen(NULL, RTLD_LAZY);
    struct link_map *first = NULL;

    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &first) != 0 || !first)
        return -ENOTSUP;
    program.node = (uintptr_t)first;
    program.segments = getauxval(AT_PHDR);
    program.segment_count = getauxval(AT_PHNUM);
    program.vdso = getauxval(AT_SYSINFO_EHDR);
    if (readlink("/proc/self/exe", program.path, sizeof(program.path) - 1) < 0)
        strcpy(program.path, "[program]");
    return 0;
}

uintptr_t loader_next(uintptr_t node)
{
    return node ? NODE_MEMBER(node, l_next) : program.node;
}

uintptr_t loader_find(uintptr_t pc)
{
    uintptr_t best = 0, best_bias = 0, node = program.node;

    for (unsigned i = 0; node && i < MAX_NODES; i++, node = loader_next(node)) {
        const uintptr_t bias = NODE_MEMBER(node, l_addr);

        if (bias <= pc && pc - bias <= UINT32_MAX && (!best || bias > best_bias)) {
            best = node;
            best_bias = bias;
        }
    }
    return best;
}

static bool read_memory(const void *unused, uint64_t address, void *out, size_t size)
{
    (void)unused;
    return guard_copy(out, address, size);
}

/* A library's first segment holds its headers. A program at a fixed address has no bias to find them by. */
static size_t find_segments(uintptr_t node, uintptr_t bias, uintptr_t *segments)
{
    Elf64_Ehdr header;

    *segments = program.segments;
    if (node == program.node)
        return program.segment_count;
    if (!bias || !guard_copy(&header, bias, sizeof(header)) || !library_header_is_sound(&header))
        return 0;
    *segments = bias + header.e_phoff;
    return header.e_phnum;
}

/* Return: whether the segments are those of this entry, which might have been freed under the reader. */
static bool read_segments(struct loaded_library *library, struct library_note *build_id)
{
    uintptr_t segments, dynamic = 0;
    const size_t count = find_segments(library->node, library->bias, &segments);

    for (size_t i = 0; i < count && i < MAX_SEGMENTS; i++) {
        Elf64_Phdr segment;

        if (!guard_copy(&segment, segments + i * sizeof(segment), sizeof(segment)))
            return false;
        library_add_segment(&library->mapping, &segment, &library->digested);
        if (segment.p_type == PT_DYNAMIC)
            dynamic = library->bias + segment.p_vaddr;
        if (segment.p_type == PT_NOTE && !build_id->length)
            *build_id = library_find_build_id(read_memory, NULL, library->bias + segment.p_vaddr, segment.p_filesz,
                                              segment.p_align);
    }
    return library->digested && dynamic == NODE_MEMBER(library->node, l_ld);
}

/* ring_text_digest(), under guard. */
static bool digest_text(struct loaded_library *library)
{
    const uintptr_t text = library->bias + library->mapping.text_start;
    uint32_t digest = ring_text_digest(NULL, 0);
    uint8_t chunk[CHUNK_WORDS * sizeof(uint64_t)];

    for (size_t done = 0; done < library->digested; done += sizeof(chunk)) {
        const size_t size = library->digested - done < sizeof(chunk) ? library->digested - done : sizeof(chunk);

        if (!guard_copy(chunk, text + done, size))
            return false;
        digest = ring_text_digest_more(digest, chunk, size);
    }
    library->mapping.text_digest = digest;
    return true;
}

static void read_path(struct loaded_library *library)
{
    const bool is_vdso = program.vdso && library->bias == program.vdso;
    const uintptr_t name = library->node == program.node ? (uintptr_t)program.path
                           : is_vdso                     ? (uintptr_t)LIBRARY_VDSO_PATH
                                                         : NODE_MEMBER(library->node, l_name);
    static const char jvm[] = "/libjvm.so";
    char *path = library->room + sizeof(library->mapping);
    size_t length = 0;

    while (length < MAX_PATH && (path[length] = (char)guard_u8(name + length)))
        length++;
    library->mapping.path_length = (uint16_t)length;
    library->mapping.name.kind = RING_NAME_MAPPING;
    library->mapping.name.words = (uint16_t)((sizeof(library->mapping) + length + 3) / 4);
    /* HotSpot cannot be unloaded, and is in most stacks. */
    library->permanent = library->node == program.node || is_vdso ||
                         (length >= strlen(jvm) && memcmp(path + length - strlen(jvm), jvm, strlen(jvm)) == 0);
}

/* Return: the hash with the bytes folded in, a word at a time; 0 if they cannot be read, or the hash was 0. */
static uint64_t fold(uint64_t hash, uintptr_t address, size_t size)
{
    uint64_t chunk[CHUNK_WORDS];

    for (size_t done = 0; hash && done < size; done += sizeof(chunk)) {
        const size_t part = size - done < sizeof(chunk) ? size - done : sizeof(chunk);

        chunk[(part - 1) / sizeof(uint64_t)] = 0;
        if (!guard_copy(chunk, address + done, part))
            return 0;
        for (size_t i = 0; i * sizeof(uint64_t) < part; i++)
            hash = ((hash << 23 | hash >> 41) ^ chunk[i]) * 0x9e3779b97f4a7c15ULL;
        hash += !hash;
    }
    return hash;
}

/* Without a build id it covers all that the exporter identifies the library by: headers, digested code and path. */
static uint64_t fingerprint(const struct loaded_library *library)
{
    uint64_t hash = 1;

    if (library->build_id)
        return guard_word(library->build_id);
    if (NODE_MEMBER(library->node, l_addr) != library->bias)
        return 0;
    hash = fold(hash, NODE_MEMBER(library->node, l_name), library->mapping.path_length + 1U);
    hash = fold(hash, library->bias, sizeof(Elf64_Ehdr) + 4 * sizeof(Elf64_Phdr));
    return fold(hash, library->bias + library->mapping.text_start, library->digested);
}

bool loader_describe(uintptr_t node, uintptr_t pc, struct loaded_library *library)
{
    struct ring_name_mapping *mapping = &library->mapping;
    struct library_note build_id = {0};

    memset(library, 0, sizeof(*library));
    library->node = node;
    library->bias = NODE_MEMBER(node, l_addr);
    if (!read_segments(library, &build_id) ||
        (pc && (pc - library->bias < mapping->text_start || pc - library->bias >= mapping->text_end)) ||
        !digest_text(library) || !guard_copy(mapping->build_id, build_id.position, build_id.length))
        return false;
    mapping->build_id_length = build_id.length;
    mapping->bias_low = (uint32_t)library->bias;
    mapping->bias_high = (uint32_t)(library->bias >> 32);
    read_path(library);
    if (library->permanent)
        return true;
    /* A word of zeros is what a read yields once the library is gone. */
    if (build_id.length >= sizeof(uint64_t) && guard_word(build_id.position))
        library->build_id = build_id.position;
    library->fingerprint = fingerprint(library);
    return library->fingerprint != 0;
}

bool loader_still_has(const struct loaded_library *library)
{
    return library->permanent || fingerprint(library) == library->fingerprint;
}
