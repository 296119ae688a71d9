/* The server's side of SCRAM-SHA-256 (RFC 5802 and 7677), with PostgreSQL's form of verifier. */
#pragma once

#include "base/arena.h"

#include <openssl/sha.h>
#include <openssl/x509.h>
#include <stdbool.h>

enum { SCRAM_KEY_BYTES = SHA256_DIGEST_LENGTH };

struct scram_verifier {
    unsigned iterations;
    char salt[128]; /* in base64 */
    unsigned char stored_key[SCRAM_KEY_BYTES], server_key[SCRAM_KEY_BYTES];
};

/* "SCRAM-SHA-256$iterations:salt$stored key:server key", with a new salt. NULL on failure. */
char *scram_make_verifier(const char *password, struct arena *arena);
MUST_CHECK bool scram_parse_verifier(const char *text, struct scram_verifier *verifier);
/* One that looks the same each time for `user`, and that no password fits. */
struct scram_verifier scram_decoy(const unsigned char secret[SCRAM_KEY_BYTES], const char *user);

/* One exchange. Set the first two members; the strings below live in `arena`. */
struct scram {
    const struct scram_verifier *verifier;
    struct arena *arena;
    unsigned char certificate_hash[EVP_MAX_MD_SIZE];
    unsigned certificate_hash_length;
    const char *expected_final; /* the client's last message, up to its proof */
    const char *transcript;
};

/* Whether the exchange can be bound to the server's certificate (tls-server-end-point). */
bool scram_offer_binding(struct scram *scram, X509 *certificate);
/* Each takes the client's message and returns the server's, or NULL to refuse. */
const char *scram_challenge(struct scram *scram, const char *mechanism, const char *client_first);
const char *scram_verify(struct scram *scram, const char *client_final);
