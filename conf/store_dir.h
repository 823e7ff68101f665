#pragma once

#include "conf/conf.h"

/* conf_resolve_store_dir() with its two places given, both absolute: @system/UID, else @temporary/ringprof-UID. */
int conf_choose_store_dir(struct conf *conf, const char *system, const char *temporary, bool create,
                          const struct conf_reporter *reporter);
