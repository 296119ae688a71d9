/* Checks a whole trail against its hash chain, in constant memory. */
#pragma once

#include "audit/digest.h"

enum { AUDIT_SHOWN_PROBLEMS = 10 };

/* A record by its hash. Whoever has noted one elsewhere can later tell a cut or rewritten trail. */
struct audit_head {
    uint64_t seq; /* 0 for none, or if the hash alone is known */
    char hash[DIGEST_DIGITS + 1];
};

struct audit_problem {
    uint64_t seq;
    char message[256];
};

struct audit_verdict {
    uint64_t records, first_seq, torn_lines;
    struct audit_head head;
    bool torn_end; /* the last line is unfinished, and no record vouches for it yet */
    uint64_t problem_count;
    struct audit_problem problems[AUDIT_SHOWN_PROBLEMS]; /* the first ones, in order */
};

/* False, with `fault`, if the trail or key cannot be read. `key_file` and `earlier` may be NULL. */
MUST_CHECK bool audit_verify(const char *folder, const char *key_file,
                             const struct audit_head *earlier, struct audit_verdict *verdict,
                             struct fault *fault);
