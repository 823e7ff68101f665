/* The descriptors that the agent holds for each thread. The application must not run out on our account. */
#pragma once

/*
 * descriptor_keep() - count a descriptor that was just opened. Those kept are a quarter of RLIMIT_NOFILE at most, and
 * none is from its last quarter. Both of these need the thread table locked.
 * Return: `fd`, also if that is a negative errno; or -EMFILE after closing it.
 */
int descriptor_keep(int fd);

/* With -1, it only takes note that one has gone. */
void descriptor_close(int fd);
