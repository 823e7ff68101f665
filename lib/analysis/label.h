/* Amounts as people read them. A result lasts to the end of the expression that made it. */
#pragma once

#include "schema/profile_types.h"

struct label {
    char text[64];
};

/* Such as "1.25 s" or "340 MiB". */
struct label label_amount(enum unit unit, double amount);
struct label label_duration(double ns);
