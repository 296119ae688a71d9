/* Answers a Query message. */
#include "proxy/gateway/session/simple.h"

#include "policy/memo.h"
#include "proxy/gateway/session/gate.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/upstream.h"
#include "wire/frontend.h"

bool simple_query(const struct session *session, struct wire_reader body)
{
    struct row_stream stream = {session->client, .needs_description = true};
    struct result result = {.rows = session->rows, .drain = reply_drain, .context = &stream};
    const struct fault *cut;
    const char *sql;

    if (!wire_read_query(body, &sql))
        return input_malformed(session, "malformed Query message");

    const struct call call = {
        .statement = memo_analyse(session->memo, &upstream_info(session->upstream)->facts, sql,
                                  body.left - 1, session->arena),
    };
    if (!gate_execute(session, &call, &result, &cut))
        return false;
    reply_rows(&result);
    reply_complete(session->client, result.tag, cut);
    return true;
}
