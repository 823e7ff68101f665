/* A pretended JVM with its ring file, the journal that drains it, and a store, all in conf_fixture's folder. */
#pragma once

#include "base/clock.h"
#include "lib/drain/journal.h"
#include "lib/otlp/delivery.h"
#include "lib/store/list.h"
#include "tests/unit/conf_fixture.h"

#define RUN_PERIOD (10 * NS_PER_MS)

struct run_fixture {
    struct ring_file *jvm; /* the agent's view; NULL once it is killed */
    char path[CONF_PATH_MAX];
    struct conf conf;
    struct journal journal;
    struct store_listing listing;
    struct window *window;
    struct buffer text;
};

extern struct run_fixture run;

#define RUN_TEST(name) cmocka_unit_test_setup_teardown(name, run_fixture_setup, run_fixture_teardown)
#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

int run_fixture_setup(void **state);
int run_fixture_teardown(void **state);

/* Publishes settings beside those of the fixture, which are service "shop" and the store "store". */
void run_configure(const char *options);

/* Moves the run's start back, before anything is sealed. */
void run_backdate(uint64_t ns);

/* Drops the JVM's lock, as its death does. */
void run_kill(void);

/* Each appends a name to the current generation. A NULL `holder` makes a stub. */
ring_ref run_text(const char *text);
ring_ref run_method(const char *holder, const char *method);
ring_ref run_frame(const char *holder, const char *method, ring_ref inlined_into);
ring_ref run_thread(const char *thread, uint32_t id);
ring_ref run_stack(const uint32_t *words, size_t count);

/* Writes `head`, which is `size` bytes with the record's own header first, then `rest`. Time 0 means now. */
void run_record(uint32_t ring, const void *head, size_t size, const void *rest, size_t rest_size);

/* A CPU sample of one period, in Shop.`method`. */
void run_sample(const char *method);

/* Seals with no ending, and returns the window as read back from the store. It lasts until the next is read. */
const struct window *run_seal(void);

/* The number of stored windows, and one of them. */
size_t run_windows(void);
const struct window *run_window(size_t index);

/* A stack as "root;...;leaf", or the lines that the exporter has said since last asked. Valid until either's next call.
 */
const char *run_stack_text(uint32_t id);
const char *run_said(void);

/* The sum of the last read window's values of one type. */
int64_t run_total(enum sample_type type);
