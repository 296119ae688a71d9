/* Loads the server's certificate and the list of clients. */
#include "proxy/gateway/security.h"

#include "base/memory.h"
#include "proxy/common/paths.h"

#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

static const char config_error[] = "F0000";

static bool refuse_file(struct fault *fault, const char *flag, const char *path)
{
    unsigned long error = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);

    return fault_set(fault, config_error, "cannot use %s %s: %s", flag, path,
                     reason ? reason : "not a PEM file");
}

static bool load_tls(struct security *security, const struct security_options *options,
                     struct fault *fault)
{
    SSL_CTX *tls = security->tls = SSL_CTX_new(TLS_server_method());

    if (!tls)
        return fault_set(fault, config_error, "OpenSSL cannot make a TLS context");
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    /* Each session is a process of its own, so there is nothing to resume. */
    SSL_CTX_set_options(tls, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls, 0);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE);
    /* An encrypted key fails, rather than prompting on a terminal that may not be there. */
    SSL_CTX_set_default_passwd_cb_userdata(tls, "");
    if (SSL_CTX_use_certificate_chain_file(tls, options->tls_cert) != 1)
        return refuse_file(fault, "--tls-cert", options->tls_cert);
    if (SSL_CTX_use_PrivateKey_file(tls, options->tls_key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(tls) != 1)
        return refuse_file(fault, "--tls-key", options->tls_key);
    if (!options->tls_client_ca)
        return true;
    if (SSL_CTX_load_verify_file(tls, options->tls_client_ca) != 1)
        return refuse_file(fault, "--tls-client-ca", options->tls_client_ca);
    SSL_CTX_set_client_CA_list(tls, SSL_load_client_CA_file(options->tls_client_ca));
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
    return true;
}

bool security_offer_clients(struct security *security, const struct security_options *options,
                            struct buf *text, struct fault *fault)
{
    unsigned char digest[sizeof security->clients_digest];

    SHA256((const unsigned char *)buf_text(text), text->length, digest);
    if (security->clients && memcmp(digest, security->clients_digest, sizeof digest) == 0)
        return true;
    struct identities *clients = identities_read(
        options->clients_file, text, options->tls_client_ca != NULL, security->clients, fault);

    if (!clients)
        return false;
    identities_free(security->clients);
    security->clients = clients;
    memcpy(security->clients_digest, digest, sizeof digest);
    return true;
}

static bool load_clients(struct security *security, const struct security_options *options,
                         struct fault *fault)
{
    struct buf text = {0};
    /* It grants access as a policy does, so the same rules hold for who may write it. */
    enum policy_file file = paths_read_grants(CLIENTS_NOUN, options->clients_file, &text, fault);
    bool ok = file == POLICY_FILE_READ || file == POLICY_FILE_GROUP_WRITABLE;

    if (ok)
        ok = security_offer_clients(security, options, &text, fault);
    /* Secret, and the same after a restart or a reload, as the real salts are. */
    memcpy(security->decoy_secret, security->clients_digest, sizeof security->decoy_secret);
    buf_wipe(&text);
    return ok;
}

static bool check_flags(const struct security_options *options, struct fault *fault)
{
    if (!options->tls_cert != !options->tls_key)
        return fault_set(fault, config_error, "--tls-cert and --tls-key go together");
    if (options->tls_client_ca && !(options->tls_cert && options->clients_file))
        return fault_set(fault, config_error,
                         "--tls-client-ca needs --tls-cert, and --clients to say which certificate "
                         "may use which alias");
    return true;
}

struct security *security_load(const struct security_options *options, struct fault *fault)
{
    struct security *security = memory_alloc(sizeof *security);

    security->trust_network = options->trust_network;
    security->clients_everywhere = options->clients_everywhere;
    security->has_network_listener = options->has_network_listener;
    if (check_flags(options, fault) && (!options->tls_cert || load_tls(security, options, fault)) &&
        (!options->clients_file || load_clients(security, options, fault)))
        return security;
    security_free(security);
    return NULL;
}

void security_free(struct security *security)
{
    if (!security)
        return;
    SSL_CTX_free(security->tls);
    identities_free(security->clients);
    free(security);
}

bool security_covers_network(const struct security *security)
{
    return security->trust_network || (security->tls && security->clients);
}
