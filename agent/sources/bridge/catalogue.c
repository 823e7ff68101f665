#include "agent/sources/bridge/catalogue.h"

#include <stdlib.h>
#include <string.h>

#include "agent/jvm/java_calls.h"

#define TIME_UNITS "ns us ms s m h d"

enum {
    GROWTH = 64,
    MOST_SLIPS = 3,
    MOST_DIGITS = 9,
};

static void note_setting(JNIEnv *jni, jobject descriptor, void *context)
{
    struct textbuf *settings = context;
    char name[CATALOGUE_TEXT_MAX];

    java_text(jni, descriptor, "getName", name, sizeof(name));
    textbuf_format(settings, "%s%s", settings->length ? " " : "", name);
}

static void note_event(JNIEnv *jni, jobject type, void *context)
{
    struct catalogue *catalogue = context;

    if (catalogue->count % GROWTH == 0) {
        struct catalogue_event *events = realloc(catalogue->events, (catalogue->count + GROWTH) * sizeof(*events));

        catalogue->incomplete |= !events;
        if (!events)
            return;
        catalogue->events = events;
    }

    struct catalogue_event *event = &catalogue->events[catalogue->count++];
    struct textbuf settings = textbuf_in(event->settings, sizeof(event->settings));

    java_text(jni, type, "getName", event->name, sizeof(event->name));
    java_each(jni, java_call(jni, type, "getSettingDescriptors", "()Ljava/util/List;").l, note_setting, &settings);
}

void catalogue_read(JNIEnv *jni, jobject flight_recorder, struct catalogue *catalogue)
{
    java_each(jni, java_call(jni, flight_recorder, "getEventTypes", "()Ljava/util/List;").l, note_event, catalogue);
}

bool catalogue_matches(struct slice pattern, const char *name)
{
    struct slice text = slice_of(name);

    return slice_matches(text, pattern, MATCH_ANY_CASE) ||
           (slice_take_prefix(&text, "jdk.") && slice_matches(text, pattern, MATCH_ANY_CASE));
}

const struct catalogue_event *catalogue_find(const struct catalogue *catalogue, struct slice name)
{
    for (size_t i = 0; i < catalogue->count; i++)
        if (slice_is(name, catalogue->events[i].name))
            return &catalogue->events[i];
    return NULL;
}

const char *catalogue_nearest(const struct catalogue *catalogue, struct slice typed)
{
    const char *nearest = NULL;
    unsigned least = MOST_SLIPS;

    (void)slice_take_prefix(&typed, "jdk.");
    for (size_t i = 0; i < catalogue->count; i++) {
        struct slice name = slice_of(catalogue->events[i].name);
        char lower[CATALOGUE_TEXT_MAX] = "";

        (void)slice_take_prefix(&name, "jdk.");
        for (size_t at = 0; at < name.length; at++)
            lower[at] = ascii_lower(name.at[at]);

        const unsigned distance = slice_distance(typed, lower);

        if (distance < least) {
            least = distance;
            nearest = catalogue->events[i].name;
        }
    }
    return nearest;
}

/* Letter case matters to Flight Recorder. */
static bool is_among(struct slice word, const char *words)
{
    for (struct slice rest = slice_of(words); rest.length > 0;) {
        const struct slice other = slice_take(&rest, " ");

        if (other.length == word.length && memcmp(other.at, word.at, word.length) == 0)
            return true;
    }
    return false;
}

static bool is_quantity(struct slice value, const char *between)
{
    size_t digits = 0;

    while (digits < value.length && ascii_is_digit(value.at[digits]))
        digits++;

    struct slice unit = slice_trim(slice_after(value, digits));

    return digits > 0 && digits <= MOST_DIGITS && slice_take_prefix(&unit, between) &&
           is_among(slice_trim(unit), TIME_UNITS);
}

const char *catalogue_judge_value(struct slice setting, struct slice value)
{
    const bool is_time = is_quantity(value, "");

    if (is_among(setting, "enabled stackTrace") && !is_among(value, "true false"))
        return "true or false";
    if (is_among(setting, "threshold cutoff") && !is_time && !is_among(value, "infinity"))
        return "a whole number and a unit, such as 20ms";
    if (is_among(setting, "period") && !is_time && !is_among(value, "everyChunk beginChunk endChunk"))
        return "a time such as 1s, or everyChunk, beginChunk or endChunk";
    if (is_among(setting, "throttle") && !is_time && !is_quantity(value, "/") && !is_among(value, "off"))
        return "a rate such as 100/s, or off";
    return NULL;
}
