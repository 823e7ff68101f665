#include "agent/core/identity.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "ring/control.h"

enum {
    PROPERTY_SIZE = 1024,
};

bool identity_is_brief_tool(jvmtiEnv *jvmti)
{
    static const char *const tools[] = {"jcmd", "jps", "jstack", "jmap", "jinfo", "jstat", "jhsdb", "jfr", "keytool"};
    char launcher[32];
    char command[8];

    if (!jvmti_property(jvmti, "sun.java.launcher", launcher, sizeof(launcher)) ||
        strcmp(launcher, "SUN_STANDARD") != 0)
        return false;
    for (size_t i = 0; i < sizeof(tools) / sizeof(*tools); i++)
        if (strcmp(program_invocation_short_name, tools[i]) == 0)
            return true;
    return !jvmti_property(jvmti, "sun.java.command", command, sizeof(command));
}

uint32_t identity_java_version(jvmtiEnv *jvmti)
{
    char version[16];

    (void)jvmti_property(jvmti, "java.vm.specification.version", version, sizeof(version));
    return (uint32_t)strtoul(strncmp(version, "1.", 2) == 0 ? version + 2 : version, NULL, 10);
}

static void drop_suffix(char *text, const char *suffix)
{
    const size_t length = strlen(text);

    if (length > strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0)
        text[length - strlen(suffix)] = '\0';
}

void identity_name_service(jvmtiEnv *jvmti, struct conf *conf)
{
    char command[PROPERTY_SIZE];
    char class_path[PROPERTY_SIZE];
    char *name = command;
    size_t length;

    if (conf->service_name[0])
        return;
    /* The command goes on with the program's arguments, which may be secret. */
    (void)jvmti_property(jvmti, "sun.java.command", command, sizeof(command));
    (void)jvmti_property(jvmti, "java.class.path", class_path, sizeof(class_path));
    if (strstr(command, "jdk.compiler/com.sun.tools.javac.launcher.") == command && strchr(command, ' '))
        name = strchr(command, ' ') + 1;
    /* With -jar the class path is the jar, whose path may hold spaces. */
    length = strlen(class_path);
    if (!length || strncmp(name, class_path, length) != 0 || (name[length] && name[length] != ' '))
        length = strcspn(name, " ");
    name[length] = '\0';
    if (strrchr(name, '/'))
        name = strrchr(name, '/') + 1;
    drop_suffix(name, ".jar");
    drop_suffix(name, ".java");
    if (name[0])
        (void)snprintf(conf->service_name, sizeof(conf->service_name), "%.255s", name);
    else
        (void)snprintf(conf->service_name, sizeof(conf->service_name), "unknown_service:%s",
                       program_invocation_short_name);
}

struct attributes {
    size_t length;
    char text[RING_TEXT_SIZE];
    struct conf_attribute from_user;
};

/* The first value of a key stands. */
static void add(struct attributes *attributes, const char *key, const char *value)
{
    const size_t key_size = strlen(key) + 1;
    const size_t value_size = strlen(value) + 1;
    char *end = attributes->text + attributes->length;

    for (const char *at = attributes->text; at < end; at += strlen(at) + 1) {
        if (strcmp(at, key) == 0)
            return;
        at += strlen(at) + 1;
    }
    if (value_size == 1 || attributes->length + key_size + value_size >= sizeof(attributes->text))
        return;
    memcpy(end, key, key_size);
    memcpy(end + key_size, value, value_size);
    attributes->length += key_size + value_size;
}

static void add_property(struct attributes *attributes, const char *key, jvmtiEnv *jvmti, const char *property)
{
    char value[PROPERTY_SIZE];

    (void)jvmti_property(jvmti, property, value, sizeof(value));
    add(attributes, key, value);
}

static void add_host(struct attributes *attributes)
{
    struct utsname host;

    if (uname(&host) != 0)
        return;
    add(attributes, "host.name", host.nodename);
    add(attributes, "host.arch", strcmp(host.machine, "aarch64") == 0 ? "arm64" : "amd64");
}

void identity_publish(jvmtiEnv *jvmti, const struct conf *conf, const struct ring_file *file)
{
    struct attributes *attributes = calloc(1, sizeof(*attributes));
    char pid[16];

    if (!attributes)
        return;
    add(attributes, "service.name", conf->service_name);
    while (conf_next_attribute(conf, &attributes->from_user))
        add(attributes, attributes->from_user.key, attributes->from_user.value);
    (void)snprintf(pid, sizeof(pid), "%u", file->header.pid);
    add(attributes, "process.pid", pid);
    add_property(attributes, "process.runtime.name", jvmti, "java.vm.name");
    add_property(attributes, "process.runtime.version", jvmti, "java.vm.version");
    add_host(attributes);
    add(attributes, "telemetry.sdk.name", "ringprof");
    add(attributes, "telemetry.sdk.language", "java");
    add(attributes, "telemetry.sdk.version", RINGPROF_VERSION);
    (void)ring_text_publish(file->resource, attributes->text, attributes->length);
    free(attributes);
}
