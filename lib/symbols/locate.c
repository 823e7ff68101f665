#include "lib/symbols/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "lib/symbols/image.h"
#include "lib/util/hash.h"
#include "lib/util/text.h"
#include "schema/library.h"

enum {
    MAX_HELD = 128
};

/* The oldest gives way first. */
static struct {
    pthread_mutex_t lock;
    size_t added;
    struct {
        uint64_t identity;
        int fd;
    } files[MAX_HELD];
} held = {.lock = PTHREAD_MUTEX_INITIALIZER};

uint64_t locate_identity(const struct ring_name_mapping *mapping)
{
    const struct library_key key = library_key(mapping);

    return hash64(mapping->path, mapping->path_length, hash64(&key, sizeof(key), 0));
}

static size_t held_index(uint64_t identity)
{
    for (size_t i = 0; i < held.added && i < MAX_HELD; i++)
        if (held.files[i].identity == identity)
            return i;
    return MAX_HELD;
}

static struct binary *open_held(uint64_t identity)
{
    pthread_mutex_lock(&held.lock);
    const size_t index = held_index(identity);
    const int fd = index < MAX_HELD ? fcntl(held.files[index].fd, F_DUPFD_CLOEXEC, 0) : -1;
    pthread_mutex_unlock(&held.lock);
    return binary_from_fd(fd);
}

static void hold(uint64_t identity, const struct binary *binary)
{
    const int fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        return;
    pthread_mutex_lock(&held.lock);
    size_t index = held_index(identity);
    if (index < MAX_HELD || held.added >= MAX_HELD) {
        index = index < MAX_HELD ? index : held.added++ % MAX_HELD;
        close(held.files[index].fd);
    } else {
        index = held.added++;
    }
    held.files[index].identity = identity;
    held.files[index].fd = fd;
    pthread_mutex_unlock(&held.lock);
}

static struct binary *if_matching(struct binary *binary, const struct ring_name_mapping *mapping)
{
    if (binary && binary_matches(binary, mapping))
        return binary;
    binary_free(binary);
    return NULL;
}

/* The kernel maps the whole image, which ends with its section headers. */
static struct binary *open_own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    return header ? binary_from_memory(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) : NULL;
}

static struct binary *open_by_path(const struct ring_name_mapping *mapping, pid_t jvm)
{
    static const char self[] = "/proc/self/";
    char path[PATH_MAX], translated[PATH_MAX + 32];

    snprintf(path, sizeof(path), "%.*s", mapping->path_length, mapping->path);
    if (strcmp(path, LIBRARY_VDSO_PATH) == 0)
        return open_own_vdso();
    if (!text_starts_with(path, self))
        return binary_from_path(path);
    snprintf(translated, sizeof(translated), "/proc/%d/%s", jvm, path + strlen(self));
    return binary_from_path(translated);
}

/* The kernel knows the present name of a file that was moved, or loaded by a relative path. */
static struct binary *open_through_process(const struct ring_name_mapping *mapping, pid_t jvm)
{
    const uint64_t text = library_bias(mapping) + mapping->text_start;
    struct binary *binary = NULL;
    char path[96], *line = NULL;
    size_t capacity = 0;
    FILE *maps;

    snprintf(path, sizeof(path), "/proc/%d/maps", jvm);
    maps = fopen(path, "re");
    if (!maps)
        return NULL;
    while (getline(&line, &capacity, maps) > 0) {
        char *rest;
        const uint64_t start = strtoull(line, &rest, 16), end = *rest ? strtoull(rest + 1, &rest, 16) : 0;

        if (text >= end)
            continue;
        line[strcspn(line, "\n")] = '\0';
        rest = strchr(rest, '/');
        if (text < start || !rest)
            break;
        binary = if_matching(binary_from_path(rest), mapping);
        /* This reaches a deleted file, but needs CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN. */
        snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, jvm, start, end);
        if (!binary)
            binary = if_matching(binary_from_path(path), mapping);
        if (!binary)
            binary = if_matching(image_from_process(jvm, library_bias(mapping)), mapping);
        break;
    }
    free(line);
    fclose(maps);
    return binary;
}

struct binary *locate_library(const struct ring_name_mapping *mapping, pid_t jvm)
{
    const uint64_t identity = locate_identity(mapping);
    struct binary *binary = if_matching(open_held(identity), mapping);

    if (binary)
        return binary;
    binary = if_matching(open_by_path(mapping, jvm), mapping);
    if (!binary && jvm > 0)
        binary = open_through_process(mapping, jvm);
    if (binary)
        hold(identity, binary);
    return binary;
}
