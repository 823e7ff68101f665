#include "tests/unit/native_fixture.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/symbols/rules.h"
#include "ring/control.h"

static void run(const char *redirection, const char *format, va_list arguments)
{
    struct buffer command = {0};
    char *text;

    assert_true(vasprintf(&text, format, arguments) > 0);
    buffer_printf(&command, "export LC_ALL=C; { %s; } %s", text, redirection);
    if (system(buffer_text(&command)) != 0) // NOLINT(cert-env33-c): the commands are the tests' own
        fail_msg("failed: %s", text);
    buffer_release(&command);
    free(text);
}

void shell(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    run("", format, arguments);
    va_end(arguments);
}

FILE *shell_output(const char *format, ...)
{
    va_list arguments;
    FILE *output;

    va_start(arguments, format);
    run("> output", format, arguments);
    va_end(arguments);
    output = fopen("output", "re");
    assert_non_null(output);
    return output;
}

void build_library(const char *path, const char *source, const char *flags)
{
    conf_fixture_write("source.c", source);
    shell("cc -shared -fPIC -O2 -Wl,--build-id %s -o %s source.c", flags, path);
}

union mapping_buffer mapping_of(const char *path)
{
    struct binary *binary = binary_from_path(path);
    const char *absolute = conf_fixture_path(path);
    union mapping_buffer out = {.room = {0}};

    assert_non_null(binary);
    assert_true(binary_describe(binary, &out.mapping));
    binary_free(binary);
    out.mapping.path_length = (uint16_t)strlen(absolute);
    out.mapping.name.kind = RING_NAME_MAPPING;
    out.mapping.name.words = (uint16_t)((sizeof(out.mapping) + out.mapping.path_length + 3) / 4);
    memcpy(out.room + sizeof(out.mapping), absolute, out.mapping.path_length);
    return out;
}

uint32_t symbol_address(const char *path, const char *symbol)
{
    FILE *output =
        shell_output("{ nm %s; nm -D %s; } 2>/dev/null | grep -E '^[0-9a-f]+ . %s(@.*)?$'", path, path, symbol);
    char line[256];

    assert_non_null(fgets(line, sizeof(line), output));
    fclose(output);
    return (uint32_t)strtoul(line, NULL, 16);
}

struct buffer derived_table(const char *path)
{
    struct binary *binary = binary_from_path(path);
    struct buffer bytes = {0};

    assert_int_equal(rules_derive(binary, &bytes), 0);
    binary_free(binary);
    return bytes;
}

struct ring_file *ring_in_folder(void)
{
    const struct ring_plan plan = {.rings_size = 256 * 1024, .names_size = 1024 * 1024, .cpus = 1};
    struct ring_file *file;

    assert_int_equal(ring_file_create(conf_fixture.dir, &plan, &file), 0);
    assert_int_equal(file->state->generation, 1);
    return file;
}

void await_tables(const struct ring_file *file, uint32_t count)
{
    const uint64_t deadline = ring_now() + 60 * NS_PER_S;

    for (uint32_t bell = file->state->agent_bell; file->state->tables_built < count; bell = file->state->agent_bell) {
        assert_true(ring_now() < deadline);
        ring_wait(&file->state->agent_bell, bell, deadline);
    }
}

void damage(struct buffer *bytes, size_t start, size_t size, unsigned seed)
{
    for (unsigned left = 1 + seed % 8; left; left--) {
        const size_t at = start + (size_t)rand_r(&seed) % size;

        bytes->data[at] ^= (uint8_t)(1 + rand_r(&seed) % 255);
    }
}
