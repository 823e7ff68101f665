#include "lib/formats/jfr/format.h"

const char *const jfr_frame_type_names[JFR_FRAME_TYPE_COUNT] = {
    [JFR_FRAME_INTERPRETED] = "Interpreted", [JFR_FRAME_JIT] = "JIT compiled", [JFR_FRAME_INLINED] = "Inlined",
    [JFR_FRAME_NATIVE] = "Native",           [JFR_FRAME_CPP] = "C++",          [JFR_FRAME_KERNEL] = "Kernel",
    [JFR_FRAME_C1] = "C1 compiled",
};

const char *const jfr_state_names[JFR_STATE_COUNT] = {
    [THREAD_UNKNOWN] = "STATE_UNKNOWN",
    [THREAD_RUNNING] = "STATE_RUNNABLE",
    [THREAD_NATIVE] = "STATE_IN_NATIVE",
    [THREAD_SLEEPING] = "STATE_SLEEPING",
    [THREAD_WAITING] = "STATE_IN_OBJECT_WAIT",
    [THREAD_PARKED] = "STATE_PARKED",
    [THREAD_BLOCKED] = "STATE_BLOCKED_ON_MONITOR_ENTER",
    [JFR_STATE_CPU] = "STATE_DEFAULT",
};
