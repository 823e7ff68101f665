/* The default file and the docs say what the table says. Run from the root; with UPDATE_DOCS set, it rewrites them. */
#include "tests/unit/conf_fixture.h"

#include <stdlib.h>
#include <string.h>

#include "conf/value.h"
#include "lib/util/file.h"

/* Compares what lies between @start and @end (NULL for the file's end) with @expected, and releases that. */
static void assert_part(const char *path, const char *start, const char *end, struct buffer *expected)
{
    struct buffer file = {0};
    struct buffer wanted = {0};

    assert_int_equal(file_read(path, 1 << 20, &file), 0);

    const char *text = buffer_text(&file);
    const char *from = strstr(text, start);
    assert_non_null(from);
    from += strlen(start);
    const char *to = end ? strstr(from, end) : "";
    assert_non_null(to);

    buffer_printf(&wanted, "%.*s%s%s", (int)(from - text), text, buffer_text(expected), to);
    if (getenv("UPDATE_DOCS"))
        assert_int_equal(file_write_atomic(path, wanted.data, wanted.size, 0644), 0);
    else if (strcmp(buffer_text(&wanted), text) != 0)
        fail_msg("%s is out of date; run this test with UPDATE_DOCS=1", path);
    buffer_release(&file);
    buffer_release(&wanted);
    buffer_release(expected);
}

static const char *values_of(const struct conf_setting *setting)
{
    static char buffer[CONF_WHY_MAX];
    struct textbuf values = textbuf_in(buffer, sizeof(buffer));

    conf_describe_values(setting, &values);
    return buffer;
}

static void the_default_file_lists_every_setting(void **state)
{
    struct buffer text = {0};

    (void)state;
    for (const struct conf_setting *setting = conf_settings; setting < conf_settings + conf_setting_count; setting++) {
        if (strcmp(setting->key, "config") == 0)
            continue;
        buffer_printf(&text, "\n# %s\n# Takes %s.\n", setting->help, values_of(setting));
        if (setting->unset)
            buffer_printf(&text, "# Default: %s.\n", setting->unset);
        buffer_printf(&text, "#%s =%s%s\n", setting->key, setting->initial ? " " : "",
                      setting->initial ? setting->initial : "");
    }
    assert_part("conf/ringprof.conf", "finds faults.\n", NULL, &text);
}

static void the_default_file_uncommented_changes_nothing(void **state)
{
    static struct conf defaults;
    struct buffer text = {0};
    unsigned count = 0;

    assert_int_equal(file_read("conf/ringprof.conf", 1 << 20, &text), 0);
    for (size_t i = 1; i + 1 < text.size; i++) {
        if (text.data[i - 1] == '\n' && text.data[i] == '#' && ascii_is_letter((char)text.data[i + 1])) {
            text.data[i] = ' ';
            count++;
        }
    }
    assert_int_equal(count, conf_setting_count - 1);
    assert_int_equal(conf_fixture_setup(state), 0);
    assert_int_equal(conf_fixture_load(buffer_text(&text), NULL, NULL), 0);
    conf_defaults(&defaults);
    memcpy(defaults.config, conf_fixture.conf.config, sizeof(defaults.config));
    assert_int_equal(conf_compare(&defaults, &conf_fixture.conf, NULL, NULL), 0);
    buffer_release(&text);
}

static void the_docs_list_every_setting_and_variable(void **state)
{
    struct buffer keys = {0};
    struct buffer variables = {0};

    (void)state;
    for (const struct conf_setting *setting = conf_settings; setting < conf_settings + conf_setting_count; setting++) {
        const char *unset = setting->unset ? setting->unset : "none";

        buffer_printf(&keys, setting->initial ? "| `%s` | `%s` " : "| `%s` | %s ", setting->key,
                      setting->initial ? setting->initial : unset);
        buffer_printf(&keys, "| %s | %s |\n", values_of(setting), setting->help);
        if (setting->otel[0])
            buffer_printf(&variables, "| `%s` | `%s`", setting->key, setting->otel[0]);
        if (setting->otel[1])
            buffer_printf(&variables, ", `%s`", setting->otel[1]);
        if (setting->otel[0])
            buffer_append_text(&variables, " |\n");
    }
    assert_part("docs/settings.md", "| Takes | Meaning |\n|---|---|---|---|\n", "\n## ", &keys);
    assert_part("docs/settings.md", "| Variables |\n|---|---|\n", "\n- ", &variables);
}

int main(void)
{
    /* The last one leaves the project's root. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_file_lists_every_setting),
        cmocka_unit_test(the_docs_list_every_setting_and_variable),
        cmocka_unit_test_teardown(the_default_file_uncommented_changes_nothing, conf_fixture_teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
