/* The input's first line is the name of a class, a method, a library or a stored window. Its second is a pattern. */
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/application.h"
#include "lib/analysis/filter.h"
#include "lib/drain/vetted.h"
#include "lib/store/name.h"
#include "lib/window/generated.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_generated(enum generated_kind kind, const char *name)
{
    struct buffer stable = {0};

    buffer_append_text(&stable, name);
    generated_make_stable(kind, &stable);

    const size_t size = stable.size;

    require(!stable.failed && (size == strlen(name) || generated_may_be(kind, name, strlen(name))));
    generated_make_stable(kind, &stable);
    require(stable.size == size);
    buffer_release(&stable);
}

static void check_stored(const char *text)
{
    struct store_name name;
    char again[STORE_NAME_MAX];
    const int file = store_name_parse(text, &name);

    if (file < 0)
        return;
    store_name_format(&name, (enum store_file)file, again);
    require(strcmp(text, again) == 0 && name.start <= name.end);
    require(!store_name_replaces(&name, &name));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = strndup((const char *)data, size);
    char *pattern = name;
    char folder[STORE_FOLDER_MAX];

    require(name && strsep(&pattern, "\n"));
    for (enum generated_kind kind = GENERATED_CLASS; kind <= GENERATED_LIBRARY; kind++)
        check_generated(kind, name);
    check_stored(name);
    store_service_folder(name, folder);
    require(folder[0] && folder[0] != '.' && !strchr(folder, '/'));
    (void)application_has_class(pattern, name);
    (void)bridge_text_is_vetted(name);
    if (pattern && !strpbrk(pattern, "*^$"))
        require(filter_matches(pattern, name) == (strstr(name, pattern) != NULL));
    else if (pattern)
        (void)filter_matches(pattern, name);
    free(name);
    return 0;
}
