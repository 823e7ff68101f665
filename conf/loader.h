/* What the readers of the levels share. */
#pragma once

#include "conf/value.h"

struct conf_loader {
    struct conf *conf;
    const struct conf_reporter *reporter;
    unsigned errors;

    /* For a pass that looks for one setting alone. */
    const struct conf_setting *only;
    const char *const *otel; /* if set, two standard variables (or NULLs) in place of its own */

    /* If set, it gets each sound value of a secret setting. */
    void (*secret)(struct conf_loader *loader, const struct conf_setting *setting, struct slice value);
    void *context;

    /* The strongest endpoints that were met outside the standard variables: each signal's, then the base. */
    struct conf_naming {
        uint64_t server;
        enum conf_level level;
    } named[CONF_SIGNAL_COUNT + 1];

    /* The place being read. */
    struct conf_origin origin;
    const char *where;
    unsigned line;
    bool after_secret; /* unknown text here may be the rest of a secret */
};

/* Reports an error at the place being read. */
__attribute__((format(printf, 2, 3))) void conf_error(struct conf_loader *loader, const char *format, ...);

/* Reports that @key is unknown, naming the nearest valid one. */
void conf_error_unknown(struct conf_loader *loader, struct slice key);

/* Sets @setting from the place being read, or reports why not. */
void conf_assign(struct conf_loader *loader, const struct conf_setting *setting, struct slice value);

/* Gives @setting its default. */
void conf_reset(struct conf *conf, const struct conf_setting *setting);

/* Empty if the variable is not set. */
struct slice conf_find_variable(char *const *environment, const char *name);

void conf_read_file(struct conf_loader *loader, const char *path, bool may_be_missing);
void conf_read_environment(struct conf_loader *loader, char *const *environment);

/* Of the environment, only the OTEL_* variables. */
void conf_read_standard(struct conf_loader *loader, char *const *environment);

/* Of the environment, only the RINGPROF_* variables. */
void conf_read_own_variables(struct conf_loader *loader, char *const *environment);

/* Changes whenever the file does. */
uint64_t conf_file_stamp(const char *path);

/* Adds the lines of the file at @path, unless that is "". Return: the number of errors. */
unsigned conf_add_headers_file(struct conf_headers *headers, const char *path, const struct conf_reporter *reporter);

/* Servers are as conf_server_of() gives them. This one stands for an endpoint that was refused, and equals no other. */
enum {
    CONF_SERVER_INVALID = 2,
};
void conf_note_server(struct conf_loader *loader, const struct conf_setting *endpoint, uint64_t server);

/* The server that the loader's endpoints give to a signal, or 0. */
uint64_t conf_named_server(const struct conf_loader *loader, enum conf_signal signal);

/* The server in force for a signal, on or off, or 0; and where its URL came from. */
uint64_t conf_signal_server(const struct conf *conf, enum conf_signal signal);
enum conf_level conf_endpoint_level(const struct conf *conf, enum conf_signal signal);

/* The endpoint as the user gave it: the signal's own, or conf->otlp.endpoint. */
const char *conf_given_endpoint(const struct conf *conf, enum conf_signal signal);

/* A standard variable may name a protocol that is meant for others. conf_check_protocol() says so where it matters. */
bool conf_is_unspoken_protocol(const struct conf_setting *setting, struct slice value);

/* Reports an OTEL_* protocol that we do not speak. To be called once the endpoint is known. */
void conf_check_protocol(struct conf_loader *loader, char *const *environment);

struct conf_content {
    char *bytes;
    size_t length;
};

/* Reads a regular file of a modest size. The caller frees the bytes in any case. Return: 0 or a negative errno. */
int conf_read_content(const char *path, struct conf_content *content);

/* Calls @visit for each line of a text file that is neither blank nor a comment, trimmed and in UTF-8. */
void conf_visit_lines(struct conf_loader *loader, const char *path, bool may_be_missing,
                      void (*visit)(struct conf_loader *loader, struct slice line, void *context), void *context);
