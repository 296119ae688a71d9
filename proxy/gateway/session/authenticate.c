/* Authentication by client certificate or SCRAM-SHA-256. */
#include "proxy/gateway/session/authenticate.h"

#include "proxy/gateway/session/client.h"
#include "proxy/gateway/session/input.h"

#include <string.h>
#include <sys/socket.h>

enum { MAX_SASL_BYTES = 2048 };

static bool must_authenticate(const struct session *session)
{
    const struct security *security = session->setup->security;
    int family = AF_UNSPEC;

    getsockopt(session->setup->fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
    if (!security->clients || session->setup->is_operator)
        return false;
    if (security->clients_everywhere)
        return true;
    if (family == AF_UNIX)
        return false;
    return !session->setup->is_local || !security->has_network_listener;
}

/* OpenSSL has verified the certificate against --tls-client-ca by now. */
static const struct identity *certified_identity(const struct session *session)
{
    const X509 *certificate =
        client_tls(session->client) ? SSL_get0_peer_certificate(client_tls(session->client)) : NULL;
    const X509_NAME *subject = certificate ? X509_get_subject_name(certificate) : NULL;
    int at = subject ? X509_NAME_get_index_by_NID(subject, NID_commonName, -1) : -1;
    const struct identity *identity = NULL;
    unsigned char *name = NULL;

    if (at < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, at) >= 0)
        return NULL;

    int length =
        ASN1_STRING_to_UTF8(&name, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
    if (length > 0 && strlen((char *)name) == (size_t)length)
        identity = identities_find(session->setup->security->clients, (char *)name);
    OPENSSL_free(name);
    return identity && identity->by_certificate ? identity : NULL;
}

static bool exchange(const struct session *session, enum wire_authentication step, const char *data,
                     size_t length, struct wire_reader *answer)
{
    struct wire_message message;

    wire_put_authentication(client_out(session->client), step, data, length);
    client_flush(session->client);
    if (!input_peek_header(session, 0, &message))
        return false;
    if (message.type != 'p' || message.size > MAX_SASL_BYTES)
        return input_malformed(session, "expected a SASL response");
    if (!input_peek_body(session, 0, &message))
        return false;
    client_consume(session->client, message.size);
    *answer = message.body;
    return true;
}

static bool prove_password(const struct session *session, const struct scram_verifier *verifier)
{
    static const char plain[] = "SCRAM-SHA-256\0", bound[] = "SCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0";
    struct scram scram = {.verifier = verifier, .arena = session->arena};
    struct wire_reader answer;

    bool binds = client_tls(session->client) &&
                 scram_offer_binding(&scram, SSL_get_certificate(client_tls(session->client)));
    if (!exchange(session, WIRE_SASL, binds ? bound : plain, binds ? sizeof bound : sizeof plain,
                  &answer))
        return false;

    const char *mechanism = wire_get_string(&answer);
    struct wire_value first = wire_get_value(&answer);
    if (!wire_at_end(&answer) || !first.data)
        return false;

    const char *challenge =
        scram_challenge(&scram, mechanism, arena_copy(scram.arena, first.data, first.length));
    if (!challenge || !exchange(session, WIRE_SASL_CONTINUE, challenge, strlen(challenge), &answer))
        return false;

    const char *signature = scram_verify(&scram, arena_copy(scram.arena, answer.at, answer.left));
    if (signature)
        wire_put_authentication(client_out(session->client), WIRE_SASL_FINAL, signature,
                                strlen(signature));
    return signature != NULL;
}

bool authenticate(const struct session *session, const char *user, const struct identity **identity)
{
    const struct security *security = session->setup->security;

    if (!session->setup->is_local && !client_tls(session->client) && !security->trust_network)
        return outcome_refuse(
            session->outcome, "tls_required", "28000",
            "tls_required: this address needs TLS; connect with sslmode=verify-full");
    if (!must_authenticate(session))
        return true;
    *identity = certified_identity(session);
    if (*identity)
        return true;

    /* A name without a password goes through the same steps, so that names cannot be probed. */
    const struct identity *claimed = identities_find(security->clients, user);
    struct scram_verifier decoy = scram_decoy(security->decoy_secret, user);
    bool has_password = claimed && claimed->has_password;
    bool has_passwords = identities_have_passwords(security->clients);

    if (has_passwords && prove_password(session, has_password ? &claimed->verifier : &decoy) &&
        has_password) {
        *identity = claimed;
        return true;
    }
    const char *reason = client_failure(session->client) ? NULL : "authentication_failed";
    if (!has_passwords)
        return outcome_refuse(
            session->outcome, reason, "28000",
            "authentication_failed: this address needs the certificate of a known client");
    return outcome_refuse(session->outcome, reason, "28P01",
                          "authentication_failed: wrong user, password or client certificate");
}
