#include "lib/store/pin.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/store/folder.h"

static struct flock range_of(short type, int64_t start, int64_t end)
{
    start = start > 0 ? start : 0;
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = end > start ? end - start : 0};
}

int store_pin(int store, int64_t since, int64_t until)
{
    struct flock range = range_of(F_RDLCK, since, until);
    const int fd = store_open_folder(store, ".");

    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &range) == 0)
        return fd;

    const int err = -errno;

    close(fd);
    return err;
}

int store_pin_path(const char *store_dir, int64_t since, int64_t until)
{
    const int store = store_open(store_dir);

    if (store < 0)
        return store;

    const int pin = store_pin(store, since, until);

    close(store);
    return pin;
}

bool store_is_pinned(int store, int64_t start, int64_t end)
{
    struct flock range = range_of(F_WRLCK, start, end > start ? end : start + 1);

    return fcntl(store, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}
