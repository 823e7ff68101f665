/* How agent, exporter and command talk through the ring file: bells, published text, messages and the mailbox. */
#pragma once

#include "ring/file.h"

/* Wakes all who wait on a word. Context: signal handler; errno is left alone. */
void ring_wake(_Atomic uint32_t *word);

/* Increments a word and wakes its waiters. Context: as ring_wake(). */
void ring_bell(_Atomic uint32_t *word);

/* Sleeps while `*word` is `seen`, until `deadline` on the ring file's clock at the latest. It may return early. */
void ring_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t deadline);

/* For the one writer. Return: 0, or -E2BIG if the text is longer than RING_TEXT_SIZE - 1. */
int ring_text_publish(struct ring_text *text, const char *bytes, size_t length);

/*
 * ring_text_read() - copy the newest edition into `out`, which has room for RING_TEXT_SIZE, and end it with a NUL.
 * Return: its length; 0 if there is none.
 */
size_t ring_text_read(const struct ring_text *text, char *out);

/* Asks the agent to print a line. One poster at a time; a line with no room is counted as lost. */
void ring_message_post(const struct ring_file *file, const char *line);

/* For the agent. `out` has room for RING_MESSAGE_SIZE. Return: whether there was a line. */
bool ring_message_take(const struct ring_file *file, char *out);

/* Asks that the open window be stored. Return: 0, or -ETIMEDOUT if that had not happened by `deadline`. */
int ring_request_seal(const struct ring_file *file, uint64_t deadline);

/* The same in two steps, for one who has other things to do meanwhile. The first returns the ticket. */
uint32_t ring_ask_for_seal(const struct ring_file *file);
int ring_await_seal(const struct ring_file *file, uint32_t ticket, uint64_t deadline);

/*
 * ring_request() - put `letter` to the agent, and replace it with the reply.
 * Return: 0, -EAGAIN if another command is asking, -ETIMEDOUT, or another negative errno.
 */
int ring_request(const struct ring_file *file, struct ring_letter *letter, uint64_t deadline);

/* For the agent. Return: whether a request waits; `out` then holds it, its text ended with a NUL. */
bool ring_request_take(const struct ring_file *file, struct ring_letter *out);
void ring_request_answer(const struct ring_file *file, const struct ring_letter *request, int result, const char *text);
