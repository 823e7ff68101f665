/* A new JDK is whatever it changes in `signs`, and a row of `command_slots`. */
#include "agent/jvm/capabilities.h"

#include "agent/jvm/flags.h"
#include "agent/jvm/structs.h"

/* The slot moves between releases, and a wrong one crashes: never guess it. */
static const struct {
    uint32_t first, last;
    struct command_slot slot;
} command_slots[] = {
    {8, 8, {0x20010000, 39}},   {11, 11, {0x20020000, 37}}, {17, 17, {0x20030000, 38}},
    {21, 25, {0x20040000, 39}}, {26, 27, {0x20050000, 39}},
};

static bool z_was_given_generations(void)
{
    return flag_is_on("ZGenerational");
}

/* Before 21.0.2, a virtual thread that starts with no state gets no events. */
static bool is_21_with_states_on_demand(void)
{
    const int32_t *update = (const int32_t *)structs_address("Abstract_VM_Version::_vm_security_version");

    return hotspot.version == 21 && update && *update >= 2;
}

/* Any one sign is enough. Versions stand in where the JVM does not describe a thing. */
static const struct sign {
    uint32_t since, before;
    bool (*is_seen)(void);
} signs[JVM_CAPABILITIES] = {
    [JVM_UNIFIED_LOG] = {.since = 9},
    [JVM_MODULES] = {.since = 9},
    [JVM_MIRROR_IN_FRAME] = {.since = 9},
    [JVM_X87_INTRINSICS] = {.before = 9},
    [JVM_WIDE_INTRINSIC_ID] = {.since = 9},
    [JVM_SILENT_SERIAL_GC] = {.before = 9},
    [JVM_HOOKS_SHARED_CLASS] = {.since = 9},
    [JVM_HEAP_SAMPLER] = {.since = HEAP_SAMPLER_FIRST_JDK},
    [JVM_SAMPLER_SURPLUS] = {.since = 12},
    [JVM_EXACT_HEAP_SAMPLER] = {.since = 25},
    [JVM_ONE_ARRAY_CHECK] = {.since = 12},
    [JVM_OBJECT_HANDLES] = {.since = 16},
    [JVM_LATE_STUB_EVENTS] = {.since = 17},
    [JVM_OOP_MAP_IN_FRAME] = {.since = 19},
    [JVM_SENDER_SP_IN_X19] = {.since = 20},
    [JVM_EXCESS_ONE_STREAMS] = {.since = 20},
    [JVM_VIRTUAL_THREADS] = {.since = 21},
    [JVM_PREEMPTS_AT_MONITORS] = {.since = 24},
    [JVM_GENERATIONAL_ZGC] = {.since = 24, .is_seen = z_was_given_generations},
    [JVM_EAGER_THREAD_STATE] = {.is_seen = is_21_with_states_on_demand},
};

_Static_assert(JVM_CAPABILITIES <= 8 * sizeof(hotspot.capabilities), "a bit for each");

void capabilities_learn(uint32_t version)
{
    hotspot.version = version;
    hotspot.capabilities = 0;
    for (enum capability i = 0; i < JVM_CAPABILITIES; i++) {
        const struct sign *sign = &signs[i];

        if ((sign->since && version >= sign->since) || version < sign->before || (sign->is_seen && sign->is_seen()))
            hotspot.capabilities |= 1U << i;
    }
}

struct command_slot capabilities_command_slot(void)
{
    for (size_t i = 0; i < sizeof(command_slots) / sizeof(*command_slots); i++)
        if (hotspot.version >= command_slots[i].first && hotspot.version <= command_slots[i].last)
            return command_slots[i].slot;
    return (struct command_slot){0};
}
