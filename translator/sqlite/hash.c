/* The mask `hash` for SQLite, which has no SHA-256 of its own. */
#include "base/text.h"
#include "translator/sqlite/sqlite.h"

#include <openssl/evp.h>

enum { SHOWN_BYTES = 8 };

static void hash(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    char digits[2 * SHOWN_BYTES + 1];

    (void)count;
    if (sqlite3_value_type(arguments[1]) == SQLITE_NULL)
        return;
    const void *key = sqlite3_value_blob(arguments[0]), *text = sqlite3_value_text(arguments[1]);
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    bool ok = key && text && state && EVP_DigestInit(state, EVP_sha256()) &&
              EVP_DigestUpdate(state, key, (size_t)sqlite3_value_bytes(arguments[0])) &&
              EVP_DigestUpdate(state, text, (size_t)sqlite3_value_bytes(arguments[1])) &&
              EVP_DigestFinal(state, digest, NULL);

    EVP_MD_CTX_free(state);
    if (!ok) {
        sqlite3_result_error_nomem(context);
        return;
    }
    text_hex(digits, digest, SHOWN_BYTES);
    sqlite3_result_text(context, digits, -1, SQLITE_TRANSIENT);
}

void sqlite_add_hash(sqlite3 *database)
{
    sqlite3_create_function(database, "levee_hash", 2,
                            SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY, NULL, hash,
                            NULL, NULL);
}
