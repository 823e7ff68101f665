/* ringprof install: copies the programs to a folder, in an image that has neither shell nor cp. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/agent_path.h"
#include "cli/common/command.h"
#include "lib/util/array.h"
#include "lib/util/file.h"

enum {
    FILE_SIZE_MAX = 1 << 30,
};

struct part {
    const char *name;
    mode_t mode;
    const char *original; /* NULL: beside the agent */
    bool is_optional;
};

/* A JVM that starts meanwhile may pair an old agent with a new exporter, which works, but never the reverse. */
static const struct part parts[] = {
    {.name = "ringprof-exporter", .mode = 0755},
    {.name = "libringprof.so", .mode = 0644},
    {.name = "ringprof-otel.jar", .mode = 0644},
    {.name = "ringprof", .mode = 0755, .original = "/proc/self/exe"},
    {.name = "LICENSE", .mode = 0644, .is_optional = true},
    {.name = "NOTICES", .mode = 0644, .is_optional = true},
};

/* The JVM's user is often not ours, so the umask does not apply. */
static int make_folders(const char *folder)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s/", folder) >= (int)sizeof(path))
        return -ENAMETOOLONG;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(path, F_OK) != 0 && (mkdir(path, 0755) != 0 || chmod(path, 0755) != 0) && errno != EEXIST)
            return -errno;
        *slash = '/';
    }
    return 0;
}

/* Synced, since an agent that a power cut has emptied stops every JVM that names it. */
static int write_draft(struct file_draft *draft, const char *path, const struct buffer *contents, mode_t mode)
{
    int error = file_draft_open(draft, path, mode);

    if (error)
        return error;
    error = file_write_all(draft->fd, contents->data, contents->size);
    if (!error && fsync(draft->fd) != 0 && errno != EINVAL)
        error = -errno;
    if (error)
        file_draft_discard(draft);
    return error;
}

/* Return: 1 if there is a draft, 0 if the part is left out, or -1 after a message. */
static int draft_part(struct file_draft *draft, const struct part *part, const char *from, const char *to)
{
    struct buffer contents = {0};
    char path[2 * PATH_MAX];
    int drafts = -1;

    snprintf(path, sizeof(path), "%s/%s", from, part->name);
    const char *original = part->original ? part->original : path;
    int error = file_read(original, FILE_SIZE_MAX, &contents);

    if (error == -ENOENT && part->is_optional) {
        drafts = 0;
    } else if (error) {
        cli_message("cannot read %s: %s; run this from a whole copy of ringprof", original, strerror(-error));
    } else {
        snprintf(path, sizeof(path), "%s/%s", to, part->name);
        error = write_draft(draft, path, &contents, part->mode);
        if (error)
            cli_message("cannot write %s: %s; name a writable folder with room to spare", path, strerror(-error));
        else
            drafts = 1;
    }
    buffer_release(&contents);
    return drafts;
}

/* Nothing is replaced until all is written, and then by rename: a running JVM keeps the agent that it has mapped. */
static int copy_parts(const char *from, const char *to)
{
    struct file_draft drafts[COUNT_OF(parts)];
    size_t count = 0;
    int status = CLI_OK;

    for (size_t i = 0; status == CLI_OK && i < COUNT_OF(parts); i++) {
        int made = draft_part(&drafts[count], &parts[i], from, to);

        if (made < 0)
            status = CLI_FAILED;
        count += made > 0;
    }
    for (size_t i = 0; i < count; i++) {
        int error = 0;

        if (status == CLI_OK)
            error = file_draft_commit(&drafts[i]);
        else
            file_draft_discard(&drafts[i]);
        if (error)
            status = cli_fail("cannot replace the files in %s: %s; name another folder", to, strerror(-error));
    }
    return status;
}

static int run_install(const struct cli_arguments *args)
{
    char from[PATH_MAX];
    char to[PATH_MAX];

    if (args->operand_count == 0 || !args->operands[0][0])
        return cli_misuse(args->command, "name the folder to copy to");
    if (cli_find_agent(from) != CLI_OK)
        return CLI_FAILED;
    *strrchr(from, '/') = '\0';

    int error = make_folders(args->operands[0]);
    if (error || !realpath(args->operands[0], to))
        return cli_fail("cannot make %s: %s; name a writable folder", args->operands[0],
                        strerror(error ? -error : errno));
    if (strchr(to, '='))
        return cli_fail("the JVM could not load an agent from %s, as the path holds a =; name another folder", to);
    if (copy_parts(from, to) != CLI_OK)
        return CLI_FAILED;
    cli_message("installed; a JVM is profiled once it has the option -agentpath:%s/libringprof.so", to);
    return CLI_OK;
}

const struct cli_command cli_install = {
    .name = "install",
    .usage = "DIR",
    .summary = "Copy the agent, the exporter, the jar and this command to a folder",
    .details = "For an init container. DIR is made if it is missing. Files are replaced by rename, so JVMs that\n"
               "run from DIR are not disturbed.\n",
    .max_operands = 1,
    .run = run_install,
};
