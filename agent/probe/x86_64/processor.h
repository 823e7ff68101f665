/* What probes need to know of the processor. */
#ifndef AGENT_PROBE_X86_64_PROCESSOR_H
#define AGENT_PROBE_X86_64_PROCESSOR_H

/* How far past a breakpoint its signal may find the thread. */
#define BREAKPOINT_SKID 0

/* A system call that passes through no function of libc, where a probe could be. Return: or a negative errno. */
static inline long bare_syscall(long number, long first, long second, long third)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
}

#endif
