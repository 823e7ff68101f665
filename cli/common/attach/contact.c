#include "cli/common/attach/contact.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/slice.h"
#include "cli/common/attach/attach.h"
#include "cli/common/command.h"
#include "cli/common/interrupt.h"
#include "cli/common/rings.h"
#include "ring/control.h"

#define LEASE_NS (4 * NS_PER_S)
#define RENEWAL_NS NS_PER_S
#define REPLY_PATIENCE_NS (10 * NS_PER_S)
#define WORK_PATIENCE_NS (30 * NS_PER_S)
#define POLL_NS (5 * NS_PER_MS)

int contact_open(struct contact *contact, int pid, const char *attach_options, const char *agent_folder)
{
    *contact = (struct contact){0};
    if (target_open(&contact->target, pid) != CLI_OK)
        return CLI_FAILED;

    int err = cli_open_ring_of(&contact->target, &contact->file);

    if (err == -ESRCH) {
        if (attach_agent(&contact->target, attach_options, agent_folder) != CLI_OK)
            return CLI_FAILED;
        err = cli_open_ring_of(&contact->target, &contact->file);
    }
    if (err == -ESRCH)
        return cli_fail("the agent in process %d does not run; unless a line above says why, the JVM's stderr does",
                        pid);
    if (err == -ENOENT)
        return cli_fail("the ring file of process %d has been removed; restart the JVM, and keep cleaners away from "
                        "ring.dir",
                        pid);
    return err ? cli_fail("cannot read the ring file of process %d: %s", pid, cli_ring_error(err)) : CLI_OK;
}

void contact_close(struct contact *contact)
{
    contact_revert(contact);
    ring_file_close(contact->file);
    contact->file = NULL;
    target_close(&contact->target);
}

bool contact_is_alive(const struct contact *contact)
{
    return atomic_load(&contact->file->state->phase) == RING_PHASE_RUNNING &&
           ring_file_is_locked(contact->file, RING_LOCK_JVM);
}

/* Return: as ring_request(), but it waits for its turn. */
static int exchange(const struct contact *contact, struct ring_letter *letter, uint64_t patience)
{
    const uint64_t deadline = ring_now() + patience;
    int err;

    while ((err = ring_request(contact->file, letter, deadline)) == -EAGAIN && ring_now() < deadline)
        interrupt_sleep(POLL_NS);
    return err;
}

static struct ring_letter letter_of(enum ring_request_kind kind, const char *text)
{
    struct ring_letter letter = {.kind = kind, .duration_ns = LEASE_NS};

    snprintf(letter.text, sizeof(letter.text), "%s", text);
    return letter;
}

static int give_up(const struct contact *contact, int err)
{
    if (!contact_is_alive(contact))
        cli_message("JVM %d has ended", contact->target.pid);
    else if (err)
        cli_message("the agent of JVM %d does not answer; see whether the process is stopped", contact->target.pid);
    else if (interrupt_came())
        cli_message("interrupted");
    else
        cli_message("the agent of JVM %d is still waiting for the JVM; see whether that is in a long pause",
                    contact->target.pid);
    return -ECANCELED;
}

int contact_ask(struct contact *contact, enum ring_request_kind kind, const char *text, char reply[RING_REQUEST_SIZE])
{
    /* What is asked after Ctrl-C serves to finish. */
    const bool was_interrupted = interrupt_came();

    for (const uint64_t deadline = ring_now() + WORK_PATIENCE_NS;; interrupt_sleep(POLL_NS)) {
        struct ring_letter letter = letter_of(kind, text);

        contact_renew(contact);

        const int err = contact_is_alive(contact) ? exchange(contact, &letter, REPLY_PATIENCE_NS) : -ESRCH;

        if (!err && letter.result != -EINPROGRESS) {
            memcpy(reply, letter.text, RING_REQUEST_SIZE);
            return letter.result == -ECANCELED ? -EINVAL : letter.result;
        }
        if (err || ring_now() >= deadline || interrupt_came() != was_interrupted)
            return give_up(contact, err);
    }
}

bool contact_claim(struct contact *contact)
{
    return ring_file_try_lock(contact->file, RING_LOCK_OVERRIDE) == 0;
}

int contact_override(struct contact *contact, const char *options)
{
    char reply[RING_REQUEST_SIZE];

    if (strlen(options) >= sizeof(contact->override))
        return cli_fail("the settings take more than %zu bytes; give fewer", sizeof(contact->override) - 1);

    const int result = contact_ask(contact, RING_REQUEST_OVERRIDE, options, reply);

    if (result)
        return result == -ECANCELED ? CLI_FAILED : cli_fail("JVM %d: %s", contact->target.pid, reply);
    memcpy(contact->override, options, strlen(options) + 1);
    contact->renewed_at = ring_now();
    return CLI_OK;
}

void contact_renew(struct contact *contact)
{
    const uint64_t now = ring_now();

    if (!contact->override[0] || now < contact->renewed_at + RENEWAL_NS || !contact_is_alive(contact))
        return;

    struct ring_letter letter = letter_of(RING_REQUEST_OVERRIDE, contact->override);

    /* A request that times out stays in the mailbox, and a stopped JVM reads it before it looks at the clock. */
    contact->has_lapsed |= now > contact->renewed_at + LEASE_NS;
    (void)exchange(contact, &letter, RENEWAL_NS);
    contact->renewed_at = ring_now();
}

void contact_revert(struct contact *contact)
{
    struct ring_letter letter = letter_of(RING_REQUEST_OVERRIDE, "");

    if (contact->override[0] && contact_is_alive(contact))
        (void)exchange(contact, &letter, LEASE_NS);
    contact->override[0] = '\0';
}

int contact_seal(struct contact *contact)
{
    const uint64_t deadline = ring_now() + WORK_PATIENCE_NS;
    const uint32_t ticket = ring_ask_for_seal(contact->file);

    while (ring_await_seal(contact->file, ticket, ring_now() + RENEWAL_NS / 4) != 0) {
        if (!contact_is_alive(contact))
            return -ESRCH;
        if (ring_now() >= deadline)
            return -ETIMEDOUT;
        contact_renew(contact);
    }
    /* The run's last window answers too. */
    return contact_is_alive(contact) ? 0 : -ESRCH;
}

bool contact_find_obstacle(const char *obstacles, const char *name, char reason[RING_REQUEST_SIZE])
{
    for (struct slice rest = slice_of(obstacles); rest.length > 0;) {
        struct slice line = slice_take(&rest, "\n");

        for (struct slice names = slice_take(&line, "\t"); names.length > 0;) {
            if (slice_is(slice_take(&names, " "), name)) {
                snprintf(reason, RING_REQUEST_SIZE, "%.*s", (int)line.length, line.at);
                return true;
            }
        }
    }
    return false;
}
