#include "cli/commands/list/entries.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/command.h"
#include "cli/common/interrupt.h"
#include "conf/perf_event.h"

void list_release(struct list *list)
{
    intern_release(&list->texts);
    free(list->entries.items);
}

bool list_matches(const struct list *list, const char *name)
{
    for (const char *tail = name; list->pattern && fnmatch(list->pattern, tail, 0) != 0; tail++) {
        tail = strpbrk(tail, ".:");
        if (!tail)
            return false;
    }
    return true;
}

uint32_t list_keep(struct list *list, const char *text)
{
    return text && text[0] ? intern_add(&list->texts, text, strlen(text)) : 0;
}

const char *list_text(const struct list *list, uint32_t id)
{
    return id ? intern_key(&list->texts, id) : NULL;
}

struct list_verdict list_verdict(struct list *list, enum list_state state, const char *reason)
{
    return (struct list_verdict){.state = state, .reason = state == LIST_AVAILABLE ? 0 : list_keep(list, reason)};
}

void list_add(struct list *list, enum list_kind kind, const char *name, const char *note, struct list_verdict verdict)
{
    const uint32_t id = list_keep(list, name);
    struct list_entry *entry = id ? array_push(&list->entries) : NULL;

    if (entry)
        *entry = (struct list_entry){kind, id, list_keep(list, note), verdict};
    list->failed |= (id && !entry) || list->texts.failed;
}

int list_try_probe(struct list *list, const char *name, struct list_verdict *verdict)
{
    char reason[RING_REQUEST_SIZE];
    struct textbuf why = textbuf_in(reason, sizeof(reason));
    struct conf_probe probe;
    int result;

    if (interrupt_came())
        return cli_fail("interrupted");
    if (list->contact)
        result = contact_ask(list->contact, RING_REQUEST_TRY_PROBE, name, reason);
    else
        result = conf_parse_probe(slice_of(name), &probe, &why) && kernel_event_try(&probe, &why) ? 0 : -EPERM;
    if (result == -ECANCELED)
        return CLI_FAILED;
    *verdict = list_verdict(list,
                            !result             ? LIST_AVAILABLE
                            : result == -ENOENT ? LIST_WAITING
                                                : LIST_UNAVAILABLE,
                            reason);
    return CLI_OK;
}

int list_add_probe(struct list *list, enum list_kind kind, const char *name, const char *note)
{
    struct list_verdict verdict;
    const int status = list_try_probe(list, name, &verdict);

    if (status == CLI_OK)
        list_add(list, kind, name, note, verdict);
    return status;
}

void list_add_line(struct list *list, enum list_kind kind, char *line)
{
    const char *name = strsep(&line, "\t");

    list_add(list, kind, name, NULL, list_verdict(list, line && line[0] ? LIST_UNAVAILABLE : LIST_AVAILABLE, line));
}
