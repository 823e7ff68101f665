#include "agent/events/text/secrets.h"

#include <string.h>

enum {
    RANDOM_LENGTH = 20,
    RANDOM_DIGITS = 3,
};

static bool is_alphanumeric(char c)
{
    return ascii_is_letter(c) || ascii_is_digit(c);
}

static bool is_in_name(char c)
{
    return is_alphanumeric(c) || c == '.' || c == '_' || c == '-';
}

/* What may come between a name and its separator, as in {"password":"x"} or keys[0]=x. */
static bool closes_name(char c)
{
    return ascii_is_digit(c) || (c && strchr("\"'\\[]", c));
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static bool starts_with_separator(struct span text)
{
    return text.length && (text.at[0] == '=' || text.at[0] == ':');
}

static size_t run_of(struct span text, bool (*belongs)(char))
{
    size_t length = 0;

    while (length < text.length && belongs(text.at[length]))
        length++;
    return length;
}

/* `words` has spaces between. With `at_end`, one must end the name. */
static bool has_word(struct span name, const char *words, bool at_end)
{
    for (struct span rest = span_of(words); rest.length;) {
        const struct span word = span_take(&rest, " ");

        for (size_t i = 0; i + word.length <= name.length; i++)
            if ((!at_end || i + word.length == name.length) &&
                span_equals((struct span){name.at + i, word.length}, word))
                return true;
    }
    return false;
}

static bool names_secret(struct span name)
{
    return has_word(name,
                    "passw passphrase secret token credential apikey api_key api.key api-key accesskey private "
                    "authoriz header cookie signature jaas.config",
                    false) ||
           has_word(name, "key keys pass pwd auth dsn sig", true);
}

/* Whether the word after this one is a secret. */
static bool announces_secret(struct span word)
{
    const bool is_option = word.length && word.at[0] == '-' && run_of(word, is_in_name) == word.length;

    return is_option ? names_secret(word) : span_is(word, "Bearer");
}

static bool ends_with_secret_name(struct span word)
{
    size_t start;

    while (word.length && (closes_name(word.at[word.length - 1]) || is_blank(word.at[word.length - 1])))
        word.length--;
    for (start = word.length; start && is_in_name(word.at[start - 1]);)
        start--;
    return names_secret(span_after(word, start));
}

/* Tokens are known by how they start, or by being a long jumble. */
static bool looks_random(struct span text)
{
    static const char *const starts[] = {"eyJ", "AKIA", "ASIA", "ghp_", "github_pat_", "glpat-", "xoxb-", "sk-", "sk_"};
    const size_t length = run_of(text, is_alphanumeric);
    size_t digits = 0;

    for (size_t i = 0; i < sizeof(starts) / sizeof(starts[0]); i++)
        if (run_of(text, is_in_name) >= RANDOM_LENGTH && memcmp(text.at, starts[i], strlen(starts[i])) == 0)
            return true;
    for (size_t i = 0; i < length; i++)
        digits += ascii_is_digit(text.at[i]);
    return length >= RANDOM_LENGTH && digits >= RANDOM_DIGITS && digits < length;
}

/* In a list of options, a value may itself hold separators: it ends only where another "name=" begins. */
static size_t listed_value_length(struct span text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.at[i] != ',' && text.at[i] != ';' && text.at[i] != '&')
            continue;

        const struct span next = span_after(text, i + 1);
        const size_t name = run_of(next, is_in_name);

        if (name && name + 1 < next.length && next.at[name] == '=' && next.at[name + 1] != '=')
            return i;
    }
    return text.length;
}

/* The length of "user:password" in what follows a URL's "://", or 0. A careless password may hold '/' or '@'. */
static size_t login_length(struct span text)
{
    size_t length = listed_value_length(text);

    while (length > 0 && text.at[length - 1] != '@')
        length--;
    return length ? length - 1 : 0;
}

static void copy(struct span *text, size_t length, struct phrase *out)
{
    phrase_add(out, (struct span){text->at, length});
    *text = span_after(*text, length);
}

static void mask(struct span *text, size_t length, struct phrase *out)
{
    if (length)
        phrase_add(out, span_of(SECRET_MASK));
    *text = span_after(*text, length);
}

/* Copies a name, less any jumble in it. */
static void copy_name(struct span name, struct phrase *out)
{
    while (name.length && !looks_random(name)) {
        const size_t word = run_of(name, is_alphanumeric);

        copy(&name, word ? word : 1, out);
    }
    mask(&name, name.length, out);
}

/* Return: whether a secret ran to the end of the text. */
static bool mask_text(struct span text, bool is_list, struct phrase *out)
{
    const char *const start = text.at;

    while (text.length && !out->overflowed) {
        const struct span name = {text.at, run_of(text, is_in_name)};

        copy_name(name, out);
        text = span_after(text, name.length);

        const size_t closers = name.length ? run_of(text, closes_name) : 0;
        const size_t gap = name.length ? closers + run_of(span_after(text, closers), is_blank) : 0;

        if (span_take_prefix(&text, "://")) {
            phrase_add(out, span_of("://"));
            mask(&text, login_length(text), out);
        } else if (span_is(name, "thin") && span_take_prefix(&text, ":")) {
            /* Oracle's JDBC URLs: thin:user/password@host */
            phrase_add_char(out, ':');
            mask(&text, login_length(text), out);
        } else if (text.length >= 2 && text.at[0] == ' ' && announces_secret(name)) {
            copy(&text, 1, out);
            mask(&text, text.length, out);
            return true;
        } else if (starts_with_separator(span_after(text, gap)) && names_secret(name)) {
            const bool takes_all = (name.at == start && !is_list) || has_word(name, "header", false);

            copy(&text, gap + 1, out);
            mask(&text, takes_all ? text.length : listed_value_length(text), out);
            if (!text.length)
                return true;
        } else if (text.length) {
            copy(&text, 1, out);
        }
    }
    return false;
}

void secrets_mask_argument(struct span argument, struct phrase *out)
{
    (void)mask_text(argument, false, out);
}

void secrets_mask_options(struct span options, struct phrase *out)
{
    (void)mask_text(options, true, out);
}

void secrets_mask_command(struct span command, struct phrase *out)
{
    enum {
        PLAIN,
        AFTER_NAME,
        BEFORE_SECRET,
        IN_SECRET
    } state = PLAIN;

    for (bool first = true; command.length; first = false) {
        struct span word = span_take(&command, " ");
        const bool is_option = word.length && word.at[0] == '-';

        if (!word.length || (state == IN_SECRET && !is_option))
            continue;
        if (!first)
            phrase_add_char(out, ' ');
        /* A value may start with one dash, but hardly with two. */
        if (state == BEFORE_SECRET && !(is_option && word.length > 1 && word.at[1] == '-')) {
            phrase_add(out, span_of(SECRET_MASK));
            state = IN_SECRET;
        } else if (state == AFTER_NAME && starts_with_separator(word)) {
            copy(&word, 1, out);
            state = word.length ? IN_SECRET : BEFORE_SECRET;
            mask(&word, word.length, out);
        } else if (mask_text(word, false, out)) {
            state = IN_SECRET;
        } else if (announces_secret(word)) {
            state = BEFORE_SECRET;
        } else {
            state = ends_with_secret_name(word) ? AFTER_NAME : PLAIN;
        }
    }
}
