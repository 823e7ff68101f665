/* Protobuf messages laid end to end read as one. So a large one is encoded entry by entry, and never held whole. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stddef.h>

#include "lib/util/buffer.h"

void message_append(struct buffer *out, const ProtobufCMessage *message);

/* `part` has one entry in the repeated field at `offset`, and nothing else. */
void message_append_part(struct buffer *out, ProtobufCMessage *part, size_t offset);

/* Appends the part of a message that is one entry of its repeated `field`. */
#define MESSAGE_APPEND_ENTRY(out, type, initial, field, entry)       \
    do {                                                             \
        type part = initial;                                         \
        __auto_type only = (entry);                                  \
        part.n_##field = 1;                                          \
        part.field = &only;                                          \
        message_append_part(out, &part.base, offsetof(type, field)); \
    } while (0)
