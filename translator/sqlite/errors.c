/* Maps SQLite's result codes and messages to PostgreSQL's SQLSTATEs. */
#include "translator/sqlite/sqlite.h"

#include <fnmatch.h>
#include <string.h>

/* Extended codes come before the primary code that they refine. */
static const struct {
    int code;
    const char *sqlstate;
} codes[] = {
    {SQLITE_CONSTRAINT_UNIQUE, "23505"},
    {SQLITE_CONSTRAINT_PRIMARYKEY, "23505"},
    {SQLITE_CONSTRAINT_ROWID, "23505"},
    {SQLITE_CONSTRAINT_NOTNULL, "23502"},
    {SQLITE_CONSTRAINT_FOREIGNKEY, "23503"},
    {SQLITE_CONSTRAINT_CHECK, "23514"},
    {SQLITE_CONSTRAINT_DATATYPE, "42804"},
    {SQLITE_CONSTRAINT_TRIGGER, "P0001"},
    {SQLITE_CONSTRAINT, "23000"},
    {SQLITE_BUSY_SNAPSHOT, "40001"},
    {SQLITE_BUSY, "55P03"},
    {SQLITE_LOCKED, "55P03"},
    /* A lock of the write-ahead log's index, for which SQLite has waited ten seconds. */
    {SQLITE_PROTOCOL, "55P03"},
    /* Others changed the schema each time that the statement was prepared again. */
    {SQLITE_SCHEMA, "40001"},
    {SQLITE_ABORT_ROLLBACK, "40000"},
    {SQLITE_INTERRUPT, "57014"},
    {SQLITE_READONLY, "25006"},
    {SQLITE_AUTH, "42501"},
    {SQLITE_PERM, "42501"},
    {SQLITE_NOMEM, "53200"},
    {SQLITE_FULL, "53100"},
    {SQLITE_TOOBIG, "54000"},
    {SQLITE_MISMATCH, "42804"},
    {SQLITE_RANGE, "42P02"},
    {SQLITE_IOERR, "58030"},
    {SQLITE_CANTOPEN, "58030"},
    {SQLITE_NOLFS, "58030"},
    {SQLITE_CORRUPT, "XX001"},
    {SQLITE_NOTADB, "XX001"},
};

/* SQLITE_ERROR covers all of these. The first match wins. */
static const struct {
    const char *pattern, *sqlstate;
} messages[] = {
    {"*syntax error", "42601"},
    {"incomplete input", "42601"},
    {"unrecognized token*", "42601"},
    {"no such table*", "42P01"},
    {"no such view*", "42P01"},
    {"no such column*", "42703"},
    {"* has no column named *", "42703"},
    {"no such function*", "42883"},
    {"wrong number of arguments*", "42883"},
    {"no such savepoint*", "3B001"},
    {"no such *", "42704"},
    {"unknown database*", "3F000"},
    {"ambiguous column name*", "42702"},
    {"duplicate column name*", "42701"},
    {"trigger * already exists", "42710"},
    {"* already exists", "42P07"},
    {"there is already *", "42P07"},
    {"misuse of *", "42803"},
    {"aggregate functions are not allowed*", "42803"},
    {"* BY term *", "42P10"},
    {"* values for * columns", "42601"},
    {"* values were supplied", "42601"},
    {"* same number of *", "42601"},
    {"sub-select returns *", "42601"},
    {"integer overflow", "22003"},
    {"malformed JSON", "22P02"},
    {"JSON path error*", "22023"},
    {"not authorized*", "42501"},
    {"unsafe use of *", "42501"},
    {"cannot modify *", "42809"},
    {"too many *", "54000"},
    {"at most * tables in a join", "54000"},
    {"parser stack overflow", "54001"},
    {"Expression tree is too large*", "54001"},
    {"*", "42000"},
};

static const char *sqlstate_of(int code, const char *message)
{
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].code == code || codes[i].code == (code & 0xFF))
            return codes[i].sqlstate;
    for (size_t i = 0; (code & 0xFF) == SQLITE_ERROR && i < COUNT_OF(messages); i++)
        if (fnmatch(messages[i].pattern, message, 0) == 0)
            return messages[i].sqlstate;
    return "XX000";
}

const char *sqlite_last_sqlstate(sqlite3 *database)
{
    return sqlstate_of(sqlite3_extended_errcode(database), sqlite3_errmsg(database));
}

bool sqlite_fail(struct sqlite_host *sqlite, struct host_error *error)
{
    const char *sqlstate = sqlite_last_sqlstate(sqlite->database);

    /* A wait for a lock that was stopped reports the lock. */
    if (strcmp(sqlstate, "55P03") == 0 && sqlite_must_stop(sqlite))
        sqlstate = "57014";
    return host_fail(error, sqlstate, sqlite3_errmsg(sqlite->database));
}
