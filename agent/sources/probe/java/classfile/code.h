/* Putting a call at the start of a method's Code attribute (JVMS 4.7.3). */
#pragma once

#include "agent/sources/probe/java/classfile/pool.h"

enum {
    /* An invokestatic and a nop. Switches are aligned to 4 and branches are relative, so no instruction changes. */
    CODE_ENTRY_SIZE = 4,
    /* The first stack map frame may need a longer form. */
    CODE_MOST_GROWTH = CODE_ENTRY_SIZE + 2,
};

/* These take the attribute's content, after its length. */
uint32_t code_size(struct reader code);

/* `callee` is the pool's index of a static method ()V. Return: false if the attribute is malformed. */
bool code_write_with_entry(struct reader code, const struct pool *pool, uint32_t callee, struct writer *out);
