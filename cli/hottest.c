#include "cli/hottest.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/selection.h"
#include "cli/table.h"
#include "exporter/window/names.h"
#include "exporter/window/totals.h"

struct method_time {
    const char *name;
    int64_t self, total;
    uint64_t last_stack; /* so that recursion counts once */
};

struct hottest {
    struct intern names; /* numbers `methods` */
    ARRAY(struct method_time) methods;
    int64_t total;
    uint64_t stacks_seen;
    struct buffer text;
};

/* `numbers` remembers each of the window's methods. NULL when out of memory. */
static struct method_time *find_method(struct hottest *hottest, const struct window *window, uint32_t method,
                                       uint32_t *numbers)
{
    if (!numbers[method]) {
        hottest->text.size = 0;
        names_append_method(&hottest->text, window, method);
        uint32_t number =
            hottest->text.failed ? 0 : intern_add(&hottest->names, hottest->text.data, hottest->text.size);
        if (!number || (number > hottest->methods.count && !array_push(&hottest->methods)))
            return NULL;
        hottest->methods.items[number - 1].name = intern_key(&hottest->names, number);
        numbers[method] = number;
    }
    return &hottest->methods.items[numbers[method] - 1];
}

static int add_stack(struct hottest *hottest, const struct window *window, const struct window_sample *sample,
                     uint32_t *numbers)
{
    struct window_stack stack = window_stack(window, sample->stack);
    hottest->total = window_sum(hottest->total, sample->value);
    hottest->stacks_seen++;
    for (size_t i = 0; i == 0 || i < stack.depth; i++) {
        uint32_t id = stack.depth ? window_frame(window, stack.frames[i])->method : 0;
        struct method_time *method = find_method(hottest, window, id, numbers);
        if (!method)
            return -ENOMEM;
        if (i == 0)
            method->self = window_sum(method->self, sample->value);
        if (method->last_stack != hottest->stacks_seen)
            method->total = window_sum(method->total, sample->value);
        method->last_stack = hottest->stacks_seen;
    }
    return 0;
}

static int add_window(void *context, struct window *window)
{
    uint32_t *numbers = calloc((size_t)window->methods.count + 1, sizeof(*numbers));
    int error = numbers ? window_fold(window, 0) : -ENOMEM;
    for (size_t i = 0; i < window->samples.count && !error; i++)
        error = add_stack(context, window, &window->samples.items[i], numbers);
    free(numbers);
    return error;
}

static int hotter_first(const void *left, const void *right)
{
    const struct method_time *a = left;
    const struct method_time *b = right;
    return a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(b->total, a->total);
}

static int print_table(FILE *out, struct hottest *hottest, size_t rows)
{
    qsort(hottest->methods.items, hottest->methods.count, sizeof(*hottest->methods.items), hotter_first);
    double total = (double)hottest->total;
    fprintf(out, "Hottest methods, of %.2f s of CPU time:\n", total / 1e9);
    struct cli_table table = {.columns = "rrrl"};
    static const char *const headings[] = {"SELF", "TIME", "TOTAL", "METHOD"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        cli_table_cell(&table, "%s", headings[i]);
    for (size_t i = 0; i < rows && i < hottest->methods.count && hottest->methods.items[i].self; i++) {
        const struct method_time *method = &hottest->methods.items[i];
        cli_table_cell(&table, "%.1f%%", 100 * (double)method->self / total);
        cli_table_cell(&table, "%.2f s", (double)method->self / 1e9);
        cli_table_cell(&table, "%.1f%%", 100 * (double)method->total / total);
        cli_table_cell(&table, "%s", method->name);
    }
    return cli_table_finish(&table, out);
}

int hottest_print_files(FILE *out, const char *const *paths, size_t path_count, size_t rows)
{
    struct selection selection = {.files = paths, .file_count = path_count, .type = "cpu"};
    struct hottest hottest = {0};
    int error = path_count ? selection_read(&selection, add_window, &hottest) : 0;
    if (!error && hottest.total)
        error = print_table(out, &hottest, rows);
    else if (!error)
        fputs("No CPU samples were recorded.\n", out);
    selection_release(&selection);
    intern_release(&hottest.names);
    free(hottest.methods.items);
    buffer_release(&hottest.text);
    return error;
}
