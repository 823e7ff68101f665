/*
 * async-profiler's converter reads the JDK's types and its own by position, so those have exactly their usual
 * fields. What else we know goes into ringprof.* types beside them.
 */
#include "lib/formats/jfr/types.h"

#include "lib/formats/jfr/schema.h"
#include "lib/util/array.h"

#define POOLED(name, label, type)          \
    {                                      \
        name, label, FIELD_POOLED, &(type) \
    }

static const struct event_value_type frame_type = {JFR_FRAME_TYPE, "jdk.types.FrameType", "Frame type",
                                                   EVENT_FIELDS(FIELD_OF("description", "Description", STRING))};

static const struct event_value_type thread = {
    JFR_THREAD, "java.lang.Thread", "Thread",
    EVENT_FIELDS(FIELD_OF("osName", "OS Thread Name", STRING), FIELD_OF("osThreadId", "OS Thread Id", LONG),
                 FIELD_OF("javaName", "Java Thread Name", STRING), FIELD_OF("javaThreadId", "Java Thread Id", LONG),
                 FIELD_OF("virtual", "Virtual Thread", BOOLEAN))};

static const struct event_value_type class_loader = {
    JFR_CLASS_LOADER, "jdk.types.ClassLoader", "Java Class Loader",
    EVENT_FIELDS(FIELD_OF("type", "Type", CLASS), POOLED("name", "Name", event_symbol_type))};

static const struct event_value_type package = {JFR_PACKAGE, "jdk.types.Package", "Package",
                                                EVENT_FIELDS(POOLED("name", "Name", event_symbol_type))};

static const struct event_value_type java_class = {
    JFR_CLASS, "java.lang.Class", "Java Class",
    EVENT_FIELDS(POOLED("classLoader", "Class Loader", class_loader), POOLED("name", "Name", event_symbol_type),
                 POOLED("package", "Package", package), FIELD_OF("modifiers", "Access Modifiers", INT))};

static const struct event_value_type method = {
    JFR_METHOD, "jdk.types.Method", "Java Method",
    EVENT_FIELDS(FIELD_OF("type", "Type", CLASS), POOLED("name", "Name", event_symbol_type),
                 POOLED("descriptor", "Descriptor", event_symbol_type), FIELD_OF("modifiers", "Access Modifiers", INT),
                 FIELD_OF("hidden", "Hidden", BOOLEAN))};

static const struct event_value_type stack_frame = {
    JFR_STACK_FRAME, "jdk.types.StackFrame", "Stack Frame",
    EVENT_FIELDS(FIELD_OF("method", "Java Method", METHOD), FIELD_OF("lineNumber", "Line Number", INT),
                 FIELD_OF("bytecodeIndex", "Bytecode Index", INT), POOLED("type", "Frame Type", frame_type))};

static const struct event_value_type stack_trace = {
    JFR_STACK_TRACE, "jdk.types.StackTrace", "Stacktrace",
    EVENT_FIELDS(FIELD_OF("truncated", "Truncated", BOOLEAN), {"frames", "Stack Frames", FIELD_STRUCT, &stack_frame})};

static const struct event_value_type mapping = {
    JFR_MAPPING, "ringprof.types.Mapping", "Mapped File",
    EVENT_FIELDS(FIELD_OF("path", "Path", STRING), FIELD_OF("buildId", "Build Id", STRING),
                 FIELD_OF("start", "Start", ADDRESS), FIELD_OF("limit", "Limit", ADDRESS),
                 FIELD_OF("fileOffset", "File Offset", LONG))};

/* An entry of a detail pool has the key of the method or thread that it describes. */
static const struct event_value_type method_detail = {
    JFR_METHOD_DETAIL, "ringprof.types.MethodDetail", "Method as Recorded",
    EVENT_FIELDS(FIELD_OF("frameKind", "Frame Kind", INT), FIELD_OF("hasClass", "Has a Class", BOOLEAN),
                 FIELD_OF("hasName", "Has a Name", BOOLEAN), POOLED("descriptor", "Descriptor", event_symbol_type),
                 POOLED("mapping", "Mapped File", mapping), FIELD_OF("address", "Address", ADDRESS))};

static const struct event_value_type thread_detail = {JFR_THREAD_DETAIL, "ringprof.types.ThreadDetail",
                                                      "Mounted Thread",
                                                      EVENT_FIELDS(FIELD_OF("carrier", "Carrier", THREAD))};

const struct event_value_type *const jfr_value_types[] = {
    &event_symbol_type,
    &frame_type,
    &event_thread_state_type,
    &thread,
    &class_loader,
    &package,
    &java_class,
    &method,
    &stack_frame,
    &stack_trace,
    &mapping,
    &method_detail,
    &thread_detail,
    NULL,
};

/* Those of samples are in the table of profile types, but for the second one of locks. */
static const struct event_type events[] = {
    {JFR_THREAD_PARK, "jdk.ThreadPark", "Java Thread Park", "Java Application", EVENT_HAS_DURATION | EVENT_OF_A_SAMPLE,
     EVENT_FIELDS(FIELD_OF("parkedClass", "Class Parked On", CLASS), FIELD_OF("timeout", "Park Timeout", TIMESPAN),
                  FIELD_OF("until", "Park Until", TIMESTAMP),
                  FIELD_OF("address", "Address of Object Parked", ADDRESS))},
    {JFR_SAMPLE_DETAIL, "ringprof.SampleDetail", "Detail of the Next Sample", "ringprof", EVENT_HAS_THREAD,
     EVENT_FIELDS(FIELD_OF("count", "Objects or Waits", LONG), FIELD_OF("traceId", "Trace Id", STRING),
                  FIELD_OF("spanId", "Span Id", STRING))},
    {JFR_ACTIVE_SETTING, "jdk.ActiveSetting", "Recording Setting", "Flight Recorder",
     EVENT_HAS_DURATION | EVENT_HAS_THREAD,
     EVENT_FIELDS(FIELD_OF("id", "Event Id", LONG), FIELD_OF("name", "Setting Name", STRING),
                  FIELD_OF("value", "Setting Value", STRING))},
    {JFR_WINDOW, "ringprof.Window", "Window", "ringprof", EVENT_HAS_DURATION,
     EVENT_FIELDS(FIELD_OF("formatVersion", "Format Version", INT), FIELD_OF("runId", "Run Id", STRING),
                  FIELD_OF("number", "Number", LONG), FIELD_OF("cpuPeriod", "CPU Period", TIMESPAN),
                  FIELD_OF("wallPeriod", "Wall Period", TIMESPAN))},
    {JFR_ATTRIBUTE, "ringprof.Attribute", "Resource Attribute", "ringprof", 0,
     EVENT_FIELDS(FIELD_OF("name", "Name", STRING), FIELD_OF("value", "Value", STRING),
                  FIELD_OF("isNumber", "Is a Number", BOOLEAN))},
    {JFR_COUNTER, "ringprof.Counter", "Counter", "ringprof", 0,
     EVENT_FIELDS(FIELD_OF("name", "Name", STRING), FIELD_OF("value", "Value", LONG))},
};

const struct event_catalog jfr_fixed_events = {events, COUNT_OF(events)};
const struct event_type *const jfr_park_event = &events[0];
