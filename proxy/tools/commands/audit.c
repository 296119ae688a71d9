/* `levee audit`: lists, follows and verifies the trail. It reads the files, not the gateway. */
#include "audit/audit.h"
#include "audit/line.h"
#include "audit/verify.h"
#include "base/memory.h"
#include "proxy/common/paths.h"
#include "proxy/tools/commands/audit_view.h"
#include "proxy/tools/commands/commands.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FOLLOW_PAUSE_US = 100000, MAX_LAST = 100000 };

static const char help[] =
    "Usage: levee audit [OPTION]...\n"
    "       levee audit verify [--head SEQ:HASH] [--audit-key-file FILE] [--state DIR]\n"
    "Read the audit trail, or check that nobody has changed it.\n"
    "\n"
    "  --state DIR            the gateway's state folder\n"
    "  --json                 print the records as they are stored, one a line\n"
    "  --follow               keep printing new records\n"
    "  --last N               start with the last N matching records\n"
    "\n"
    "Filters (a record must pass all):\n"
    "  --alias ALIAS\n"
    "  --decision WORD        allow, approve, deny, approved, rejected, ...\n"
    "  --event WORD           connect, disconnect, statement, result, metadata,\n"
    "                         lookup, approval, policy or trail\n"
    "  --session ID\n"
    "  --table PATTERN        name or schema.name; * matches anything\n"
    "  --since TIME           2030-05-17, '2030-05-17 14:30' (UTC, unless it has an\n"
    "  --until TIME           offset), or an age: 90s, 15m, 2h, 7d\n"
    "  --seq N[-M]            by record number; N- for all from N on\n"
    "\n"
    "verify prints the trail's head, or names the first bad record and exits 1:\n"
    "  --head SEQ:HASH        a head that it printed earlier, to find a cut tail\n"
    "  --audit-key-file FILE  the key that the gateway was given\n"
    "\n"
    "Examples:\n"
    "  levee audit --decision deny --since 2h\n"
    "  levee audit --alias sales --last 20 --follow\n"
    "  levee audit --seq 1042 --json\n"
    "  levee audit verify --audit-key-file /etc/levee/audit.key\n";

static const struct option options[] = {
    {"state", required_argument, NULL, 'S'}, {"json", no_argument, NULL, 'j'},
    {"follow", no_argument, NULL, 'f'},      {"last", required_argument, NULL, 'n'},
    {"alias", required_argument, NULL, 'a'}, {"decision", required_argument, NULL, 'd'},
    {"event", required_argument, NULL, 'e'}, {"session", required_argument, NULL, 'i'},
    {"table", required_argument, NULL, 't'}, {"since", required_argument, NULL, 's'},
    {"until", required_argument, NULL, 'u'}, {"seq", required_argument, NULL, 'q'},
    {"head", required_argument, NULL, 'H'},  {"audit-key-file", required_argument, NULL, 'K'},
    {"help", no_argument, NULL, 'h'},        {0},
};

struct request {
    const char *state, *key_file;
    struct audit_filter filter;
    struct audit_head head;
    uint64_t last;
    bool json, follow, has_last;
    bool lists, verifies; /* it has options that belong to the one or the other */
};

/* Consumes the digits at `*text`. */
static bool get_number(const char **text, uint64_t *value)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    errno = 0;
    *value = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static bool parse_range(const char *text, struct audit_filter *filter)
{
    if (!get_number(&text, &filter->first_seq))
        return false;
    filter->last_seq = *text ? UINT64_MAX : filter->first_seq;
    if (*text && *text++ != '-')
        return false;
    return !*text || (get_number(&text, &filter->last_seq) && !*text &&
                      filter->first_seq <= filter->last_seq);
}

static bool parse_head(const char *text, struct audit_head *head)
{
    if (strchr(text, ':') && (!get_number(&text, &head->seq) || *text++ != ':'))
        return false;
    snprintf(head->hash, sizeof head->hash, "%s", text);
    return strspn(text, "0123456789abcdef") == DIGEST_DIGITS && !text[DIGEST_DIGITS];
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcasecmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

/* Returns what is wrong with the value, or NULL. A misspelt filter must not look like a quiet day.
 */
static const char *take_option(int option, const char *value, struct request *request)
{
    static const char *const events[] = {"connect",  "disconnect", "statement", "result",
                                         "metadata", "approval",   "policy",    "trail",
                                         "lookup",   NULL};
    static const char *const decisions[] = {
        "allow",      "approve", "deny",   "approved", "rejected", "expired", "withdrawn",
        "unattended", "failed",  "loaded", "lost",     "restored", "dropped", NULL};
    static const char bad_time[] = "a time is 2030-05-17, '2030-05-17 14:30', or an age such as 2h";
    struct audit_filter *filter = &request->filter;

    switch (option) {
    case 'S':
        request->state = value;
        return NULL;
    case 'K':
        request->key_file = value;
        return NULL;
    case 'H':
        return parse_head(value, &request->head) ? NULL
                                                 : "--head takes SEQ:HASH, as verify prints it";
    case 'j':
        request->json = true;
        return NULL;
    case 'f':
        request->follow = true;
        return NULL;
    case 'n':
        request->has_last =
            get_number(&value, &request->last) && !*value && request->last <= MAX_LAST;
        return request->has_last ? NULL : "--last takes a number from 0 to 100000";
    case 'a':
        filter->alias = value;
        return NULL;
    case 'i':
        filter->session = value;
        return NULL;
    case 't':
        filter->table = value;
        return NULL;
    case 'd':
        filter->decision = value;
        return is_one_of(value, decisions) ? NULL
                                           : "--decision takes allow, approve, deny, or how an "
                                             "approval or a policy change ended";
    case 'e':
        filter->event = value;
        return is_one_of(value, events) ? NULL : "--event names no event";
    case 's':
        return audit_view_parse_time(value, AUDIT_SINCE, &filter->since) ? NULL : bad_time;
    case 'u':
        return audit_view_parse_time(value, AUDIT_UNTIL, &filter->until) ? NULL : bad_time;
    default:
        return parse_range(value, filter) ? NULL : "--seq takes N, N-M or N-";
    }
}

/* The last rows that matched, held back until the end of the trail is known. */
struct backlog {
    char **rows;
    uint64_t capacity, count;
};

static void emit(struct backlog *backlog, const char *row)
{
    if (!backlog->rows) {
        fputs(row, stdout);
    } else if (backlog->capacity) {
        char **slot = &backlog->rows[backlog->count++ % backlog->capacity];
        free(*slot);
        *slot = memory_strdup(row);
    }
}

static void release(struct backlog *backlog)
{
    for (uint64_t i = 0; backlog->rows && i < backlog->capacity; i++) {
        char *row = backlog->rows[(backlog->count + i) % backlog->capacity];
        if (row)
            fputs(row, stdout);
        free(row);
    }
    free(backlog->rows);
    backlog->rows = NULL;
}

static void warn_of_line(const struct audit_reader *reader, const char *text, size_t length)
{
    uint64_t line;
    const char *file = audit_reader_position(reader, &line);

    fprintf(stderr, "levee audit: skipped line %" PRIu64 " of %s: %s\n", line, file,
            line_is_torn(text, length) ? "a crash or a full disk cut it short"
                                       : "it is no record; run 'levee audit verify'");
}

static void print_available(struct audit_reader *reader, const struct request *request,
                            struct backlog *backlog)
{
    struct buf row = {0};
    size_t length;

    for (const char *text; !ferror(stdout) && (text = audit_reader_next(reader, &length));) {
        cJSON *record = cJSON_ParseWithOpts(text, NULL, true);
        if (!cJSON_IsNumber(cJSON_GetObjectItemCaseSensitive(record, "seq"))) {
            warn_of_line(reader, text, length);
        } else if (audit_view_matches(&request->filter, record)) {
            buf_clear(&row);
            if (request->json)
                buf_printf(&row, "%s\n", text);
            else
                audit_view_put_row(&row, record);
            emit(backlog, buf_text(&row));
        }
        cJSON_Delete(record);
    }
    buf_free(&row);
}

static bool list(const char *folder, const struct request *request, struct fault *fault)
{
    struct audit_reader *reader = audit_reader_open(folder, AUDIT_FROM_FIRST, fault);
    struct backlog backlog = {.capacity = request->last};
    struct buf heading = {0};
    bool ok;

    if (!reader)
        return false;
    if (request->has_last)
        backlog.rows = memory_alloc((request->last + 1) * sizeof *backlog.rows);
    if (!request->json)
        audit_view_put_heading(&heading);
    fputs(buf_text(&heading), stdout);
    buf_free(&heading);
    for (;; usleep(FOLLOW_PAUSE_US)) {
        print_available(reader, request, &backlog);
        release(&backlog);
        ok = !audit_reader_failed(reader, fault) &&
             ((!fflush(stdout) && !ferror(stdout)) ||
              fault_set(fault, "58030", "cannot write the output: %s", strerror(errno)));
        if (!ok || !request->follow)
            break;
    }
    audit_reader_close(reader);
    return ok;
}

static void print_problems(const struct audit_verdict *verdict)
{
    for (uint64_t i = 0; i < verdict->problem_count && i < AUDIT_SHOWN_PROBLEMS; i++)
        printf("%s: record %" PRIu64 " %s\n", i ? "  also" : "BROKEN", verdict->problems[i].seq,
               verdict->problems[i].message);
    if (verdict->problem_count > AUDIT_SHOWN_PROBLEMS)
        printf("  and %" PRIu64 " more\n", verdict->problem_count - AUDIT_SHOWN_PROBLEMS);
}

static void print_summary(const struct audit_verdict *verdict)
{
    printf("ok: %" PRIu64 " record%s, chain intact\n", verdict->records,
           verdict->records == 1 ? "" : "s");
    if (verdict->first_seq > 1)
        printf("records before %" PRIu64 " were pruned under --audit-keep\n", verdict->first_seq);
    if (verdict->torn_lines)
        printf("lines torn by a crash or a full disk, and marked so: %" PRIu64 "\n",
               verdict->torn_lines);
    if (verdict->torn_end)
        puts("the last line is unfinished: it is being written, or the next append will mark it");
    if (verdict->records)
        printf("head: %" PRIu64 ":%s\n", verdict->head.seq, verdict->head.hash);
}

static int fail(const struct fault *fault)
{
    fprintf(stderr, "levee audit: %s\n", fault->message);
    return EXIT_FAILURE;
}

static int verify(const char *folder, const struct request *request)
{
    struct audit_verdict verdict;
    struct fault fault;

    if (!audit_verify(folder, request->key_file, request->head.hash[0] ? &request->head : NULL,
                      &verdict, &fault))
        return fail(&fault);
    if (verdict.problem_count) {
        print_problems(&verdict);
        return EXIT_FAILURE;
    }
    print_summary(&verdict);
    return EXIT_SUCCESS;
}

static int usage_error(const char *problem)
{
    if (problem)
        fprintf(stderr, "levee audit: %s\n", problem);
    fputs("Try 'levee audit --help'.\n", stderr);
    return EXIT_USAGE;
}

int command_audit(int argc, char **argv)
{
    struct request request = {.filter.last_seq = UINT64_MAX};

    for (int option; (option = getopt_long(argc, argv, "hfn:", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (option == '?')
            return usage_error(NULL);
        const char *problem = take_option(option, optarg, &request);
        if (problem)
            return usage_error(problem);
        request.verifies |= strchr("HK", option) != NULL;
        request.lists |= strchr("HKS", option) == NULL;
    }
    bool verifying = optind < argc && !strcmp(argv[optind], "verify");
    if (optind + verifying < argc)
        return usage_error("it takes no argument but 'verify'; filters are options");
    if (verifying && request.lists)
        return usage_error("verify checks the whole trail, and takes no filter or output option");
    if (!verifying && request.verifies)
        return usage_error("--head and --audit-key-file belong to 'levee audit verify'");

    struct arena arena = {0};
    struct fault fault;
    const char *folder = paths_state(request.state, &arena);
    int status = verifying                        ? verify(folder, &request)
                 : list(folder, &request, &fault) ? EXIT_SUCCESS
                                                  : fail(&fault);
    arena_free(&arena);
    return status;
}
