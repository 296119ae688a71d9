/* SHA-256, and the chain's hash: the same, or HMAC-SHA-256 under the operator's key. */
#pragma once

#include "base/fault.h"

#include <openssl/types.h>
#include <stddef.h>

enum { DIGEST_DIGITS = 64, DIGEST_KEY_ID_DIGITS = 8 };

/* Algorithms and contexts are fetched once: looking them up costs more than hashing a record. */
struct digest {
    EVP_MD *sha256;
    EVP_MD_CTX *plain;
    EVP_MAC_CTX *keyed;                    /* NULL without a key */
    char key_id[DIGEST_KEY_ID_DIGITS + 1]; /* tells keys apart; "" without one */
};

/* `key_file` may be NULL. digest_close follows whether or not it succeeds. */
MUST_CHECK bool digest_open(struct digest *digest, const char *key_file, struct fault *fault);
void digest_close(struct digest *digest);

/* `hex` takes DIGEST_DIGITS and a NUL. */
MUST_CHECK bool digest_chain(struct digest *digest, const void *bytes, size_t length, char *hex);
MUST_CHECK bool digest_plain(struct digest *digest, const void *bytes, size_t length, char *hex);

/* digest_plain in pieces. No other digest_ call may come between them. */
MUST_CHECK bool digest_begin(struct digest *digest);
MUST_CHECK bool digest_add(struct digest *digest, const void *bytes, size_t length);
MUST_CHECK bool digest_end(struct digest *digest, char *hex);
