/* What probes need to know of the processor. */
#pragma once

/* How far past a breakpoint its signal may find the thread: the kernel steps over the instruction. */
#define BREAKPOINT_SKID 4
