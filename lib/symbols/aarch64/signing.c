/* See DWARF 5, "Call Frame Instructions", and the Linux Standard Base, "Exception Frames". */
#include "lib/symbols/eh_frame.h"
#include "lib/symbols/processor.h"
#include "lib/util/array.h"

enum {
    CFA_NOP = 0x00,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_OFFSET_BITS = 2, /* in the top two bits, as are the other opcodes that hold an operand */
    /* A function's entry: its length, its parent, its address, its size, a block of extras, then instructions. */
    ADDRESS_AT = 8,
    EXTRAS_AT = 16,
};

/* For each opcode: n is a LEB128 number, b a block that starts with its length, and a digit so many bytes. */
static const char *const operands[] = {
    [0x00] = "",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",
    [0x07] = "n", [0x08] = "n",  [0x09] = "nn", [0x0a] = "",   [0x0b] = "",   [0x0c] = "nn",
    [0x0d] = "n", [0x0e] = "n",  [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn", [0x12] = "nn",
    [0x13] = "n", [0x14] = "nn", [0x15] = "nn", [0x16] = "nb", [0x2d] = "",   [0x2e] = "n",
};

/* Return: where the operands at `at` end, which is `end` or more if they do not fit. */
static uint64_t skip(const uint8_t *bytes, uint64_t at, uint64_t end, const char *kinds)
{
    for (; *kinds && at < end; kinds++) {
        uint32_t number = 0;

        if (*kinds != 'n' && *kinds != 'b') {
            at += (uint64_t)(*kinds - '0');
            continue;
        }
        for (unsigned shift = 0; at < end; shift += 7) {
            number |= shift < 32 ? (bytes[at] & 0x7fU) << shift : 0;
            if (bytes[at++] < 0x80)
                break;
        }
        at += *kinds == 'b' ? number : 0;
    }
    return at;
}

static uint64_t signed_at(const struct eh_frame *frame, uint64_t address)
{
    return (uint64_t)(int64_t)(int32_t)eh_frame_word(frame, address);
}

void processor_prepare_function(struct eh_frame *frame, uint32_t index)
{
    const uint64_t entry = frame->header + signed_at(frame, frame->list + (uint64_t)index * EH_FRAME_ENTRY_SIZE + 4);
    const uint64_t start = entry - frame->address, end = start + 4 + (uint32_t)eh_frame_word(frame, entry);
    uint8_t *bytes = frame->bytes.data;

    /* An address of any other form than the usual would put the instructions elsewhere. */
    if (start > frame->bytes.size || end > frame->bytes.size ||
        entry + ADDRESS_AT + signed_at(frame, entry + ADDRESS_AT) != eh_frame_function(frame, index))
        return;
    for (uint64_t at = skip(bytes, start + EXTRAS_AT, end, "b"); at < end;) {
        const uint8_t opcode = bytes[at];
        const char *kinds = opcode < COUNT_OF(operands) ? operands[opcode] : NULL;

        if (opcode >> 6)
            kinds = opcode >> 6 == CFA_OFFSET_BITS ? "n" : "";
        if (!kinds)
            return;
        if (opcode == CFA_NEGATE_RA_STATE)
            bytes[at] = CFA_NOP;
        at = skip(bytes, at + 1, end, kinds);
    }
}
