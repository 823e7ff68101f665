/* Deciding whether an event is recorded, and writing it. Context: any JVM thread, inside a safepoint too. */
#pragma once

#include "agent/sample/event_record.h"
#include "conf/conf.h"

/* Writes it, or counts it as left out of `group`. It never waits, and uses no heap. */
void event_write(enum conf_event_group group, const struct event *event);

#define EVENT_WRITE(group, ...) event_write(group, &(const struct event){__VA_ARGS__})

bool event_group_is_on(enum conf_event_group group);

/*
 * Whether to record one more occurrence, which lasted `duration`: its group is on, it reaches the threshold, the
 * throttle allows it, and samples still have room. One that is refused while its group is on is counted.
 */
bool event_admit(enum conf_event_group group, int64_t duration);

/* The same for one that is rare by nature and worth more, which the throttle does not apply to. */
bool event_admit_rare(enum conf_event_group group, int64_t duration);

/* Whether a few events can be written without crowding samples. */
bool event_has_room(void);

/* For the source. NULL turns every group off. */
void event_configure(const struct conf *conf);
void event_refill(uint64_t now);
