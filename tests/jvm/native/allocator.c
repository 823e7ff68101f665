/*
 * Preloaded: an allocator that aborts if it is called from the handler of SIGURG, and that, like tcmalloc, walks the
 * loaded libraries while it holds its own lock. At exit it prints how many handlers it watched, as "handlers=N".
 */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

extern void *libc_malloc(size_t) __asm__("__libc_malloc");
extern void *libc_calloc(size_t, size_t) __asm__("__libc_calloc");
extern void *libc_realloc(void *, size_t) __asm__("__libc_realloc");
extern void libc_free(void *) __asm__("__libc_free");
extern int libc_sigaction(int, const struct sigaction *, struct sigaction *) __asm__("__sigaction");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread __attribute__((tls_model("initial-exec"))) volatile int in_handler;
static void (*handler)(int, siginfo_t *, void *);
static atomic_long handlers;

static int stop_at_first(struct dl_phdr_info *library, size_t size, void *data)
{
    return library || size || data;
}

static void check(void)
{
    if (in_handler)
        abort();
}

void *malloc(size_t size)
{
    check();
    pthread_mutex_lock(&lock);
    dl_iterate_phdr(stop_at_first, NULL);
    pthread_mutex_unlock(&lock);
    return libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    check();
    return libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    check();
    return libc_realloc(ptr, size);
}

void free(void *ptr)
{
    check();
    libc_free(ptr);
}

static void watch_handler(int number, siginfo_t *info, void *context)
{
    in_handler = 1;
    handler(number, info, context);
    in_handler = 0;
    handlers++;
}

int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    struct sigaction watched;
    int result;

    if (sig == SIGURG && act) {
        handler = act->sa_sigaction;
        watched = *act;
        watched.sa_sigaction = watch_handler;
        act = &watched;
    }
    result = libc_sigaction(sig, act, oact);
    if (result == 0 && oact && oact->sa_sigaction == watch_handler)
        oact->sa_sigaction = handler;
    return result;
}

static __attribute__((destructor)) void report(void)
{
    (void)dprintf(1, "handlers=%ld\n", handlers);
}
