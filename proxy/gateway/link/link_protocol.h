/* What the two ends of a session's link share: one page of memory, and the socket's messages. */
#pragma once

#include "proxy/gateway/link/link.h"

#include <stdatomic.h>

/* Mapped by the supervisor and by one session, so no session can read or spoil another's. */
struct link_page {
    /* Written by the supervisor. */
    _Atomic uint64_t policy_generation;
    _Atomic enum approval_outcome approval;
    struct link_answer answer; /* written before `approval` */
    _Atomic bool evicted, killed, paused;
    _Atomic bool withdrawn; /* written before `killed` */
    uint32_t cancel_key;

    /* Written by the session. */
    _Atomic int64_t deadline_ms;
    _Atomic uint64_t backend_id;
    _Atomic bool established, finished;
    _Atomic uint64_t metrics[METRIC_COUNT];
    struct activity activity;
};

/* Framed as in wire/codec.h. Where an answer is given, it has the type of its request. */
enum link_message {
    LINK_POLICY = 'P',   /* answer: u64 generation, then the text as a value, NULL for none */
    LINK_CLAIM = 'A',    /* alias, u32 limit; answer: u8 granted */
    LINK_CANCEL = 'K',   /* u32 pid, u32 key; answer: empty */
    LINK_LACKS = 'G',    /* for each protection, why the host lacks it, or an empty string */
    LINK_ASK = 'Q',      /* a card (proxy/common/card.h); answer: u8 outcome, id, u8 shown */
    LINK_IMPACT = 'I',   /* of the pending card (proxy/common/impact.h) */
    LINK_REPORT = 'R',   /* id, u8 fate, u64 rows, error */
    LINK_WITHDRAW = 'X', /* id, cause; answer: empty */
    LINK_WAKE = 'W',     /* to the session: look at `approval`; from it: send that again */
};

struct link {
    int fd;
    struct link_page *page;
    const struct policy *policy; /* the supervisor's own at first, inherited by the fork */
    uint64_t generation;         /* of `policy`; 0 while there is none to keep */
    struct arena arena;          /* holds a policy that was fetched */
};
