/* Compilations, and the traps that undo them. */
#include "agent/jvm/counters.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/method.h"
#include "agent/sources/events/groups.h"

enum {
    LEVEL_OPTIMIZED = 4,
    BEGINNINGS = 1024,
    SCOPES_MAX = 64,
};

/* By compile id, modulo the size. An entry is read by the compiler thread that wrote it. */
static struct {
    _Atomic uint32_t id;
    _Atomic uint64_t time;
} beginnings[BEGINNINGS];

static const char *optimizer = "c2";

void compile_start(void)
{
    if (flag_is_on("UseJVMCICompiler"))
        optimizer = "jvmci";
}

void compile_note_begun(uint32_t id, uint64_t time)
{
    atomic_store_explicit(&beginnings[id % BEGINNINGS].time, time, memory_order_relaxed);
    atomic_store_explicit(&beginnings[id % BEGINNINGS].id, id, memory_order_relaxed);
}

/* `nmethod` is 0 for one that failed. */
void compile_write(uint32_t id, bool is_osr, uintptr_t nmethod, uint64_t code_size, uint64_t end)
{
    const uint64_t start = atomic_load_explicit(&beginnings[id % BEGINNINGS].time, memory_order_relaxed);
    const bool timed = atomic_load_explicit(&beginnings[id % BEGINNINGS].id, memory_order_relaxed) == id && start < end;
    const int64_t duration = timed ? (int64_t)(end - start) : 0;

    if (!event_admit(CONF_EVENTS_COMPILE, duration) || !guard_ready())
        return;

    const uint8_t level = nmethod ? guard_u8(nmethod + hotspot.nmethod.level) : 0;
    const char *compiler = level == LEVEL_OPTIMIZED ? optimizer : "c1";

    EVENT_WRITE(CONF_EVENTS_COMPILE, .type = EVENT_COMPILATION, .end = end, .duration = duration,
                .thread = thread_current(),
                VALUES(INTEGER(id), TEXT(nmethod ? compiler : ""), METHOD(nmethod ? nmethod_method(nmethod) : 0),
                       INTEGER(level), INTEGER(nmethod != 0), INTEGER(is_osr), INTEGER(code_size)));
}

void compile_describe(uint64_t now)
{
    if (!jvm_counter("sun.ci.totalCompiles"))
        return;
    EVENT_WRITE(
        CONF_EVENTS_COMPILE, .type = EVENT_COMPILER_STATISTICS, .end = now,
        VALUES(INTEGER(jvm_counter_or("sun.ci.totalCompiles", 0)), INTEGER(jvm_counter_or("sun.ci.totalBailouts", 0)),
               INTEGER(jvm_counter_or("sun.ci.totalInvalidates", 0)), INTEGER(jvm_counter_or("sun.ci.osrCompiles", 0)),
               INTEGER(jvm_counter_or("sun.ci.standardCompiles", 0)), INTEGER(jvm_counter_or("sun.ci.osrBytes", 0)),
               INTEGER(jvm_counter_or("sun.ci.standardBytes", 0)), INTEGER(jvm_counter_or("sun.ci.nmethodSize", 0)),
               INTEGER(jvm_counter_or("sun.ci.nmethodCodeSize", 0)), INTEGER(UNKNOWN),
               INTEGER(jvm_counter_or("java.ci.totalTime", UNKNOWN))));
}

/* The trapping frame is live, and so are its methods. */
void deopt_write(const char *reason, const char *action, uintptr_t pc, int bci, uint64_t time)
{
    struct scope scopes[SCOPES_MAX];
    struct method method = {0};
    struct blob blob;

    if (!event_admit(CONF_EVENTS_DEOPT, 0) || !guard_ready())
        return;

    const bool compiled = code_find(pc, &blob) && blob.is_nmethod;
    const bool known = compiled && nmethod_scopes(&blob, nmethod_debug_point(&blob, pc), scopes, SCOPES_MAX) &&
                       method_read(scopes[0].method, &method);

    EVENT_WRITE(
        CONF_EVENTS_DEOPT, .type = EVENT_DEOPTIMIZATION, .end = time, .thread = thread_current(), .with_stack = true,
        VALUES(INTEGER(compiled ? nmethod_id(blob.address) : 0),
               TEXT(compiled && !nmethod_is_optimized(&blob) ? "c1" : optimizer), METHOD(known ? method.address : 0),
               INTEGER(known && bci >= 0 ? method_line(&method, (uint32_t)bci) : 0), INTEGER(bci), TEXT(reason),
               TEXT(action)));
}
