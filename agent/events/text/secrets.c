#include "agent/events/text/secrets.h"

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

static struct span leading_name(struct span text)
{
    size_t length = 0;

    while (length < text.length && is_in_name(text.at[length]))
        length++;
    return (struct span){text.at, length};
}

static bool is_listed(const char *keep, struct span name)
{
    return conf_lists(keep, name.at, name.length);
}

static void add_value(struct span value, bool kept, struct phrase *out)
{
    phrase_add(out, kept || !value.length ? value : span_of(SECRET_MASK));
}

/* Adds the name that `text` starts with, its separator, and the value. */
static void add_named(struct span text, bool kept, struct phrase *out)
{
    size_t shown = leading_name(text).length;

    shown += shown < text.length && (text.at[shown] == '=' || text.at[shown] == ':');
    phrase_add(out, (struct span){text.at, shown});
    add_value(span_after(text, shown), kept, out);
}

static bool move_prefix(struct span *text, const char *prefix, struct phrase *out)
{
    const char *start = text->at;

    if (!span_take_prefix(text, prefix))
        return false;
    phrase_add(out, (struct span){start, strlen(prefix)});
    return true;
}

static bool flag_is_kept(struct span name, const char *keep)
{
    return span_word_index(name, harmless_flags) >= 0 || is_listed(keep, name);
}

void secrets_mask_flag(struct span name, struct span value, const char *keep, struct phrase *out)
{
    add_value(value, flag_is_kept(name, keep), out);
}

void secrets_mask_agent(struct span path, struct span options, const char *keep, struct phrase *out)
{
    const char *slash = memrchr(path.at, '/', path.length);

    add_value(options, is_listed(keep, slash ? span_after(path, (size_t)(slash + 1 - path.at)) : path), out);
}

static struct span without_dashes(struct span name)
{
    while (span_take_prefix(&name, "-"))
        continue;
    return name;
}

void secrets_mask_option(struct span option, const char *keep, bool (*is_number)(struct span flag), struct phrase *out)
{
    if (move_prefix(&option, "-javaagent:", out) || move_prefix(&option, "-agentpath:", out) ||
        move_prefix(&option, "-agentlib:", out)) {
        const struct span path = {option.at, span_find(option, "=")};

        phrase_add(out, path);
        option = span_after(option, path.length);
        (void)move_prefix(&option, "=", out);
        secrets_mask_agent(path, option, keep, out);
    } else if (move_prefix(&option, "-XX:", out) || !option.length || option.at[0] != '-') {
        (void)move_prefix(&option, "+", out);
        add_named(option, is_number(leading_name(option)) || flag_is_kept(leading_name(option), keep), out);
    } else if (option.length > 1 && option.at[1] == 'D') {
        (void)move_prefix(&option, "-D", out);
        add_named(option, is_listed(keep, leading_name(option)), out);
    } else {
        const struct span name = leading_name(option);

        add_named(option, span_word_index(name, harmless_options) >= 0 || is_listed(keep, without_dashes(name)), out);
    }
}

/* The last arguments of the process, each ended by a NUL, if they are those that `joined` was made of. Else empty. */
static struct span find_arguments(struct span joined, struct span process)
{
    if (process.length < joined.length + 2 || process.at[process.length - 1])
        return span_of("");

    const struct span found = span_after(process, process.length - joined.length - 1);

    for (size_t i = 0; i < joined.length; i++)
        if (joined.at[i] != (found.at[i] ? found.at[i] : ' '))
            return span_of("");
    return found.at[-1] ? span_of("") : found;
}

static struct span take_argument(struct span *arguments)
{
    const struct span argument = span_of(arguments->at);

    *arguments = span_after(*arguments, argument.length + 1);
    return argument;
}

/* How much of an argument is surely an option's name. After one dash a value may follow the letter, as in -pWORD. */
static struct span option_name(struct span argument)
{
    struct span name = leading_name(argument);
    const size_t dashes = name.length - without_dashes(name).length;

    if (dashes < 1 || dashes > 2 || name.length == dashes || !ascii_is_letter(name.at[dashes]))
        return span_of("");
    if (dashes == 1 && (name.at[1] != 'D' || span_find(argument, "=") != name.length || name.length == argument.length))
        name.length = 2;
    return name;
}

static void mask_arguments(struct span arguments, const char *keep, struct phrase *out)
{
    bool may_be_value = false; /* of the option before it, even if it starts with a dash */
    bool value_is_kept = false;
    bool options_ended = false;

    while (arguments.length && !out->overflowed) {
        const struct span argument = take_argument(&arguments);
        const bool dashed = argument.length && argument.at[0] == '-';
        const struct span name = may_be_value || options_ended ? span_of("") : option_name(argument);
        const bool listed = dashed && is_listed(keep, without_dashes(leading_name(argument)));
        const size_t separator = name.length && name.length < argument.length && argument.at[name.length] == '=';
        const size_t shown = name.length + separator;

        phrase_add_char(out, ' ');
        phrase_add(out, (struct span){argument.at, shown});
        add_value(span_after(argument, shown), listed || (value_is_kept && !dashed), out);
        may_be_value = dashed && span_find(argument, "=") == argument.length;
        value_is_kept = may_be_value && listed;
        options_ended |= span_is(argument, "--");
    }
}

void secrets_mask_command(struct span command, struct span process, const char *keep, struct phrase *out)
{
    struct span arguments = find_arguments(command, process);

    if (conf_lists(keep, "", 0)) {
        phrase_add(out, command);
        return;
    }
    /* The launcher may have put its own first word there, or taken that from a file. */
    if (arguments.length) {
        phrase_add(out, take_argument(&arguments));
    } else {
        phrase_add(out, span_take(&command, " "));
        arguments = command.length ? find_arguments(command, process) : command;
        if (command.length && !arguments.length)
            phrase_add(out, span_of(" " SECRET_MASK));
    }
    mask_arguments(arguments, keep, out);
}
