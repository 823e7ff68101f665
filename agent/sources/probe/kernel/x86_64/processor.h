/* What probes need to know of the processor. */
#pragma once

/* How far past a breakpoint its signal may find the thread. */
#define BREAKPOINT_SKID 0
