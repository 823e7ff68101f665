#include "cli/common/agent_path.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/command.h"
#include "lib/util/array.h"

int cli_find_agent(char path[PATH_MAX])
{
    char self[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", self) ? dirname(self) : "/usr/bin";
    const char *const places[][2] = {{folder, ""}, {folder, "/../lib/ringprof"}, {"/usr/lib/ringprof", ""}};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char candidate[PATH_MAX + 64];

        snprintf(candidate, sizeof(candidate), "%s%s/libringprof.so", places[i][0], places[i][1]);
        if (!realpath(candidate, path))
            continue;
        if (strchr(path, '='))
            return cli_fail("the JVM cannot load %s, as the path holds a =; move ringprof to another folder", path);
        return CLI_OK;
    }
    return cli_fail("cannot find libringprof.so in %s or /usr/lib/ringprof; put it beside this command", folder);
}
