/* Libraries built on the spot, in the working folder of conf_fixture.h. */
#pragma once

#include <stdio.h>

#include "lib/symbols/binary.h"
#include "ring/file.h"
#include "tests/unit/conf_fixture.h"

/* Shell words for the path of a library of the system. */
#define SYSTEM_LIBC "\"$(cc -print-file-name=libc.so.6)\""
#define SYSTEM_LIBJVM \
    "\"$(find -L \"$(dirname \"$(realpath \"$(command -v javac)\")\")/..\" -path '*/server/libjvm.so')\""

union mapping_buffer {
    struct ring_name_mapping mapping;
    char room[sizeof(struct ring_name_mapping) + CONF_PATH_MAX];
};

/* Runs a shell command, which must succeed. */
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, and opens what it printed. */
FILE *shell_output(const char *format, ...) __attribute__((format(printf, 1, 2)));

void build_library(const char *path, const char *source, const char *flags);

/* The mapping that the agent would record for a file of the working folder. */
union mapping_buffer mapping_of(const char *path);

/* Where `nm` says that a symbol is. */
uint32_t symbol_address(const char *path, const char *symbol);

struct buffer derived_table(const char *path);

/* A ring file in the working folder, with generation 1 open. */
struct ring_file *ring_in_folder(void);

/* Waits for `tables_built` to reach `count`. */
void await_tables(const struct ring_file *file, uint32_t count);

/* Overwrites some bytes within [start, start + size) of a buffer. The same seed does the same damage. */
void damage(struct buffer *bytes, size_t start, size_t size, unsigned seed);
