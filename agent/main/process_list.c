#include "agent/main/process_list.h"

#include <dirent.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/base/own_code.h"
#include "agent/jvm/imports.h"
#include "base/machine.h"

typedef struct dirent *read_function(DIR *);

static void *real_read;

static bool is_ours(long pid)
{
    char path[48];
    char name[32];

    (void)snprintf(path, sizeof(path), "/proc/%ld/comm", pid);
    return machine_read(path, name, sizeof(name)) &&
           (strcmp(name, PROCESS_NAME_OF_EXPORTER "\n") == 0 || strcmp(name, PROCESS_NAME_OF_PARENT "\n") == 0);
}

static bool is_hidden(DIR *folder, const struct dirent *entry)
{
    const int saved_errno = errno;
    struct statfs volume;
    const bool hidden = entry->d_type == DT_DIR && entry->d_name[strspn(entry->d_name, "0123456789")] == '\0' &&
                        fstatfs(dirfd(folder), &volume) == 0 && volume.f_type == PROC_SUPER_MAGIC &&
                        is_ours(strtol(entry->d_name, NULL, 10));

    errno = saved_errno;
    return hidden;
}

static RELAY struct dirent *read_others(DIR *folder)
{
    struct dirent *entry;

    do
        entry = ((read_function *)real_read)(folder);
    while (entry && is_hidden(folder, entry));
    return entry;
}

/* Only the first in line can be seen without taking it, and the application's own is not ours to take. */
static void reap(void)
{
    for (;;) {
        siginfo_t ended = {0};

        if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || !ended.si_pid || !is_ours(ended.si_pid) ||
            waitpid(ended.si_pid, NULL, WNOHANG) <= 0)
            return;
    }
}

static bool adopts_orphans(void)
{
    int subreaper = 0;

    return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &subreaper) == 0 && subreaper);
}

void process_list_tend(void)
{
    static bool adopts;

    if (!adopts && adopts_orphans()) {
        adopts = true;
        /* The two are one function in a 64-bit process, and a JDK imports either. */
        (void)imports_redirect(PATCH_READDIR64, (void *)read_others, &real_read);
        (void)imports_redirect(PATCH_READDIR, (void *)read_others, &real_read);
    }
    if (adopts)
        reap();
}
