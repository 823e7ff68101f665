/*
 * HotSpot's notice of a virtual thread's start is its notice of a finished mount, and two things more: it makes the
 * thread's state if any event that can be filtered by thread is on, and it posts VirtualThreadStart. So we give the
 * notice of a mount in its place. The JVM then makes the state at the thread's first event, as it does for a thread
 * that started before an agent attached, and as later JDKs do for all.
 *
 * Either notice leaves the JVM's bookkeeping whole, so each start may choose by itself. A debugger needs the two
 * things, and has to get a capability before it can use them: from then on, every start gives the JVM's own notice.
 */
#include "agent/jvm/threads/virtual_start.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/base/own_code.h"
#include "agent/jvm/arguments.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/flags.h"
#include "base/slice.h"

#define START_INTRINSIC "_notifyJvmtiVThreadStart"

enum {
    CAPABILITY_BYTES = 6, /* the JVM reads no more, and libinstrument leaves the rest unset */
};

/* None of these needs a thread's state before that thread's first event. They cover Java agents and profilers. */
static const jvmtiCapabilities harmless = {
    .can_tag_objects = 1,
    .can_get_bytecodes = 1,
    .can_get_synthetic_attribute = 1,
    .can_get_source_file_name = 1,
    .can_get_line_numbers = 1,
    .can_get_source_debug_extension = 1,
    .can_get_constant_pool = 1,
    .can_get_current_thread_cpu_time = 1,
    .can_get_thread_cpu_time = 1,
    .can_maintain_original_method_order = 1,
    .can_redefine_classes = 1,
    .can_redefine_any_class = 1,
    .can_retransform_classes = 1,
    .can_retransform_any_class = 1,
    .can_set_native_method_prefix = 1,
    .can_generate_all_class_hook_events = 1,
    .can_generate_compiled_method_load_events = 1,
    .can_generate_monitor_events = 1,
    .can_generate_vm_object_alloc_events = 1,
    .can_generate_sampled_object_alloc_events = 1,
    .can_generate_native_method_bind_events = 1,
    .can_generate_garbage_collection_events = 1,
    .can_generate_object_free_events = 1,
    .can_generate_resource_exhaustion_heap_events = 1,
    .can_generate_resource_exhaustion_threads_events = 1,
};

static void(JNICALL *real_start)(JNIEnv *, jobject);
static void(JNICALL *real_mount)(JNIEnv *, jobject, jboolean begins);
static jvmtiError(JNICALL *real_add_capabilities)(jvmtiEnv *, const jvmtiCapabilities *);
static _Atomic bool start_is_needed;

static RELAY void JNICALL start(JNIEnv *jni, jobject thread)
{
    if (atomic_load(&start_is_needed))
        real_start(jni, thread);
    else
        real_mount(jni, thread, JNI_FALSE);
}

static RELAY jvmtiError JNICALL add_capabilities(jvmtiEnv *jvmti, const jvmtiCapabilities *asked)
{
    const jvmtiError error = real_add_capabilities(jvmti, asked);

    for (size_t i = 0; error == JVMTI_ERROR_NONE && i < CAPABILITY_BYTES; i++)
        if (((const uint8_t *)asked)[i] & ~((const uint8_t *)&harmless)[i])
            atomic_store(&start_is_needed, true);
    return error;
}

/* Agents load in the order of their options. What an earlier one asked for cannot be found out. */
static bool is_first_native_agent(void)
{
    const struct arguments all = arguments_options();
    char file[PATH_MAX];
    Dl_info own;

    if (!dladdr(library_start, &own))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        struct slice rest = slice_of(all.items[i]);
        const bool is_path = slice_take_prefix(&rest, "-agentpath:");

        if (is_path || slice_take_prefix(&rest, "-agentlib:") || slice_take_prefix(&rest, "-Xrun")) {
            (void)snprintf(file, sizeof(file), is_path ? "%.*s" : "lib%.*s.so", (int)slice_find(rest, "="), rest.at);
            return strcmp(basename(file), basename(own.dli_fname)) == 0;
        }
    }
    return false;
}

void virtual_start_prepare(jvmtiEnv *jvmti)
{
    /* All environments share this table, which HotSpot does not make constant. */
    struct jvmtiInterface_1_ *functions = (struct jvmtiInterface_1_ *)*jvmti;

    if (!jvm_has(JVM_EAGER_THREAD_STATE) || !is_first_native_agent())
        return;
    real_mount = structs_symbol("JVM_VirtualThreadMount");
    /* As an intrinsic, the call would not go through the native method. */
    if (!real_mount || !flag_extend_list(PATCH_DISABLE_INTRINSIC, START_INTRINSIC))
        return;
    real_add_capabilities = functions->AddCapabilities;
    functions->AddCapabilities = add_capabilities;
    real_start = structs_symbol(patches[PATCH_VIRTUAL_START].detail);
}

void virtual_start_on_bind(void *address, void **replacement)
{
    if (real_start && address == (void *)real_start)
        *replacement = (void *)start;
}
