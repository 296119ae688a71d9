/* Reads a number with its separators and its unit, in any locale. */
#include "base/quantity.h"

#include "base/macros.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { GROUP = 3, MOST_BYTES = 64 };

static const struct {
    enum quantity quantity;
    const char *words;
    double factor;
} units[] = {
    {QUANTITY_COUNT, " k ", 1e3},
    {QUANTITY_COUNT, " m ", 1e6},
    {QUANTITY_SECONDS, " ms ", 1e-3},
    {QUANTITY_SECONDS, " s sec secs second seconds ", 1},
    {QUANTITY_SECONDS, " m min mins minute minutes ", 60},
    {QUANTITY_SECONDS, " h hr hour hours ", 3600},
    {QUANTITY_SECONDS, " d day days ", 86400},
    {QUANTITY_BYTES, " b bytes ", 1},
    {QUANTITY_BYTES, " k kb ", 1e3},
    {QUANTITY_BYTES, " m mb ", 1e6},
    {QUANTITY_BYTES, " g gb ", 1e9},
    {QUANTITY_BYTES, " ki kib ", 1 << 10},
    {QUANTITY_BYTES, " mi mib ", 1 << 20},
    {QUANTITY_BYTES, " gi gib ", 1 << 30},
};

/* 0 unless `text` is one of the quantity's units, or blank. */
static double unit_factor(const char *text, enum quantity quantity)
{
    char word[MOST_BYTES];

    text += strspn(text, " ");
    size_t length = strcspn(text, " ");

    if (!length)
        return 1;
    if (text[length + strspn(text + length, " ")])
        return 0;
    snprintf(word, sizeof word, " %.*s ", (int)length, text);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].quantity == quantity && strcasestr(units[i].words, word))
            return units[i].factor;
    return 0;
}

static bool starts_group(const char *at, char separator)
{
    return *at == separator && strspn(at + 1, DIGITS) == GROUP;
}

/* Copies the digits without the separators between thousands. NULL if one mark could as well be
 * the decimal one: only a whole number's comma is taken for certain. */
static const char *take_whole(const char *at, enum quantity quantity, char **digits)
{
    size_t length = strspn(at, DIGITS), groups = 0;
    bool may_group = length >= 1 && length <= GROUP && *at != '0';
    char separator = at[length];

    *digits = mempcpy(*digits, at, length);
    at += length;
    if (!may_group || !separator || !strchr(",._' ", separator))
        return at;
    for (; starts_group(at, separator); at += 1 + GROUP, groups++)
        *digits = mempcpy(*digits, at + 1, GROUP);
    bool is_whole = quantity != QUANTITY_SECONDS && !*at;
    bool could_be_decimal = separator == '.' || (separator == ',' && !is_whole);

    return groups == 1 && could_be_decimal ? NULL : at;
}

double quantity_read(const char *text, enum quantity quantity)
{
    char number[2 * MOST_BYTES], *end = number;
    size_t decimals = 0;
    long exponent = 0;

    if (strlen(text) >= MOST_BYTES / 2)
        return 0;
    text += strspn(text, " ");
    const char *at = take_whole(text + (*text == '+'), quantity, &end);

    if (!at)
        return 0;
    if (*at == '.' || *at == ',') {
        decimals = strspn(++at, DIGITS);
        end = mempcpy(end, at, decimals);
        at += decimals;
    }
    if ((*at == 'e' || *at == 'E') && at[1]) {
        char *after;

        exponent = strtol(at + 1, &after, 10);
        at = after;
    }
    if (exponent < -MOST_BYTES || exponent > MOST_BYTES)
        return 0;
    /* Without a decimal point, whose character strtod takes from the locale. */
    snprintf(end, MOST_BYTES, "e%ld", exponent - (long)decimals);
    double value = strtod(number, NULL) * unit_factor(at, quantity);

    /* 1.1 times 1000 is not quite 1100 in binary, and 0.1 MiB is no whole number of bytes. */
    return *at && quantity != QUANTITY_SECONDS && value >= 1000 ? round(value) : value;
}
