#include "agent/walk/native/frame.h"
#include "agent/walk/native/libraries.h"

static uintptr_t address_of(const struct registers *registers, uintptr_t cfa, uint8_t base, int32_t offset)
{
    const uintptr_t origin = base == UNWIND_SP ? registers->sp : base == UNWIND_FP ? registers->fp : cfa;

    return origin + (uintptr_t)(intptr_t)offset;
}

static bool follow(struct native_walk *walk, struct registers *registers, const struct unwind_rule *rule)
{
    uintptr_t cfa = address_of(registers, 0, rule->cfa_base, rule->cfa_offset), fp = registers->fp;
    uintptr_t pc = registers->link;
    const bool by_link = rule->pc_base == UNWIND_UNSAVED;

    if (rule->kind != UNWIND_CALL && rule->kind != UNWIND_SIGNAL)
        return false;
    if (rule->cfa_is_saved && !frame_load(walk, cfa, &cfa))
        return false;
    cfa += (uintptr_t)(intptr_t)rule->cfa_addend;
    /* Each step goes up the stack, or uses up the link register, so every walk ends. */
    if (cfa < registers->sp + !by_link || cfa < walk->stack_low || cfa > walk->stack_high)
        return false;
    if ((!by_link && !frame_load(walk, address_of(registers, cfa, rule->pc_base, rule->pc_offset), &pc)) || !pc)
        return false;
    if (rule->fp_base != UNWIND_UNSAVED &&
        !frame_load(walk, address_of(registers, cfa, rule->fp_base, rule->fp_offset), &fp))
        return false;
    *registers = (struct registers){.pc = plain_return_address(pc), .sp = cfa, .fp = fp};
    walk->interrupted = rule->kind == UNWIND_SIGNAL;
    return true;
}

/* A rule that saves a frame record says how far the frame reaches above the frame pointer, so it can do without sp. */
static struct unwind_rule without_sp(struct unwind_rule rule)
{
    if (rule.kind != UNWIND_CALL || rule.cfa_base != UNWIND_SP)
        return rule;
    if (rule.fp_base != UNWIND_CFA || rule.pc_offset != rule.fp_offset + (int)sizeof(uintptr_t))
        return (struct unwind_rule){0};
    rule.cfa_base = UNWIND_FP;
    rule.cfa_offset = -rule.fp_offset;
    return rule;
}

enum native_result native_step(struct native_walk *walk, struct registers *registers, uint32_t words[2])
{
    const uintptr_t pc = walk->interrupted ? registers->pc : registers->pc - 1;
    struct library *library = libraries_find(walk, pc);
    struct unwind_rule rule = {0};
    ring_ref mapping;
    bool has_table;

    if (!library)
        return NATIVE_UNKNOWN_CODE;
    mapping = library_name(library, walk->generation);
    if (!mapping)
        return NATIVE_NAMES_FULL;
    words[0] = RING_WORD_NATIVE | mapping;
    words[1] = (uint32_t)(pc - library->loaded.bias);

    has_table = library_rule(library, words[1], &rule);
    if (walk->at_entry && rule.kind == UNWIND_NONE)
        rule = frame_at_entry();
    walk->at_entry = false;
    if (rule.kind == UNWIND_OUTERMOST)
        return NATIVE_OUTERMOST;
    if (walk->sp_is_low)
        rule = without_sp(rule);
    if (rule.kind != UNWIND_NONE) {
        walk->sp_is_low = false;
        return follow(walk, registers, &rule) ? NATIVE_STEPPED : NATIVE_STUCK;
    }
    rule = frame_guess(walk, registers, has_table);
    return follow(walk, registers, &rule) ? NATIVE_GUESSED : NATIVE_STUCK;
}
