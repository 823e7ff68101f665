/* The registers of an interrupted thread. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

/* How far past a breakpoint its signal may find the thread. */
#define BREAKPOINT_SKID 0

static inline uintptr_t plain_return_address(uintptr_t saved)
{
    return saved;
}

static inline uintptr_t context_register(const ucontext_t *context, int which)
{
    return (uintptr_t)context->uc_mcontext.gregs[which];
}

static inline uintptr_t context_pc(const ucontext_t *context)
{
    return context_register(context, REG_RIP);
}

static inline uintptr_t context_sp(const ucontext_t *context)
{
    return context_register(context, REG_RSP);
}

static inline uintptr_t context_fp(const ucontext_t *context)
{
    return context_register(context, REG_RBP);
}

static inline uintptr_t context_link(const ucontext_t *context)
{
    (void)context;
    return 0;
}

static inline void context_resume_at(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}
