/* The statements that Levee runs itself and never forwards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum isolation {
    ISOLATION_UNSTATED,
    ISOLATION_READ_UNCOMMITTED,
    ISOLATION_READ_COMMITTED,
    ISOLATION_REPEATABLE_READ,
    ISOLATION_SERIALIZABLE,
};

enum access_mode { ACCESS_MODE_UNSTATED, ACCESS_MODE_READ_WRITE, ACCESS_MODE_READ_ONLY };

/* Every row on the way, or the one row at a place from an end or from the cursor's position. */
enum fetch_mode { FETCH_EACH, FETCH_ABSOLUTE, FETCH_RELATIVE };

enum command_kind {
    COMMAND_BEGIN,
    COMMAND_COMMIT,
    COMMAND_ROLLBACK,
    COMMAND_SAVEPOINT,
    COMMAND_RELEASE,
    COMMAND_ROLLBACK_TO,
    COMMAND_SET_TRANSACTION,
    COMMAND_SET_CHARACTERISTICS, /* SET SESSION CHARACTERISTICS AS TRANSACTION */
    COMMAND_SET,
    COMMAND_RESET,
    COMMAND_SHOW,
    COMMAND_DEALLOCATE,
    COMMAND_DISCARD_ALL,
    COMMAND_FETCH,
    COMMAND_MOVE,
    COMMAND_CLOSE,
    COMMAND_CLOSE_ALL,
    COMMAND_UNLISTEN_ALL,
    COMMAND_UNLOCK_ALL, /* SELECT pg_advisory_unlock_all() */
};

struct session_command {
    enum command_kind kind;
    const char *tag; /* as PostgreSQL answers: "START TRANSACTION", "DEALLOCATE ALL" */
    /* A savepoint, cursor, prepared statement or setting; NULL for ALL. Special spellings arrive
     * under the setting's own name: TIME ZONE, NAMES, SCHEMA, TRANSACTION ISOLATION LEVEL. */
    const char *name;
    const char *value; /* unquoted, a list joined by ", "; NULL for DEFAULT */
    bool local;        /* SET LOCAL */
    bool chain;        /* AND CHAIN */
    enum isolation isolation;
    enum access_mode access;
    enum fetch_mode fetch;
    int64_t count; /* of FETCH and MOVE; negative for backward */
};
