/* Uses each library once. No result matters: what fails here fails again, aloud, for a client. */
#include "proxy/gateway/session/warm_up.h"

#include "policy/statement.h"
#include "translator/preload.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>

/* A password login to the database needs both. */
static void warm_up_openssl(void)
{
    unsigned char key[16] = {0}, digest[EVP_MAX_MD_SIZE];

    if (RAND_bytes(key, sizeof key) == 1)
        HMAC(EVP_sha256(), key, sizeof key, key, sizeof key, digest, NULL);
}

void warm_up(const struct policy *policy, const char *alias)
{
    static const char sql[] = "SELECT a, count(*) FROM t WHERE b = 1 AND c < 'd' GROUP BY a";
    struct arena arena = {0};
    const struct policy_rule *rule = policy_find_rule(policy, alias, &arena);

    warm_up_openssl();
    statement_analyse(DIALECT_POSTGRES, sql, sizeof sql - 1, &arena);
    if (rule && rule->host_dsn)
        preload_driver(rule->host_dsn, &arena);
    arena_free(&arena);
}
