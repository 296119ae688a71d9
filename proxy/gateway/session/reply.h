/* The replies that both query protocols send. */
#pragma once

#include "policy/statement.h"
#include "translator/result.h"

struct session;

/* Levee's own warning, unless the client has asked for errors only. */
void reply_warning(struct session *session, const char *sqlstate, const char *message);
/* The host's warnings, masked like its errors. */
void reply_host_warnings(struct session *session, const struct statement *statement,
                         const struct result *result, uint64_t seq);

/* How a result reaches the client; goes in result.context. */
struct row_stream {
    struct session *session;
    bool needs_description;
};

/* Whole messages, sent once enough have gathered. */
void reply_bytes(struct session *session, const char *messages, size_t length);
/* The description, if it is still due, and the rows so far. */
void reply_rows(struct result *result);
/* The same, sent at once. Fits result.drain. */
void reply_drain(struct result *result);
/* `cut` is the warning of a truncated result, or NULL. */
void reply_complete(struct session *session, const char *tag, const struct fault *cut);
/* ReadyForQuery, after any ParameterStatus. */
void reply_ready(struct session *session);
