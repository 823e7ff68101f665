#include "lib/symbols/plt.h"

#include "lib/symbols/processor.h"
#include "lib/util/array.h"

enum {
    USUAL_STUB_SIZE = 16,
    DIRECT_STUB_SIZE = 8,
};

struct plt plt_of(const struct binary *library)
{
    return (struct plt){.lazy = binary_section(library, ".plt"),
                        .second = binary_section(library, ".plt.sec"),
                        .direct = binary_section(library, ".plt.got")};
}

/* Not every linker records the size of a stub. */
static bool find_in(const Elf64_Shdr *section, uint64_t size, uint64_t address, struct plt_stub *stub)
{
    if (!section || address < section->sh_addr || address - section->sh_addr >= section->sh_size)
        return false;
    if (section->sh_entsize == USUAL_STUB_SIZE || section->sh_entsize == DIRECT_STUB_SIZE)
        size = section->sh_entsize;
    const uint64_t start = (address - section->sh_addr) / size * size;
    *stub = (struct plt_stub){section->sh_addr + start, section->sh_offset + start, size};
    return true;
}

bool plt_find_stub(const struct plt *plt, uint64_t address, struct plt_stub *stub)
{
    return find_in(plt->lazy, USUAL_STUB_SIZE, address, stub) || find_in(plt->second, USUAL_STUB_SIZE, address, stub) ||
           find_in(plt->direct, DIRECT_STUB_SIZE, address, stub);
}

struct slot_search {
    uint64_t slot;
    size_t symbol;
};

static bool check_relocation(void *context, const void *record, size_t index)
{
    struct slot_search *search = context;
    const Elf64_Rela *relocation = record;

    (void)index;
    if (relocation->r_offset != search->slot)
        return true;
    search->symbol = ELF64_R_SYM(relocation->r_info);
    search->slot = 0;
    return false;
}

bool plt_target(const struct binary *library, const struct plt_stub *stub, char name[BINARY_MAX_NAME])
{
    static const char *const tables[] = {".rela.plt", ".rela.dyn"};
    const Elf64_Shdr *symbols = binary_section(library, ".dynsym");
    struct slot_search search = {0};
    uint8_t code[USUAL_STUB_SIZE];
    Elf64_Sym symbol;

    if (!symbols || !binary_read(library, stub->offset, code, stub->size))
        return false;
    search.slot = processor_plt_slot(code, stub->size, stub->address);
    for (size_t i = 0; i < COUNT_OF(tables) && search.slot; i++) {
        const Elf64_Shdr *relocations = binary_section(library, tables[i]);

        if (relocations)
            binary_each_record(library, relocations, sizeof(Elf64_Rela), check_relocation, &search);
    }
    return search.symbol && binary_symbol(library, symbols, search.symbol, &symbol, name);
}
