#include "agent/sources/probe/java/classfile/hook_class.h"

#include <stdio.h>

#include "agent/sources/probe/java/classfile/pool.h"

#define GOLDEN_STEP 0x9e3779b97f4a7c15ULL

enum {
    JAVA_8 = 52,
    PUBLIC = 0x1,
    PRIVATE = 0x2,
    STATIC = 0x8,
    FINAL = 0x10,
    SUPER = 0x20,
    NATIVE = 0x100,
    FRAME_SAME_EXTENDED = 251,
    MOST_STACK = 6,
    MOST_LOCALS = 4,
};

enum opcode {
    ACONST_NULL = 0x01,
    ICONST_1 = 0x04,
    BIPUSH = 0x10,
    LDC2_W = 0x14,
    LLOAD_0 = 0x1e,
    LLOAD_2 = 0x20,
    LSTORE_0 = 0x3f,
    LSTORE_2 = 0x41,
    LADD = 0x61,
    LMUL = 0x69,
    LUSHR = 0x7d,
    LAND = 0x7f,
    LCMP = 0x94,
    IFGT = 0x9d,
    RETURN = 0xb1,
    GETSTATIC = 0xb2,
    PUTSTATIC = 0xb3,
    INVOKEVIRTUAL = 0xb6,
    INVOKESTATIC = 0xb8,
    IFNULL = 0xc6,
};

/* The JVM heeds these in the boot loader's classes: always inline, and leave out of an exception's stack trace. */
static const char *const marks[] = {
    "Ljava/lang/invoke/ForceInline;",
    "Ljdk/internal/vm/annotation/ForceInline;",
    "Ljava/lang/invoke/LambdaForm$Hidden;",
    "Ljdk/internal/vm/annotation/Hidden;",
};

enum {
    MARKS = sizeof(marks) / sizeof(marks[0])
};

/* Indexes in the pool. */
struct constants {
    uint32_t self, object, unsafe, get_unsafe, get_long, put_long, current_thread, sample;
    uint32_t unsafe_name, unsafe_descriptor, sample_name, sample_descriptor, initializer, plain_descriptor;
    uint32_t code, frames, annotations, marks[MARKS];
    uint32_t thread_id_offset, stripe_mask, stripe_size, step;
    struct {
        uint32_t name, first_cell, limit;
    } slots[HOOK_SLOTS];
};

static void add_members(struct pool_writer *pool, const struct hook_plan *plan, struct constants *at)
{
    const uint32_t unsafe_class = pool_add_class(pool, plan->unsafe_class);
    const uint32_t thread_class = pool_add_class(pool, "java/lang/Thread");
    char getter[64];
    const char *unsafe_type = getter + strlen("()");

    (void)snprintf(getter, sizeof(getter), "()L%s;", plan->unsafe_class);
    at->self = pool_add_class(pool, HOOK_CLASS);
    at->object = pool_add_class(pool, "java/lang/Object");
    at->unsafe = pool_add_field(pool, at->self, "U", unsafe_type);
    at->get_unsafe = pool_add_method(pool, unsafe_class, "getUnsafe", getter);
    at->get_long = pool_add_method(pool, unsafe_class, "getLong", "(Ljava/lang/Object;J)J");
    at->put_long = pool_add_method(pool, unsafe_class, "putLong", "(Ljava/lang/Object;JJ)V");
    at->current_thread = pool_add_method(pool, thread_class, plan->current_thread, "()Ljava/lang/Thread;");
    at->sample = pool_add_method(pool, at->self, HOOK_SAMPLE, HOOK_SAMPLE_DESCRIPTOR);
    at->unsafe_name = pool_add_text(pool, "U");
    at->unsafe_descriptor = pool_add_text(pool, unsafe_type);
    at->sample_name = pool_add_text(pool, HOOK_SAMPLE);
    at->sample_descriptor = pool_add_text(pool, HOOK_SAMPLE_DESCRIPTOR);
    at->initializer = pool_add_text(pool, "<clinit>");
    at->plain_descriptor = pool_add_text(pool, "()V");
}

static void write_pool(struct writer *out, const struct hook_plan *plan, struct constants *at)
{
    const size_t count = write_later(out, 2);
    struct pool_writer pool = {out, 1};

    add_members(&pool, plan, at);
    at->code = pool_add_text(&pool, "Code");
    at->frames = pool_add_text(&pool, "StackMapTable");
    at->annotations = pool_add_text(&pool, "RuntimeVisibleAnnotations");
    for (size_t i = 0; i < MARKS; i++)
        at->marks[i] = pool_add_text(&pool, marks[i]);
    at->thread_id_offset = pool_add_long(&pool, plan->thread_id_offset);
    at->stripe_mask = pool_add_long(&pool, HOOK_STRIPES - 1);
    at->stripe_size = pool_add_long(&pool, sizeof(plan->dice->stripes[0]));
    at->step = pool_add_long(&pool, GOLDEN_STEP);
    for (unsigned slot = 0; slot < HOOK_SLOTS; slot++) {
        char name[HOOK_ENTRY_NAME_SIZE];

        (void)snprintf(name, sizeof(name), HOOK_ENTRY_FORMAT, slot);
        at->slots[slot].name = pool_add_text(&pool, name);
        at->slots[slot].first_cell = pool_add_long(&pool, (uintptr_t)&plan->dice->stripes[0][slot]);
        at->slots[slot].limit = pool_add_long(&pool, (uintptr_t)&plan->dice->limits[slot]);
    }
    write_at(out, count, 2, pool.count);
}

static void op(struct writer *out, enum opcode opcode)
{
    write_number(out, 1, opcode);
}

static void op_with(struct writer *out, enum opcode opcode, uint32_t operand)
{
    op(out, opcode);
    write_number(out, opcode == BIPUSH ? 1 : 2, operand);
}

static void op_constant(struct writer *out, uint32_t constant, enum opcode opcode)
{
    op_with(out, LDC2_W, constant);
    op(out, opcode);
}

/* The first two operands of an access by address. */
static void push_memory(struct writer *out, const struct constants *at)
{
    op_with(out, GETSTATIC, at->unsafe);
    op(out, ACONST_NULL);
}

static void write_entry_code(struct writer *out, const struct constants *at, unsigned slot)
{
    size_t branches[2];

    op_with(out, INVOKESTATIC, at->current_thread);
    branches[0] = out->size;
    op_with(out, IFNULL, 0);

    /* Local 0 is the cell. */
    op_with(out, GETSTATIC, at->unsafe);
    op_with(out, INVOKESTATIC, at->current_thread);
    op_with(out, LDC2_W, at->thread_id_offset);
    op_with(out, INVOKEVIRTUAL, at->get_long);
    op_constant(out, at->stripe_mask, LAND);
    op_constant(out, at->stripe_size, LMUL);
    op_constant(out, at->slots[slot].first_cell, LADD);
    op(out, LSTORE_0);

    /* Local 2 is the roll. */
    push_memory(out, at);
    op(out, LLOAD_0);
    op_with(out, INVOKEVIRTUAL, at->get_long);
    op_constant(out, at->step, LADD);
    op(out, LSTORE_2);
    push_memory(out, at);
    op(out, LLOAD_0);
    op(out, LLOAD_2);
    op_with(out, INVOKEVIRTUAL, at->put_long);

    /* Local 0 is now the limit. */
    push_memory(out, at);
    op_with(out, LDC2_W, at->slots[slot].limit);
    op_with(out, INVOKEVIRTUAL, at->get_long);
    op(out, LSTORE_0);

    op(out, LLOAD_2);
    op(out, ICONST_1);
    op(out, LUSHR);
    op(out, LLOAD_0);
    op(out, LCMP);
    branches[1] = out->size;
    op_with(out, IFGT, 0);
    op_with(out, BIPUSH, slot);
    op(out, LLOAD_0);
    op_with(out, INVOKESTATIC, at->sample);
    for (size_t i = 0; i < 2; i++)
        write_at(out, branches[i] + 1, 2, out->size - branches[i]);
}

static void write_initializer_code(struct writer *out, const struct constants *at, unsigned slot)
{
    (void)slot;
    op_with(out, INVOKESTATIC, at->get_unsafe);
    op_with(out, PUTSTATIC, at->unsafe);
}

static size_t begin_attribute(struct writer *out, uint32_t name)
{
    write_number(out, 2, name);
    return write_later(out, 4);
}

/* The body runs into a return, which is also where its branches go. */
static void write_code(struct writer *out, const struct constants *at, unsigned slot,
                       void (*write_body)(struct writer *, const struct constants *, unsigned))
{
    const size_t attribute = begin_attribute(out, at->code);
    size_t code, last, frames;

    write_number(out, 2, MOST_STACK);
    write_number(out, 2, MOST_LOCALS);
    code = write_later(out, 4);
    write_body(out, at, slot);
    last = out->size - code - 4;
    op(out, RETURN);
    write_length(out, code);
    write_number(out, 2, 0); /* handlers */
    write_number(out, 2, 1); /* attributes */
    frames = begin_attribute(out, at->frames);
    write_number(out, 2, 1);
    write_number(out, 1, FRAME_SAME_EXTENDED);
    write_number(out, 2, last);
    write_length(out, frames);
    write_length(out, attribute);
}

static void write_marks(struct writer *out, const struct constants *at)
{
    const size_t attribute = begin_attribute(out, at->annotations);

    write_number(out, 2, MARKS);
    for (size_t i = 0; i < MARKS; i++) {
        write_number(out, 2, at->marks[i]);
        write_number(out, 2, 0); /* elements */
    }
    write_length(out, attribute);
}

static void begin_member(struct writer *out, uint32_t modifiers, uint32_t name, uint32_t descriptor,
                         uint32_t attributes)
{
    write_number(out, 2, modifiers);
    write_number(out, 2, name);
    write_number(out, 2, descriptor);
    write_number(out, 2, attributes);
}

void hook_class_write(const struct hook_plan *plan, struct writer *out)
{
    struct constants at;

    write_number(out, 4, CLASS_FILE_MAGIC);
    write_number(out, 4, JAVA_8);
    write_pool(out, plan, &at);
    write_number(out, 2, PUBLIC | FINAL | SUPER);
    write_number(out, 2, at.self);
    write_number(out, 2, at.object);
    write_number(out, 2, 0); /* interfaces */
    write_number(out, 2, 1); /* fields */
    begin_member(out, PRIVATE | STATIC | FINAL, at.unsafe_name, at.unsafe_descriptor, 0);
    write_number(out, 2, 2 + HOOK_SLOTS); /* methods */
    begin_member(out, STATIC, at.initializer, at.plain_descriptor, 1);
    write_code(out, &at, 0, write_initializer_code);
    begin_member(out, PRIVATE | STATIC | NATIVE, at.sample_name, at.sample_descriptor, 1);
    write_marks(out, &at);
    for (unsigned slot = 0; slot < HOOK_SLOTS; slot++) {
        begin_member(out, PUBLIC | STATIC, at.slots[slot].name, at.plain_descriptor, 2);
        write_code(out, &at, slot, write_entry_code);
        write_marks(out, &at);
    }
    write_number(out, 2, 0); /* attributes */
}
