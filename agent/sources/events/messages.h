/*
 * The notes that HotSpot keeps for its crash reports (-XX:+LogEvents, on by default). They are formatted by libc, so
 * a hook there sees each one's arguments, on the thread and at the moment of the event.
 */
#pragma once

/* Installs the hook if a group that is on needs it. It stays, and passes calls straight on while none does. */
void messages_listen(void);
