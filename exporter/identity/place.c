/* Where the JVM runs, by local files and variables alone. */
#include "exporter/identity/identity.h"

#include <string.h>

#include "conf/loader.h"
#include "lib/util/array.h"
#include "lib/util/file.h"

enum {
    CONTAINER_ID_LENGTH = 64,
    KERNEL_FILE_MAX = 1 << 20,
};

static struct slice read_text(const char *root, const char *name, struct buffer *text)
{
    char path[CONF_PATH_MAX];
    struct textbuf out = textbuf_in(path, sizeof(path));

    textbuf_format(&out, "%s%s", root, name);
    text->size = 0;
    return slice_of(file_read(path, KERNEL_FILE_MAX, text) == 0 ? buffer_text(text) : "");
}

static void add(struct resource *resource, const char *key, struct slice value)
{
    char text[CONF_NAME_MAX];
    struct textbuf out = textbuf_in(text, sizeof(text));

    textbuf_add(&out, value);
    if (!out.overflowed && !slice_has_control(value))
        resource_add(resource, key, text);
}

/* The first run of just 64 hexadecimal digits; empty if there is none. */
static struct slice find_id(struct slice text)
{
    for (size_t i = 0, run = 0; i <= text.length; i++) {
        const bool is_digit = i < text.length && text.at[i] && strchr("0123456789abcdef", text.at[i]);

        if (!is_digit && run == CONTAINER_ID_LENGTH)
            return (struct slice){text.at + i - run, run};
        run = is_digit ? run + 1 : 0;
    }
    return slice_of("");
}

/* The id is in the last part of a group's path, as in /docker/ID or /kubepods.slice/.../cri-containerd-ID.scope. */
static struct slice id_in_cgroups(struct slice rest)
{
    struct slice id = slice_of("");

    while (rest.length > 0 && id.length == 0) {
        const struct slice line = slice_take(&rest, "\n");
        const char *slash = memrchr(line.at, '/', line.length);

        if (slash)
            id = find_id(slice_after(line, (size_t)(slash - line.at)));
    }
    return id;
}

/*
 * In a cgroup namespace the path is just "/", but files such as /etc/hostname are mounted from the container's own
 * folder. Only a mount's root counts: a host has other containers' folders among its mount points.
 */
static struct slice id_in_mounts(struct slice mounts)
{
    static const struct {
        const char *sign;
        bool last_wins; /* a pod's sandbox is a container too, and its mounts come first */
    } runtimes[] = {{"/crio-", false}, {"cri-containerd:", false}, {"/containers/", true}};
    struct slice id = slice_of("");

    for (size_t i = 0; i < COUNT_OF(runtimes) && id.length == 0; i++) {
        for (struct slice rest = mounts; rest.length > 0 && (id.length == 0 || runtimes[i].last_wins);) {
            struct slice line = slice_take(&rest, "\n");
            struct slice root = line;

            for (int field = 1; field <= 4; field++)
                root = slice_take(&line, " ");
            const char *sign = memmem(root.at, root.length, runtimes[i].sign, strlen(runtimes[i].sign));
            const struct slice found = sign ? find_id(slice_after(root, (size_t)(sign - root.at))) : slice_of("");
            id = found.length > 0 ? found : id;
        }
    }
    return id;
}

/* Kubernetes sets none of these itself: they are the usual names for what a manifest takes from the downward API. */
static void add_pod(struct resource *resource, char *const *environment, struct slice hosts)
{
    static const struct {
        const char *key, *variables[3];
    } attributes[] = {
        {"k8s.pod.name", {"K8S_POD_NAME", "POD_NAME"}},
        {"k8s.pod.uid", {"K8S_POD_UID", "POD_UID"}},
        {"k8s.namespace.name", {"K8S_NAMESPACE_NAME", "K8S_NAMESPACE", "POD_NAMESPACE"}},
        {"k8s.node.name", {"K8S_NODE_NAME", "NODE_NAME"}},
        {"k8s.container.name", {"K8S_CONTAINER_NAME", "CONTAINER_NAME"}},
    };

    if (conf_find_variable(environment, "KUBERNETES_SERVICE_HOST").length == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        for (size_t j = 0; j < COUNT_OF(attributes[i].variables) && attributes[i].variables[j]; j++)
            add(resource, attributes[i].key, conf_find_variable(environment, attributes[i].variables[j]));
    /* On the host's network, the host name is the node's. The kubelet says so in the file that it writes. */
    if (!slice_take_prefix(&hosts, "# Kubernetes-managed hosts file (host network)"))
        add(resource, "k8s.pod.name", conf_find_variable(environment, "HOSTNAME"));
}

void identity_add_place(struct resource *resource, const char *root, char *const *environment)
{
    struct buffer text = {0};

    add(resource, "host.id", slice_trim(read_text(root, "/etc/machine-id", &text)));
    add(resource, "host.id", slice_trim(read_text(root, "/var/lib/dbus/machine-id", &text)));
    add(resource, "container.id", id_in_cgroups(read_text(root, "/proc/self/cgroup", &text)));
    if (!*resource_get(resource, "container.id"))
        add(resource, "container.id", id_in_mounts(read_text(root, "/proc/self/mountinfo", &text)));
    add_pod(resource, environment, read_text(root, "/etc/hosts", &text));
    buffer_release(&text);
}
