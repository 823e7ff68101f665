#include "exporter/identity/identity.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void identity_complete(const struct ring_file *file)
{
    struct {
        struct resource known, whole;
    } *both = calloc(1, sizeof(*both));

    if (!both)
        return;
    resource_read(&both->known, file);

    const char *naming = resource_get(&both->known, RESOURCE_HINT_NAME);
    const bool guessed = strcmp(naming, "guessed") == 0;

    if (*naming) {
        for (const char *key = NULL; (key = resource_next(&both->known, key));)
            if (!resource_is_hint(key) && !(guessed && strcmp(key, "service.name") == 0))
                resource_add(&both->whole, key, resource_value_of(key));
        identity_add_service(&both->whole, &both->known);
        resource_add(&both->whole, "service.name", resource_get(&both->known, "service.name"));
        identity_add_place(&both->whole, "", environ);
        resource_publish(&both->whole, file);
    }
    free(both);
}
