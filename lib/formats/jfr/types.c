/*
 * async-profiler's converter reads the JDK's types and its own by position, so those have exactly their usual
 * fields. What else we know goes into ringprof.* types beside them.
 */
#include "lib/formats/jfr/types.h"

#include "lib/formats/jfr/schema.h"
#include "lib/util/array.h"

#define PLAIN(name, label, kind)        \
    {                                   \
        name, label, FIELD_##kind, NULL \
    }
#define POOLED(name, label, type)          \
    {                                      \
        name, label, FIELD_POOLED, &(type) \
    }

static const struct event_value_type symbol = {JFR_SYMBOL, "jdk.types.Symbol", "Symbol",
                                               EVENT_FIELDS(PLAIN("string", "String", STRING))};

static const struct event_value_type frame_type = {JFR_FRAME_TYPE, "jdk.types.FrameType", "Frame type",
                                                   EVENT_FIELDS(PLAIN("description", "Description", STRING))};

static const struct event_value_type thread_state = {JFR_THREAD_STATE, "jdk.types.ThreadState", "Java Thread State",
                                                     EVENT_FIELDS(PLAIN("name", "Name", STRING))};

static const struct event_value_type thread = {
    JFR_THREAD, "java.lang.Thread", "Thread",
    EVENT_FIELDS(PLAIN("osName", "OS Thread Name", STRING), PLAIN("osThreadId", "OS Thread Id", LONG),
                 PLAIN("javaName", "Java Thread Name", STRING), PLAIN("javaThreadId", "Java Thread Id", LONG),
                 PLAIN("virtual", "Virtual Thread", BOOLEAN))};

static const struct event_value_type class_loader = {
    JFR_CLASS_LOADER, "jdk.types.ClassLoader", "Java Class Loader",
    EVENT_FIELDS(PLAIN("type", "Type", CLASS), POOLED("name", "Name", symbol))};

static const struct event_value_type package = {JFR_PACKAGE, "jdk.types.Package", "Package",
                                                EVENT_FIELDS(POOLED("name", "Name", symbol))};

static const struct event_value_type java_class = {
    JFR_CLASS, "java.lang.Class", "Java Class",
    EVENT_FIELDS(POOLED("classLoader", "Class Loader", class_loader), POOLED("name", "Name", symbol),
                 POOLED("package", "Package", package), PLAIN("modifiers", "Access Modifiers", INT))};

static const struct event_value_type method = {
    JFR_METHOD, "jdk.types.Method", "Java Method",
    EVENT_FIELDS(PLAIN("type", "Type", CLASS), POOLED("name", "Name", symbol),
                 POOLED("descriptor", "Descriptor", symbol), PLAIN("modifiers", "Access Modifiers", INT),
                 PLAIN("hidden", "Hidden", BOOLEAN))};

static const struct event_value_type stack_frame = {
    JFR_STACK_FRAME, "jdk.types.StackFrame", "Stack Frame",
    EVENT_FIELDS(PLAIN("method", "Java Method", METHOD), PLAIN("lineNumber", "Line Number", INT),
                 PLAIN("bytecodeIndex", "Bytecode Index", INT), POOLED("type", "Frame Type", frame_type))};

static const struct event_value_type stack_trace = {
    JFR_STACK_TRACE, "jdk.types.StackTrace", "Stacktrace",
    EVENT_FIELDS(PLAIN("truncated", "Truncated", BOOLEAN), {"frames", "Stack Frames", FIELD_STRUCT, &stack_frame})};

static const struct event_value_type mapping = {
    JFR_MAPPING, "ringprof.types.Mapping", "Mapped File",
    EVENT_FIELDS(PLAIN("path", "Path", STRING), PLAIN("buildId", "Build Id", STRING), PLAIN("start", "Start", ADDRESS),
                 PLAIN("limit", "Limit", ADDRESS), PLAIN("fileOffset", "File Offset", LONG))};

/* An entry of a detail pool has the key of the method or thread that it describes. */
static const struct event_value_type method_detail = {
    JFR_METHOD_DETAIL, "ringprof.types.MethodDetail", "Method as Recorded",
    EVENT_FIELDS(PLAIN("frameKind", "Frame Kind", INT), PLAIN("hasClass", "Has a Class", BOOLEAN),
                 PLAIN("hasName", "Has a Name", BOOLEAN), POOLED("descriptor", "Descriptor", symbol),
                 POOLED("mapping", "Mapped File", mapping), PLAIN("address", "Address", ADDRESS))};

static const struct event_value_type thread_detail = {JFR_THREAD_DETAIL, "ringprof.types.ThreadDetail",
                                                      "Mounted Thread",
                                                      EVENT_FIELDS(PLAIN("carrier", "Carrier", THREAD))};

const struct event_value_type *const jfr_value_types[] = {
    &symbol, &frame_type,  &thread_state, &thread,  &class_loader,  &package,       &java_class,
    &method, &stack_frame, &stack_trace,  &mapping, &method_detail, &thread_detail, NULL,
};

#define SAMPLED_THREAD_FIELDS                                                            \
    PLAIN("sampledThread", "Thread", THREAD), PLAIN("stackTrace", "Stack Trace", STACK), \
        POOLED("state", "Thread State", thread_state)

enum {
    SAMPLED = EVENT_HAS_THREAD | EVENT_HAS_STACK,
};

static const struct event_type events[] = {
    {JFR_EXECUTION_SAMPLE, "jdk.ExecutionSample", "Method Profiling Sample", "Java Virtual Machine/Profiling", 0,
     EVENT_FIELDS(SAMPLED_THREAD_FIELDS)},
    {JFR_WALL_SAMPLE, "profiler.WallClockSample", "Wall Clock Sample", "Java Virtual Machine/Profiling", 0,
     EVENT_FIELDS(SAMPLED_THREAD_FIELDS, PLAIN("samples", "Samples", INT), PLAIN("timeSpan", "Time Span", TIMESPAN))},
    {JFR_ALLOCATION_SAMPLE, "jdk.ObjectAllocationSample", "Object Allocation Sample", "Java Application", SAMPLED,
     EVENT_FIELDS(PLAIN("objectClass", "Object Class", CLASS), PLAIN("weight", "Sample Weight", BYTES))},
    {JFR_LIVE_OBJECT, "profiler.LiveObject", "Live Object", "Java Application", SAMPLED,
     EVENT_FIELDS(PLAIN("objectClass", "Object Class", CLASS), PLAIN("allocationSize", "Size", BYTES),
                  PLAIN("allocationTime", "Allocation Time", TIMESTAMP))},
    {JFR_MONITOR_ENTER, "jdk.JavaMonitorEnter", "Java Monitor Blocked", "Java Application",
     EVENT_HAS_DURATION | SAMPLED,
     EVENT_FIELDS(PLAIN("monitorClass", "Monitor Class", CLASS),
                  PLAIN("previousOwner", "Previous Monitor Owner", THREAD),
                  PLAIN("address", "Monitor Address", ADDRESS))},
    {JFR_THREAD_PARK, "jdk.ThreadPark", "Java Thread Park", "Java Application", EVENT_HAS_DURATION | SAMPLED,
     EVENT_FIELDS(PLAIN("parkedClass", "Class Parked On", CLASS), PLAIN("timeout", "Park Timeout", TIMESPAN),
                  PLAIN("until", "Park Until", TIMESTAMP), PLAIN("address", "Address of Object Parked", ADDRESS))},
    {JFR_PROBE_SAMPLE, "ringprof.ProbeSample", "Probe Sample", "ringprof", SAMPLED,
     EVENT_FIELDS(POOLED("probe", "Probe", symbol), PLAIN("count", "Hits", LONG))},
    {JFR_SAMPLE_DETAIL, "ringprof.SampleDetail", "Detail of the Next Sample", "ringprof", EVENT_HAS_THREAD,
     EVENT_FIELDS(PLAIN("count", "Objects or Waits", LONG), PLAIN("traceId", "Trace Id", STRING),
                  PLAIN("spanId", "Span Id", STRING))},
    {JFR_ACTIVE_SETTING, "jdk.ActiveSetting", "Recording Setting", "Flight Recorder",
     EVENT_HAS_DURATION | EVENT_HAS_THREAD,
     EVENT_FIELDS(PLAIN("id", "Event Id", LONG), PLAIN("name", "Setting Name", STRING),
                  PLAIN("value", "Setting Value", STRING))},
    {JFR_WINDOW, "ringprof.Window", "Window", "ringprof", EVENT_HAS_DURATION,
     EVENT_FIELDS(PLAIN("formatVersion", "Format Version", INT), PLAIN("runId", "Run Id", STRING),
                  PLAIN("number", "Number", LONG), PLAIN("cpuPeriod", "CPU Period", TIMESPAN),
                  PLAIN("wallPeriod", "Wall Period", TIMESPAN))},
    {JFR_ATTRIBUTE, "ringprof.Attribute", "Resource Attribute", "ringprof", 0,
     EVENT_FIELDS(PLAIN("name", "Name", STRING), PLAIN("value", "Value", STRING),
                  PLAIN("isNumber", "Is a Number", BOOLEAN))},
    {JFR_COUNTER, "ringprof.Counter", "Counter", "ringprof", 0,
     EVENT_FIELDS(PLAIN("name", "Name", STRING), PLAIN("value", "Value", LONG))},
};

const struct event_catalog jfr_fixed_events = {events, COUNT_OF(events)};
