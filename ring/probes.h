/* The ring file's optional section on probes: each one's state, and the symbols that the agent asks the exporter for.
 */
#pragma once

#include "ring/file.h"

enum {
    RING_MAX_PROBES = 16,
    RING_PROBE_NAME_SIZE = 256,
    RING_PROBE_DETAIL_SIZE = 480,
    RING_LOOKUP_LIBRARIES_SIZE = 7168,
};

enum ring_probe_state {
    RING_PROBE_UNUSED = 0,
    RING_PROBE_ARMING = 1,  /* for a moment, until it is one of the others */
    RING_PROBE_WAITING = 2, /* for its class or library */
    RING_PROBE_ACTIVE = 3,
    RING_PROBE_REFUSED = 4,
};

struct ring_probe_status {
    uint32_t state;
    uint32_t kind; /* enum conf_probe_kind */
    char name[RING_PROBE_NAME_SIZE];
    char detail[RING_PROBE_DETAIL_SIZE]; /* why it waits or is refused, with the cure; else where it is, or "" */
};

struct ring_probe {
    _Atomic uint32_t edition; /* odd while `status` changes */
    uint32_t reserved;
    _Atomic uint64_t samples; /* since it was set */
    _Atomic uint64_t count;   /* their weight */
    struct ring_probe_status status;
};

enum ring_lookup_result {
    RING_LOOKUP_MISSING = 0,
    RING_LOOKUP_FOUND = 1,
    RING_LOOKUP_ASK_LOADER = 2, /* an IFUNC, or one of several versions, exported under the name in `text` */
    RING_LOOKUP_AMBIGUOUS = 3,  /* `text` lists what it could mean */
};

/* The agent writes a question only while `answered` equals `asked`, and the exporter an answer only while it does not.
 */
struct ring_lookup {
    _Atomic uint32_t asked;
    uint32_t wants_data; /* a variable, rather than a function */
    uint32_t libraries_size;
    uint32_t reserved;
    char symbol[RING_PROBE_NAME_SIZE];
    uint32_t libraries[RING_LOOKUP_LIBRARIES_SIZE / 4]; /* a run of struct ring_name_mapping, in the loader's order */

    _Atomic uint32_t answered; /* futex */
    uint32_t result;
    uint64_t address; /* in the process */
    uint64_t bias;    /* of the library that has it */
    char text[RING_PROBE_NAME_SIZE];
};

struct ring_probes {
    struct ring_probe probes[RING_MAX_PROBES];
    struct ring_lookup lookup;
};

_Static_assert(sizeof(struct ring_probe) == 768 && sizeof(struct ring_lookup) == 7720, "stored format");

/* For the agent, one thread at a time. */
void ring_probe_publish(struct ring_probe *probe, const struct ring_probe_status *status);

struct ring_probe_report {
    struct ring_probe_status status; /* both texts end in a NUL, but may hold any other byte */
    uint64_t samples;
    uint64_t count;
};

/* Copies the probes that are set. Return: how many; 0 for a file that has no such section. */
size_t ring_probes_read(const struct ring_file *file, struct ring_probe_report reports[RING_MAX_PROBES]);

/* "arming", "waiting", "active" or "refused". */
const char *ring_probe_state_name(uint32_t state);
