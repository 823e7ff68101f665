/* The input serves as a file, as options, as variables (one on each line), as headers and as published text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/slice.h"
#include "cli/common/times.h"
#include "conf/conf.h"
#include "lib/util/file.h"

enum {
    VARIABLES_MAX = 16,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_error(void *context, const struct conf_error *error)
{
    (void)context;
    require(error->where[0] && !slice_has_control(slice_of(error->message)));
}

/* Whatever was accepted must reach the exporter unchanged. */
static void check_published(const struct conf *conf)
{
    static char text[CONF_TEXT_MAX];
    static struct conf read;
    struct conf_attribute attribute = {0};
    char url[CONF_SIGNAL_URL_MAX];

    require(conf_write(conf, text, sizeof(text)) > 0 && conf_read(&read, text, sizeof(text)) == 0);
    require(conf_compare(conf, &read, NULL, NULL) == 0);
    require(!conf_signal_url(&read, CONF_PROFILES, url) || !strpbrk(url, "@ \n"));
    while (conf_next_attribute(&read, &attribute))
        require(attribute.key[0] && slice_is_utf8(slice_of(attribute.value)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct conf_reporter reporter = {check_error, NULL};
    static struct conf conf;
    static struct conf_credentials credentials;
    char *variables[VARIABLES_MAX + 1] = {0};
    char *options = strndup((const char *)data, size);
    char *lines = strndup((const char *)data, size);
    int file = memfd_create("settings", 0);
    char path[32];
    int64_t time = 0;

    require(options && lines && file >= 0 && file_write_all(file, data, size) == 0);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    char *rest = lines;
    for (size_t i = 0; i < VARIABLES_MAX; i++)
        variables[i] = strsep(&rest, "\n");

    conf_load_file(&conf, path, options, variables, &reporter);
    check_published(&conf);

    /* The input must not choose which file is read. */
    conf_override_one(&conf, "otlp.headers.file", path, NULL);
    conf_load_credentials(&credentials, &conf, (enum conf_signal)(size % CONF_SIGNAL_COUNT), variables, &reporter);
    for (const char *line = NULL; (line = conf_next_header(&credentials.headers, line));)
        require(!slice_has_control(slice_of(line)));

    conf_read(&conf, (const char *)data, size);
    check_published(&conf);
    require(cli_parse_time(options, 1772359200000000000, &time) || time >= 0);
    close(file);
    free(options);
    free(lines);
    return 0;
}
