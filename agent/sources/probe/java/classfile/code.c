#include "agent/sources/probe/java/classfile/code.h"

#include "agent/sources/probe/java/classfile/annotation.h"

enum {
    OP_NOP = 0x00,
    OP_INVOKESTATIC = 0xb8,

    /* JVMS 4.7.4 */
    FRAME_SAME_LOCALS_1 = 64,
    FRAME_RESERVED = 128,
    FRAME_SAME_LOCALS_1_EXTENDED = 247,
    FRAME_SAME_EXTENDED = 251,
    FRAME_FULL = 255,
    TYPE_OBJECT = 7,
    TYPE_UNINITIALIZED = 8,

    /* JVMS 4.7.20 */
    TARGET_LOCAL_VARIABLE = 0x40,
    TARGET_RESOURCE_VARIABLE = 0x41,
    TARGET_CATCH = 0x42,
    TARGET_FIRST_TYPE_ARGUMENT = 0x47,
    TARGET_LAST = 0x4b,
};

static void move_offset(struct reader *in, struct writer *out)
{
    write_number(out, 2, read_number(in, 2) + CODE_ENTRY_SIZE);
}

/* What held from the method's start still does, so the call has the first line and sees the parameters. */
static bool move_start(struct reader *in, struct writer *out)
{
    const uint32_t start = read_number(in, 2);

    write_number(out, 2, start ? start + CODE_ENTRY_SIZE : 0);
    return start != 0;
}

static void move_range(struct reader *in, struct writer *out)
{
    const bool moved = move_start(in, out);

    write_number(out, 2, read_number(in, 2) + (moved ? 0 : CODE_ENTRY_SIZE));
}

/* A table is a count of two bytes, then its entries. */
static void move_table(struct reader *in, struct writer *out, void (*move)(struct reader *, struct writer *))
{
    for (uint32_t count = copy_number(in, out, 2); count && !in->failed; count--)
        move(in, out);
}

static void move_handler(struct reader *in, struct writer *out)
{
    for (int i = 0; i < 3; i++)
        move_offset(in, out);
    copy_bytes(in, out, 2);
}

static void move_line(struct reader *in, struct writer *out)
{
    (void)move_start(in, out);
    copy_bytes(in, out, 2);
}

static void move_variable(struct reader *in, struct writer *out)
{
    move_range(in, out);
    copy_bytes(in, out, 6);
}

static void move_type(struct reader *in, struct writer *out)
{
    const uint32_t tag = copy_number(in, out, 1);

    if (tag == TYPE_OBJECT)
        copy_bytes(in, out, 2);
    else if (tag == TYPE_UNINITIALIZED)
        move_offset(in, out);
    in->failed |= tag > TYPE_UNINITIALIZED;
}

static void move_frame(struct reader *in, struct writer *out, uint32_t by)
{
    uint32_t type = read_number(in, 1);
    const bool is_short = type < FRAME_RESERVED;
    const uint32_t delta = (is_short ? type % FRAME_SAME_LOCALS_1 : read_number(in, 2)) + by;

    in->failed |= !is_short && type < FRAME_SAME_LOCALS_1_EXTENDED;
    if (is_short && delta < FRAME_SAME_LOCALS_1) {
        write_number(out, 1, type + by);
    } else {
        if (is_short)
            type = type < FRAME_SAME_LOCALS_1 ? FRAME_SAME_EXTENDED : FRAME_SAME_LOCALS_1_EXTENDED;
        write_number(out, 1, type);
        write_number(out, 2, delta);
    }
    if (type == FRAME_FULL) {
        move_table(in, out, move_type);
        move_table(in, out, move_type);
    } else if (type > FRAME_SAME_EXTENDED) {
        for (uint32_t i = FRAME_SAME_EXTENDED; i < type; i++)
            move_type(in, out);
    } else if (type >= FRAME_SAME_LOCALS_1 && type <= FRAME_SAME_LOCALS_1_EXTENDED) {
        move_type(in, out);
    }
}

/* Each frame's offset is relative to the one before. */
static void move_frames(struct reader *in, struct writer *out)
{
    const uint32_t count = copy_number(in, out, 2);

    for (uint32_t i = 0; i < count && !in->failed; i++)
        move_frame(in, out, i ? 0 : CODE_ENTRY_SIZE);
}

static void move_annotated_variable(struct reader *in, struct writer *out)
{
    move_range(in, out);
    copy_bytes(in, out, 2);
}

static void move_type_annotation(struct reader *in, struct writer *out)
{
    const uint32_t target = copy_number(in, out, 1);
    struct reader after;

    in->failed |= target < TARGET_LOCAL_VARIABLE || target > TARGET_LAST;
    if (target <= TARGET_RESOURCE_VARIABLE)
        move_table(in, out, move_annotated_variable);
    else if (target == TARGET_CATCH)
        copy_bytes(in, out, 2);
    else
        move_offset(in, out);
    if (target >= TARGET_FIRST_TYPE_ARGUMENT)
        copy_bytes(in, out, 1);
    copy_bytes(in, out, 2 * (size_t)copy_number(in, out, 1));
    after = *in;
    (void)annotation_read(&after);
    copy_bytes(in, out, in->left - after.left);
    in->failed |= after.failed;
}

static void move_content(struct reader name, struct reader *in, struct writer *out)
{
    if (reads_as(name, "StackMapTable"))
        move_frames(in, out);
    else if (reads_as(name, "LineNumberTable"))
        move_table(in, out, move_line);
    else if (reads_as(name, "LocalVariableTable") || reads_as(name, "LocalVariableTypeTable"))
        move_table(in, out, move_variable);
    else if (reads_as(name, "RuntimeVisibleTypeAnnotations") || reads_as(name, "RuntimeInvisibleTypeAnnotations"))
        move_table(in, out, move_type_annotation);
    else /* The JVM ignores any other. */
        copy_bytes(in, out, in->left);
}

static void move_attribute(struct reader *in, const struct pool *pool, struct writer *out)
{
    const struct reader name = pool_text(pool, copy_number(in, out, 2));
    struct reader content = read_part(in, read_number(in, 4));
    const size_t length = write_later(out, 4);

    move_content(name, &content, out);
    write_length(out, length);
    in->failed |= name.failed || content.failed || content.left;
}

uint32_t code_size(struct reader code)
{
    (void)read_part(&code, 4);
    return read_number(&code, 4);
}

bool code_write_with_entry(struct reader code, const struct pool *pool, uint32_t callee, struct writer *out)
{
    const uint32_t size = code_size(code);

    copy_bytes(&code, out, 4);
    write_number(out, 4, (uint64_t)read_number(&code, 4) + CODE_ENTRY_SIZE);
    write_number(out, 1, OP_INVOKESTATIC);
    write_number(out, 2, callee);
    write_number(out, 1, OP_NOP);
    copy_bytes(&code, out, size);
    move_table(&code, out, move_handler);
    for (uint32_t count = copy_number(&code, out, 2); count && !code.failed; count--)
        move_attribute(&code, pool, out);
    return size && !code.failed && !code.left;
}
