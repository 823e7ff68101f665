/* Masking what looks like a secret in command lines. It errs towards masking too much. */
#ifndef AGENT_EVENTS_TEXT_SECRETS_H
#define AGENT_EVENTS_TEXT_SECRETS_H

#include "conf/span.h"

#define SECRET_MASK "***"

/* Adds one argument, which may hold spaces, to `out`. */
void secrets_mask_argument(struct span argument, struct phrase *out);

/* The same for an agent's options, which are a list from the first on. */
void secrets_mask_options(struct span options, struct phrase *out);

/* The same for arguments that have been joined by spaces. A secret runs on to the next word that starts with '-'. */
void secrets_mask_command(struct span command, struct phrase *out);

#endif
