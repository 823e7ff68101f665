/* Markers, parts and verdicts, with real windows in a real store and a scripted server on loopback. */
#include "tests/unit/conf_fixture.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/writer.h"
#include "lib/otlp/sender.h"
#include "lib/otlp/transport.h"
#include "lib/store/list.h"
#include "lib/util/file.h"
#include "lib/util/hash.h"

enum {
    SCRIPT_MAX = 4,
};

static struct {
    int listener;
    pthread_t thread;
    int statuses[SCRIPT_MAX + 1];
    uint64_t bodies[SCRIPT_MAX]; /* hashes */
} server;

static struct conf *const conf = &conf_fixture.conf;
static struct buffer said;
static struct buffer path;
static struct buffer marker_path;
static struct buffer file;

static void serve_one(FILE *stream, size_t turn)
{
    char text[8192];
    size_t size = 0;

    while (fgets(text, sizeof(text), stream) && text[0] != '\r')
        if (strncmp(text, "Content-Length:", strlen("Content-Length:")) == 0)
            size = strtoul(strchr(text, ' '), NULL, 10);
    server.bodies[turn] = hash64(text, fread(text, 1, size < sizeof(text) ? size : sizeof(text), stream), 0);
    dprintf(fileno(stream), "HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", server.statuses[turn]);
}

static void *serve(void *context)
{
    for (size_t turn = 0; server.statuses[turn]; turn++) {
        FILE *stream = fdopen(accept(server.listener, NULL, NULL), "r");

        if (!stream)
            break;
        serve_one(stream, turn);
        fclose(stream);
    }
    return context;
}

/* Answers as many requests as there are statuses. Any more are accepted by the kernel, and stall. */
#define SERVE(...)                                                                            \
    do {                                                                                      \
        memcpy(server.statuses, (int[SCRIPT_MAX + 1]){__VA_ARGS__}, sizeof(server.statuses)); \
        assert_int_equal(pthread_create(&server.thread, NULL, serve, NULL), 0);               \
    } while (0)

static void end_serving(void)
{
    shutdown(server.listener, SHUT_RDWR);
    assert_int_equal(pthread_join(server.thread, NULL), 0);
}

static void note_line(void *context, const char *line)
{
    buffer_printf(context, "%s\n", line);
}

/* With a probe, which travels in a request of its own, it has two parts. */
static void make_window(void)
{
    struct window *window = window_new();

    assert_non_null(window);
    window->run_id[0] = 1;
    window->start = 1800000000 * (int64_t)NS_PER_S;
    window->end = window->start + (int64_t)NS_PER_S;
    window->cpu_period = 1000;
    uint32_t frame = window_add_named_frame(window, "hot", FRAME_STUB);
    struct window_sample sample = {.time = window->start, .value = 3000, .stack = window_add_stack(window, &frame, 1)};
    window_add_sample(window, &sample);
    sample.type = SAMPLE_PROBE;
    sample.subject = window_add_string(window, "faults");
    window_add_sample(window, &sample);
    assert_int_equal(jfr_write_compressed(window, &file), 0);

    struct store_entry entry = {store_name_of(window), "app"};
    store_append_path(&path, conf->store.dir, &entry, STORE_JFR);
    store_append_path(&marker_path, conf->store.dir, &entry, STORE_MARKER);
    window_free(window);
}

static int setup(void **state)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    char options[128];

    assert_int_equal(conf_fixture_setup(state), 0);
    server.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(server.listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(server.listener, SCRIPT_MAX), 0);
    assert_int_equal(getsockname(server.listener, (struct sockaddr *)&address, &size), 0);
    snprintf(options, sizeof(options), "store.dir=store,otlp.endpoint=http://127.0.0.1:%d", ntohs(address.sin_port));
    assert_int_equal(conf_fixture_load(NULL, NULL, options), 0);
    assert_int_equal(mkdir("store", 0700) | mkdir("store/app", 0700), 0);
    make_window();
    return 0;
}

static int teardown(void **state)
{
    close(server.listener);
    buffer_release(&said);
    buffer_release(&path);
    buffer_release(&marker_path);
    buffer_release(&file);
    return conf_fixture_teardown(state);
}

static void write_file(struct buffer *name, const void *data, size_t size)
{
    assert_int_equal(file_write_atomic(buffer_text(name), data, size, 0600), 0);
}

static struct marker store_marked(void)
{
    struct marker marker = marker_for(conf, destination_of(conf, CONF_PROFILES, NULL));

    assert_int_equal(marker_create(buffer_text(&path), &marker), 0);
    write_file(&path, file.data, file.size);
    return marker;
}

/* Each attempt is by a new sender, as after a restart. */
static enum outcome attempt_as(bool operator)
{
    struct sender *sender = sender_new(conf, NULL);
    struct unsent *unsent = unsent_new(buffer_text(&path));
    struct verdict verdict;

    assert_true(sender && unsent);
    sender->again = operator;
    sender_refresh(sender, CONF_PROFILES);
    sender_send(sender, unsent, &verdict);
    unsent_free(unsent);
    sender_free(sender);
    return verdict.outcome;
}

static enum outcome attempt(void)
{
    return attempt_as(false);
}

static bool is_marked(void)
{
    return access(buffer_text(&marker_path), F_OK) == 0;
}

/* Returns the number of windows that wait for our endpoint. */
static unsigned search(unsigned foreign, unsigned damaged)
{
    const struct destination ours = destination_of(conf, CONF_PROFILES, NULL);
    struct backlog found = {0};

    assert_int_equal(backlog_find(&found, conf->store.dir, &ours, 1), 0);
    assert_int_equal(found.foreign, foreign);
    assert_int_equal(found.damaged, damaged);
    unsigned count = found.paths.count;
    backlog_release(&found);
    return count;
}

static void test_marker_of_version_1_stays_readable(void **state)
{
    static const char stored[160] = "RPUNSENT\1\0\0\0\1\0\0\0"
                                    "\x91\x69\x13\xf2\x88\x7d\xb1\x85\0\0\0\0\0\0\0\0\2\0\0\0\7";
    struct marker marker;

    (void)state;
    write_file(&marker_path, stored, sizeof(stored));
    assert_int_equal(marker_read(buffer_text(&path), &marker), 0);
    assert_int_equal(marker.options, MARKER_ATTACH_JFR);
    assert_int_equal(marker.attempts, 7);
    assert_int_equal(conf_fixture_load(NULL, NULL, "otlp.endpoint=http://localhost:4318"), 0);
    assert_true(marker_is_for(&marker, destination_of(conf, CONF_PROFILES, NULL)));
}

static void test_only_outstanding_parts_go_again(void **state)
{
    struct marker marker = store_marked();

    (void)state;
    SERVE(503, 200, 200);
    assert_int_equal(attempt(), OUTCOME_DEFERRED);
    assert_int_equal(marker_read(buffer_text(&path), &marker), 0);
    assert_int_equal(marker.attempts, 1);
    assert_int_equal(attempt(), OUTCOME_ACCEPTED);
    end_serving();
    assert_int_not_equal(server.bodies[0], server.bodies[1]);
    assert_int_equal(server.bodies[0], server.bodies[2]);
    assert_false(is_marked());
}

static void test_refused_part_goes_again_only_for_an_operator(void **state)
{
    (void)state;
    store_marked();
    SERVE(200, 401, 200);
    assert_int_equal(attempt(), OUTCOME_REFUSED);
    assert_int_equal(search(0, 0), 0);
    assert_int_equal(attempt(), OUTCOME_NONE);
    assert_int_equal(attempt_as(true), OUTCOME_ACCEPTED);
    end_serving();
    assert_int_equal(server.bodies[1], server.bodies[2]);
    assert_false(is_marked());
}

static void test_signal_that_is_not_ours_keeps_the_marker(void **state)
{
    struct marker marker = store_marked();

    (void)state;
    marker.signals |= 1U << CONF_LOGS;
    write_file(&marker_path, &marker, sizeof(marker));
    SERVE(200, 200);
    assert_int_equal(attempt(), OUTCOME_ACCEPTED);
    end_serving();
    assert_int_equal(marker_read(buffer_text(&path), &marker), 0);
    assert_int_equal(marker.signals, 1U << CONF_LOGS);
    assert_int_equal(attempt(), OUTCOME_NONE);
}

static void test_claimed_window_is_left_to_its_holder(void **state)
{
    struct marker marker = store_marked();
    int fd = marker_claim(buffer_text(&path), &marker);

    (void)state;
    assert_true(fd >= 0);
    assert_int_equal(attempt(), OUTCOME_BUSY);
    marker.signals = 0;
    assert_int_equal(marker_update(fd, buffer_text(&path), &marker), 0);
    close(fd);
    assert_int_equal(attempt(), OUTCOME_NONE);
}

static void test_claim_ends_although_a_child_has_its_descriptor(void **state)
{
    struct marker marker = store_marked();
    const int fd = marker_claim(buffer_text(&path), &marker), inherited = dup(fd);

    (void)state;
    assert_true(inherited >= 0);
    marker_release(fd);

    const int next = marker_claim(buffer_text(&path), &marker);

    assert_true(next >= 0);
    marker_release(next);
    close(inherited);
}

static void test_search_sorts_out_markers(void **state)
{
    struct marker marker = store_marked();

    (void)state;
    assert_int_equal(search(0, 0), 1);
    assert_int_equal(unlink(buffer_text(&path)), 0);
    assert_int_equal(search(0, 0), 0);
    assert_true(is_marked()); /* its commit may be under way */

    store_marked();
    marker.version++;
    write_file(&marker_path, &marker, sizeof(marker));
    assert_int_equal(search(1, 0), 0);
    assert_true(is_marked());

    marker.version--;
    for (size_t size = 0; size < sizeof(marker); size++) {
        write_file(&marker_path, &marker, size);
        assert_int_equal(search(0, 1), 0);
        assert_false(is_marked());
    }
}

static void test_link_in_place_of_a_window_is_not_sent(void **state)
{
    (void)state;
    store_marked();
    assert_int_equal(rename(buffer_text(&path), "store/app/elsewhere"), 0);
    assert_int_equal(symlink("elsewhere", buffer_text(&path)), 0);
    assert_int_equal(attempt(), OUTCOME_UNREADABLE);
}

static void test_recovered_window_goes_where_its_jvm_would_have_sent_it(void **state)
{
    static struct conf origin;
    struct delivery *delivery = delivery_new(conf, NULL, NULL);

    (void)state;
    write_file(&path, file.data, file.size);
    conf_defaults(&origin);
    assert_int_equal(delivery_mark(delivery, buffer_text(&path), &origin), 0);
    assert_false(is_marked());
    assert_int_equal(conf_override(&origin, "otlp.endpoint=http://127.0.0.1:1", NULL), 0);
    assert_int_equal(delivery_mark(delivery, buffer_text(&path), &origin), 0);
    assert_int_equal(search(1, 0), 0);
    assert_int_equal(delivery_keep(delivery, "name", file.data, file.size, &origin), -ENOTCONN);
    assert_int_equal(delivery_mark(delivery, buffer_text(&path), conf), 0);
    assert_int_equal(search(0, 0), 1);
    delivery_stop(delivery, 0);
}

static void test_window_in_memory_is_sent_or_reported_lost(void **state)
{
    struct delivery *delivery = delivery_new(conf, note_line, &said);
    struct delivery_status status;

    (void)state;
    SERVE(200, 200);
    delivery_start(delivery);
    assert_int_equal(delivery_keep(delivery, "first", file.data, file.size, NULL), 0);
    assert_true(delivery_flush(delivery, ring_now() + 60 * NS_PER_S));
    assert_int_equal(delivery_keep(delivery, "second", file.data, file.size, NULL), 0);
    assert_false(delivery_flush(delivery, ring_now() + 50 * NS_PER_MS));
    delivery_get_status(delivery, &status);
    assert_int_equal(status.windows_sent, 1);
    assert_int_equal(status.backlog_in_memory, 1);
    delivery_stop(delivery, 0);
    end_serving();
    assert_string_equal(buffer_text(&said), "windows lost, since they could be neither stored nor sent: 1\n");
}

static void test_window_that_is_handed_over_goes_as_its_file_would(void **state)
{
    struct delivery *delivery = delivery_new(conf, note_line, &said);
    struct window *window;

    (void)state;
    SERVE(200, 200, 200, 200);
    store_marked();
    assert_int_equal(attempt(), OUTCOME_ACCEPTED);
    delivery_start(delivery);
    assert_true(delivery_flush(delivery, ring_now() + 60 * NS_PER_S));

    store_marked();
    write_file(&path, "unread", strlen("unread"));
    assert_int_equal(jfr_read(file.data, file.size, &window), 0);
    delivery_hand_over(delivery, buffer_text(&path), window);
    delivery_committed(delivery, buffer_text(&path));
    assert_true(delivery_flush(delivery, ring_now() + 60 * NS_PER_S));
    delivery_stop(delivery, 0);
    end_serving();
    assert_string_equal(buffer_text(&said), "");
    assert_memory_equal(server.bodies, server.bodies + 2, 2 * sizeof(*server.bodies));
    assert_false(is_marked());
}

static void test_only_four_statuses_are_retried(void **state)
{
    static struct conf_headers headers;
    struct http_request request = {
        .transport = &http_transport, .conf = conf, .headers = &headers, .url = "http://host/path?key=secret"};
    struct verdict verdict;

    (void)state;
    for (long status = 200; status < 600; status++) {
        bool retried = status == 429 || status == 502 || status == 503 || status == 504;

        verdict_of_reply(&request, &(struct http_reply){.status = status}, &verdict);
        assert_int_equal(verdict.outcome, status < 300 ? OUTCOME_ACCEPTED
                                          : retried    ? OUTCOME_DEFERRED
                                                       : OUTCOME_REFUSED);
        assert_int_equal(verdict_keeps_window(&verdict), status >= 300 && !retried);
        assert_null(strstr(verdict.message, "secret"));
    }
    for (enum http_failure failure = HTTP_NO_LIBRARY; failure <= HTTP_OTHER_FAILURE; failure++) {
        verdict_of_reply(&request, &(struct http_reply){.failure = failure}, &verdict);
        assert_int_equal(verdict.outcome, failure == HTTP_HUGE_REPLY ? OUTCOME_REFUSED : OUTCOME_FAILED);
    }
}

static struct verdict verdict_of_call(int code, const char *details)
{
    static struct conf_headers headers;
    static struct http_reply reply = {.status = 200, .content_type = "application/grpc", .grpc.message = "a%20b%"};
    const struct http_request request = {
        .transport = &grpc_transport, .conf = conf, .headers = &headers, .url = "http://host/call"};
    struct verdict verdict;

    snprintf(reply.grpc.status, sizeof(reply.grpc.status), "%d", code);
    snprintf(reply.grpc.details, sizeof(reply.grpc.details), "%s", details);
    verdict_of_reply(&request, &reply, &verdict);
    return verdict;
}

static void test_grpc_retries_by_the_specifications_table(void **state)
{
    /* A Status whose one detail is a RetryInfo of 6.5 s, without the padding. */
    static const char retry_info[] = "CAgaNgoodHlwZS5nb29nbGVhcGlzLmNvbS9nb29nbGUucnBjLlJldHJ5SW5mbxIKCggIBhCAyrXuAQ";

    (void)state;
    assert_int_equal(verdict_of_call(0, "").outcome, OUTCOME_ACCEPTED);
    for (int code = 1; code <= 17; code++) {
        const bool retried = code == 1 || code == 4 || code == 10 || code == 11 || code == 14 || code == 15;
        const struct verdict verdict = verdict_of_call(code, "");

        assert_int_equal(verdict.outcome, retried ? OUTCOME_DEFERRED : OUTCOME_REFUSED);
        assert_int_equal(verdict_keeps_window(&verdict), !retried);
        assert_non_null(strstr(verdict.message, "(a b%)"));
    }
    assert_int_equal(verdict_of_call(8, retry_info).outcome, OUTCOME_DEFERRED);
    assert_int_equal(verdict_of_call(8, retry_info).retry_after_s, 7);
    assert_int_equal(verdict_of_call(8, "*junk").outcome, OUTCOME_REFUSED);
}

static struct destination destination_at(const char *options)
{
    assert_int_equal(conf_fixture_load(NULL, NULL, options), 0);
    return destination_of(conf, CONF_PROFILES, NULL);
}

static void test_the_cure_for_a_slip_keeps_the_backlog_and_a_move_does_not(void **state)
{
    const struct destination first = destination_at("otlp.endpoint=http://host:4317");
    struct marker marker = marker_for(conf, first);

    (void)state;
    assert_true(marker_is_for(&marker, destination_at("otlp.endpoint=http://host:4317,otlp.protocol=grpc")));
    assert_true(marker_is_for(&marker, destination_at("otlp.endpoint=https://host:4318")));
    assert_false(marker_is_for(&marker, destination_at("otlp.endpoint=http://host:4317/tenant")));
    assert_false(marker_is_for(&marker, destination_at("otlp.endpoint=http://host:4040")));
    marker_note_misdirected(&marker, first);
    assert_true(marker_is_for(&marker, destination_at("otlp.endpoint=http://host:4040")));
    assert_false(marker_is_for(&marker, destination_at("otlp.endpoint=http://other:4317")));
    marker_note_misdirected(&marker,
                            destination_at("otlp.endpoint=http://host:1,otlp.logs.endpoint=http://other:1/v1/logs"));
    assert_false(marker_is_for(&marker, destination_at("otlp.endpoint=http://host:4040")));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_marker_of_version_1_stays_readable),
        TEST(test_only_outstanding_parts_go_again),
        TEST(test_refused_part_goes_again_only_for_an_operator),
        TEST(test_signal_that_is_not_ours_keeps_the_marker),
        TEST(test_claimed_window_is_left_to_its_holder),
        TEST(test_claim_ends_although_a_child_has_its_descriptor),
        TEST(test_search_sorts_out_markers),
        TEST(test_link_in_place_of_a_window_is_not_sent),
        TEST(test_recovered_window_goes_where_its_jvm_would_have_sent_it),
        TEST(test_window_in_memory_is_sent_or_reported_lost),
        TEST(test_window_that_is_handed_over_goes_as_its_file_would),
        TEST(test_only_four_statuses_are_retried),
        TEST(test_grpc_retries_by_the_specifications_table),
        TEST(test_the_cure_for_a_slip_keeps_the_backlog_and_a_move_does_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
