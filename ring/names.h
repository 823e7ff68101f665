/*
 * The two generations of names. Writers append without locks; readers reach a name only through a reference, so the
 * hole that a killed writer leaves harms nobody.
 */
#pragma once

#include "ring/file.h"

static inline struct ring_generation *ring_generation(const struct ring_file *file, uint32_t generation)
{
    return (struct ring_generation *)(file->names + (size_t)(generation % 2) * file->header.generation_size);
}

/*
 * ring_names_append() - copy a name into a generation. It reaches others with the record or pointer that refers to it.
 * Context: signal handler.
 * Return:  its reference, or 0 if the generation is full.
 */
ring_ref ring_names_append(const struct ring_file *file, uint32_t generation, const struct ring_name *name);

/* As ring_names_append(), and puts the mapping at the head of the generation's list. */
ring_ref ring_names_append_mapping(const struct ring_file *file, uint32_t generation,
                                   const struct ring_name_mapping *mapping);

/* Empties a half for `generation` and makes it current. No writer or unreleased record may still use that half. */
void ring_names_renew(const struct ring_file *file, uint32_t generation);

/* Room for any name, suitably aligned. */
union ring_name_buffer {
    struct ring_name name;
    struct ring_name_text text;
    struct ring_name_method method;
    struct ring_name_frame frame;
    struct ring_name_thread thread;
    struct ring_name_mapping mapping;
    struct ring_name_stack stack;
    uint32_t words[UINT16_MAX];
};

/*
 * ring_names_read() - copy a name out, and check that its kind is known and its lengths lie within it.
 * Return: its enum ring_name_kind; -ESTALE if the generation is gone; -EPROTO for a damaged name or reference.
 */
int ring_names_read(const struct ring_file *file, uint32_t generation, ring_ref ref, union ring_name_buffer *out);
