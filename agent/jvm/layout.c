#include "agent/jvm/layout.h"

#include <stddef.h>

#include "agent/jvm/structs.h"

struct hotspot hotspot;

enum need {
    REQUIRED,
    OPTIONAL,
    SIZE,     /* of a type, and required */
    CONSTANT, /* required */
};

static const struct member {
    uint32_t *value;
    const char *names;
    enum need need;
} members[] = {
    {&hotspot.thread.anchor, "JavaThread::_anchor", REQUIRED},
    {&hotspot.thread.state, "JavaThread::_thread_state", REQUIRED},
    {&hotspot.thread.stack_base, "JavaThread::_stack_base|Thread::_stack_base", REQUIRED},
    {&hotspot.thread.os_thread, "JavaThread::_osthread|Thread::_osthread", REQUIRED},
    {&hotspot.thread.os_id, "OSThread::_thread_id", REQUIRED},
    {&hotspot.thread.vframes, "JavaThread::_vframe_array_head", OPTIONAL},
    {&hotspot.thread.pending_monitor, "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor",
     OPTIONAL},
    {&hotspot.state.in_native, "_thread_in_native", CONSTANT},
    {&hotspot.state.in_vm, "_thread_in_vm", CONSTANT},
    {&hotspot.state.in_java, "_thread_in_Java", CONSTANT},
    {&hotspot.state.blocked, "_thread_blocked", CONSTANT},
    {&hotspot.anchor.sp, "JavaFrameAnchor::_last_Java_sp", REQUIRED},
    {&hotspot.anchor.pc, "JavaFrameAnchor::_last_Java_pc", REQUIRED},
    {&hotspot.anchor.fp, "JavaFrameAnchor::_last_Java_fp", REQUIRED},
    {&hotspot.anchor.in_call_wrapper, "JavaCallWrapper::_anchor", REQUIRED},
    {&hotspot.vframes.original, "vframeArray::_original", OPTIONAL},
    {&hotspot.vframes.caller, "vframeArray::_caller", OPTIONAL},
    {&hotspot.vframes.frame_size, "frame", SIZE},
    {&hotspot.heap.memory, "CodeHeap::_memory", REQUIRED},
    {&hotspot.heap.segment_map, "CodeHeap::_segmap", REQUIRED},
    {&hotspot.heap.segment_shift, "CodeHeap::_log2_segment_size", REQUIRED},
    {&hotspot.heap.low, "VirtualSpace::_low", REQUIRED},
    {&hotspot.heap.high, "VirtualSpace::_high", REQUIRED},
    {&hotspot.heap.reserved_low, "VirtualSpace::_low_boundary", REQUIRED},
    {&hotspot.heap.reserved_high, "VirtualSpace::_high_boundary", REQUIRED},
    {&hotspot.heap.block_size, "HeapBlock", SIZE},
    {&hotspot.heap.block_used, "HeapBlock::Header::_used", REQUIRED},
    {&hotspot.blob.name, "CodeBlob::_name", REQUIRED},
    {&hotspot.blob.size, "CodeBlob::_size", REQUIRED},
    {&hotspot.blob.frame_size, "CodeBlob::_frame_size", REQUIRED},
    {&hotspot.blob.frame_complete, "CodeBlob::_frame_complete_offset", REQUIRED},
    {&hotspot.blob.code_begin, "CodeBlob::_code_begin", OPTIONAL},
    {&hotspot.blob.code_offset, "CodeBlob::_code_offset", OPTIONAL},
    {&hotspot.blob.data_offset, "CodeBlob::_data_offset", REQUIRED},
    {&hotspot.blob.mutable_data, "CodeBlob::_mutable_data", OPTIONAL},
    {&hotspot.blob.relocation_size, "CodeBlob::_relocation_size", OPTIONAL},
    {&hotspot.nmethod.method, "nmethod::_method|CompiledMethod::_method", REQUIRED},
    {&hotspot.nmethod.compile_id, "nmethod::_compile_id", REQUIRED},
    {&hotspot.nmethod.level, "nmethod::_comp_level", REQUIRED},
    {&hotspot.nmethod.original_pc, "nmethod::_orig_pc_offset", REQUIRED},
    {&hotspot.nmethod.deopt,
     "CompiledMethod::_deopt_handler_begin|nmethod::_deoptimize_offset|nmethod::_deopt_handler_offset|"
     "nmethod::_deopt_handler_entry_offset",
     REQUIRED},
    {&hotspot.nmethod.deopt_handle,
     "CompiledMethod::_deopt_mh_handler_begin|nmethod::_deoptimize_mh_offset|nmethod::_deopt_mh_handler_offset",
     OPTIONAL},
    {&hotspot.nmethod.stubs, "nmethod::_stub_offset", REQUIRED},
    {&hotspot.nmethod.immutable_data, "nmethod::_immutable_data", OPTIONAL},
    {&hotspot.nmethod.pcs, "nmethod::_scopes_pcs_offset", REQUIRED},
    {&hotspot.nmethod.pcs_end, "nmethod::_dependencies_offset|nmethod::_scopes_data_offset", REQUIRED},
    {&hotspot.nmethod.scopes_begin, "CompiledMethod::_scopes_data_begin", OPTIONAL},
    {&hotspot.nmethod.scopes_offset, "nmethod::_scopes_data_offset", OPTIONAL},
    {&hotspot.nmethod.metadata, "nmethod::_metadata_offset", OPTIONAL},
    {&hotspot.pc_desc.size, "PcDesc", SIZE},
    {&hotspot.pc_desc.pc, "PcDesc::_pc_offset", REQUIRED},
    {&hotspot.pc_desc.scope, "PcDesc::_scope_decode_offset", REQUIRED},
    {&hotspot.method.const_method, "Method::_constMethod", REQUIRED},
    {&hotspot.method.access_flags, "Method::_access_flags", REQUIRED},
    {&hotspot.method.interpreter_entry, "Method::_i2i_entry", OPTIONAL},
    {&hotspot.const_method.size, "ConstMethod", SIZE},
    {&hotspot.const_method.constants, "ConstMethod::_constants", REQUIRED},
    {&hotspot.const_method.total_words, "ConstMethod::_constMethod_size", REQUIRED},
    {&hotspot.const_method.flags, "ConstMethod::_flags|ConstMethod::_flags._flags", REQUIRED},
    {&hotspot.const_method.code_size, "ConstMethod::_code_size", REQUIRED},
    {&hotspot.const_method.max_stack, "ConstMethod::_max_stack", OPTIONAL},
    {&hotspot.const_method.name_index, "ConstMethod::_name_index", REQUIRED},
    {&hotspot.const_method.signature_index, "ConstMethod::_signature_index", REQUIRED},
    {&hotspot.pool.size, "ConstantPool", SIZE},
    {&hotspot.pool.holder, "ConstantPool::_pool_holder", REQUIRED},
    {&hotspot.pool.length, "ConstantPool::_length", REQUIRED},
    {&hotspot.pool.tags, "ConstantPool::_tags", REQUIRED},
    {&hotspot.pool.tags_data, "Array<u1>::_data", REQUIRED},
    {&hotspot.klass.name, "Klass::_name", REQUIRED},
    {&hotspot.klass.methods, "InstanceKlass::_methods", OPTIONAL},
    {&hotspot.klass.method_count, "Array<int>::_length", OPTIONAL},
    {&hotspot.klass.method_list, "Array<Method*>::_data", OPTIONAL},
    {&hotspot.symbol.length, "Symbol::_length", REQUIRED},
    {&hotspot.symbol.body, "Symbol::_body", REQUIRED},
    {&hotspot.stub_queue.buffer, "StubQueue::_stub_buffer", REQUIRED},
    {&hotspot.stub_queue.limit, "StubQueue::_buffer_limit", REQUIRED},
    {&hotspot.array.length, "GrowableArrayBase::_len|GenericGrowableArray::_len", REQUIRED},
    {&hotspot.array.data, "GrowableArray<int>::_data", REQUIRED},
};

static const char *missing_alternative(void)
{
    if (hotspot.blob.code_begin == HOTSPOT_ABSENT && hotspot.blob.code_offset == HOTSPOT_ABSENT)
        return "CodeBlob::_code_offset";
    if (hotspot.nmethod.scopes_begin == HOTSPOT_ABSENT && hotspot.nmethod.scopes_offset == HOTSPOT_ABSENT)
        return "nmethod::_scopes_data_offset";
    if (hotspot.nmethod.metadata == HOTSPOT_ABSENT &&
        (hotspot.blob.mutable_data == HOTSPOT_ABSENT || hotspot.blob.relocation_size == HOTSPOT_ABSENT))
        return "CodeBlob::_mutable_data";
    return NULL;
}

static uint32_t look_up(const struct member *member)
{
    if (member->need == CONSTANT)
        return (uint32_t)structs_constant(member->names, HOTSPOT_ABSENT);
    return (uint32_t)(member->need == SIZE ? structs_size(member->names) : structs_offset(member->names));
}

const char *hotspot_learn(void)
{
    for (size_t i = 0; i < sizeof(members) / sizeof(*members); i++) {
        const struct member *member = &members[i];

        *member->value = look_up(member);
        if (*member->value == HOTSPOT_ABSENT && member->need != OPTIONAL)
            return member->names;
    }
    /* Each of these is of no use without the others. */
    if (hotspot.vframes.original == HOTSPOT_ABSENT || hotspot.vframes.caller == HOTSPOT_ABSENT)
        hotspot.thread.vframes = HOTSPOT_ABSENT;
    if (hotspot.klass.method_count == HOTSPOT_ABSENT || hotspot.klass.method_list == HOTSPOT_ABSENT)
        hotspot.klass.methods = HOTSPOT_ABSENT;
    return missing_alternative();
}
