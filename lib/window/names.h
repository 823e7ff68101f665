/* What classes, methods and threads are called. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

/*
 * Interns a class name without the numbers and addresses that differ from run to run in generated classes, so that
 * profiles of several runs add up: "Shop$$Lambda$14/0x0000000800c03000" becomes "Shop$$Lambda".
 * Return: a string id.
 */
uint32_t window_add_class_name(struct window *window, const char *name, size_t size);

/* Appends a class as Java source spells it: "java.lang.String[]" for "[Ljava/lang/String;". */
void names_append_class(struct buffer *out, const char *class_name);

/* Appends "java.util.HashMap.put", a native function's symbol, or "[libz.so.1]" for code that has none. */
void names_append_method(struct buffer *out, const struct window *window, uint32_t method);

/* The Java name if there is one, else the kernel's. */
const char *names_thread(const struct window *window, uint32_t thread);

/* The last component of the mapping's path, less any part that was drawn for this run. */
const char *names_library(const struct window *window, uint32_t mapping);

/* "running", "parked" and so on; "" for THREAD_UNKNOWN. */
const char *names_state(enum thread_state state);
