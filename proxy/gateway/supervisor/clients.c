/* Watches the clients file, records what becomes of each change, and binds the sessions to it. */
#include "proxy/gateway/supervisor/clients.h"

#include "proxy/common/log.h"
#include "proxy/common/policy_watch.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/sessions.h"

#include <string.h>

static struct policy_watch watch = {.noun = CLIENTS_NOUN};
static struct fault rejection;

/* A pipe gives its text only once. */
void clients_start(void)
{
    const char *path = gateway.options->security.clients_file;
    struct stat file;

    if (path && (stat(path, &file) != 0 || !S_ISFIFO(file.st_mode)))
        watch.path = path;
}

/* A change takes effect even if the trail refuses its record: it may be the one that revokes. */
static void record(const char *decision, const char *detail)
{
    const struct audit_record change = {
        .event = AUDIT_OPERATOR, .decision = decision, .detail = detail};

    gateway.revision++;
    if (!audit_append(gateway.audit, &change, AUDIT_WRITTEN))
        log_line(LOG_LEVEL_ERROR, "the change of the clients file could not be recorded");
}

static void reject(const struct fault *fault)
{
    if (strcmp(rejection.message, fault->message) == 0)
        return;
    rejection = *fault;
    log_line(LOG_LEVEL_ERROR, "clients file rejected, so the previous one stays in force: %s",
             fault->message);
    record("clients_rejected", fault->message);
}

void clients_reload(void)
{
    struct buf text = {0};
    struct fault fault;

    if (!watch.path)
        return;
    uint64_t before = identities_generation(gateway.security->clients);
    enum policy_file file = policy_watch_read(&watch, &text, &fault);
    bool in_force = file == POLICY_FILE_READ || file == POLICY_FILE_GROUP_WRITABLE;

    if (in_force)
        in_force =
            security_offer_clients(gateway.security, &gateway.options->security, &text, &fault);
    buf_wipe(&text);
    if (!in_force) {
        reject(&fault);
        return;
    }
    if (identities_generation(gateway.security->clients) == before && !rejection.message[0])
        return;
    rejection.message[0] = '\0';
    sessions_bind_clients();
    log_line(LOG_LEVEL_INFO, "the clients of %s are in force", watch.path);
    record("clients_loaded", watch.path);
}

void clients_tick(void)
{
    if (watch.path && policy_watch_changed(&watch))
        clients_reload();
}

const char *clients_rejection(void)
{
    return rejection.message;
}
