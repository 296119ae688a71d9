/* Loads the server's certificate and the list of clients. */
#include "proxy/gateway/security.h"

#include "base/memory.h"
#include "proxy/common/paths.h"

#include <cjson/cJSON.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

static const char *read_aliases(struct security *security, const cJSON *list,
                                struct string_list *aliases)
{
    const cJSON *item;

    if (!cJSON_IsArray(list))
        return "\"aliases\" must be a list";
    cJSON_ArrayForEach (item, list) {
        const char *alias = cJSON_GetStringValue(item);

        if (!alias || (!policy_valid_alias(alias) && strcmp(alias, "*") != 0))
            return "\"aliases\" must hold aliases, or \"*\" for all";
        *ARENA_PUSH(&security->arena, aliases->items, aliases->count) =
            arena_strdup(&security->arena, alias);
    }
    return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *read_identity(struct security *security, const cJSON *entry, bool has_client_ca)
{
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, "name"));
    const cJSON *scram = cJSON_GetObjectItemCaseSensitive(entry, "scram");
    const cJSON *certificate = cJSON_GetObjectItemCaseSensitive(entry, "certificate");
    const cJSON *aliases = cJSON_GetObjectItemCaseSensitive(entry, "aliases");
    struct identity identity = {.by_certificate = cJSON_IsTrue(certificate), .has_password = scram};

    if (!name || !*name)
        return "it needs a \"name\"";
    if (security_find(security, name))
        return "an earlier client has the same name";
    if (cJSON_GetArraySize(entry) != 1 + !!scram + !!certificate + !!aliases)
        return "its keys can be \"name\", \"scram\", \"certificate\" and \"aliases\", each once";
    if (scram &&
        !(cJSON_IsString(scram) && scram_parse_verifier(scram->valuestring, &identity.verifier)))
        return "\"scram\" must be a verifier as 'levee verifier' prints it, not a password";
    if (!scram && !identity.by_certificate)
        return "it needs \"scram\", or \"certificate\": true";
    if (identity.by_certificate && !has_client_ca)
        return "\"certificate\" needs --tls-client-ca";
    identity.name = arena_strdup(&security->arena, name);
    security->has_passwords |= identity.has_password;

    const char *problem = read_aliases(security, aliases, &identity.aliases);
    *ARENA_PUSH(&security->arena, security->identities, security->identity_count) = identity;
    return problem;
}

static bool read_clients(struct security *security, const struct security_options *options,
                         struct buf *text, struct fault *fault)
{
    const char *path = options->clients_file, *end = NULL, *problem = NULL;
    cJSON *root = cJSON_ParseWithLengthOpts(buf_text(text), text->length + 1, &end, true);
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(root, "clients");
    size_t number = 0;

    if (!root) {
        for (const char *at = buf_text(text); at < end; at++)
            number += *at == '\n';
        return fault_set(fault, config_error, "%s, line %zu: not valid JSON", path, number + 1);
    }
    bool is_list = cJSON_IsArray(list);
    for (const cJSON *entry = is_list ? list->child : NULL; entry && !problem;
         entry = entry->next) {
        problem = read_identity(security, entry, options->tls_client_ca != NULL);
        number++;
    }
    cJSON_Delete(root);
    if (!is_list)
        return fault_set(fault, config_error, "%s: expected {\"clients\": [...]}", path);
    return !problem || fault_set(fault, config_error, "%s, client %zu: %s", path, number, problem);
}

static bool load_clients(struct security *security, const struct security_options *options,
                         struct fault *fault)
{
    struct buf text = {0};
    /* It grants access as a policy does, so the same rules hold for who may write it. */
    enum policy_file file = paths_read_policy(options->clients_file, &text, fault);
    bool ok = (file == POLICY_FILE_READ || file == POLICY_FILE_GROUP_WRITABLE) &&
              read_clients(security, options, &text, fault);

    /* Secret, and the same after a restart, as the real salts are. */
    SHA256((const unsigned char *)buf_text(&text), text.length, security->decoy_secret);
    security->has_clients = true;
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
    arena_free(&security->arena);
    free(security);
}

bool security_covers_network(const struct security *security)
{
    return security->trust_network || (security->tls && security->has_clients);
}

const struct identity *security_find(const struct security *security, const char *name)
{
    for (size_t i = 0; i < security->identity_count; i++)
        if (strcmp(security->identities[i].name, name) == 0)
            return &security->identities[i];
    return NULL;
}

bool identity_may_use(const struct identity *identity, const char *alias)
{
    for (size_t i = 0; identity && i < identity->aliases.count; i++)
        if (!strcasecmp(identity->aliases.items[i], alias) ||
            !strcmp(identity->aliases.items[i], "*"))
            return true;
    return !identity;
}
