"""What the kernel's delivery of a timer signal costs, before any handler runs."""

import ctypes
import statistics
import time

from harness import native_library
from measures import FLOOR, Measures
from trial import HERE, Trial

# Over two of the slowest kernel's ticks, so that some ticks carry no signal.
PERIOD_NS = 25_000_000
SIGNALS = 80
MOST_GAPS = 100_000
# A thread that loses more than this was preempted.
LONGEST_GAP_NS = 200_000
TICK_JITTER_NS = 50_000
# Its resolution is the kernel's tick.
CLOCK_MONOTONIC_COARSE = 6


def floor(trial: Trial) -> Measures:
    """CPU timers fire on the kernel's tick. The floor is what a tick with a signal takes more than one without."""
    library = ctypes.CDLL(str(native_library(HERE / "signal_floor.c", "-lrt")), use_errno=True)
    gaps = (ctypes.c_int64 * 3 * MOST_GAPS)()
    count = library.spin_under_timer(PERIOD_NS, 10 if trial.smoke else SIGNALS, gaps, MOST_GAPS)
    if count < 0:
        raise OSError(ctypes.get_errno(), "no timer on the thread's CPU clock")
    tick = round(time.clock_getres(CLOCK_MONOTONIC_COARSE) * 1e9)
    with_signal, without, last_signal = [], dict[int, int](), None
    for start, length, has_signal in gaps[:count]:
        if has_signal:
            last_signal = start
            with_signal.append(length)
        elif last_signal:
            ticks = round((start - last_signal) / tick)
            if ticks and abs(start - last_signal - ticks * tick) < TICK_JITTER_NS:
                moment = last_signal + ticks * tick
                without[moment] = max(length, without.get(moment, 0))
    assert with_signal, "the timer sent no signal"
    kept = [[length / 1000 for length in each if length < LONGEST_GAP_NS] for each in (with_signal, without.values())]
    if not all(kept):
        assert trial.smoke, "the machine is too busy to time a tick"
        return {}
    signalled, plain = map(statistics.fmean, kept)
    return {FLOOR: signalled - plain, "A tick without one, µs": plain}
