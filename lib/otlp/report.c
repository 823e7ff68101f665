#include "lib/otlp/report.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"

/* Keys below TOPIC_VERDICTS are the notices. */
enum {
    TOPIC_HEADERS = 100,
    TOPIC_STRIKES,
    TOPIC_VERDICTS = 10000,
};

enum {
    UNREADABLE_BURST = 10,
    STRIKES_TOLD = 3, /* fewer may be short outages */
};

/* An unknown topic displaces the one that has been quiet longest. */
static struct report_topic *find_topic(struct report *report, long key)
{
    struct report_topic *topic = &report->topics[0];

    for (size_t i = 1; i < REPORT_TOPICS_MAX && topic->key != key; i++)
        if (report->topics[i].key == key || report->topics[i].last_said < topic->last_said)
            topic = &report->topics[i];
    if (topic->key != key)
        *topic = (struct report_topic){.key = key};
    return topic;
}

static bool may_say(struct report *report, long key, unsigned burst, uint64_t now)
{
    struct report_topic *topic = find_topic(report, key);

    if (topic->lines >= burst && now - topic->last_said < REPORT_QUIET_S * NS_PER_S)
        return false;
    topic->lines += topic->lines < burst;
    topic->last_said = now;
    return true;
}

static bool is_news(struct report *report, long key, uint64_t now)
{
    return find_topic(report, key)->lines == 0 && may_say(report, key, 1, now);
}

static void tell(const struct report *report, const char *line)
{
    if (report->say)
        report->say(report->context, line);
}

static long topic_of(const struct verdict *verdict)
{
    return TOPIC_VERDICTS * (long)verdict->outcome + verdict->cause;
}

static void announce_failure(struct report *report, const struct verdict *verdict, uint64_t now)
{
    long topic = topic_of(verdict);

    if (report->announced == topic) {
        report->interrupted = true;
    } else if (!report->told_already && may_say(report, topic, REPORT_BURST, now)) {
        report->announced = topic;
        report->interrupted = report->interrupted || !outcome_is_final(verdict->outcome);
        tell(report, verdict->message);
    }
}

static void note_success(struct report *report, const struct verdict *verdict)
{
    char line[64];

    snprintf(line, sizeof(line), "sending %s works again", conf_signal_name(report->signal));
    report->declined = false;
    report->items_sent += verdict->items;
    report->status.windows_sent++;
    report->status.last_success_epoch_ns = clock_ns(CLOCK_REALTIME);
    report->status.failing = false;
    if (report->interrupted)
        tell(report, line);
    report->announced = 0;
    report->interrupted = false;
}

static void note_error(struct report *report, const struct verdict *verdict)
{
    report->status.last_error_epoch_ns = clock_ns(CLOCK_REALTIME);
    memcpy(report->status.last_error, verdict->message, sizeof(report->status.last_error));
}

void report_attempt(struct report *report, const struct verdict *verdict, uint32_t strikes, uint64_t now)
{
    struct delivery_status *status = &report->status;

    switch (verdict->outcome) {
    case OUTCOME_ACCEPTED:
        note_success(report, verdict);
        break;
    case OUTCOME_WARNED:
        note_success(report, verdict);
        if (is_news(report, topic_of(verdict), now))
            tell(report, verdict->message);
        break;
    case OUTCOME_DECLINED:
        report->declined = true;
        status->failing = false;
        break;
    case OUTCOME_UNREADABLE:
        status->windows_dropped++;
        note_error(report, verdict);
        if (may_say(report, topic_of(verdict), UNREADABLE_BURST, now))
            tell(report, verdict->message);
        break;
    case OUTCOME_REFUSED:
    case OUTCOME_DEFERRED:
    case OUTCOME_FAILED:
        status->windows_refused += verdict->outcome == OUTCOME_REFUSED;
        status->failed_attempts += verdict->outcome != OUTCOME_REFUSED;
        status->failing = status->failing || !strikes;
        note_error(report, verdict);
        if (!strikes)
            announce_failure(report, verdict, now);
        else if (strikes == STRIKES_TOLD && may_say(report, TOPIC_STRIKES, 1, now))
            tell(report, "the backend takes other windows but keeps putting one off; that one stays in the backlog");
        break;
    default:
        break;
    }
}

void report_headers(struct report *report, const char *failure, uint64_t now)
{
    if (strcmp(failure, report->headers_failure) == 0)
        return;
    snprintf(report->headers_failure, sizeof(report->headers_failure), "%s", failure);
    if (failure[0] && may_say(report, TOPIC_HEADERS, REPORT_BURST, now))
        tell(report, failure);
}

void report_notice(struct report *report, enum report_notice notice, const char *line, uint64_t now)
{
    if (is_news(report, notice, now))
        tell(report, line);
}
