/*
 * Each copy has an ELF note that leads to its flag, so the others can find it with no exported symbol and no /proc.
 * Releases must recognise each other: the note never changes.
 */
#include "agent/main/instance.h"

#include <link.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define OWNER "ringprof"

struct note {
    Elf64_Nhdr header;
    char owner[12];
    int32_t flag; /* relative to its own address */
};

static volatile uint32_t claimed __asm__("instance_claimed") __attribute__((used));

__asm__(".pushsection .note.ringprof, \"a\", %note\n"
        ".balign 4\n"
        ".long 9, 4, 1\n"
        ".asciz \"" OWNER "\"\n"
        ".balign 4\n"
        ".long instance_claimed - .\n"
        ".popsection\n");

static int has_claimed(struct dl_phdr_info *library, size_t size, void *unused)
{
    static const struct note ours = {{sizeof(OWNER), sizeof(int32_t), 1}, OWNER, 0};

    (void)size, (void)unused;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &library->dlpi_phdr[i];

        for (size_t at = 0; segment->p_type == PT_NOTE && at + sizeof(ours) <= segment->p_memsz; at += 4) {
            const struct note *note = (const struct note *)(library->dlpi_addr + segment->p_vaddr + at);

            if (memcmp(note, &ours, offsetof(struct note, flag)) == 0 &&
                *(const volatile uint32_t *)((uintptr_t)&note->flag + (uintptr_t)(intptr_t)note->flag))
                return 1;
        }
    }
    return 0;
}

bool instance_exists(void)
{
    return claimed || dl_iterate_phdr(has_claimed, NULL);
}

void instance_claim(void)
{
    claimed = 1;
}

void instance_release(void)
{
    claimed = 0;
}
