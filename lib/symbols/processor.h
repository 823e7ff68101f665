/*
 * What native code's reading needs to know of the processor. Each port defines:
 *
 *   PROCESSOR_MACHINE             its e_machine
 *   PROCESSOR_FRAME_POINTER       libunwind's number for that register
 *   PROCESSOR_PC                  the same; where it is not UNW_REG_IP, that is the link register
 *   processor_prepare_function()  changes what libunwind could not read in a function's unwind data
 *   processor_plt_slot()          the address of the slot that a PLT stub jumps through, or 0
 *   processor_is_padding()        whether the bytes between two functions can only be alignment
 */
#pragma once

#if defined(__x86_64__)
#include "lib/symbols/x86_64/processor.h"
#elif defined(__aarch64__)
#include "lib/symbols/aarch64/processor.h"
#else
#error "ringprof has not been ported to this processor"
#endif
