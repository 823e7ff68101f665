#include "cli/common/jvm_options.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/array.h"
#include "lib/util/file.h"
#include "lib/util/text.h"

#define COMMAND_LINE "the command line"

enum {
    LARGEST_FILE = 16 << 20,
};

enum syntax {
    PLAIN,        /* words and quotes */
    WITH_COMMENTS /* also comments from '#', and escapes within quotes */
};

struct scan {
    jvm_option_visitor *visit;
    void *context;

    /* The launcher's state. */
    bool expects_value, reached_main, ignores_files;
    bool in_options_file, in_argument_file;
};

typedef void word_taker(struct scan *scan, const char *word, const char *where);

static const char *take_word(const char *at, enum syntax syntax, struct buffer *word)
{
    for (char quote = '\0'; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (syntax == WITH_COMMENTS && (quote ? *at == '\n' : *at == '#'))
            break;
        if (syntax == WITH_COMMENTS && quote && at[0] == '\\' && (at[1] == '\n' || at[1] == '\r'))
            at += strspn(at + 1, " \t\r\n\f");
        else if (syntax == WITH_COMMENTS && quote && at[0] == '\\' && at[1])
            buffer_append_byte(word, (uint8_t) * ++at);
        else if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            buffer_append_byte(word, (uint8_t)*at);
    }
    return at;
}

const char *jvm_options_take_word(const char *at, struct buffer *word)
{
    return take_word(at, PLAIN, word);
}

static void split(struct scan *scan, const char *text, enum syntax syntax, word_taker *take, const char *where)
{
    for (const char *at = text ? text : ""; *(at += strspn(at, " \t\n\v\f\r"));) {
        struct buffer word = {0};

        if (syntax == WITH_COMMENTS && *at == '#') {
            at += strcspn(at, "\r\n");
            continue;
        }
        at = take_word(at, syntax, &word);
        take(scan, buffer_text(&word), where);
        buffer_release(&word);
    }
}

/* Only a regular file: what we read from a pipe, the JVM would miss. */
static void split_file(struct scan *scan, const char *path, enum syntax syntax, word_taker *take)
{
    struct buffer text = {0};
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && file_read(path, LARGEST_FILE, &text) == 0)
        split(scan, buffer_text(&text), syntax, take, path);
    buffer_release(&text);
}

/* The file of -XX:Flags has its options without their prefix. */
static void take_flag(struct scan *scan, const char *word, const char *where)
{
    struct buffer option = {0};

    buffer_printf(&option, "-XX:%s", word);
    scan->visit(scan->context, buffer_text(&option), where);
    buffer_release(&option);
}

static void take_option(struct scan *scan, const char *word, const char *where)
{
    if (text_starts_with(word, "-XX:Flags=")) {
        split_file(scan, strchr(word, '=') + 1, WITH_COMMENTS, take_flag);
    } else if (text_starts_with(word, "-XX:VMOptionsFile=") && !scan->in_options_file) {
        scan->in_options_file = true;
        split_file(scan, strchr(word, '=') + 1, PLAIN, take_option);
        scan->in_options_file = false;
    } else {
        scan->visit(scan->context, word, where);
    }
}

static bool takes_a_value(const char *option)
{
    static const char *const options[] = {
        "-cp",
        "-classpath",
        "--class-path",
        "-p",
        "--module-path",
        "--upgrade-module-path",
        "--add-modules",
        "--add-opens",
        "--add-exports",
        "--add-reads",
        "--limit-modules",
        "--patch-module",
        "--source",
        "--enable-native-access",
    };

    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (strcmp(option, options[i]) == 0)
            return true;
    return false;
}

/* What follows the main class, jar or module is the application's. */
static void take_argument(struct scan *scan, const char *word, const char *where)
{
    if (scan->reached_main)
        return;
    if (word[0] == '@' && word[1] != '@' && !scan->ignores_files && !scan->in_argument_file) {
        scan->in_argument_file = true;
        split_file(scan, word + 1, WITH_COMMENTS, take_argument);
        scan->in_argument_file = false;
    } else if (scan->expects_value) {
        scan->expects_value = false;
    } else if (word[0] != '-' || text_starts_with(word, "--module=")) {
        scan->reached_main = true;
    } else {
        scan->expects_value = takes_a_value(word);
        scan->ignores_files |= strcmp(word, "--disable-@files") == 0;
        take_option(scan, word, where);
    }
}

/* It may come after a command such as nice or taskset. NULL if there is none. */
static char *const *find_java(char *const *program)
{
    for (char *const *word = program; word && *word; word++)
        if (strcmp(*word, "java") == 0 || (text_ends_with(*word, "/java") && access(*word, X_OK) == 0))
            return word;
    return NULL;
}

void jvm_options_visit(char *const *program, jvm_option_visitor *visit, void *context)
{
    struct scan scan = {.visit = visit, .context = context};
    char *const *java = find_java(program);
    const int version = jvm_version_of(program);

    split(&scan, getenv("JAVA_TOOL_OPTIONS"), PLAIN, take_option, "JAVA_TOOL_OPTIONS");
    if (version != 8)
        split(&scan, getenv("JDK_JAVA_OPTIONS"), PLAIN, take_argument, "JDK_JAVA_OPTIONS");
    for (char *const *word = java ? java + 1 : program; word && *word; word++) {
        /* The JDK's other tools pass on what follows -J. */
        if (java)
            take_argument(&scan, *word, COMMAND_LINE);
        else if (text_starts_with(*word, "-J-"))
            take_option(&scan, *word + strlen("-J"), COMMAND_LINE);
    }
    split(&scan, getenv("_JAVA_OPTIONS"), PLAIN, take_option, "_JAVA_OPTIONS");
}

static bool locate(const char *name, char found[PATH_MAX])
{
    char path[PATH_MAX];

    if (strchr(name, '/'))
        return realpath(name, found);
    for (const char *at = getenv("PATH"); at && *at; at += strspn(at, ":")) {
        const int length = (int)strcspn(at, ":");

        if (snprintf(path, sizeof(path), "%.*s/%s", length, at, name) < PATH_MAX && access(path, X_OK) == 0)
            return realpath(path, found);
        at += length;
    }
    return false;
}

int jvm_version_of(char *const *program)
{
    static const char key[] = "JAVA_VERSION=\"";
    char *const *java = find_java(program);
    char launcher[PATH_MAX];
    struct buffer path = {0};
    struct buffer release = {0};

    if (!java || !locate(*java, launcher))
        return 0;
    buffer_printf(&path, "%.*s/../release", (int)(strrchr(launcher, '/') - launcher), launcher);

    const char *line =
        file_read(buffer_text(&path), LARGEST_FILE, &release) ? NULL : strstr(buffer_text(&release), key);
    const int version = line ? (int)strtol(line + strlen(key), NULL, 10) : 0;

    buffer_release(&path);
    buffer_release(&release);
    /* JDK 8 calls itself 1.8. */
    return version == 1 ? 8 : version;
}
