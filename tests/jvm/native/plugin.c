/* Built with different values of NAME and PADDING, so that names and unwind rules differ at the same addresses. */
#include "tests/jvm/native/burn.h"

#ifndef NAME
#define NAME unnamed_plugin
#define PADDING 1
#endif

APART static void NAME(int64_t nanos)
{
    volatile char padding[PADDING];

    padding[0] = 0;
    burn(nanos + padding[0]);
}

void plugin_run(int64_t nanos);

void plugin_run(int64_t nanos)
{
    NAME(nanos);
}
