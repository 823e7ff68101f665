/* From the name in a probe to its address, on the agent's behalf. */
#pragma once

#include "ring/file.h"

/*
 * native_lookup_serve() - answer the agent's question, if there is one; otherwise it costs two loads.
 * The first library that exports the name has it, as for the loader. A name that none exports must be unique.
 */
void native_lookup_serve(const struct ring_file *file);
