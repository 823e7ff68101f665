/* Tries the endpoint with a real profile: an empty request would pass where a window does not, and the reverse. */
#include "lib/otlp/delivery.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "lib/formats/otlp_request.h"
#include "lib/formats/parca.h"
#include "lib/otlp/sender.h"
#include "lib/util/hash.h"
#include "lib/util/text.h"

#define TRIAL_SERVICE "ringprof-check"

static int encode_trial(const struct conf *conf, enum conf_signal signal, otlp_requests *requests)
{
    struct window *window = window_new();

    if (!window)
        return -ENOMEM;
    window->end = (int64_t)clock_ns(CLOCK_REALTIME);
    window->start = window->end - (int64_t)NS_PER_S;
    window->cpu_period = 10 * NS_PER_MS;
    window->number = 1;
    hash128(&window->end, sizeof(window->end), window->run_id);
    window_set_attribute(window, "service.name", TRIAL_SERVICE);

    uint32_t frame = window_add_named_frame(window, "[ringprof check]", FRAME_MARKER);
    struct window_sample sample = {
        .type = SAMPLE_CPU,
        .time = window->start,
        .value = window->cpu_period,
        .stack = window_add_stack(window, &frame, 1),
    };
    window_add_sample(window, &sample);
    /* A made-up event or metric could set off an alert. */
    struct otlp_items none = {.count = 0};
    const struct otlp_contents nothing = {.signal = signal, .items = &none};
    const bool for_parca = conf_protocol_of(conf, signal) == CONF_PROTOCOL_PARCA;
    int error = signal == CONF_PROFILES
                    ? (for_parca ? parca_encode : otlp_encode)(window, &(struct otlp_options){0}, requests)
                    : otlp_add_request(requests, window, &nothing);
    window_free(window);
    return error;
}

static void try_endpoint(struct sender *sender, const char *url, const struct buffer *body, struct verdict *verdict)
{
    const char *withheld = sender->credentials[sender->destination.signal].withheld;
    struct buffer shown = {0};

    sender_post(sender, body, verdict);
    verdict_append_destination(&shown, url,
                               conf_protocol_of(&sender->conf, sender->destination.signal) != CONF_PROTOCOL_HTTP);
    if (verdict->outcome == OUTCOME_ACCEPTED)
        verdict_set(verdict, OUTCOME_ACCEPTED, "%s accepted %s of the service " TRIAL_SERVICE, buffer_text(&shown),
                    sender->destination.signal == CONF_PROFILES ? "a profile" : "an empty request");
    if (withheld[0]) {
        const struct verdict plain = *verdict;

        verdict_set(verdict, plain.outcome, "%.*s. %s",
                    (int)text_prefix_length(plain.message, strlen(plain.message),
                                            DELIVERY_MESSAGE_MAX - sizeof(". ") - strlen(withheld)),
                    plain.message, withheld);
    }
    buffer_release(&shown);
}

bool delivery_check(const struct conf *conf, enum conf_signal signal, char message[DELIVERY_MESSAGE_MAX])
{
    char url[CONF_SIGNAL_URL_MAX];
    struct sender *sender = sender_new(conf, NULL);
    otlp_requests requests = {0};
    struct verdict verdict;
    int error = sender ? encode_trial(conf, signal, &requests) : -ENOMEM;

    if (sender)
        sender_refresh(sender, signal);
    if (!conf_signal_url(conf, signal, url))
        verdict_set(&verdict, OUTCOME_FAILED, "there is no endpoint; set otlp.endpoint or OTEL_EXPORTER_OTLP_ENDPOINT");
    else if (error)
        verdict_set(&verdict, OUTCOME_FAILED, "cannot make a request to send: %s", strerror(-error));
    else
        try_endpoint(sender, url, &requests.items[0].body, &verdict);
    memcpy(message, verdict.message, DELIVERY_MESSAGE_MAX);
    otlp_requests_release(&requests);
    sender_free(sender);
    return verdict.outcome == OUTCOME_ACCEPTED || verdict.outcome == OUTCOME_WARNED ||
           verdict.outcome == OUTCOME_DECLINED;
}
