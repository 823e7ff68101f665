#pragma once

/* A system call that passes through no function of libc, where a probe could be. Return: or a negative errno. */
static inline long bare_syscall(long number, long first, long second, long third)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
}
