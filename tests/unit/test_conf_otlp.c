#include "tests/unit/conf_fixture.h"

#include <stdio.h>
#include <string.h>

#include "lib/util/array.h"

static struct conf *const conf = &conf_fixture.conf;

static void assert_url(const char *file, char *const *environment, const char *options, const char *expected)
{
    char url[CONF_SIGNAL_URL_MAX];

    assert_int_equal(conf_fixture_load(file, environment, options), 0);
    assert_int_equal(conf_signal_url(conf, CONF_PROFILES, url), expected[0] != '\0');
    assert_string_equal(url, expected);
}

static void the_url_follows_the_specification(void **state)
{
    char **both =
        VARIABLES("OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=http://p/x", "OTEL_EXPORTER_OTLP_ENDPOINT=http://g/a/");

    (void)state;
    assert_url(NULL, NULL, NULL, "");
    assert_url(NULL, both + 1, NULL, "http://g/a/v1development/profiles");
    assert_url(NULL, both, NULL, "http://p/x");
    assert_url("otlp.profiles.endpoint = http://f/y", both + 1, NULL, "http://f/y");
    assert_url(NULL, both, "otlp.endpoint=http://o:1", "http://o:1/v1development/profiles");
    assert_url(NULL, both, "otlp.endpoint=none", "");
}

static void standard_variables_follow_the_specification(void **state)
{
    (void)state;
    assert_int_equal(conf_fixture_load(NULL,
                                       VARIABLES("OTEL_SDK_DISABLED=TRUE", "OTEL_EXPORTER_OTLP_PROFILES_TIMEOUT=0",
                                                 "OTEL_EXPORTER_OTLP_TIMEOUT=5", "OTEL_EXPORTER_OTLP_COMPRESSION=None",
                                                 "OTEL_EXPORTER_OTLP_CERTIFICATE=/ca", "OTEL_SERVICE_NAME="),
                                       NULL),
                     0);
    assert_false(conf->enabled);
    assert_int_equal(conf->otlp.timeout_ns, 0);
    assert_int_equal(conf->otlp.compression, CONF_COMPRESSION_NONE);
    assert_string_equal(conf->otlp.ca, "/ca");
    assert_int_equal(conf_level_of(conf, "service.name"), CONF_LEVEL_DEFAULT);

    assert_int_equal(conf_fixture_load(NULL, VARIABLES("OTEL_SDK_DISABLED=1", "OTEL_EXPORTER_OTLP_TIMEOUT=-1"), NULL),
                     2);
    assert_true(conf->enabled);
    assert_string_equal(conf_fixture_value("otlp.timeout"), "10s");
    assert_int_equal(conf_fixture_load("enabled = false", VARIABLES("OTEL_SDK_DISABLED=false"), NULL), 0);
    assert_false(conf->enabled);
}

static void other_protocols_are_named_with_a_cure_that_works(void **state)
{
    char **json =
        VARIABLES("OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_PROTOCOL=http/json");

    (void)state;
    assert_int_equal(conf_fixture_load(NULL, json + 1, NULL), 1);
    assert_error("http/json is not supported");
    assert_int_equal(conf_fixture_load(NULL, json, NULL), 0);
}

static void assert_attributes(const char *expected)
{
    struct conf_attribute attribute = {0};
    struct buffer all = {0};

    while (conf_next_attribute(conf, &attribute))
        buffer_printf(&all, "%s:%s|", attribute.key, attribute.value);
    assert_string_equal(buffer_text(&all), expected);
    buffer_release(&all);
}

static void attributes_of_all_levels_are_merged(void **state)
{
    char **named =
        VARIABLES("OTEL_SERVICE_NAME=cart", "OTEL_RESOURCE_ATTRIBUTES=b=1.2+3, service.name=s%20t ,c=x%2Cy%3D,");

    (void)state;
    assert_int_equal(conf_fixture_load("service.name = f\nresource.attributes = a=1,b=0,ab=", named + 1,
                                       "resource.attributes=a=%20+d=4"),
                     0);
    assert_attributes("ab:|b:1.2+3|c:x,y=|a: |d:4|");
    assert_string_equal(conf->service_name, "s t");
    assert_int_equal(conf_fixture_load(NULL, named, NULL), 0);
    assert_string_equal(conf->service_name, "cart");

    assert_int_equal(
        conf_fixture_load("resource.attributes = a=1", VARIABLES("OTEL_RESOURCE_ATTRIBUTES=a=2,b=%zz"), NULL), 1);
    assert_attributes("a:1|");
}

static void assert_headers(char *const *environment, unsigned errors, const char *expected)
{
    static struct conf_headers headers;
    struct buffer all = {0};

    assert_int_equal(conf_load_headers(&headers, conf, environment, &conf_fixture.reporter), errors);
    for (const char *line = NULL; (line = conf_next_header(&headers, line));)
        buffer_printf(&all, "%s|", line);
    assert_string_equal(buffer_text(&all), expected);
    buffer_release(&all);
}

static void headers_come_from_the_strongest_level_and_their_file(void **state)
{
    char **variables = VARIABLES("RINGPROF_OTLP_HEADERS=A=1,B=2%0D%0AEvil: 1",
                                 "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic%20eA==, Content-Length=1,T=1");

    (void)state;
    assert_int_equal(conf_fixture_load("otlp.headers = F=a;b", NULL, NULL), 0);
    assert_headers(NULL, 0, "F: a;b|");
    assert_headers(variables, 0, "Authorization: Basic eA==|T: 1|");

    conf_fixture_write("headers", "# token\r\nauthorization: Bearer 100%, x\r\nX=a%20b\r\nhunter2\r\n");
    assert_int_equal(conf_fixture_load("otlp.headers.file = headers", variables + 1, NULL), 0);
    assert_headers(variables + 1, 1, "T: 1|authorization: Bearer 100%, x|X: a b|");
    assert_error("headers:4: ");
    assert_no_error_shows("hunter2");
}

static void secrets_are_shown_nowhere(void **state)
{
    static const struct {
        const char *file;
        char *variable;
        const char *options;
    } cases[] = {
        {.options = "otlp.headers=a=hunter2"},
        {.options = "otlp.headers=a=b,hunter2,hunter2=x"},
        {.options = "otlp.header=a=hunter2,hunter2"},
        {.options = "window=5s;otlp.headers=a=hunter2"},
        {.options = "otlp.endpoint=https://me:hunter2@host"},
        {.options = "otlp.endpoint=https://me:x,hunter2@host"},
        {.options = "otlp.endpoint=https://me:hunter2,x@host"},
        {.variable = "OTEL_EXPORTER_OTLP_ENDPOINT=https://me:1/hunter2@host"},
        {.variable = "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=me:hunter2@host"},
        {.variable = "RINGPROF_OTLP_ENDPOINT=https://host/?key=hunter2"},
        {.variable = "OTEL_EXPORTER_OTLP_HEADERS=Bearer hunter2"},
        {.variable = "RINGPROF_OTLP_HEADERS=a=hunter2\nb=c"},
        {.variable = "RINGPROF_OTLP_HEADERS=Basic hunter2=="},
        {.variable = "RINGPROF_OTLP_HEADER=a=hunter2"},
        {.file = "otlp.headers = a=hunter2\nhunter2==\nhunter2\n"},
        {.file = "otlp.headers: a=hunter2\nhunter2==\n"},
        {.file = "otlp.headers Authorization hunter2=\n"},
        {.file = "[otlp]\nheader = a=hunter2\n"},
    };
    static char text[CONF_TEXT_MAX];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(conf_fixture_load(cases[i].file, VARIABLES(cases[i].variable), cases[i].options) > 0);
        assert_no_error_shows("hunter2");
        assert_true(conf_write(conf, text, sizeof(text)) > 0);
        assert_null(strstr(text, "hunter2"));
    }
    conf_fixture_load(NULL, NULL, "otlp.endpoint=https://me:hunter2@host,otlp.headers=a=b");
    assert_error("password; take them out");
    assert_error("put headers in RINGPROF_OTLP_HEADERS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(the_url_follows_the_specification),
        CONF_TEST(standard_variables_follow_the_specification),
        CONF_TEST(other_protocols_are_named_with_a_cure_that_works),
        CONF_TEST(attributes_of_all_levels_are_merged),
        CONF_TEST(headers_come_from_the_strongest_level_and_their_file),
        CONF_TEST(secrets_are_shown_nowhere),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
