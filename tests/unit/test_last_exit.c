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

/* Runs are a minute apart, and none records its end. */
static void record_run(int fd, uint8_t run, const char *service)
{
    struct window *window = fixture_empty_window();
    struct buffer bytes = {0};
    window->run_id[0] = run;
    window->start += FIXTURE_MS * 60000 * run;
    window->end += FIXTURE_MS * 60000 * run;
    window_set_attribute(window, "service.name", service);
    assert_int_equal(jfr_write(window, &bytes), 0);
    assert_int_equal(file_write_all(fd, bytes.data, bytes.size), 0);
    buffer_release(&bytes);
    window_free(window);
}

/* Return: the exit status. */
static int explain_two_runs(const char *first, const char *second, struct buffer *json)
{
    int recording = memfd_create("recording", MFD_CLOEXEC);
    int output = memfd_create("output", MFD_CLOEXEC);
    int saved = dup(STDOUT_FILENO);
    char path[32];
    struct selection selection = {.files = (const char *[]){path}, .file_count = 1};
    assert_true(recording >= 0 && output >= 0 && saved >= 0);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", recording);
    record_run(recording, 1, first);
    record_run(recording, 2, second);

    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    int status = last_exit_explain(&selection, true);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);

    assert_int_equal(lseek(output, 0, SEEK_SET), 0);
    assert_int_equal(file_read_fd(output, SIZE_MAX, json), 0);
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
    assert_int_equal(explain_two_runs(service, service, &json), CLI_OK);
    assert_non_null(strstr(buffer_text(&json), service));
    buffer_release(&json);
}

static void the_start_of_another_service_ends_no_run(void **state)
{
    (void)state;
    struct buffer json = {0};
    assert_int_equal(explain_two_runs("shop", "billing", &json), CLI_FAILED);
    buffer_release(&json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_service_name_is_given_whole),
        cmocka_unit_test(the_start_of_another_service_ends_no_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
