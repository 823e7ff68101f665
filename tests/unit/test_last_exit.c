/* explain --last-exit, on made-up recordings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/commands/explain/last_exit.h"
#include "lib/formats/jfr/writer.h"
#include "lib/util/file.h"
#include "tests/unit/window_fixture.h"

/* Runs are a minute apart. */
static struct window *run_of(uint8_t run, const char *service)
{
    struct window *window = fixture_empty_window();
    window->run_id[0] = run;
    window->start += FIXTURE_MS * 60000 * run;
    window->end += FIXTURE_MS * 60000 * run;
    window_set_attribute(window, "service.name", service);
    return window;
}

static void record_run(int fd, struct window *window)
{
    struct buffer bytes = {0};
    assert_int_equal(jfr_write(window, &bytes), 0);
    assert_int_equal(file_write_all(fd, bytes.data, bytes.size), 0);
    buffer_release(&bytes);
    window_free(window);
}

/* Return: the exit status. */
static int explain_two_runs(struct window *first, struct window *second, bool json, struct buffer *out)
{
    int recording = memfd_create("recording", MFD_CLOEXEC);
    int output = memfd_create("output", MFD_CLOEXEC);
    int saved = dup(STDOUT_FILENO);
    char path[32];
    struct selection selection = {.files = (const char *[]){path}, .file_count = 1};
    assert_true(recording >= 0 && output >= 0 && saved >= 0);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", recording);
    record_run(recording, first);
    record_run(recording, second);

    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    int status = last_exit_explain(&selection, json);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);

    assert_int_equal(lseek(output, 0, SEEK_SET), 0);
    assert_int_equal(file_read_fd(output, SIZE_MAX, out), 0);
    selection_release(&selection);
    close(recording);
    close(output);
    close(saved);
    return status;
}

static void a_long_service_name_is_given_whole(void **state)
{
    (void)state;
    char service[CONF_NAME_MAX] = "";
    struct buffer json = {0};
    memset(service, 's', sizeof(service) - 1);
    assert_int_equal(explain_two_runs(run_of(1, service), run_of(2, service), true, &json), CLI_OK);
    assert_non_null(strstr(buffer_text(&json), service));
    buffer_release(&json);
}

static void the_start_of_another_service_ends_no_run(void **state)
{
    (void)state;
    struct buffer json = {0};
    assert_int_equal(explain_two_runs(run_of(1, "shop"), run_of(2, "billing"), true, &json), CLI_FAILED);
    buffer_release(&json);
}

static bool blames_memory(int64_t limit, int64_t used, int64_t rss)
{
    struct window *killed = run_of(1, "shop");
    struct buffer text = {0};
    fixture_add_event(killed, EVENT_JVM_END, 0, "how", window_add_string(killed, "killed"));
    killed->events.items[0].time = killed->end;
    fixture_add_event(killed, EVENT_CONTAINER_CONFIGURATION, 0, "memoryLimit", limit);
    fixture_add_event(killed, EVENT_CONTAINER_MEMORY, 0, "memoryUsage", used);
    fixture_add_event(killed, EVENT_RESIDENT_SET_SIZE, 0, "size", rss);
    assert_int_equal(explain_two_runs(killed, run_of(2, "billing"), false, &text), CLI_OK);
    assert_non_null(strstr(buffer_text(&text), "It was killed"));
    const bool blames = strstr(buffer_text(&text), "most likely for lack of memory");
    buffer_release(&text);
    return blames;
}

static void a_kill_is_put_down_to_memory_only_if_the_jvm_had_filled_its_cgroup(void **state)
{
    (void)state;
    assert_true(blames_memory(1000, 990, 950));
    assert_false(blames_memory(1000, 990, 400));
    assert_false(blames_memory(1000, 920, 920));
    assert_false(blames_memory(-1, 990, 950));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_service_name_is_given_whole),
        cmocka_unit_test(the_start_of_another_service_ends_no_run),
        cmocka_unit_test(a_kill_is_put_down_to_memory_only_if_the_jvm_had_filled_its_cgroup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
