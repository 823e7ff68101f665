/* What a window says beside its records: whose it is, the settings, the counters, and how the JVM ended. */
#pragma once

#include "conf/conf.h"
#include "lib/store/name.h"
#include "lib/window/window.h"
#include "ring/file.h"

/* The service.name that the JVM's windows have, for display: a long one is cut. */
void describe_service(const struct ring_file *file, const struct conf *conf, char service[CONF_NAME_MAX]);

/* The folder of the store that its windows go to. */
void describe_folder(const struct ring_file *file, const struct conf *conf, char folder[STORE_FOLDER_MAX]);

/* service.name is always among the attributes. Return: 0 or -ENOMEM. */
int describe_window(struct window *window, const struct ring_file *file, const struct conf *conf,
                    const struct ring_seal *previous, const struct ring_seal *seal);
