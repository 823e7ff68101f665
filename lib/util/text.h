/* Text from the JVM, from files and from servers, made fit for where it goes. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/buffer.h"

/* Whether every byte is ASCII other than NUL, so that text_append_utf8() would change nothing. */
bool text_is_ascii(const char *text, size_t size);

/*
 * Appends `text` as valid UTF-8 without NULs. It takes UTF-8 and the JVM's modified UTF-8; a NUL, half a
 * surrogate pair or a stray byte becomes U+FFFD.
 */
void text_append_utf8(struct buffer *out, const char *text, size_t size);

/* Appends one code point. A surrogate is encoded like any other, for text_append_utf8() to pair up. */
void text_append_code_point(struct buffer *out, uint32_t code_point);

/* Decodes as text_append_utf8() does, and moves `cursor`, which must be before `end`. */
uint32_t text_next_code_point(const char **cursor, const char *end);

/* Whether a terminal would obey the character rather than show it. */
bool text_is_control(uint32_t code_point);

/*
 * Appends `text` so that a terminal shows it on one line and obeys none of it: control characters and marks that
 * change the direction of text become escapes such as \x1b and \u202e.
 */
void text_append_printable(struct buffer *out, const char *text);
__attribute__((format(printf, 2, 0))) void text_format_printable(struct buffer *out, const char *format,
                                                                 va_list values);

/* The length of the longest prefix of at most `limit` bytes that cuts no UTF-8 character in two. */
size_t text_prefix_length(const char *text, size_t size, size_t limit);

/* Decodes exactly `size` bytes from 2 * size hexadecimal digits. */
bool text_parse_hex(const char *text, uint8_t *bytes, size_t size);

/* Whether it is decimal digits alone, and at least one. */
bool text_is_number(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
