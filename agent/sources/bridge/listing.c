#include "agent/sources/bridge/bridge.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/jvm/java_calls.h"
#include "agent/jvm/jni_job.h"
#include "agent/sources/bridge/catalogue.h"
#include "agent/sources/bridge/choice.h"
#include "agent/sources/bridge/recorder.h"

#define EVENT_TAG "<event name=\""

enum {
    LISTING_SIZE = 64 << 10,
};

struct listing {
    int result;
    char text[LISTING_SIZE]; /* lines, or the reason for a failure */
};

static struct listing *_Atomic finished; /* from the job to the agent's thread */

static void add(struct textbuf *out, const char *name)
{
    const char *objection = choice_objection(name);
    const size_t before = out->length;

    if (slice_has_control(slice_of(name)))
        return;
    textbuf_format(out, "%s\t%s\n", name, objection ? objection : "");
    if (out->overflowed)
        out->at[out->length = before] = '\0';
}

static int list_registered(JNIEnv *jni, jobject flight_recorder, struct textbuf *out)
{
    struct catalogue catalogue = {0};

    catalogue_read(jni, flight_recorder, &catalogue);
    for (size_t i = 0; i < catalogue.count; i++)
        add(out, catalogue.events[i].name);
    free(catalogue.events);
    return 0;
}

/* The JDK's `default` settings name each of its events, whether on or off. */
static int list_preset(JNIEnv *jni, struct textbuf *out)
{
    jobject home = java_call_class(jni, "java/lang/System", "getProperty", "(" JAVA_STRING ")" JAVA_STRING,
                                   java_string(jni, "java.home"));
    char path[PATH_MAX];
    char line[2 * CATALOGUE_TEXT_MAX];

    java_text(jni, home, "toString", line, sizeof(line));
    (void)snprintf(path, sizeof(path), "%s/lib/jfr/default.jfc", line);

    FILE *file = fopen(path, "re");

    if (!file) {
        textbuf_format(out, "cannot read %s: %s; `jfr metadata` lists the events of a JDK", path, strerror(errno));
        return -ENOENT;
    }
    while (fgets(line, sizeof(line), file)) {
        char *name = strstr(line, EVENT_TAG);

        if (name) {
            name += strlen(EVENT_TAG);
            name[strcspn(name, "\"")] = '\0';
            add(out, name);
        }
    }
    (void)fclose(file);
    return 0;
}

static void make_listing(JNIEnv *jni)
{
    struct listing *listing = malloc(sizeof(*listing));
    jobject in_use = NULL;

    if (!listing)
        return;

    struct textbuf out = textbuf_in(listing->text, sizeof(listing->text));

    if (!recorder_peek(jni, &in_use)) {
        textbuf_format(&out, RECORDER_MISSING);
        listing->result = -ENODEV;
    } else {
        listing->result = in_use ? list_registered(jni, in_use, &out) : list_preset(jni, &out);
    }
    free(atomic_exchange(&finished, listing));
}

int listing_answer(const struct ring_letter *request, char reply[RING_REQUEST_SIZE])
{
    static struct jni_job job = {.run = make_listing};
    static struct listing *listing;
    const size_t offset = strtoul(request->text, NULL, 10);

    if (!listing && offset == 0)
        listing = atomic_exchange(&finished, NULL);
    if (!listing && offset == 0) {
        if (jni_jobs_are_done() && !finished)
            jni_job_post(&job);
        return -EINPROGRESS;
    }
    if (!listing)
        return -ESTALE;

    const int result = listing->result;

    if (offset < strlen(listing->text))
        (void)snprintf(reply, RING_REQUEST_SIZE, "%.*s", RING_REQUEST_SIZE - 1, listing->text + offset);
    if (result || !reply[0]) {
        free(listing);
        listing = NULL;
    }
    return result;
}
