#include "agent/jvm/method.h"

#include <string.h>

#include "agent/base/mix.h"
#include "agent/jvm/stream.h"

enum {
    CONSTANT_UTF8 = 1,
    HAS_LINE_TABLE = 1,
    LINE_ESCAPE = 0xff,
    LONGEST_CONST_METHOD = 1 << 20,
};

struct symbol symbol_at(uintptr_t address)
{
    return (struct symbol){address + hotspot.symbol.body, address ? guard_u16(address + hotspot.symbol.length) : 0};
}

static struct symbol pool_symbol(const struct method *method, uint32_t index)
{
    return symbol_at(guard_word(method->pool + hotspot.pool.size + index * WORD));
}

struct symbol class_name(uintptr_t klass)
{
    return symbol_at(guard_word(klass + hotspot.klass.name));
}

uint32_t class_method_count(uintptr_t klass)
{
    const uintptr_t methods = optional_word(klass, hotspot.klass.methods);
    const uint32_t count = methods ? guard_u32(methods + hotspot.klass.method_count) : 0;

    return count <= UINT16_MAX ? count : 0;
}

uintptr_t class_method(uintptr_t klass, uint32_t index)
{
    return guard_word(guard_word(klass + hotspot.klass.methods) + hotspot.klass.method_list + index * WORD);
}

bool symbol_is(struct symbol symbol, const char *text)
{
    return symbol.length == strlen(text) && symbol_starts_with(symbol, text);
}

bool symbol_starts_with(struct symbol symbol, const char *prefix)
{
    for (uint32_t i = 0; prefix[i]; i++)
        if (i >= symbol.length || guard_u8(symbol.text + i) != (uint8_t)prefix[i])
            return false;
    return true;
}

static bool is_text_constant(const struct method *method, uint32_t index)
{
    return index < guard_u32(method->pool + hotspot.pool.length) &&
           guard_u8(guard_word(method->pool + hotspot.pool.tags) + hotspot.pool.tags_data + index) == CONSTANT_UTF8;
}

bool method_names(const struct method *method, struct method_names *names)
{
    if (!is_text_constant(method, method->name_index) || !is_text_constant(method, method->signature_index))
        return false;
    names->holder = class_name(method->holder);
    names->name = pool_symbol(method, method->name_index);
    names->descriptor = pool_symbol(method, method->signature_index);
    return names->holder.length && names->name.length && symbol_starts_with(names->descriptor, "(");
}

/* The JVM keeps one Symbol for each text. */
bool method_is_namesake(uintptr_t one, uintptr_t other)
{
    struct method a, b;

    return one && other && method_read(one, &a) && method_read(other, &b) &&
           pool_symbol(&a, a.name_index).text == pool_symbol(&b, b.name_index).text &&
           pool_symbol(&a, a.signature_index).text == pool_symbol(&b, b.signature_index).text;
}

static uint64_t mix_symbol(uint64_t hash, struct symbol symbol)
{
    uint32_t done = 0;

    for (; done + WORD <= symbol.length; done += WORD)
        hash = mix(hash, guard_word(symbol.text + done));
    /* The last word ends where the text does, reaching back into the Symbol's header if it must. */
    if (done < symbol.length)
        hash = mix(hash, guard_word(symbol.text + symbol.length - WORD) >> (8 * (WORD - (symbol.length - done))));
    return mix(hash, symbol.length);
}

static uint32_t total_size(const struct method *method)
{
    return guard_u32(method->const_method + hotspot.const_method.total_words) * (uint32_t)WORD;
}

uint64_t method_fingerprint(const struct method *method)
{
    const struct symbol holder = class_name(method->holder);
    const struct symbol name = pool_symbol(method, method->name_index);
    const struct symbol descriptor = pool_symbol(method, method->signature_index);
    uint64_t hash = mix(method->const_method, (uint64_t)total_size(method) << 32 | method->code_size);

    return mix_symbol(mix_symbol(mix_symbol(hash, holder), name), descriptor);
}

/* The table follows the bytecodes: steps of bci and line, in no particular order. */
uint16_t method_line(const struct method *method, uint32_t bci)
{
    const uint32_t size = total_size(method);
    uintptr_t position = method->code + method->code_size;
    int64_t entry_bci = 0;
    int64_t entry_line = 0;
    int64_t best_bci = -1;
    uint16_t line = 0;

    if (!(guard_u16(method->const_method + hotspot.const_method.flags) & HAS_LINE_TABLE) || size > LONGEST_CONST_METHOD)
        return 0;
    while (position < method->const_method + size && best_bci != bci) {
        uint8_t step = guard_u8(position++);

        if (step == 0)
            break;
        entry_bci += step == LINE_ESCAPE ? stream_signed(&position) : step >> 3;
        entry_line += step == LINE_ESCAPE ? stream_signed(&position) : step & 7;
        if (entry_bci <= bci && entry_bci >= best_bci) {
            best_bci = entry_bci;
            line = (uint16_t)entry_line;
        }
    }
    return line;
}
