#include "cli/common/cds.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/jvm_options.h"
#include "lib/util/array.h"
#include "lib/util/text.h"

#define THEN_USE_IT "write the archive without the agent, then profile with -XX:SharedArchiveFile in its place"

enum way {
    STATIC_DUMP,
    OLD_STATIC_DUMP,
    AT_EXIT,
    ON_REQUEST,
    AUTOMATIC,
    WAY_COUNT,
};

static const struct {
    const char *option;
    const char *undone_by; /* NULL if nothing does */
    int first_jdk, last_jdk;
    const char *cure;
} ways[WAY_COUNT] = {
    [STATIC_DUMP] = {"-Xshare:dump", NULL, 12, INT_MAX, THEN_USE_IT},
    [OLD_STATIC_DUMP] = {"-XX:+DumpSharedSpaces", "-XX:-DumpSharedSpaces", 12, 17, THEN_USE_IT},
    [AT_EXIT] = {"-XX:ArchiveClassesAtExit", "-XX:ArchiveClassesAtExit=", 13, INT_MAX, THEN_USE_IT},
    [ON_REQUEST] = {"-XX:+RecordDynamicDumpInfo", "-XX:-RecordDynamicDumpInfo", 17, INT_MAX, THEN_USE_IT},
    [AUTOMATIC] = {"-XX:+AutoCreateSharedArchive", "-XX:-AutoCreateSharedArchive", 19, INT_MAX,
                   "run once without the agent, so that the archive exists, or drop that option"},
};

/* What the options seen so far come to. */
struct sharing {
    bool asked[WAY_COUNT];
    char where[WAY_COUNT][PATH_MAX];
    bool is_off, lacks_archive;
};

static void note_option(void *context, const char *option, const char *where)
{
    struct sharing *sharing = context;

    for (enum way way = 0; way < WAY_COUNT; way++) {
        const size_t length = strlen(ways[way].option);

        if (ways[way].undone_by && strcmp(option, ways[way].undone_by) == 0) {
            sharing->asked[way] = false;
        } else if (strncmp(option, ways[way].option, length) == 0 && (!option[length] || option[length] == '=')) {
            sharing->asked[way] = true;
            snprintf(sharing->where[way], sizeof(sharing->where[way]), "%s", where);
        }
    }
    if (text_starts_with(option, "-Xshare:"))
        sharing->is_off = strcmp(option, "-Xshare:off") == 0;
    if (text_starts_with(option, "-XX:SharedArchiveFile=")) {
        const char *path = strchr(option, '=') + 1;

        /* With a base archive named before it, HotSpot decides only after it has loaded the agents. */
        sharing->lacks_archive = !strchr(path, ':') && access(path, F_OK) != 0;
    }
}

bool cds_find_conflict(char *const *program, struct cds_conflict *conflict)
{
    const int known = jvm_version_of(program);
    const int version = known ? known : INT_MAX;
    struct sharing sharing = {0};

    jvm_options_visit(program, note_option, &sharing);
    sharing.asked[AUTOMATIC] &= sharing.lacks_archive && !sharing.is_off;
    for (enum way way = 0; way < WAY_COUNT; way++) {
        if (!sharing.asked[way] || version < ways[way].first_jdk || version > ways[way].last_jdk)
            continue;
        *conflict = (struct cds_conflict){.option = ways[way].option, .cure = ways[way].cure};
        memcpy(conflict->where, sharing.where[way], sizeof(conflict->where));
        return true;
    }
    return false;
}
