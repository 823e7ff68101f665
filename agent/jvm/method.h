/*
 * Reading a Method. Context: signal handler.
 *
 * Once its class is unloaded a Method's memory soon holds another, with no fault to tell. So read one only while a
 * frame of it is live, and never trust its address alone to mean the same method as before.
 */
#pragma once

#include "agent/base/guard/guard.h"
#include "agent/jvm/layout.h"

enum {
    ACCESS_NATIVE = 0x100,
    ACCESS_OF_SOURCE = 0x1fff, /* the flags that a class file can have */
};

/* Text in the JVM's memory, to be read with guards. */
struct symbol {
    uintptr_t text;
    uint32_t length;
};

struct method {
    uintptr_t address;
    uintptr_t const_method;
    uintptr_t pool;
    uintptr_t holder;
    uintptr_t code;
    uint32_t code_size;
    uint32_t name_index;
    uint32_t signature_index;
};

struct method_names {
    struct symbol holder;
    struct symbol name;
    struct symbol descriptor;
};

/* Return: false if `address` is plainly no Method. */
static inline bool method_read(uintptr_t address, struct method *method)
{
    const uintptr_t const_method = address % WORD ? 0 : guard_word(address + hotspot.method.const_method);

    if (!const_method || const_method % WORD)
        return false;
    method->address = address;
    method->const_method = const_method;
    method->pool = guard_word(const_method + hotspot.const_method.constants);
    method->code = const_method + hotspot.const_method.size;
    method->code_size = guard_u16(const_method + hotspot.const_method.code_size);
    method->name_index = guard_u16(const_method + hotspot.const_method.name_index);
    method->signature_index = guard_u16(const_method + hotspot.const_method.signature_index);
    method->holder = method->pool ? guard_word(method->pool + hotspot.pool.holder) : 0;
    return method->holder && method->name_index && method->signature_index;
}

static inline uint16_t method_modifiers(const struct method *method)
{
    return guard_u16(method->address + hotspot.method.access_flags);
}

/* Checks the method thoroughly on the way. Return: false if it is none. */
bool method_names(const struct method *method, struct method_names *names);

/* Whether two Methods have one name and descriptor, so that either may override or redefine the other. */
bool method_is_namesake(uintptr_t one, uintptr_t other);

/* Differs, but for chance, between any two methods that differ in name, descriptor, class name or size. */
uint64_t method_fingerprint(const struct method *method);

/* Return: 0 if unknown. */
uint16_t method_line(const struct method *method, uint32_t bci);

struct symbol class_name(uintptr_t klass);

/* The addresses of a class's own methods. The count is 0 if this JVM does not say where they are. */
uint32_t class_method_count(uintptr_t klass);
uintptr_t class_method(uintptr_t klass, uint32_t index);

struct symbol symbol_at(uintptr_t address);
bool symbol_is(struct symbol symbol, const char *text);
bool symbol_starts_with(struct symbol symbol, const char *prefix);
