/* Logs and metrics as they are encoded, and where each signal goes with which headers. */
#include "tests/unit/conf_fixture.h"

#include <stdio.h>
#include <string.h>

#include "lib/formats/otlp_signals.h"
#include "lib/formats/proto/otlp.pb-c.h"
#include "lib/otlp/marker.h"
#include "tests/unit/window_fixture.h"

static struct conf *const conf = &conf_fixture.conf;

struct decoded {
    Otlp__Resource *resource;
    Otlp__ScopeItems *scope;
};

/* Releases the requests, of which there must be one. */
static struct decoded decode(otlp_requests *requests)
{
    assert_int_equal(requests->count, 1);
    Otlp__Request *request = otlp__request__unpack(NULL, requests->items->body.size, requests->items->body.data);
    assert_non_null(request);
    const Otlp__ResourceItems *all = request->resource_items;
    const struct decoded decoded = {otlp__resource__unpack(NULL, all->resource.len, all->resource.data),
                                    otlp__scope_items__unpack(NULL, all->scope_items.len, all->scope_items.data)};
    assert_true(decoded.resource && decoded.scope);
    otlp__request__free_unpacked(request, NULL);
    otlp_requests_release(requests);
    return decoded;
}

static void release(struct decoded decoded)
{
    otlp__resource__free_unpacked(decoded.resource, NULL);
    otlp__scope_items__free_unpacked(decoded.scope, NULL);
}

static const Otlp__Value *find(Otlp__KeyValue *const *pairs, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(pairs[i]->key, key) == 0)
            return pairs[i]->value;
    return NULL;
}

#define VALUE(holder, key) find((holder)->attributes, (holder)->n_attributes, key)

static Otlp__LogRecord *record_at(struct decoded decoded, size_t index)
{
    const ProtobufCBinaryData item = decoded.scope->items[index];

    return otlp__log_record__unpack(NULL, item.len, item.data);
}

static void a_storm_of_collections_keeps_its_longest_pauses_and_its_totals(void **state)
{
    enum {
        STORM = 5000,
        STRIDE = 7919
    };
    struct window *window = fixture_empty_window();
    otlp_requests requests = {0};
    double paused = 0;

    (void)state;
    assert_int_equal(otlp_encode_logs(window, &requests) | otlp_encode_metrics(window, &requests), 0);
    assert_int_equal(requests.count, 0);
    for (int64_t i = 0; i < STORM; i++) {
        const struct window_event event = {.type = event_type_find(EVENT_GARBAGE_COLLECTION),
                                           .time = window->start + i};
        const int64_t pause = (i * STRIDE % STORM + 1) * 1000;

        window_add_event(window, &event,
                         (union window_value[]){{i}, {window_add_string(window, "G1New")}, {0}, {pause}, {pause}});
    }
    assert_int_equal(otlp_encode_logs(window, &requests), 0);
    assert_in_range(requests.items->body.size, 1, 128 * 1024);

    const struct decoded decoded = decode(&requests);
    assert_int_equal(decoded.scope->n_items, OTLP_EVENTS_OF_A_KIND + 1);
    for (size_t i = 0; i < decoded.scope->n_items; i++) {
        Otlp__LogRecord *record = record_at(decoded, i);

        if (i < OTLP_EVENTS_OF_A_KIND) {
            assert_string_equal(VALUE(record, "jvm.gc.name")->text, "G1 Young Generation");
            assert_true(VALUE(record, "ringprof.gc.pause.total")->real > (STORM - OTLP_EVENTS_OF_A_KIND) * 1e-6);
            paused += VALUE(record, "ringprof.gc.pause.total")->real;
        } else {
            assert_int_equal(VALUE(record, "ringprof.omitted.count")->number, STORM - OTLP_EVENTS_OF_A_KIND);
            paused += VALUE(record, "ringprof.omitted.pause.total")->real;
        }
        otlp__log_record__free_unpacked(record, NULL);
    }
    assert_float_equal((float)paused, STORM * (STORM + 1) / 2e6F, 1e-4F);
    release(decoded);
    window_free(window);
}

static void a_loss_and_a_slow_safepoint_name_their_causes(void **state)
{
    struct window *window = fixture_empty_window();
    const struct window_thread thread = {.java_id = 7, .java_name = window_add_string(window, "loop")};
    const struct window_event event = {.type = event_type_find(EVENT_SAFEPOINT_BEGIN),
                                       .duration = 50 * FIXTURE_MS,
                                       .stack = fixture_stack(window, "pkg/Root.main;pkg/Leaf.run")};
    union window_value values[EVENT_MAX_VALUES] = {[SAFEPOINT_DELAYED_BY] = {window_add_thread(window, &thread)}};
    otlp_requests requests = {0};

    (void)state;
    window_add_event(window, &event, values);
    values[SAFEPOINT_SLOW].number = true;
    window_add_event(window, &event, values);
    window_count(window, "samples.cpu", 9);
    window_count(window, "lost.ring_full", 4);
    assert_int_equal(otlp_encode_logs(window, &requests), 0);

    const struct decoded decoded = decode(&requests);
    assert_int_equal(decoded.scope->n_items, 2);
    Otlp__LogRecord *loss = record_at(decoded, 0);
    Otlp__LogRecord *slow = record_at(decoded, 1);
    assert_string_equal(loss->event_name, "ringprof.data_loss");
    assert_string_equal(VALUE(loss, "ringprof.loss.reason")->text, "ring_full");
    assert_int_equal(VALUE(loss, "ringprof.loss.count")->number, 4);
    assert_string_equal(VALUE(slow, "thread.name")->text, "loop");
    assert_non_null(strstr(VALUE(slow, "code.stacktrace")->text, "\tat pkg.Leaf.run"));
    otlp__log_record__free_unpacked(loss, NULL);
    otlp__log_record__free_unpacked(slow, NULL);
    release(decoded);
    window_free(window);
}

static void what_we_detect_gives_way_to_the_users_labels(void **state)
{
    struct window *window = fixture_empty_window();
    otlp_requests requests = {0};
    char key[16];

    (void)state;
    window_add_sample(window, &(struct window_sample){.time = window->start,
                                                      .value = window->cpu_period,
                                                      .stack = fixture_stack(window, "A.b")});
    window_set_attribute(window, "host.id", "1");
    window_set_attribute(window, "os.version", "2");
    for (int i = 0; window->attributes.count < 22; i++) {
        snprintf(key, sizeof(key), "user.%d", i);
        window_set_attribute(window, key, "x");
    }
    assert_int_equal(otlp_encode(window, &(struct otlp_options){0}, &requests), 0);

    const struct decoded decoded = decode(&requests);
    assert_int_equal(decoded.resource->n_attributes, 21);
    assert_null(VALUE(decoded.resource, "os.version"));
    release(decoded);
    window_free(window);
}

/* Each signal as "URL HEADER...|". */
static void assert_routes(const char *file, char *const *environment, const char *expected)
{
    static struct conf_credentials given;
    char url[CONF_SIGNAL_URL_MAX];
    struct buffer all = {0};

    assert_int_equal(conf_fixture_load(file, environment, NULL), 0);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        if (conf_signal_url(conf, signal, url)) {
            buffer_append_text(&all, url);
            assert_int_equal(conf_load_credentials(&given, conf, signal, environment, NULL), 0);
            for (const char *line = NULL; (line = conf_next_header(&given.headers, line));)
                buffer_printf(&all, " %s", line);
        }
        buffer_append_text(&all, "|");
    }
    assert_string_equal(buffer_text(&all), expected);
    buffer_release(&all);
}

#define OTLP "OTEL_EXPORTER_OTLP_"

static void headers_go_only_where_they_were_meant_to(void **state)
{
    (void)state;
    conf_fixture_write("headers", "F: file\n");
    assert_routes("otlp.endpoint = http://a\notlp.headers = K=own\notlp.headers.file = headers", NULL,
                  "http://a/v1development/profiles K: own F: file|http://a/v1/logs K: own F: file|"
                  "http://a/v1/metrics K: own F: file|");
    assert_routes("otlp.profiles.endpoint = http://a/p\notlp.headers.file = headers",
                  VARIABLES(OTLP "ENDPOINT=http://b", OTLP "HEADERS=K=all", OTLP "PROFILES_HEADERS=K=p",
                            OTLP "METRICS_HEADERS=M=m"),
                  "http://a/p F: file|http://b/v1/logs K: all|http://b/v1/metrics M: m|");
    assert_routes(NULL,
                  VARIABLES("RINGPROF_OTLP_ENDPOINT=http://a", OTLP "LOGS_ENDPOINT=http://b/l", OTLP "LOGS_HEADERS=K=b",
                            OTLP "PROFILES_HEADERS=K=p"),
                  "http://a/v1development/profiles K: p|http://a/v1/logs|http://a/v1/metrics|");
    assert_routes("otlp.logs.endpoint = http://a:1/l\notlp.metrics.endpoint = https://a/m\notlp.metrics.headers = M=m",
                  VARIABLES(OTLP "ENDPOINT=http://a", OTLP "HEADERS=K=all"),
                  "http://a/v1development/profiles K: all|http://a:1/l|https://a/m M: m|");
}

#define CALL "/opentelemetry.proto.collector."
#define PROFILES_CALL CALL "profiles.v1development.ProfilesService/Export"

static void standard_variables_turn_signals_off(void **state)
{
    (void)state;
    assert_routes("otlp.endpoint = http://a",
                  VARIABLES("OTEL_PROFILES_EXPORTER=NONE", "OTEL_LOGS_EXPORTER=console, otlp",
                            "OTEL_METRICS_EXPORTER=prometheus"),
                  "|http://a/v1/logs||");
    assert_routes("otlp.profiles.endpoint = http://a/p",
                  VARIABLES(OTLP "ENDPOINT=http://b", OTLP "PROTOCOL=grpc", OTLP "METRICS_PROTOCOL=http/protobuf"),
                  "http://a/p|http://b" CALL "logs.v1.LogsService/Export|http://b/v1/metrics|");
}

static void the_pods_protocol_goes_with_the_pods_endpoint(void **state)
{
    static const struct {
        const char *file;
        char *variable;
        const char *profiles;
    } cases[] = {
        {"", NULL, "http://pod:9" PROFILES_CALL},
        {"", OTLP "PROFILES_PROTOCOL=http/protobuf", "http://pod:9/prefix/v1development/profiles"},
        {"", OTLP "PROFILES_ENDPOINT=http://own:4318/v1development/profiles", "http://own:4318/v1development/profiles"},
        {"", OTLP "PROFILES_ENDPOINT=https://[::1]:9", "https://[::1]:9" PROFILES_CALL},
        {"", "RINGPROF_OTLP_ENDPOINT=http://own:4318", "http://own:4318/v1development/profiles"},
        {"", "RINGPROF_OTLP_ENDPOINT=http://own:4317", "http://own:4317" PROFILES_CALL},
        {"", "RINGPROF_OTLP_PROTOCOL=parca", "http://pod:9/parca.profilestore.v1alpha1.ProfileStoreService/WriteRaw"},
        {"otlp.profiles.protocol = http/protobuf", NULL, "http://pod:9" PROFILES_CALL},
    };
    char url[CONF_SIGNAL_URL_MAX];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char **environment = VARIABLES(OTLP "ENDPOINT=http://pod:9/prefix/", OTLP "PROTOCOL=GRPC", cases[i].variable);

        assert_int_equal(conf_fixture_load(cases[i].file, environment, NULL), 0);
        assert_true(conf_signal_url(&conf_fixture.conf, CONF_PROFILES, url));
        assert_string_equal(url, cases[i].profiles);
        assert_int_equal(conf_sends(&conf_fixture.conf, CONF_LOGS), !strstr(url, "parca"));
    }
}

static void each_signal_has_its_own_transport(void **state)
{
    char **environment = VARIABLES(OTLP "ENDPOINT=http://a", OTLP "TIMEOUT=1", OTLP "PROFILES_TIMEOUT=2",
                                   OTLP "PROFILES_CERTIFICATE=/p", OTLP "LOGS_COMPRESSION=none");

    (void)state;
    assert_int_equal(conf_fixture_load("otlp.ca = /file", environment, NULL), 0);
    conf_adapt_to_signal(conf, CONF_LOGS, environment);
    assert_string_equal(conf_fixture_value("otlp.timeout"), "1ms");
    assert_string_equal(conf->otlp.ca, "/file");
    assert_int_equal(conf->otlp.compression, CONF_COMPRESSION_NONE);
}

static void a_marker_knows_each_signals_destination(void **state)
{
    const struct destination logs = {.signal = CONF_LOGS, .url = 5, .tenant = 0x700000003};
    struct marker marker = marker_for(conf, (struct destination){.signal = CONF_PROFILES, .url = 1, .tenant = 0});

    (void)state;
    assert_false(marker_is_for(&marker, logs));
    marker_add(&marker, logs);
    assert_true(marker_is_for(&marker, logs));
    assert_false(marker_is_for(&marker, (struct destination){.signal = CONF_LOGS, .url = 5, .tenant = 9}));
    assert_false(marker_is_for(&marker, (struct destination){.signal = CONF_LOGS, .url = 1, .tenant = logs.tenant}));
    assert_false(marker_is_for(&marker, (struct destination){.signal = CONF_METRICS, .url = 5, .tenant = logs.tenant}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_storm_of_collections_keeps_its_longest_pauses_and_its_totals),
        cmocka_unit_test(a_loss_and_a_slow_safepoint_name_their_causes),
        cmocka_unit_test(what_we_detect_gives_way_to_the_users_labels),
        CONF_TEST(headers_go_only_where_they_were_meant_to),
        CONF_TEST(standard_variables_turn_signals_off),
        CONF_TEST(the_pods_protocol_goes_with_the_pods_endpoint),
        CONF_TEST(each_signal_has_its_own_transport),
        CONF_TEST(a_marker_knows_each_signals_destination),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
