#include "agent/main/standby.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/notes.h"
#include "agent/jvm/jvmti.h"
#include "conf/table.h"

enum {
    OWN_OPTIONS_MAX = 1024,
    LIVE_TRIES = 1000,
    LIVE_PAUSE_US = 10000,
};

bool standby_is_asked(const char *options)
{
    return options && strncmp(options, RING_STANDBY_OPTION, strlen(RING_STANDBY_OPTION)) == 0;
}

/* The JVM's OTEL_* variables were meant for others: nobody has asked that its profiles go there. */
static void add_silence(struct textbuf *out)
{
    textbuf_format(out, "enabled=false");
    for (size_t i = 0; i < conf_setting_count; i++)
        if (conf_settings[i].kind == CONF_URL)
            textbuf_format(out, ",%s=", conf_settings[i].key);
}

char *standby_begin(const char *options, const char *earlier)
{
    const size_t size = strlen(options) + (earlier ? strlen(earlier) : 0) + OWN_OPTIONS_MAX;
    char *all = malloc(size);

    notes_collect(true);
    if (!all)
        return NULL;

    struct textbuf out = textbuf_in(all, size);

    if (earlier)
        textbuf_format(&out, "%s", earlier);
    else
        add_silence(&out);
    textbuf_format(&out, ",min.uptime=0%s", options + strcspn(options, ","));
    return all;
}

static bool is_live(void)
{
    jvmtiEnv *jvmti = jvmti_open(NULL, NULL);
    jvmtiPhase phase = JVMTI_PHASE_PRIMORDIAL;

    if (jvmti) {
        (void)(*jvmti)->GetPhase(jvmti, &phase);
        (void)(*jvmti)->DisposeEnvironment(jvmti);
    }
    return phase == JVMTI_PHASE_LIVE;
}

void standby_await_jvm(void)
{
    for (int try = 0; try < LIVE_TRIES && !is_live(); try++)
        (void)usleep(LIVE_PAUSE_US);
}

void standby_reply(const char *options)
{
    const char *start = options + strlen(RING_STANDBY_OPTION);
    char *path = strndup(start, strcspn(start, ","));
    const int fd = path ? open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
    char lines[RING_REQUEST_SIZE];

    notes_take(lines);
    notes_collect(false);
    if (fd >= 0) {
        (void)!write(fd, lines, strlen(lines));
        close(fd);
    }
    free(path);
}
