/* Finding windows by their names alone. What is not ours, symbolic links included, is passed over in silence. */
#pragma once

#include "lib/store/name.h"
#include "lib/util/buffer.h"
#include "lib/util/intern.h"

/* All zeros selects every window. */
struct store_query {
    const char *service;  /* as the user spells it, or as its folder is spelt; NULL for all */
    int64_t since, until; /* epoch ns; windows that overlap this period; an `until` of 0 is open */
    bool unsent;          /* only windows that have a marker */
    bool jvm;             /* in place of windows, the chunks in each service's STORE_JVM_FOLDER */
};

struct store_entry {
    struct store_name name;
    const char *folder; /* the service's; it lasts as long as the listing */
};

struct store_listing {
    ARRAY(struct store_entry) entries; /* committed windows, oldest first, without those that a merged one replaces */
    struct intern folders;             /* of all services, selected or not */
    unsigned unreadable;               /* selected folders that could not be read */
};

/*
 * store_list() - fill a listing that starts as all zeros, and that the caller releases whatever the result.
 * Return: 0; -ENOENT if there is no store; or another negative errno.
 */
int store_list(const char *store_dir, const struct store_query *query, struct store_listing *listing);
void store_listing_release(struct store_listing *listing);

/* Appends the path of one of a window's files. */
void store_append_path(struct buffer *out, const char *store_dir, const struct store_entry *entry,
                       enum store_file file);

/*
 * store_walk() - call `visit` for each entry of an open folder that has this `type`, DT_REG or DT_DIR.
 * Return: 0, the first result of `visit` that is not 0, or a negative errno.
 */
int store_walk(int folder, unsigned char type, int (*visit)(void *context, int folder, const char *text),
               void *context);
