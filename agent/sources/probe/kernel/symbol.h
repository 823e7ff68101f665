/* Finding a probe's symbol among the loaded libraries. The exporter reads their symbol tables, so it takes a while. */
#pragma once

#include "agent/walk/native/loader.h"
#include "conf/probe.h"
#include "ring/probes.h"

/* It starts as zeros. */
struct symbol_search {
    uint32_t ticket;         /* of the question that is out, or 0 */
    uint32_t asked, cleared; /* how many of the loader's first libraries: are in a question; lack the symbol */
    uint64_t asked_digest, cleared_digest;
    bool met_library; /* one that the probe names */

    uint64_t address; /* these two once it is found */
    struct loaded_library library;
};

/*
 * symbol_search() - take the next step. For one thread at a time, on which guarded reads work.
 * Return: ACTIVE once it is found; ARMING while a question is out, whose answer rings the agent's bell; WAITING, when
 *         it is cheap to ask again; or REFUSED. The last two add to `why`.
 */
enum ring_probe_state symbol_search(struct symbol_search *search, const struct conf_probe *spec, struct textbuf *why);

/* Waits for the exporter's answer, until `deadline` at most. */
void symbol_await_answer(uint64_t deadline);

/* Changes when a library is loaded or unloaded. Context: any where guarded reads work. */
uint64_t symbol_libraries_digest(void);

/* The last part of a library's path. */
struct slice symbol_library_name(const struct loaded_library *library);
