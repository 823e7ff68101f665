/*
 * A reader pins the period that it is about to list, and no merge then takes a listed window from under it.
 *
 * A pin is a shared lock on the store's folder, with epoch nanoseconds for bytes. It needs no right to write, never
 * waits, and ends with its process. A merge looks for pins after its commit and before it removes the parts: a reader
 * that it does not see then will list the merged window.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An `until` of 0 is open. Return: a descriptor of the store, whose closing ends the pin; or a negative errno. */
int store_pin(int store, int64_t since, int64_t until);
int store_pin_path(const char *store_dir, int64_t since, int64_t until);

bool store_is_pinned(int store, int64_t start, int64_t end);
