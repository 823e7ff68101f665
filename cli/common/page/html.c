#include "cli/common/page/html.h"

#include <errno.h>
#include <string.h>

#include "cli/common/page/findings.h"
#include "cli/common/page/model.h"
#include "lib/util/file.h"

#define FILE_TEXT(name) ".incbin \"cli/common/page/" name "\"\n"
#define EMBED(symbol, texts)                                                                          \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" texts ".byte 0\n.popsection"); \
    extern const char(symbol)[]

EMBED(html_template, FILE_TEXT("page.html"));
EMBED(html_style, FILE_TEXT("page.css"));
EMBED(html_script,
      FILE_TEXT("common.js") FILE_TEXT("address.js") FILE_TEXT("stacks.js") FILE_TEXT("tree.js") FILE_TEXT("search.js")
          FILE_TEXT("zoom.js") FILE_TEXT("methods.js") FILE_TEXT("graph.js") FILE_TEXT("table.js")
              FILE_TEXT("timeline.js") FILE_TEXT("findings.js") FILE_TEXT("view.js") FILE_TEXT("page.js"));

/* Appends the template up to `mark`, and returns what follows the mark. */
static const char *append_until(struct buffer *out, const char *rest, const char *mark)
{
    const char *found = strstr(rest, mark);
    buffer_append(out, rest, (size_t)(found - rest));
    return found + strlen(mark);
}

static int write_page(struct model *model, int fd)
{
    if (!model->profiles.count)
        return -ENODATA;
    struct buffer page = {0};
    const char *rest = append_until(&page, html_template, "/* style */");
    buffer_append_text(&page, html_style);
    rest = append_until(&page, rest, "/* data */");
    model_append_json(&page, model);
    rest = append_until(&page, rest, "/* script */");
    buffer_append_text(&page, html_script);
    buffer_append_text(&page, rest);
    int error = page.failed ? -ENOMEM : file_write_all(fd, page.data, page.size);
    buffer_release(&page);
    return error;
}

static int write_sides(struct selection *const *sides, uint32_t count, int fd)
{
    struct model model = {.is_diff = count > 1};
    filter_describe(&model.filter, &sides[0]->filter);
    int error = buffer_status(&model.filter);
    for (; model.side < count && !error; model.side++) {
        error = selection_read(sides[model.side], model_add_window, &model);
        model.damaged += sides[model.side]->damaged;
    }
    if (!error && !model.is_diff && model.profiles.count)
        error = findings_append_json(&model.findings, sides[0]);
    if (!error)
        error = write_page(&model, fd);
    model_release(&model);
    return error;
}

int html_profile(struct selection *selection, int fd)
{
    return write_sides(&selection, 1, fd);
}

int html_diff(struct selection *before, struct selection *after, int fd)
{
    return write_sides((struct selection *const[]){before, after}, 2, fd);
}
