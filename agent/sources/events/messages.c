#include "agent/sources/events/messages.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "agent/base/own_code.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/imports.h"
#include "agent/sample/obstacles.h"
#include "agent/sample/sample.h"
#include "agent/sources/events/groups.h"
#include "agent/sources/events/jdk8.h"
#include "base/clock.h"

static void on_trap(va_list arguments, uint64_t now)
{
    const char *reason = va_arg(arguments, const char *);
    const char *action = va_arg(arguments, const char *);
    const uintptr_t pc = va_arg(arguments, uintptr_t);

    (void)va_arg(arguments, const char *);
    deopt_write(reason, action, pc, va_arg(arguments, int), now);
}

static void on_task(va_list arguments, uint64_t now)
{
    compile_note_begun(va_arg(arguments, uint32_t), now);
}

static void on_compiled(va_list arguments, uint64_t now)
{
    const uint32_t id = va_arg(arguments, uint32_t);
    const char *osr_sign = va_arg(arguments, const char *);
    const uintptr_t nmethod = va_arg(arguments, uintptr_t);
    const uintptr_t code = va_arg(arguments, uintptr_t);

    compile_write(id, osr_sign[0] != '\0', nmethod, va_arg(arguments, uintptr_t) - code, now);
}

static void on_skipped(va_list arguments, uint64_t now)
{
    compile_write(va_arg(arguments, uint32_t), false, 0, 0, now);
}

static void on_redefined(va_list arguments, uint64_t now)
{
    const char *name = va_arg(arguments, const char *);

    class_write_redefinition(name, va_arg(arguments, int), now);
}

static void on_operation(va_list arguments, uint64_t now)
{
    (void)now;
    jdk8_operation_begins(va_arg(arguments, const char *));
}

static void on_done(va_list arguments, uint64_t now)
{
    (void)arguments, (void)now;
    jdk8_operation_ends();
}

static void on_heap_before(va_list arguments, uint64_t now)
{
    (void)va_arg(arguments, uint32_t);
    jdk8_collection_begins(va_arg(arguments, uint32_t), now);
}

static void on_heap_after(va_list arguments, uint64_t now)
{
    (void)va_arg(arguments, uint32_t);
    jdk8_collection_ends(va_arg(arguments, uint32_t), now);
}

static void on_generation(va_list arguments, uint64_t now)
{
    const uint64_t committed = va_arg(arguments, uint64_t);

    (void)now;
    jdk8_generation(committed, va_arg(arguments, uint64_t));
}

static void on_thrown(va_list arguments, uint64_t now)
{
    const uintptr_t exception = va_arg(arguments, uintptr_t);

    memory_note_thrown(exception, va_arg(arguments, const char *), now);
}

static void on_thrown_with_message(va_list arguments, uint64_t now)
{
    (void)va_arg(arguments, const char *);
    (void)va_arg(arguments, const char *);
    on_thrown(arguments, now);
}

static void on_thrown_with_class(va_list arguments, uint64_t now)
{
    (void)va_arg(arguments, const char *);
    on_thrown_with_message(arguments, now);
}

static void on_fatal_lack(va_list arguments, uint64_t now)
{
    memory_note_fatal(va_arg(arguments, const char *), now);
}

/* A format must match to the letter, since it is all that vouches for the arguments' types. */
static const struct message {
    const char *format;
    enum conf_event_group group;
    bool jdk8_only;
    void (*take)(va_list arguments, uint64_t now);
} messages[] = {
    {"Uncommon trap: reason=%s action=%s pc=0x%016lx method=%s @ %d %s%s", CONF_EVENTS_DEOPT, false, on_trap},
    {"Uncommon trap: reason=%s action=%s pc=0x%016lx method=%s @ %d %s", CONF_EVENTS_DEOPT, false, on_trap},
    {"Uncommon trap: reason=%s action=%s pc=0x%016lx method=%s @ %d", CONF_EVENTS_DEOPT, true, on_trap},
    {"%4d ", CONF_EVENTS_COMPILE, false, on_task},
    {"nmethod %d%s 0x%016lx code [0x%016lx, 0x%016lx]", CONF_EVENTS_COMPILE, false, on_compiled},
    {"%4d   COMPILE SKIPPED: %s", CONF_EVENTS_COMPILE, false, on_skipped},
    {"redefined class name=%s, count=%d", CONF_EVENTS_CLASS, false, on_redefined},
    {"Executing VM operation: %s", CONF_EVENTS_SAFEPOINT, true, on_operation},
    {" done", CONF_EVENTS_SAFEPOINT, true, on_done},
    {"{Heap before GC invocations=%u (full %u):", CONF_EVENTS_GC, true, on_heap_before},
    {"Heap after GC invocations=%u (full %u):", CONF_EVENTS_GC, true, on_heap_after},
    {" total %luK, used %luK", CONF_EVENTS_GC, true, on_generation},
    {"> (0x%016lx) \nthrown [%s, line %d]", CONF_EVENTS_GC, false, on_thrown},
    {"%s%s> (0x%016lx) \nthrown [%s, line %d]", CONF_EVENTS_GC, false, on_thrown_with_message},
    {"Exception <%s%s%s> (0x%016lx) thrown at [%s, line %d]", CONF_EVENTS_GC, false, on_thrown_with_class},
    {"Terminating due to java.lang.OutOfMemoryError: %s", CONF_EVENTS_GC, false, on_fatal_lack},
    {"Aborting due to java.lang.OutOfMemoryError: %s", CONF_EVENTS_GC, false, on_fatal_lack},
};

static _Atomic uint32_t wanted; /* a bit for each message */

static __attribute__((noinline)) void overhear(const char *format, va_list arguments)
{
    for (uint32_t left = atomic_load_explicit(&wanted, memory_order_acquire); left; left &= left - 1) {
        const struct message *message = &messages[__builtin_ctz(left)];

        if (format[0] == message->format[0] && strcmp(format, message->format) == 0) {
            const uint64_t now = ring_now();
            const int saved_errno = errno;
            va_list copy;

            va_copy(copy, arguments);
            message->take(copy, now);
            va_end(copy);
            sample_charge(now);
            errno = saved_errno;
            return;
        }
    }
}

static void *real_plain, *real_checked;

static RELAY int hooked_plain(char *text, size_t size, const char *format, va_list arguments)
{
    overhear(format, arguments);
    return ((int (*)(char *, size_t, const char *, va_list))real_plain)(text, size, format, arguments);
}

static RELAY int hooked_checked(char *text, size_t size, int level, size_t room, const char *format, va_list arguments)
{
    overhear(format, arguments);
    return ((int (*)(char *, size_t, int, size_t, const char *, va_list))real_checked)(text, size, level, room, format,
                                                                                       arguments);
}

static void hook(void)
{
    const bool plain = imports_redirect(PATCH_VSNPRINTF, (void *)hooked_plain, &real_plain) == 0;
    const bool checked = imports_redirect(PATCH_VSNPRINTF_CHK, (void *)hooked_checked, &real_checked) == 0;
    const char *missing = !jvm_has(JVM_UNIFIED_LOG) ? "safepoint operations, collections, compilations, deoptimizations"
                                                    : "compilations, deoptimizations";

    if (!plain && !checked)
        obstacle_say(OBSTACLE_MESSAGES,
                     "no %s, redefinitions or lack of memory are recorded: this JVM's messages cannot be heard; try a "
                     "newer ringprof",
                     missing);
    else if (!flag_is_on("LogEvents"))
        obstacle_say(OBSTACLE_MESSAGES, "no %s, redefinitions or lack of memory are recorded: remove -XX:-LogEvents",
                     missing);
}

void messages_listen(void)
{
    static bool tried;
    uint32_t bits = 0;

    for (size_t i = 0; i < sizeof(messages) / sizeof(messages[0]); i++)
        if (event_group_is_on(messages[i].group) && (!messages[i].jdk8_only || !jvm_has(JVM_UNIFIED_LOG)))
            bits |= 1U << i;
    atomic_store(&wanted, bits);
    if (bits && !tried) {
        tried = true;
        hook();
    }
}
