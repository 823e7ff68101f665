/* Names for the routines that HotSpot generates, such as jbyte_arraycopy: one blob holds dozens of them. */
#pragma once

#include <stdint.h>

struct stub {
    uintptr_t start;
    uintptr_t end;
    char name[48];
};

/* Listens for new routines. Call before the JVM has started, if at all. */
void stubs_listen(void);

/* Learns the routines generated so far, and listens if it safely can. Call after code_start(). */
void stubs_learn(void);

/* Context: signal handler. Return: NULL if `pc` is in none. */
const struct stub *stubs_find(uintptr_t pc);
