/* The file of settings: "key = value" lines and "[section]" headings. */
#include <string.h>

#include "conf/loader.h"

enum {
    KEY_MAX = 128,
};

/* In free text a comment starts only after a blank, so that "a#b" and "a;b" stay whole. */
static struct slice strip_comment(struct slice text, bool is_free_text)
{
    for (size_t i = 0; i < text.length; i++) {
        bool after_blank = i > 0 && (text.at[i - 1] == ' ' || text.at[i - 1] == '\t');

        if ((text.at[i] == '#' || text.at[i] == ';') && (after_blank || !is_free_text)) {
            text.length = i;
            break;
        }
    }
    return slice_trim(text);
}

static void read_heading(struct conf_loader *loader, struct slice line, char section[KEY_MAX])
{
    struct textbuf name = textbuf_in(section, KEY_MAX);

    line = strip_comment(line, false);
    if (slice_find(line, "]") != line.length - 1)
        conf_error(loader, "the heading does not end with its ]; write it alone on a line, as [cpu]");
    line = slice_after(line, 1);
    textbuf_add(&name, slice_unquote(slice_take(&line, "]")));
    if (name.length > 0)
        textbuf_add_char(&name, '.');
}

static void read_value(struct conf_loader *loader, const struct conf_setting *setting, struct slice text)
{
    struct slice rest = slice_trim(text);
    struct slice quoted;

    if (slice_take_quoted(&rest, &quoted)) {
        if (strip_comment(rest, false).length == 0)
            conf_assign(loader, setting, quoted);
        else
            conf_error(loader, "%s is ignored: text follows its closing quote; quote the whole value", setting->key);
    } else if (rest.length > 0 && slice_find(rest, "\"'") == 0) {
        conf_error(loader, "%s is ignored: its quote is not closed; close it on the same line", setting->key);
    } else {
        conf_assign(loader, setting, strip_comment(text, setting->kind >= CONF_TEXT));
    }
}

static void read_line(struct conf_loader *loader, struct slice line, void *context)
{
    char *section = context;
    char buffer[KEY_MAX];
    struct textbuf full_key = textbuf_in(buffer, sizeof(buffer));

    loader->origin.detail = loader->line;
    if (line.at[0] == '[') {
        read_heading(loader, line, section);
        return;
    }

    size_t separator = slice_find(line, "=:");
    struct slice key = slice_unquote((struct slice){line.at, separator});
    if (separator == line.length || line.at[separator] != '=' || key.length == 0) {
        const struct conf_setting *nearest = conf_nearest(slice_take(&key, " \t"));

        conf_error(loader, "the line is ignored: it is not \"key = value\"; write it as %s = ..., or start it with #",
                   nearest->key);
        loader->after_secret |= nearest->kind == CONF_SECRET;
        return;
    }

    textbuf_add(&full_key, slice_of(section));
    textbuf_add(&full_key, key);
    const struct conf_setting *setting = conf_find(slice_of(buffer));
    if (setting) {
        loader->after_secret = setting->kind == CONF_SECRET;
        read_value(loader, setting, slice_after(line, separator + 1));
    } else if ((setting = conf_find(key))) {
        conf_error(loader, "unknown setting \"%s\"; for %s, move the line above the first [section]", buffer,
                   setting->key);
        loader->after_secret = setting->kind == CONF_SECRET;
    } else {
        conf_error_unknown(loader, slice_of(buffer));
    }
}

void conf_read_file(struct conf_loader *loader, const char *path, bool may_be_missing)
{
    char section[KEY_MAX] = "";

    loader->origin.level = CONF_LEVEL_FILE;
    conf_visit_lines(loader, path, may_be_missing, read_line, section);
    loader->after_secret = false;
}
