#include "ring/control.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    FUTEX_OP_WAIT = 0,
    FUTEX_OP_WAKE = 1,
    TEXT_READ_TRIES = 100,
};

void ring_wake(_Atomic uint32_t *word)
{
    int saved = errno;

    syscall(SYS_futex, word, FUTEX_OP_WAKE, INT_MAX, NULL, NULL, 0);
    errno = saved;
}

void ring_bell(_Atomic uint32_t *word)
{
    atomic_fetch_add(word, 1);
    ring_wake(word);
}

void ring_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t deadline)
{
    uint64_t now = ring_now();
    struct timespec left = timespec_from_ns(deadline - now);

    if (deadline > now)
        syscall(SYS_futex, word, FUTEX_OP_WAIT, seen, &left, NULL, 0);
}

int ring_text_publish(struct ring_text *text, const char *bytes, size_t length)
{
    uint32_t edition = atomic_load(&text->edition) + 1;

    if (length >= RING_TEXT_SIZE)
        return -E2BIG;
    /* (H) Release, pairs with (I): a reader that saw any of these bytes also sees that its edition is past. */
    atomic_thread_fence(memory_order_release);
    memcpy(text->copies[edition % 2], bytes, length);
    text->lengths[edition % 2] = (uint32_t)length;
    atomic_store(&text->edition, edition);
    return 0;
}

size_t ring_text_read(const struct ring_text *text, char *out)
{
    for (int try = 0; try < TEXT_READ_TRIES; try++) {
        uint32_t edition = atomic_load(&text->edition);
        size_t length = text->lengths[edition % 2];

        if (length >= RING_TEXT_SIZE)
            break;
        memcpy(out, text->copies[edition % 2], length);
        out[length] = '\0';
        /* (I) Acquire, pairs with (H) in ring_text_publish(). */
        atomic_thread_fence(memory_order_acquire);
        if (atomic_load(&text->edition) == edition)
            return length;
    }
    out[0] = '\0';
    return 0;
}

void ring_message_post(const struct ring_file *file, const char *line)
{
    struct ring_messages *messages = file->messages;
    uint32_t posted = atomic_load(&messages->posted);

    if (posted - atomic_load(&messages->printed) >= RING_MESSAGE_SLOTS) {
        ring_count(file, RING_COUNTER_LOST_MESSAGES, 1);
        return;
    }
    (void)snprintf(messages->slots[posted % RING_MESSAGE_SLOTS], RING_MESSAGE_SIZE, "%s", line);
    atomic_store(&messages->posted, posted + 1);
    ring_bell(&file->state->agent_bell);
}

bool ring_message_take(const struct ring_file *file, char *out)
{
    struct ring_messages *messages = file->messages;
    uint32_t printed = atomic_load(&messages->printed);

    do {
        uint32_t waiting = atomic_load(&messages->posted) - printed;

        if (waiting == 0 || waiting > RING_MESSAGE_SLOTS)
            return false;
        memcpy(out, messages->slots[printed % RING_MESSAGE_SLOTS], RING_MESSAGE_SIZE);
    } while (!atomic_compare_exchange_weak(&messages->printed, &printed, printed + 1));
    out[RING_MESSAGE_SIZE - 1] = '\0';
    return true;
}

/* Waits until a word that counts up, and may wrap, has reached `wanted`. */
static int await_count(_Atomic uint32_t *word, uint32_t wanted, uint64_t deadline)
{
    for (;;) {
        uint32_t seen = atomic_load(word);

        if ((int32_t)(seen - wanted) >= 0)
            return 0;
        if (ring_now() >= deadline)
            return -ETIMEDOUT;
        ring_wait(word, seen, deadline);
    }
}

uint32_t ring_ask_for_seal(const struct ring_file *file)
{
    uint32_t ticket = atomic_fetch_add(&file->state->seals_wanted, 1) + 1;

    ring_bell(&file->state->exporter_bell);
    return ticket;
}

int ring_await_seal(const struct ring_file *file, uint32_t ticket, uint64_t deadline)
{
    return await_count(&file->state->seals_served, ticket, deadline);
}

int ring_request_seal(const struct ring_file *file, uint64_t deadline)
{
    return ring_await_seal(file, ring_ask_for_seal(file), deadline);
}

/* All but the sequence, which commits a letter. */
static void copy_letter(struct ring_letter *to, const struct ring_letter *from)
{
    to->kind = from->kind;
    to->result = from->result;
    to->duration_ns = from->duration_ns;
    memcpy(to->text, from->text, sizeof(to->text));
    to->text[sizeof(to->text) - 1] = '\0';
}

int ring_request(const struct ring_file *file, struct ring_letter *letter, uint64_t deadline)
{
    struct ring_mailbox *mailbox = file->mailbox;
    int err = ring_file_try_lock(file, RING_LOCK_MAILBOX);
    uint32_t sequence = atomic_load(&mailbox->request.sequence);

    if (err)
        return err;
    /* The agent may still be reading the request of a command that gave up or was killed. */
    err = await_count(&mailbox->reply.sequence, sequence, deadline);
    if (!err) {
        copy_letter(&mailbox->request, letter);
        atomic_store(&mailbox->request.sequence, sequence + 1);
        ring_bell(&file->state->agent_bell);
        err = await_count(&mailbox->reply.sequence, sequence + 1, deadline);
    }
    if (!err)
        copy_letter(letter, &mailbox->reply);
    ring_file_unlock(file, RING_LOCK_MAILBOX);
    return err;
}

bool ring_request_take(const struct ring_file *file, struct ring_letter *out)
{
    const struct ring_mailbox *mailbox = file->mailbox;
    uint32_t sequence = atomic_load(&mailbox->request.sequence);

    if (sequence == atomic_load(&mailbox->reply.sequence))
        return false;
    copy_letter(out, &mailbox->request);
    atomic_store(&out->sequence, sequence);
    return true;
}

void ring_request_answer(const struct ring_file *file, const struct ring_letter *request, int result, const char *text)
{
    struct ring_letter *reply = &file->mailbox->reply;

    reply->kind = request->kind;
    reply->result = result;
    (void)snprintf(reply->text, sizeof(reply->text), "%s", text);
    atomic_store(&reply->sequence, atomic_load(&request->sequence));
    ring_wake(&reply->sequence);
}
