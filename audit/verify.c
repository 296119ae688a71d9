/* Walks the chain. After a break it takes up the next sound record, so the rest is checked too. */
#include "audit/verify.h"

#include "audit/line.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct walk {
    struct audit_reader *reader;
    struct audit_verdict *verdict;
    struct digest digest;
    const struct audit_head *earlier;
    bool earlier_found;
    const char *wrong_key; /* how a record's key differed from ours, or NULL */
    bool after_break;      /* the last line was bad, so the next has nothing to link to */
    uint64_t torn_lines;   /* since the last record; `digest` is summing them */
    uint64_t kept_from;    /* the trail may start here or earlier, by its notes of pruning */
};

PRINTF_LIKE(3, 4) static void report(struct walk *walk, uint64_t seq, const char *format, ...)
{
    struct audit_verdict *verdict = walk->verdict;
    va_list arguments;

    if (verdict->problem_count++ >= AUDIT_SHOWN_PROBLEMS)
        return;
    struct audit_problem *problem = &verdict->problems[verdict->problem_count - 1];
    problem->seq = seq;
    va_start(arguments, format);
    vsnprintf(problem->message, sizeof problem->message, format, arguments);
    va_end(arguments);
}

static void report_line(struct walk *walk, uint64_t seq, const char *what)
{
    uint64_t line;
    const char *file = audit_reader_position(walk->reader, &line);

    report(walk, seq, "%s (%s, line %" PRIu64 ")", what, file, line);
}

/* What is wrong with a line taken alone, or NULL. */
static const char *check_seal(struct walk *walk, const char *text, size_t length,
                              const struct line_frame *frame)
{
    char hash[DIGEST_DIGITS + 1];

    if (frame->version != LINE_VERSION)
        return "is in a format that this Levee does not know";
    if (strcmp(frame->key_id, walk->digest.key_id) != 0)
        return walk->wrong_key = !frame->key_id[0] ? "was written without a key"
                                 : walk->digest.keyed
                                     ? "was written under another key"
                                     : "was written under a key: name it with --audit-key-file";
    if (!digest_chain(&walk->digest, text, line_hashed_length(length), hash) ||
        strcmp(hash, frame->hash) != 0)
        return "was edited: it does not match its hash";
    return NULL;
}

static void check_link(struct walk *walk, const struct line_frame *frame)
{
    const struct audit_head *head = &walk->verdict->head;
    char what[96];

    if (frame->seq != head->seq + 1) {
        snprintf(what, sizeof what, "was removed or moved: record %" PRIu64 " stands in its place",
                 frame->seq);
        report_line(walk, head->seq + 1, what);
    } else if (strcmp(frame->prev, head->hash) != 0) {
        snprintf(what, sizeof what, "is not the one that record %" PRIu64 " was chained to",
                 frame->seq);
        report_line(walk, head->seq, what);
    }
}

/* Torn lines are accepted only byte for byte as the note after them describes. */
static void check_note(struct walk *walk, const char *text, size_t length, uint64_t seq,
                       const char *torn_hash)
{
    cJSON *note = line_is_note(text, length) ? cJSON_ParseWithLength(text, length) : NULL;
    const char *vouched = cJSON_GetStringValue(cJSON_GetObjectItem(note, "tornSha256"));
    double kept_from = cJSON_GetNumberValue(cJSON_GetObjectItem(note, "keptFrom"));

    if (strcmp(vouched ? vouched : "", torn_hash) != 0)
        report_line(walk, seq,
                    vouched ? "follows a torn line that was edited or removed"
                            : "follows a line that is marked as torn, but that Levee did not mark");
    if (kept_from > (double)walk->kept_from && kept_from <= (double)seq)
        walk->kept_from = (uint64_t)kept_from;
    cJSON_Delete(note);
}

static void look_for_earlier(struct walk *walk, uint64_t seq, const char *hash)
{
    const struct audit_head *earlier = walk->earlier;

    if (earlier && (!earlier->seq || earlier->seq == seq) && !strcmp(earlier->hash, hash))
        walk->earlier_found = true;
}

static void check_record(struct walk *walk, const char *text, size_t length, const char *torn_hash)
{
    struct audit_verdict *verdict = walk->verdict;
    struct line_frame frame;
    bool framed = line_parse_frame(text, length, text, length, &frame);
    const char *wrong =
        framed ? check_seal(walk, text, length, &frame) : "is damaged: the line is no record";

    if (!verdict->first_seq)
        verdict->first_seq = framed ? frame.seq : 1;
    if (wrong) {
        /* Its own number cannot be believed, unless there is no other. */
        verdict->head.seq = verdict->head.seq ? verdict->head.seq + 1 : verdict->first_seq;
        report_line(walk, verdict->head.seq, wrong);
        walk->after_break = true;
        return;
    }
    if (verdict->records++ == 0)
        look_for_earlier(walk, frame.seq - 1, frame.prev);
    else if (!walk->after_break)
        check_link(walk, &frame);
    check_note(walk, text, length, frame.seq, torn_hash);
    look_for_earlier(walk, frame.seq, frame.hash);
    walk->after_break = false;
    verdict->head.seq = frame.seq;
    memcpy(verdict->head.hash, frame.hash, sizeof frame.hash);
}

static bool check_line(struct walk *walk, const char *text, size_t length)
{
    char torn_hash[DIGEST_DIGITS + 1] = "";

    if (line_is_torn(text, length)) {
        walk->verdict->torn_lines++;
        return (walk->torn_lines++ || digest_begin(&walk->digest)) &&
               digest_add(&walk->digest, text, length) && digest_add(&walk->digest, "\n", 1);
    }
    if (walk->torn_lines && !digest_end(&walk->digest, torn_hash))
        return false;
    walk->torn_lines = 0;
    check_record(walk, text, length, torn_hash);
    return true;
}

/* Known only at the end, since the note of a pruning comes after what it spared. */
static void check_start(struct walk *walk)
{
    struct audit_verdict *verdict = walk->verdict;
    struct audit_problem *first = verdict->problems;

    if (verdict->first_seq <= walk->kept_from)
        return;
    memmove(first + 1, first, sizeof verdict->problems - sizeof *first);
    verdict->problem_count++;
    first->seq = walk->kept_from;
    snprintf(first->message, sizeof first->message,
             "is missing: the trail starts at record %" PRIu64 ", and no pruning explains that",
             verdict->first_seq);
}

static void check_earlier(struct walk *walk)
{
    const struct audit_verdict *verdict = walk->verdict;
    const struct audit_head *earlier = walk->earlier;

    if (!earlier || walk->earlier_found)
        return;
    if (earlier->seq > verdict->head.seq)
        report(walk, verdict->head.seq + 1,
               "is missing: the trail was cut, for it once reached record %" PRIu64, earlier->seq);
    else if (!earlier->seq)
        report(walk, verdict->head.seq + 1,
               "may be missing: no record has the given hash, so the trail was cut or rewritten");
    else if (earlier->seq < verdict->first_seq)
        report(walk, earlier->seq, "is no longer kept, so the given head cannot be checked");
    else
        report(walk, earlier->seq, "is not the given head: the trail was rewritten");
}

static bool walk_trail(struct walk *walk, struct fault *fault)
{
    size_t length;

    for (const char *text; (text = audit_reader_next(walk->reader, &length));)
        if (!check_line(walk, text, length))
            return fault_set(fault, "53200", "out of memory");
    if (audit_reader_failed(walk->reader, fault))
        return false;
    if (walk->wrong_key && !walk->verdict->records)
        return fault_set(fault, "58030", "cannot verify: the trail %s", walk->wrong_key);
    walk->verdict->torn_end = walk->torn_lines || audit_reader_unfinished(walk->reader);
    check_start(walk);
    check_earlier(walk);
    return true;
}

bool audit_verify(const char *folder, const char *key_file, const struct audit_head *earlier,
                  struct audit_verdict *verdict, struct fault *fault)
{
    struct walk walk = {.verdict = verdict, .earlier = earlier, .kept_from = 1};

    *verdict = (struct audit_verdict){0};
    if (digest_open(&walk.digest, key_file, fault))
        walk.reader = audit_reader_open(folder, AUDIT_FROM_FIRST, fault);
    bool ok = walk.reader && walk_trail(&walk, fault);
    audit_reader_close(walk.reader);
    digest_close(&walk.digest);
    return ok;
}
