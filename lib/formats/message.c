#include "lib/formats/message.h"

void message_append(struct buffer *out, const ProtobufCMessage *message)
{
    uint8_t *room = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    if (room)
        out->size += protobuf_c_message_pack(message, room);
}

/* protobuf-c visits every field of a message twice, so it is shown a type that has only the one in use. */
void message_append_part(struct buffer *out, ProtobufCMessage *part, size_t offset)
{
    const ProtobufCMessageDescriptor *whole = part->descriptor;
    ProtobufCMessageDescriptor narrow = *whole;

    while (narrow.fields->offset != offset)
        narrow.fields++;
    narrow.n_fields = 1;
    part->descriptor = &narrow;
    message_append(out, part);
    part->descriptor = whole;
}
