#include "cli/commands/asm/regions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/command.h"

enum {
    CONTEXT_LINES = 6,  /* on either side of one that has samples */
    LONGEST_LOOP = 256, /* in lines, of those that are shown whole; C2 unrolls a short one 16 times */
};

static size_t loop_start(const listing *lines, size_t end, const struct routine *routine)
{
    uint32_t target;
    bool hot = false;
    if (lines->items[end].instruction.flow != FLOW_BRANCH || !line_stays_within(&lines->items[end], routine, &target))
        return end;
    for (size_t i = end; end - i < LONGEST_LOOP && lines->items[i].offset >= target; i--) {
        hot |= lines->items[i].hits.samples != 0;
        if (lines->items[i].offset == target || i == 0)
            return hot ? i : end;
    }
    return end;
}

static void choose_lines(const listing *lines, const struct routine *routine, bool *shown)
{
    for (size_t i = 0; i < lines->count; i++) {
        const size_t first = loop_start(lines, i, routine);
        if (first < i)
            memset(shown + first, true, i + 1 - first);
        if (!lines->items[i].hits.samples)
            continue;
        for (size_t j = i > CONTEXT_LINES ? i - CONTEXT_LINES : 0; j <= i + CONTEXT_LINES && j < lines->count; j++)
            shown[j] = true;
    }
}

static bool chain_has(struct chain chain, const char *pattern)
{
    for (size_t i = 0; i < chain.depth; i++) {
        if (filter_matches(pattern, chain.frames[i].method))
            return true;
    }
    return false;
}

static bool says_nothing(const struct line *line)
{
    return !*line->instruction.text && !line->hits.samples;
}

static int add_region(regions *found, struct region region, const char *method)
{
    bool wanted = !method || filter_matches(method, region.routine->name);
    for (const struct line *line = region.lines; line < region.lines + region.line_count; line++) {
        hits_add(&region.hits, line->hits);
        wanted = wanted || (line->hits.samples && chain_has(line->chain, method));
    }
    if (!wanted || !region.hits.samples)
        return 0;
    for (; says_nothing(region.lines); region.lines++)
        region.line_count--;
    while (says_nothing(&region.lines[region.line_count - 1]))
        region.line_count--;

    struct line *copy = calloc(region.line_count, sizeof(*copy));
    struct region *slot = copy ? array_push(found) : NULL;
    if (!slot) {
        free(copy);
        return -ENOMEM;
    }
    region.lines = memcpy(copy, region.lines, region.line_count * sizeof(*copy));
    *slot = region;
    return 0;
}

static int cut_regions(const listing *lines, const struct routine *routine, const struct region_choice *choice,
                       regions *found)
{
    if (choice->whole)
        return add_region(found, (struct region){routine, {0}, lines->items, lines->count}, choice->method);
    bool *shown = calloc(lines->count + 1, sizeof(*shown));
    int error = shown ? 0 : -ENOMEM;
    if (shown)
        choose_lines(lines, routine, shown);
    for (size_t first = 0, end = 1; first < lines->count && !error; first = end++) {
        if (!shown[first])
            continue;
        while (shown[end] && line_follows(&lines->items[end], &lines->items[end - 1]))
            end++;
        error = add_region(found, (struct region){routine, {0}, lines->items + first, end - first}, choice->method);
    }
    free(shown);
    return error;
}

static int compare_regions(const void *left, const void *right)
{
    const struct region *a = left;
    const struct region *b = right;
    if (a->hits.time != b->hits.time)
        return COMPARE(b->hits.time, a->hits.time);
    return a->routine != b->routine ? COMPARE(a->routine, b->routine) : COMPARE(a->lines->offset, b->lines->offset);
}

static void keep_hottest(regions *found, size_t limit)
{
    if (found->count)
        qsort(found->items, found->count, sizeof(*found->items), compare_regions);
    while (found->count > limit)
        free(found->items[--found->count].lines);
}

static int add_routine(const struct routine *routine, const struct region_choice *choice, regions *found)
{
    struct decoder *decoder;
    listing lines = {0};
    int error = decoder_new(routine->architecture, choice->att_syntax, &decoder);
    if (error == -ENOTSUP) {
        cli_message("this build cannot decode code for \"%s\"; use the release of ringprof that recorded it",
                    routine->architecture);
        return -ECANCELED;
    }
    if (!error)
        error = listing_make(routine, decoder, choice->raw, &lines);
    if (!error)
        error = cut_regions(&lines, routine, choice, found);
    free(lines.items);
    decoder_free(decoder);
    return error;
}

int regions_find(const struct gathered *gathered, const struct region_choice *choice, regions *found)
{
    int error = 0;
    for (size_t i = 0; i < gathered->routines.count && !error; i++) {
        const struct routine *routine = &gathered->routines.items[i];
        if (found->count >= choice->limit) {
            keep_hottest(found, choice->limit);
            /* The routines that are left are no hotter than this one. */
            if (routine->hits.time <= found->items[found->count - 1].hits.time)
                break;
        }
        if (routine->name && routine->hits.samples)
            error = add_routine(routine, choice, found);
    }
    keep_hottest(found, choice->limit);
    return error;
}

void regions_release(regions *found)
{
    keep_hottest(found, 0);
    free(found->items);
}

struct hits regions_covered(const struct gathered *gathered)
{
    struct hits covered = {0};
    for (size_t i = 0; i < gathered->routines.count; i++) {
        const struct routine *routine = &gathered->routines.items[i];
        uint32_t kept_end = 0;
        for (size_t j = 0; j < routine->spot_count; j++) {
            const struct spot *spot = &routine->spots[j];
            if (spot->byte_count && spot->offset + spot->byte_count > kept_end)
                kept_end = spot->offset + spot->byte_count;
            if (spot->offset < kept_end)
                hits_add(&covered, spot->hits);
        }
    }
    return covered;
}
