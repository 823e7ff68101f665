/* A library's unwind data, in memory at the file's own addresses. */
#pragma once

#include "lib/symbols/binary.h"

/* All zeros has no functions. */
struct eh_frame {
    struct buffer bytes;
    uint64_t address; /* of `bytes` */
    uint64_t header;  /* the address of .eh_frame_hdr, from which the list counts */
    uint64_t list;    /* the address of the sorted list of functions */
    uint32_t count;
};

enum {
    EH_FRAME_ENTRY_SIZE = 8
};

/* Return: 0, also if the library has no usable list of functions; or a negative errno. */
int eh_frame_load(const struct binary *library, struct eh_frame *frame);
void eh_frame_release(struct eh_frame *frame);

/* The address of function `index`, which is below `count`. */
uint64_t eh_frame_function(const struct eh_frame *frame, uint32_t index);

/* Bytes outside the data read as 0. */
uint64_t eh_frame_word(const struct eh_frame *frame, uint64_t address);
