/* What probes need to know of the processor. */
#ifndef AGENT_PROBE_AARCH64_PROCESSOR_H
#define AGENT_PROBE_AARCH64_PROCESSOR_H

/* How far past a breakpoint its signal may find the thread: the kernel steps over the instruction. */
#define BREAKPOINT_SKID 4

/* A system call that passes through no function of libc, where a probe could be. Return: or a negative errno. */
static inline long bare_syscall(long number, long first, long second, long third)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;

    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}

#endif
