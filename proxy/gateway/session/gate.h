/* The one gate. No client's statement reaches a host, or the catalog, by any other way. */
#pragma once

#include "translator/host.h"

struct session;
struct prepared;

/* One use of a statement. */
struct call {
    const struct statement *statement;
    const struct parameter *parameters;
    size_t parameter_count;
    const struct columns *described; /* as in struct host_request */
    struct prepared *prepared;       /* NULL in a simple query */
    bool pipelined;                  /* more may follow before the Sync */
    bool in_parts;                   /* the client may never read as far as the cap */
};

/* Decides alone, as a Parse needs. Only a refusal is recorded. */
MUST_CHECK bool gate_admit(struct session *session, const struct statement *statement);
MUST_CHECK bool gate_describe(struct session *session, const struct call *call,
                              struct description *description);

/*
 * The caller sets the rows, formats, drain and context of `result`. On success its tag is whole
 * (NULL for the empty statement), and `*cut` says what was cut, or is NULL: as a warning (01000),
 * or for a call in parts as the error that awaits a client who reads to the end. All of it lives
 * in the session's arena.
 */
MUST_CHECK bool gate_execute(struct session *session, const struct call *call,
                             struct result *result, const struct fault **cut);
