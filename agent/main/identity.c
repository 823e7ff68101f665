#include "agent/main/identity.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "agent/jvm/arguments.h"
#include "base/slice.h"
#include "schema/resource.h"
#include <errno.h>

enum {
    PROPERTY_SIZE = 1024,
    CLASS_PATH_SIZE = 4096,
};

struct identity {
    jvmtiEnv *jvmti;
    struct resource resource;
    struct conf_attribute from_user;
    char class_path[CLASS_PATH_SIZE];
    char text[PROPERTY_SIZE];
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

/* It lasts until the next call. */
static const char *property(struct identity *identity, const char *name)
{
    (void)jvmti_property(identity->jvmti, name, identity->text, sizeof(identity->text));
    return identity->text;
}

/* With -jar the class path is the jar, whose path may hold spaces. */
static bool starts_with_jar(const struct identity *identity, const char *command)
{
    const size_t length = strlen(identity->class_path);

    return length && strncmp(command, identity->class_path, length) == 0 &&
           (!command[length] || command[length] == ' ');
}

/* The main class or jar. The command goes on with the program's arguments, which may be secret. */
static void guess_name(struct identity *identity, char service[CONF_NAME_MAX])
{
    char *name = identity->text;

    (void)property(identity, "sun.java.command");
    if (strstr(name, "jdk.compiler/com.sun.tools.javac.launcher.") == name && strchr(name, ' '))
        name = strchr(name, ' ') + 1;
    name[starts_with_jar(identity, name) ? strlen(identity->class_path) : strcspn(name, " ")] = '\0';
    if (strrchr(name, '/'))
        name = strrchr(name, '/') + 1;
    drop_suffix(name, ".jar");
    drop_suffix(name, ".java");
    if (name[0])
        (void)snprintf(service, CONF_NAME_MAX, "%.255s", name);
    else
        (void)snprintf(service, CONF_NAME_MAX, "unknown_service:%s", program_invocation_short_name);
}

static bool take_name(char service[CONF_NAME_MAX], const char *text, const char *ends)
{
    const struct slice name = {text, text ? strcspn(text, ends) : 0};

    if (name.length == 0 || name.length >= CONF_NAME_MAX || slice_has_control(name) || !slice_is_utf8(name))
        return false;
    (void)snprintf(service, CONF_NAME_MAX, "%.*s", (int)name.length, name.at);
    return true;
}

static bool take_spring_name(struct identity *identity, char service[CONF_NAME_MAX])
{
    static const char option[] = " --spring.application.name=";
    const char *argument = strstr(static_text("Arguments::_java_command"), option);

    return take_name(service, argument ? argument + strlen(option) : NULL, " ") ||
           take_name(service, property(identity, "spring.application.name"), "") ||
           take_name(service, getenv("SPRING_APPLICATION_NAME"), "");
}

/* The class library sets java.runtime.name and java.runtime.version later, so they are worked out from the VM's. */
static void add_runtime(struct identity *identity)
{
    static const char *const parts[] = {"java.vm.vendor", "java.vm.name", "java.vm.version"};
    const char *release = strstr(static_text("Abstract_VM_Version::_s_internal_vm_info_string"), "(1.8.");
    struct resource *resource = &identity->resource;
    char text[PROPERTY_SIZE];
    struct textbuf out = textbuf_in(text, sizeof(text));

    resource_add(resource, "process.runtime.name",
                 strstr(property(identity, "java.vm.name"), "HotSpot(TM)") ? "Java(TM) SE Runtime Environment"
                                                                           : "OpenJDK Runtime Environment");
    if (release && identity_java_version(identity->jvmti) == 8) {
        struct slice version = slice_of(release + 1);

        textbuf_add(&out, slice_take(&version, ")"));
        resource_add(resource, "process.runtime.version", text);
    }
    resource_add(resource, "process.runtime.version", property(identity, "java.vm.version"));
    out = textbuf_in(text, sizeof(text));
    for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
        textbuf_format(&out, "%s%s", i ? " " : "", property(identity, parts[i]));
    resource_add(resource, "process.runtime.description", text);
}

static void add_process(struct identity *identity, uint32_t pid)
{
    char text[PROPERTY_SIZE + sizeof("/bin/java")];

    (void)snprintf(text, sizeof(text), "%u", pid);
    resource_add(&identity->resource, "process.pid", text);
    resource_add(&identity->resource, "process.executable.name", program_invocation_short_name);
    /* As the OpenTelemetry Java agent has it; of another launcher that would be untrue. */
    (void)snprintf(text, sizeof(text), "%s/bin/java", property(identity, "java.home"));
    if (strcmp(program_invocation_short_name, "java") == 0)
        resource_add(&identity->resource, "process.executable.path", text);
}

static void add_host(struct resource *resource)
{
    struct utsname host;
    char description[sizeof(host.sysname) + sizeof(host.release)];

    if (uname(&host) != 0)
        return;
    (void)snprintf(description, sizeof(description), "%s %s", host.sysname, host.release);
    resource_add(resource, "host.name", host.nodename);
    resource_add(resource, "host.arch", strcmp(host.machine, "aarch64") == 0 ? "arm64" : "amd64");
    resource_add(resource, "os.type", "linux");
    resource_add(resource, "os.version", host.release);
    resource_add(resource, "os.description", description);
}

static void add_application_hints(struct identity *identity)
{
    const struct arguments options = arguments_options();
    struct textbuf agents = textbuf_in(identity->text, sizeof(identity->text));

    for (size_t i = 0; i < options.count; i++) {
        struct slice option = slice_of(options.items[i]);

        if (slice_take_prefix(&option, "-javaagent:")) {
            textbuf_add(&agents, slice_take(&option, "="));
            textbuf_add_char(&agents, ':');
        }
    }
    /* The exporter looks into jars only beside OpenTelemetry's agent. */
    if (agents.length) {
        resource_add(&identity->resource, RESOURCE_HINT_JAVA_AGENTS, agents.at);
        resource_add(&identity->resource, RESOURCE_HINT_CLASS_PATH, identity->class_path);
    }
    if (starts_with_jar(identity, property(identity, "sun.java.command")))
        resource_add(&identity->resource, RESOURCE_HINT_JAR, identity->class_path);
}

void identity_publish(jvmtiEnv *jvmti, struct conf *conf, const struct ring_file *file)
{
    struct identity *identity = calloc(1, sizeof(*identity));

    if (!identity)
        return;
    struct resource *resource = &identity->resource;
    identity->jvmti = jvmti;
    (void)jvmti_property(jvmti, "java.class.path", identity->class_path, sizeof(identity->class_path));

    const bool given = conf->service_name[0] || take_spring_name(identity, conf->service_name);
    if (!given)
        guess_name(identity, conf->service_name);
    resource_add(resource, "service.name", conf->service_name);
    while (conf_next_attribute(conf, &identity->from_user))
        resource_add(resource, identity->from_user.key, identity->from_user.value);
    add_process(identity, file->header.pid);
    add_runtime(identity);
    add_host(resource);
    resource_add(resource, "telemetry.sdk.name", "ringprof");
    resource_add(resource, "telemetry.sdk.language", "java");
    resource_add(resource, "telemetry.sdk.version", RINGPROF_VERSION);
    resource_add(resource, RESOURCE_HINT_NAME, given ? "given" : "guessed");
    add_application_hints(identity);
    resource_publish(resource, file);
    free(identity);
}
