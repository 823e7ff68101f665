/* Decodes a store's next windows on other CPUs while the command works on this one. */
#pragma once

#include "lib/formats/jfr/reader.h"
#include "lib/store/list.h"

/* A file, read up to its first window. Whoever gets it frees `reader` and `window`. */
struct opened {
    int error; /* of jfr_reader_open() */
    struct jfr_reader *reader;
    int result; /* of jfr_reader_next() */
    struct window *window;
};

bool is_standard_input(const char *path);

/* For one thread. A pipe, or "-" for standard input, may be opened again, and gives the same. */
struct opened opened_from(const char *path);

struct prefetch;

/* The arguments must outlast it. `type` is the only one wanted, or NULL for all. NULL when out of memory. */
struct prefetch *prefetch_new(const char *store, const struct store_listing *listing, const char *type);
void prefetch_free(struct prefetch *prefetch);

/* The listing's next entry. Call it once for each, at most. */
struct opened prefetch_next(struct prefetch *prefetch);
