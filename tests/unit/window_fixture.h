/* Windows for tests, and a way to compare them. */
#pragma once

#include "lib/window/window.h"

#define FIXTURE_START 1772366400000000000
#define FIXTURE_MS ((int64_t)1000000)

/* Event types with every kind of field. */
extern const struct event_catalog fixture_catalog;

/* An empty window of 15 s, with periods of 10 and 100 ms. */
struct window *fixture_empty_window(void);

/* A stack of interpreted frames, from "pkg/Root.main;pkg/Leaf.run". */
uint32_t fixture_stack(struct window *window, const char *frames);

/* A few of everything, as kept in tests/fuzz/jfr_reader/version1.jfr. */
struct window *fixture_example_window(void);

/* A rounded window of awkward names and numbers, the same for the same seed. */
struct window *fixture_random_window(unsigned seed);

/* Fails the test unless the two hold the same things, whatever ids they use. */
void assert_same_window(const struct window *expected, const struct window *actual);

/* With no class in `frames`, they are a compiler thread's and have no stack. */
void fixture_add_samples(struct window *window, enum sample_type type, enum thread_state state, const char *frames,
                         int64_t value, int count);

/* At the window's start, with 0 in all other fields. */
void fixture_add_event(struct window *window, enum event_type_id id, int64_t duration, const char *field,
                       int64_t number);
