/*
 * The store's folders and files, reached through directory descriptors so that nothing planted can redirect a write.
 * The store itself may be a symbolic link of this user's or root's; nothing inside it is ever followed.
 * Each function returns a negative errno on failure.
 */
#pragma once

#include <stddef.h>

#include "conf/conf.h"
#include "lib/store/name.h"

/* Return: a descriptor of the store's top folder. -EPERM if it is a stranger's symbolic link. */
int store_open(const char *store_dir);

/* As store_open(), and makes the folder and its parents if need be. */
int store_make(const char *store_dir, enum conf_access access);

/* Return: a descriptor of a folder in the store, whoever owns it. -ENOTDIR for a symbolic link. */
int store_open_folder(int store, const char *folder);

/* The same for the STORE_JVM_FOLDER in a service's folder. */
int store_open_jvm_folder(int store, const char *folder);

/* As store_open_folder(), for writing. It is made if need be; -EPERM unless it is this user's. */
int store_make_folder(int store, const char *folder, enum conf_access access);

/* Return: a descriptor of a window's file. `flags` is O_RDONLY or O_RDWR. -EPERM unless it is a regular file. */
int store_open_file(int folder, const struct store_name *name, enum store_file file, int flags);

bool store_has_file(int folder, const struct store_name *name, enum store_file file);

/*
 * Creates or replaces a window's file, whole or not at all. A killed writer leaves ".NAME.SUFFIX.tmp".
 * Return: 0; -ENOSPC also if the file system is nearly full.
 */
int store_write(int folder, const struct store_name *name, enum store_file file, const void *data, size_t size,
                enum conf_access access);

/* The same, for a file that must outlast a power cut, since those that it replaces would have. */
int store_write_synced(int folder, const struct store_name *name, enum store_file file, const void *data, size_t size,
                       enum conf_access access);

/* Return: a descriptor of a file that the exporters share, which is made if need be. -EPERM unless it is this user's.
 */
int store_open_own(int store, const char *text);

/* Return: 0; -ENOENT if it was not there. */
int store_remove(int folder, const struct store_name *name, enum store_file file);

/* Whether `text` names what a killed writer of a window's file leaves. */
bool store_is_draft(const char *text);
