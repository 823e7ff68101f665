#include "agent/sources/probe/java/classfile/verdict.h"

#include "agent/sources/probe/java/classfile/code.h"

enum {
    MODIFIER_BRIDGE = 0x40,
    MODIFIER_NATIVE = 0x100,
    MODIFIER_ABSTRACT = 0x400,
    LONGEST_CODE = 65535,
    LONGEST_COMPILED_CODE = 8000, /* HotSpot's HugeMethodLimit */
};

enum verdict verdict_of(struct method_facts method)
{
    /* A bridge calls the method that it stands for, which would count the call again. */
    if (method.modifiers & MODIFIER_BRIDGE)
        return VERDICT_BRIDGE;
    if (method.modifiers & MODIFIER_ABSTRACT)
        return VERDICT_ABSTRACT;
    if (method.modifiers & MODIFIER_NATIVE)
        return VERDICT_NATIVE;
    if (method.is_intrinsic)
        return VERDICT_INTRINSIC;
    if (method.code_size > LONGEST_CODE - CODE_ENTRY_SIZE)
        return VERDICT_TOO_LONG;
    if (method.code_size <= LONGEST_COMPILED_CODE && method.code_size > LONGEST_COMPILED_CODE - CODE_ENTRY_SIZE)
        return VERDICT_BARELY_COMPILED;
    return method.is_finalizer && method.code_size == 1 ? VERDICT_EMPTY_FINALIZER : VERDICT_FINE;
}

#define NEIGHBOUR "probe a method that calls it"

const char *verdict_reason(enum verdict verdict)
{
    switch (verdict) {
    case VERDICT_FINE:
        break;
    case VERDICT_ABSENT:
        return "the class declares no such method; name the class that does, which `ringprof list` can find";
    case VERDICT_BRIDGE:
        return "the class only inherits the method; name the class that declares it";
    case VERDICT_ABSTRACT:
        return "the method is abstract; name a class that implements it";
    case VERDICT_NATIVE:
        return "the method is native; probe the C function behind it, or a method that calls it";
    case VERDICT_ALREADY_RUN:
        return "the static initializer has already run; set the probe when the JVM starts";
    case VERDICT_EMPTY_FINALIZER:
        return "a probe in an empty finalize() would make its objects need finalizing; probe the constructor";
    case VERDICT_BARELY_COMPILED:
        return "a probe would take the method past 8000 bytes, where the JVM stops compiling it; " NEIGHBOUR;
    case VERDICT_TOO_LONG:
        return "the method is at the limit of 64 KiB, with no room for a probe; " NEIGHBOUR;
    case VERDICT_INTRINSIC:
        return "the method or an overload is an intrinsic, whose calls the JVM may replace with code of its "
               "own; " NEIGHBOUR;
    case VERDICT_POOL_FULL:
        return "the class's constant pool is full; " NEIGHBOUR " from another class";
    case VERDICT_HIDDEN:
        return "the class is hidden, and cannot be changed; for a lambda, probe its body, such as Main.lambda$main$0";
    case VERDICT_UNMODIFIABLE:
        return "the JVM or the probe itself depends on this class staying as it is; " NEIGHBOUR " from another class";
    case VERDICT_ISOLATED:
        return "the class's loader does not leave java.lang to the JVM; " NEIGHBOUR " from another loader";
    case VERDICT_REJECTED:
        return "the JVM would not retransform the class; set the probe before the class is loaded";
    case VERDICT_MALFORMED:
        return "the class file is malformed, or of an unknown form; try a newer ringprof";
    case VERDICT_NO_MEMORY:
        return "there was no memory to rewrite the class; try again";
    }
    return NULL;
}
