/* Turning a library's .eh_frame into an unwind table. */
#ifndef EXPORTER_NATIVE_RULES_H
#define EXPORTER_NATIVE_RULES_H

#include "exporter/native/binary.h"

/*
 * rules_derive() - append the library's whole table to `out`. Code without unwind data simply has no rules.
 * libunwind trusts that data, and damage in it can end the process: the exporter goes through derivation.h.
 * Return: 0 or a negative errno.
 */
int rules_derive(const struct binary *library, struct buffer *out);

#endif
