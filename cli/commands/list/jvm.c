/* What only a JVM can tell: samplers, groups of events, Flight Recorder's events and Java methods. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "cli/commands/list/entries.h"
#include "cli/common/command.h"
#include "conf/table.h"
#include "lib/drain/journal.h"

#define NEEDS_JVM "only a JVM can try it; give a process id"

enum {
    JFR_LISTING_MAX = 1 << 20,
};

struct source {
    enum list_kind kind;
    char name[32];
    const struct conf_setting *toggle;
};

/* `rest` has names with spaces between, and starts as that of sources_of(). */
static bool next_source(const struct list *list, struct slice *rest, struct source *source)
{
    while (rest->length > 0) {
        const struct slice name = slice_take(rest, " ");
        char key[sizeof(source->name) + sizeof(".enabled")];

        snprintf(source->name, sizeof(source->name), "%.*s", (int)name.length, name.at);
        snprintf(key, sizeof(key), "%s.enabled", source->name);
        source->kind = slice_word_index(name, SAMPLER_WORDS) >= 0 ? LIST_SAMPLER : LIST_GROUP;
        source->toggle = conf_find(slice_of(key));
        if (source->toggle && list_matches(list, source->name))
            return true;
    }
    return false;
}

static bool is_on(const struct conf *conf, const struct source *source)
{
    const int group = slice_word_index(slice_of(source->name), conf_find(slice_of("events"))->words);

    return conf->enabled && (group < 0 ? *(const bool *)conf_value(conf, source->toggle)
                                       : conf_event_group_is_on(conf, (enum conf_event_group)group));
}

static struct list_verdict try_own_timers(struct list *list)
{
    struct sigevent silent = {.sigev_notify = SIGEV_NONE};
    timer_t timer;

    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &silent, &timer) == 0)
        (void)timer_delete(timer);
    else if (setitimer(ITIMER_PROF, &(const struct itimerval){0}, NULL) != 0)
        return list_verdict(list, LIST_UNAVAILABLE, "this process may have no CPU timer; allow timer_create");
    return list_verdict(list, LIST_AVAILABLE, NULL);
}

/* The only true test of a source is to start it, so those that are off run for a moment. */
static int try_sources(struct list *list, const char *names, struct conf *conf, char obstacles[RING_REQUEST_SIZE])
{
    struct contact *contact = list->contact;
    char buffer[RING_REQUEST_SIZE];
    struct textbuf options = textbuf_in(buffer, sizeof(buffer));
    const bool may_start = contact_claim(contact);
    struct source source;
    int status = CLI_OK;

    (void)journal_read_settings(contact->file, conf);
    textbuf_format(&options, "enabled=true%s", conf->enabled ? "" : ",probe=,jfr.events=");
    for (struct slice rest = slice_of(names); next_source(list, &rest, &source);)
        textbuf_format(&options, ",%s=true", source.toggle->key);
    if (may_start) {
        (void)conf_override(conf, buffer, NULL);
        status = contact_override(contact, buffer);
    }

    const int result = status == CLI_OK ? contact_ask(contact, RING_REQUEST_OBSTACLES, "", obstacles) : -ECANCELED;

    contact_revert(contact);
    if (result && result != -ECANCELED)
        cli_message("JVM %d: %s", contact->target.pid, obstacles);
    return result ? CLI_FAILED : CLI_OK;
}

int list_sources(struct list *list)
{
    char names[CONF_NAME_MAX];
    char obstacles[RING_REQUEST_SIZE] = "";
    char reason[RING_REQUEST_SIZE];
    struct source source;
    struct conf conf = {0};

    snprintf(names, sizeof(names), SAMPLER_WORDS "%s", conf_find(slice_of("events"))->words);

    struct slice rest = slice_of(names);

    if (list->contact && next_source(list, &rest, &source) && try_sources(list, names, &conf, obstacles) != CLI_OK)
        return CLI_FAILED;
    for (rest = slice_of(names); next_source(list, &rest, &source);) {
        struct list_verdict verdict = {LIST_AVAILABLE, 0, 0};

        if (!list->contact)
            verdict =
                strcmp(source.name, "cpu") == 0 ? try_own_timers(list) : list_verdict(list, LIST_UNTRIED, NEEDS_JVM);
        else if (contact_find_obstacle(obstacles, source.name, reason))
            verdict = list_verdict(list, LIST_UNAVAILABLE, reason);
        else if (!is_on(&conf, &source))
            verdict = list_verdict(list, LIST_UNTRIED, "a `ringprof record` has the settings; ask again after its end");
        list_add(list, source.kind, source.name, source.toggle->help, verdict);
    }
    return CLI_OK;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_jfr_events(struct list *list, char *text)
{
    ARRAY(char *) lines = {0};

    for (char *line; (line = strsep(&text, "\n")) && text;) {
        char **slot = array_push(&lines);

        list->failed |= !slot;
        if (slot)
            *slot = line;
    }
    if (lines.count)
        qsort((void *)lines.items, lines.count, sizeof(*lines.items), compare_lines);
    for (size_t i = 0; i < lines.count; i++) {
        char name[CONF_NAME_MAX];

        snprintf(name, sizeof(name), "%.*s", (int)strcspn(lines.items[i], "\t"), lines.items[i]);
        if (list_matches(list, name))
            list_add_line(list, LIST_JFR, lines.items[i]);
    }
    free((void *)lines.items);
}

int list_jfr_events(struct list *list)
{
    struct buffer text = {0};
    char reply[RING_REQUEST_SIZE] = NEEDS_JVM;
    int result = list->contact ? 0 : -ESRCH;

    while (!result && reply[0] && !text.failed && text.size < JFR_LISTING_MAX) {
        char offset[24];

        snprintf(offset, sizeof(offset), "%zu", text.size);
        result = contact_ask(list->contact, RING_REQUEST_JFR_EVENTS, offset, reply);
        buffer_append_text(&text, reply);
    }
    buffer_append_byte(&text, '\0');
    list->failed |= text.failed;
    if (!result && !text.failed)
        add_jfr_events(list, (char *)text.data);
    else if (result != -ECANCELED && (list_matches(list, "jdk.*") || strstr(list->pattern, "jdk.")))
        list_add(list, LIST_JFR, "jdk.*", NULL,
                 list_verdict(list, result == -ENODEV ? LIST_UNAVAILABLE : LIST_UNTRIED, reply));
    buffer_release(&text);
    return result == -ECANCELED ? CLI_FAILED : CLI_OK;
}

int list_methods(struct list *list)
{
    char request[RING_REQUEST_SIZE];
    char reply[RING_REQUEST_SIZE];

    for (size_t count = 0; count < RING_MOST_JAVA_METHODS;) {
        const size_t before = count;

        snprintf(request, sizeof(request), "%zu %s", count, list->pattern);

        const int result = contact_ask(list->contact, RING_REQUEST_JAVA_METHODS, request, reply);

        if (result)
            return result == -ECANCELED ? CLI_FAILED : cli_fail("cannot search the Java methods: %s", reply);
        for (char *rest = reply, *line; (line = strsep(&rest, "\n")) && rest;) {
            list->has_more[LIST_JAVA] = ++count > list->limit || count == RING_MOST_JAVA_METHODS;
            if (!list->has_more[LIST_JAVA])
                list_add_line(list, LIST_JAVA, line);
        }
        if (count == before)
            break;
    }
    return CLI_OK;
}
