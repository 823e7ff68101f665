/* The entries of `ringprof list`, and who finds each kind. A function that returns a status has said why it failed. */
#pragma once

#include "cli/common/attach/contact.h"
#include "lib/util/array.h"
#include "lib/util/intern.h"

enum list_kind {
    LIST_SAMPLER,
    LIST_GROUP,
    LIST_JFR,
    LIST_PERF,
    LIST_BREAKPOINT,
    LIST_TRACEPOINT,
    LIST_NATIVE,
    LIST_JAVA,
    LIST_KINDS,
};

enum list_state {
    LIST_AVAILABLE,
    LIST_UNAVAILABLE,
    LIST_WAITING,
    LIST_UNTRIED,
};

/* Texts are ids in the list's `texts`, or 0. */
struct list_verdict {
    enum list_state state;
    uint32_t reason;
    uint32_t tried_as; /* the one of its kind that was tried in its place */
};

struct list_entry {
    enum list_kind kind;
    uint32_t name, note;
    struct list_verdict verdict;
};

struct list {
    struct contact *contact; /* NULL: try things in this process */
    const char *pattern;     /* for fnmatch(), or NULL */
    size_t limit;            /* of native functions, and of Java methods */
    struct intern texts;
    ARRAY(struct list_entry) entries;
    bool has_more[LIST_KINDS];
    bool failed; /* for lack of memory */
};

void list_release(struct list *list);

/* Whether the pattern matches the name, or what follows a dot or a colon in it. */
bool list_matches(const struct list *list, const char *name);

/* NULL and "" are 0, and 0 is NULL. */
uint32_t list_keep(struct list *list, const char *text);
const char *list_text(const struct list *list, uint32_t id);

struct list_verdict list_verdict(struct list *list, enum list_state state, const char *reason);
void list_add(struct list *list, enum list_kind kind, const char *name, const char *note, struct list_verdict verdict);

/* Tries a probe where it would be set. */
int list_try_probe(struct list *list, const char *name, struct list_verdict *verdict);

/* Tries it and adds it. */
int list_add_probe(struct list *list, enum list_kind kind, const char *name, const char *note);

/* Adds a line of the agent's: a name, a tab, and why it is not available, if so. */
void list_add_line(struct list *list, enum list_kind kind, char *line);

int list_sources(struct list *list);
int list_jfr_events(struct list *list);
int list_kernel_events(struct list *list);
int list_functions(struct list *list);
int list_methods(struct list *list);
