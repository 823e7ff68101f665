/* Moving on to the next generation of names before the current one is full. For the agent's thread. */
#ifndef AGENT_RECORD_RENEWAL_H
#define AGENT_RECORD_RENEWAL_H

/* Cheap when there is nothing to do. */
void renewal_tend(void);

#endif
