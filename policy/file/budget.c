/* A budget has no default to fall back to, so any fault in it makes the rule malformed. */
#include "policy/file/budget.h"

#include <math.h>

#define EXAMPLE "{\"rows\": 10000, \"bytes\": 50000000, \"seconds\": 3600}"

enum { MAX_WINDOW_SECONDS = 366 * 86400 };

/* 0 if the key is absent. */
static uint64_t read_amount(struct reading *reading, const cJSON *budget, const char *key,
                            enum quantity quantity, double most)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(budget, key);

    if (!item)
        return 0;
    double value = reading_number(item, quantity);
    if (value >= 1 && value <= most && value == floor(value))
        return (uint64_t)value;
    reading_note(reading, POLICY_MALFORMED, item, "budget.%s takes a whole number from 1 to %.0f",
                 key, most);
    return 1;
}

void budget_read(struct reading *reading, const cJSON *item)
{
    static const char *const keys[] = {"rows", "bytes", "seconds", NULL};
    struct policy_budget *budget = &reading->rule->budget;

    if (!reading_has_only_keys(reading, item, keys, EXAMPLE))
        return;
    budget->rows = read_amount(reading, item, "rows", QUANTITY_COUNT, MAX_COUNT);
    budget->bytes = read_amount(reading, item, "bytes", QUANTITY_BYTES, MAX_COUNT);
    budget->window_ms =
        (int64_t)read_amount(reading, item, "seconds", QUANTITY_SECONDS, MAX_WINDOW_SECONDS) * 1000;
    if (!budget->window_ms || !(budget->rows || budget->bytes))
        reading_note(reading, POLICY_MALFORMED, item,
                     "budget needs seconds, and rows or bytes, as in " EXAMPLE);
}
