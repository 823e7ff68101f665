#include "cli/common/prefetch.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/thread.h"
#include "lib/util/file.h"

enum {
    /* The command may share a CPU quota with the JVM that it is asked about. */
    WORKERS_MAX = 4,
    AHEAD = 2 * WORKERS_MAX,
    STACK_SIZE = 1 << 20,
};

struct prefetch {
    const char *store, *type;
    const struct store_listing *listing;
    pthread_t workers[WORKERS_MAX];
    size_t worker_count;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t filled, emptied;
    size_t claimed, taken; /* entries; number n goes in slot n % AHEAD */
    bool stopping;
    bool ready[AHEAD];
    struct opened slots[AHEAD];
};

struct drained_pipe {
    dev_t device;
    ino_t inode;
    int error;
    struct buffer contents;
};

bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* A pipe gives its contents once, and some commands read twice, so they are kept for as long as the process lives. */
static int open_pipe(const char *path, const struct stat *status, struct jfr_reader **reader)
{
    static ARRAY(struct drained_pipe) drained;
    struct drained_pipe *known = NULL;

    for (size_t i = 0; i < drained.count && !known; i++) {
        if (drained.items[i].device == status->st_dev && drained.items[i].inode == status->st_ino)
            known = &drained.items[i];
    }
    if (!known) {
        known = array_push(&drained);
        if (!known)
            return -ENOMEM;
        known->device = status->st_dev;
        known->inode = status->st_ino;
        known->error = is_standard_input(path) ? file_read_fd(STDIN_FILENO, JFR_MAX_UNPACKED, &known->contents)
                                               : file_read(path, JFR_MAX_UNPACKED, &known->contents);
    }
    if (known->error)
        return known->error;
    *reader = jfr_reader_new(known->contents.data, known->contents.size);
    return *reader ? 0 : -ENOMEM;
}

static struct opened with_first_window(int error, struct jfr_reader *reader)
{
    struct opened file = {.error = error, .reader = reader};
    if (!error)
        file.result = jfr_reader_next(reader, &file.window);
    return file;
}

struct opened opened_from(const char *path)
{
    struct jfr_reader *reader = NULL;
    struct stat status;
    const bool is_input = is_standard_input(path);
    if (is_input && fstat(STDIN_FILENO, &status) != 0)
        return (struct opened){.error = -errno};
    bool is_pipe = is_input || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
    int error = is_pipe ? open_pipe(path, &status, &reader) : jfr_reader_open(path, &reader);
    return with_first_window(error, reader);
}

static struct opened open_entry(const struct prefetch *prefetch, size_t index)
{
    struct buffer path = {0};
    store_append_path(&path, prefetch->store, &prefetch->listing->entries.items[index], STORE_JFR);
    const char *text = buffer_text(&path);
    struct jfr_reader *reader = NULL;
    int error = path.failed ? -ENOMEM : jfr_reader_open(text, &reader);
    buffer_release(&path);
    if (!error && prefetch->type)
        jfr_reader_want_only(reader, profile_type_named(prefetch->type));
    return with_first_window(error, reader);
}

static void *work(void *context)
{
    struct prefetch *prefetch = context;
    pthread_mutex_lock(&prefetch->lock);
    while (!prefetch->stopping && prefetch->claimed < prefetch->listing->entries.count) {
        if (prefetch->claimed == prefetch->taken + AHEAD) {
            pthread_cond_wait(&prefetch->emptied, &prefetch->lock);
            continue;
        }
        size_t index = prefetch->claimed++;
        pthread_mutex_unlock(&prefetch->lock);
        struct opened file = open_entry(prefetch, index);
        pthread_mutex_lock(&prefetch->lock);
        prefetch->slots[index % AHEAD] = file;
        prefetch->ready[index % AHEAD] = true;
        pthread_cond_signal(&prefetch->filled);
    }
    pthread_mutex_unlock(&prefetch->lock);
    return NULL;
}

struct prefetch *prefetch_new(const char *store, const struct store_listing *listing, const char *type)
{
    struct prefetch *prefetch = malloc(sizeof(*prefetch));
    if (!prefetch)
        return NULL;
    *prefetch = (struct prefetch){.store = store,
                                  .type = type,
                                  .listing = listing,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .filled = PTHREAD_COND_INITIALIZER,
                                  .emptied = PTHREAD_COND_INITIALIZER};
    size_t wanted = machine_cpus();
    /* musl's usual stack is too small for the reader. With no worker, prefetch_next() does the work. */
    const struct thread_plan plan = {.run = work, .argument = prefetch, .stack_size = STACK_SIZE};
    while (wanted > 1 && listing->entries.count > 1 && prefetch->worker_count < wanted &&
           prefetch->worker_count < WORKERS_MAX && thread_start(plan, &prefetch->workers[prefetch->worker_count]) == 0)
        prefetch->worker_count++;
    return prefetch;
}

void prefetch_free(struct prefetch *prefetch)
{
    if (!prefetch)
        return;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->stopping = true;
    pthread_cond_broadcast(&prefetch->emptied);
    pthread_mutex_unlock(&prefetch->lock);
    for (size_t i = 0; i < prefetch->worker_count; i++)
        pthread_join(prefetch->workers[i], NULL);
    for (size_t i = prefetch->taken; i < prefetch->claimed; i++) {
        window_free(prefetch->slots[i % AHEAD].window);
        jfr_reader_free(prefetch->slots[i % AHEAD].reader);
    }
    free(prefetch);
}

struct opened prefetch_next(struct prefetch *prefetch)
{
    if (!prefetch->worker_count)
        return open_entry(prefetch, prefetch->taken++);
    pthread_mutex_lock(&prefetch->lock);
    size_t slot = prefetch->taken % AHEAD;
    while (!prefetch->ready[slot])
        pthread_cond_wait(&prefetch->filled, &prefetch->lock);
    struct opened file = prefetch->slots[slot];
    prefetch->ready[slot] = false;
    prefetch->taken++;
    pthread_cond_broadcast(&prefetch->emptied);
    pthread_mutex_unlock(&prefetch->lock);
    return file;
}
