#include <ucontext.h>

#include "agent/walk/native/frame.h"

/* Instructions, as little-endian words. */
#define ENDBR64 0xfa1e0ff3U
#define MOV_RSP_TO_RBP 0xe58948U
#define SIGRETURN 0x0f0000000fc0c748ULL /* mov $15, %rax; and the first byte of syscall */

enum {
    PUSH_RBP = 0x55,
    RET = 0xc3,
    BND = 0xf2,
    CALL_DIRECT = 0xe8,
    INDIRECT = 0xff,
    JUMP_THROUGH_SLOT = 0x25ff,
    WORD = sizeof(uintptr_t),
    NEAR = 1024, /* how far from its start a function without a frame is taken to reach */
};

#define SAVED_AT(name) (offsetof(ucontext_t, uc_mcontext.gregs) + (name) * sizeof(greg_t))

static struct unwind_rule return_address_at(uint8_t base, int32_t offset)
{
    return (struct unwind_rule){
        .kind = UNWIND_CALL, .cfa_base = base, .cfa_offset = offset + WORD, .pc_base = UNWIND_CFA, .pc_offset = -WORD};
}

struct unwind_rule frame_at_entry(void)
{
    return return_address_at(UNWIND_SP, 0);
}

static struct unwind_rule by_frame_pointer(void)
{
    struct unwind_rule rule = return_address_at(UNWIND_FP, WORD);

    rule.fp_base = UNWIND_CFA;
    rule.fp_offset = -2 * WORD;
    return rule;
}

/* A handler returns to its trampoline with sp at the interrupted context. */
static struct unwind_rule out_of_signal(void)
{
    return (struct unwind_rule){.kind = UNWIND_SIGNAL,
                                .cfa_base = UNWIND_SP,
                                .cfa_offset = SAVED_AT(REG_RSP),
                                .cfa_is_saved = true,
                                .pc_base = UNWIND_SP,
                                .pc_offset = SAVED_AT(REG_RIP),
                                .fp_base = UNWIND_SP,
                                .fp_offset = SAVED_AT(REG_RBP)};
}

/* Return: the eight bytes before a supposed return address. What cannot be one is not read, as faults are slow. */
static uint64_t code_before(uintptr_t address)
{
    const uintptr_t lowest_code = 0x10000, highest_code = 1ULL << 47;

    return address >= lowest_code && address < highest_code ? guard_word(address - WORD) : 0;
}

/* Return: where the direct call that ends at `address` goes, or 0. */
static uintptr_t direct_target(uint64_t code, uintptr_t address)
{
    return (uint8_t)(code >> 24) == CALL_DIRECT ? address + (uintptr_t)(intptr_t)(int32_t)(code >> 32) : 0;
}

/* The length of opcode, ModRM, SIB and displacement. */
static unsigned indirect_length(uint8_t modrm, uint8_t sib)
{
    const unsigned mode = modrm >> 6, has_sib = mode != 3 && (modrm & 7) == 4;
    const unsigned base = (has_sib ? sib : modrm) & 7;

    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static bool ends_in_indirect_call(uint64_t code)
{
    for (unsigned length = 2; length < WORD; length++) {
        const uint64_t instruction = code >> 8 * (WORD - length);
        const uint8_t modrm = (uint8_t)(instruction >> 8);

        if ((uint8_t)instruction == INDIRECT && (modrm >> 3 & 7) == 2 &&
            indirect_length(modrm, (uint8_t)(instruction >> 16)) == length)
            return true;
    }
    return false;
}

static bool is_plt_stub(uintptr_t address)
{
    address += guard_u32(address) == ENDBR64 ? 4 : 0;
    address += guard_u8(address) == BND;
    return guard_u16(address) == JUMP_THROUGH_SLOT;
}

static bool holds_return_address(const struct native_walk *walk, uintptr_t slot)
{
    uintptr_t address;
    uint64_t code;

    if (!frame_load(walk, slot, &address))
        return false;
    code = code_before(address);
    return direct_target(code, address) || ends_in_indirect_call(code) || (code && guard_word(address) == SIGRETURN);
}

/* A function with a frame can have an old return address at sp, so the call must be one that could have led here. */
static bool is_leaf(const struct native_walk *walk, const struct registers *registers, bool has_table)
{
    uintptr_t address, target;
    uint64_t code;

    if (!frame_load(walk, registers->sp, &address) || (address >= walk->stack_low && address < walk->stack_high))
        return false;
    code = code_before(address);
    target = direct_target(code, address);
    if (target && registers->pc - target < NEAR)
        return true;
    return has_table && (target ? is_plt_stub(target) : ends_in_indirect_call(code));
}

struct unwind_rule frame_guess(struct native_walk *walk, const struct registers *registers, bool has_table)
{
    const uint64_t next = guard_word(registers->pc);

    if (next == SIGRETURN)
        return out_of_signal();
    if (walk->interrupted) {
        const bool at_edge = (uint32_t)next == ENDBR64 || (uint8_t)next == PUSH_RBP || (uint8_t)next == RET ||
                             (uint16_t)next == JUMP_THROUGH_SLOT;

        if (at_edge ? holds_return_address(walk, registers->sp) : is_leaf(walk, registers, has_table))
            return return_address_at(UNWIND_SP, 0);
        if ((next & 0xffffff) == MOV_RSP_TO_RBP && holds_return_address(walk, registers->sp + WORD))
            return return_address_at(UNWIND_SP, WORD);
    }
    if (registers->fp >= registers->sp && holds_return_address(walk, registers->fp + WORD))
        return by_frame_pointer();
    return (struct unwind_rule){0};
}
