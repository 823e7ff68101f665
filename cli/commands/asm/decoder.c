#include "cli/commands/asm/decoder.h"

#include <capstone/capstone.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands/asm/vector.h"
#include "lib/util/text.h"
#include "schema/event_types.h"

enum {
    ARM64_SIZE = 4,
};

struct decoder {
    csh handle;
    cs_insn *decoded;
    bool is_x86;
};

int decoder_new(const char *architecture, bool att_syntax, struct decoder **decoder)
{
    const bool is_x86 = strcmp(architecture, CODE_X86_64) == 0;
    csh handle;
    *decoder = NULL;
    if (!is_x86 && strcmp(architecture, CODE_AARCH64) != 0)
        return -ENOTSUP;
    const cs_err error = cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM, &handle);
    if (error != CS_ERR_OK)
        return error == CS_ERR_MEM ? -ENOMEM : -ENOTSUP;
    if (is_x86 && att_syntax)
        cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);

    cs_insn *decoded = cs_malloc(handle);
    *decoder = decoded ? malloc(sizeof(**decoder)) : NULL;
    if (*decoder) {
        **decoder = (struct decoder){handle, decoded, is_x86};
        return 0;
    }
    if (decoded)
        cs_free(decoded, 1);
    cs_close(&handle);
    return -ENOMEM;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    cs_free(decoder->decoded, 1);
    cs_close(&decoder->handle);
    free(decoder);
}

/* Whether `word` is in `list`, which has a blank on either side of each. */
static bool is_among(const char *word, const char *list)
{
    char spaced[CS_MNEMONIC_SIZE + 2];
    snprintf(spaced, sizeof(spaced), " %s ", word);
    return strstr(list, spaced);
}

/* By name, since capstone's groups differ between its releases. */
static enum flow flow_of(const struct decoder *decoder, const char *name)
{
    if (decoder->is_x86) {
        if (is_among(name, " ret retq hlt int3 ud0 ud2 "))
            return FLOW_END;
        if (is_among(name, " jmp jmpq "))
            return FLOW_JUMP;
        if (is_among(name, " call callq "))
            return FLOW_CALL;
        return name[0] == 'j' ? FLOW_BRANCH : FLOW_ON;
    }
    if (is_among(name, " ret retaa retab brk hlt dcps1 udf "))
        return FLOW_END;
    if (is_among(name, " b br "))
        return FLOW_JUMP;
    if (is_among(name, " bl blr "))
        return FLOW_CALL;
    return text_starts_with(name, "b.") || is_among(name, " cbz cbnz tbz tbnz ") ? FLOW_BRANCH : FLOW_ON;
}

/* A direct target is a last operand that is a bare number. */
static void find_target(struct instruction *instruction)
{
    const char *blank = strrchr(instruction->text, ' ');
    if (!blank)
        return;
    const char *digits = blank + 1 + (blank[1] == '#');
    char *end;
    const uint64_t target = strtoull(digits, &end, 16);
    if (text_starts_with(digits, "0x") && !*end) {
        instruction->target = target;
        instruction->target_at = (uint32_t)(blank + 1 - instruction->text);
    }
}

void decoder_read(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
    const uint8_t *start = bytes;
    const size_t known_size = decoder->is_x86 ? vector_size(bytes, size) : ARM64_SIZE;
    const cs_insn *decoded = decoder->decoded;

    *out = (struct instruction){.size = known_size <= size ? (uint32_t)known_size : 0};
    if (!cs_disasm_iter(decoder->handle, &bytes, &size, &address, decoder->decoded) ||
        (known_size && decoded->size != known_size) || (decoder->is_x86 && vector_is_misread(start, decoded->op_str)))
        return;
    out->size = decoded->size;
    if (snprintf(out->text, sizeof(out->text), "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
                 decoded->op_str) >= (int)sizeof(out->text))
        out->text[0] = '\0';
    out->flow = flow_of(decoder, decoded->mnemonic);
    if (out->flow != FLOW_ON && out->flow != FLOW_END)
        find_target(out);
}
