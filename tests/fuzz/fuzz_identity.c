/* The input serves as the main jar, as Spring's files and as the kernel's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/slice.h"
#include "exporter/identity/identity.h"
#include "lib/util/array.h"
#include "lib/util/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const folders[] = {"agent", "agent/META-INF", "app", "app/META-INF", "proc", "proc/self"};
static const char *const files[] = {
    "agent/META-INF/MANIFEST.MF", "app.jar",          "app/application.yml", "app/bootstrap.properties",
    "app/META-INF/MANIFEST.MF",   "proc/self/cgroup", "proc/self/mountinfo"};
static char root[] = "/tmp/ringprof-fuzz-XXXXXX";

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* It lasts until the next call. */
static const char *inside(const char *name)
{
    static char path[128];

    snprintf(path, sizeof(path), "%s/%s", root, name);
    return path;
}

static void clear_away(void)
{
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(inside(files[i]));
    for (size_t i = COUNT_OF(folders); i-- > 0;)
        rmdir(inside(folders[i]));
    rmdir(root);
}

static void prepare(struct resource *hints)
{
    static const char manifest[] = "Premain-Class: opentelemetry\n";
    char class_path[256];

    require(mkdtemp(root) && atexit(clear_away) == 0);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        require(mkdir(inside(folders[i]), 0700) == 0);
    require(file_write_atomic(inside(files[0]), manifest, strlen(manifest), 0600) == 0);
    snprintf(class_path, sizeof(class_path), "%s/app.jar:%s/app", root, root);
    resource_add(hints, RESOURCE_HINT_CLASS_PATH, class_path);
    resource_add(hints, RESOURCE_HINT_JAVA_AGENTS, inside("agent"));
    resource_add(hints, RESOURCE_HINT_JAR, inside("app"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct resource hints;
    static struct resource found;

    if (!hints.length)
        prepare(&hints);
    for (size_t i = 1; i < COUNT_OF(files); i++)
        require(file_write_atomic(inside(files[i]), data, size, 0600) == 0);
    found.length = 0;
    identity_add_service(&found, &hints);
    identity_add_place(&found, root, NULL);
    require(*resource_get(&found, "service.name"));
    for (const char *key = NULL; (key = resource_next(&found, key));)
        require(!slice_has_control(slice_of(resource_value_of(key))));
    return 0;
}
