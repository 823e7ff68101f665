/* Loads an agent as a JVM does, with every symbol bound, and finds its entry point. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *agent = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;

    puts(agent && dlsym(agent, "Agent_OnLoad") ? "loaded" : dlerror());
    return 0;
}
