#include "cli/common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/command.h"

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* A device, a pipe or a link such as /dev/stdout is written through, not replaced. */
static int open_path(struct cli_output *output, const char *path)
{
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (!exists || S_ISREG(status.st_mode)) {
        int error = file_draft_open(&output->draft, path, exists ? status.st_mode & 0777 : usual_mode());
        output->fd = output->draft.fd;
        return error;
    }
    output->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    return output->fd < 0 ? -errno : 0;
}

int cli_output_open(struct cli_output *output, const char *path, bool binary)
{
    *output = (struct cli_output){.fd = STDOUT_FILENO, .name = "standard output"};
    if (path && strcmp(path, "-") != 0) {
        output->name = path;
        int error = open_path(output, path);
        if (error)
            return cli_fail("cannot write %s: %s", path, strerror(-error));
    }
    if (binary && isatty(output->fd)) {
        cli_output_close(output, false);
        return cli_fail("this format is binary and would garble the terminal; give -o FILE, or use a pipe");
    }
    return CLI_OK;
}

/* A file behind a link is cut only now, so that a command that had nothing to write leaves it as it was. */
static int close_written_through(int fd, bool complete)
{
    struct stat status;
    const off_t written = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? lseek(fd, 0, SEEK_CUR) : -1;
    const int error = (written > 0 || (written == 0 && complete)) && ftruncate(fd, written) != 0 ? -errno : 0;

    return close(fd) == 0 ? error : -errno;
}

int cli_output_close(struct cli_output *output, bool complete)
{
    if (!output->draft.path)
        return output->fd == STDOUT_FILENO ? 0 : close_written_through(output->fd, complete);
    if (complete)
        return file_draft_commit(&output->draft);
    file_draft_discard(&output->draft);
    return 0;
}
