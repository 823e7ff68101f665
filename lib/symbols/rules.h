/* Turning a library's .eh_frame into an unwind table. */
#pragma once

#include "lib/symbols/binary.h"

/*
 * rules_derive() - append the library's whole table to `out`. Code without unwind data simply has no rules.
 * libunwind trusts that data, and damage in it can end the process: the exporter goes through derivation.h.
 * Return: 0 or a negative errno.
 */
int rules_derive(const struct binary *library, struct buffer *out);
