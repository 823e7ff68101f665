/* Keeps our recording as the settings want it, as far as that is safe. For the bridge's thread. */
#pragma once

#include <jni.h>

#include "conf/conf.h"

struct wish {
    char events[CONF_PATH_MAX]; /* "" for no recording */
    uint64_t min_free;
};

/* Brings the wish about, and finishes the chunk if asked to. Return: whether to look again soon, unasked. */
bool policy_tend(JNIEnv *jni, const struct wish *wish, bool rotate);
