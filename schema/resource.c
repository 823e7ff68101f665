#include "schema/resource.h"

#include <string.h>

#include "ring/control.h"

void resource_read(struct resource *resource, const struct ring_file *file)
{
    resource->length = ring_text_read(file->resource, resource->text);
}

void resource_publish(const struct resource *resource, const struct ring_file *file)
{
    (void)ring_text_publish(file->resource, resource->text, resource->length);
}

const char *resource_value_of(const char *key)
{
    return key + strlen(key) + 1;
}

const char *resource_next(const struct resource *resource, const char *previous)
{
    const char *end = resource->text + resource->length;
    const char *key = previous ? resource_value_of(resource_value_of(previous)) : resource->text;

    return key < end && resource_value_of(key) < end ? key : NULL;
}

const char *resource_get(const struct resource *resource, const char *key)
{
    for (const char *at = NULL; (at = resource_next(resource, at));)
        if (strcmp(at, key) == 0)
            return resource_value_of(at);
    return "";
}

void resource_add(struct resource *resource, const char *key, const char *value)
{
    const size_t key_size = strlen(key) + 1;
    const size_t value_size = strlen(value) + 1;
    char *end = resource->text + resource->length;

    if (value_size == 1 || resource->length + key_size + value_size >= sizeof(resource->text) ||
        *resource_get(resource, key))
        return;
    memcpy(end, key, key_size);
    memcpy(end + key_size, value, value_size);
    resource->length += key_size + value_size;
}
