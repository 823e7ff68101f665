#include "agent/main/requests.h"

#include <errno.h>
#include <stdio.h>

#include "agent/base/notes.h"
#include "agent/jvm/jni_job.h"
#include "agent/main/settings.h"
#include "agent/sample/obstacles.h"
#include "agent/sources/bridge/bridge.h"
#include "agent/sources/probe/java/search.h"
#include "agent/sources/probe/probes.h"
#include "ring/control.h"

static int answer_obstacles(const struct ring_letter *request, char reply[RING_REQUEST_SIZE])
{
    struct textbuf out = textbuf_in(reply, RING_REQUEST_SIZE);

    (void)request;
    if (!jni_jobs_are_done() || !bridge_is_settled())
        return -EINPROGRESS;
    obstacles_describe(&out);
    return 0;
}

static int answer_notes(const struct ring_letter *request, char reply[RING_REQUEST_SIZE])
{
    (void)request;
    notes_take(reply);
    return 0;
}

static request_handler *const handlers[] = {
    [RING_REQUEST_OVERRIDE] = settings_override, [RING_REQUEST_TRY_PROBE] = probe_answer_try,
    [RING_REQUEST_OBSTACLES] = answer_obstacles, [RING_REQUEST_JFR_EVENTS] = listing_answer,
    [RING_REQUEST_NOTES] = answer_notes,         [RING_REQUEST_JAVA_METHODS] = java_search_answer,
};

void requests_tend(const struct ring_file *file)
{
    static struct ring_letter request;
    char reply[RING_REQUEST_SIZE];
    int result = -ENOTSUP;

    if (!ring_request_take(file, &request))
        return;
    reply[0] = '\0';
    if (request.kind < sizeof(handlers) / sizeof(handlers[0]) && handlers[request.kind])
        result = handlers[request.kind](&request, reply);
    else
        (void)snprintf(reply, sizeof(reply), "this release does not know that request");
    ring_request_answer(file, &request, result, reply);
}
