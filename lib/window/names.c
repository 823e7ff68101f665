#include "lib/window/names.h"

#include <ctype.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/window/generated.h"

static size_t without_digits(const char *name, size_t length)
{
    while (length > 0 && isdigit((uint8_t)name[length - 1]))
        length--;
    return length;
}

static bool ends_in(const char *name, size_t length, const char *suffix)
{
    size_t size = strlen(suffix);
    return length >= size && memcmp(name + length - size, suffix, size) == 0;
}

/*
 * A hidden class ends in "+0xADDRESS" inside the JVM (15 and later), in "/0xADDRESS" or ".0xADDRESS" through its
 * interfaces, and in "/HASH" before that. Flight Recorder may add ".HASH". No Java identifier starts with a digit.
 */
static size_t without_address(const char *name, size_t length)
{
    size_t start = length;
    while (start > 0 && isxdigit((uint8_t)name[start - 1]))
        start--;
    if (start < length && ends_in(name, start, "0x"))
        start -= 2;
    else
        start = without_digits(name, length);
    return start < length && start > 1 && strchr("+/.", name[start - 1]) ? start - 1 : length;
}

uint32_t window_add_class_name(struct window *window, const char *name, size_t size)
{
    size_t dimensions = 0;
    while (dimensions < size && name[dimensions] == '[')
        dimensions++;
    bool object_array = dimensions > 0 && size > dimensions + 2 && name[size - 1] == ';';
    size_t prefix = object_array ? dimensions + 1 : 0;
    const char *element = name + prefix;
    size_t full = size - prefix - object_array;

    size_t length = without_address(element, without_address(element, full));
    if (length == full && !generated_may_be(GENERATED_CLASS, element, length))
        return window_add_text(window, name, size);

    struct buffer inner = {0};
    struct buffer stable = {0};
    buffer_append(&inner, element, length);
    generated_make_stable(GENERATED_CLASS, &inner);
    buffer_append(&stable, name, prefix);
    buffer_append(&stable, inner.data, inner.size);
    if (object_array)
        buffer_append_byte(&stable, ';');
    window->failed |= inner.failed || stable.failed;
    uint32_t id = window_add_text(window, (const char *)stable.data, stable.size);
    buffer_release(&inner);
    buffer_release(&stable);
    return id;
}

static const char *primitive_name(char code)
{
    static const char codes[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float", "int", "long", "short", "boolean"};
    const char *found = code ? strchr(codes, code) : NULL;
    return found ? names[found - codes] : NULL;
}

void names_append_class(struct buffer *out, const char *class_name)
{
    size_t dimensions = strspn(class_name, "[");
    const char *element = class_name + dimensions;
    size_t length = strlen(element);
    if (dimensions && length == 1 && primitive_name(*element)) {
        element = primitive_name(*element);
        length = strlen(element);
    } else if (dimensions && *element == 'L' && text_ends_with(element, ";")) {
        element++;
        length -= 2;
    }
    size_t start = out->size;
    buffer_append(out, element, length);
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] == '/')
            out->data[i] = '.';
    }
    while (dimensions--)
        buffer_append_text(out, "[]");
}

const char *names_library(const struct window *window, uint32_t mapping)
{
    const struct window_mapping *entry = window_mapping(window, mapping);
    const char *path = window_string(window, entry->stable_name ? entry->stable_name : entry->path);
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void names_append_method(struct buffer *out, const struct window *window, uint32_t method)
{
    const struct window_method *entry = window_method(window, method);
    if (entry->class_name) {
        names_append_class(out, window_string(window, entry->class_name));
        buffer_append_byte(out, '.');
    }
    const char *library = names_library(window, entry->mapping);
    if (entry->name)
        buffer_append_text(out, window_string(window, entry->name));
    else if (*library == '[')
        buffer_append_text(out, library);
    else
        buffer_printf(out, "[%s]", *library ? library : "unknown");
}

const char *names_thread(const struct window *window, uint32_t thread)
{
    const struct window_thread *entry = window_thread(window, thread);
    return window_string(window, entry->java_name ? entry->java_name : entry->os_name);
}

const char *names_state(enum thread_state state)
{
    static const char *const names[THREAD_STATE_COUNT] = {"",        "running", "native", "sleeping",
                                                          "waiting", "parked",  "blocked"};
    return names[state];
}
