/*
 * The settings of the agent, the exporter and the command. To add one, add a field here and a row in conf/table.c.
 *
 * This code runs inside the JVM: it uses libc alone, ignores the locale, and never prints or exits. It may use the
 * heap, so none of it is for a signal handler.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/slice.h"
#include "schema/profile_types.h"

/* Sizes of text include the final NUL. */
enum {
    CONF_NAME_MAX = 256,
    CONF_PATH_MAX = 1024,
    CONF_URL_MAX = 512,
    CONF_ATTRIBUTES_MAX = 4096,
    CONF_HEADERS_MAX = 16384,
    CONF_TEXT_MAX = 16384,
    CONF_SETTINGS_MAX = 96,
};

/* Weakest first. */
enum conf_level {
    CONF_LEVEL_DEFAULT,
    CONF_LEVEL_FILE,
    CONF_LEVEL_OTEL,
    CONF_LEVEL_VARIABLE,
    CONF_LEVEL_OPTION,
    CONF_LEVEL_OVERRIDE,
};

enum conf_throttle_kind {
    CONF_THROTTLE_PERIOD, /* value: nanoseconds between samples */
    CONF_THROTTLE_RATE,   /* value: samples a second, for the whole process */
    CONF_THROTTLE_BYTES,  /* value: bytes between samples */
    CONF_THROTTLE_COUNT,  /* value: occurrences between samples */
};

struct conf_throttle {
    enum conf_throttle_kind kind;
    uint64_t value; /* never 0 */
};

enum conf_engine {
    CONF_ENGINE_AUTO,
    CONF_ENGINE_TIMER,
    CONF_ENGINE_PERF,
    CONF_ENGINE_ITIMER,
};

/* What has no setting stays 0. */
struct conf_sampler {
    bool enabled;
    struct conf_throttle throttle;
    enum conf_engine engine;
};

#define CONF_SAMPLER(id, name, ...) struct conf_sampler name;

enum conf_format {
    CONF_FORMAT_JFR = 1 << 0, /* always present */
    CONF_FORMAT_PPROF = 1 << 1,
};

enum conf_access {
    CONF_ACCESS_OWNER,
    CONF_ACCESS_GROUP, /* the group may read the store too */
};

enum conf_compression {
    CONF_COMPRESSION_GZIP,
    CONF_COMPRESSION_ZSTD,
    CONF_COMPRESSION_NONE,
};

enum conf_protocol {
    CONF_PROTOCOL_HTTP,
    CONF_PROTOCOL_GRPC,
    CONF_PROTOCOL_PARCA, /* pprof over gRPC; for profiles alone */
    CONF_PROTOCOL_COUNT,
};

enum conf_attach {
    CONF_ATTACH_NONE,
    CONF_ATTACH_JFR,
    CONF_ATTACH_PPROF,
    CONF_ATTACH_JVM, /* the chunks of jfr.events */
};

/* These numbers are stored in markers. */
enum conf_signal {
    CONF_PROFILES = 0,
    CONF_LOGS = 1,
    CONF_METRICS = 2,
    CONF_SIGNAL_COUNT,
};

/* In the order of the words of `events`. */
enum conf_event_group {
    CONF_EVENTS_GC,
    CONF_EVENTS_SAFEPOINT,
    CONF_EVENTS_CODECACHE,
    CONF_EVENTS_PROCESS,
    CONF_EVENTS_JVM,
    CONF_EVENTS_COMPILE,
    CONF_EVENTS_DEOPT,
    CONF_EVENTS_CLASS,
    CONF_EVENTS_THREAD,
    CONF_EVENT_GROUPS,
};

enum conf_group_switch {
    CONF_GROUP_AUTO, /* as `events` says */
    CONF_GROUP_ON,
    CONF_GROUP_OFF,
};

struct conf_origin {
    enum conf_level level;
    uint32_t detail; /* the line of the file, or which OTEL_* variable */
};

/* Plain data: copy it by assignment. It takes about 14 KiB, so keep it off small stacks. Unset text is "". */
struct conf {
    char config[CONF_PATH_MAX]; /* every path is absolute */
    bool enabled;
    char service_name[CONF_NAME_MAX];              /* "": the agent fills in the main class or jar */
    char resource_attributes[CONF_ATTRIBUTES_MAX]; /* read with conf_next_attribute() */
    uint64_t window_ns;
    uint64_t min_uptime_ns;
    uint64_t exit_timeout_ns;
    union {
        struct conf_sampler samplers[SAMPLE_PROBE];
        struct {
            SAMPLERS(CONF_SAMPLER, PROFILE_SKIP)
        };
    };
    struct {
        uint32_t listed; /* a bit for each group; see conf_event_group_is_on() */
        uint64_t slow_safepoint_ns;
        struct {
            enum conf_group_switch enabled;
            uint64_t threshold_ns;
            struct conf_throttle throttle; /* all zeros in a group that has none */
        } groups[CONF_EVENT_GROUPS];
    } events;
    struct {
        char keep[CONF_PATH_MAX]; /* read with conf_lists() */
    } jvm;
    struct {
        char events[CONF_PATH_MAX]; /* items joined by '+' */
        uint64_t min_free;
    } jfr;
    struct {
        bool enabled;
    } trace;
    struct {
        char packages[CONF_PATH_MAX]; /* items joined by '+' */
    } app;
    struct {
        char list[CONF_PATH_MAX]; /* read with conf_next_probe() */
        struct conf_throttle throttle;
    } probe;
    struct {
        bool enabled;
    } code;
    struct {
        uint64_t cpu_ppm; /* millionths: 1% is 10000 */
    } budget;
    struct {
        char dir[CONF_PATH_MAX];
        uint64_t size;
        uint64_t names; /* both generations together */
    } ring;
    struct {
        char dir[CONF_PATH_MAX]; /* by default "", until conf_resolve_store_dir() */
        uint32_t formats;        /* bits of enum conf_format */
        enum conf_access access;
    } store;
    struct {
        uint64_t age_ns;
        uint64_t size;
    } retention;
    struct {
        char endpoint[CONF_URL_MAX]; /* conf_signal_url() chooses between this and the signal's own */
        struct {
            bool enabled;
            char endpoint[CONF_URL_MAX];
            uint32_t protocol; /* 0 for the general one, else 1 + enum conf_protocol */
        } signals[CONF_SIGNAL_COUNT];
        enum conf_protocol protocol; /* conf_protocol_of() says which is in force */
        /* Hashes of the first server that each signal was given, which a change while running leaves alone. */
        uint64_t first_servers[CONF_SIGNAL_COUNT];
        char headers_file[CONF_PATH_MAX]; /* use this and the client's files through conf_load_credentials() */
        uint64_t timeout_ns;              /* 0: unlimited */
        char ca[CONF_PATH_MAX];
        char client_certificate[CONF_PATH_MAX];
        char client_key[CONF_PATH_MAX];
        enum conf_compression compression;
        enum conf_attach attach;
        bool thread_names;
    } otlp;

    struct conf_origin origins[CONF_SETTINGS_MAX]; /* by row of the table; see conf_level_of() */
    uint64_t file_stamp;                           /* see conf_file_changed() */
};

static inline bool conf_event_group_is_on(const struct conf *conf, enum conf_event_group group)
{
    const enum conf_group_switch enabled = conf->events.groups[group].enabled;

    return enabled == CONF_GROUP_AUTO ? conf->events.listed >> group & 1 : enabled == CONF_GROUP_ON;
}

/* Whether a name is among the items of a list. An item that ends in '*' stands for all names that start so. */
bool conf_lists(const char *list, const char *name, size_t length);

/* Errors. The strings last only for the call, and hold no secret and no control character. */
struct conf_error {
    const char *where;   /* a file's path, a variable's name or "agent options" */
    unsigned line;       /* 0 outside a file */
    const char *message; /* one whole line: place, cause and cure, with no "ringprof: " and no newline */
};

/* Wherever a reporter is taken, NULL drops the errors. */
struct conf_reporter {
    void (*report)(void *context, const struct conf_error *error);
    void *context;
};

/* The agent's reporter: prints five errors at most, and conf_printer_finish() then prints how many more there were. */
struct conf_printer {
    void (*print)(const char *line);
    unsigned count;
};
struct conf_reporter conf_printer_start(struct conf_printer *printer, void (*print)(const char *line));
void conf_printer_finish(const struct conf_printer *printer);

void conf_defaults(struct conf *conf);

/*
 * conf_load() - fill @conf from the defaults, the file, @environment (as `environ`) and the agent's @options.
 * Either may be NULL. @conf is always usable: a bad value leaves that of the next weaker level.
 * Return: the number of errors.
 */
unsigned conf_load(struct conf *conf, const char *options, char *const *environment,
                   const struct conf_reporter *reporter);

/* The same with the file at @path, whatever `config` says. */
unsigned conf_load_file(struct conf *conf, const char *path, const char *options, char *const *environment,
                        const struct conf_reporter *reporter);

/* Applies "key=value,..." on top of @conf, as CONF_LEVEL_OVERRIDE. Returns the number of errors. */
unsigned conf_override(struct conf *conf, const char *options, const struct conf_reporter *reporter);

/* The same for one setting, whose @value is taken whole: commas in it are not separators. */
unsigned conf_override_one(struct conf *conf, const char *key, const char *value, const struct conf_reporter *reporter);

/* Where the value of @key, such as "cpu.engine", came from. */
enum conf_level conf_level_of(const struct conf *conf, const char *key);

/* "default", "file", "otel", "variable", "option" or "override". */
const char *conf_level_name(enum conf_level level);

/*
 * conf_write() - write the settings and their levels, but no secret, as NUL-terminated text.
 * Return: its length, or -ENOSPC. CONF_TEXT_MAX bytes are always enough: if need be, settings that only the agent
 *         uses are left out.
 */
int conf_write(const struct conf *conf, char *text, size_t size);

/*
 * conf_read() - read what conf_write() of any release wrote. The text is distrusted, and ends at @length or a NUL.
 * What is unknown or damaged keeps its default.
 * Return: 0, or -EINVAL if it is not such text; @conf then holds the defaults.
 */
int conf_read(struct conf *conf, const char *text, size_t length);

/* Calls @changed (if not NULL) for each setting that differs, and returns how many do. Secrets are not compared. */
unsigned conf_compare(const struct conf *running, const struct conf *fresh,
                      void (*changed)(void *context, const char *key, bool needs_restart), void *context);

/* Copies from @running the settings that need a restart, so that @fresh tells what is really in force. */
void conf_keep_fixed(struct conf *fresh, const struct conf *running);

/* Part of that: a variable cannot change with the file, so the key in it must not follow the file to another server. */
void conf_keep_servers(struct conf *fresh, const struct conf *running);

/* Whether the file was changed, replaced, made or removed since conf_load() or the last call. Costs one stat(). */
bool conf_file_changed(struct conf *conf);

/*
 * conf_resolve_store_dir() - unless the user set store.dir, choose it: a real folder that is this user's alone.
 * Without @create nothing is made, and the choice is the one that @create would make.
 * Return: 0, or a negative errno after one error; store.dir is then "".
 */
int conf_resolve_store_dir(struct conf *conf, bool create, const struct conf_reporter *reporter);

/* "profiles", "logs" or "metrics". */
const char *conf_signal_name(enum conf_signal signal);

/* Writes the full URL to which a signal goes. False if it is turned off, or has no endpoint. */
enum {
    CONF_SIGNAL_URL_MAX = CONF_URL_MAX + 96,
};
bool conf_signal_url(const struct conf *conf, enum conf_signal signal, char url[CONF_SIGNAL_URL_MAX]);
bool conf_sends(const struct conf *conf, enum conf_signal signal);
bool conf_sends_any(const struct conf *conf);

enum conf_protocol conf_protocol_of(const struct conf *conf, enum conf_signal signal);

/* What follows the base URL, with its first slash. NULL if the protocol does not carry the signal. */
const char *conf_protocol_path(enum conf_protocol protocol, enum conf_signal signal);

/* One line to say that OpenTelemetry's file of configuration is named and does not apply; or NULL. */
const char *conf_unread_file_note(char *const *environment);

/* The parts of a URL that conf_check_url() accepts. The port and the path may be empty. */
struct conf_url {
    struct slice scheme, host, port, path;
};
struct conf_url conf_split_url(struct slice url);

/* Whether the URLs of two signals, on or off, have the same scheme, host and port. */
bool conf_share_origin(const struct conf *conf, enum conf_signal one, enum conf_signal other);

/* Gives @conf the timeout, authorities and compression of @signal, from its standard variables in @environment. */
void conf_adapt_to_signal(struct conf *conf, enum conf_signal signal, char *const *environment);

/* The resource attributes of all levels, decoded, each key once. service.name is not among them. */
struct conf_attribute {
    size_t cursor; /* start with 0 */
    char key[CONF_NAME_MAX];
    char value[CONF_PATH_MAX];
};
bool conf_next_attribute(const struct conf *conf, struct conf_attribute *attribute);

/* The OTLP headers: secret, and so no part of struct conf. */
struct conf_headers {
    size_t length;
    char lines[CONF_HEADERS_MAX]; /* "Name: value\0" for each; no line holds a control character */
};

enum {
    CONF_WITHHELD_MAX = 256,
};

struct conf_credentials {
    struct conf_headers headers;
    char certificate[CONF_PATH_MAX];
    char key[CONF_PATH_MAX];
    char withheld[CONF_WITHHELD_MAX]; /* one line on what was given for another server, with the cure; or "" */
    bool ahead;                       /* the file has endpoints that are not in force: prefer what was loaded before */
};

/*
 * conf_load_credentials() - read from the file and @environment what was given for the server that @signal goes to.
 * otlp.headers.file wins where two headers have one name. Call it again to pick up a rotated token.
 * Return: the number of errors in otlp.headers.file; those of otlp.headers are conf_load()'s to report.
 */
unsigned conf_load_credentials(struct conf_credentials *credentials, const struct conf *conf, enum conf_signal signal,
                               char *const *environment, const struct conf_reporter *reporter);

/* The same for the headers of profiles alone. */
unsigned conf_load_headers(struct conf_headers *headers, const struct conf *conf, char *const *environment,
                           const struct conf_reporter *reporter);

/* The line after @previous (NULL for the first), or NULL. */
const char *conf_next_header(const struct conf_headers *headers, const char *previous);
