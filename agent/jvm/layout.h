/* Where this JVM keeps what the stack walker reads. Filled in once at load, and constant from then on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/base/guard/guard.h"

#define HOTSPOT_ABSENT UINT32_MAX
#define WORD sizeof(uintptr_t)

/* Offsets and sizes in bytes. A member that only some releases have may be HOTSPOT_ABSENT. */
struct hotspot {
    uint32_t version;      /* for messages */
    uint32_t capabilities; /* see jvm_has(); here, as a walk has this line in its cache anyway */

    struct {
        uint32_t anchor, state, stack_base, os_thread, os_id, vframes, pending_monitor;
    } thread;
    struct {
        uint32_t in_native, in_vm, in_java, blocked; /* values of thread.state */
    } state;
    struct {
        uint32_t sp, pc, fp, in_call_wrapper;
    } anchor;
    struct {
        uint32_t original, caller, frame_size;
    } vframes;
    struct {
        uint32_t memory, segment_map, segment_shift, low, high, reserved_low, reserved_high, block_size, block_used;
    } heap;
    struct {
        uint32_t name, size, frame_size, frame_complete, code_begin, code_offset, data_offset;
        uint32_t mutable_data, relocation_size;
    } blob;
    struct {
        uint32_t method, compile_id, level, original_pc, deopt, deopt_handle, stubs;
        uint32_t immutable_data, pcs, pcs_end, scopes_begin, scopes_offset, metadata;
    } nmethod;
    struct {
        uint32_t size, pc, scope;
    } pc_desc;
    struct {
        uint32_t const_method, access_flags, interpreter_entry;
    } method;
    struct {
        uint32_t size, constants, total_words, flags, code_size, max_stack, name_index, signature_index;
    } const_method;
    struct {
        uint32_t size, holder, length, tags, tags_data;
    } pool;
    struct {
        uint32_t name, methods, method_count, method_list;
    } klass;
    struct {
        uint32_t length, body;
    } symbol;
    struct {
        uint32_t buffer, limit;
    } stub_queue;
    struct {
        uint32_t length, data;
    } array;
};

extern struct hotspot hotspot;

/* Return: 0 if this JVM has no such member. Context: any. */
static inline uintptr_t optional_word(uintptr_t object, uint32_t member)
{
    return member == HOTSPOT_ABSENT ? 0 : guard_word(object + member);
}

/* Call after structs_open(). Return: NULL, or the name of something that the walker needs and this JVM lacks. */
const char *hotspot_learn(void);
