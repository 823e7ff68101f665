/* Which JVM this is, and how it was started. */
#include <stdlib.h>
#include <string.h>

#include "agent/jvm/arguments.h"
#include "agent/jvm/counters.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/jvmti.h"
#include "agent/sources/events/groups.h"
#include "agent/sources/events/text/secrets.h"
#include "base/clock.h"
#include "conf/loader.h"

#define GROUP CONF_EVENTS_JVM

enum {
    ARGUMENTS_SIZE = 8192,
    TEXT_SIZE = 2048,
};

static char vm_name[128];
static char keep[CONF_PATH_MAX];
static bool is_masked; /* the arguments, by what `keep` says now */

void jvm_configure(const struct conf *conf)
{
    is_masked = is_masked && strcmp(keep, conf->jvm.keep) == 0;
    memcpy(keep, conf->jvm.keep, sizeof(keep));
}

bool jvm_has_option(const char *prefix)
{
    const struct arguments all = arguments_options();

    for (size_t i = 0; i < all.count; i++)
        if (strncmp(all.items[i], prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

void jvm_start(void)
{
    jvmtiEnv *jvmti = jvmti_open(NULL, NULL);

    if (jvmti) {
        (void)jvmti_property(jvmti, "java.vm.name", vm_name, sizeof(vm_name));
        (*jvmti)->DisposeEnvironment(jvmti);
    }
}

/* The JVM has parsed such a flag's value, so that holds nothing else. */
static bool is_number_flag(struct slice name)
{
    for (struct flag flag = {0}; flag_next_changed(&flag);)
        if (strlen(flag.name) == name.length && memcmp(flag.name, name.at, name.length) == 0)
            return flag.type != FLAG_TEXT;
    return false;
}

static void mask_command(struct textbuf *out)
{
    struct conf_content process = {0};
    const bool known = conf_read_content("/proc/self/cmdline", &process) == 0;

    secrets_mask_command(slice_of(static_text("Arguments::_java_command")),
                         known ? (struct slice){process.bytes, process.length} : slice_of(""), keep, out);
    free(process.bytes);
}

static const char *join_masked(struct arguments arguments, char *text, size_t size)
{
    struct textbuf out = textbuf_in(text, size);

    for (size_t i = 0; i < arguments.count && out.length + 1 < size; i++) {
        if (i)
            textbuf_add_char(&out, ' ');
        secrets_mask_option(slice_of(arguments.items[i]), keep, is_number_flag, &out);
    }
    return text;
}

static void describe_information(uint64_t now)
{
    static char jvm_arguments[ARGUMENTS_SIZE], file_flags[TEXT_SIZE], command[TEXT_SIZE];
    const int64_t start_ms = jvm_counter_or("sun.rt.createVmBeginTime", 0);

    if (!is_masked) {
        struct textbuf out = textbuf_in(command, sizeof(command));

        mask_command(&out);
        join_masked(arguments_options(), jvm_arguments, sizeof(jvm_arguments));
        join_masked(arguments_in("Arguments::_jvm_flags_array", "Arguments::_num_jvm_flags"), file_flags,
                    sizeof(file_flags));
        is_masked = true;
    }
    EVENT_WRITE(GROUP, .type = EVENT_JVM_INFORMATION, .end = now,
                VALUES(TEXT(vm_name), TEXT(static_text("Abstract_VM_Version::_s_internal_vm_info_string")),
                       TEXT(jvm_arguments), TEXT(file_flags), TEXT(command),
                       INTEGER(start_ms ? (uint64_t)start_ms * NS_PER_MS : ring_file->header.start_epoch_ns),
                       INTEGER(ring_file->header.pid)));
}

static void describe_agents(uint64_t now)
{
    const struct arguments all = arguments_options();
    char text[TEXT_SIZE];

    for (size_t i = 0; i < all.count; i++) {
        struct slice rest = slice_of(all.items[i]);
        const bool is_java = slice_take_prefix(&rest, "-javaagent:");

        if (!is_java && !slice_take_prefix(&rest, "-agentpath:") && !slice_take_prefix(&rest, "-agentlib:"))
            continue;

        const struct slice name = {rest.at, slice_find(rest, "=")};
        struct textbuf masked = textbuf_in(text, sizeof(text));

        secrets_mask_agent(name, slice_after(rest, name.length + 1), keep, &masked);
        EVENT_WRITE(GROUP, .type = is_java ? EVENT_JAVA_AGENT : EVENT_NATIVE_AGENT, .end = now,
                    VALUES(SLICE(name), TEXT(text), INTEGER(UNKNOWN), INTEGER(UNKNOWN)));
    }
}

/* A manageable flag's text may be freed while it is read. */
static void copy_guarded(struct textbuf *out, uintptr_t text)
{
    for (; text && out->length + 1 < out->size && guard_u8(text); text++)
        textbuf_add_char(out, (char)guard_u8(text));
}

static void describe_flag(const struct flag *flag, uint64_t now)
{
    static const enum event_type_id types[] = {
        [FLAG_BOOLEAN] = EVENT_BOOLEAN_FLAG,
        [FLAG_INT] = EVENT_INT_FLAG,
        [FLAG_UNSIGNED_INT] = EVENT_UNSIGNED_INT_FLAG,
        [FLAG_LONG] = EVENT_LONG_FLAG,
        [FLAG_UNSIGNED_LONG] = EVENT_UNSIGNED_LONG_FLAG,
        [FLAG_DOUBLE] = EVENT_DOUBLE_FLAG,
        [FLAG_TEXT] = EVENT_STRING_FLAG,
    };
    static const char *const origins[] = {
        "Default",          "Command line", "Environment variable", "Config file", "Management", "Ergonomic",
        "Attach on demand", "Internal",     "JImage resource",
    };
    struct event_value value = INTEGER(flag_value(flag));
    char masked[TEXT_SIZE];

    if (flag->type == FLAG_DOUBLE) {
        value = (struct event_value)REAL(*(const double *)flag->address);
    } else if (flag->type == FLAG_TEXT) {
        char text[TEXT_SIZE];
        struct textbuf plain = textbuf_in(text, sizeof(text));
        struct textbuf out = textbuf_in(masked, sizeof(masked));

        copy_guarded(&plain, *(const uintptr_t *)flag->address);
        secrets_mask_flag(slice_of(flag->name), slice_of(text), keep, &out);
        value = (struct event_value)TEXT(masked);
    }
    EVENT_WRITE(GROUP, .type = types[flag->type], .end = now,
                VALUES(TEXT(flag->name), value,
                       TEXT(flag->origin < sizeof(origins) / sizeof(origins[0]) ? origins[flag->origin] : "Unknown")));
}

void jvm_describe(uint64_t now)
{
    struct flag flag = {0};

    describe_information(now);
    describe_agents(now);
    while (flag_next_changed(&flag))
        describe_flag(&flag, now);
}
