/* `levee serve`: its options. */
#include "proxy/common/log.h"
#include "proxy/common/paths.h"
#include "proxy/gateway/supervisor/supervisor.h"
#include "proxy/tools/commands/commands.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: levee serve [OPTION]...\n"
    "Run the gateway until SIGTERM or SIGINT. SIGHUP reads the policy again.\n"
    "\n"
    "  --policy FILE           the policy, which is watched; 'push' waits for `levee push`\n"
    "                          (default ~/.config/levee/policy.json, then /etc/levee/policy.json)\n"
    "  --policy-wait SECONDS   how long a request waits for the first policy (30)\n"
    "  --policy-grace SECONDS  how long a policy outlives its source (45)\n"
    "  --listen ADDR           HOST:PORT, or a socket folder; may be repeated (127.0.0.1:5544)\n"
    "  --state DIR             holds the audit trail and the operator's sockets\n"
    "                          (default ~/.local/state/levee, then /var/lib/levee)\n"
    "  --session-memory SIZE   the memory limit of each connection (1G)\n"
    "\n"
    "Approvals:\n"
    "  --http ADDR             serve the approval page; `levee approvals --page` prints its link\n"
    "  --unattended            refuse at once every write that needs approval\n"
    "\n"
    "Listening beyond this machine:\n"
    "  --tls-cert FILE         the gateway's certificate\n"
    "  --tls-key FILE          its private key\n"
    "  --tls-client-ca FILE    accept the client certificates that this authority signed\n"
    "  --clients FILE          identities and their aliases\n"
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

static const struct option flags[] = {
    {"policy", required_argument, NULL, 'p'},
    {"policy-wait", required_argument, NULL, 'w'},
    {"policy-grace", required_argument, NULL, 'g'},
    {"listen", required_argument, NULL, 'l'},
    {"state", required_argument, NULL, 's'},
    {"session-memory", required_argument, NULL, 'm'},
    {"http", required_argument, NULL, 'H'},
    {"unattended", no_argument, NULL, 'u'},
    {"tls-cert", required_argument, NULL, 'c'},
    {"tls-key", required_argument, NULL, 'k'},
    {"tls-client-ca", required_argument, NULL, 'a'},
    {"clients", required_argument, NULL, 'C'},
    {"trust-network", no_argument, NULL, 't'},
    {"audit-key-file", required_argument, NULL, 'K'},
    {"audit-rotate", required_argument, NULL, 'r'},
    {"audit-keep", required_argument, NULL, 'n'},
    {"audit-stdout", no_argument, NULL, 'o'},
    {"metrics", required_argument, NULL, 'M'},
    {"log-level", required_argument, NULL, 'L'},
    {"log-json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

/* Less would not hold the libraries' own data and one statement. */
enum { LEAST_SESSION_MEMORY = 16 << 20 };

struct serve_settings {
    struct supervisor_options options;
    enum log_level log_level;
    bool log_json;
    struct arena arena;
};

/* Each parser returns NULL, or what the flag takes. */

static const char *parse_seconds(const char *text, int64_t *milliseconds)
{
    char *end;
    double seconds = strtod(text, &end);

    if (end == text || (*end && strcmp(end, "s") != 0) || !(seconds >= 0 && seconds <= INT32_MAX))
        return "a number of seconds, such as 30 or 0.5";
    *milliseconds = (int64_t)(seconds * 1000);
    return NULL;
}

static const char *parse_size(const char *text, uint64_t *bytes)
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
    *bytes = (uint64_t)size;
    return NULL;
}

static const char *parse_memory(const char *text, uint64_t *bytes)
{
    return parse_size(text, bytes) || *bytes < LEAST_SESSION_MEMORY
               ? "a size of at least 16M, such as 512M or 2G"
               : NULL;
}

static const char *parse_count(const char *text, unsigned *count)
{
    char *end;
    long long number = strtoll(text, &end, 10);

    if (*end || number < 1 || number > INT32_MAX)
        return "a number of files, 1 or more";
    *count = (unsigned)number;
    return NULL;
}

static const char *parse_level(const char *text, enum log_level *level)
{
    static const char *const names[] = {"debug", "info", "warning", "error"};

    for (*level = LOG_LEVEL_DEBUG; *level <= LOG_LEVEL_ERROR; ++*level)
        if (!strcasecmp(text, names[*level]))
            return NULL;
    return "debug, info, warning or error";
}

/* Where a flag that takes any text keeps it; NULL for the other flags. */
static const char **text_setting(struct serve_settings *settings, int flag)
{
    struct supervisor_options *options = &settings->options;
    struct string_list *listen = &options->listen;

    switch (flag) {
    case 'p':
        return &options->policy_path;
    case 'l':
        return ARENA_PUSH(&settings->arena, listen->items, listen->count);
    case 's':
        return &options->state;
    case 'H':
        return &options->page_address;
    case 'M':
        return &options->metrics_address;
    case 'c':
        return &options->security.tls_cert;
    case 'k':
        return &options->security.tls_key;
    case 'a':
        return &options->security.tls_client_ca;
    case 'C':
        return &options->security.clients_file;
    case 'K':
        return &options->audit.key_file;
    default:
        return NULL;
    }
}

static const char *take_flag(struct serve_settings *settings, int flag, const char *value)
{
    struct supervisor_options *options = &settings->options;
    const char **text = text_setting(settings, flag);

    if (text) {
        *text = value;
        return *value ? NULL : "a value that is not empty";
    }
    switch (flag) {
    case 'w':
        return parse_seconds(value, &options->policy_wait_ms);
    case 'g':
        return parse_seconds(value, &options->policy_grace_ms);
    case 'm':
        return parse_memory(value, &options->session_memory);
    case 'r':
        return parse_size(value, &options->audit.rotate_bytes);
    case 'n':
        return parse_count(value, &options->audit.keep_files);
    case 'L':
        return parse_level(value, &settings->log_level);
    default:
        options->unattended |= flag == 'u';
        options->security.trust_network |= flag == 't';
        options->audit_stdout |= flag == 'o';
        settings->log_json |= flag == 'j';
        return NULL;
    }
}

static int run(struct serve_settings *settings)
{
    struct supervisor_options *options = &settings->options;
    struct fault fault;

    if (options->policy_path && !strcmp(options->policy_path, "push"))
        options->policy_path = NULL;
    else
        options->policy_path = paths_policy(options->policy_path, &settings->arena);
    options->audit.folder = options->state = paths_state(options->state, &settings->arena);
    if (!options->listen.count)
        take_flag(settings, 'l', "127.0.0.1:5544");
    log_configure(settings->log_level, settings->log_json);
    if (supervisor_run(options, &fault))
        return EXIT_SUCCESS;
    log_line(LOG_LEVEL_ERROR, "%s", fault.message);
    return EXIT_FAILURE;
}

static int parse_and_run(struct serve_settings *settings, int argc, char **argv)
{
    for (int flag, index = 0; (flag = getopt_long(argc, argv, "h", flags, &index)) != -1;) {
        if (flag == 'h') {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (flag == '?') {
            fputs("'levee serve --help' lists the options.\n", stderr);
            return EXIT_USAGE;
        }
        const char *expected = take_flag(settings, flag, optarg);
        if (expected) {
            fprintf(stderr, "levee serve: --%s takes %s\n", flags[index].name, expected);
            return EXIT_USAGE;
        }
    }
    if (optind < argc) {
        fputs("levee serve: takes options only; name a policy with --policy FILE\n", stderr);
        return EXIT_USAGE;
    }
    return run(settings);
}

int command_serve(int argc, char **argv)
{
    struct serve_settings settings = {
        .options = {.policy_wait_ms = 30000,
                    .policy_grace_ms = 45000,
                    .session_memory = 1 << 30,
                    .audit.rotate_bytes = 100 << 20},
        .log_level = LOG_LEVEL_INFO,
    };
    int status = parse_and_run(&settings, argc, argv);

    arena_free(&settings.arena);
    return status;
}
