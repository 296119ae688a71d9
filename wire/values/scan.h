/*
 * Reading the text of a value with a struct wire_reader. Everything is ASCII by hand, because
 * <ctype.h> follows the locale of whichever program loaded the ODBC driver.
 */
#pragma once

#include "wire/codec.h"

static inline bool scan_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool scan_is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline char scan_lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
}

/* -1 for a byte that is no hexadecimal digit. */
static inline int scan_hex_value(char byte)
{
    char lower = scan_lower(byte);

    if (scan_is_digit(byte))
        return byte - '0';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* The next byte, or NUL at the end. */
static inline char scan_peek(const struct wire_reader *text)
{
    return (char)(text->left ? *text->at : '\0');
}

static inline void scan_skip(struct wire_reader *text, size_t length)
{
    text->at += length;
    text->left -= length;
}

static inline void scan_spaces(struct wire_reader *text)
{
    while (scan_is_space(scan_peek(text)))
        scan_skip(text, 1);
}

/* A reader over `value` without the spaces around it. */
static inline struct wire_reader scan_trimmed(struct wire_value value)
{
    struct wire_reader text = {value.data, value.length, false};

    scan_spaces(&text);
    while (text.left && scan_is_space(text.at[text.left - 1]))
        text.left--;
    return text;
}

/* Consumes the lower-case `word` if it comes next, in any case. */
static inline bool scan_take(struct wire_reader *text, const char *word)
{
    size_t length = 0;

    for (; word[length]; length++)
        if (length == text->left || scan_lower(text->at[length]) != word[length])
            return false;
    scan_skip(text, length);
    return true;
}

static inline bool scan_equals(struct wire_value value, const char *word)
{
    struct wire_reader text = scan_trimmed(value);

    return scan_take(&text, word) && text.left == 0;
}

/* Consumes an optional sign; true for a minus. */
static inline bool scan_sign(struct wire_reader *text)
{
    return !scan_take(text, "+") && scan_take(text, "-");
}

/* Consumes a run of digits, which may be empty. */
static inline struct wire_value scan_digits(struct wire_reader *text)
{
    struct wire_value digits = {text->at, 0};

    for (; scan_is_digit(scan_peek(text)); digits.length++)
        scan_skip(text, 1);
    return digits;
}

/* Consumes a run of digits. Fails the reader and yields 0 if there is none, or it passes `most`. */
static inline uint64_t scan_number(struct wire_reader *text, uint64_t most)
{
    struct wire_value digits = scan_digits(text);
    uint64_t number = 0;
    bool valid = digits.length > 0;

    for (size_t i = 0; valid && i < digits.length; i++)
        valid = !__builtin_mul_overflow(number, 10, &number) &&
                !__builtin_add_overflow(number, digits.data[i] - '0', &number) && number <= most;
    text->failed |= !valid;
    return valid ? number : 0;
}
