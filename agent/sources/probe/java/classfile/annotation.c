#include "agent/sources/probe/java/classfile/annotation.h"

enum {
    DEEPEST = 32, /* the caller may be any thread of the application, with little stack left */
};

static void skip_value(struct reader *in, uint32_t depth);

static uint32_t read_nested(struct reader *in, uint32_t depth)
{
    const uint32_t type = read_number(in, 2);

    for (uint32_t count = read_number(in, 2); count && !in->failed; count--) {
        (void)read_part(in, 2);
        skip_value(in, depth);
    }
    return type;
}

static void skip_value(struct reader *in, uint32_t depth)
{
    const uint32_t tag = read_number(in, 1);

    if (depth > DEEPEST || !tag || !strchr("BCDFIJSZsce@[", (int)tag)) {
        in->failed = true;
    } else if (tag == '@') {
        (void)read_nested(in, depth + 1);
    } else if (tag == '[') {
        for (uint32_t count = read_number(in, 2); count && !in->failed; count--)
            skip_value(in, depth + 1);
    } else {
        (void)read_part(in, tag == 'e' ? 4 : 2);
    }
}

uint32_t annotation_read(struct reader *in)
{
    return read_nested(in, 0);
}
