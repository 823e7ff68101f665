/* Preloaded, it takes the address of free() before the agent is there. As a plugin, it frees what it is given. */
#include <stdlib.h>

void (*early_free)(void *);

void give_back(void *block);

#ifdef PLUGIN
void give_back(void *block)
{
    free(block);
}
#else
__attribute__((constructor)) static void remember(void)
{
    early_free = free;
}
#endif
