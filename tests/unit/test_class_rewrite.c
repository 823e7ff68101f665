/*
 * A class is built twice from one description: as a compiler would write it, and as the specification says that it
 * must be with a call in front. The rewriter has to turn the first into the second, byte for byte.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "agent/sources/probe/java/classfile/pool.h"
#include "agent/sources/probe/java/classfile/rewrite.h"

enum {
    CAPACITY = 1 << 19,
    PUBLIC = 0x1,
    BRIDGE = 0x40,
    NATIVE = 0x100,
    ABSTRACT = 0x400,
};

/* The pool starts with these texts, from index 1. */
enum {
    CODE = 1,
    FRAMES,
    LINES,
    VARIABLES,
    GENERICS,
    SEEN,
    UNSEEN,
    OTHER,
    ANNOTATIONS,
    INTRINSIC,
    PLAIN,
    TOTAL,
    FINALIZE
};
static const char *const texts[] = {
    "Code",
    "StackMapTable",
    "LineNumberTable",
    "LocalVariableTable",
    "LocalVariableTypeTable",
    "RuntimeVisibleTypeAnnotations",
    "RuntimeInvisibleTypeAnnotations",
    "Other",
    "RuntimeVisibleAnnotations",
    "Ljdk/internal/vm/annotation/IntrinsicCandidate;",
    "()V",
    "total",
    "finalize",
};

struct method {
    uint32_t name, modifiers, size;
    bool intrinsic;
    bool probed; /* as expected */
    void (*write_tables)(struct writer *out, uint32_t shift);
};

struct class
{
    struct method methods[4];
    uint32_t spare_constants;
    const char *descriptor; /* that the probe names */
};

/* Pairs of width and value. */
#define PUT(out, ...) put(out, (const uint32_t[]){__VA_ARGS__, 0})
static void put(struct writer *out, const uint32_t *pairs)
{
    for (; pairs[0]; pairs += 2)
        write_number(out, pairs[0], pairs[1]);
}

static size_t begin(struct writer *out, uint32_t name)
{
    write_number(out, 2, name);
    return write_later(out, 4);
}

static void write_method(struct writer *out, const struct method *method, uint32_t callee)
{
    const uint32_t shift = callee && method->probed ? 4 : 0;
    size_t attribute;

    PUT(out, 2, method->modifiers, 2, method->name, 2, PLAIN, 2, (uint32_t)(!!method->size + method->intrinsic));
    if (method->size) {
        attribute = begin(out, CODE);
        PUT(out, 2, 3, 2, 5, 4, method->size + shift);
        if (shift)
            PUT(out, 1, 0xb8, 2, callee, 1, 0);
        for (uint32_t i = 0; i < method->size; i++)
            write_number(out, 1, (uint8_t)(i + 1));
        if (method->write_tables)
            method->write_tables(out, shift);
        else
            PUT(out, 2, 0, 2, 0);
        write_length(out, attribute);
    }
    if (method->intrinsic) {
        attribute = begin(out, ANNOTATIONS);
        PUT(out, 2, 2, /**/ 2, OTHER, 2, 1, 2, OTHER, 1, 's', 2, OTHER, /**/ 2, INTRINSIC, 2, 0);
        write_length(out, attribute);
    }
}

static struct class_bytes build(const struct class *class, bool probed)
{
    struct writer out = {.start = malloc(CAPACITY), .capacity = CAPACITY};
    struct pool_writer pool = {&out, 1};
    uint32_t self, callee = 0, count = 0;

    assert_non_null(out.start);
    PUT(&out, 4, CLASS_FILE_MAGIC, 4, 52, 2, 0);
    for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
        (void)pool_add_text(&pool, texts[i]);
    (void)pool_add_long(&pool, 1);
    self = pool_add_class(&pool, "com/acme/Cart");
    for (uint32_t i = 0; i < class->spare_constants; i++)
        (void)pool_add_text(&pool, "");
    if (probed)
        callee = pool_add_method(&pool, pool_add_class(&pool, "Hook"), "enter", "()V");
    write_at(&out, 8, 2, pool.count);
    PUT(&out, 2, PUBLIC, 2, self, 2, 0, /* an interface */ 2, 1, 2, self);
    PUT(&out, /* a field */ 2, 1, 2, 0, 2, TOTAL, 2, OTHER, 2, 1, 2, OTHER, 4, 1, 1, 7);
    while (class->methods[count].name)
        count++;
    write_number(&out, 2, count);
    for (uint32_t i = 0; i < count; i++)
        write_method(&out, &class->methods[i], callee);
    PUT(&out, 2, 1, 2, OTHER, 4, 2, 2, 7);
    assert_false(out.failed);
    return (struct class_bytes){out.start, out.size};
}

static void check(const struct class *class, const char *name, enum verdict verdict)
{
    const struct class_bytes before = build(class, false);
    const struct class_bytes expected = build(class, true);
    struct class_bytes after = {0};

    assert_int_equal(class_rewrite(before,
                                   &(struct rewrite){name, class->descriptor ? class->descriptor : "", "Hook", "enter"},
                                   &after),
                     verdict);
    assert_int_equal(after.size, verdict == VERDICT_FINE ? expected.size : 0);
    assert_memory_equal(after.data, expected.data, after.size);
    assert_true((verdict_reason(verdict) == NULL) == (verdict == VERDICT_FINE));
    free((void *)before.data);
    free((void *)expected.data);
    free((void *)after.data);
}

static void check_one(struct method method, enum verdict verdict)
{
    method.probed = true;
    method.name = method.name ? method.name : TOTAL;
    check(&(struct class){.methods = {method}}, texts[method.name - 1], verdict);
}

static void write_frames(struct writer *out, uint32_t shift)
{
    const size_t attribute = begin(out, FRAMES);

    PUT(out, 2, 8);
    PUT(out, 1, 0 + shift);                                  /* a loop back to the first instruction */
    PUT(out, 1, 64 + 63, 1, 8, 2, 0 + shift);                /* an uninitialized object on the stack */
    PUT(out, 1, 247, 2, 9, 1, 7, 2, 8);                      /* an object's class is no offset */
    PUT(out, 1, 248, 2, 1, /**/ 1, 251, 2, 1);               /* chop, same */
    PUT(out, 1, 252, 2, 1, 1, 6);                            /* append one */
    PUT(out, 1, 254, 2, 1, 1, 4, 1, 8, 2, 20 + shift, 1, 0); /* append three */
    PUT(out, 1, 255, 2, 1, 2, 1, 1, 8, 2, 30 + shift, 2, 2, 1, 1, 1, 8, 2, 40 + shift); /* full */
    write_length(out, attribute);
}

static void write_type_annotations(struct writer *out, uint32_t name, uint32_t shift)
{
    const size_t attribute = begin(out, name);

    PUT(out, 2, 4);
    PUT(out, 1, 0x40, 2, 2, /**/ 2, 0, 2, 9 + shift, 2, 1, /**/ 2, 20 + shift, 2, 9, 2, 1, /**/ 1, 0, 2, OTHER, 2, 0);
    PUT(out, 1, 0x42, 2, 1, /* a path */ 1, 2, 4, 0x03000301, 2, OTHER, 2, 0);
    PUT(out, 1, 0x44, 2, 0 + shift, 1, 0, 2, OTHER, 2, 1, 2, OTHER, 1, '[', 2, 2);
    PUT(out, 1, 'e', 2, OTHER, 2, OTHER, /**/ 1, '@', 2, OTHER, 2, 1, 2, OTHER, 1, 'I', 2, 1);
    PUT(out, 1, 0x47, 2, 50 + shift, 1, 1, 1, 0, 2, OTHER, 2, 0);
    write_length(out, attribute);
}

static void write_every_table(struct writer *out, uint32_t shift)
{
    PUT(out, 2, 1, 2, 0 + shift, 2, 100 + shift, 2, 60 + shift, 2, 5);
    PUT(out, 2, 7);
    write_frames(out, shift);
    PUT(out, 2, LINES, 4, 10, 2, 2, /**/ 2, 0, 2, 41, /**/ 2, 7 + shift, 2, 42);
    for (uint32_t name = VARIABLES; name <= GENERICS; name++) {
        PUT(out, 2, name, 4, 22, 2, 2);
        PUT(out, 2, 0, 2, 100 + shift, 2, TOTAL, 2, OTHER, 2, 0, /**/ 2, 8 + shift, 2, 92, 2, TOTAL, 2, OTHER, 2, 1);
    }
    write_type_annotations(out, SEEN, shift);
    write_type_annotations(out, UNSEEN, shift);
    PUT(out, 2, OTHER, 4, 2, 2, 7);
}

static const struct class whole = {
    .methods = {{OTHER, PUBLIC, 100, .write_tables = write_every_table},
                {TOTAL, PUBLIC, 100, .probed = true, .write_tables = write_every_table}},
};

static void every_offset_moves(void **state)
{
    (void)state;
    check(&whole, "total", VERDICT_FINE);
}

static uint32_t first_type;

static void write_first_frame(struct writer *out, uint32_t shift)
{
    const uint32_t offset = first_type % 64 + shift;
    size_t attribute;

    PUT(out, 2, 0, 2, 1);
    attribute = begin(out, FRAMES);
    PUT(out, 2, 1);
    if (offset < 64)
        PUT(out, 1, first_type + shift);
    else
        PUT(out, 1, first_type < 64 ? 251 : 247, 2, offset);
    if (first_type >= 64)
        PUT(out, 1, 1);
    write_length(out, attribute);
}

static void a_short_frame_grows_when_it_must(void **state)
{
    (void)state;
    for (first_type = 0; first_type < 128; first_type++)
        check_one((struct method){.size = 100, .write_tables = write_first_frame}, VERDICT_FINE);
}

static void overloads_are_probed_but_not_their_bridges(void **state)
{
    (void)state;
    check(
        &(struct class){.methods = {{TOTAL, 0, 5, .probed = true}, {TOTAL, BRIDGE, 5}, {TOTAL, 0, 9, .probed = true}}},
        "total", VERDICT_FINE);
    check(&(struct class){.methods = {{TOTAL, NATIVE, 0}, {TOTAL, ABSTRACT, 0}, {TOTAL, 0, 9, .probed = true}}},
          "total", VERDICT_FINE);
    check(&(struct class){.methods = {{TOTAL, 0, 5, .intrinsic = true}, {TOTAL, 0, 9}}}, "total", VERDICT_INTRINSIC);
}

static void what_cannot_work_is_refused(void **state)
{
    (void)state;
    check(&whole, "tota", VERDICT_ABSENT);
    check(&(struct class){.methods = {{TOTAL, 0, 5}}, .descriptor = "(I)"}, "total", VERDICT_ABSENT);
    check_one((struct method){.modifiers = BRIDGE, .size = 5}, VERDICT_BRIDGE);
    check_one((struct method){.modifiers = ABSTRACT}, VERDICT_ABSTRACT);
    check_one((struct method){.modifiers = NATIVE}, VERDICT_NATIVE);
    check_one((struct method){.modifiers = PUBLIC}, VERDICT_MALFORMED);
    check_one((struct method){.name = FINALIZE, .size = 1}, VERDICT_EMPTY_FINALIZER);
    check_one((struct method){.name = FINALIZE, .size = 2}, VERDICT_FINE);
}

static void limits_are_kept(void **state)
{
    (void)state;
    check_one((struct method){.size = 65531}, VERDICT_FINE);
    check_one((struct method){.size = 65532}, VERDICT_TOO_LONG);
    check_one((struct method){.size = 7996}, VERDICT_FINE);
    check_one((struct method){.size = 7997}, VERDICT_BARELY_COMPILED);
    check_one((struct method){.size = 8000}, VERDICT_BARELY_COMPILED);
    check_one((struct method){.size = 8001}, VERDICT_FINE);
    check(&(struct class){{{TOTAL, 0, 5, .probed = true}}, 65000, "()"}, "total", VERDICT_FINE);
    check(&(struct class){{{TOTAL, 0, 5, .probed = true}}, 65500, "()V"}, "total", VERDICT_POOL_FULL);
}

static void a_cut_or_lengthened_class_is_left_alone(void **state)
{
    const struct class_bytes class = build(&whole, false);
    struct class_bytes after = {0};

    (void)state;
    for (size_t size = 0; size <= class.size + 1; size++) {
        const struct class_bytes damaged = {class.data, size};

        if (size != class.size)
            assert_int_equal(class_rewrite(damaged, &(struct rewrite){"total", "", "H", "e"}, &after),
                             VERDICT_MALFORMED);
    }
    assert_null(after.data);
    free((void *)class.data);
}

static void write_reserved_frame(struct writer *out, uint32_t shift)
{
    (void)shift;
    PUT(out, 2, 0, 2, 1, 2, FRAMES, 4, 5, 2, 1, 1, 200, 2, 0);
}

static void write_wrapping_handler(struct writer *out, uint32_t shift)
{
    (void)shift;
    PUT(out, 2, 1, 2, 0, 2, 65535, 2, 0, 2, 0, 2, 0);
}

static void write_overlong_table(struct writer *out, uint32_t shift)
{
    (void)shift;
    PUT(out, 2, 0, 2, 1, 2, LINES, 4, 3, 2, 0, 1, 0);
}

static void malformed_tables_are_left_alone(void **state)
{
    (void)state;
    check_one((struct method){.size = 9, .write_tables = write_reserved_frame}, VERDICT_MALFORMED);
    check_one((struct method){.size = 9, .write_tables = write_wrapping_handler}, VERDICT_MALFORMED);
    check_one((struct method){.size = 9, .write_tables = write_overlong_table}, VERDICT_MALFORMED);
}

static void a_class_knows_its_name(void **state)
{
    const struct class_bytes class = build(&whole, false);
    char name[sizeof("com/acme/Cart")];

    (void)state;
    assert_true(class_file_name(class, name, sizeof(name)));
    assert_string_equal(name, "com/acme/Cart");
    assert_false(class_file_name(class, name, sizeof(name) - 1));
    assert_false(class_file_name((struct class_bytes){class.data, 20}, name, sizeof(name)));
    free((void *)class.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_offset_moves),
        cmocka_unit_test(a_short_frame_grows_when_it_must),
        cmocka_unit_test(overloads_are_probed_but_not_their_bridges),
        cmocka_unit_test(what_cannot_work_is_refused),
        cmocka_unit_test(limits_are_kept),
        cmocka_unit_test(a_cut_or_lengthened_class_is_left_alone),
        cmocka_unit_test(malformed_tables_are_left_alone),
        cmocka_unit_test(a_class_knows_its_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
