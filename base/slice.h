/* Pieces of text and bounded building of it, whatever the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes, with no final NUL. */
struct slice {
    const char *at;
    size_t length;
};

struct slice slice_of(const char *string);
struct slice slice_after(struct slice slice, size_t count);

/* Takes off blanks and line ends, no-break spaces included. */
struct slice slice_trim(struct slice slice);

/* If @slice starts with a quote, straight or curly, moves the quoted text to @inside and leaves what follows it. */
bool slice_take_quoted(struct slice *slice, struct slice *inside);

/* Trims, and takes off one pair of quotes around the whole. */
struct slice slice_unquote(struct slice slice);

/* The index of the first of @any in @slice, or its length. */
size_t slice_find(struct slice slice, const char *any);

/* Returns what comes before the first of @separators, and leaves in @rest what follows it. */
struct slice slice_take(struct slice *rest, const char *separators);

/* These ignore the case of ASCII letters. */
bool slice_equals(struct slice a, struct slice b);
bool slice_is(struct slice slice, const char *word);
bool slice_take_prefix(struct slice *slice, const char *prefix);

/* The place of @word among @words, which have spaces between them, or -1. */
int slice_word_index(struct slice word, const char *words);

/* How many typing slips apart two words are, by their first 64 bytes. */
unsigned slice_distance(struct slice typed, const char *word);

/* Takes up to @most digits off the start, but none that would overflow. Return: how many. */
size_t slice_take_digits(struct slice *text, unsigned base, size_t most, uint64_t *number);

enum {
    MATCH_ANY_CASE = 1,
    MATCH_OPEN_START = 2, /* as if the pattern began with a star */
    MATCH_OPEN_END = 4,
};

/* In @pattern, * is any text, and nothing else is special. */
bool slice_matches(struct slice text, struct slice pattern, unsigned how);

bool slice_has_control(struct slice slice);
bool slice_is_utf8(struct slice slice);

/* Text in a caller's buffer, always NUL-terminated. What does not fit is cut off, and sets @overflowed. */
struct textbuf {
    char *at;
    size_t size;
    size_t length;
    bool overflowed;
};

struct textbuf textbuf_in(char *buffer, size_t size);
void textbuf_add(struct textbuf *text, struct slice slice);
void textbuf_add_char(struct textbuf *text, char c);
void textbuf_add_code_point(struct textbuf *text, uint32_t code);
__attribute__((format(printf, 2, 3))) void textbuf_format(struct textbuf *text, const char *format, ...);

/* Adds the reason for refusing a value, and returns false. */
__attribute__((format(printf, 2, 3))) bool textbuf_refuse(struct textbuf *why, const char *format, ...);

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
