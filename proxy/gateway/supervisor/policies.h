/* The policy in force, and where it comes from. */
#pragma once

#include "base/fault.h"
#include "policy/policy.h"
#include "proxy/gateway/supervisor/channel.h"

enum { SHA256_HEX_SIZE = 65 };

/* A validated policy. Sessions keep theirs, to find their host again should they die. */
struct snapshot {
    unsigned references;
    struct arena arena;
    const struct policy *policy;
    struct string_list warnings; /* malformed rules too, each with its place */
    struct wire_value text;
    char sha256[SHA256_HEX_SIZE];
};

struct policy_state {
    struct snapshot *current; /* NULL before the first, and after a drop */
    uint64_t generation;      /* 0 before the first */
    int64_t loaded_ms;
    int64_t drop_at_ms; /* 0 unless the source is lost */
    uint64_t loads, rejections;
    struct fault rejection; /* of the last update; its message is empty if that was taken */
};

const struct policy_state *policies_state(void);
/* At each change `bind` is called before its record is written, and `announce` after it. */
MUST_CHECK bool policies_start(void (*bind)(void), void (*announce)(void), struct fault *fault);
/* Reads the file now. */
void policies_reload(void);
/* Puts the notes on the policy in `report`, a line each. */
MUST_CHECK bool policies_push(struct channel *pusher, struct wire_value text, struct buf *report);
void policies_forget_operator(const struct channel *client);
void policies_tick(int64_t now_ms);
/* Makes `*holder` refer to `snapshot`, and releases what it held. Either may be NULL. */
void policies_hold(struct snapshot **holder, struct snapshot *snapshot);

void policies_stop(void);
