/*
 * libunwind gives each function's register states, but only as opaque data that it can apply to a cursor. So each is
 * applied to a made-up thread whose registers, and whatever it loads from its stack, are markers: values far apart
 * from each other and from every address. The caller's registers then show what they were computed from.
 */
#include "lib/symbols/rules.h"

#include <errno.h>
#include <libunwind.h>

#include "lib/symbols/eh_frame.h"
#include "lib/symbols/processor.h"
#include "lib/symbols/table_writer.h"

/* Exported by libunwind for address spaces such as this, but declared in none of its installed headers. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table, unw_proc_info_t *info,
                        int need_unwind_info, void *context);

enum origin {
    FROM_NOWHERE,
    FROM_SP,
    FROM_FP,
    FROM_LINK,
    FROM_OTHER_REGISTER,
    FROM_LOAD, /* plus the number of the load */
};

enum {
    MARKER_SHIFT = 48,
    MAX_LOADS = 8,
    MAX_READS = 16 * 1024 * 1024, /* for one function: a DWARF expression can loop */
};

struct derivation {
    struct eh_frame frame;
    struct table_writer *writer;
    unw_addr_space_t space;
    unw_cursor_t function_cursor;
    uint32_t function;
    uint32_t reads;

    uint64_t pc;
    bool pc_was_read;
    uint64_t loads[MAX_LOADS]; /* the addresses loaded from */
    unsigned load_count;
};

static uint64_t marker(unsigned origin)
{
    return ((uint64_t)origin << MARKER_SHIFT) + (1ULL << (MARKER_SHIFT - 1));
}

static unsigned origin_of(uint64_t value)
{
    return (unsigned)(value >> MARKER_SHIFT);
}

/* How far a value lies from its marker. */
static int64_t offset_of(uint64_t value)
{
    return (int64_t)(value - marker(origin_of(value)));
}

static int find_function(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_unwind_info,
                         void *context)
{
    const struct derivation *derivation = context;
    /* A list of the one function that is wanted spares a search. */
    unw_dyn_info_t list = {
        .end_ip = UINT64_MAX,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = derivation->frame.header,
                  .table_len = EH_FRAME_ENTRY_SIZE / sizeof(unw_word_t),
                  .table_data = derivation->frame.list + (uint64_t)derivation->function * EH_FRAME_ENTRY_SIZE}};

    return search_unwind_table(space, pc, &list, info, need_unwind_info, context);
}

static void release_function(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

static int find_generated_code(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space, (void)context;
    *list = 0;
    return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write, void *context)
{
    struct derivation *derivation = context;
    unsigned load = 0;

    (void)space;
    if (write || ++derivation->reads > MAX_READS)
        return -UNW_EINVAL;
    if (origin_of(address) == FROM_NOWHERE) {
        *value = eh_frame_word(&derivation->frame, address);
        return 0;
    }
    /* An expression reads the same word once for each of its bytes. */
    while (load < derivation->load_count && derivation->loads[load] != address)
        load++;
    if (load == MAX_LOADS)
        return -UNW_EINVAL;
    if (load == derivation->load_count)
        derivation->loads[derivation->load_count++] = address;
    *value = marker(FROM_LOAD + load);
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write, void *context)
{
    struct derivation *derivation = context;

    (void)space;
    derivation->pc_was_read |= number == PROCESSOR_PC;
    *value = number == PROCESSOR_PC              ? derivation->pc
             : number == UNW_REG_IP              ? marker(FROM_LINK)
             : number == UNW_REG_SP              ? marker(FROM_SP)
             : number == PROCESSOR_FRAME_POINTER ? marker(FROM_FP)
                                                 : marker(FROM_OTHER_REGISTER);
    return write ? -UNW_EREADONLYREG : 0;
}

/* Return: the address that `value` was loaded from, give or take an offset; 0 if it was not loaded. */
static uint64_t loaded_from(const struct derivation *derivation, uint64_t value)
{
    const unsigned load = origin_of(value) - FROM_LOAD;

    return load < derivation->load_count ? derivation->loads[load] : 0;
}

static bool is_stack_offset(int64_t offset, int64_t limit)
{
    return offset >= -limit && offset <= limit && offset % (int64_t)sizeof(uint64_t) == 0;
}

static uint8_t register_base(uint64_t value)
{
    return origin_of(value) == FROM_SP ? UNWIND_SP : origin_of(value) == FROM_FP ? UNWIND_FP : UNWIND_UNSAVED;
}

static bool explain_cfa(const struct derivation *derivation, uint64_t cfa, struct unwind_rule *rule)
{
    const uint64_t slot = loaded_from(derivation, cfa), source = slot ? slot : cfa;

    if (slot && !is_stack_offset(offset_of(cfa), INT16_MAX))
        return false;
    rule->cfa_is_saved = slot != 0;
    rule->cfa_addend = (int16_t)(slot ? offset_of(cfa) : 0);
    rule->cfa_base = register_base(source);
    rule->cfa_offset = (int32_t)offset_of(source);
    return rule->cfa_base && is_stack_offset(offset_of(source), INT32_MAX);
}

static bool explain_saved(const struct derivation *derivation, uint64_t value, uint64_t cfa, uint8_t *base,
                          int16_t *offset)
{
    const uint64_t slot = loaded_from(derivation, value);
    const bool from_cfa = origin_of(slot) == origin_of(cfa);
    const int64_t distance = from_cfa ? (int64_t)(slot - cfa) : offset_of(slot);

    *base = from_cfa ? UNWIND_CFA : register_base(slot);
    *offset = (int16_t)distance;
    return slot && offset_of(value) == 0 && *base && is_stack_offset(distance, INT16_MAX);
}

static struct unwind_rule rule_at(struct derivation *derivation, void *state, uint64_t pc)
{
    const struct unwind_rule beyond = {.kind = UNWIND_BEYOND};
    struct unwind_rule rule = {0};
    unw_word_t caller_pc, cfa, fp;
    unw_cursor_t cursor;
    int result;

    derivation->pc = pc;
    derivation->load_count = 0;
    result = unw_init_remote(&cursor, derivation->space, derivation);
    derivation->pc_was_read = false;
    if (result < 0 || unw_apply_reg_state(&cursor, state) < 0 || unw_get_reg(&cursor, UNW_REG_IP, &caller_pc) < 0)
        return beyond;
    if (caller_pc == 0)
        return (struct unwind_rule){.kind = UNWIND_OUTERMOST};
    if (unw_get_reg(&cursor, UNW_REG_SP, &cfa) < 0 || !explain_cfa(derivation, cfa, &rule) ||
        (caller_pc != marker(FROM_LINK) && !explain_saved(derivation, caller_pc, cfa, &rule.pc_base, &rule.pc_offset)))
        return beyond;
    if (unw_get_reg(&cursor, PROCESSOR_FRAME_POINTER, &fp) == 0 && fp != marker(FROM_FP) &&
        !explain_saved(derivation, fp, cfa, &rule.fp_base, &rule.fp_offset))
        return beyond;
    /* In the epilogue of a function that realigns the stack, GCC goes on counting from an fp that it has restored. */
    if (rule.fp_base == UNWIND_FP && rule.cfa_base != UNWIND_FP) {
        rule.fp_base = UNWIND_UNSAVED;
        rule.fp_offset = 0;
    }
    rule.kind = unw_is_signal_frame(&derivation->function_cursor) > 0 ? UNWIND_SIGNAL : UNWIND_CALL;
    return rule;
}

static int add_state(void *context, void *state, size_t size, unw_word_t start, unw_word_t end)
{
    struct derivation *derivation = context;

    (void)size;
    while (start < end && derivation->reads <= MAX_READS) {
        const struct unwind_rule rule = rule_at(derivation, state, start);
        /* One state serves all PLT stubs, by computing with the pc. */
        const uint64_t next = derivation->pc_was_read && rule.kind != UNWIND_BEYOND ? start + 1 : end;

        table_writer_add(derivation->writer, start, next, &rule);
        start = next;
    }
    return 0;
}

int rules_derive(const struct binary *library, struct buffer *out)
{
    unw_accessors_t accessors = {.find_proc_info = find_function,
                                 .put_unwind_info = release_function,
                                 .get_dyn_info_list_addr = find_generated_code,
                                 .access_mem = read_memory,
                                 .access_reg = read_register};
    struct derivation derivation = {0};
    struct ring_name_mapping mapping = {0};
    struct library_key key;
    int error;

    if (!binary_describe(library, &mapping))
        return -ENOEXEC;
    key = library_key(&mapping);
    derivation.writer = table_writer_new(&key);
    derivation.space = unw_create_addr_space(&accessors, 0);
    error = derivation.writer && derivation.space ? eh_frame_load(library, &derivation.frame) : -ENOMEM;
    for (; !error && derivation.function < derivation.frame.count; derivation.function++) {
        derivation.pc = eh_frame_function(&derivation.frame, derivation.function);
        derivation.reads = 0;
        processor_prepare_function(&derivation.frame, derivation.function);
        /* A function that libunwind cannot read keeps the rules found so far. */
        if (derivation.pc < key.text_end &&
            unw_init_remote(&derivation.function_cursor, derivation.space, &derivation) == 0)
            unw_reg_states_iterate(&derivation.function_cursor, add_state, &derivation);
    }
    if (!error)
        error = table_writer_finish(derivation.writer, out);
    if (derivation.space)
        unw_destroy_addr_space(derivation.space);
    table_writer_free(derivation.writer);
    eh_frame_release(&derivation.frame);
    return error;
}
