#include "agent/sources/native/callers.h"

enum {
    THROTTLES = 512,
    CHOICES = 8, /* of each caller */
};

static struct throttle throttles[THROTTLES];
/* Apart from the throttles, so that a search reads one cache line, which is seldom written. */
static _Alignas(64) _Atomic uint32_t owners[THROTTLES];

void callers_configure(uint64_t rate, uint64_t unit)
{
    for (size_t i = 0; i < THROTTLES; i++) {
        throttles[i].unit = unit;
        throttle_set(&throttles[i], &(struct conf_throttle){.kind = CONF_THROTTLE_RATE, .value = rate});
    }
}

static uint64_t due(size_t index)
{
    return atomic_load_explicit(&throttles[index].due, memory_order_relaxed);
}

struct throttle *callers_throttle(uint64_t caller)
{
    const uint32_t owner = (uint32_t)(caller >> 32);
    const size_t first = caller % (THROTTLES / CHOICES) * CHOICES;
    size_t idlest = first;

    for (size_t i = first; i < first + CHOICES; i++) {
        if (atomic_load_explicit(&owners[i], memory_order_relaxed) == owner)
            return &throttles[i];
    }
    for (size_t i = first + 1; i < first + CHOICES; i++) {
        if (due(i) < due(idlest))
            idlest = i;
    }
    atomic_store_explicit(&owners[idlest], owner, memory_order_relaxed);
    return &throttles[idlest];
}
