/* See the Intel SDM, volume 2, chapter 2, "Instruction Format". */
#include "cli/commands/asm/vector.h"

#include <string.h>

enum {
    VEX2 = 0xc5,
    VEX3 = 0xc4,
    EVEX = 0x62,
    MAP_0F = 1,
    MAP_0F38 = 2,
    MAP_0F3A = 3,
    MAP_HALF_1 = 5, /* AVX512-FP16 */
    MAP_HALF_2 = 6,
    VZEROUPPER = 0x77, /* alone in having no ModRM */
};

/* Of a ModRM byte, and the SIB byte and displacement that it calls for. */
static size_t operand_size(const uint8_t *bytes)
{
    const unsigned mode = bytes[0] >> 6;
    const bool has_sib = mode != 3 && (bytes[0] & 7) == 4;
    const unsigned base = bytes[has_sib] & 7U;
    const size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return 1 + (size_t)has_sib + displacement;
}

static bool has_immediate(unsigned map, uint8_t opcode)
{
    static const uint8_t in_0f[] = {0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6};
    return map == MAP_0F3A || (map == MAP_0F && memchr(in_0f, opcode, sizeof(in_0f)));
}

size_t vector_size(const uint8_t *bytes, size_t size)
{
    uint8_t code[8] = {0};
    memcpy(code, bytes, size < sizeof(code) ? size : sizeof(code));
    if (code[0] != VEX2 && code[0] != VEX3 && code[0] != EVEX)
        return 0;

    const bool is_evex = code[0] == EVEX;
    const size_t prefix = is_evex ? 4 : code[0] == VEX3 ? 3 : 2;
    const unsigned map = code[0] == VEX2 ? MAP_0F : code[1] & (is_evex ? 7U : 31U);
    if ((map < MAP_0F || map > MAP_0F3A) && !(is_evex && (map == MAP_HALF_1 || map == MAP_HALF_2)))
        return 0;

    size_t length = prefix + 1;
    if (is_evex || map != MAP_0F || code[prefix] != VZEROUPPER)
        length += operand_size(code + prefix + 1) + has_immediate(map, code[prefix]);
    return length <= size ? length : 0;
}

/* With a displacement of one byte, which EVEX scales by the operand's size. */
static bool is_scaled_wrongly(unsigned map, uint8_t opcode, bool broadcasts)
{
    return broadcasts || (map == MAP_0F && opcode == 0xc2) || (map == MAP_0F38 && opcode >= 0x45 && opcode <= 0x47);
}

/* These are the ways in which capstone 4.0.2 differs from GNU objdump 2.40, over the opcodes of AVX-512. */
bool vector_is_misread(const uint8_t *bytes, const char *operands)
{
    if (bytes[0] != EVEX)
        return false;
    const bool is_newer = (bytes[1] & 0x0c) || !(bytes[2] & 4);
    const unsigned length = bytes[3] >> 5 & 3;
    const unsigned mode = bytes[5] >> 6;
    const bool index_meets_high_register = mode != 3 && (bytes[5] & 7) == 4 && !(bytes[3] & 8);
    const bool scatters = (bytes[1] & 3) == MAP_0F38 && (bytes[4] & 0xfc) == 0xa0;
    return is_newer || scatters || index_meets_high_register ||
           (length && !strstr(operands, length == 1 ? "ymm" : "zmm")) ||
           (mode == 1 && is_scaled_wrongly(bytes[1] & 3U, bytes[4], bytes[3] & 0x10));
}
