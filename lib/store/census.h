/* Every window of this user's in the store, with its size. It counts only regular files that have our names. */
#pragma once

#include "lib/store/name.h"

/* One window. */
struct census_item {
    struct store_name name;
    uint64_t bytes;    /* of all its files, as retention counts */
    uint64_t jfr_size; /* of that file */
    uint8_t files;     /* a bit for each enum store_file */
    bool future;       /* dated by a clock that has since been set back */
    bool jvm;          /* a chunk of the JVM's own recorder */
    bool doomed;       /* for the sweep */
};

/* A service's STORE_JVM_FOLDER is one of its own, so that bulky chunks do not push out its windows. */
struct census_service {
    char folder[STORE_FOLDER_MAX];
    bool jvm;
    size_t first, end; /* its items */
    uint64_t bytes;

    /* For the sweep: where the oldest windows that it has not doomed may be, and what the merged ones take. */
    size_t next, next_unmerged;
    uint64_t merged_bytes;
};

struct census {
    int64_t now; /* epoch ns */
    uint64_t bytes;
    ARRAY(struct census_item) items;
    ARRAY(struct census_service) services;
};

/* Also removes what killed writers left long ago. Release it whatever the result. Return: 0 or a negative errno. */
int census_take(int store, int64_t now, struct census *census);
void census_release(struct census *census);

/* The order of a service's items, in which windows give way: those from the future, and then the oldest. */
int census_compare_items(const void *left, const void *right);

/* Return: a descriptor of a service's folder, or a negative errno. */
int census_open_service(int store, const char *text, bool jvm);

static inline bool census_has(const struct census_item *item, enum store_file file)
{
    return item->files & 1U << file;
}
