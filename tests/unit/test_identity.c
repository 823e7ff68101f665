/* Containers and pods from made-up kernel files, Java's properties, and damaged jars. */
#include "tests/unit/conf_fixture.h"

#include <minizip/zip.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "conf/java_properties.h"
#include "exporter/identity/identity.h"
#include "exporter/identity/jar.h"
#include "lib/util/array.h"
#include "lib/util/file.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "ffffffffffffffff0123456789abcdef0123456789abcdef0123456789abcdef"

static struct resource resource;

static void containers_are_found_under_each_runtime(void **state)
{
    static const struct {
        const char *cgroup, *mounts, *id;
    } cases[] = {
        {"5:cpu:/\n4:memory:/docker/" ID "\n", "", ID},
        {"0::/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-" ID ".scope\n", "", ID},
        {"1:name=systemd:/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID "\n", "", ID},
        {"0::/\n", "7 6 8:1 /var/lib/docker/containers/" ID "/hostname /etc/hostname rw - ext4 /dev/a rw\n", ID},
        {"0::/\n",
         "7 6 0:2 /containers/storage/overlay-containers/" OTHER "/userdata/hosts /etc/hosts rw\n"
         "8 6 0:2 /containers/storage/overlay-containers/" ID "/userdata/run /run rw\n",
         ID},
        {"0::/\n", "7 6 0:2 /containers/" OTHER "/x /x rw\n8 6 0:3 /kubepods/crio-" ID ".scope /sys/fs/cgroup ro\n",
         ID},
        {"0::/user.slice\n", "7 6 0:2 / /var/lib/docker/containers/" OTHER "/mounts/shm rw - tmpfs shm rw\n", ""},
        {"0::/" ID "0\n", "7 6 8:1 /var/lib/containerd/sandboxes/" OTHER "/hostname /etc/hostname rw\n", ""},
    };

    (void)state;
    assert_int_equal(mkdir("proc", 0700) | mkdir("proc/self", 0700) | mkdir("etc", 0700), 0);
    conf_fixture_write("etc/machine-id", "abc\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        conf_fixture_write("proc/self/cgroup", cases[i].cgroup);
        conf_fixture_write("proc/self/mountinfo", cases[i].mounts);
        resource.length = 0;
        identity_add_place(&resource, ".", NULL);
        assert_string_equal(resource_get(&resource, "container.id"), cases[i].id);
        assert_string_equal(resource_get(&resource, "host.id"), "abc");
    }
}

static void a_pod_is_named_only_in_kubernetes_and_the_user_wins(void **state)
{
    char **variables = VARIABLES("KUBERNETES_SERVICE_HOST=x", "HOSTNAME=shop-1", "POD_NAMESPACE=a", "NODE_NAME=n");

    (void)state;
    resource.length = 0;
    identity_add_place(&resource, ".", variables + 1);
    assert_int_equal(resource.length, 0);
    resource_add(&resource, "k8s.node.name", "mine");
    identity_add_place(&resource, ".", variables);
    assert_string_equal(resource_get(&resource, "k8s.pod.name"), "shop-1");
    assert_string_equal(resource_get(&resource, "k8s.namespace.name"), "a");
    assert_string_equal(resource_get(&resource, "k8s.node.name"), "mine");

    assert_int_equal(mkdir("etc", 0700), 0);
    conf_fixture_write("etc/hosts", "# Kubernetes-managed hosts file (host network).\n127.0.0.1 localhost\n");
    resource.length = 0;
    identity_add_place(&resource, ".", variables);
    assert_string_equal(resource_get(&resource, "k8s.pod.name"), "");
}

static void properties_are_read_as_java_does(void **state)
{
    struct slice rest = slice_of("# a=1\\\n ! b=2\r\n c : x\\\r\n   y \nd\\=e f\\t\\u00e9\\ud83d\\ude00\ng\nh==\\");
    char buffers[2][32];
    struct textbuf key = textbuf_in(buffers[0], sizeof(buffers[0]));
    struct textbuf value = textbuf_in(buffers[1], sizeof(buffers[1]));
    struct buffer all = {0};

    (void)state;
    while (conf_next_property(&rest, &key, &value))
        buffer_printf(&all, "%s>%s|", key.at, value.at);
    assert_string_equal(buffer_text(&all), "c>xy |d=e>f\t\u00e9\U0001f600|g>|h>=|");
    buffer_release(&all);
}

static bool reads_back(const uint8_t *bytes, size_t size)
{
    struct buffer text = {0};

    assert_int_equal(file_write_atomic("a.jar", bytes, size, 0600), 0);
    struct jar *jar = jar_open("a.jar");
    const bool same = jar_read(jar, "a", &text) && strcmp(buffer_text(&text), "xxxxxxxxxxxxxxxxxxxx") == 0;
    jar_close(jar);
    buffer_release(&text);
    return same;
}

static void a_jar_behind_a_script_opens_and_a_damaged_one_does_no_harm(void **state)
{
    uint8_t jar[] = "#!/bin/sh\n"
                    "\120\113\3\4\24\0\0\0\10\0\0\0\41\0\107\102\255\47\5\0\0\0\24\0\0\0\1\0\0\0\141\253"
                    "\250\300\4\0\120\113\1\2\24\3\24\0\0\0\10\0\0\0\41\0\107\102\255\47\5\0\0\0\24\0\0\0"
                    "\1\0\0\0\0\0\0\0\0\0\0\0\200\1\0\0\0\0\141\120\113\5\6\0\0\0\0\1\0\1\0\57"
                    "\0\0\0\44\0\0\0\0\0";
    const size_t size = sizeof(jar) - 1;

    (void)state;
    assert_true(reads_back(jar, size));
    for (size_t at = 0; at < size; at++) {
        assert_false(reads_back(jar, at));
        jar[at] ^= 0xff;
        (void)reads_back(jar, size);
        jar[at] ^= 0xff;
    }
}

static void a_jar_of_more_entries_than_plain_zip_holds_opens(void **state)
{
    zipFile zip = zipOpen64("big.jar", APPEND_STATUS_CREATE);
    struct buffer text = {0};

    (void)state;
    for (int left = 66000; left >= 0; left--) {
        char name[32];

        snprintf(name, sizeof(name), left ? "%d.class" : "last", left);
        assert_int_equal(zipOpenNewFileInZip64(zip, name, NULL, NULL, 0, NULL, 0, NULL, 0, 0, 1), ZIP_OK);
        assert_int_equal(zipWriteInFileInZip(zip, "x", 1), ZIP_OK);
        assert_int_equal(zipCloseFileInZip(zip), ZIP_OK);
    }
    assert_int_equal(zipClose(zip, NULL), ZIP_OK);
    struct jar *jar = jar_open("big.jar");
    assert_true(jar_read(jar, "last", &text));
    assert_string_equal(buffer_text(&text), "x");
    jar_close(jar);
    buffer_release(&text);
}

static void the_name_in_yaml_is_that_at_its_own_path(void **state)
{
    static const char *const cases[][2] = {
        {"name: a\nspring:\n  name: b\n  x:\n    name: c\n  application:\n    y:\n      name: d\n    name: e # f\n",
         "e"},
        {"spring:\r\n  application:\r\n    name: \"a # b\"\r\nversion: @project.version@\r\n", "a # b"},
        {"spring:\n  profiles: [a, b]\n---\nspring:\n  application:\n    name: second\n", "second"},
        {"\ufeffspring: {application: {name: flow}}\n", "flow"},
        {"spring:\n  application:\n    name:\n    admin: a\n", ""},
        {"spring:\n  application: a\nother:\n  application:\n    name: b\n", ""},
        {"]]} [[[", ""},
    };
    static struct resource hints;

    (void)state;
    assert_int_equal(mkdir("META-INF", 0700), 0);
    conf_fixture_write("META-INF/MANIFEST.MF", "Premain-Class: opentelemetry\n");
    resource_add(&hints, RESOURCE_HINT_JAVA_AGENTS, ".");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        conf_fixture_write("application.yml", cases[i][0]);
        resource.length = 0;
        identity_add_service(&resource, &hints);
        assert_string_equal(resource_get(&resource, "service.name"), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(containers_are_found_under_each_runtime),
        CONF_TEST(a_pod_is_named_only_in_kubernetes_and_the_user_wins),
        cmocka_unit_test(properties_are_read_as_java_does),
        CONF_TEST(a_jar_behind_a_script_opens_and_a_damaged_one_does_no_harm),
        CONF_TEST(a_jar_of_more_entries_than_plain_zip_holds_opens),
        CONF_TEST(the_name_in_yaml_is_that_at_its_own_path),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
