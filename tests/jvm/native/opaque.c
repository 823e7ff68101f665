/* For a build with no unwind tables: a function that spoils the frame pointer, and writes to little of its frame. */
void opaque(void);

void opaque(void)
{
    volatile long frame[128];

#if defined(__x86_64__)
    __asm__ volatile("xor %%ebp, %%ebp" : : : "rbp");
#endif
    for (frame[0] = 0; frame[0] < 20000; frame[0]++)
        continue;
}
