#include "lib/formats/message.h"

void message_append(struct buffer *out, const ProtobufCMessage *message)
{
    uint8_t *room = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    if (room)
        out->size += protobuf_c_message_pack(message, room);
}
