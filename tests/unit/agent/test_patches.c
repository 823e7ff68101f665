/* The manual names all that the agent patches. Run from the root. */
#include <stdio.h>
#include <string.h>

#include "agent/jvm/patches.h"
#include "tests/unit/agent/unit.h"

#define PAGE "docs/inside-the-jvm.md"

/* As code, or as the end of it, as in `Unsafe.park()`. */
static bool is_named(const char *page, const char *name)
{
    for (const char *at = strstr(page + 1, name); at; at = strstr(at + 1, name))
        if (strchr("`.+", at[-1]) && strchr("`(", at[strlen(name)]))
            return true;
    return false;
}

TEST(the_manual_names_each_patch)
{
    static char page[1 << 16];
    FILE *file = fopen(PAGE, "re");
    int missing = 0;

    assert_non_null(file);
    assert_in_range(fread(page, 1, sizeof(page) - 1, file), 1, sizeof(page) - 2);
    (void)fclose(file);
    for (enum patch patch = 0; patch < PATCH_COUNT; patch++) {
        if (!is_named(page, patches[patch].name)) {
            print_error(PAGE " does not name `%s`\n", patches[patch].name);
            missing++;
        }
    }
    assert_int_equal(missing, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_manual_names_each_patch)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
