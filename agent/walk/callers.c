/* libjvm keeps frame pointers, so a few steps lead to whoever called into it. */
#include "agent/walk/callers.h"

#include <link.h>
#include <string.h>

#include "agent/base/own_code.h"

enum {
    MOST_RUNTIME_LIBRARIES = 8,
};

struct code_range {
    uintptr_t start, size;
};

static struct code_range jvm;
static struct code_range runtime[MOST_RUNTIME_LIBRARIES];
static size_t runtime_count;

/* What starts threads, the launcher, and the native methods of java.lang. */
static bool is_runtime(const char *name)
{
    static const char *const prefixes[] = {"libc.", "libpthread.", "ld-musl-", "libjli.", "libjava."};

    for (size_t i = 0; i < sizeof(prefixes) / sizeof(prefixes[0]); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static int note_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    const char *slash = library->dlpi_name ? strrchr(library->dlpi_name, '/') : NULL;

    (void)size, (void)unused;
    for (size_t i = 0; slash && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        const struct code_range code = {library->dlpi_addr + segment->p_vaddr, segment->p_memsz};

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (strcmp(slash + 1, "libjvm.so") == 0)
            jvm = code;
        else if (is_runtime(slash + 1) && runtime_count < MOST_RUNTIME_LIBRARIES)
            runtime[runtime_count++] = code;
    }
    return 0;
}

void callers_start(void)
{
    (void)dl_iterate_phdr(note_library, NULL);
}

static bool holds(struct code_range range, uintptr_t pc)
{
    return pc - range.start < range.size;
}

bool callers_are_jvm(const struct walk *walk, struct registers caller)
{
    while (holds(jvm, caller.pc)) {
        if (caller.fp < caller.sp || caller.fp >= walk->stack_high)
            return false;
        caller = caller_by_frame_pointer(caller.fp);
    }
    for (size_t i = 0; i < runtime_count; i++)
        if (holds(runtime[i], caller.pc))
            return true;
    return code_contains(caller.pc) || is_relay(caller.pc);
}
