/* The trail's hashes, and the key that makes them unforgeable. */
#include "audit/digest.h"

#include "base/text.h"

#include <errno.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

enum { MAX_KEY_BYTES = 4096, DIGEST_BYTES = DIGEST_DIGITS / 2 };

/* `key` has room for one byte more than the limit. Line ends after the key are not part of it. */
static bool read_key(const char *path, unsigned char *key, size_t *length, struct fault *fault)
{
    FILE *file = fopen(path, "re");
    int error = errno;

    if (file) {
        setbuf(file, NULL); /* no copy of the key in a stdio buffer */
        *length = fread(key, 1, MAX_KEY_BYTES + 1, file);
        error = ferror(file) ? errno : 0;
        fclose(file);
    }
    if (error)
        return fault_set(fault, "58030", "cannot read the audit key %s: %s", path, strerror(error));
    if (*length > MAX_KEY_BYTES)
        return fault_set(fault, "58030", "the audit key %s is longer than %d bytes", path,
                         MAX_KEY_BYTES);
    while (*length && (key[*length - 1] == '\n' || key[*length - 1] == '\r'))
        --*length;
    if (*length == 0)
        return fault_set(fault, "58030",
                         "the audit key %s is empty; make one with 'openssl rand -hex 32'", path);
    return true;
}

static bool set_key(struct digest *digest, const unsigned char *key, size_t length)
{
    static const char label[] = "levee audit key id";
    char algorithm[] = "SHA256", hex[DIGEST_DIGITS + 1];
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, algorithm, 0), OSSL_PARAM_END};
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);

    digest->keyed = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    if (!digest->keyed || !EVP_MAC_init(digest->keyed, key, length, parameters) ||
        !digest_chain(digest, label, strlen(label), hex))
        return false;
    memcpy(digest->key_id, hex, DIGEST_KEY_ID_DIGITS);
    return true;
}

bool digest_open(struct digest *digest, const char *key_file, struct fault *fault)
{
    *digest =
        (struct digest){.sha256 = EVP_MD_fetch(NULL, "SHA256", NULL), .plain = EVP_MD_CTX_new()};
    if (!digest->sha256 || !digest->plain)
        return fault_set(fault, "58030", "OpenSSL offers no SHA-256; check its configuration");
    if (!key_file)
        return true;

    unsigned char key[MAX_KEY_BYTES + 1];
    size_t length = 0;
    bool ok = read_key(key_file, key, &length, fault) &&
              (set_key(digest, key, length) ||
               fault_set(fault, "58030", "OpenSSL refuses the audit key %s for HMAC", key_file));
    explicit_bzero(key, sizeof key);
    return ok;
}

void digest_close(struct digest *digest)
{
    EVP_MAC_CTX_free(digest->keyed);
    EVP_MD_CTX_free(digest->plain);
    EVP_MD_free(digest->sha256);
}

bool digest_begin(struct digest *digest)
{
    return EVP_DigestInit_ex2(digest->plain, digest->sha256, NULL);
}

bool digest_add(struct digest *digest, const void *bytes, size_t length)
{
    return EVP_DigestUpdate(digest->plain, bytes, length);
}

bool digest_end(struct digest *digest, char *hex)
{
    unsigned char sum[DIGEST_BYTES];

    if (!EVP_DigestFinal_ex(digest->plain, sum, NULL))
        return false;
    text_hex(hex, sum, sizeof sum);
    return true;
}

bool digest_plain(struct digest *digest, const void *bytes, size_t length, char *hex)
{
    return digest_begin(digest) && digest_add(digest, bytes, length) && digest_end(digest, hex);
}

bool digest_chain(struct digest *digest, const void *bytes, size_t length, char *hex)
{
    unsigned char sum[DIGEST_BYTES];
    size_t size;

    if (!digest->keyed)
        return digest_plain(digest, bytes, length, hex);
    if (!EVP_MAC_init(digest->keyed, NULL, 0, NULL) ||
        !EVP_MAC_update(digest->keyed, bytes, length) ||
        !EVP_MAC_final(digest->keyed, sum, &size, sizeof sum))
        return false;
    text_hex(hex, sum, sizeof sum);
    return true;
}
