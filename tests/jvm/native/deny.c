/* Preloaded: fails the system calls numbered in DENIED_CALLS with DENIED_ERRNO, as a container's seccomp filter does.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>

static void deny(unsigned call, unsigned error)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof(rules) / sizeof(*rules), rules};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        abort();
}

static __attribute__((constructor)) void deny_listed(void)
{
    const char *error = getenv("DENIED_ERRNO");
    char *calls = getenv("DENIED_CALLS");

    while (error && calls && *calls)
        deny((unsigned)strtoul(calls, &calls, 10), (unsigned)strtoul(error, NULL, 10));
}
