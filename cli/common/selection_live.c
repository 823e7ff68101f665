/* The JVMs that still write to a selection's store. */
#include "cli/common/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/rings.h"
#include "cli/common/settings.h"
#include "lib/drain/describe.h"
#include "lib/drain/journal.h"
#include "ring/control.h"

#define SEAL_TIMEOUT_NS (5 * NS_PER_S)
#define GLANCE_TRIES 3

static bool is_same_folder(const char *first, const char *second)
{
    struct stat a;
    struct stat b;
    if (stat(first, &a) != 0 || stat(second, &b) != 0)
        return strcmp(first, second) == 0;
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* A path through /proc ends with the process, so it serves only for another container, and must not lead out of it. */
static bool find_store(int pid, const char *dir, char path[CONF_PATH_MAX])
{
    struct target target;
    int store = target_look(&target, pid) == 0 ? target_resolve(&target, dir) : -ESRCH;
    bool is_ours = target.has_our_root || (store >= 0 && is_same_folder(descriptor_path(store).text, dir));
    int length =
        is_ours ? snprintf(path, CONF_PATH_MAX, "%s", dir) : snprintf(path, CONF_PATH_MAX, "/proc/%d/root%s", pid, dir);
    bool found = is_ours || (store >= 0 ? is_same_folder(descriptor_path(store).text, path) : access(path, F_OK) != 0);
    if (store >= 0)
        close(store);
    target_close(&target);
    return found && length < CONF_PATH_MAX;
}

int selection_use_process(struct selection *selection, uint32_t pid)
{
    int error = cli_open_ring_of_process(pid, &selection->process);
    if (error && error != -ESRCH)
        return cli_fail("cannot read the ring file of process %" PRIu32 ": %s", pid, cli_ring_error(error));
    if (!selection->process)
        return cli_fail("process %" PRIu32 " is not a profiled JVM that this user may look at", pid);

    struct conf conf;
    (void)journal_read_settings(selection->process, &conf);
    if (!conf.store.dir[0] || !find_store((int)pid, conf.store.dir, selection->store))
        return cli_fail("cannot find the store of process %" PRIu32 "; name it with --store", pid);
    memcpy(selection->run_id, selection->process->header.run_id, sizeof(selection->run_id));
    selection->one_run = true;
    return CLI_OK;
}

bool selection_is_running(const struct selection *selection)
{
    return selection->process && ring_file_is_locked(selection->process, RING_LOCK_JVM);
}

static void seal(const struct ring_file *file, uint64_t deadline)
{
    bool has_jvm = ring_file_is_locked(file, RING_LOCK_JVM);
    if (!has_jvm && !ring_file_is_locked(file, RING_LOCK_DRAIN) && !journal_is_removed(file))
        cli_message("the last seconds of the dead JVM %" PRIu32 " are left out; `ringprof ship` recovers them",
                    file->header.pid);
    if (has_jvm && atomic_load(&file->state->phase) == RING_PHASE_RUNNING && ring_request_seal(file, deadline) != 0 &&
        ring_file_is_locked(file, RING_LOCK_JVM))
        cli_message("the open window of JVM %" PRIu32 " is left out: it was not stored in time; see `ringprof status`",
                    file->header.pid);
}

static bool is_selected(const struct selection *selection, const struct ring_file *file)
{
    struct conf conf;
    char service[CONF_NAME_MAX];
    char folder[STORE_FOLDER_MAX];
    const char *wanted = selection->query.service;
    (void)journal_read_settings(file, &conf);
    describe_service(file, &conf, service);
    store_service_folder(service, folder);
    return is_same_folder(conf.store.dir, selection->store) &&
           (!wanted || strcmp(wanted, service) == 0 || strcmp(wanted, folder) == 0);
}

static bool opened_in_period(const struct selection *selection, const struct ring_file *file)
{
    const struct ring_seal *last = &file->seals->slots[atomic_load(&file->seals->published) % 2];
    return !selection->query.until || selection->query.until > (int64_t)last->end_epoch_ns;
}

struct window *selection_glance(struct selection *selection)
{
    struct window *window = NULL;
    selection->glanced_number = 0;
    if (!selection->glance_symbols || !selection_is_running(selection))
        return NULL;
    int error = -EAGAIN;
    for (int try = 0; try < GLANCE_TRIES && error == -EAGAIN; try++) {
        window_free(window);
        window = window_new();
        error = window ? journal_glance(selection->process, selection->glance_symbols, window) : -ENOMEM;
    }
    if (error) {
        window_free(window);
        return NULL;
    }
    selection->glanced_number = window->number;
    return window;
}

void selection_seal(const struct selection *selection)
{
    uint64_t deadline = ring_now() + SEAL_TIMEOUT_NS;
    if (selection->process) {
        if (!selection->glanced_number && opened_in_period(selection, selection->process))
            seal(selection->process, deadline);
        return;
    }
    struct conf conf;
    struct intern paths = {0};
    (void)cli_load_settings(&conf, NULL, NULL);
    (void)cli_find_rings(NULL, &conf, &paths);
    for (uint32_t id = 1; id <= paths.count; id++) {
        struct ring_file *file;
        if (ring_file_open(intern_key(&paths, id), &file) != 0)
            continue;
        if (opened_in_period(selection, file) && is_selected(selection, file))
            seal(file, deadline);
        ring_file_close(file);
    }
    intern_release(&paths);
}
