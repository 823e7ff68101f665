/* Ctrl-C, SIGTERM and SIGHUP as a wish to finish early. A second one ends the command at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void interrupt_catch(void);
bool interrupt_came(void);

/* A signal cuts it short. */
void interrupt_sleep(uint64_t ns);
