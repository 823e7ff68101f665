/* What the readers of the sources share. */
#ifndef RINGPROF_CONF_LOADER_H
#define RINGPROF_CONF_LOADER_H

#include "conf/value.h"

struct conf_loader {
    struct conf *conf;
    const struct conf_reporter *reporter;
    unsigned faults;

    /* For a pass that looks for one setting alone. */
    const struct conf_setting *only;
    struct conf_headers *headers; /* if set, @only is the secret one, and @conf may be NULL */
    const char *const *otel;      /* if set, two standard variables (or NULLs) in place of its own */

    /* The place being read. */
    struct conf_origin origin;
    const char *where;
    unsigned line;
    bool after_secret; /* unknown text here may be the rest of a secret */
};

/* Reports a fault at the place being read. */
__attribute__((format(printf, 2, 3))) void conf_fault(struct conf_loader *loader, const char *format, ...);

/* Reports that @key is unknown, naming the nearest valid one. */
void conf_fault_unknown(struct conf_loader *loader, struct span key);

/* Sets @setting from the place being read, or reports why not. */
void conf_assign(struct conf_loader *loader, const struct conf_setting *setting, struct span value);

/* Gives @setting its default. */
void conf_reset(struct conf *conf, const struct conf_setting *setting);

/* Empty if the variable is not set. */
struct span conf_find_variable(char *const *environment, const char *name);

void conf_read_file(struct conf_loader *loader, const char *path, bool may_be_missing);
void conf_read_environment(struct conf_loader *loader, char *const *environment);

/* Of the environment, only the OTEL_* variables. */
void conf_read_standard(struct conf_loader *loader, char *const *environment);

/* Adds the lines of otlp.headers.file, if there is one. Return: the number of faults. */
unsigned conf_add_headers_file(struct conf_headers *headers, const struct conf *conf,
                               const struct conf_reporter *reporter);

/* Unless they were asked for, turns logs and metrics off where the standard variables give them a gRPC endpoint. */
void conf_spare_grpc_endpoints(struct conf_loader *loader, char *const *environment);

/* Reports an OTEL_* protocol that we do not speak. To be called once the endpoint is known. */
void conf_check_protocol(struct conf_loader *loader, char *const *environment);

struct conf_content {
    char *bytes;
    size_t length;
};

/* Reads a regular file of a modest size. The caller frees the bytes in any case. Return: 0 or a negative errno. */
int conf_read_content(const char *path, struct conf_content *content);

void conf_add_utf8(struct phrase *out, uint32_t code);

/* Calls @visit for each line of a text file that is neither blank nor a comment, trimmed and in UTF-8. */
void conf_visit_lines(struct conf_loader *loader, const char *path, bool may_be_missing,
                      void (*visit)(struct conf_loader *loader, struct span line, void *context), void *context);

#endif
