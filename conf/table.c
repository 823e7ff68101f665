/* After changing a row, `UPDATE_DOCS=1 build/tests/test_conf_docs` rewrites conf/ringprof.conf and docs/settings.md. */
#include "conf/table.h"

#include <limits.h>
#include <string.h>

#include "conf/probe.h"

#define FIELD(name) .offset = offsetof(struct conf, name), .size = sizeof(((struct conf *)0)->name)
#define OTLP(name) .otel = {"OTEL_EXPORTER_OTLP_" name, "OTEL_EXPORTER_OTLP_PROFILES_" name}
#define SIGNAL_SWITCH(signal) \
    CONF_SWITCH, FIELD(otlp.signals[CONF_##signal].enabled), .initial = "true", .otel = {"OTEL_" #signal "_EXPORTER"}
#define SIGNAL_URL(signal) \
    CONF_URL, FIELD(otlp.signals[CONF_##signal].endpoint), .otel = {"OTEL_EXPORTER_OTLP_" #signal "_ENDPOINT"}

#define SIGNAL_PROTOCOL(signal)                                                                                      \
    CONF_CHOICE, FIELD(otlp.signals[CONF_##signal].protocol), .initial = "auto", .words = "auto http/protobuf grpc", \
                                                              .otel = {"OTEL_EXPORTER_OTLP_" #signal "_PROTOCOL"}

#define SAMPLER_SETTING(type, member, kind, ...) {#type "." #member, CONF_##kind, FIELD(type.member), __VA_ARGS__},

#define GROUP_SWITCH(group) \
    CONF_CHOICE, FIELD(events.groups[CONF_EVENTS_##group].enabled), .initial = "auto", .words = "auto true false"
#define GROUP_THRESHOLD(group) \
    CONF_DURATION, FIELD(events.groups[CONF_EVENTS_##group].threshold_ns), .initial = "0", .max = MINUTE
#define GROUP_THROTTLE(group)                                                                     \
    CONF_PERIOD_OR_RATE, FIELD(events.groups[CONF_EVENTS_##group].throttle), .initial = "1000/s", \
                                                                             .min = 100 * MICROSECOND, .max = MINUTE

#define MICROSECOND 1000ULL
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define DAY (1440 * MINUTE)
#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

const struct conf_setting conf_settings[] = {
    {"config", CONF_PATH, FIELD(config), .initial = "/etc/ringprof/ringprof.conf", .needs_restart = true,
     .help = "The file of settings. The default one may be missing."},
    {"enabled", CONF_SWITCH, FIELD(enabled), .initial = "true", .otel = {"OTEL_SDK_DISABLED"},
     .help = "The off switch for everything."},
    {"service.name", CONF_TEXT, FIELD(service_name), .unset = "the main class or jar", .otel = {"OTEL_SERVICE_NAME"},
     .needs_restart = true, .help = "The name under which profiles are stored and sent."},
    {"resource.attributes", CONF_ATTRIBUTES, FIELD(resource_attributes), .otel = {"OTEL_RESOURCE_ATTRIBUTES"},
     .needs_restart = true, .agent_only = true,
     .help = "Attributes of every profile. Those of all sources are merged."},
    {"window", CONF_DURATION, FIELD(window_ns), .initial = "15s", .min = SECOND, .max = 10 * MINUTE,
     .help =
         "How much time each stored and sent profile covers. Unless it is set, a tight budget can stretch it to 60s."},
    {"min.uptime", CONF_DURATION, FIELD(min_uptime_ns), .initial = "1s", .max = 60 * MINUTE, .needs_restart = true,
     .help = "A JVM that exits normally before this stores and sends nothing."},
    {"exit.timeout", CONF_DURATION, FIELD(exit_timeout_ns), .initial = "2s", .max = 10 * MINUTE,
     .help = "The longest that the last window may delay the JVM's exit."},

    SAMPLERS(PROFILE_SKIP, SAMPLER_SETTING) /* from schema/profile_types.h */
    {"trace.enabled", CONF_SWITCH, FIELD(trace.enabled), .initial = "true",
     .help = "Give samples the ids of the OpenTelemetry span that is current. It needs ringprof-otel.jar."},
    {"app.packages", CONF_LIST, FIELD(app.packages), .guesses = "app packages app.package", .agent_only = true,
     .unset = "all but the JDK and well-known frameworks",
     .help = "The packages or classes that are the application's own, for `explain`, `--app` and the page."},
    {"code.enabled", CONF_SWITCH, FIELD(code.enabled), .initial = "false",
     .help = "Keep the hottest machine code in the store, for `ringprof asm`. It holds addresses and constants."},
    {"budget.cpu", CONF_SHARE, FIELD(budget.cpu_ppm), .initial = "1%", .min = 10, .max = 1000000,
     .help = "The ceiling on agent plus exporter, as a share of the CPUs that the process may use."},

    {"events", CONF_SET, FIELD(events.listed), .initial = "gc+safepoint+codecache+process+jvm",
     .words = "gc safepoint codecache process jvm compile deopt class thread",
     .help = "The groups of JVM events to record. A group's own `enabled` wins, unless it is auto."},
    {"gc.enabled", GROUP_SWITCH(GC), .help = "Record collections, their pauses and the heap."},
    {"gc.throttle", GROUP_THROTTLE(GC), .help = "The most collections and pauses to record."},
    {"safepoint.enabled", GROUP_SWITCH(SAFEPOINT), .help = "Record safepoints and their operations."},
    {"safepoint.threshold", GROUP_THRESHOLD(SAFEPOINT), .help = "Leave out safepoints whose whole pause is shorter."},
    {"safepoint.throttle", GROUP_THROTTLE(SAFEPOINT), .help = "The most safepoints to record, slow ones aside."},
    {"safepoint.slow", CONF_DURATION, FIELD(events.slow_safepoint_ns), .initial = "20ms", .min = MILLISECOND,
     .max = MINUTE, .help = "From here on a pause is marked as slow, and names the thread that held it up."},
    {"codecache.enabled", GROUP_SWITCH(CODECACHE), .help = "Record how full the code cache is."},
    {"process.enabled", GROUP_SWITCH(PROCESS), .help = "Record CPU load, memory, threads and the cgroup's limits."},
    {"jvm.enabled", GROUP_SWITCH(JVM), .help = "Record the JVM's version, arguments, flags and agents."},
    {"jvm.keep", CONF_LIST, FIELD(jvm.keep), .guesses = "keep secrets jvm.arguments jvm.properties",
     .help = "Names of properties, flags, options and agents whose values may be recorded. A last * matches any end."},
    {"compile.enabled", GROUP_SWITCH(COMPILE), .help = "Record compilations."},
    {"compile.threshold", GROUP_THRESHOLD(COMPILE), .help = "Leave out shorter compilations."},
    {"compile.throttle", GROUP_THROTTLE(COMPILE), .help = "The most compilations to record."},
    {"deopt.enabled", GROUP_SWITCH(DEOPT), .help = "Record deoptimizations."},
    {"deopt.throttle", GROUP_THROTTLE(DEOPT), .help = "The most deoptimizations to record."},
    {"class.enabled", GROUP_SWITCH(CLASS), .help = "Record classes being loaded, unloaded and redefined."},
    {"class.throttle", GROUP_THROTTLE(CLASS), .help = "The most of those to record."},
    {"thread.enabled", GROUP_SWITCH(THREAD), .help = "Record the starts and ends of threads."},
    {"thread.throttle", GROUP_THROTTLE(THREAD), .help = "The most starts and ends to record."},

    {"jfr.events", CONF_LIST, FIELD(jfr.events),
     .help = "Events for the JVM's own recorder: names, patterns, default, profile or a .jfc file."},
    {"jfr.min.free", CONF_SIZE, FIELD(jfr.min_free), .initial = "128MiB", .min = 16 * MIB, .max = 1048576 * GIB,
     .help = "That recorder is stopped while the disk of its repository has less room than this."},

    {"probe", CONF_LIST, FIELD(probe.list), .guesses = "probes event probe.events", .agent_only = true,
     .check = conf_check_probes,
     .help = "Perf events, tracepoints, breakpoints, native functions and Java methods to count by stack."},
    {"probe.throttle", CONF_COUNT_OR_RATE, FIELD(probe.throttle), .guesses = "probe.interval probe.period probe.rate",
     .initial = "1000/s", .min = 1, .max = 1000000000000, .agent_only = true,
     .help = "For each probe, a rate for the whole process, or the occurrences between samples."},

    {"ring.dir", CONF_PATH, FIELD(ring.dir), .initial = "/dev/shm", .needs_restart = true,
     .help = "Where ring files live; best on a tmpfs."},
    {"ring.size", CONF_SIZE, FIELD(ring.size), .initial = "4MiB", .min = 64 * KIB, .max = GIB, .needs_restart = true,
     .help = "The room for samples, all rings together."},
    {"ring.names", CONF_SIZE, FIELD(ring.names), .initial = "2MiB", .min = 64 * KIB, .max = 256 * MIB,
     .needs_restart = true, .help = "The room for names of methods and threads, both generations together."},

    {"store.dir", CONF_PATH, FIELD(store.dir), .guesses = "dir file output store.path",
     .unset = "/var/lib/ringprof/UID if it can be made, else ringprof-UID in the temporary folder",
     .needs_restart = true, .help = "Where windows are stored. One user's JVMs may share it."},
    {"store.formats", CONF_SET, FIELD(store.formats), .initial = "jfr+pprof", .words = "jfr pprof",
     .min = CONF_FORMAT_JFR, .help = "The files written for each window."},
    {"store.access", CONF_CHOICE, FIELD(store.access), .initial = "owner", .words = "owner group",
     .needs_restart = true, .help = "Who may read new files and folders of the store."},
    {"retention.age", CONF_DURATION, FIELD(retention.age_ns), .initial = "7d", .min = SECOND, .max = 3650 * DAY,
     .help = "Older windows are deleted, those of earlier runs too."},
    {"retention.size", CONF_SIZE, FIELD(retention.size), .initial = "256MiB", .min = KIB, .max = 16384 * GIB,
     .help = "The ceiling on the store, which thins old windows to fit. Unless set, it is lower on a small disk."},

    {"otlp.endpoint", CONF_URL, FIELD(otlp.endpoint), .guesses = "url otlp.url otlp.server",
     .otel = {"OTEL_EXPORTER_OTLP_ENDPOINT"},
     .help = "The base URL of an OTLP receiver. With no endpoint, nothing is sent."},
    {"otlp.protocol", CONF_CHOICE, FIELD(otlp.protocol), .initial = "http/protobuf",
     .words = "http/protobuf grpc parca", .otel = {"OTEL_EXPORTER_OTLP_PROTOCOL"},
     .help = "OTLP over HTTP or over gRPC; or Parca's own door, for profiles alone."},
    {"otlp.profiles.enabled", SIGNAL_SWITCH(PROFILES), .help = "Send profiles."},
    {"otlp.profiles.endpoint", SIGNAL_URL(PROFILES), .help = "The full URL for profiles; nothing is appended."},
    {"otlp.profiles.protocol", SIGNAL_PROTOCOL(PROFILES),
     .help = "The protocol for profiles, in place of otlp.protocol."},
    {"otlp.logs.enabled", SIGNAL_SWITCH(LOGS),
     .help = "Send collections, slow safepoints, a full code cache, losses and the JVM's end as logs."},
    {"otlp.logs.endpoint", SIGNAL_URL(LOGS), .help = "The full URL for logs; nothing is appended."},
    {"otlp.logs.protocol", SIGNAL_PROTOCOL(LOGS), .help = "The protocol for logs, in place of otlp.protocol."},
    {"otlp.logs.headers", CONF_SECRET, .otel = {"OTEL_EXPORTER_OTLP_LOGS_HEADERS"},
     .help = "Headers for logs, in place of otlp.headers. Secret: never an agent option."},
    {"otlp.metrics.enabled", SIGNAL_SWITCH(METRICS), .help = "Send ringprof's own health as metrics."},
    {"otlp.metrics.endpoint", SIGNAL_URL(METRICS), .help = "The full URL for metrics; nothing is appended."},
    {"otlp.metrics.protocol", SIGNAL_PROTOCOL(METRICS), .help = "The protocol for metrics, in place of otlp.protocol."},
    {"otlp.metrics.headers", CONF_SECRET, .otel = {"OTEL_EXPORTER_OTLP_METRICS_HEADERS"},
     .help = "Headers for metrics, in place of otlp.headers. Secret: never an agent option."},
    {"otlp.headers", CONF_SECRET, OTLP("HEADERS"),
     .help = "Headers for the server that takes the profiles. Secret: never an agent option."},
    {"otlp.headers.file", CONF_PATH, FIELD(otlp.headers_file), .credential = true,
     .help = "A file of more headers, one on each line."},
    {"otlp.timeout", CONF_DURATION, FIELD(otlp.timeout_ns), .initial = "10s", .max = 30 * DAY, OTLP("TIMEOUT"),
     .help = "The longest that one request may take; 0 is no limit."},
    {"otlp.ca", CONF_PATH, FIELD(otlp.ca), .unset = "the system's", OTLP("CERTIFICATE"),
     .help = "A PEM file of the authorities to trust."},
    {"otlp.client.certificate", CONF_PATH, FIELD(otlp.client_certificate), OTLP("CLIENT_CERTIFICATE"),
     .credential = true, .help = "A PEM file of the client's certificate chain, for mutual TLS."},
    {"otlp.client.key", CONF_PATH, FIELD(otlp.client_key), OTLP("CLIENT_KEY"), .credential = true,
     .help = "A PEM file of that certificate's private key."},
    {"otlp.compression", CONF_CHOICE, FIELD(otlp.compression), .initial = "gzip", .words = "gzip zstd none",
     OTLP("COMPRESSION"), .help = "How requests are compressed. The Collector takes zstd; Pyroscope does not."},
    {"otlp.attach", CONF_CHOICE, FIELD(otlp.attach), .initial = "none", .words = "none jfr pprof jvm",
     .help = "What to send as the profile's original payload: the window, or the chunks of jfr.events."},
    {"otlp.thread.names", CONF_SWITCH, FIELD(otlp.thread_names), .initial = "false",
     .help = "Send each sample's thread name. Pyroscope makes a series of each."},
};

const size_t conf_setting_count = sizeof(conf_settings) / sizeof(conf_settings[0]);

_Static_assert(sizeof(conf_settings) / sizeof(conf_settings[0]) <= CONF_SETTINGS_MAX, "raise CONF_SETTINGS_MAX");

const struct conf_setting *conf_find(struct slice key)
{
    for (size_t i = 0; i < conf_setting_count; i++)
        if (slice_is(key, conf_settings[i].key))
            return &conf_settings[i];
    return NULL;
}

/* In half slips, so that a key with a part left out ranks just behind an equally misspelt whole one. */
static unsigned distance_to(struct slice typed, const char *key)
{
    unsigned best = 2 * slice_distance(typed, key);
    struct slice start = slice_of(key);

    for (const char *dot = strchr(key, '.'); dot; dot = strchr(dot + 1, '.')) {
        unsigned to_tail = (2 * slice_distance(typed, dot + 1)) + 3;

        best = to_tail < best ? to_tail : best;
    }
    if (typed.length >= 3 && typed.length < start.length && best > 3) {
        start.length = typed.length;
        best = slice_equals(typed, start) ? 3 : best;
    }
    return best;
}

const struct conf_setting *conf_nearest(struct slice key)
{
    const struct conf_setting *nearest = conf_settings;
    unsigned least = UINT_MAX;

    for (size_t i = 0; i < conf_setting_count; i++) {
        unsigned distance = distance_to(key, conf_settings[i].key);

        if (conf_settings[i].guesses && slice_word_index(key, conf_settings[i].guesses) >= 0)
            return &conf_settings[i];
        if (distance < least) {
            least = distance;
            nearest = &conf_settings[i];
        }
    }
    return nearest;
}

void conf_variable_name(const struct conf_setting *setting, struct textbuf *out)
{
    textbuf_format(out, "RINGPROF_");
    for (const char *c = setting->key; *c; c++)
        textbuf_add_char(out, (char)(ascii_is_letter(*c) ? *c - 'a' + 'A' : '_'));
}

enum conf_level conf_level_of(const struct conf *conf, const char *key)
{
    const struct conf_setting *setting = conf_find(slice_of(key));

    return setting ? conf->origins[conf_row(setting)].level : CONF_LEVEL_DEFAULT;
}
