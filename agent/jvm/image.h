/* A loaded library, as dl_iterate_phdr() shows it. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct image {
    uintptr_t inside; /* any address in it, unless there is a: */
    const char *file_name;
    uintptr_t bias;
    uintptr_t low, high;
    uintptr_t read_only_low, read_only_high;
    const Elf64_Dyn *dynamic;
    const Elf64_Phdr *segments;
    size_t segment_count;
};

struct image image_of(const struct dl_phdr_info *info);

/* Fills in one that has only its `inside` or its `file_name`. Return: whether it is loaded. */
bool image_find(struct image *image);

static inline bool image_holds(const struct image *image, uintptr_t address)
{
    return address >= image->low && address < image->high;
}

/* Of its dynamic section; 0 or NULL if there is none with that tag. */
uintptr_t image_value(const struct image *image, Elf64_Sxword tag);
const void *image_pointer(const struct image *image, Elf64_Sxword tag);

/* Stores a pointer in its data, even where that is read-only after relocation. Return: 0 or a negative errno. */
int image_overwrite(const struct image *image, void **slot, void *value);
