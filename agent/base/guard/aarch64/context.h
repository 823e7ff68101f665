/* The registers of an interrupted thread. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

enum {
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
};

/* How far past a breakpoint its signal may find the thread: the kernel steps over the instruction. */
#define BREAKPOINT_SKID 4

/* Strips the signature that pointer authentication puts in the upper bits. Older processors skip the instruction. */
static inline uintptr_t plain_return_address(uintptr_t saved)
{
    register uintptr_t link __asm__("x30") = saved;

    __asm__("hint #7 /* xpaclri */" : "+r"(link));
    return link;
}

static inline uintptr_t context_register(const ucontext_t *context, int which)
{
    return context->uc_mcontext.regs[which];
}

static inline uintptr_t context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline uintptr_t context_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static inline uintptr_t context_fp(const ucontext_t *context)
{
    return context_register(context, REGISTER_FP);
}

static inline uintptr_t context_link(const ucontext_t *context)
{
    return plain_return_address(context_register(context, REGISTER_LINK));
}

static inline void context_resume_at(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.pc = pc;
}
