/* `levee audit`: lists, sums up and verifies the trail. It reads the files, not the gateway. */
#include "audit/audit.h"
#include "audit/line.h"
#include "audit/verify.h"
#include "base/memory.h"
#include "proxy/common/paths.h"
#include "proxy/tools/commands/audit_report.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FOLLOW_PAUSE_US = 100000, MAX_LAST = 100000 };

static const char help[] =
    "Usage: levee audit [OPTION]...\n"
    "       levee audit report [--json] [FILTER]... [--state DIR]\n"
    "       levee audit verify [--head SEQ:HASH] [--audit-key-file FILE] [--state DIR]\n"
    "Read the audit trail, sum it up by agent and table, or check that nobody has\n"
    "changed it.\n"
    "\n"
    "  --state DIR            the gateway's state folder\n"
    "  --json                 print the records as they are stored, one a line\n"
    "  --follow               keep printing new records\n"
    "  --last N               start with the last N matching records\n"
    "\n"
    "Filters (a record must pass all):\n"
    "  --alias ALIAS\n"
    "  --application NAME     as the client gave it\n"
    "  --identity NAME        as the client proved it\n"
    "  --decision WORD        allow, approve, deny, approved, rejected, ...\n"
    "  --event WORD           connect, disconnect, statement, result, metadata,\n"
    "                         lookup, approval, operator, policy or trail\n"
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
    "  levee audit report --since 7d --table customers\n"
    "  levee audit verify --audit-key-file /etc/levee/audit.key\n";

struct request {
    const char *state, *key_file;
    struct audit_filter filter;
    struct audit_head head;
    uint64_t last;
    bool json, follow, has_last;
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

static const char *parse_last(const char *text, void *target)
{
    uint64_t *last = target;

    return get_number(&text, last) && !*text && *last <= MAX_LAST ? NULL
                                                                  : "a number from 0 to 100000";
}

static const char *parse_range(const char *text, void *target)
{
    static const char expected[] = "N, N-M or N-";
    struct audit_filter *filter = target;

    if (!get_number(&text, &filter->first_seq))
        return expected;
    filter->last_seq = *text ? UINT64_MAX : filter->first_seq;
    if (*text && *text++ != '-')
        return expected;
    if (*text && !get_number(&text, &filter->last_seq))
        return expected;
    return *text || filter->first_seq > filter->last_seq ? expected : NULL;
}

static const char *parse_head(const char *text, void *target)
{
    static const char expected[] = "SEQ:HASH, as verify prints it";
    struct audit_head *head = target;

    if (strchr(text, ':') && (!get_number(&text, &head->seq) || *text++ != ':'))
        return expected;
    snprintf(head->hash, sizeof head->hash, "%s", text);
    return strspn(text, "0123456789abcdef") == DIGEST_DIGITS && !text[DIGEST_DIGITS] ? NULL
                                                                                     : expected;
}

static const char time_forms[] = "a time: 2030-05-17, '2030-05-17 14:30', or an age such as 2h";

static const char *parse_since(const char *text, void *time)
{
    return audit_view_parse_time(text, AUDIT_SINCE, time) ? NULL : time_forms;
}

static const char *parse_until(const char *text, void *time)
{
    return audit_view_parse_time(text, AUDIT_UNTIL, time) ? NULL : time_forms;
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcasecmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

/* A misspelt filter must not look like a quiet day. */
static void check_words(const struct audit_filter *filter)
{
    static const char *const events[] = {"connect",  "disconnect", "statement", "result",
                                         "metadata", "approval",   "policy",    "trail",
                                         "lookup",   "operator",   NULL};
    static const char *const decisions[] = {
        "allow",     "approve",    "deny",   "approved", "rejected", "expired",
        "withdrawn", "unattended", "failed", "loaded",   "lost",     "restored",
        "dropped",   "killed",     "paused", "resumed",  NULL};

    if (filter->event && !is_one_of(filter->event, events))
        command_refuse("--event names no event");
    if (filter->decision && !is_one_of(filter->decision, decisions))
        command_refuse("--decision takes allow, approve, deny, killed, paused, resumed, or how an "
                       "approval or a policy change ended");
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

/* The caller deletes it. NULL if no more is there yet. */
static cJSON *next_record(struct audit_reader *reader, const char **text)
{
    for (size_t length; (*text = audit_reader_next(reader, &length));) {
        cJSON *record = cJSON_ParseWithOpts(*text, NULL, true);

        if (cJSON_IsNumber(audit_field(record, "seq")))
            return record;
        warn_of_line(reader, *text, length);
        cJSON_Delete(record);
    }
    return NULL;
}

static void print_available(struct audit_reader *reader, const struct request *request,
                            struct backlog *backlog)
{
    struct buf row = {0};
    const char *text;

    for (cJSON *record; !ferror(stdout) && (record = next_record(reader, &text));) {
        if (audit_view_matches(&request->filter, record)) {
            buf_clear(&row);
            if (request->json)
                buf_printf(&row, "%s\n", text);
            else
                audit_view_put_row(&row, record);
            if (row.failed)
                memory_exhausted();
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
    fputs(arena_keep(command_arena(), &heading), stdout);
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

/* A report would spend a third of its time in malloc and free, so its JSON lives in an arena. */
static struct arena json_arena;

static void *allocate_json(size_t size)
{
    return arena_alloc(&json_arena, size);
}

static void keep_json(void *memory)
{
    (void)memory;
}

static bool report(const char *folder, const struct request *request, struct fault *fault)
{
    struct audit_reader *reader = audit_reader_open(folder, AUDIT_FROM_FIRST, fault);
    struct audit_report sums = {0};
    struct buf out = {0};
    const char *text;

    if (!reader)
        return false;
    cJSON_InitHooks(&(cJSON_Hooks){allocate_json, keep_json});
    for (cJSON *record; (record = next_record(reader, &text));) {
        audit_report_add(&sums, &request->filter, record);
        arena_reset(&json_arena);
    }
    bool is_whole = !audit_reader_failed(reader, fault);
    if (is_whole)
        audit_report_put(&out, &sums, request->json);
    fputs(arena_keep(command_arena(), &out), stdout);
    arena_free(&json_arena);
    audit_report_free(&sums);
    audit_reader_close(reader);
    return is_whole;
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

int command_audit(int argc, char **argv)
{
    struct request request = {.filter.last_seq = UINT64_MAX};
    struct audit_filter *filter = &request.filter;
    bool filters = false, verifies = false;
    const struct flag flags[] = {
        {"state", &request.state},
        {"json", .is_given = &request.json},
        {"follow", .is_given = &request.follow, .letter = 'f'},
        {"last", .parse = parse_last, &request.last, &request.has_last, .letter = 'n'},
        {"alias", &filter->alias, .is_given = &filters},
        {"application", &filter->application, .is_given = &filters},
        {"identity", &filter->identity, .is_given = &filters},
        {"decision", &filter->decision, .is_given = &filters},
        {"event", &filter->event, .is_given = &filters},
        {"session", &filter->session, .is_given = &filters},
        {"table", &filter->table, .is_given = &filters},
        {"since", .parse = parse_since, &filter->since, &filters},
        {"until", .parse = parse_until, &filter->until, &filters},
        {"seq", .parse = parse_range, filter, &filters},
        {"head", .parse = parse_head, &request.head, &verifies},
        {"audit-key-file", &request.key_file, .is_given = &verifies},
        {0},
    };
    struct string_list operands = command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE);
    bool verifying = operands.count && !strcmp(operands.items[0], "verify");
    bool reporting = operands.count && !strcmp(operands.items[0], "report");
    const char *folder = paths_state(request.state, command_arena());
    struct fault fault;

    check_words(filter);
    if (operands.count > (verifying || reporting ? 1 : 0))
        command_refuse("it takes no argument but 'verify' or 'report'; filters are options");
    if (reporting && (filter->event || filter->decision || request.follow || request.has_last))
        command_refuse(
            "report sums statements, and takes no --event, --decision, --follow or --last");
    if (verifying && (filters || request.json || request.follow || request.has_last))
        command_refuse("verify checks the whole trail, and takes no filter or output option");
    if (!verifying && verifies)
        command_refuse("--head and --audit-key-file belong to 'levee audit verify'");
    if (verifying)
        return verify(folder, &request);
    return (reporting ? report : list)(folder, &request, &fault) ? EXIT_SUCCESS : fail(&fault);
}
