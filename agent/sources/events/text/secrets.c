#include "agent/sources/events/text/secrets.h"

#include <string.h>

#include "conf/conf.h"

/* Their values are fixed words, or the names of modules, packages and methods, which profiles show anyway. */
static const char harmless_options[] =
    "-Xshare -Xverify -Xcheck -verbose -ea -da -enableassertions -disableassertions --add-opens --add-exports "
    "--add-reads --add-modules --limit-modules --enable-native-access --illegal-access --illegal-native-access "
    "--finalization --sun-misc-unsafe-memory-access";
static const char harmless_flags[] = "NativeMemoryTracking ShenandoahGCMode ShenandoahGCHeuristics CompilationMode "
                                     "AOTMode CompileCommand CompileOnly DisableIntrinsic ControlIntrinsic";

static bool is_in_name(char c)
{
    return ascii_is_letter(c) || ascii_is_digit(c) || c == '.' || c == '_' || c == '-';
}

static struct slice leading_name(struct slice text)
{
    size_t length = 0;

    while (length < text.length && is_in_name(text.at[length]))
        length++;
    return (struct slice){text.at, length};
}

static bool is_listed(const char *keep, struct slice name)
{
    return conf_lists(keep, name.at, name.length);
}

static void add_value(struct slice value, bool kept, struct textbuf *out)
{
    textbuf_add(out, kept || !value.length ? value : slice_of(SECRET_MASK));
}

/* Adds the name that `text` starts with, its separator, and the value. */
static void add_named(struct slice text, bool kept, struct textbuf *out)
{
    size_t shown = leading_name(text).length;

    shown += shown < text.length && (text.at[shown] == '=' || text.at[shown] == ':');
    textbuf_add(out, (struct slice){text.at, shown});
    add_value(slice_after(text, shown), kept, out);
}

static bool move_prefix(struct slice *text, const char *prefix, struct textbuf *out)
{
    const char *start = text->at;

    if (!slice_take_prefix(text, prefix))
        return false;
    textbuf_add(out, (struct slice){start, strlen(prefix)});
    return true;
}

static bool flag_is_kept(struct slice name, const char *keep)
{
    return slice_word_index(name, harmless_flags) >= 0 || is_listed(keep, name);
}

void secrets_mask_flag(struct slice name, struct slice value, const char *keep, struct textbuf *out)
{
    add_value(value, flag_is_kept(name, keep), out);
}

void secrets_mask_agent(struct slice path, struct slice options, const char *keep, struct textbuf *out)
{
    const char *slash = memrchr(path.at, '/', path.length);

    add_value(options, is_listed(keep, slash ? slice_after(path, (size_t)(slash + 1 - path.at)) : path), out);
}

static struct slice without_dashes(struct slice name)
{
    while (slice_take_prefix(&name, "-"))
        continue;
    return name;
}

void secrets_mask_option(struct slice option, const char *keep, bool (*is_number)(struct slice flag),
                         struct textbuf *out)
{
    if (move_prefix(&option, "-javaagent:", out) || move_prefix(&option, "-agentpath:", out) ||
        move_prefix(&option, "-agentlib:", out)) {
        const struct slice path = {option.at, slice_find(option, "=")};

        textbuf_add(out, path);
        option = slice_after(option, path.length);
        (void)move_prefix(&option, "=", out);
        secrets_mask_agent(path, option, keep, out);
    } else if (move_prefix(&option, "-XX:", out) || !option.length || option.at[0] != '-') {
        (void)move_prefix(&option, "+", out);
        add_named(option, is_number(leading_name(option)) || flag_is_kept(leading_name(option), keep), out);
    } else if (option.length > 1 && option.at[1] == 'D') {
        (void)move_prefix(&option, "-D", out);
        add_named(option, is_listed(keep, leading_name(option)), out);
    } else {
        const struct slice name = leading_name(option);

        add_named(option, slice_word_index(name, harmless_options) >= 0 || is_listed(keep, without_dashes(name)), out);
    }
}

/* The last arguments of the process, each ended by a NUL, if they are those that `joined` was made of. Else empty. */
static struct slice find_arguments(struct slice joined, struct slice process)
{
    if (process.length < joined.length + 2 || process.at[process.length - 1])
        return slice_of("");

    const struct slice found = slice_after(process, process.length - joined.length - 1);

    for (size_t i = 0; i < joined.length; i++)
        if (joined.at[i] != (found.at[i] ? found.at[i] : ' '))
            return slice_of("");
    return found.at[-1] ? slice_of("") : found;
}

static struct slice take_argument(struct slice *arguments)
{
    const struct slice argument = slice_of(arguments->at);

    *arguments = slice_after(*arguments, argument.length + 1);
    return argument;
}

/* How much of an argument is surely an option's name. After one dash a value may follow the letter, as in -pWORD. */
static struct slice option_name(struct slice argument)
{
    struct slice name = leading_name(argument);
    const size_t dashes = name.length - without_dashes(name).length;

    if (dashes < 1 || dashes > 2 || name.length == dashes || !ascii_is_letter(name.at[dashes]))
        return slice_of("");
    if (dashes == 1 &&
        (name.at[1] != 'D' || slice_find(argument, "=") != name.length || name.length == argument.length))
        name.length = 2;
    return name;
}

static void mask_arguments(struct slice arguments, const char *keep, struct textbuf *out)
{
    bool may_be_value = false; /* of the option before it, even if it starts with a dash */
    bool value_is_kept = false;
    bool options_ended = false;

    while (arguments.length && !out->overflowed) {
        const struct slice argument = take_argument(&arguments);
        const bool dashed = argument.length && argument.at[0] == '-';
        const struct slice name = may_be_value || options_ended ? slice_of("") : option_name(argument);
        const bool listed = dashed && is_listed(keep, without_dashes(leading_name(argument)));
        const size_t separator = name.length && name.length < argument.length && argument.at[name.length] == '=';
        const size_t shown = name.length + separator;

        textbuf_add_char(out, ' ');
        textbuf_add(out, (struct slice){argument.at, shown});
        add_value(slice_after(argument, shown), listed || (value_is_kept && !dashed), out);
        may_be_value = dashed && slice_find(argument, "=") == argument.length;
        value_is_kept = may_be_value && listed;
        options_ended |= slice_is(argument, "--");
    }
}

void secrets_mask_command(struct slice command, struct slice process, const char *keep, struct textbuf *out)
{
    struct slice arguments = find_arguments(command, process);

    if (conf_lists(keep, "", 0)) {
        textbuf_add(out, command);
        return;
    }
    /* The launcher may have put its own first word there, or taken that from a file. */
    if (arguments.length) {
        textbuf_add(out, take_argument(&arguments));
    } else {
        textbuf_add(out, slice_take(&command, " "));
        arguments = command.length ? find_arguments(command, process) : command;
        if (command.length && !arguments.length)
            textbuf_add(out, slice_of(" " SECRET_MASK));
    }
    mask_arguments(arguments, keep, out);
}
