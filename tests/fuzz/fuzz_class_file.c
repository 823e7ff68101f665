/* The input serves as a class file to put probes in. */
#include <stdlib.h>

#include "agent/sources/probe/java/classfile/rewrite.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A second probe of the same class is given what the first has written. */
static void rewrite_twice(struct class_bytes class, const char *method)
{
    const struct rewrite rewrite = {method, "", "Hook", "enter"};
    struct class_bytes once, twice;

    if (class_rewrite(class, &rewrite, &once) != VERDICT_FINE)
        return;
    if (once.size <= class.size)
        abort();
    if (class_rewrite(once, &rewrite, &twice) == VERDICT_FINE)
        free((void *)twice.data);
    free((void *)once.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct class_bytes class = {data, size};
    char name[64];

    (void)class_file_name(class, name, sizeof(name));
    rewrite_twice(class, NULL);
    rewrite_twice(class, "<init>");
    return 0;
}
