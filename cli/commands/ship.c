/* ringprof ship: recovers dead JVMs' ring files into the store, and sends the backlog. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/command.h"
#include "cli/common/rings.h"
#include "cli/common/settings.h"
#include "lib/drain/ending.h"
#include "lib/drain/recover.h"
#include "lib/otlp/delivery.h"
#include "lib/util/text.h"

enum {
    ROUNDS_PER_SEARCH = 5, /* a round is a second; searching the store costs more than looking at the ring files */
};

struct ship {
    const struct cli_arguments *args;
    struct conf conf;
    struct recovery recovery;
    struct intern complaints; /* so that a follower makes each once */
    unsigned recovered;
};

static void say_line(void *context, const char *line)
{
    (void)context;
    cli_message("%s", line);
}

static int take_path(const struct cli_arguments *args, const char *option, char path[CONF_PATH_MAX])
{
    const char *value = cli_value(args, option);

    if (value && (!*value || snprintf(path, CONF_PATH_MAX, "%s", value) >= CONF_PATH_MAX))
        return cli_misuse(args->command, "--%s takes a path of 1 to %d bytes", option, CONF_PATH_MAX - 1);
    return CLI_OK;
}

static int load_settings(struct ship *ship)
{
    struct conf *conf = &ship->conf;

    cli_load_settings(conf, NULL, &cli_error_printer);
    ship->recovery.store_dir = conf->store.dir;
    ship->recovery.store_dir_wins = cli_value(ship->args, "store") || conf->store.dir[0];
    if (!ship->recovery.store_dir_wins)
        (void)conf_resolve_store_dir(conf, false, &cli_error_printer);

    const int status = take_path(ship->args, "store", conf->store.dir);

    return status != CLI_OK ? status : take_path(ship->args, "rings", conf->ring.dir);
}

static void complain(struct ship *ship, const char *path, int err, const struct recovered *recovered)
{
    const size_t length = strlen(path);

    if (intern_find(&ship->complaints, path, length))
        return;
    (void)intern_add(&ship->complaints, path, length);
    if (!recovered)
        cli_message("cannot read the folder %s: %s; give the JVMs' ring.dir with --rings", path, strerror(-err));
    else if (recovered->store_dir[0])
        cli_message("cannot recover %s into %s: %s; it is kept, so try again with --store and a writable folder", path,
                    recovered->store_dir, strerror(-err));
    else
        cli_message("cannot recover %s: %s", path, cli_ring_error(err));
}

static void announce(const struct recovered *recovered)
{
    struct buffer line = {0};

    buffer_printf(&line, "Recovered %" PRIu64 " window%s of ", recovered->windows, recovered->windows == 1 ? "" : "s");
    text_append_printable(&line, recovered->service);
    buffer_printf(&line, " (pid %" PRIu32 ", %s) into ", recovered->pid, ending_name(recovered->ending));
    text_append_printable(&line, recovered->store_dir);
    puts(buffer_text(&line));
    buffer_release(&line);
}

/* Return: whether no dead JVM's file is left. */
static bool recover_all(struct ship *ship)
{
    struct intern paths = {0};
    int err = cli_find_rings(ship->args, &ship->conf, &paths);
    /* A follower may start before the folder exists. */
    bool done = !err || (err == -ENOENT && cli_value(ship->args, "follow"));

    if (!done)
        complain(ship, ship->conf.ring.dir, err, NULL);
    for (uint32_t id = 1; id <= paths.count; id++) {
        struct recovered recovered;

        err = recover(&ship->recovery, intern_key(&paths, id), &recovered);
        if (err && err != -EBUSY) {
            complain(ship, intern_key(&paths, id), err, &recovered);
            done = false;
        } else if (!err && recovered.windows) {
            announce(&recovered);
            ship->recovered++;
        }
    }
    intern_release(&paths);
    (void)fflush(stdout);
    return done;
}

static int ship_once(struct ship *ship)
{
    struct delivery_status sent;
    const bool all_recovered = recover_all(ship);
    bool all_sent = delivery_ship(ship->recovery.outbox.delivery);

    delivery_get_status(ship->recovery.outbox.delivery, &sent);
    if (all_recovered && !ship->recovered)
        puts("No ring file to recover.");
    if (conf_sends_any(&ship->conf))
        printf("Windows sent: %" PRIu64 ", refused: %" PRIu64 ", dropped: %" PRIu64 ", still waiting: %" PRIu64 "\n",
               sent.windows_sent, sent.windows_refused, sent.windows_dropped, sent.backlog);
    else
        puts("There is no endpoint, so nothing is sent.");
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        all_sent = all_sent && !sent.signals[signal].windows_refused;
    return all_recovered && all_sent && !sent.windows_dropped ? CLI_OK : CLI_FAILED;
}

/* Returns when asked to stop, which is just when a sidecar's JVM has gone: the caller then makes a last pass. */
static void follow(struct ship *ship)
{
    const struct timespec round = {.tv_sec = 1};
    unsigned rounds = 0;
    sigset_t stop;

    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    (void)sigprocmask(SIG_BLOCK, &stop, NULL);
    do {
        const unsigned before = ship->recovered;

        if (conf_file_changed(&ship->conf)) {
            const struct ship running = *ship;

            if (cli_load_settings(&ship->conf, NULL, &cli_error_printer) == 0 && load_settings(ship) == CLI_OK) {
                conf_keep_servers(&ship->conf, &running.conf);
                delivery_configure(ship->recovery.outbox.delivery, &ship->conf);
            } else {
                *ship = running;
            }
        }
        (void)recover_all(ship);
        if (rounds++ % ROUNDS_PER_SEARCH == 0 || ship->recovered != before)
            (void)delivery_ship(ship->recovery.outbox.delivery);
    } while (sigtimedwait(&stop, NULL, &round) < 0);
    (void)sigprocmask(SIG_UNBLOCK, &stop, NULL);
}

static int run_ship(const struct cli_arguments *args)
{
    struct ship ship = {.args = args};

    cli_adopt_otel_properties(NULL);

    if (cli_value(args, "follow") && cli_value(args, "redirect"))
        return cli_misuse(args->command, "--redirect is for one pass; leave out --follow");

    int status = load_settings(&ship);

    if (status != CLI_OK)
        return status;
    (void)signal(SIGXFSZ, SIG_IGN);
    ship.recovery.outbox = delivery_outbox(delivery_new(&ship.conf, say_line, NULL));
    if (!ship.recovery.outbox.delivery)
        return cli_fail("out of memory");
    if (cli_value(args, "follow"))
        follow(&ship);
    else
        delivery_include_refused(ship.recovery.outbox.delivery, cli_value(args, "redirect") != NULL);
    status = ship_once(&ship);
    delivery_stop(ship.recovery.outbox.delivery, 0);
    intern_release(&ship.complaints);
    return status;
}

const struct cli_command cli_ship = {
    .name = "ship",
    .usage = "[--follow | --redirect] [--rings DIR] [--store DIR]",
    .summary = "Recover dead JVMs' ring files into the store, and send the backlog",
    .details = "Run it as the JVMs' user. It sends only windows that were meant for its own endpoint.\n"
               "Without --follow, it also sends again those that the backend refused.\n"
               "The exit status is 1 if anything could not be recovered or sent.\n",
    .options = {{"follow", 'f', NULL, "Keep at it until SIGTERM, as a sidecar"},
                {"redirect", 0, NULL,
                 "Also send what was meant for any other endpoint or tenant, as after a typing error"},
                {"rings", 0, "DIR", "Where the ring files are (default: ring.dir)"},
                {"store", 0, "DIR", "The store (default: store.dir if set, else each JVM's own)"}},
    .run = run_ship,
};
