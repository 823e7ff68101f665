/* Which server gets which credential, from each level of settings. */
#include "tests/unit/conf_fixture.h"

#include <string.h>

#include "conf/java_properties.h"
#include "lib/util/array.h"

#define OTLP "OTEL_EXPORTER_OTLP_"
#define OWN "RINGPROF_OTLP_"

static struct conf *const conf = &conf_fixture.conf;
static struct conf_credentials given;

/* The headers and the certificate of each signal, with '|' between. */
static const char *credentials_of(const struct conf *in_force, char *const *environment)
{
    struct textbuf all = textbuf_in(conf_fixture.scratch, sizeof(conf_fixture.scratch));

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        textbuf_format(&all, "%s", signal ? "|" : "");
        if (!conf_sends(in_force, signal))
            continue;
        assert_int_equal(conf_load_credentials(&given, in_force, signal, environment, NULL), 0);
        for (const char *line = NULL; (line = conf_next_header(&given.headers, line));)
            textbuf_format(&all, "%s", line + strlen("K: "));
        textbuf_format(&all, "%s%s", given.certificate, given.key);
    }
    return all.at;
}

static void each_goes_to_the_server_that_it_was_given_with(void **state)
{
    static const struct {
        const char *expected, *file;
        char *variables[5];
        const char *options;
    } cases[] = {
        {"k|k|k", "", .variables = {OTLP "ENDPOINT=http://a", OTLP "HEADERS=K=k"}},
        {"k|k|k", "", .variables = {OTLP "ENDPOINT=http://a", OTLP "PROFILES_ENDPOINT=http://b/p", OTLP "HEADERS=K=k"}},
        {"k|k|k", "", .variables = {OTLP "ENDPOINT=https://A:443/x", OTLP "HEADERS=K=k", OWN "ENDPOINT=https://a/y"}},
        {"k|k|k", "", .variables = {OTLP "ENDPOINT=http://a", OWN "HEADERS=K=k"}},
        {"k|k|k", "otlp.endpoint = http://a", .variables = {OWN "HEADERS=K=k"}},
        {"k|k|k", "otlp.endpoint = http://a", .variables = {OTLP "HEADERS=K=k"}},
        {"k|k|k", "", .variables = {OTLP "ENDPOINT=http://a", OWN "HEADERS=K=k"}, "otlp.endpoint=http://b"},
        {"f|f|f", "otlp.headers = K=f",
         .variables = {OTLP "ENDPOINT=http://a", OTLP "HEADERS=K=k", OWN "ENDPOINT=http://b"}},
        {"h|h|h", "otlp.endpoint = http://a", .variables = {NULL}, "otlp.headers.file=headers"},
        {"/c|/c|/c", "otlp.endpoint = http://a\notlp.logs.endpoint = http://b/l\notlp.client.certificate = /c",
         .options = ""},

        {"||", "", .variables = {OTLP "ENDPOINT=http://a", OTLP "HEADERS=K=k", OWN "ENDPOINT=http://b"}},
        {"||", "", .variables = {OTLP "ENDPOINT=https://a", OTLP "HEADERS=K=k"}, "otlp.endpoint=http://a"},
        {"||", "", .variables = {OTLP "ENDPOINT=http://a", OTLP "PROFILES_HEADERS=K=k", OWN "ENDPOINT=http://b"}},
        {"||", "", .variables = {OTLP "TRACES_ENDPOINT=http://a/t", OTLP "HEADERS=K=k", OWN "ENDPOINT=http://b"}},
        {"||", "", .variables = {CONF_UNADOPTED_ENDPOINT "=http://a", OTLP "HEADERS=K=k", OWN "ENDPOINT=http://b"}},
        {"|k|k", "otlp.profiles.endpoint = http://b/p", .variables = {OTLP "ENDPOINT=http://a", OTLP "HEADERS=K=k"}},
        {"||", "otlp.endpoint = http://a\notlp.headers = K=k", .variables = {OTLP "ENDPOINT=http://b"}},
        {"||", "otlp.endpoint = http://a", .variables = {OWN "HEADERS=K=k", OTLP "ENDPOINT=http://b"}},
        {"||", "otlp.endpoint = http://a\notlp.headers.file = headers", .variables = {OWN "ENDPOINT=http://b"}},
        {"|k|k", "otlp.endpoint = http://a\notlp.headers = K=k", .variables = {OWN "PROFILES_ENDPOINT=http://b/p"}},
        {"||", "otlp.logs.endpoint = http://a/l\notlp.logs.headers = K=k", .variables = {OWN "ENDPOINT=http://b"}},
        {"||", "", .variables = {OWN "ENDPOINT=http://a", OWN "HEADERS=K=k"}, "otlp.endpoint=http://b"},
        {"||", "",
         .variables = {OTLP "ENDPOINT=http://a", OTLP "CLIENT_CERTIFICATE=/c", OTLP "CLIENT_KEY=/k",
                       OWN "ENDPOINT=http://b"}},
        {"/c||", "otlp.profiles.endpoint = http://a/p",
         .variables = {OWN "CLIENT_CERTIFICATE=/c", OTLP "ENDPOINT=http://b"}},
        {"|/k|", "", .variables = {OTLP "ENDPOINT=http://a", OTLP "LOGS_CLIENT_KEY=/k"}},
        {"||", "otlp.endpoint = http://a", {OWN "HEADERS=K=k"}, "otlp.endpoint=http://b"},
        {"h|h|h", "otlp.endpoint = http://a", {OWN "HEADERS=K=k"}, "otlp.endpoint=http://b,otlp.headers.file=headers"},

        /* A mistyped endpoint gives way to a weaker one, but its key does not go along. */
        {"||", "", .variables = {OWN "ENDPOINT=htps://a", OWN "HEADERS=K=k", OTLP "ENDPOINT=http://b"}},
        {"||", "", .variables = {OWN "HEADERS=K=k", OTLP "ENDPOINT=http://b"}, "otlp.endpoint=a:4318"},
        {"||", "otlp.endpoint = http://b", .variables = {OTLP "ENDPOINT=grpc://a", OTLP "HEADERS=K=k"}},
    };

    (void)state;
    conf_fixture_write("headers", "K: h\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        conf_fixture_load(cases[i].file, cases[i].variables, cases[i].options);
        if (strcmp(credentials_of(conf, cases[i].variables), cases[i].expected) != 0)
            fail_msg("case %zu: \"%s\", not \"%s\"", i, conf_fixture.scratch, cases[i].expected);
    }
}

static void a_variables_key_does_not_follow_an_edit_or_an_override(void **state)
{
    static struct conf first, published;
    static char text[CONF_TEXT_MAX];
    char **environment = VARIABLES(OWN "HEADERS=K=k");

    (void)state;
    assert_int_equal(conf_fixture_load("otlp.endpoint = http://a", environment, NULL), 0);
    first = *conf;
    assert_int_equal(conf_override(conf, "otlp.endpoint=http://b", NULL), 0);
    assert_string_equal(credentials_of(conf, environment), "||");

    assert_int_equal(conf_fixture_load("otlp.endpoint = http://b", environment, NULL), 0);
    conf_keep_fixed(conf, &first);
    assert_true(conf_write(conf, text, sizeof(text)) > 0);
    assert_int_equal(conf_read(&published, text, sizeof(text)), 0);
    assert_string_equal(credentials_of(&published, environment), "||");
    conf_load_credentials(&given, &published, CONF_PROFILES, environment, NULL);
    assert_non_null(strstr(given.withheld, "RINGPROF_OTLP_HEADERS is not sent with profiles"));
}

static void an_edit_that_is_not_in_force_gives_the_old_server_nothing(void **state)
{
    (void)state;
    assert_int_equal(conf_fixture_load("otlp.endpoint = http://a\notlp.headers = K=old", NULL, NULL), 0);
    assert_string_equal(credentials_of(conf, NULL), "old|old|old");
    assert_false(given.ahead);
    conf_fixture_write("test.conf", "otlp.endpoint = http://b\notlp.headers = K=new");
    assert_string_equal(credentials_of(conf, NULL), "||");
    assert_true(given.ahead);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(each_goes_to_the_server_that_it_was_given_with),
        CONF_TEST(a_variables_key_does_not_follow_an_edit_or_an_override),
        CONF_TEST(an_edit_that_is_not_in_force_gives_the_old_server_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
