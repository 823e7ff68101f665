/*
 * The ring file, byte for byte. Agent, exporter and command all include this one description.
 *
 * A file left by a crash must open in every later release: numbers in the enums never change, and structures only
 * grow into their reserved space. The file is in host byte order and holds offsets, never pointers. A reader trusts
 * none of it. docs/formats.md describes the protocols.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "ring/counters.h"
#include "ring/records.h"

#define RING_MAGIC "RINGPROF"
#define RING_FILE_PREFIX "ringprof-"
#define RING_FILE_SUFFIX ".ring"

/* Starts the options of an attach by the command. Then come a file for the agent's messages, and any other options. */
#define RING_STANDBY_OPTION "standby="

enum {
    RING_LAYOUT_VERSION = 1,
    RING_RUN_ID_SIZE = 16,
    RING_MAX_RINGS = 256,
    RING_MAX_SECTIONS = 24,
    RING_TEXT_SIZE = 16384,
    RING_MESSAGE_SLOTS = 16,
    RING_MESSAGE_SIZE = 512,
    RING_REQUEST_SIZE = 2016,
    RING_STATUS_SIZE = 4096,
};

/* Bytes of the file that carry open-file-description locks. */
enum ring_lock {
    RING_LOCK_JVM = 0,
    RING_LOCK_DRAIN = 1,
    RING_LOCK_MAILBOX = 2,
    RING_LOCK_OVERRIDE = 3, /* held by the one command that may ask for an override */
};

enum ring_protocol {
    RING_PROTOCOL_IDENTITY = 0,
    RING_PROTOCOL_SEALING = 1,
    RING_PROTOCOL_NAMES = 2,
    RING_PROTOCOL_CONTROL = 3,
    RING_PROTOCOL_COUNT,
};
#define RING_PROTOCOL_VERSION 1

enum ring_section_id {
    RING_SECTION_STATE = 0,    /* struct ring_state */
    RING_SECTION_COUNTERS = 1, /* RING_MAX_COUNTERS of uint64_t */
    RING_SECTION_SEALS = 2,    /* struct ring_seals */
    RING_SECTION_SETTINGS = 3, /* struct ring_text: the settings in force, without secrets */
    RING_SECTION_RESOURCE = 4, /* struct ring_text: resource attributes, as key NUL value NUL */
    RING_SECTION_MESSAGES = 5, /* struct ring_messages */
    RING_SECTION_MAILBOX = 6,  /* struct ring_mailbox */
    RING_SECTION_STATUS = 7,   /* RING_STATUS_SIZE bytes in which the exporter reports on itself */
    RING_SECTION_CURSORS = 8,  /* a struct ring_cursors for each ring */
    RING_SECTION_NAMES = 9,    /* two halves, each a struct ring_generation and its names */
    RING_SECTION_DATA = 10,    /* the rings */
    RING_SECTION_COUNT,        /* of those that every file has; the rest may be missing */
    RING_SECTION_PROBES = 11,  /* struct ring_probes */
    RING_SECTIONS_KNOWN,
};

struct ring_section {
    uint64_t offset;
    uint64_t size;
};

/* At offset 0; complete before the file has a name, and never written again. */
struct ring_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size;
    uint64_t file_size;
    uint8_t run_id[RING_RUN_ID_SIZE];
    uint64_t start_time;     /* CLOCK_MONOTONIC ns, as all times in the file that do not say "epoch" */
    uint64_t start_epoch_ns; /* the same moment */
    uint32_t pid;            /* for display: it means nothing in another container */
    uint32_t ring_count;
    uint32_t ring_size;
    uint32_t generation_size;
    uint8_t protocol_versions[8];
    uint32_t section_count;
    uint32_t processors; /* that the JVM could use at its start; 0 if unknown */
    uint32_t reserved[10];
    struct ring_section sections[RING_MAX_SECTIONS];
};

enum ring_phase {
    RING_PHASE_RUNNING = 0,   /* with a free RING_LOCK_JVM: killed */
    RING_PHASE_EXITING = 1,   /* the agent writes no more, and waits for `exporter_done` until `exit_deadline` */
    RING_PHASE_DISCARDED = 2, /* ended before min.uptime, or never profiled: store and send nothing */
    RING_PHASE_CRASHED = 3,   /* a fatal signal, `end_detail`, reached the JVM's error handler */
};

/* Set in `end_detail`, of an exit or a crash, when the JVM ended itself for lack of memory. */
#define RING_END_OUT_OF_MEMORY 0x10000U
#define RING_OUT_OF_MEMORY_STATUS 3 /* with which HotSpot exits then */

struct ring_state {
    /* Written by the agent. */
    _Atomic uint32_t phase;
    _Atomic uint32_t end_detail;
    _Atomic uint64_t exit_deadline;
    _Atomic uint64_t heartbeat;     /* the last time that the JVM was known to be alive; renewed each second */
    _Atomic int64_t epoch_offset;   /* CLOCK_REALTIME less CLOCK_MONOTONIC at the heartbeat */
    _Atomic uint64_t cpu_period_ns; /* in force now; 0 while the source is off */
    _Atomic uint64_t wall_period_ns;
    _Atomic uint32_t generation;              /* the one that new names go to, from 1 */
    _Atomic uint32_t engine;                  /* enum ring_engine */
    _Atomic uint32_t tables_wanted;           /* grows when a generation's list of mappings does */
    _Atomic uint32_t bridge_running;          /* see ring/bridge.h; 1 while the JVM's own recorder records for us */
    _Atomic uint32_t bridge_alone;            /* 1 while its repository holds nothing of the user's */
    _Atomic uint32_t bridge_finished;         /* the chunks up to this number are closed */
    _Atomic uint32_t bridge_rotations_served; /* futex */
    _Atomic uint32_t starting;                /* 1 until sampling starts; a JVM that dies before then is as DISCARDED */
    _Atomic uint32_t sources;                 /* bits of enum ring_source */
    _Atomic uint32_t deadlocked_threads;
    _Atomic uint32_t window_stretch; /* a window lasts this many times `window`; 0 counts as 1 */
    uint32_t reserved_agent[8];
    _Atomic uint32_t resident_kib; /* of the agent's tables; measured only while metrics are sent */

    /* Written by the exporter. */
    _Atomic uint32_t exporter_done; /* futex: 1 once the last window is stored, and sent or given up */
    _Atomic uint32_t exporter_pid;
    _Atomic uint32_t seals_served; /* futex: the value of `seals_wanted` that the last stored window answered */
    _Atomic uint32_t tables_built; /* grows when an unwind table appears */
    _Atomic uint32_t bridge_rotations_wanted; /* incremented to ask that the open chunk be closed */
    _Atomic uint32_t bridge_taken;            /* the value of `bridge_finished` that was last acted on */
    uint32_t reserved_exporter[26];

    /* Written by anyone. Each bell is a futex that is incremented to wake its owner. */
    _Atomic uint32_t exporter_bell;
    _Atomic uint32_t agent_bell;
    _Atomic uint32_t seals_wanted; /* incremented to ask that the open window be sealed now */
    _Atomic uint32_t bridge_bell;
    uint32_t reserved_shared[60];
};

/* The sources that are at work and have no period to tell it by. */
enum ring_source {
    RING_SOURCE_ALLOC = 1,
    RING_SOURCE_LIVE = 2,
    RING_SOURCE_LOCK = 4,
    RING_SOURCE_ALLOC_UNAVAILABLE = 8, /* wanted, but the JDK is too old or another agent has the heap sampler */
    RING_SOURCE_EXCEPTIONS = 16,
    RING_SOURCE_NATIVE = 32,
    RING_SOURCE_BLAME = 64,
};

enum ring_engine {
    RING_ENGINE_NONE = 0,
    RING_ENGINE_TIMER = 1,
    RING_ENGINE_ITIMER = 2,
    RING_ENGINE_PERF = 3,
};

/* All that decides a window's content, so that a successor can store it again identically. */
struct ring_seal {
    uint64_t number; /* from 1; seal 0 is the start of the run */
    uint64_t end_time;
    uint64_t end_epoch_ns; /* with `end_time`, turns the records' times into epoch times */
    uint64_t start_epoch_ns;
    uint64_t cpu_period_ns;
    uint64_t wall_period_ns;
    uint32_t ending; /* 0, or the exporter's code for how the JVM ended, in the run's last window */
    uint32_t ending_detail;
    uint64_t reserved[9];
    uint64_t counters[RING_MAX_COUNTERS];
    uint64_t heads[RING_MAX_RINGS];
};

/* Written by the holder of RING_LOCK_DRAIN. Seal n is in slot n % 2. */
struct ring_seals {
    _Atomic uint64_t published;
    _Atomic uint64_t stored;
    uint64_t reserved[6];
    struct ring_seal slots[2];
};

/* Edition n is in copy n % 2, so that a writer killed halfway leaves the edition before it whole. */
struct ring_text {
    _Atomic uint32_t edition;
    uint32_t lengths[2];
    uint32_t reserved;
    char copies[2][RING_TEXT_SIZE];
};

/* Lines that the exporter, which has no stderr, asks the agent to print. */
struct ring_messages {
    _Atomic uint32_t posted;
    _Atomic uint32_t printed;
    uint32_t reserved[14];
    char slots[RING_MESSAGE_SLOTS][RING_MESSAGE_SIZE];
};

/* A reply of -EINPROGRESS means: ask again in a moment. */
enum ring_request_kind {
    RING_REQUEST_OVERRIDE = 1, /* apply the agent options in `text` for `duration_ns`; empty text ends an override */
    /* Try the probe in `text`. The result is 0, -ENOENT if it would wait, or another errno; the text says why. */
    RING_REQUEST_TRY_PROBE = 2,

    /* Once the settings have taken effect: for each source that cannot work, its names, a tab, why, and a newline. */
    RING_REQUEST_OBSTACLES = 3,

    /*
     * For each loaded Java method that matches, in order, its name, a tab, why it cannot be probed (if so), and a
     * newline. `text` is the number of lines read so far, a space and the pattern. An empty reply is the end.
     */
    RING_REQUEST_JAVA_METHODS = 4,

    /*
     * For each JFR event, its name, a tab, why it must stay off (if so), and a newline. `text` is the offset to go on
     * from, in decimal, and an empty reply is the end. -ENODEV: there is no Flight Recorder.
     */
    RING_REQUEST_JFR_EVENTS = 5,

    /* The lines that the agent has printed since the override began, or since the last such request. */
    RING_REQUEST_NOTES = 6,
};

enum {
    RING_MOST_JAVA_METHODS = 1001, /* in all replies together: one more than the command shows */
};

struct ring_letter {
    _Atomic uint32_t sequence; /* written last; a reply repeats its request's */
    uint32_t kind;
    int32_t result; /* in a reply: 0 or a negative errno */
    uint32_t reserved[3];
    uint64_t duration_ns;
    char text[RING_REQUEST_SIZE];
};

/* The holder of RING_LOCK_MAILBOX writes the request, the agent the reply. */
struct ring_mailbox {
    struct ring_letter request;
    struct ring_letter reply;
};

/* Positions count bytes since the start of the run. All of [tail, head) is whole records. */
struct ring_cursors {
    _Atomic uint64_t head; /* written by the writer that holds `claim` */
    _Atomic uint32_t claim;
    uint32_t reserved_writer[29];
    _Atomic uint64_t tail; /* written by the holder of RING_LOCK_DRAIN */
    uint32_t reserved_reader[30];
};

/* Heads a half of the names section. Generation n is in half n % 2. A name's reference is its offset from here. */
struct ring_generation {
    _Atomic uint32_t number;
    _Atomic uint32_t used;
    _Atomic uint32_t last_mapping; /* head of the list through ring_name_mapping.previous */
    uint32_t reserved[13];
};

_Static_assert(sizeof(struct ring_header) == 512 && offsetof(struct ring_header, sections) == 128, "stored format");
_Static_assert(offsetof(struct ring_state, exporter_done) == 128, "stored format");
_Static_assert(offsetof(struct ring_state, exporter_bell) == 256 && sizeof(struct ring_state) == 512, "stored format");
_Static_assert(offsetof(struct ring_seal, counters) == 128 && sizeof(struct ring_seal) == 3200, "stored format");
_Static_assert(offsetof(struct ring_seals, slots) == 64, "stored format");
_Static_assert(offsetof(struct ring_text, copies) == 16, "stored format");
_Static_assert(offsetof(struct ring_messages, slots) == 64, "stored format");
_Static_assert(sizeof(struct ring_letter) == 2048, "stored format");
_Static_assert(offsetof(struct ring_cursors, tail) == 128 && sizeof(struct ring_cursors) == 256, "stored format");
_Static_assert(sizeof(struct ring_generation) == 64, "stored format");
