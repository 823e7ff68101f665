/* The JVM's -XX flags. */
#pragma once

#include "agent/jvm/patches.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where the flag's value is, or NULL if this JVM has no such flag. */
void *flag_address(const char *name);

/* False also if there is no such flag. */
bool flag_is_on(const char *name);

/* Turns a boolean flag on, unless the user chose its value. */
void flag_prefer_on(enum patch patch);

/* Adds to a flag that is a list with commas. Only as the agent loads. Return: whether it could. */
bool flag_extend_list(enum patch patch, const char *item);

/* Of a flag of any integer type; 0 if there is no such flag. */
int64_t flag_number(const char *name);

enum flag_type {
    FLAG_BOOLEAN,
    FLAG_INT,
    FLAG_UNSIGNED_INT,
    FLAG_LONG,
    FLAG_UNSIGNED_LONG,
    FLAG_DOUBLE,
    FLAG_TEXT,
};

struct flag {
    size_t next;
    const char *name;
    const void *address;
    enum flag_type type;
    uint32_t origin; /* as in JVMFlagOrigin */
};

/* Steps through the flags that someone, or the JVM's ergonomics, has set; start with a zeroed one. */
bool flag_next_changed(struct flag *flag);

/* 0 for a double or a text. */
int64_t flag_value(const struct flag *flag);
