/* The probes that the kernel counts: perf events, tracepoints, breakpoints and native functions. */
#include <string.h>
#include <unistd.h>

#include "agent/base/guard/guard.h"
#include "agent/base/own_code.h"
#include "agent/base/say.h"
#include "agent/sources/probe/common/probe.h"
#include "agent/sources/probe/kernel/first_call.h"
#include "agent/sources/probe/kernel/hit.h"
#include "agent/sources/probe/kernel/symbol.h"
#include "agent/sources/probe/kernel/watch.h"
#include "base/clock.h"

#define LONGEST_START_NS NS_PER_S
#define REMARK_NS (5 * NS_PER_S)
#define STALE_TRY_NS (2 * NS_PER_S)

enum {
    /* A throttle's range is 26 doublings of its unit, and cycles need more than that above 1. */
    PMU_UNIT = 4096,
};

struct counted {
    struct symbol_search search;
    bool said_too_hot;
    uint64_t libraries; /* their digest as of the last look for the symbol */
    int anchor; /* plus one: a tracepoint's last event is slow to close, and no application thread is to do that */
};

static const char too_hot[] =
    "it is hit too often to be counted within budget.cpu, so samples under [too hot to count] "
    "stand for more than they weigh; probe something rarer, or raise budget.cpu";

static struct counted table[CONF_PROBES_MAX];
static uint32_t searching; /* a bit for each probe */

static bool has_symbol(const struct conf_probe *spec)
{
    return spec->access && !spec->number;
}

static enum ring_probe_state refuse_for_signal(const struct watcher *watcher, struct textbuf *why)
{
    textbuf_format(why, "a library in the process has taken %s, which its samples need; do without that library",
                   watcher->event.deferred ? "SIGTRAP" : "both SIGURG and SIGWINCH");
    if (watcher->event.deferred)
        textbuf_format(why, ", or load it before the probe is first set");
    return RING_PROBE_REFUSED;
}

/* No handler could disable a breakpoint before it reached that. */
static bool is_part_of_sampling(const struct conf_probe *spec, struct textbuf *why)
{
    if (!is_own_code(spec->number) && strcmp(spec->symbol, "__restore_rt") != 0)
        return false;
    textbuf_format(why, "taking a sample runs that very code; probe something else");
    return true;
}

static void stop(struct probe *probe)
{
    struct counted *counted = &table[probe->index];

    if (watchers_at_work() >> probe->index & 1)
        watcher_stop(&watchers[probe->index]);
    if (counted->anchor && perf_id(counted->anchor - 1))
        close(counted->anchor - 1);
    counted->anchor = 0;
}

static enum ring_probe_state start(struct probe *probe, struct textbuf *why)
{
    struct counted *counted = &table[probe->index];
    struct watcher *watcher = &watchers[probe->index];
    const int fd = kernel_event_prepare(&probe->spec, counted->search.address, &watcher->event, why);
    uint64_t trap_ns = 0;

    if (fd < 0)
        return RING_PROBE_REFUSED;
    if (watcher->event.type == PERF_TYPE_TRACEPOINT)
        counted->anchor = fd + 1;
    else
        close(fd);
    watcher->probe = probe;
    watcher->signal = hit_choose_signal(watcher->event.deferred);
    if (!watcher->signal)
        return refuse_for_signal(watcher, why);
    watchers_pause_here(true);
    watcher->echo = counted->anchor ? calibrate_tracepoint(fd, watcher->signal) : (struct echo){0};
    if (watcher->event.type == PERF_TYPE_BREAKPOINT)
        trap_ns = calibrate_breakpoint(watcher->signal, &watcher->echo);
    watchers_pause_here(false);
    if (kernel_event_needs_pmu(&watcher->event))
        probe->throttle.unit = PMU_UNIT;
    trap_allowance_start(&watcher->allowance, trap_ns, ring_now());

    const int err = watcher_start(watcher);

    if (!err)
        return RING_PROBE_ACTIVE;
    trap_allowance_stop(&watcher->allowance);
    kernel_event_explain(&watcher->event, err, why);
    return RING_PROBE_REFUSED;
}

static void remark(const struct probe *probe, uint64_t now, struct textbuf *out)
{
    const struct symbol_search *search = &table[probe->index].search;
    const struct trap_allowance *allowance = &watchers[probe->index].allowance;
    const uint64_t too_hot_at = atomic_load(&allowance->too_hot_at),
                   estimated_at = atomic_load(&allowance->estimated_at);
    const char *next = has_symbol(&probe->spec) ? "; " : "";

    if (has_symbol(&probe->spec)) {
        textbuf_format(out, "at %#llx in ", (unsigned long long)search->address);
        textbuf_add(out, symbol_library_name(&search->library));
    }
    if (too_hot_at && too_hot_at + REMARK_NS > now)
        textbuf_format(out, "%s%s", next, too_hot);
    else if (estimated_at && estimated_at + REMARK_NS > now)
        textbuf_format(out, "%swatched part of the time to keep within budget.cpu, so its counts are estimates", next);
}

/* Return: its state now. */
static enum ring_probe_state keep_watching(struct probe *probe, struct textbuf *why)
{
    struct counted *counted = &table[probe->index];
    struct watcher *watcher = &watchers[probe->index];
    const int failure = atomic_load(&watcher->failure);

    if (failure) {
        kernel_event_explain(&watcher->event, failure, why);
        return RING_PROBE_REFUSED;
    }
    if (has_symbol(&probe->spec) && !loader_still_has(&counted->search.library)) {
        stop(probe);
        memset(&counted->search, 0, sizeof(counted->search));
        return RING_PROBE_ARMING;
    }
    if (atomic_load(&watcher->allowance.too_hot_at) && !counted->said_too_hot) {
        say("probe %s: %s", probe->spec.name, too_hot);
        counted->said_too_hot = true;
    }
    if (hit_has_signal(watcher->signal))
        return RING_PROBE_ACTIVE;
    stop(probe);
    return start(probe, why);
}

static enum ring_probe_state look_for_symbol(struct probe *probe, struct textbuf *why)
{
    struct counted *counted = &table[probe->index];
    const uint64_t libraries = symbol_libraries_digest();
    const enum ring_probe_state state = symbol_search(&counted->search, &probe->spec, why);

    if (state == RING_PROBE_WAITING)
        counted->libraries = libraries;
    return state == RING_PROBE_ACTIVE ? start(probe, why) : state;
}

static void note_searching(const struct probe *probe, bool on)
{
    const uint64_t libraries = on || searching & ~(1U << probe->index) ? symbol_libraries_digest() : 0;
    bool all_have_looked = true;

    searching = on ? searching | 1U << probe->index : searching & ~(1U << probe->index);
    first_calls_hold(searching != 0);
    for (uint32_t rest = searching; rest; rest &= rest - 1)
        all_have_looked &= table[__builtin_ctz(rest)].libraries == libraries;
    if (searching && all_have_looked)
        first_calls_admit(libraries);
}

static void settle(struct probe *probe, enum ring_probe_state state, struct textbuf *why, uint64_t now)
{
    if (state == RING_PROBE_REFUSED)
        stop(probe);
    if (state == RING_PROBE_ACTIVE)
        remark(probe, now, why);
    /* One that waits goes on waiting while a new library is looked at. */
    if (state != RING_PROBE_ARMING || probe->state != RING_PROBE_WAITING)
        probe_set_state(probe, state, why->at);
    note_searching(probe, state == RING_PROBE_ARMING || state == RING_PROBE_WAITING);
}

static uint64_t tend(struct probe *probe, uint64_t now)
{
    char detail[RING_PROBE_DETAIL_SIZE];
    struct textbuf why = textbuf_in(detail, sizeof(detail));
    enum ring_probe_state state = probe->state;

    if (state == RING_PROBE_REFUSED || !guard_ready())
        return SOURCE_IDLE;
    if (state == RING_PROBE_ACTIVE)
        state = keep_watching(probe, &why);
    if (state == RING_PROBE_ARMING || state == RING_PROBE_WAITING)
        state = look_for_symbol(probe, &why);
    settle(probe, state, &why, now);
    return state == RING_PROBE_ACTIVE ? watcher_tend(&watchers[probe->index], now) : SOURCE_IDLE;
}

static void arm(struct probe *probe)
{
    const uint64_t deadline = ring_now() + LONGEST_START_NS;
    char detail[RING_PROBE_DETAIL_SIZE];
    struct textbuf why = textbuf_in(detail, sizeof(detail));

    memset(&table[probe->index], 0, sizeof(*table));
    if (is_part_of_sampling(&probe->spec, &why) || (has_symbol(&probe->spec) && !kernel_event_try(&probe->spec, &why)))
        probe_set_state(probe, RING_PROBE_REFUSED, detail);
    else if (!has_symbol(&probe->spec))
        settle(probe, start(probe, &why), &why, ring_now());
    else
        (void)tend(probe, ring_now());
    /* A program that starts with a probe is not to run ahead of it. */
    while (probe->state == RING_PROBE_ARMING && !agent_thread_is_here() && ring_now() < deadline) {
        symbol_await_answer(deadline);
        (void)tend(probe, ring_now());
    }
}

static void disarm(struct probe *probe)
{
    stop(probe);
    searching &= ~(1U << probe->index);
    first_calls_hold(searching != 0);
}

/* The agent's own thread has no watch, and so all its registers free. */
static bool has_register(const struct conf_probe *spec, struct textbuf *why)
{
    int held[CONF_PROBES_MAX];
    size_t count = 0;

    for (uint32_t rest = watchers_at_work(); rest; rest &= rest - 1)
        if (watchers[__builtin_ctz(rest)].event.type == PERF_TYPE_BREAKPOINT)
            held[count++] = kernel_event_open(&watchers[__builtin_ctz(rest)].event, 0, 0);

    const bool has = kernel_event_try(spec, why);

    while (count--)
        if (held[count] >= 0)
            close(held[count]);
    return has;
}

static enum ring_probe_state try(const struct conf_probe *spec, struct textbuf *why)
{
    static struct symbol_search search;
    static char name[CONF_PROBE_NAME_MAX];
    static uint64_t asked_at;
    enum ring_probe_state state;

    if (is_part_of_sampling(spec, why) || !(spec->access ? has_register(spec, why) : kernel_event_try(spec, why)))
        return RING_PROBE_REFUSED;
    if (!has_symbol(spec) || !guard_ready())
        return RING_PROBE_ACTIVE;
    if (strcmp(name, spec->name) != 0 || ring_now() - asked_at > STALE_TRY_NS)
        memset(&search, 0, sizeof(search));
    memcpy(name, spec->name, sizeof(name));
    state = symbol_search(&search, spec, why);
    asked_at = state == RING_PROBE_ARMING ? ring_now() : 0;
    return state;
}

const struct probe_kind counted_probe_kind = {.arm = arm, .disarm = disarm, .tend = tend, .try = try};
