/* Answers a Query message. */
#include "proxy/gateway/session/simple.h"

#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/state.h"
#include "wire/frontend.h"

bool simple_query(struct session *session, struct wire_reader body)
{
    struct row_stream stream = {session, .needs_description = true};
    struct result result = {.rows = &session->rows, .drain = reply_drain, .context = &stream};
    const struct fault *cut;
    const char *sql;

    if (!wire_read_query(body, &sql))
        return input_malformed(session, "malformed Query message");

    const struct call call = {
        .statement = memo_analyse(&session->memo, session->info->facts.dialect, sql, body.left - 1,
                                  &session->arena),
    };
    if (!gate_execute(session, &call, &result, &cut))
        return false;
    reply_rows(&result);
    reply_complete(session, result.tag, cut);
    return true;
}
