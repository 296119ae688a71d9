/* `levee serve`: its options. */
#include "base/eager.h"
#include "proxy/common/log.h"
#include "proxy/common/paths.h"
#include "proxy/gateway/supervisor/supervisor.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: levee serve [OPTION]...\n"
    "Run the gateway until SIGTERM or SIGINT. SIGHUP reads the policy and the clients again.\n"
    "\n"
    "  --policy FILE           the policy, which is watched; 'push' waits for `levee push`\n"
    "                          (default ~/.config/levee/policy.json, then /etc/levee/policy.json)\n"
    "  --policy-wait SECONDS   how long a request waits for the first policy (30)\n"
    "  --policy-grace SECONDS  how long a policy outlives its source (45)\n"
    "  --listen ADDR           HOST:PORT, or a socket folder; may be repeated (127.0.0.1:5544)\n"
    "  --state DIR             holds the audit trail and the operator's sockets\n"
    "                          (default ~/.local/state/levee, then /var/lib/levee)\n"
    "  --session-memory SIZE   the memory limit of each connection (1G)\n"
    "  --busy-poll             spend a core on answering a single busy client sooner\n"
    "\n"
    "Approvals:\n"
    "  --http ADDR             serve the approval page; `levee approvals --page` prints its link\n"
    "  --unattended            refuse at once every write that needs approval\n"
    "  --notify-command CMD    run this shell command for each waiting write, with a summary on\n"
    "                          its standard input\n"
    "\n"
    "Listening beyond this machine:\n"
    "  --tls-cert FILE         the gateway's certificate\n"
    "  --tls-key FILE          its private key\n"
    "  --tls-client-ca FILE    accept the client certificates that this authority signed\n"
    "  --clients FILE          identities and their aliases; the file is watched\n"
    "  --clients-everywhere    with --clients, ask for proof on loopback and sockets too\n"
    "  --trust-network         ask for no proof, on a network that only the sandbox can reach\n"
    "\n"
    "Audit trail:\n"
    "  --audit-key-file FILE   chain the records by HMAC with this key\n"
    "  --audit-rotate SIZE     start a new file at this size (100M; 0 never does)\n"
    "  --audit-keep COUNT      delete all but this many rotated files (default: keep all)\n"
    "  --audit-stdout          copy each record to standard output\n"
    "\n"
    "Watching it:\n"
    "  --metrics ADDR          serve /healthz, /readyz and /metrics\n"
    "  --log-level LEVEL       debug, info, warning or error (info)\n"
    "  --log-json              write the log as JSON lines\n"
    "\n"
    "A SIZE is in bytes, or has one of the suffixes K, M, G and T (powers of 1024).\n"
    "\n"
    "Examples:\n"
    "  levee serve\n"
    "  levee serve --policy policy.json --listen /run/levee --http 127.0.0.1:5545\n"
    "  levee serve --listen 0.0.0.0:5544 --trust-network --unattended --audit-stdout\n";

/* Less would not hold the libraries' own data and one statement. */
enum { LEAST_SESSION_MEMORY = 16 << 20 };

static const char *not_empty(const char *text, void *target UNUSED)
{
    return *text ? NULL : "a value that is not empty";
}

static const char *parse_seconds(const char *text, void *milliseconds)
{
    char *end;
    double seconds = strtod(text, &end);

    if (end == text || (*end && strcmp(end, "s") != 0) || !(seconds >= 0 && seconds <= INT32_MAX))
        return "a number of seconds, such as 30 or 0.5";
    *(int64_t *)milliseconds = (int64_t)(seconds * 1000);
    return NULL;
}

static const char *parse_size(const char *text, void *bytes)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double size = strtod(text, &unit);
    bool has_number = unit != text;

    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        size *= (double)(UINT64_C(1) << 10 * (prefix - prefixes + 1));
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if (!has_number || (*unit && strcasecmp(unit, "B") != 0) || !(size >= 0 && size <= 0x1p62))
        return "a size, such as 512M or 2G";
    *(uint64_t *)bytes = (uint64_t)size;
    return NULL;
}

static const char *parse_memory(const char *text, void *bytes)
{
    return parse_size(text, bytes) || *(uint64_t *)bytes < LEAST_SESSION_MEMORY
               ? "a size of at least 16M, such as 512M or 2G"
               : NULL;
}

static const char *parse_count(const char *text, void *count)
{
    char *end;
    long long number = strtoll(text, &end, 10);

    if (*end || number < 1 || number > INT32_MAX)
        return "a number of files, 1 or more";
    *(unsigned *)count = (unsigned)number;
    return NULL;
}

static const char *parse_level(const char *text, void *target)
{
    static const char *const names[] = {"debug", "info", "warning", "error"};
    enum log_level *level = target;

    for (*level = LOG_LEVEL_DEBUG; *level <= LOG_LEVEL_ERROR; ++*level)
        if (!strcasecmp(text, names[*level]))
            return NULL;
    return "debug, info, warning or error";
}

static void read_flags(int argc, char **argv, struct supervisor_options *options)
{
    struct security_options *security = &options->security;
    enum log_level log_level = LOG_LEVEL_INFO;
    bool log_json = false, polls = false;
    const struct flag flags[] = {
        {"policy", &options->policy_path, .parse = not_empty},
        {"policy-wait", .parse = parse_seconds, &options->policy_wait_ms},
        {"policy-grace", .parse = parse_seconds, &options->policy_grace_ms},
        {"listen", .list = &options->listen, .parse = not_empty},
        {"state", &options->state, .parse = not_empty},
        {"session-memory", .parse = parse_memory, &options->session_memory},
        {"busy-poll", .is_given = &polls},
        {"http", &options->page_address, .parse = not_empty},
        {"unattended", .is_given = &options->unattended},
        {"notify-command", &options->notify_command, .parse = not_empty},
        {"tls-cert", &security->tls_cert, .parse = not_empty},
        {"tls-key", &security->tls_key, .parse = not_empty},
        {"tls-client-ca", &security->tls_client_ca, .parse = not_empty},
        {"clients", &security->clients_file, .parse = not_empty},
        {"clients-everywhere", .is_given = &security->clients_everywhere},
        {"trust-network", .is_given = &security->trust_network},
        {"audit-key-file", &options->audit.key_file, .parse = not_empty},
        {"audit-rotate", .parse = parse_size, &options->audit.rotate_bytes},
        {"audit-keep", .parse = parse_count, &options->audit.keep_files},
        {"audit-stdout", .is_given = &options->audit_stdout},
        {"metrics", &options->metrics_address, .parse = not_empty},
        {"log-level", .parse = parse_level, &log_level},
        {"log-json", .is_given = &log_json},
        {0},
    };

    if (command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE).count)
        command_refuse("takes options only; name a policy with --policy FILE");
    log_configure(log_level, log_json);
    if (polls)
        eager_enable();
}

int command_serve(int argc, char **argv)
{
    struct supervisor_options options = {.policy_wait_ms = 30000,
                                         .policy_grace_ms = 45000,
                                         .session_memory = 1 << 30,
                                         .audit.rotate_bytes = 100 << 20};
    struct arena *arena = command_arena();
    struct fault fault;

    read_flags(argc, argv, &options);
    if (options.policy_path && !strcmp(options.policy_path, "push"))
        options.policy_path = NULL;
    else
        options.policy_path = paths_policy(options.policy_path, arena);
    options.audit.folder = options.state = paths_state_to_serve(options.state, arena);
    if (!options.listen.count)
        *ARENA_PUSH(arena, options.listen.items, options.listen.count) = "127.0.0.1:5544";
    if (supervisor_run(&options, &fault))
        return EXIT_SUCCESS;
    log_line(LOG_LEVEL_ERROR, "%s", fault.message);
    return EXIT_FAILURE;
}
