/* The items of the setting `probe`. The agent, `check` and `list` all read them with this one parser. */
#pragma once

#include <stdint.h>

#include "base/slice.h"
#include "schema/profile_types.h"

enum {
    CONF_PROBES_MAX = 16,
    CONF_PROBE_NAME_MAX = 256,
};

enum conf_probe_kind {
    CONF_PROBE_PERF,       /* page-faults */
    CONF_PROBE_TRACEPOINT, /* trace:GROUP:EVENT, or trace:ID */
    CONF_PROBE_BREAKPOINT, /* mem:ADDRESS or mem:SYMBOL[@LIBRARY], then [/LENGTH][:rwx] */
    CONF_PROBE_NATIVE,     /* FUNCTION[@LIBRARY], which is short for mem:FUNCTION[@LIBRARY]:x */
    CONF_PROBE_JAVA,       /* CLASS.METHOD[DESCRIPTOR] */
    CONF_PROBE_KINDS,
};

/* As the kernel numbers them. */
enum conf_probe_access {
    CONF_PROBE_READ = 1,
    CONF_PROBE_WRITE = 2,
    CONF_PROBE_EXECUTE = 4,
};

struct conf_perf_event {
    const char *name;
    uint32_t type; /* these two as in struct perf_event_attr */
    uint64_t config;
};

/* Ends with a NULL name. */
extern const struct conf_perf_event conf_perf_events[];

/* Plain data. What a kind does not use is zero. */
struct conf_probe {
    enum conf_probe_kind kind;
    char name[CONF_PROBE_NAME_MAX];       /* as it was written, which names its profile */
    char scope[CONF_PROBE_NAME_MAX];      /* a tracepoint's group, the start of a library's name, or a dotted class */
    char symbol[CONF_PROBE_NAME_MAX];     /* a tracepoint's event, a native symbol, or a method */
    char descriptor[CONF_PROBE_NAME_MAX]; /* of a method, from its "(" on; "" for every overload */
    const struct conf_perf_event *event;
    uint64_t number; /* a tracepoint's id or a breakpoint's address, where there is no symbol */
    uint32_t length; /* of the data that a breakpoint watches */
    uint32_t access; /* bits of enum conf_probe_access */
};

/* Parses one item. Return: false, with the cause and the cure in @why. */
bool conf_parse_probe(struct slice text, struct conf_probe *probe, struct textbuf *why);

/* Checks items that are joined by '+'. */
bool conf_check_probes(struct slice list, struct textbuf *why);

/* Takes the next probe off @rest, which starts as slice_of(conf->probe.list). Return: false at the end. */
bool conf_next_probe(struct slice *rest, struct conf_probe *probe);

/* "perf", "tracepoint", "breakpoint", "native" or "java". */
const char *conf_probe_kind_name(enum conf_probe_kind kind);
