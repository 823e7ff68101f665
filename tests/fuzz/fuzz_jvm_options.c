/* The input serves as the JVM's variables, as its command line, as the file `f` that they may name, and as `release`.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/cds.h"
#include "cli/common/jvm_options.h"
#include "lib/util/file.h"

enum {
    WORDS_MAX = 8,
    /* A file may name itself in three ways, one inside the other, so the time grows with the fourth power. */
    INPUT_MAX = 400,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static char root[] = "/tmp/ringprof-fuzz-XXXXXX";
static int folder, home;

static void clear_away(void)
{
    unlinkat(folder, "f", 0);
    unlinkat(folder, "release", 0);
    unlinkat(folder, "bin/java", 0);
    unlinkat(folder, "bin", AT_REMOVEDIR);
    rmdir(root);
}

static void prepare(void)
{
    require(mkdtemp(root) && atexit(clear_away) == 0);
    home = open(".", O_PATH);
    folder = open(root, O_PATH);
    require(mkdirat(folder, "bin", 0700) == 0 && close(openat(folder, "bin/java", O_CREAT | O_WRONLY, 0700)) == 0);
    require(symlinkat("f", folder, "release") == 0);
}

static void check_option(void *context, const char *option, const char *where)
{
    require(strlen(option) <= *(const size_t *)context + strlen("-XX:") && where[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct cds_conflict conflict;
    static char text[INPUT_MAX + 1], variables[2][INPUT_MAX + 32];
    char *environment[] = {variables[0], variables[1], NULL}, **const real_environment = environ;
    char *program[WORDS_MAX + 2] = {"bin/java"};
    char *rest = text;

    if (size > INPUT_MAX)
        return 0;
    if (!folder)
        prepare();
    /* The input must not name a file outside the folder. */
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(data[i] == '/' ? '_' : data[i]);
    text[size] = '\0';
    require(fchdir(folder) == 0 && file_write_atomic("./f", text, size, 0600) == 0);
    stpcpy(stpcpy(variables[0], "JAVA_TOOL_OPTIONS="), text);
    stpcpy(stpcpy(variables[1], "JDK_JAVA_OPTIONS="), text);
    for (size_t i = 1; i <= WORDS_MAX; i++)
        program[i] = strsep(&rest, "\n");

    environ = environment;
    jvm_options_visit(program, check_option, &size);
    require(!cds_find_conflict(program, &conflict) || (conflict.option && conflict.cure && conflict.where[0]));
    environ = real_environment;
    require(fchdir(home) == 0);
    return 0;
}
