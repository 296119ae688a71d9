/* Every fixed limit of Levee, with its reason. Limits an operator can set are policy keys. */
#pragma once

enum {
    /* Far above what people and ORMs write, and still decided in well under a second. */
    MAX_STATEMENT_BYTES = 1 << 20,
    /* The facts of a batch's statements are all held at once. */
    MAX_BATCH_STATEMENTS = 10000,
    /* Keeps recursive parsers, ours and the engines', well inside their stacks. */
    MAX_NESTING = 200,
    /* The parameter values of one execution, and of one approval card. */
    MAX_PARAMETER_BYTES = 16 << 20,
    /* The protocol counts parameters in 16 bits. */
    MAX_PARAMETERS = 65535,
    /* The columns that a COPY lists. No engine's tables have more. */
    MAX_COPY_COLUMNS = 4096,
    /* What a pipeline sends to the host at once. A socket's buffers take this much, with the guards
     * around each statement, so no replies pile up in the session while it is sent. */
    MAX_FLIGHT_STATEMENTS = 128,
    MAX_FLIGHT_BYTES = 32 * 1024,
    /* How long a statement waits for the rest of its pipeline to arrive. */
    FLIGHT_GATHERING_MS = 100,
    /* Prepared statements, portals and savepoints of one connection: each holds memory. */
    MAX_PREPARED = 1000,
    /* A stranger must not be able to hold a process or its memory for long. */
    MAX_STARTUP_BYTES = 10000,
    MAX_STARTUP_MS = 10000,
    /* How long an engine may ignore a cancel before its session ends. */
    CANCEL_GRACE_MS = 2000,
    /* How stale a session's knowledge of the host's schema may be. */
    HOST_FACTS_MAX_AGE_MS = 1000,
    /* Schema listings are exempt from the row cap, but not unbounded. */
    MAX_LISTING_ROWS = 1000000,
    MAX_ALIAS_BYTES = 64,
    /* Tens of thousands of rules, and little enough for every session to hold. */
    MAX_POLICY_BYTES = 8 << 20,
};
