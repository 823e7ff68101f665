/* The versions and flags of the JVMs in some windows. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

/* All zeros is empty. */
struct setup {
    struct intern facts; /* each is a name, a NUL and a value */
    bool knows_flags;
};

struct setup_change {
    const char *name; /* "JVM", "JVM version" or "-XX:NAME"; lasts as long as the setups */
    struct buffer before, after;
};

typedef ARRAY(struct setup_change) setup_changes;

/* Return: 0 or -ENOMEM. */
int setup_add(struct setup *setup, const struct window *window);
void setup_release(struct setup *setup);

/* Lists what both sides know of, and differ in. Release `changes` whatever the result. Return: 0 or -ENOMEM. */
int setup_compare(const struct setup *before, const struct setup *after, setup_changes *changes);
void setup_changes_release(setup_changes *changes);
