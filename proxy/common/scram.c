/* SCRAM-SHA-256 over OpenSSL's primitives. */
#include "proxy/common/scram.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

enum { ITERATIONS = 4096, SALT_BYTES = 16, NONCE_BYTES = 18, KEY_DIGITS = 44 };

static char *base64(const void *bytes, size_t length, struct arena *arena)
{
    char *text = arena_alloc(arena, (length + 2) / 3 * 4 + 1);

    EVP_EncodeBlock((unsigned char *)text, bytes, (int)length);
    return text;
}

static bool decode_key(const char *digits, unsigned char key[SCRAM_KEY_BYTES])
{
    unsigned char padded[SCRAM_KEY_BYTES + 1];

    if (strlen(digits) != KEY_DIGITS ||
        EVP_DecodeBlock(padded, (const unsigned char *)digits, KEY_DIGITS) != sizeof padded)
        return false;
    memcpy(key, padded, SCRAM_KEY_BYTES);
    return true;
}

static bool sign(const unsigned char key[SCRAM_KEY_BYTES], const char *text,
                 unsigned char signature[SCRAM_KEY_BYTES])
{
    return HMAC(EVP_sha256(), key, SCRAM_KEY_BYTES, (const unsigned char *)text, strlen(text),
                signature, NULL) != NULL;
}

char *scram_make_verifier(const char *password, struct arena *arena)
{
    unsigned char salt[SALT_BYTES], salted[SCRAM_KEY_BYTES], client_key[SCRAM_KEY_BYTES];
    struct scram_verifier made;
    bool ok = RAND_bytes(salt, sizeof salt) == 1 &&
              PKCS5_PBKDF2_HMAC(password, -1, salt, sizeof salt, ITERATIONS, EVP_sha256(),
                                sizeof salted, salted) == 1 &&
              sign(salted, "Client Key", client_key) &&
              sign(salted, "Server Key", made.server_key) &&
              SHA256(client_key, sizeof client_key, made.stored_key);

    OPENSSL_cleanse(salted, sizeof salted);
    OPENSSL_cleanse(client_key, sizeof client_key);
    return !ok ? NULL
               : arena_printf(arena, "SCRAM-SHA-256$%d:%s$%s:%s", ITERATIONS,
                              base64(salt, sizeof salt, arena),
                              base64(made.stored_key, SCRAM_KEY_BYTES, arena),
                              base64(made.server_key, SCRAM_KEY_BYTES, arena));
}

bool scram_parse_verifier(const char *text, struct scram_verifier *verifier)
{
    char iterations[9], stored[KEY_DIGITS + 1], server[KEY_DIGITS + 2];

    if (sscanf(text, "SCRAM-SHA-256$%8[0-9]:%127[A-Za-z0-9+/=]$%44[^:]:%45s", iterations,
               verifier->salt, stored, server) != 4)
        return false;
    verifier->iterations = (unsigned)strtoul(iterations, NULL, 10);
    return verifier->iterations && decode_key(stored, verifier->stored_key) &&
           decode_key(server, verifier->server_key);
}

struct scram_verifier scram_decoy(const unsigned char secret[SCRAM_KEY_BYTES], const char *user)
{
    struct scram_verifier decoy = {.iterations = ITERATIONS};
    unsigned char salt[SCRAM_KEY_BYTES] = {0};

    sign(secret, user, salt);
    EVP_EncodeBlock((unsigned char *)decoy.salt, salt, SALT_BYTES);
    return decoy;
}

bool scram_offer_binding(struct scram *scram, X509 *certificate)
{
    int nid = NID_undef;

    /* RFC 5929: the signature's own hash, but never a weaker one than SHA-256. */
    X509_get_signature_info(certificate, &nid, NULL, NULL, NULL);
    const EVP_MD *hash =
        nid == NID_md5 || nid == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(nid);
    return hash && X509_digest(certificate, hash, scram->certificate_hash,
                               &scram->certificate_hash_length) == 1;
}

/* The header that `client_first` must start with, or NULL. */
static const char *binding_header(const struct scram *scram, const char *mechanism,
                                  const char *client_first)
{
    bool offered = scram->certificate_hash_length != 0;

    if (strcmp(mechanism, "SCRAM-SHA-256-PLUS") == 0)
        return offered ? "p=tls-server-end-point,," : NULL;
    if (strcmp(mechanism, "SCRAM-SHA-256") != 0)
        return NULL;
    /* "y" says that the client saw no offer, so someone has removed ours. */
    return *client_first == 'y' && !offered ? "y,," : "n,,";
}

const char *scram_challenge(struct scram *scram, const char *mechanism, const char *client_first)
{
    const char *header = binding_header(scram, mechanism, client_first);
    unsigned char random[NONCE_BYTES], binding[64 + EVP_MAX_MD_SIZE];

    if (!header || strncmp(client_first, header, strlen(header)) != 0)
        return NULL;

    const char *bare = client_first + strlen(header);
    const char *attribute = strncmp(bare, "n=", 2) == 0 ? strchr(bare, ',') : NULL;
    if (!attribute || strncmp(attribute, ",r=", 3) != 0 || RAND_bytes(random, sizeof random) != 1)
        return NULL;

    const char *nonce = arena_printf(scram->arena, "%.*s%s", (int)strcspn(attribute + 3, ","),
                                     attribute + 3, base64(random, sizeof random, scram->arena));
    const char *challenge = arena_printf(scram->arena, "r=%s,s=%s,i=%u", nonce,
                                         scram->verifier->salt, scram->verifier->iterations);
    unsigned char *end = mempcpy(binding, header, strlen(header));
    if (*header == 'p')
        end = mempcpy(end, scram->certificate_hash, scram->certificate_hash_length);
    scram->expected_final = arena_printf(
        scram->arena, "c=%s,r=%s", base64(binding, (size_t)(end - binding), scram->arena), nonce);
    scram->transcript =
        arena_printf(scram->arena, "%s,%s,%s", bare, challenge, scram->expected_final);
    return challenge;
}

const char *scram_verify(struct scram *scram, const char *client_final)
{
    unsigned char key[SCRAM_KEY_BYTES], signature[SCRAM_KEY_BYTES], stored[SCRAM_KEY_BYTES];
    size_t length = strlen(scram->expected_final);

    if (strncmp(client_final, scram->expected_final, length) != 0 ||
        strncmp(client_final + length, ",p=", 3) != 0 ||
        !decode_key(client_final + length + 3, key) ||
        !sign(scram->verifier->stored_key, scram->transcript, signature))
        return NULL;
    for (size_t i = 0; i < sizeof key; i++)
        key[i] ^= signature[i];
    if (!SHA256(key, sizeof key, stored) ||
        CRYPTO_memcmp(stored, scram->verifier->stored_key, sizeof stored) != 0 ||
        !sign(scram->verifier->server_key, scram->transcript, signature))
        return NULL;
    return arena_printf(scram->arena, "v=%s", base64(signature, sizeof signature, scram->arena));
}
