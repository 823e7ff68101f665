#include <string.h>

#include "conf/loader.h"

static bool differs(const struct conf *a, const struct conf *b, const struct conf_setting *setting)
{
    const void *first = conf_value(a, setting);
    const void *second = conf_value(b, setting);
    size_t row = conf_row(setting);

    /* A default that was filled in after loading, such as the service's name, is still the default. */
    if (setting->kind == CONF_SECRET ||
        (a->origins[row].level == CONF_LEVEL_DEFAULT && b->origins[row].level == CONF_LEVEL_DEFAULT))
        return false;
    if (setting->kind >= CONF_TEXT)
        return strcmp(first, second) != 0;
    /* A throttle has padding. */
    if (setting->kind == CONF_PERIOD_OR_RATE || setting->kind == CONF_BYTES_OR_RATE ||
        setting->kind == CONF_COUNT_OR_RATE) {
        const struct conf_throttle *one = first;
        const struct conf_throttle *other = second;

        return one->kind != other->kind || one->value != other->value;
    }
    return memcmp(first, second, setting->size) != 0;
}

unsigned conf_compare(const struct conf *running, const struct conf *fresh,
                      void (*changed)(void *context, const char *key, bool needs_restart), void *context)
{
    unsigned count = 0;

    for (const struct conf_setting *setting = conf_settings; setting < conf_settings + conf_setting_count; setting++) {
        if (!differs(running, fresh, setting))
            continue;
        count++;
        if (changed)
            changed(context, setting->key, setting->needs_restart);
    }
    return count;
}

void conf_keep_fixed(struct conf *fresh, const struct conf *running)
{
    for (size_t i = 0; i < conf_setting_count; i++) {
        const struct conf_setting *setting = &conf_settings[i];

        if (setting->needs_restart) {
            memcpy(conf_field(fresh, setting), conf_value(running, setting), setting->size);
            fresh->origins[i] = running->origins[i];
        }
    }
    conf_keep_servers(fresh, running);
}

void conf_keep_servers(struct conf *fresh, const struct conf *running)
{
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        if (running->otlp.first_servers[signal] && running->otlp.first_servers[signal] != CONF_SERVER_INVALID)
            fresh->otlp.first_servers[signal] = running->otlp.first_servers[signal];
}
