#include "agent/main/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/notes.h"
#include "agent/base/say.h"
#include "base/clock.h"
#include "conf/java_properties.h"
#include "ring/control.h"

#define FILE_CHECK_NS (NS_PER_S / 2)
#define FILE_SETTLE_NS (NS_PER_S / 10)

static char *agent_options;
static char **environment;    /* a copy, since the application may call setenv() at any time */
static struct conf *standing; /* without the override */
static struct conf *in_force;
static char override[RING_REQUEST_SIZE];
static uint64_t override_until;
static bool overridden_anew;
static bool had_errors;
static _Atomic uint64_t min_uptime_ns;
static _Atomic uint64_t exit_timeout_ns;

struct exit_limits settings_exit_limits(void)
{
    return (struct exit_limits){atomic_load(&min_uptime_ns), atomic_load(&exit_timeout_ns)};
}

const struct conf *settings(void)
{
    return in_force;
}

char *const *settings_environment(void)
{
    return environment;
}

static void load_aloud(struct conf *conf)
{
    struct conf_printer printer;
    const struct conf_reporter reporter = conf_printer_start(&printer, say_line);

    (void)conf_load(conf, agent_options, environment, &reporter);
    conf_printer_finish(&printer);
}

static void note_error(void *context, const struct conf_error *error)
{
    (void)error;
    *(bool *)context = true;
}

void settings_say_errors(void)
{
    const char *note = conf_unread_file_note(environment);

    if (had_errors)
        load_aloud(standing);
    if (note)
        say_line(note);
}

struct conf *settings_load(const char *options)
{
    agent_options = strdup(options ? options : "");
    environment = conf_copy_environment(environ);
    standing = malloc(sizeof(*standing));
    in_force = standing;
    if (!agent_options || !environment || !standing)
        return NULL;
    (void)conf_load(standing, agent_options, environment, &(struct conf_reporter){note_error, &had_errors});
    return standing;
}

void settings_adopt_properties(jvmtiEnv *jvmti)
{
    struct conf_adoption adoption = {environment, standing, 0};
    char **names = NULL;
    jint count = 0;

    if ((*jvmti)->GetSystemProperties(jvmti, &count, &names) != JVMTI_ERROR_NONE)
        count = 0;
    for (jint i = 0; i < count; i++) {
        char *value = NULL;

        if (strncmp(names[i], "otel.", strlen("otel.")) == 0 &&
            (*jvmti)->GetSystemProperty(jvmti, names[i], &value) == JVMTI_ERROR_NONE && value)
            conf_adopt_property(&adoption, slice_of(names[i]), slice_of(value));
        (*jvmti)->Deallocate(jvmti, (unsigned char *)value);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)names[i]);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)names);
    conf_adopt_agent_file(&adoption);
    environment = adoption.environment;
    if (adoption.count)
        had_errors = conf_load(standing, agent_options, environment, NULL) > 0;
}

void settings_publish(const struct ring_file *file)
{
    char *text = malloc(CONF_TEXT_MAX);
    const int length = text ? conf_write(in_force, text, CONF_TEXT_MAX) : -ENOMEM;

    atomic_store(&min_uptime_ns, in_force->min_uptime_ns);
    atomic_store(&exit_timeout_ns, in_force->exit_timeout_ns);
    if (length >= 0 && ring_text_publish(file->settings, text, (size_t)length) == 0)
        ring_bell(&file->state->exporter_bell);
    free(text);
}

static void say_if_fixed(void *context, const char *key, bool needs_restart)
{
    (void)context;
    if (needs_restart)
        say("the change to %s takes effect only when the JVM is started again", key);
}

static void count_file_error(void *context, const struct conf_error *error)
{
    if (strcmp(error->where, standing->config) == 0)
        *(unsigned *)context += 1;
}

/* What the agent filled in at start stays, unless the user now has a value for it. */
static void keep_derived(struct conf *fresh)
{
    if (!fresh->service_name[0])
        memcpy(fresh->service_name, standing->service_name, sizeof(fresh->service_name));
    if (!fresh->store.dir[0])
        memcpy(fresh->store.dir, standing->store.dir, sizeof(fresh->store.dir));
    if (conf_level_of(fresh, "ring.dir") == CONF_LEVEL_DEFAULT)
        memcpy(fresh->ring.dir, standing->ring.dir, sizeof(fresh->ring.dir));
}

static void reload(void)
{
    unsigned file_errors = 0;
    const struct conf_reporter counter = {count_file_error, &file_errors};
    struct conf *fresh = malloc(sizeof(*fresh));

    if (!fresh)
        return;
    (void)conf_load(fresh, agent_options, environment, &counter);
    if (file_errors) {
        load_aloud(fresh);
        say("%s has faults, so the settings from before it changed stay in force", standing->config);
    } else {
        keep_derived(fresh);
        (void)conf_compare(standing, fresh, say_if_fixed, NULL);
        conf_keep_fixed(fresh, standing);
        *standing = *fresh;
    }
    free(fresh);
}

static void keep_first_error(void *context, const struct conf_error *error)
{
    if (!*(char *)context)
        (void)snprintf(context, RING_REQUEST_SIZE, "%s", error->message);
}

static void refuse_if_fixed(void *context, const char *key, bool needs_restart)
{
    if (needs_restart && !*(char *)context)
        (void)snprintf(context, RING_REQUEST_SIZE, "%s cannot change while the JVM runs", key);
}

/* Return: 0, or a negative errno with the reason in `reason`; what was in force then stays. */
static int apply_override(const char *options, char reason[RING_REQUEST_SIZE])
{
    const struct conf_reporter reporter = {keep_first_error, reason};
    struct conf *fresh = options[0] ? malloc(sizeof(*fresh)) : standing;

    reason[0] = '\0';
    if (!fresh)
        return -ENOMEM;
    if (fresh != standing) {
        *fresh = *standing;
        (void)conf_override(fresh, options, &reporter);
        (void)conf_compare(standing, fresh, refuse_if_fixed, reason);
        if (reason[0]) {
            free(fresh);
            return -EINVAL;
        }
    }
    if (in_force != standing)
        free(in_force);
    in_force = fresh;
    memmove(override, options, strlen(options) + 1);
    return 0;
}

int settings_override(const struct ring_letter *request, char reply[RING_REQUEST_SIZE])
{
    const uint64_t now = ring_now();

    /* The command renews its override every second, which must disturb no source. */
    if (strcmp(request->text, override) != 0) {
        const int err = apply_override(request->text, reply);

        if (err)
            return err;
        notes_collect(override[0] != '\0');
        overridden_anew = true;
    }
    override_until = request->duration_ns < UINT64_MAX - now ? now + request->duration_ns : UINT64_MAX;
    return 0;
}

bool settings_are_dormant(void)
{
    return !in_force->enabled && conf_level_of(in_force, "enabled") > CONF_LEVEL_FILE;
}

/* A file that is written in place is empty for a moment, and must not be taken for a wish for the defaults. */
static bool file_has_settled_anew(uint64_t now)
{
    static uint64_t next_check;
    static bool changing;
    const bool was_changing = changing;

    if (now < next_check)
        return false;
    changing = conf_file_changed(standing);
    next_check = now + (changing ? FILE_SETTLE_NS : FILE_CHECK_NS);
    return was_changing && !changing;
}

bool settings_tend(const struct ring_file *file, uint64_t now)
{
    char reason[RING_REQUEST_SIZE];
    bool changed = overridden_anew;

    overridden_anew = false;
    if (override[0] && now >= override_until) {
        changed |= apply_override("", reason) == 0;
        notes_collect(false);
    }
    if (file_has_settled_anew(now)) {
        reload();
        (void)apply_override(override, reason);
        changed = true;
    }
    if (changed)
        settings_publish(file);
    return changed;
}
