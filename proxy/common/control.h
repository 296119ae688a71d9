/*
 * The control socket in the state folder: its messages, and the client that the operator's
 * commands and the HTTP helpers use. Nothing that an agent can reach leads to it.
 */
#pragma once

#include "base/fault.h"
#include "proxy/common/card.h"
#include "wire/codec.h"

#define CONTROL_SOCKET "control.sock"
#define PAGE_TOKEN_FILE "http-token"

/* Framed as in wire/codec.h. Each request is answered by one CONTROL_RESULT. */
enum control_message {
    CONTROL_STATUS = 'S',  /* the result's text is a JSON object */
    CONTROL_METRICS = 'M', /* the result's text is in Prometheus's format */
    CONTROL_READY = 'Y',
    /* u64 revision that the client has seen, or 0. Waits a few seconds for another. If there is
     * one, every card, decision and standing approval comes first. The result is CONTROL_STATUS's.
     */
    CONTROL_OVERVIEW = 'O',
    CONTROL_ANSWER = 'A',   /* id, u8 kind, u64 for ms, optional reason */
    CONTROL_REVOKE = 'V',   /* id */
    CONTROL_PUSH = 'P',     /* the policy's text; the result's text is the notes on it */
    CONTROL_SESSIONS = 'L', /* the result's text is a JSON array */
    /* Orders. Each takes a session's id or an alias; the result's text says what happened. */
    CONTROL_KILL = 'K',
    CONTROL_PAUSE = 'Z',
    CONTROL_RESUME = 'G',

    /* These three start with an id, a session and a client, and end with a card (card.h). */
    CONTROL_CARD = 'c', /* u64 waited ms, its impact (impact.h) as a value */
    /* decision, by whom, u64 Unix time, optional answer, optional standing id, cause, optional
     * outcome, u64 rows, error, u8 every row */
    CONTROL_DECISION = 'd',
    CONTROL_STANDING = 'g', /* by whom, u64 ms left, u64 writes */
    CONTROL_RESULT = 'r',   /* u8 succeeded, text */
};

/* Zeroed, it is closed. */
struct control {
    bool connected;
    int fd;
    struct buf storage;
};

struct control_result {
    bool succeeded;
    const char *text; /* valid until the next call on its connection */
};

MUST_CHECK bool control_connect(struct control *control, const char *state, struct fault *fault);
void control_close(struct control *control);

/* `body` may be NULL. A failure shows in the next receive. */
void control_send(struct control *control, enum control_message type, const struct buf *body);
/* The message is valid until the next call. */
MUST_CHECK bool control_receive(struct control *control, struct wire_message *message,
                                struct fault *fault);
struct control_result control_get_result(struct wire_message *message);
/* Sends a request and receives its result. False if the gateway gave none. */
MUST_CHECK bool control_call(struct control *control, enum control_message type,
                             const struct buf *body, struct control_result *result,
                             struct fault *fault);
/* CONTROL_ANSWER and CONTROL_REVOKE. */
MUST_CHECK bool control_decide(struct control *control, const char *id, const struct answer *answer,
                               struct control_result *result, struct fault *fault);
MUST_CHECK bool control_revoke(struct control *control, const char *id,
                               struct control_result *result, struct fault *fault);
/* CONTROL_KILL, CONTROL_PAUSE or CONTROL_RESUME. */
MUST_CHECK bool control_order(struct control *control, enum control_message type,
                              const char *subject, struct control_result *result,
                              struct fault *fault);
