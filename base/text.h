/* UTF-8 text: checking it, counting it, and showing it safely to a person. */
#pragma once

#include "base/buf.h"

#include <stdint.h>

/* The length of the character at `text`, or 0 if the bytes there are not UTF-8. */
size_t text_decode(const char *text, size_t length, uint32_t *code_point);
/* Writes up to four bytes and returns how many: 0 for a surrogate, or past U+10FFFF. */
size_t text_encode(char *out, uint32_t code_point);
/* How many leading bytes are valid UTF-8. */
size_t text_valid_prefix(const char *text, size_t length);
size_t text_count_characters(const char *text, size_t length);
/* How many bytes the first `characters` characters take. */
size_t text_prefix_bytes(const char *text, size_t length, size_t characters);

enum text_layout { TEXT_ONE_LINE, TEXT_KEEP_LINES };
/* Appends `text` with control, bidirectional and invisible characters spelled as <U+202E> and
 * stray bytes as <0xFF>, so that it cannot drive a terminal or mislead a reader. */
void text_put_visible(struct buf *out, const char *text, size_t length, enum text_layout layout);
/* Writes 2 * length lower-case digits and a NUL. */
void text_hex(char *out, const void *bytes, size_t length);
