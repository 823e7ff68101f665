#include "schema/event_types.h"

#define JVM "Java Virtual Machine"
#define APPLICATION "Java Application"
#define SYSTEM "Operating System"
#define AGENT_FIELDS                                                                               \
    EVENT_FIELDS({"name", "Name", FIELD_STRING, NULL}, {"options", "Options", FIELD_STRING, NULL}, \
                 {"initializationTime", "Initialization Time", FIELD_TIMESTAMP, NULL},             \
                 {"initializationDuration", "Initialization Duration", FIELD_TIMESPAN, NULL})
#define FLAG_FIELDS(kind)                                                              \
    EVENT_FIELDS({"name", "Name", FIELD_STRING, NULL}, {"value", "Value", kind, NULL}, \
                 {"origin", "Origin", FIELD_STRING, NULL})
#define CODE_FIELDS(...)                                                                                           \
    EVENT_FIELDS({"address", "Address of the Routine", FIELD_ADDRESS, NULL},                                       \
                 {"compileId", "Compilation Identifier", FIELD_INT, NULL}, {"offset", "Offset", FIELD_LONG, NULL}, \
                 __VA_ARGS__)

static const struct event_value_type vm_operation = {1, "jdk.types.VMOperationType", "VM Operation Type",
                                                     EVENT_FIELDS({"type", "Type", FIELD_STRING, NULL})};
static const struct event_value_type gc_name = {2, "jdk.types.GCName", "GC Name",
                                                EVENT_FIELDS({"name", "Name", FIELD_STRING, NULL})};
static const struct event_value_type gc_cause = {3, "jdk.types.GCCause", "GC Cause",
                                                 EVENT_FIELDS({"cause", "Cause", FIELD_STRING, NULL})};
static const struct event_value_type gc_when = {4, "jdk.types.GCWhen", "GC When",
                                                EVENT_FIELDS({"when", "When", FIELD_STRING, NULL})};
static const struct event_value_type virtual_space = {
    5, "jdk.types.VirtualSpace", "Virtual Space",
    EVENT_FIELDS({"start", "Start Address", FIELD_ADDRESS, NULL},
                 {"committedEnd", "Committed End Address", FIELD_ADDRESS, NULL},
                 {"committedSize", "Committed Size", FIELD_BYTES, NULL},
                 {"reservedEnd", "Reserved End Address", FIELD_ADDRESS, NULL},
                 {"reservedSize", "Reserved Size", FIELD_BYTES, NULL})};

/* Names are the JDK's, its misspellings included. */
static const struct event_type types[] = {
    {EVENT_DATA_LOSS, "jdk.DataLoss", "Data Loss", "Flight Recorder", EVENT_IS_RARE,
     EVENT_FIELDS({"amount", "Amount", FIELD_BYTES, NULL}, {"total", "Total", FIELD_BYTES, NULL})},
    {EVENT_JVM_END, "ringprof.JvmEnd", "JVM End", "ringprof", EVENT_IS_RARE,
     EVENT_FIELDS({"how", "How", FIELD_STRING, NULL}, {"signal", "Signal", FIELD_INT, NULL},
                  {"oomKills", "OOM Kills in the Cgroup", FIELD_INT, NULL})},
    {EVENT_HEALTH, "ringprof.Health", "Health", "ringprof", 0,
     EVENT_FIELDS({"name", "Name", FIELD_STRING, NULL}, {"value", "Value", FIELD_LONG, NULL})},
    {EVENT_SAFEPOINT_BEGIN, "jdk.SafepointBegin", "Safepoint Begin", JVM "/Runtime/Safepoint",
     EVENT_HAS_DURATION | EVENT_HAS_THREAD | EVENT_HAS_STACK,
     EVENT_FIELDS({"safepointId", "Safepoint Identifier", FIELD_LONG, NULL},
                  {"totalThreadCount", "Total Threads", FIELD_INT, NULL},
                  {"jniCriticalThreadCount", "JNI Critical Threads", FIELD_INT, NULL},
                  {"operation", "Operation", FIELD_POOLED, &vm_operation},
                  {"timeToSafepoint", "Time to Safepoint", FIELD_TIMESPAN, NULL}, {"slow", "Slow", FIELD_BOOLEAN, NULL},
                  {"delayedBy", "Delayed By", FIELD_THREAD, NULL})},
    {EVENT_SAFEPOINT_SYNCHRONIZATION, "jdk.SafepointStateSynchronization", "Safepoint State Synchronization",
     JVM "/Runtime/Safepoint", EVENT_HAS_DURATION | EVENT_HAS_THREAD,
     EVENT_FIELDS({"safepointId", "Safepoint Identifier", FIELD_LONG, NULL})},
    /* Never written, but JDK 21's `jfr view safepoints` needs the type. */
    {EVENT_SAFEPOINT_CLEANUP, "jdk.SafepointCleanup", "Safepoint Cleanup", JVM "/Runtime/Safepoint",
     EVENT_HAS_DURATION | EVENT_HAS_THREAD, EVENT_FIELDS({"safepointId", "Safepoint Identifier", FIELD_LONG, NULL})},
    {EVENT_SAFEPOINT_END, "jdk.SafepointEnd", "Safepoint End", JVM "/Runtime/Safepoint",
     EVENT_HAS_DURATION | EVENT_HAS_THREAD, EVENT_FIELDS({"safepointId", "Safepoint Identifier", FIELD_LONG, NULL})},
    {EVENT_VM_OPERATION, "jdk.ExecuteVMOperation", "VM Operation", JVM "/Runtime",
     EVENT_HAS_DURATION | EVENT_HAS_THREAD,
     EVENT_FIELDS({"operation", "Operation", FIELD_POOLED, &vm_operation},
                  {"safepoint", "At Safepoint", FIELD_BOOLEAN, NULL},
                  {"safepointId", "Safepoint Identifier", FIELD_LONG, NULL})},
    {EVENT_GARBAGE_COLLECTION, "jdk.GarbageCollection", "Garbage Collection", JVM "/GC/Collector",
     EVENT_HAS_DURATION | EVENT_HAS_THREAD,
     EVENT_FIELDS({"gcId", "GC Identifier", FIELD_INT, NULL}, {"name", "Name", FIELD_POOLED, &gc_name},
                  {"cause", "Cause", FIELD_POOLED, &gc_cause}, {"sumOfPauses", "Sum of Pauses", FIELD_TIMESPAN, NULL},
                  {"longestPause", "Longest Pause", FIELD_TIMESPAN, NULL})},
    {EVENT_YOUNG_COLLECTION, "jdk.YoungGarbageCollection", "Young Garbage Collection", JVM "/GC/Collector",
     EVENT_HAS_DURATION, EVENT_FIELDS({"gcId", "GC Identifier", FIELD_INT, NULL})},
    {EVENT_OLD_COLLECTION, "jdk.OldGarbageCollection", "Old Garbage Collection", JVM "/GC/Collector",
     EVENT_HAS_DURATION, EVENT_FIELDS({"gcId", "GC Identifier", FIELD_INT, NULL})},
    {EVENT_GC_PHASE_PAUSE, "jdk.GCPhasePause", "GC Phase Pause", JVM "/GC/Phases",
     EVENT_HAS_DURATION | EVENT_HAS_THREAD,
     EVENT_FIELDS({"gcId", "GC Identifier", FIELD_INT, NULL}, {"name", "Name", FIELD_STRING, NULL})},
    {EVENT_GC_HEAP_SUMMARY, "jdk.GCHeapSummary", "Heap Summary", JVM "/GC/Heap", 0,
     EVENT_FIELDS({"gcId", "GC Identifier", FIELD_INT, NULL}, {"when", "When", FIELD_POOLED, &gc_when},
                  {"heapSpace", "Heap Space", FIELD_STRUCT, &virtual_space},
                  {"heapUsed", "Heap Used", FIELD_BYTES, NULL})},
    {EVENT_GC_CONFIGURATION, "jdk.GCConfiguration", "GC Configuration", JVM "/GC/Configuration", 0,
     EVENT_FIELDS({"youngCollector", "Young Garbage Collector", FIELD_POOLED, &gc_name},
                  {"oldCollector", "Old Garbage Collector", FIELD_POOLED, &gc_name},
                  {"parallelGCThreads", "Parallel GC Threads", FIELD_INT, NULL},
                  {"concurrentGCThreads", "Concurrent GC Threads", FIELD_INT, NULL},
                  {"usesDynamicGCThreads", "Uses Dynamic GC Threads", FIELD_BOOLEAN, NULL},
                  {"isExplicitGCConcurrent", "Concurrent Explicit GC", FIELD_BOOLEAN, NULL},
                  {"isExplicitGCDisabled", "Disabled Explicit GC", FIELD_BOOLEAN, NULL},
                  {"pauseTarget", "Pause Target", FIELD_TIMESPAN, NULL},
                  {"gcTimeRatio", "GC Time Ratio", FIELD_INT, NULL})},
    {EVENT_GC_HEAP_CONFIGURATION, "jdk.GCHeapConfiguration", "GC Heap Configuration", JVM "/GC/Configuration", 0,
     EVENT_FIELDS({"minSize", "Minimum Heap Size", FIELD_BYTES, NULL},
                  {"maxSize", "Maximum Heap Size", FIELD_BYTES, NULL},
                  {"initialSize", "Initial Heap Size", FIELD_BYTES, NULL},
                  {"usesCompressedOops", "Uses Compressed Oops", FIELD_BOOLEAN, NULL},
                  {"compressedOopsMode", "Compressed Oops Mode", FIELD_STRING, NULL},
                  {"objectAlignment", "Object Alignment", FIELD_BYTES, NULL})},
    {EVENT_CODE_CACHE_STATISTICS, "jdk.CodeCacheStatistics", "Code Cache Statistics", JVM "/Code Cache", 0,
     EVENT_FIELDS(
         {"codeBlobType", "Code Heap", FIELD_STRING, NULL}, {"startAddress", "Start Address", FIELD_ADDRESS, NULL},
         {"reservedTopAddress", "Reserved Top", FIELD_ADDRESS, NULL}, {"entryCount", "Entries", FIELD_INT, NULL},
         {"methodCount", "Methods", FIELD_INT, NULL}, {"adaptorCount", "Adaptors", FIELD_INT, NULL},
         {"unallocatedCapacity", "Unallocated", FIELD_BYTES, NULL}, {"fullCount", "Full Count", FIELD_INT, NULL})},
    {EVENT_CODE_CACHE_FULL, "jdk.CodeCacheFull", "Code Cache Full", JVM "/Code Cache", EVENT_IS_RARE,
     EVENT_FIELDS(
         {"codeBlobType", "Code Heap", FIELD_STRING, NULL}, {"startAddress", "Start Address", FIELD_ADDRESS, NULL},
         {"commitedTopAddress", "Committed Top", FIELD_ADDRESS, NULL},
         {"reservedTopAddress", "Reserved Top", FIELD_ADDRESS, NULL}, {"entryCount", "Entries", FIELD_INT, NULL},
         {"methodCount", "Methods", FIELD_INT, NULL}, {"adaptorCount", "Adaptors", FIELD_INT, NULL},
         {"unallocatedCapacity", "Unallocated", FIELD_BYTES, NULL}, {"fullCount", "Full Count", FIELD_INT, NULL},
         {"codeCacheMaxCapacity", "Code Cache Maximum Capacity", FIELD_BYTES, NULL})},
    {EVENT_CPU_LOAD, "jdk.CPULoad", "CPU Load", SYSTEM "/Processor", 0,
     EVENT_FIELDS({"jvmUser", "JVM User", FIELD_PERCENTAGE, NULL}, {"jvmSystem", "JVM System", FIELD_PERCENTAGE, NULL},
                  {"machineTotal", "Machine Total", FIELD_PERCENTAGE, NULL})},
    {EVENT_RESIDENT_SET_SIZE, "jdk.ResidentSetSize", "Resident Set Size", JVM "/Memory", 0,
     EVENT_FIELDS({"size", "Resident Set Size", FIELD_BYTES, NULL}, {"peak", "Peak", FIELD_BYTES, NULL})},
    {EVENT_THREAD_STATISTICS, "jdk.JavaThreadStatistics", "Java Thread Statistics", APPLICATION "/Statistics", 0,
     EVENT_FIELDS({"activeCount", "Active Threads", FIELD_LONG, NULL},
                  {"daemonCount", "Daemon Threads", FIELD_LONG, NULL},
                  {"accumulatedCount", "Accumulated Threads", FIELD_LONG, NULL},
                  {"peakCount", "Peak Threads", FIELD_LONG, NULL})},
    {EVENT_CONTAINER_CONFIGURATION, "jdk.ContainerConfiguration", "Container Configuration", SYSTEM, 0,
     EVENT_FIELDS({"containerType", "Container Type", FIELD_STRING, NULL},
                  {"cpuSlicePeriod", "CPU Slice Period", FIELD_TIMESPAN, NULL},
                  {"cpuQuota", "CPU Quota", FIELD_TIMESPAN, NULL}, {"cpuShares", "CPU Shares", FIELD_LONG, NULL},
                  {"effectiveCpuCount", "Effective CPU Count", FIELD_LONG, NULL},
                  {"memorySoftLimit", "Memory Soft Limit", FIELD_BYTES, NULL},
                  {"memoryLimit", "Memory Limit", FIELD_BYTES, NULL},
                  {"swapMemoryLimit", "Memory and Swap Limit", FIELD_BYTES, NULL},
                  {"hostTotalMemory", "Host Total Memory", FIELD_BYTES, NULL},
                  {"hostTotalSwapMemory", "Host Total Swap Memory", FIELD_BYTES, NULL})},
    {EVENT_CONTAINER_THROTTLING, "jdk.ContainerCPUThrottling", "CPU Throttling", SYSTEM "/Processor", 0,
     EVENT_FIELDS({"cpuElapsedSlices", "CPU Elapsed Slices", FIELD_LONG, NULL},
                  {"cpuThrottledSlices", "CPU Throttled Slices", FIELD_LONG, NULL},
                  {"cpuThrottledTime", "CPU Throttled Time", FIELD_TIMESPAN, NULL})},
    {EVENT_CONTAINER_MEMORY, "jdk.ContainerMemoryUsage", "Container Memory Usage", SYSTEM "/Memory", 0,
     EVENT_FIELDS({"memoryFailCount", "Memory Fail Count", FIELD_LONG, NULL},
                  {"memoryUsage", "Memory Usage", FIELD_BYTES, NULL},
                  {"swapMemoryUsage", "Memory and Swap Usage", FIELD_BYTES, NULL})},
    {EVENT_JVM_INFORMATION, "jdk.JVMInformation", "JVM Information", JVM, 0,
     EVENT_FIELDS({"jvmName", "JVM Name", FIELD_STRING, NULL}, {"jvmVersion", "JVM Version", FIELD_STRING, NULL},
                  {"jvmArguments", "JVM Arguments", FIELD_STRING, NULL},
                  {"jvmFlags", "JVM Settings File Arguments", FIELD_STRING, NULL},
                  {"javaArguments", "Java Application Arguments", FIELD_STRING, NULL},
                  {"jvmStartTime", "JVM Start Time", FIELD_TIMESTAMP, NULL},
                  {"pid", "Process Identifier", FIELD_LONG, NULL})},
    {EVENT_JAVA_AGENT, "jdk.JavaAgent", "Java Agent", JVM "/Diagnostics", 0, AGENT_FIELDS},
    {EVENT_NATIVE_AGENT, "jdk.NativeAgent", "Native Agent", JVM "/Diagnostics", 0, AGENT_FIELDS},
    {EVENT_BOOLEAN_FLAG, "jdk.BooleanFlag", "Boolean Flag", JVM "/Flag", 0, FLAG_FIELDS(FIELD_BOOLEAN)},
    {EVENT_INT_FLAG, "jdk.IntFlag", "Int Flag", JVM "/Flag", 0, FLAG_FIELDS(FIELD_INT)},
    {EVENT_UNSIGNED_INT_FLAG, "jdk.UnsignedIntFlag", "Unsigned Int Flag", JVM "/Flag", 0, FLAG_FIELDS(FIELD_LONG)},
    {EVENT_LONG_FLAG, "jdk.LongFlag", "Long Flag", JVM "/Flag", 0, FLAG_FIELDS(FIELD_LONG)},
    {EVENT_UNSIGNED_LONG_FLAG, "jdk.UnsignedLongFlag", "Unsigned Long Flag", JVM "/Flag", 0, FLAG_FIELDS(FIELD_LONG)},
    {EVENT_DOUBLE_FLAG, "jdk.DoubleFlag", "Double Flag", JVM "/Flag", 0, FLAG_FIELDS(FIELD_DOUBLE)},
    {EVENT_STRING_FLAG, "jdk.StringFlag", "String Flag", JVM "/Flag", 0, FLAG_FIELDS(FIELD_STRING)},
    {EVENT_COMPILATION, "jdk.Compilation", "Compilation", JVM "/Compiler", EVENT_HAS_DURATION | EVENT_HAS_THREAD,
     EVENT_FIELDS(
         {"compileId", "Compilation Identifier", FIELD_INT, NULL}, {"compiler", "Compiler", FIELD_STRING, NULL},
         {"method", "Method", FIELD_METHOD, NULL}, {"compileLevel", "Compilation Level", FIELD_INT, NULL},
         {"succeded", "Succeeded", FIELD_BOOLEAN, NULL}, {"isOsr", "On Stack Replacement", FIELD_BOOLEAN, NULL},
         {"codeSize", "Compiled Code Size", FIELD_BYTES, NULL})},
    {EVENT_COMPILER_STATISTICS, "jdk.CompilerStatistics", "Compiler Statistics", JVM "/Compiler", 0,
     EVENT_FIELDS({"compileCount", "Compiled Methods", FIELD_INT, NULL}, {"bailoutCount", "Bailouts", FIELD_INT, NULL},
                  {"invalidatedCount", "Invalidated Compilations", FIELD_INT, NULL},
                  {"osrCompileCount", "OSR Compilations", FIELD_INT, NULL},
                  {"standardCompileCount", "Standard Compilations", FIELD_INT, NULL},
                  {"osrBytesCompiled", "OSR Bytes Compiled", FIELD_BYTES, NULL},
                  {"standardBytesCompiled", "Standard Bytes Compiled", FIELD_BYTES, NULL},
                  {"nmethodsSize", "Resulting Size", FIELD_BYTES, NULL},
                  {"nmethodCodeSize", "Resulting Code Size", FIELD_BYTES, NULL},
                  {"peakTimeSpent", "Peak Time", FIELD_TIMESPAN, NULL},
                  {"totalTimeSpent", "Total Time", FIELD_TIMESPAN, NULL})},
    {EVENT_DEOPTIMIZATION, "jdk.Deoptimization", "Deoptimization", JVM "/Compiler", EVENT_HAS_THREAD | EVENT_HAS_STACK,
     EVENT_FIELDS({"compileId", "Compilation Identifier", FIELD_INT, NULL},
                  {"compiler", "Compiler", FIELD_STRING, NULL}, {"method", "Method", FIELD_METHOD, NULL},
                  {"lineNumber", "Line Number", FIELD_INT, NULL}, {"bci", "Bytecode Index", FIELD_INT, NULL},
                  {"reason", "Reason", FIELD_STRING, NULL}, {"action", "Action", FIELD_STRING, NULL})},
    {EVENT_CLASS_LOAD, "jdk.ClassLoad", "Class Load", JVM "/Class Loading", EVENT_HAS_THREAD | EVENT_HAS_STACK,
     EVENT_FIELDS({"loadedClass", "Loaded Class", FIELD_CLASS, NULL})},
    {EVENT_CLASS_UNLOAD, "jdk.ClassUnload", "Class Unload", JVM "/Class Loading", EVENT_HAS_THREAD,
     EVENT_FIELDS({"unloadedClass", "Unloaded Class", FIELD_CLASS, NULL})},
    {EVENT_CLASS_REDEFINITION, "jdk.ClassRedefinition", "Class Redefinition", JVM "/Class Loading", 0,
     EVENT_FIELDS({"redefinedClass", "Redefined Class", FIELD_CLASS, NULL},
                  {"classModificationCount", "Class Modification Count", FIELD_INT, NULL})},
    {EVENT_CLASS_STATISTICS, "jdk.ClassLoadingStatistics", "Class Loading Statistics", APPLICATION "/Statistics", 0,
     EVENT_FIELDS({"loadedClassCount", "Loaded Class Count", FIELD_LONG, NULL},
                  {"unloadedClassCount", "Unloaded Class Count", FIELD_LONG, NULL})},
    {EVENT_THREAD_START, "jdk.ThreadStart", "Java Thread Start", APPLICATION, EVENT_HAS_THREAD | EVENT_HAS_STACK,
     EVENT_FIELDS({"thread", "New Java Thread", FIELD_THREAD, NULL})},
    {EVENT_THREAD_END, "jdk.ThreadEnd", "Java Thread End", APPLICATION, EVENT_HAS_THREAD,
     EVENT_FIELDS({"thread", "Java Thread", FIELD_THREAD, NULL})},
    {EVENT_OUT_OF_MEMORY, "ringprof.OutOfMemoryError", "OutOfMemoryError", APPLICATION,
     EVENT_HAS_THREAD | EVENT_HAS_STACK | EVENT_IS_RARE | EVENT_IS_COUNTED,
     EVENT_FIELDS({"kind", "Kind", FIELD_STRING, NULL}, {"count", "Errors", FIELD_LONG, NULL})},
    {EVENT_DEADLOCK, "ringprof.Deadlock", "Deadlocked Thread", APPLICATION,
     EVENT_HAS_THREAD | EVENT_HAS_STACK | EVENT_IS_RARE,
     EVENT_FIELDS({"lockClass", "Lock Class", FIELD_CLASS, NULL}, {"address", "Lock Address", FIELD_ADDRESS, NULL},
                  {"holder", "Holder", FIELD_THREAD, NULL}, {"age", "Known For", FIELD_TIMESPAN, NULL})},
    {EVENT_REQUEST, "ringprof.Request", "Request", APPLICATION, EVENT_HAS_DURATION | EVENT_IS_COUNTED,
     EVENT_FIELDS({"endpoint", "Endpoint", FIELD_STRING, NULL}, {"count", "Requests", FIELD_LONG, NULL},
                  {"traceId", "Trace Id", FIELD_STRING, NULL}, {"spanId", "Span Id", FIELD_STRING, NULL},
                  {"javaThreadId", "Thread That Ended It", FIELD_LONG, NULL})},
    {EVENT_RESIDENT_MEMORY, "ringprof.ResidentMemory", "Parts of the Resident Set", JVM "/Memory", 0,
     EVENT_FIELDS({"size", "Resident Set Size", FIELD_BYTES, NULL}, {"mappings", "Files and Shared", FIELD_BYTES, NULL},
                  {"heap", "Java Heap", FIELD_BYTES, NULL}, {"code", "Code Cache", FIELD_BYTES, NULL},
                  {"metaspace", "Metaspace", FIELD_BYTES, NULL}, {"nativeHeld", "From malloc", FIELD_BYTES, NULL},
                  {"unexplained", "Unexplained", FIELD_LONG, NULL}, {"threads", "Threads", FIELD_LONG, NULL})},
    {EVENT_CODE, "ringprof.Code", "Machine Code", "ringprof", 0,
     CODE_FIELDS({"bytes", "Bytes", FIELD_STRING, NULL}, {"architecture", "Architecture", FIELD_STRING, NULL},
                 {"method", "Method", FIELD_METHOD, NULL}, {"compiler", "Compiler", FIELD_STRING, NULL},
                 {"compileLevel", "Compilation Level", FIELD_INT, NULL},
                 {"osrBci", "OSR Bytecode Index", FIELD_INT, NULL},
                 {"codeSize", "Compiled Code Size", FIELD_BYTES, NULL}, {"entryOffset", "Entry", FIELD_LONG, NULL},
                 {"stubsOffset", "Stubs", FIELD_LONG, NULL})},
    {EVENT_CODE_SCOPE, "ringprof.CodeScope", "Java Frames of Machine Code", "ringprof", EVENT_HAS_STACK,
     CODE_FIELDS({"endOffset", "End", FIELD_LONG, NULL})},
    {EVENT_CODE_TARGET, "ringprof.CodeTarget", "Target of an Instruction", "ringprof", 0,
     CODE_FIELDS({"method", "Method", FIELD_METHOD, NULL}, {"targetAddress", "Target", FIELD_ADDRESS, NULL},
                 {"targetCompileId", "Compilation of the Target", FIELD_INT, NULL})},
    {EVENT_CODE_SAMPLE, "ringprof.CodeSample", "Place of a CPU Sample", "ringprof", EVENT_HAS_THREAD | EVENT_HAS_STACK,
     CODE_FIELDS({"weight", "CPU Time", FIELD_TIMESPAN, NULL})},
};

const struct event_catalog event_catalog = {types, sizeof(types) / sizeof(types[0])};

const struct event_type *event_type_find(unsigned id)
{
    for (size_t i = 0; i < event_catalog.count; i++) {
        if (types[i].id == id)
            return &types[i];
    }
    return NULL;
}

size_t event_type_flatten(const struct event_type *type, const struct event_field *fields[EVENT_MAX_VALUES])
{
    size_t count = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct event_field *field = &type->fields[i];
        const struct event_field *members = field->kind == FIELD_STRUCT ? field->type->fields : field;
        size_t member_count = field->kind == FIELD_STRUCT ? field->type->field_count : 1;
        for (size_t j = 0; j < member_count && count < EVENT_MAX_VALUES; j++)
            fields[count++] = &members[j];
    }
    return count;
}
