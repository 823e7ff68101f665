/*
 * What the exporter reports about itself in the ring file's status section, for `ringprof status`.
 * Stored format: it only grows into its reserved space. It outlasts an exporter, so a successor's totals go on.
 */
#pragma once

#include "conf/conf.h"
#include "ring/file.h"

enum {
    STATUS_VERSION = 1,
    STATUS_TEXT_SIZE = 496,
};

/* The last thing that went wrong. It has one writer; use the functions below. */
struct status_failure {
    _Atomic uint64_t epoch_ns; /* 0 if nothing ever did */
    _Atomic uint32_t lasting;  /* 1 until the next success */
    uint32_t reserved;
    char text[STATUS_TEXT_SIZE];
};

struct status_store {
    _Atomic uint64_t windows_stored;
    _Atomic uint64_t unsent_dropped;   /* windows that retention removed before they were sent */
    _Atomic uint64_t attempted_window; /* its number, and how often exporters have tried to store it */
    _Atomic uint64_t attempts;
    uint64_t reserved[12];
    struct status_failure failure;
};

struct status_signal {
    _Atomic uint64_t items_sent; /* profiles, log records or metrics */
    _Atomic uint32_t windows_sent;
    _Atomic uint32_t windows_refused;
    _Atomic uint32_t failed_attempts;
    _Atomic uint32_t declined; /* 1 while the backend has no use for it */
};

struct status_delivery {
    _Atomic uint64_t backlog_windows; /* now waiting in the store */
    _Atomic uint64_t queued_windows;  /* now waiting in memory */
    _Atomic uint64_t windows_sent;
    _Atomic uint64_t windows_refused;
    _Atomic uint64_t bytes_sent;
    _Atomic uint64_t last_success_epoch_ns;
    _Atomic uint64_t windows_dropped; /* unreadable, or pushed out of memory */
    struct status_signal signals[CONF_SIGNAL_COUNT];
    struct status_failure failure;
};

struct exporter_status {
    _Atomic uint32_t version;        /* 0 until an exporter has started */
    _Atomic uint32_t reports_wanted; /* incremented by anyone, who then rings `exporter_bell` */
    _Atomic uint32_t reports_served; /* futex: the value of `reports_wanted` that this report answers */
    uint32_t reserved[29];
    struct status_store store;
    struct status_delivery delivery;
};

_Static_assert(offsetof(struct exporter_status, store) == 128, "stored format");
_Static_assert(offsetof(struct exporter_status, delivery) == 768, "stored format");
_Static_assert(sizeof(struct status_failure) == 512 && sizeof(struct exporter_status) == 1408, "stored format");

static inline struct exporter_status *exporter_status(const struct ring_file *file)
{
    return file->status;
}

/* `text` names cause and cure, and holds no secret. Return: whether all had been well until now. */
bool status_failure_set(struct status_failure *failure, const char *text);

/* Return: whether a failure had lasted until now. Its text stays. */
bool status_failure_clear(struct status_failure *failure);

/* Copies the text and ends it with a NUL. Make it printable before use. */
void status_failure_text(const struct status_failure *failure, char text[STATUS_TEXT_SIZE]);
