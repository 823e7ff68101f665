#include "lib/formats/jfr/input.h"

#include "lib/formats/jfr/format.h"
#include "lib/util/text.h"

uint64_t jfr_get_fixed(struct jfr_input *in, size_t size)
{
    if (jfr_left(in) < size)
        return jfr_input_fail(in);
    uint64_t value = 0;
    while (size--)
        value = value << 8 | *in->next++;
    return value;
}

bool jfr_get_string(struct jfr_input *in, struct buffer *text, uint64_t *key)
{
    uint64_t encoding = jfr_get_fixed(in, 1);
    if (encoding == JFR_STRING_NULL || encoding == JFR_STRING_EMPTY)
        return false;
    if (encoding == JFR_STRING_POOLED) {
        *key = jfr_get_varint(in);
        return true;
    }
    size_t length = encoding <= JFR_STRING_LATIN1 ? jfr_get_count(in) : jfr_input_fail(in);
    if (encoding == JFR_STRING_UTF8) {
        if (text)
            buffer_append(text, in->next, length);
        in->next += length;
        return false;
    }
    for (size_t i = 0; i < length; i++) {
        uint16_t unit = (uint16_t)(encoding == JFR_STRING_UTF16 ? jfr_get_varint(in) : jfr_get_fixed(in, 1));
        if (text)
            text_append_code_point(text, unit);
    }
    return false;
}
