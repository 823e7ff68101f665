#include "conf/probe.h"

#include <linux/perf_event.h>
#include <string.h>

#define READ_MISSES(cache) \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

const struct conf_perf_event conf_perf_events[] = {
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, READ_MISSES(L1D)},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, READ_MISSES(LL)},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, READ_MISSES(DTLB)},
    {NULL, 0, 0},
};

const char *conf_probe_kind_name(enum conf_probe_kind kind)
{
    static const char *const names[CONF_PROBE_KINDS] = {"perf", "tracepoint", "breakpoint", "native", "java"};

    return kind < CONF_PROBE_KINDS ? names[kind] : "unknown";
}

static void keep(char field[CONF_PROBE_NAME_MAX], struct slice text)
{
    struct textbuf out = textbuf_in(field, CONF_PROBE_NAME_MAX);

    textbuf_add(&out, text);
}

static bool has_any(struct slice text, const char *any)
{
    return slice_find(text, any) < text.length;
}

/* Cuts @text before its last @separator, and moves what follows that to @tail. */
static bool cut_last(struct slice *text, char separator, struct slice *tail)
{
    const char *last = memrchr(text->at, separator, text->length);

    if (last) {
        *tail = slice_after(*text, (size_t)(last - text->at) + 1);
        text->length = (size_t)(last - text->at);
    }
    return last != NULL;
}

/* Decimal, or hexadecimal after 0x. */
static bool parse_number(struct slice text, uint64_t *number)
{
    const unsigned base = slice_take_prefix(&text, "0x") ? 16 : 10;

    return slice_take_digits(&text, base, SIZE_MAX, number) > 0 && text.length == 0;
}

/* Such a word becomes part of a path in tracefs. */
static bool is_trace_word(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!ascii_is_letter(text.at[i]) && !ascii_is_digit(text.at[i]) && text.at[i] != '_' && text.at[i] != '-')
            return false;
    return text.length > 0;
}

static bool parse_tracepoint(struct slice text, struct conf_probe *probe, struct textbuf *why)
{
    probe->kind = CONF_PROBE_TRACEPOINT;
    if (parse_number(text, &probe->number) && probe->number > 0)
        return true;

    const struct slice group = slice_take(&text, ":");

    if (!is_trace_word(group) || !is_trace_word(text))
        return textbuf_refuse(why, "write a tracepoint as trace:GROUP:EVENT, such as trace:syscalls:sys_enter_read, "
                                   "or as trace:ID");
    probe->number = 0;
    keep(probe->scope, group);
    keep(probe->symbol, text);
    return true;
}

static bool parse_symbol(struct slice text, struct conf_probe *probe, struct textbuf *why)
{
    struct slice library = {0};

    if (cut_last(&text, '@', &library) && (library.length == 0 || has_any(library, "/")))
        return textbuf_refuse(why, "after @ write the start of a library's file name, as in inflate@libz");
    if (text.length == 0 || ascii_is_digit(text.at[0]) || has_any(text, "/@"))
        return textbuf_refuse(why, "it is not the name of a symbol; write one such as malloc, or mem:0xADDRESS");
    if (text.at[text.length - 1] == ')')
        return textbuf_refuse(why, "leave out a native function's parameters; its mangled name picks one overload");
    keep(probe->symbol, text);
    if (library.length > 0)
        keep(probe->scope, library);
    return true;
}

static bool parse_access(struct slice text, uint32_t *access)
{
    static const char letters[] = "rwx";

    for (size_t i = 0; i < text.length; i++) {
        const char *letter = memchr(letters, text.at[i], sizeof(letters) - 1);

        if (!letter)
            return false;
        *access |= 1U << (letter - letters);
    }
    return *access != 0 && *access <= CONF_PROBE_EXECUTE;
}

static bool parse_breakpoint(struct slice text, struct conf_probe *probe, struct textbuf *why)
{
    struct slice head = text, tail;
    uint64_t length = 0;

    probe->kind = CONF_PROBE_BREAKPOINT;
    /* Two colons are part of a C++ name. */
    if (cut_last(&head, ':', &tail) && (head.length == 0 || head.at[head.length - 1] != ':')) {
        if (!parse_access(tail, &probe->access))
            return textbuf_refuse(why, "end a breakpoint with :r, :w, :rw or :x");
        text = head;
    } else {
        probe->access = CONF_PROBE_READ | CONF_PROBE_WRITE;
    }
    if (cut_last(&text, '/', &tail) && (!parse_number(tail, &length) || !length || length > 8 || length & (length - 1)))
        return textbuf_refuse(why, "a breakpoint's length is 1, 2, 4 or 8 bytes");
    probe->length = probe->access == CONF_PROBE_EXECUTE ? 0 : length ? (uint32_t)length : 1;
    if (text.length == 0 || !ascii_is_digit(text.at[0]))
        return parse_symbol(text, probe, why);
    if (!parse_number(text, &probe->number) || !probe->number)
        return textbuf_refuse(why, "write an address in hexadecimal, as in mem:0x7f3a5c001000/8:w");
    if (probe->length && probe->number % probe->length)
        return textbuf_refuse(why, "the address must be a multiple of the length; watch fewer bytes");
    return true;
}

static bool parse_java(struct slice text, struct conf_probe *probe, struct textbuf *why)
{
    const struct slice descriptor = slice_after(text, slice_find(text, "("));
    struct slice class = {text.at, text.length - descriptor.length}, method = {0};

    probe->kind = CONF_PROBE_JAVA;
    if (!cut_last(&class, '.', &method) || class.length == 0 || method.length == 0 || class.at[0] == '.' ||
        memmem(text.at, class.length + 1, "..", 2) || has_any(class, "/;[ :") || has_any(method, "/;[ :"))
        return textbuf_refuse(why, "write a Java method with its package and class, as in com.acme.Cart.total");
    if (descriptor.length > 0 && (!has_any(descriptor, ")") || has_any(descriptor, ". ")))
        return textbuf_refuse(why, "pick an overload by its descriptor, as in com.acme.Cart.add(Ljava/lang/String;I)V");
    keep(probe->scope, class);
    keep(probe->symbol, method);
    keep(probe->descriptor, descriptor);
    return true;
}

static const struct conf_perf_event *nearest_event(struct slice text)
{
    const struct conf_perf_event *nearest = conf_perf_events;

    for (const struct conf_perf_event *event = conf_perf_events; event->name; event++) {
        if (slice_is(text, event->name))
            return event;
        if (slice_distance(text, event->name) < slice_distance(text, nearest->name))
            nearest = event;
    }
    return nearest;
}

bool conf_parse_probe(struct slice text, struct conf_probe *probe, struct textbuf *why)
{
    const struct conf_perf_event *event = nearest_event(text);
    const bool is_native = has_any(text, "@") || memmem(text.at, text.length, "::", 2);

    memset(probe, 0, sizeof(*probe));
    if (text.length >= CONF_PROBE_NAME_MAX || slice_has_control(text))
        return textbuf_refuse(why, "a probe's name is up to %d bytes of plain text", CONF_PROBE_NAME_MAX - 1);
    keep(probe->name, text);
    if (slice_is(text, event->name)) {
        probe->event = event;
        return true;
    }
    if (has_any(text, "*?"))
        return textbuf_refuse(why, "a probe takes no pattern; `ringprof list PID PATTERN` finds the names");
    if (slice_take_prefix(&text, "trace:"))
        return parse_tracepoint(text, probe, why);
    if (slice_take_prefix(&text, "mem:"))
        return parse_breakpoint(text, probe, why);
    if (slice_word_index(text, SAMPLER_WORDS) >= 0)
        return textbuf_refuse(why, "that profile is no probe; set %s.enabled, or write mem:%s:x for a function",
                              probe->name, probe->name);
    if (!is_native && has_any(text, "./"))
        return parse_java(text, probe, why);
    if (!is_native && has_any(text, "-"))
        return textbuf_refuse(why, "there is no such perf event; the nearest is %s", event->name);
    if (!is_native && has_any(text, ":"))
        return textbuf_refuse(why, "start a tracepoint with trace: and a breakpoint with mem:");
    probe->kind = CONF_PROBE_NATIVE;
    probe->access = CONF_PROBE_EXECUTE;
    return parse_symbol(text, probe, why);
}

bool conf_check_probes(struct slice list, struct textbuf *why)
{
    struct conf_probe probe;

    for (unsigned count = 1; list.length > 0; count++) {
        const bool alone = count == 1 && !has_any(list, "+");
        char buffer[CONF_PROBE_NAME_MAX];
        struct textbuf reason = textbuf_in(buffer, sizeof(buffer));

        if (count > CONF_PROBES_MAX)
            return textbuf_refuse(why, "it has too many probes; keep to %d", CONF_PROBES_MAX);
        if (!conf_parse_probe(slice_take(&list, "+"), &probe, &reason))
            return alone ? textbuf_refuse(why, "%s", buffer) : textbuf_refuse(why, "in item %u, %s", count, buffer);
    }
    return true;
}

bool conf_next_probe(struct slice *rest, struct conf_probe *probe)
{
    char buffer[1];
    struct textbuf why = textbuf_in(buffer, sizeof(buffer));

    while (rest->length > 0)
        if (conf_parse_probe(slice_take(rest, "+"), probe, &why))
            return true;
    return false;
}
