#include "cli/common/rings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/drain/recover.h"
#include "lib/util/text.h"
#include "ring/file.h"

int cli_parse_pid(const struct cli_command *command, const char *text, uint32_t *pid)
{
    const unsigned long long number = strtoull(text, NULL, 10);

    if (!text_is_number(text) || number == 0 || number > INT32_MAX)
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
    if (conf_level_of(conf, "ring.dir") == CONF_LEVEL_DEFAULT)
        (void)recover_find(temporary && temporary[0] == '/' ? temporary : "/tmp", paths);
    return err == -ENOENT ? 0 : err;
}

/* Return: as cli_open_ring_of(). */
static int open_by_inode(const struct target *target, const char *dir, uint64_t inode, struct ring_file **file)
{
    const int folder = target_resolve(target, dir);
    struct intern candidates = {0};
    struct stat status;
    int err = -ENOENT;

    if (folder < 0)
        return folder;
    (void)recover_find(descriptor_path(folder).text, &candidates);
    for (uint32_t id = 1; id <= candidates.count && err == -ENOENT; id++) {
        const char *path = intern_key(&candidates, id);
        char *lasting;

        if (lstat(path, &status) != 0 || status.st_ino != inode)
            continue;
        err = ring_file_open(path, file);
        if (!err && asprintf(&lasting, "/proc/%d/root%s%s", target->pid, dir, strrchr(path, '/')) > 0) {
            free((*file)->path);
            (*file)->path = lasting;
        }
    }
    intern_release(&candidates);
    close(folder);
    return err;
}

/* A ring file is made without a name, so its JVM's mapping may show as "DIR/#INODE (deleted)". */
int cli_open_ring_of(const struct target *target, struct ring_file **file)
{
    struct buffer text = {0};
    struct target_mapping mapping;
    const char *maps = target_read(target, "maps", &text);
    int err = -ESRCH;

    *file = NULL;
    while ((err == -ESRCH || err == -ENOENT) && target_next_mapping(target, &maps, &mapping)) {
        if (strcmp(mapping.permissions, "rw-s") != 0 ||
            (mapping.name[0] != '#' && !text_starts_with(mapping.name, RING_FILE_PREFIX)))
            continue;
        *strrchr(mapping.path, '/') = '\0';
        err = open_by_inode(target, mapping.path, mapping.inode, file);
    }
    /* Other programs map nameless files too. */
    if (err == -ENOENT && !strstr(buffer_text(&text), "/libringprof"))
        err = -ESRCH;
    buffer_release(&text);
    return err;
}

int cli_open_ring_of_process(uint32_t pid, struct ring_file **file)
{
    struct target target;
    const int err = target_look(&target, (int)pid) == 0 ? cli_open_ring_of(&target, file) : -ESRCH;

    target_close(&target);
    return err == -ENOENT ? -ESRCH : err;
}

const char *cli_ring_error(int err)
{
    if (err == -EPROTO)
        return "it is damaged, or is no ring file; remove it";
    return err == -ENOTSUP ? "a later release wrote it; use that release's command" : strerror(-err);
}
