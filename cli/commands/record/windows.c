#include "cli/commands/record/windows.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/command.h"
#include "cli/common/interrupt.h"
#include "lib/drain/journal.h"
#include "lib/drain/status.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/writer.h"
#include "lib/store/folder.h"
#include "lib/store/list.h"
#include "lib/store/pin.h"
#include "lib/util/file.h"

#define EXPORTER_PATIENCE_NS (15 * NS_PER_S)
#define POLL_NS (20 * NS_PER_MS)

enum {
    OPEN_FOLDERS_MAX = 4,
};

enum {
    WINDOWS,
    CHUNKS,
};

struct copying {
    const uint8_t *run_id;
    uint64_t before, last;
    int to;
    uint64_t count, highest;
};

static int say_store_failure(const struct contact *contact)
{
    const struct status_failure *failure = &exporter_status(contact->file)->store.failure;
    char text[STATUS_TEXT_SIZE];

    status_failure_text(failure, text);
    return failure->lasting ? cli_fail("JVM %d: %s", contact->target.pid, text) : CLI_OK;
}

int record_windows_begin(struct record_windows *windows, const struct contact *contact)
{
    struct conf conf;

    windows->before = atomic_load(&contact->file->seals->stored);
    if (say_store_failure(contact) != CLI_OK)
        return CLI_FAILED;
    (void)journal_read_settings(contact->file, &conf);
    windows->store = conf.store.dir[0] ? target_resolve(&contact->target, conf.store.dir) : -ENOENT;
    if (windows->store < 0)
        return cli_fail("cannot open the store of JVM %d, %s: %s; see `ringprof status %d`", contact->target.pid,
                        conf.store.dir, strerror(-windows->store), contact->target.pid);

    /* Whoever asks for a recording wants all of its samples, so none of it is merged meanwhile. */
    const int pin = store_pin(windows->store, (int64_t)clock_ns(CLOCK_REALTIME), 0);

    if (pin >= 0) {
        close(windows->store);
        windows->store = pin;
    }
    return CLI_OK;
}

static int make_copy(struct record_windows *windows)
{
    const char *const places[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};

    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] && places[i][0] == '/' &&
            snprintf(windows->copy, sizeof(windows->copy), "%s/ringprof-record-XXXXXX", places[i]) > 0 &&
            mkdtemp(windows->copy))
            return store_open(windows->copy);
    windows->copy[0] = '\0';
    return -errno;
}

static int copy_window(void *context, int folder, const char *text)
{
    struct copying *copying = context;
    struct buffer bytes = {0};
    struct store_name name;

    if (store_name_parse(text, &name) != STORE_JFR || memcmp(name.run_id, copying->run_id, sizeof(name.run_id)) != 0 ||
        name.number <= copying->before || name.number > copying->last)
        return 0;

    const int fd = store_open_file(folder, &name, STORE_JFR, O_RDONLY);
    int err = 0;

    if (fd >= 0 && file_read_fd(fd, JFR_MAX_UNPACKED, &bytes) == 0) {
        err = store_write(copying->to, &name, STORE_JFR, bytes.data, bytes.size, CONF_ACCESS_OWNER);
        copying->count++;
        copying->highest = name.number > copying->highest ? name.number : copying->highest;
    }
    if (fd >= 0)
        close(fd);
    buffer_release(&bytes);
    return err;
}

/* Closes `from`, which may be an error: its windows then count as missing. */
static int copy_folder(int from, struct copying *copying)
{
    const int err = from < 0 ? 0 : store_walk(from, DT_REG, copy_window, copying);

    if (from >= 0)
        close(from);
    return err;
}

/* The ring file names libraries to read, so as root this goes into the container first. */
static __attribute__((noreturn)) void write_remains(const struct contact *contact, uint64_t after, int folder)
{
    const struct target *target = &contact->target;
    struct window *window = window_new();
    struct buffer bytes = {0};

    if (!target->has_our_root && geteuid() == 0 && (fchdir(target->root) != 0 || chroot(".") != 0))
        _exit(EXIT_FAILURE);
    if (!window || journal_peek(contact->file, after, window) != 0 || jfr_write_compressed(window, &bytes) != 0)
        _exit(EXIT_FAILURE);

    const struct store_name name = store_name_of(window);

    _exit(store_write(folder, &name, STORE_JFR, bytes.data, bytes.size, CONF_ACCESS_OWNER) ? EXIT_FAILURE
                                                                                           : EXIT_SUCCESS);
}

/* When a container's first process ends, so does the exporter. The ring file is left as it is, for `ringprof ship`. */
static bool salvage(const struct contact *contact, uint64_t after, int folder)
{
    const struct ring_file *file = contact->file;
    const pid_t child = madvise(file->mapping, file->header.file_size, MADV_DOFORK) == 0 ? fork() : -1;
    int status = -1;

    if (child == 0)
        write_remains(contact, after, folder);
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        cli_message("the last seconds of JVM %d are left out: its ring file could not be read", contact->target.pid);
    return status == 0;
}

static void await_exporter(const struct ring_file *file)
{
    const uint64_t deadline = ring_now() + EXPORTER_PATIENCE_NS;

    while (!atomic_load(&file->state->exporter_done) && ring_file_is_locked(file, RING_LOCK_DRAIN) &&
           ring_now() < deadline)
        interrupt_sleep(POLL_NS);
}

/* The service's name may have changed on the way, so each folder is looked at. */
static int copy_service(void *context, int store, const char *folder)
{
    struct copying *kinds = context;
    const int err = copy_folder(store_open_folder(store, folder), &kinds[WINDOWS]);

    return err ? err : copy_folder(store_open_jvm_folder(store, folder), &kinds[CHUNKS]);
}

int record_windows_collect(struct record_windows *windows, const struct contact *contact)
{
    const struct ring_file *file = contact->file;
    const bool has_ended = windows->last == UINT64_MAX;
    struct conf conf;

    if (has_ended)
        await_exporter(file);
    (void)journal_read_settings(file, &conf);

    const uint64_t expected = (has_ended ? atomic_load(&file->seals->stored) : windows->last) - windows->before;
    const int copy = make_copy(windows);
    const int ours = copy < 0 ? copy : store_make_folder(copy, "recording", CONF_ACCESS_OWNER);
    const int jvms = ours < 0 ? ours : store_make_folder(ours, STORE_JVM_FOLDER, CONF_ACCESS_OWNER);
    const int opened[] = {copy, ours, jvms};
    struct copying kinds[] = {
        [WINDOWS] = {file->header.run_id, windows->before, windows->last, ours, .highest = windows->before},
        [CHUNKS] = {file->header.run_id, windows->before, windows->last_chunk, jvms, .highest = 0},
    };
    const int err = jvms < 0 ? jvms : store_walk(windows->store, DT_DIR, copy_service, kinds);

    windows->count = kinds[WINDOWS].count;
    windows->chunk_count = kinds[CHUNKS].count;
    if (!err && windows->count < expected && say_store_failure(contact) == CLI_OK)
        cli_message("%" PRIu64 " of the recording's %" PRIu64 " windows are no longer in %s; if retention took them, "
                    "add a larger retention.size",
                    expected - windows->count, expected, conf.store.dir);
    if (!err && has_ended && !atomic_load(&file->state->exporter_done))
        windows->count += salvage(contact, kinds[WINDOWS].highest, ours);
    for (size_t i = 0; i < COUNT_OF(opened); i++)
        if (opened[i] >= 0)
            close(opened[i]);
    return err ? cli_fail(
                     "cannot copy the recording from %s to a temporary folder: %s; set TMPDIR, or use `ringprof dump`",
                     conf.store.dir, strerror(-err))
               : CLI_OK;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void record_windows_release(struct record_windows *windows)
{
    if (windows->copy[0])
        (void)nftw(windows->copy, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
    if (windows->store >= 0)
        close(windows->store);
    *windows = (struct record_windows){.store = -1};
}
