/* Pieces of text and bounded building of it, whatever the locale. */
#ifndef RINGPROF_CONF_SPAN_H
#define RINGPROF_CONF_SPAN_H

#include <stdbool.h>
#include <stddef.h>

/* Borrowed bytes, with no final NUL. */
struct span {
    const char *at;
    size_t length;
};

struct span span_of(const char *string);
struct span span_after(struct span span, size_t count);

/* Takes off blanks and line ends, no-break spaces included. */
struct span span_trim(struct span span);

/* If @span starts with a quote, straight or curly, moves the quoted text to @inside and leaves what follows it. */
bool span_take_quoted(struct span *span, struct span *inside);

/* Trims, and takes off one pair of quotes around the whole. */
struct span span_unquote(struct span span);

/* The index of the first of @any in @span, or its length. */
size_t span_find(struct span span, const char *any);

/* Returns what comes before the first of @separators, and leaves in @rest what follows it. */
struct span span_take(struct span *rest, const char *separators);

/* These ignore the case of ASCII letters. */
bool span_equals(struct span a, struct span b);
bool span_is(struct span span, const char *word);
bool span_take_prefix(struct span *span, const char *prefix);

/* The place of @word among @words, which have spaces between them, or -1. */
int span_word_index(struct span word, const char *words);

/* How many typing slips apart two words are, by their first 64 bytes. */
unsigned span_distance(struct span typed, const char *word);

bool span_has_control(struct span span);
bool span_is_utf8(struct span span);

/* Text in a caller's buffer, always NUL-terminated. What does not fit is cut off, and sets @overflowed. */
struct phrase {
    char *at;
    size_t size;
    size_t length;
    bool overflowed;
};

struct phrase phrase_in(char *buffer, size_t size);
void phrase_add(struct phrase *text, struct span span);
void phrase_add_char(struct phrase *text, char c);
__attribute__((format(printf, 2, 3))) void phrase_format(struct phrase *text, const char *format, ...);

/* Adds the reason for refusing a value, and returns false. */
__attribute__((format(printf, 2, 3))) bool phrase_refuse(struct phrase *why, const char *format, ...);

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool ascii_is_letter(char c)
{
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static inline bool ascii_is_control(char c)
{
    return (unsigned char)c < ' ' || c == 0x7f;
}

#endif
