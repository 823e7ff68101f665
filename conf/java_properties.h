/*
 * OpenTelemetry for Java reads otel.* system properties, then OTEL_* variables, then its agent's configuration file.
 * Turning the first and the last into variables gives the agent, its exporter and the command the same view.
 */
#pragma once

#include "base/slice.h"
#include "conf/conf.h"

/* Holds an endpoint from a property that was not adopted: the standard variables' credentials may be meant for it. */
#define CONF_UNADOPTED_ENDPOINT "RINGPROF_INTERNAL_OTEL_ENDPOINT"

/* Takes the next entry off the text of a .properties file, and undoes its escapes. Return: false at the end. */
bool conf_next_property(struct slice *rest, struct textbuf *key, struct textbuf *value);

/* The array and each string are on the heap. NULL when out of memory. */
char **conf_copy_environment(char *const *environment);

struct conf_adoption {
    char **environment;      /* from conf_copy_environment(); it may move */
    const struct conf *conf; /* as loaded from that before */
    unsigned count;          /* of the variables that were set */
};

/*
 * Sets the variable that stands for a property, if it concerns us. With an endpoint of ringprof's own, those about
 * sending do not: they are meant for another server.
 */
void conf_adopt_property(struct conf_adoption *adoption, struct slice name, struct slice value);

/* The same for the Java agent's configuration file, if one is named, and for the variables that are still unset. */
void conf_adopt_agent_file(struct conf_adoption *adoption);
