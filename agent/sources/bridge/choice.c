#include "agent/sources/bridge/choice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/base/say.h"
#include "agent/jvm/java_calls.h"
#include "agent/jvm/jvmti.h"
#include "agent/sources/bridge/catalogue.h"
#include "agent/walk/scratch.h"
#include "conf/conf.h"
#include "ring/bridge.h"

#define CONFIGURATION "jdk/jfr/Configuration"
#define SLICE(slice) (int)(slice).length, (slice).at

/* They walk the heap in a pause, or take over SIGPROF: too much to get by way of a pattern. */
#define BY_NAME_ONLY "jdk.ObjectCount jdk.ObjectCountAfterGC jdk.CPUTimeSample"

enum {
    FRAME_SIZE = 32,
};

struct choice {
    JNIEnv *jni;
    struct catalogue catalogue;
    jobject settings;
    jobject usual;    /* the settings of the JDK's `default` */
    const char *file; /* the user's, while it is read */
};

static void put(const struct choice *choice, struct slice event, struct slice setting, struct slice value)
{
    JNIEnv *jni = choice->jni;
    char key[2 * CATALOGUE_TEXT_MAX];
    char text[CONF_PATH_MAX];

    (void)snprintf(key, sizeof(key), "%.*s#%.*s", SLICE(event), SLICE(setting));
    (void)snprintf(text, sizeof(text), "%.*s", SLICE(value));
    if ((*jni)->PushLocalFrame(jni, FRAME_SIZE) != JNI_OK)
        return;
    (void)java_call(jni, choice->settings, "put", "(" JAVA_OBJECT JAVA_OBJECT ")" JAVA_OBJECT, java_string(jni, key),
                    java_string(jni, text));
    (void)(*jni)->PopLocalFrame(jni, NULL);
}

const char *choice_objection(const char *event)
{
    const uint32_t engine = atomic_load(&ring_file->state->engine);

    if (ring_bridge_is_private(event))
        return "it can hold secrets";
    if (strcmp(event, "jdk.CPUTimeSample") == 0 && (engine == RING_ENGINE_PERF || engine == RING_ENGINE_ITIMER))
        return "it needs SIGPROF, which this cpu.engine has";
    return NULL;
}

static void say_unknown(const struct choice *choice, struct slice name)
{
    const char *nearest = catalogue_nearest(&choice->catalogue, name);

    if (nearest)
        say("jfr.events: this JVM has no event %.*s; did you mean %s?", SLICE(name), nearest);
    else
        say("jfr.events: this JVM has no event %.*s; `jfr metadata` lists those of a JDK", SLICE(name));
}

static bool is_valid(struct slice event, struct slice setting, struct slice value)
{
    const char *cure = catalogue_judge_value(setting, value);

    if (cure)
        say("jfr.events: ignoring %.*s#%.*s=%.*s; write %s", SLICE(event), SLICE(setting), SLICE(value), cure);
    return !cure;
}

static void copy_entry(JNIEnv *jni, jobject entry, void *context)
{
    const struct choice *choice = context;
    char key[2 * CATALOGUE_TEXT_MAX];
    char value[CONF_PATH_MAX];

    java_text(jni, java_call(jni, entry, "getKey", "()" JAVA_OBJECT).l, "toString", key, sizeof(key));
    java_text(jni, java_call(jni, entry, "getValue", "()" JAVA_OBJECT).l, "toString", value, sizeof(value));

    struct slice setting = slice_of(key);
    const struct slice name = slice_take(&setting, "#");
    const struct catalogue_event *event = catalogue_find(&choice->catalogue, name);
    struct slice rest = name;

    if (choice->file && !event && slice_take_prefix(&rest, "jdk.") && slice_is(setting, "enabled") &&
        strcmp(value, "true") == 0)
        say_unknown(choice, name);
    if (!(event && choice_objection(event->name)) && (!choice->file || is_valid(name, setting, slice_of(value))))
        put(choice, name, setting, slice_of(value));
}

static jobject settings_of(JNIEnv *jni, jobject configuration)
{
    return java_call(jni, configuration, "getSettings", "()Ljava/util/Map;").l;
}

static jobject read_preset(JNIEnv *jni, const char *name)
{
    return settings_of(jni, java_call_class(jni, CONFIGURATION, "getConfiguration",
                                            "(" JAVA_STRING ")L" CONFIGURATION ";", java_string(jni, name)));
}

static jobject read_file(JNIEnv *jni, const char *name)
{
    jobject file = java_call_class(jni, "java/io/File", "<init>", "(" JAVA_STRING ")V", java_string(jni, name));
    jobject path = java_call(jni, file, "toPath", "()Ljava/nio/file/Path;").l;

    return settings_of(
        jni, java_call_class(jni, CONFIGURATION, "create", "(Ljava/nio/file/Path;)L" CONFIGURATION ";", path));
}

static void add_configuration(struct choice *choice, struct slice item, bool is_file)
{
    JNIEnv *jni = choice->jni;
    char name[CONF_PATH_MAX];
    char why[CATALOGUE_TEXT_MAX];
    struct stat status;

    (void)snprintf(name, sizeof(name), "%.*s", SLICE(item));
    if (is_file && (stat(name, &status) != 0 || !S_ISREG(status.st_mode))) {
        say("jfr.events: there is no file %s; a relative path starts from the JVM's working folder", name);
        return;
    }

    jobject settings = is_file ? read_file(jni, name) : read_preset(jni, name);

    if (java_caught(jni, why, sizeof(why)))
        say("jfr.events: cannot read %s as JFR settings: %s", name, why);
    choice->file = is_file ? name : NULL;
    java_each(jni, java_call(jni, settings, "entrySet", "()Ljava/util/Set;").l, copy_entry, choice);
    choice->file = NULL;
}

/* Left to itself, a sampler would have no period and a throttled event no limit. */
static void borrow_usual(const struct choice *choice, const char *event, const char *setting)
{
    static const char get[] = "(" JAVA_OBJECT ")" JAVA_OBJECT;
    JNIEnv *jni = choice->jni;
    char text[2 * CATALOGUE_TEXT_MAX];

    (void)snprintf(text, sizeof(text), "%s#%s", event, setting);
    if ((*jni)->PushLocalFrame(jni, FRAME_SIZE) != JNI_OK)
        return;

    jstring key = java_string(jni, text);
    jobject value = java_call(jni, choice->usual, "get", get, key).l;

    if (value)
        (void)java_call(jni, choice->settings, "putIfAbsent", "(" JAVA_OBJECT JAVA_OBJECT ")" JAVA_OBJECT, key, value);
    (void)(*jni)->PopLocalFrame(jni, NULL);
}

/* The setting as the event spells it, or nothing. */
static struct slice find_setting(const struct catalogue_event *event, struct slice typed)
{
    for (struct slice rest = slice_of(event->settings); rest.length > 0;) {
        const struct slice setting = slice_take(&rest, " ");

        if (slice_equals(setting, typed))
            return setting;
    }
    return slice_of("");
}

static bool selects(struct slice pattern, const struct catalogue_event *event)
{
    const bool wild = slice_find(pattern, "*") < pattern.length;

    return catalogue_matches(pattern, event->name) && !choice_objection(event->name) &&
           !(wild && slice_word_index(slice_of(event->name), BY_NAME_ONLY) >= 0);
}

/* Gives a setting to each selected event that has it. */
static void add_setting(const struct choice *choice, struct slice pattern, struct slice value)
{
    const struct slice typed = slice_trim(slice_take(&value, "="));
    bool known = false;

    value = slice_trim(value);
    for (size_t i = 0; i < choice->catalogue.count; i++) {
        const struct catalogue_event *event = &choice->catalogue.events[i];
        const struct slice setting = selects(pattern, event) ? find_setting(event, typed) : slice_of("");

        if (setting.length == 0)
            continue;
        if (!is_valid(pattern, setting, value))
            return;
        put(choice, slice_of(event->name), setting, value);
        known = true;
    }
    if (!known)
        say("jfr.events: %.*s has no setting %.*s; the usual ones are enabled, threshold, stackTrace, period and "
            "throttle",
            SLICE(pattern), SLICE(typed));
}

/* An application's event is in the catalogue only once its class is in use. */
static void add_future_event(const struct choice *choice, struct slice name, struct slice settings)
{
    say("jfr.events: this JVM has no event %.*s yet; it is recorded if the application defines it", SLICE(name));
    put(choice, name, slice_of("enabled"), slice_of("true"));
    while (settings.length > 0) {
        struct slice value = slice_take(&settings, "#");
        const struct slice setting = slice_trim(slice_take(&value, "="));

        if (is_valid(name, setting, slice_trim(value)))
            put(choice, name, setting, slice_trim(value));
    }
}

static void explain_no_match(const struct choice *choice, struct slice pattern, struct slice settings)
{
    struct slice rest = pattern;

    for (size_t i = 0; i < choice->catalogue.count; i++) {
        const char *name = choice->catalogue.events[i].name;

        if (catalogue_matches(pattern, name)) {
            say("jfr.events: %s stays off: %s", name,
                choice_objection(name) ? choice_objection(name)
                                       : "it is costly, so no pattern selects it; name it in full");
            return;
        }
    }
    if (slice_take_prefix(&rest, "jdk.") || slice_find(pattern, "*") < pattern.length ||
        slice_find(pattern, ".") == pattern.length)
        say_unknown(choice, pattern);
    else
        add_future_event(choice, pattern, settings);
}

static void add_events(struct choice *choice, struct slice item)
{
    const struct slice pattern = slice_trim(slice_take(&item, "#"));
    bool any = false;

    for (size_t i = 0; i < choice->catalogue.count; i++) {
        const struct catalogue_event *event = &choice->catalogue.events[i];

        if (!selects(pattern, event))
            continue;
        any = true;
        put(choice, slice_of(event->name), slice_of("enabled"), slice_of("true"));
        borrow_usual(choice, event->name, "period");
        borrow_usual(choice, event->name, "throttle");
    }
    if (!any)
        explain_no_match(choice, pattern, item);
    while (any && item.length > 0)
        add_setting(choice, pattern, slice_take(&item, "#"));
}

static void add_item(struct choice *choice, struct slice item)
{
    const size_t suffix = strlen(".jfc");

    if (slice_is(item, "default") || slice_is(item, "profile"))
        add_configuration(choice, slice_of(slice_is(item, "default") ? "default" : "profile"), false);
    else if (item.length > suffix && slice_is(slice_after(item, item.length - suffix), ".jfc"))
        add_configuration(choice, item, true);
    else
        add_events(choice, item);
}

jobject choice_settings(JNIEnv *jni, jobject flight_recorder, const char *events)
{
    struct choice choice = {.jni = jni, .usual = read_preset(jni, "default")};

    /* A trimmed image may lack the file. */
    (void)jni_failed(jni);
    choice.settings = java_call_class(jni, "java/util/HashMap", "<init>", "()V");
    catalogue_read(jni, flight_recorder, &choice.catalogue);
    if (choice.catalogue.incomplete)
        say("jfr.events: there is not enough memory to list all of this JVM's events");
    for (struct slice rest = slice_of(events); rest.length > 0 && !(*jni)->ExceptionCheck(jni);) {
        if ((*jni)->PushLocalFrame(jni, FRAME_SIZE) != JNI_OK)
            break;
        add_item(&choice, slice_take(&rest, "+"));
        (void)(*jni)->PopLocalFrame(jni, NULL);
    }
    free(choice.catalogue.events);
    if (java_call(jni, choice.settings, "isEmpty", "()Z").z || (*jni)->ExceptionCheck(jni))
        return NULL;
    return choice.settings;
}
