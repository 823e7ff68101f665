#include "agent/sources/code/routine.h"

#include <errno.h>
#include <stdio.h>

#include "agent/base/pages.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/structs.h"
#include "agent/jvm/stubs.h"
#include "agent/sources/code/references.h"
#include "agent/walk/frames.h"

enum {
    MAX_CODELETS = 512,
    NOT_OSR = -1,
};

struct codelet {
    uintptr_t start, end;
    char name[64];
};

/* In order of address. */
static struct codelet *codelets;
static size_t codelet_count;

/* Each is negative if this JVM lacks it. */
static struct {
    int32_t osr_bci, osr_entry, verified_entry, verified_offset;
} fields;
static bool top_tier_is_jvmci;

static void name_codelet(struct codelet *codelet, uintptr_t description)
{
    size_t length = (size_t)snprintf(codelet->name, sizeof(codelet->name), "Interpreter: ");

    while (length < sizeof(codelet->name) - 1 && guard_u8(description))
        codelet->name[length++] = (char)guard_u8(description++);
    codelet->name[length] = '\0';
}

/* The interpreter is a queue of codelets, each a small header and then, aligned, its code. */
static void learn_codelets(void)
{
    const int32_t header_size = structs_size("InterpreterCodelet");
    const int32_t size_field = structs_offset("InterpreterCodelet::_size");
    const int32_t description = structs_offset("InterpreterCodelet::_description");
    const int64_t chosen = flag_number("CodeEntryAlignment");
    const uintptr_t alignment = chosen > 0 ? (uintptr_t)chosen : usual_entry_alignment;

    if (header_size < 0 || size_field < 0 || description < 0)
        return;
    for (uintptr_t at = code_ranges.interpreter_low; codelet_count < MAX_CODELETS;) {
        struct codelet *codelet = &codelets[codelet_count];

        codelet->start = (at + (uintptr_t)header_size + alignment - 1) / alignment * alignment;
        codelet->end = at + guard_u32(at + (uintptr_t)size_field);
        if (codelet->end <= at || codelet->end > code_ranges.interpreter_high)
            return;
        name_codelet(codelet, guard_word(at + (uintptr_t)description));
        at = codelet->end;
        codelet_count += codelet->start < codelet->end;
    }
}

int routines_start(void)
{
    codelets = pages_reserve(MAX_CODELETS * sizeof(*codelets));
    if (!codelets)
        return -ENOMEM;
    learn_codelets();
    fields.osr_bci = structs_offset("nmethod::_entry_bci");
    fields.osr_entry = structs_offset("nmethod::_osr_entry_point");
    fields.verified_entry = structs_offset("nmethod::_verified_entry_point");
    fields.verified_offset = structs_offset("nmethod::_verified_entry_offset");
    top_tier_is_jvmci = flag_is_on("UseJVMCICompiler");
    return 0;
}

static const struct codelet *find_codelet(uintptr_t pc)
{
    size_t low = 0;
    size_t high = codelet_count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (codelets[middle].end <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low < codelet_count && pc >= codelets[low].start ? &codelets[low] : NULL;
}

bool routine_find(uintptr_t pc, struct routine *routine)
{
    struct blob *blob = &routine->blob;

    if (!code_find(pc, blob))
        return false;

    const struct codelet *codelet = code_is_interpreter(pc) ? find_codelet(pc) : NULL;
    const struct stub *stub = codelet || blob->is_nmethod || blob->frame_size ? NULL : stubs_find(pc);

    routine->start = blob->code;
    routine->end = blob->address + guard_u32(blob->address + hotspot.blob.data_offset);
    routine->compile_id = blob->is_nmethod ? nmethod_id(blob->address) : 0;
    if (codelet) {
        routine->start = codelet->start;
        routine->end = codelet->end;
        blob->name = (uintptr_t)codelet->name;
    } else if (stub) {
        routine->start = stub->start;
        routine->end = stub->end;
        blob->name = (uintptr_t)stub->name;
    }
    return pc < routine->end && routine->end <= blob->end;
}

ring_ref routine_name(struct scratch *scratch, const struct routine *routine)
{
    const struct blob *blob = &routine->blob;

    scratch_clear_stack(scratch);
    if ((blob->is_nmethod ? frames_add_running(scratch, blob, 0) : frames_add_stub(scratch, blob, 0)) != FRAME_ADDED)
        return 0;
    return scratch->words[0];
}

/* Return: its offset from the start of the code. */
static uintptr_t find_entry(const struct blob *blob, bool is_osr)
{
    const int32_t pointer = is_osr ? fields.osr_entry : fields.verified_entry;

    if (pointer >= 0)
        return guard_word(blob->address + (uintptr_t)pointer) - blob->code;
    return is_osr || fields.verified_offset < 0 ? 0 : guard_u16(blob->address + (uintptr_t)fields.verified_offset);
}

static enum ring_compiler compiler_of(const struct blob *blob, uint8_t tier)
{
    if (nmethod_is_optimized(blob))
        return top_tier_is_jvmci ? RING_COMPILER_JVMCI : RING_COMPILER_C2;
    return tier ? RING_COMPILER_C1 : RING_COMPILER_WRAPPER;
}

void routine_describe(const struct routine *routine, struct ring_code *code)
{
    const struct blob *blob = &routine->blob;

    code->address = routine->start;
    code->compile_id = routine->compile_id;
    code->size = (uint32_t)(routine->end - routine->start);
    code->stubs = code->size;
    code->osr_bci = NOT_OSR;
    code->compiler = code_is_interpreter(routine->start) ? RING_COMPILER_INTERPRETER : RING_COMPILER_STUB;
    /* A blob without a frame may hold many stubs, with their headers and tables. */
    if (routine->start == blob->code && !blob->frame_size)
        code->entry = code->size;
    if (!blob->is_nmethod)
        return;
    if (fields.osr_bci >= 0)
        code->osr_bci = guard_i32(blob->address + (uintptr_t)fields.osr_bci);
    code->entry = (uint32_t)find_entry(blob, code->osr_bci >= 0);
    code->tier = guard_u8(blob->address + hotspot.nmethod.level);
    code->compiler = (uint8_t)compiler_of(blob, code->tier);
    if (code->tier)
        code->stubs = (uint32_t)(nmethod_stubs(blob) - routine->start);
}
