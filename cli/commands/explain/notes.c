#include "cli/commands/explain/notes.h"

#include "cli/common/units.h"

#define WARMING_CORES 0.2
#define UNSERVED_CORES 0.2
#define SPARE_HOST_LOAD 0.5

enum {
    GAPS_SHOWN = 5,
};

#define NOTE(lines, ...) (buffer_printf((lines), __VA_ARGS__), buffer_append_byte((lines), 0))

static double share_of(const struct ledger *ledger, double ns)
{
    return ledger_rate(ledger, ns) / 1e9;
}

static size_t count_snapshots(const struct ledger *ledger, enum account account)
{
    size_t count = 0;
    for (size_t i = 0; i < ledger->slices.count; i++)
        count += (account == ACCOUNT_LIVE ? ledger->slices.items[i].live_at : ledger->slices.items[i].native_at) != 0;
    return count;
}

/* Before Linux 6.6, this is all that shows of a quota on a group that a cgroup namespace hides. */
static void note_unexplained_waits_for_a_cpu(struct buffer *lines, const struct ledger *ledger)
{
    const double used = ledger->accounts[ACCOUNT_CODE].value;
    const double ready = ledger_running_ns(ledger) - ledger->carrierless_ns;
    if (ledger->has_type[SAMPLE_CPU] && ready >= 2 * used && share_of(ledger, ready - used) >= UNSERVED_CORES &&
        ledger->host_load < SPARE_HOST_LOAD * ledger->load_readings && ledger->accounts[ACCOUNT_THROTTLING].value <= 0)
        NOTE(lines,
             "Running threads got %.0f%% of the CPU time that they wanted, on a host that was %.0f%% busy on average. "
             "Bursts of many threads, paging, a CPU set, or a quota on a group above the container can do that.",
             100 * used / ready, 100 * ledger->host_load / ledger->load_readings);
}

static void note_blind_spots(struct buffer *lines, const struct ledger *ledger)
{
    static const struct {
        enum sample_type type;
        const char *unseen;
    } needs[] = {
        {SAMPLE_CPU, "hotter code"},
        {SAMPLE_BLAME, "the holders of locks"},
        {SAMPLE_EXCEPTIONS, "exceptions"},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (!ledger->has_type[needs[i].type])
            NOTE(lines, "The %s profile was not recorded, so %s cannot be seen.", profile_types[needs[i].type].name,
                 needs[i].unseen);
    }
    if (ledger_is_crowded(ledger))
        NOTE(lines, "Other processes used %.0f%% of the host's CPUs, which slows every thread.",
             100 * ledger->others_load / ledger->load_readings);
    note_unexplained_waits_for_a_cpu(lines, ledger);
    if (share_of(ledger, ledger->carrierless_ns) >= 1)
        NOTE(lines, "Virtual threads that waited for a carrier: %.2f on average.",
             share_of(ledger, ledger->carrierless_ns));
    if (share_of(ledger, ledger->warming_ns) >= WARMING_CORES)
        NOTE(lines, "The JIT compiler used %.2f cores, as it does in a JVM's first minutes.",
             share_of(ledger, ledger->warming_ns));
}

void notes_on_limits(struct buffer *lines, const struct ledger *ledger, size_t damaged_windows)
{
    for (size_t i = 0; i < ledger->gaps.count && i < GAPS_SHOWN; i++) {
        struct stretch gap = ledger->gaps.items[i];
        NOTE(lines, "Gap: nothing was recorded for %s, from %s.", label_duration((double)(gap.end - gap.start)).text,
             label_moment(gap.start).text);
    }
    if (ledger->gaps.count > GAPS_SHOWN)
        NOTE(lines, "Further gaps, which --json lists: %zu.", ledger->gaps.count - GAPS_SHOWN);
    if (ledger->lost_samples > 0)
        NOTE(lines, "Lost samples: %.0f. A larger ring.size makes room for more.", ledger->lost_samples);
    if (ledger->lost_windows > 0 || damaged_windows)
        NOTE(lines, "Windows lost or damaged: %.0f.", ledger->lost_windows + (double)damaged_windows);
    if (ledger->left_out_events > 0)
        NOTE(lines, "GC and safepoint events left out: %.0f. Pauses took longer than is shown.",
             ledger->left_out_events);
    if (ledger->lost_log_lines > 0)
        NOTE(lines, "Lines that the JVM's log dropped: %.0f. Pauses may have taken longer than is shown.",
             ledger->lost_log_lines);
    if (!ledger->has_type[SAMPLE_WALL] && ledger->of_span)
        NOTE(lines, "It has no wall sample, so blocking calls cannot be seen.");
    else if (!ledger->has_type[SAMPLE_WALL])
        NOTE(lines, "There are no wall samples, so blocking calls cannot be seen.");
    if (!ledger->has_events)
        NOTE(lines, "GC events were not recorded, so its pauses cannot be seen.");
    if (!ledger->of_span)
        note_blind_spots(lines, ledger);
    if (ledger->services.count > 1 && !ledger->of_span)
        NOTE(lines, "This is the mean of %u services; choose one with --service.", ledger->services.count);
}

static void note_largest(struct buffer *lines, const struct sites *sites, unsigned traits)
{
    const struct site *largest = NULL;
    FOR_EACH_SITE(site, sites) {
        if ((site->place.traits & traits) == traits && site->place.depth &&
            site->value > (largest ? largest->value : 0))
            largest = site;
    }
    if (largest)
        buffer_printf(lines, ", most in %s", place_method(&largest->place));
    buffer_append_byte(lines, 0);
}

static void note_waits(struct buffer *lines, const struct ledger *ledger)
{
    double serving = 0;
    double other = 0;
    FOR_EACH_SITE(site, &ledger->accounts[ACCOUNT_WAITS])
        *(site->place.traits & IS_SERVING ? &serving : &other) += site->value;
    buffer_printf(lines, "Waits in requests: %.2f threads", share_of(ledger, serving));
    note_largest(lines, &ledger->accounts[ACCOUNT_WAITS], IS_SERVING);
    buffer_printf(lines, "Other waits: %.2f threads", share_of(ledger, other));
    buffer_append_byte(lines, 0);
}

static void note_memory(struct buffer *lines, const struct ledger *ledger, enum account account, const char *title)
{
    const size_t count = count_snapshots(ledger, account);
    if (count >= LEAK_SNAPSHOTS)
        NOTE(lines, "%s: %zu snapshots", title, count);
    else
        NOTE(lines, "%s: not judged, since a leak takes %d snapshots to show and there are %zu", title, LEAK_SNAPSHOTS,
             count);
}

void notes_on_figures(struct buffer *lines, const struct ledger *ledger)
{
    const struct sites *accounts = ledger->accounts;
    if (ledger->has_events)
        NOTE(lines, "Pauses: %.1f%% of the time for GC, and %.1f%% for the rest",
             100 * share_of(ledger, accounts[ACCOUNT_GC].value),
             100 * share_of(ledger, accounts[ACCOUNT_SAFEPOINT].value + accounts[ACCOUNT_OPERATION].value));
    if (ledger->cpu_slices > 0)
        NOTE(lines, "CPU quota: used up in %.0f of %.0f slices", ledger->throttled_slices, ledger->cpu_slices);
    if (ledger->has_type[SAMPLE_CPU]) {
        buffer_printf(lines, "Java code: %.2f cores", share_of(ledger, accounts[ACCOUNT_CODE].value));
        note_largest(lines, &accounts[ACCOUNT_CODE], 0);
    }
    if (ledger->has_type[SAMPLE_WALL])
        note_waits(lines, ledger);
    if (ledger->has_type[SAMPLE_WALL] || ledger->has_type[SAMPLE_LOCK])
        NOTE(lines, "Lock waits: %.2f threads", share_of(ledger, accounts[ACCOUNT_LOCKS].value));
    if (ledger->has_type[SAMPLE_EXCEPTIONS]) {
        buffer_printf(lines, "Exceptions: %.1f a second", ledger_rate(ledger, accounts[ACCOUNT_EXCEPTIONS].value));
        note_largest(lines, &accounts[ACCOUNT_EXCEPTIONS], 0);
    }
    note_memory(lines, ledger, ACCOUNT_LIVE, "Live heap");
    note_memory(lines, ledger, ACCOUNT_NATIVE, "Native memory");
}
