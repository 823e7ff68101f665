#include "lib/drain/vetted.h"

#include "base/slice.h"

/* All that have text in JDK 8, 11, 17, 21 and 25 to 27, but for those of ring_bridge_is_private(). */
static const char vetted[] =
    "ActiveRecording ActiveSetting BooleanFlag BooleanFlagChanged CPUInformation ClassDefine CodeCacheFull "
    "CodeCacheStatistics Compilation CompilationFailure CompilerInlining CompilerPhase CompilerQueueUtilization "
    "ContainerConfiguration Deoptimization Deserialization DoubleFlag DoubleFlagChanged DumpReason ExecuteVMOperation "
    "ExecutionSample FileForce FileRead FileWrite FinalFieldMutation FinalizerStatistics G1GarbageCollection "
    "G1HeapRegionInformation G1HeapRegionTypeChange G1HeapSummary GCConfiguration GCHeapConfiguration "
    "GCHeapMemoryPoolUsage GCHeapSummary GCPhaseConcurrent GCPhaseConcurrentLevel1 GCPhaseConcurrentLevel2 "
    "GCPhaseParallel GCPhasePause GCPhasePauseLevel1 GCPhasePauseLevel2 GCPhasePauseLevel3 GCPhasePauseLevel4 "
    "GCReferenceStatistics GarbageCollection HeapDump IntFlag IntFlagChanged JavaErrorThrow JavaExceptionThrow "
    "JavaMonitorInflate LongFlag LongFlagChanged MetaspaceAllocationFailure MetaspaceChunkFreeListSummary "
    "MetaspaceGCThreshold MetaspaceOOM MetaspaceSummary NativeLibrary NativeLibraryLoad NativeLibraryUnload "
    "NativeMemoryUsage NativeMethodSample NetworkUtilization OSInformation PSHeapSummary SafepointCleanupTask "
    "SafepointLatency SecurityProviderService SerializationMisdeclaration ShenandoahHeapRegionInformation "
    "ShenandoahHeapRegionStateChange Shutdown SocketRead SocketWrite TLSHandshake ThreadDump UnsignedIntFlag "
    "UnsignedIntFlagChanged UnsignedLongFlag UnsignedLongFlagChanged VirtualThreadPinned VirtualThreadSubmitFailed "
    "VirtualizationInformation X509Certificate ZAllocationStall ZPageAllocation ZRelocationSetGroup "
    "ZStatisticsCounter ZStatisticsSampler ZThreadPhase";

bool bridge_text_is_vetted(const char *event)
{
    struct slice name = slice_of(event);

    return !slice_take_prefix(&name, "jdk.") || slice_word_index(name, vetted) >= 0;
}
