/* Puts one window in the store, and hands it to delivery. */
#pragma once

#include "conf/conf.h"
#include "lib/drain/outbox.h"
#include "lib/window/window.h"

struct save_target {
    const char *store_dir;
    const struct conf *conf; /* of the JVM that recorded the window */
    struct outbox outbox;
    bool recovered; /* that JVM is not ours */
};

struct save_outcome {
    bool stored;     /* its .jfr.zst is in the store */
    bool queued;     /* delivery has it in memory */
    int store_error; /* why a file could not be written, or 0 */
    uint64_t bytes;  /* that the store grew by, as retention counts */
};

/*
 * save_window() - write the .pb.gz and the marker, then commit the .jfr.zst. A committed window is left as it is.
 * It takes over `window`, whatever the result.
 * Return: 0 once `outcome` tells what became of it; or, with nothing changed, -ENOMEM or -EFBIG.
 */
int save_window(const struct save_target *target, struct window *window, struct save_outcome *outcome);
