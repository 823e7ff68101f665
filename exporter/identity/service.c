/* The service's name and version, from where the OpenTelemetry Java agent takes them, and in its order. */
#include "exporter/identity/identity.h"

#include <string.h>
#include <yaml.h>

#include "conf/java_properties.h"
#include "exporter/identity/jar.h"
#include "lib/util/array.h"
#include "lib/util/text.h"

#define MANIFEST "META-INF/MANIFEST.MF"

enum {
    CLASS_PATH_MAX = 16, /* of its entries; an application's own come first */
    YAML_DEPTH_MAX = 64, /* libyaml's time grows with the square of the depth */
};

struct search {
    struct resource *resource;
    struct jar *class_path[CLASS_PATH_MAX];
    struct buffer text; /* of the file at hand */
    char found[CONF_NAME_MAX];
};

static struct slice text_of(struct search *search)
{
    const char *text = buffer_text(&search->text);

    return slice_of(text);
}

/* Of the main section. A line that starts with a space goes on with the one before. */
static const char *manifest_value(struct search *search, const char *name)
{
    struct textbuf value = textbuf_in(search->found, sizeof(search->found));
    bool wanted = false;

    for (struct slice rest = text_of(search); rest.length > 0;) {
        struct slice line = slice_take(&rest, "\n");

        line.length = slice_find(line, "\r");
        if (line.length == 0)
            break;
        if (!slice_take_prefix(&line, " "))
            wanted = slice_take_prefix(&line, name) && slice_take_prefix(&line, ": ");
        if (wanted)
            textbuf_add(&value, line);
    }
    return search->found;
}

static const char *property_value(struct search *search, const char *name)
{
    char buffers[2][CONF_NAME_MAX];
    struct textbuf key = textbuf_in(buffers[0], sizeof(buffers[0]));
    struct textbuf value = textbuf_in(buffers[1], sizeof(buffers[1]));

    search->found[0] = '\0';
    for (struct slice rest = text_of(search); conf_next_property(&rest, &key, &value);)
        if (strcmp(key.at, name) == 0)
            memcpy(search->found, value.at, value.length + 1);
    return search->found;
}

/* By tokens, so that an error after the name, such as a build's unfilled @version@, does not hide it. */
static const char *yaml_application_name(struct search *search)
{
    static const char *const path[] = {"spring", "application", "name"};
    struct textbuf value = textbuf_in(search->found, sizeof(search->found));
    size_t depth = 0, matched = 0;
    bool is_key = false, done = false;
    yaml_parser_t parser;

    if (!search->text.size || !yaml_parser_initialize(&parser))
        return "";
    yaml_parser_set_input_string(&parser, search->text.data, search->text.size);
    for (yaml_token_t token; !done && yaml_parser_scan(&parser, &token); yaml_token_delete(&token)) {
        const yaml_token_type_t type = token.type;

        depth += type == YAML_BLOCK_MAPPING_START_TOKEN || type == YAML_BLOCK_SEQUENCE_START_TOKEN ||
                 type == YAML_FLOW_MAPPING_START_TOKEN || type == YAML_FLOW_SEQUENCE_START_TOKEN;
        depth -=
            type == YAML_BLOCK_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN || type == YAML_FLOW_SEQUENCE_END_TOKEN;
        is_key = type == YAML_KEY_TOKEN || (is_key && type != YAML_VALUE_TOKEN);
        done = type == YAML_STREAM_END_TOKEN || depth > YAML_DEPTH_MAX;
        if (type != YAML_SCALAR_TOKEN || depth == 0 || depth > COUNT_OF(path) || depth > matched + 1)
            continue;

        const struct slice text = {(const char *)token.data.scalar.value, token.data.scalar.length};
        if (is_key) {
            matched = depth - !slice_is(text, path[depth - 1]);
        } else if (matched == COUNT_OF(path)) {
            textbuf_add(&value, text);
            done = true;
        }
    }
    yaml_parser_delete(&parser);
    return search->found;
}

static bool read_from_class_path(struct search *search, const char *folder, const char *name)
{
    char path[CONF_NAME_MAX];
    struct textbuf out = textbuf_in(path, sizeof(path));

    textbuf_format(&out, "%s%s", folder, name);
    for (size_t i = 0; i < CLASS_PATH_MAX; i++)
        if (jar_read(search->class_path[i], path, &search->text))
            return true;
    return false;
}

static void add_found(struct search *search, const char *key, const char *value)
{
    if (!slice_has_control(slice_of(value)) && slice_is_utf8(slice_of(value)))
        resource_add(search->resource, key, value);
}

static void add_spring_name(struct search *search)
{
    static const struct {
        const char *name;
        bool in_working_folder;
    } files[] = {
        {"application.properties", true},  {"application.yml", true},  {"application.yaml", true},
        {"application.properties", false}, {"application.yml", false}, {"application.yaml", false},
        {"bootstrap.properties", false},   {"bootstrap.yml", false},   {"bootstrap.yaml", false},
    };
    struct jar *working_folder = jar_open(".");

    for (size_t i = 0; i < COUNT_OF(files) && !*resource_get(search->resource, "service.name"); i++) {
        const char *name = files[i].name;

        if (files[i].in_working_folder
                ? jar_read(working_folder, name, &search->text)
                : read_from_class_path(search, "BOOT-INF/classes/", name) || read_from_class_path(search, "", name))
            add_found(search, "service.name",
                      text_ends_with(name, ".properties") ? property_value(search, "spring.application.name")
                                                          : yaml_application_name(search));
    }
    jar_close(working_folder);
}

static struct jar *open_next(struct slice *paths)
{
    char path[CONF_PATH_MAX];
    struct textbuf out = textbuf_in(path, sizeof(path));

    textbuf_add(&out, slice_take(paths, ":"));
    return jar_open(path);
}

static bool read_manifest(struct search *search, struct jar *jar)
{
    const bool found = jar_read(jar, MANIFEST, &search->text);

    jar_close(jar);
    return found;
}

/* By its entry point, which vendors' builds name after it too: the jar may be called anything. */
static bool has_opentelemetry(struct search *search, struct slice agents)
{
    while (agents.length > 0)
        if (read_manifest(search, open_next(&agents)) &&
            strstr(manifest_value(search, "Premain-Class"), "opentelemetry"))
            return true;
    return false;
}

static void add_from_jar(struct search *search, const char *path)
{
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');

    if (read_manifest(search, jar_open(path))) {
        add_found(search, "service.name", manifest_value(search, "Implementation-Title"));
        add_found(search, "service.version", manifest_value(search, "Implementation-Version"));
    }

    struct textbuf stem = textbuf_in(search->found, sizeof(search->found));
    textbuf_add(&stem, (struct slice){name, dot ? (size_t)(dot - name) : strlen(name)});
    add_found(search, "service.name", search->found);
}

/* As Maven and Gradle name a jar: "shop-1.2.3", "shop-1-SNAPSHOT" or "shop-v2.0", but not "shop-2fa". */
static const char *version_in(const char *stem)
{
    for (const char *dash = stem; *dash && (dash = strchr(dash + 1, '-'));) {
        const char *number = dash + 1 + (dash[1] == 'v');
        const char *end = number + strspn(number, "0123456789");

        if (end > number && (!*end || *end == '.' || text_starts_with(end, "-SNAPSHOT")))
            return dash + 1;
    }
    return NULL;
}

/* Or each release would be a new service. */
static void add_unversioned(struct search *search, const char *stem)
{
    const char *version = version_in(stem);
    struct textbuf name = textbuf_in(search->found, sizeof(search->found));

    if (!version)
        return;
    textbuf_add(&name, (struct slice){stem, (size_t)(version - 1 - stem)});
    add_found(search, "service.name", search->found);
    add_found(search, "service.version", version);
}

void identity_add_service(struct resource *resource, const struct resource *hints)
{
    struct slice class_path = slice_of(resource_get(hints, RESOURCE_HINT_CLASS_PATH));
    struct search search = {.resource = resource};

    /* Without that agent there is nothing to agree with, and a service is named after its main class or jar. */
    if (has_opentelemetry(&search, slice_of(resource_get(hints, RESOURCE_HINT_JAVA_AGENTS)))) {
        for (size_t i = 0; i < CLASS_PATH_MAX && class_path.length > 0; i++)
            search.class_path[i] = open_next(&class_path);
        add_spring_name(&search);
        if (read_from_class_path(&search, "META-INF/", "build-info.properties"))
            add_found(&search, "service.version", property_value(&search, "build.version"));
        add_from_jar(&search, resource_get(hints, RESOURCE_HINT_JAR));
    } else if (!*resource_get(resource, "service.name") && *resource_get(hints, RESOURCE_HINT_JAR)) {
        add_unversioned(&search, resource_get(hints, "service.name"));
    }
    for (size_t i = 0; i < CLASS_PATH_MAX; i++)
        jar_close(search.class_path[i]);
    buffer_release(&search.text);
}
