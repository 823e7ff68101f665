/* The file of settings: "key = value" lines and "[section]" headings. */
#include <string.h>

#include "conf/loader.h"

enum {
    KEY_MAX = 128,
};

/* In free text a comment starts only after a blank, so that "a#b" and "a;b" stay whole. */
static struct span strip_comment(struct span text, bool is_free_text)
{
    for (size_t i = 0; i < text.length; i++) {
        bool after_blank = i > 0 && (text.at[i - 1] == ' ' || text.at[i - 1] == '\t');

        if ((text.at[i] == '#' || text.at[i] == ';') && (after_blank || !is_free_text)) {
            text.length = i;
            break;
        }
    }
    return span_trim(text);
}

static void read_heading(struct conf_loader *loader, struct span line, char section[KEY_MAX])
{
    struct phrase name = phrase_in(section, KEY_MAX);

    line = strip_comment(line, false);
    if (span_find(line, "]") != line.length - 1)
        conf_fault(loader, "the heading does not end with its ]; write it alone on a line, as [cpu]");
    line = span_after(line, 1);
    phrase_add(&name, span_unquote(span_take(&line, "]")));
    if (name.length > 0)
        phrase_add_char(&name, '.');
}

static void read_value(struct conf_loader *loader, const struct conf_setting *setting, struct span text)
{
    struct span rest = span_trim(text);
    struct span quoted;

    if (span_take_quoted(&rest, &quoted)) {
        if (strip_comment(rest, false).length == 0)
            conf_assign(loader, setting, quoted);
        else
            conf_fault(loader, "%s is ignored: text follows its closing quote; quote the whole value", setting->key);
    } else if (rest.length > 0 && span_find(rest, "\"'") == 0) {
        conf_fault(loader, "%s is ignored: its quote is not closed; close it on the same line", setting->key);
    } else {
        conf_assign(loader, setting, strip_comment(text, setting->kind >= CONF_TEXT));
    }
}

static void read_line(struct conf_loader *loader, struct span line, void *context)
{
    char *section = context;
    char buffer[KEY_MAX];
    struct phrase full_key = phrase_in(buffer, sizeof(buffer));

    loader->origin.detail = loader->line;
    if (line.at[0] == '[') {
        read_heading(loader, line, section);
        return;
    }

    size_t separator = span_find(line, "=:");
    struct span key = span_unquote((struct span){line.at, separator});
    if (separator == line.length || line.at[separator] != '=' || key.length == 0) {
        const struct conf_setting *nearest = conf_nearest(span_take(&key, " \t"));

        conf_fault(loader, "the line is ignored: it is not \"key = value\"; write it as %s = ..., or start it with #",
                   nearest->key);
        loader->after_secret |= nearest->kind == CONF_SECRET;
        return;
    }

    phrase_add(&full_key, span_of(section));
    phrase_add(&full_key, key);
    const struct conf_setting *setting = conf_find(span_of(buffer));
    if (setting) {
        loader->after_secret = setting->kind == CONF_SECRET;
        read_value(loader, setting, span_after(line, separator + 1));
    } else if ((setting = conf_find(key))) {
        conf_fault(loader, "unknown setting \"%s\"; for %s, move the line above the first [section]", buffer,
                   setting->key);
        loader->after_secret = setting->kind == CONF_SECRET;
    } else {
        conf_fault_unknown(loader, span_of(buffer));
    }
}

void conf_read_file(struct conf_loader *loader, const char *path, bool may_be_missing)
{
    char section[KEY_MAX] = "";

    loader->origin.source = CONF_SOURCE_FILE;
    conf_visit_lines(loader, path, may_be_missing, read_line, section);
    loader->after_secret = false;
}
