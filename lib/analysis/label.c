#include "lib/analysis/label.h"

#include <math.h>
#include <stdio.h>

struct step {
    double size;
    const char *name;
};

struct label label_amount(enum unit unit, double amount)
{
    /* Largest first; each list ends with a size of 1. */
    static const struct step times[] = {{3600e9, " h"}, {60e9, " min"}, {1e9, " s"},
                                        {1e6, " ms"},   {1e3, " us"},   {1, " ns"}};
    static const struct step sizes[] = {
        {0x1p40, " TiB"}, {0x1p30, " GiB"}, {0x1p20, " MiB"}, {0x1p10, " KiB"}, {1, " B"}};
    static const struct step counts[] = {{1e9, " G"}, {1e6, " M"}, {1, ""}};
    static const struct step *const ladders[] = {times, sizes, counts};

    const struct step *step = ladders[unit];
    while (step->size > 1 && fabs(amount) < step->size)
        step++;
    double shown = amount / step->size;
    struct label label;
    snprintf(label.text, sizeof(label.text), "%.*f%s",
             fabs(shown) >= 100 || shown == floor(shown) ? 0 : 1 + (fabs(shown) < 10), shown,
             amount != 0 ? step->name : "");
    return label;
}

struct label label_duration(double ns)
{
    return label_amount(UNIT_NANOSECONDS, ns);
}
