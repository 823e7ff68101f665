#include "cli/rings.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "exporter/journal/recover.h"
#include "exporter/util/text.h"
#include "ring/file.h"

int cli_parse_pid(const struct cli_command *command, const char *text, uint32_t *pid)
{
    const unsigned long long number = strtoull(text, NULL, 10);

    if (text[strspn(text, "0123456789")] || number == 0 || number > INT32_MAX)
        return cli_misuse(command, "'%s' is not a process id", text);
    *pid = (uint32_t)number;
    return CLI_OK;
}

int cli_find_rings(const struct cli_arguments *args, const struct conf *conf, struct intern *paths)
{
    const char *temporary = getenv("TMPDIR");

    if (args && cli_value(args, "rings"))
        return recover_find(cli_value(args, "rings"), paths);

    const int err = recover_find(conf->ring.dir, paths);

    /* An agent falls back on the temporary folder when the default one is full or missing. */
    if (conf_source_of(conf, "ring.dir") == CONF_SOURCE_DEFAULT)
        (void)recover_find(temporary && temporary[0] == '/' ? temporary : "/tmp", paths);
    return err == -ENOENT ? 0 : err;
}

static bool find_by_inode(const char *dir, uint64_t inode, struct intern *paths)
{
    struct intern candidates = {0};
    struct stat status;
    bool found = false;

    (void)recover_find(dir, &candidates);
    for (uint32_t id = 1; id <= candidates.count && !found; id++) {
        const char *path = intern_key(&candidates, id);

        if (lstat(path, &status) == 0 && status.st_ino == inode)
            found = intern_add(paths, path, strlen(path)) != 0;
    }
    intern_release(&candidates);
    return found;
}

/* A ring file is made without a name, so its JVM's mapping may show as "DIR/#INODE (deleted)". */
static bool try_mapping(uint32_t pid, char *line, struct intern *paths)
{
    char *path = strchr(line, '/');
    char *name = strrchr(line, '/');
    char dir[PATH_MAX];

    if (!path || !strstr(line, " rw-s ") || (name[1] != '#' && !text_starts_with(name + 1, RING_FILE_PREFIX)))
        return false;
    *name = '\0';
    (void)snprintf(dir, sizeof(dir), "/proc/%" PRIu32 "/root%s", pid, path);
    /* The inode follows the range, the permissions, the offset and the device. */
    for (int field = 0; field < 4 && line; field++)
        line = strchr(line + 1, ' ');
    return line && find_by_inode(dir, strtoull(line, NULL, 10), paths);
}

bool cli_ring_of_process(uint32_t pid, struct intern *paths)
{
    char path[32];
    char *line = NULL;
    size_t size = 0;
    bool found = false;

    (void)snprintf(path, sizeof(path), "/proc/%" PRIu32 "/maps", pid);

    FILE *maps = fopen(path, "re");

    if (!maps)
        return false;
    while (!found && getline(&line, &size, maps) > 0)
        found = try_mapping(pid, line, paths);
    free(line);
    (void)fclose(maps);
    return found;
}

const char *cli_ring_fault(int err)
{
    if (err == -EPROTO)
        return "it is damaged, or is no ring file; remove it";
    return err == -ENOTSUP ? "a later release wrote it; use that release's command" : strerror(-err);
}
