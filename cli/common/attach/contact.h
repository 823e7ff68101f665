/* The command's dealings with the agent of one JVM. A function that returns a status has printed why it failed. */
#pragma once

#include "cli/common/target.h"
#include "conf/conf.h"
#include "ring/file.h"

/* For the `options` of a command that calls contact_open(). */
#define CONTACT_OPTION                                                                            \
    {                                                                                             \
        "agent-dir", 0, "DIR", "Where, as the JVM sees it, an attach may put a copy of the agent" \
    }

struct contact {
    struct target target;
    struct ring_file *file;
    char override[RING_REQUEST_SIZE]; /* "" while there is none */
    uint64_t renewed_at;
    bool has_lapsed; /* the override ran out, as this command was kept from renewing it */
};

/* Attaches the agent if it is not at work; see attach_agent(). Close it whatever the status. */
int contact_open(struct contact *contact, int pid, const char *attach_options, const char *agent_folder);

/* Ends the override too. */
void contact_close(struct contact *contact);

bool contact_is_alive(const struct contact *contact);

/*
 * contact_ask() - put a request, again and again while the agent says that it is in progress.
 * Return: the agent's result, with its text in `reply`; or -ECANCELED after a message.
 */
int contact_ask(struct contact *contact, enum ring_request_kind kind, const char *text, char reply[RING_REQUEST_SIZE]);

/* Becomes the one command that may override the settings. Return: false if another is. */
bool contact_claim(struct contact *contact);

/* The settings hold only while contact_renew() is called, so they end soon after the command does. */
int contact_override(struct contact *contact, const char *options);
void contact_renew(struct contact *contact);
void contact_revert(struct contact *contact);

/* Has the open window stored. Return: 0, -ESRCH if the JVM has ended, or -ETIMEDOUT. */
int contact_seal(struct contact *contact);

/* Finds `name` in the reply to RING_REQUEST_OBSTACLES. Return: whether it is there, with the reason in `reason`. */
bool contact_find_obstacle(const char *obstacles, const char *name, char reason[RING_REQUEST_SIZE]);
