#include "agent/jvm/imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "agent/jvm/image.h"
#include "agent/jvm/structs.h"

struct redirection {
    const char *name;
    void *replacement;
    void **original;
    int result;
};

static void redirect_in(const struct image *library, const Elf64_Rela *relocations, size_t first, size_t end,
                        struct redirection *job)
{
    const Elf64_Sym *symbols = image_pointer(library, DT_SYMTAB);
    const char *strings = image_pointer(library, DT_STRTAB);

    for (size_t i = first; relocations && i < end; i++) {
        const size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        void **slot = (void **)(library->bias + relocations[i].r_offset);

        if (!symbol || relocations[i].r_addend || strcmp(strings + symbols[symbol].st_name, job->name) != 0)
            continue;
        if (job->result != 0) {
            /* An entry not yet bound leads back into the library, and calling it would undo ours. */
            bool unbound = image_holds(library, (uintptr_t)*slot);

            *job->original = unbound ? dlsym(RTLD_DEFAULT, job->name) : *slot;
        }
        if (*job->original) {
            int err = image_overwrite(library, slot, job->replacement);

            job->result = job->result == 0 ? 0 : err;
        }
    }
}

int imports_redirect(enum patch patch, void *replacement, void **original)
{
    struct image library = {.inside = (uintptr_t)structs_symbol("JNI_CreateJavaVM"),
                            .file_name = patches[patch].detail};
    struct redirection job = {patches[patch].name, replacement, original, -ENOENT};

    if (!image_find(&library))
        return -ENOENT;
    redirect_in(&library, image_pointer(&library, DT_JMPREL), 0,
                image_value(&library, DT_PLTRELSZ) / sizeof(Elf64_Rela), &job);
    /* The first hundred thousand or so of these name no symbol. */
    redirect_in(&library, image_pointer(&library, DT_RELA), image_value(&library, DT_RELACOUNT),
                image_value(&library, DT_RELASZ) / sizeof(Elf64_Rela), &job);
    return job.result;
}
