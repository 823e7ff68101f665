/*
 * Which frames are the application's own: those under `app.packages`, as the window has that setting, or else all that
 * is outside the JDK and well-known frameworks. Native code and generated proxies never are.
 */
#pragma once

#include "lib/window/window.h"

#define APPLICATION_SETTING "app.packages"

/* `class_name` is spelt as inside the JVM, and `packages` is the setting's value or NULL. */
bool application_has_class(const char *packages, const char *class_name);

/* For each method id of the window, whether it is the application's. Free it. NULL when out of memory. */
bool *application_methods(const struct window *window);
