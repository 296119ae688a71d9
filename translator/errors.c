/*
 * Levee's own words for a host's errors. Error text names tables, constraints, values and logins,
 * so the client gets a message for the kind of error, and the audit trail the text.
 */
#include "translator/errors.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_NAME_BYTES = 128, MAX_NAMES_TRIED = 4 };

struct wording {
    const char *sqlstate; /* a whole code, or a class */
    const char *what, *next;
};

#define LIST_FIRST "check the spelling, or list what exists with \\d or information_schema"
#define ASK_OPERATOR "ask the operator"
#define TRY_LATER "try again later, and tell the operator if it lasts"

/* The first row that is a prefix of the SQLSTATE applies. */
static const struct wording wordings[] = {
    {"00", "the database sent a notice", "nothing needs to be done"},
    {"01004", "a value was cut short", "select a smaller part of it"},
    {"01", "the database sent a warning", "check that the result is what you expect"},
    {"02", "the database found no data", "check the conditions"},
    {"08P01", "the parameters or formats do not match the statement", "check their number"},
    {"08", "the database is unreachable, or the connection to it was lost",
     "connect again, and check whether a write took effect before repeating it"},
    {"0A", "the database does not support this", "write the statement another way"},
    {"21", "there are more rows or values than this place takes",
     "make the subquery return one row, or match the column list"},
    {"22001", "a value is too long for its column", "shorten it"},
    {"22003", "a number is out of range for its type", "use a smaller value or a wider type"},
    {"22004", "a null value is not allowed here", "give a value"},
    {"22007", "a date or time has an invalid format", "write it as YYYY-MM-DD HH:MM:SS"},
    {"22008", "a date or time field is out of range", "correct the value"},
    {"22012", "division by zero", "guard the divisor with NULLIF(x, 0)"},
    {"2201B", "a regular expression is invalid", "correct the pattern"},
    {"2201W", "the row count of LIMIT is invalid", "give a number that is not negative"},
    {"2201X", "the row count of OFFSET is invalid", "give a number that is not negative"},
    {"22021", "text is not valid in the encoding", "send UTF-8 without NUL bytes"},
    {"22023", "an argument or setting has an invalid value", "correct the value"},
    {"22P02", "a value has invalid input syntax for its type", "correct the value or the cast"},
    {"22P03", "a binary value is malformed", "check the parameter's type, or send it as text"},
    {"22", "a value is not valid for its type or operation", "check the values and casts"},
    {"23502", "a null value violates a not-null constraint", "give every required column a value"},
    {"23503", "the change violates a foreign key constraint",
     "refer to a row that exists, or change the referring rows first"},
    {"23505", "a duplicate key violates a unique constraint",
     "use another value, or update the existing row"},
    {"23514", "a row violates a check constraint", "correct the values"},
    {"23", "the change violates a constraint", "check keys, required columns and allowed values"},
    {"25001", "this cannot run inside a transaction, or at this point of one",
     "end the transaction and run it alone"},
    {"25006", "the statement tried to write in a read-only transaction",
     "send writes as statements of their own, where they are permitted"},
    {"25P01", "this works only inside a transaction", "send BEGIN first"},
    {"25P02", "the transaction has failed", "roll it back before going on"},
    {"25", "the transaction is in the wrong state for this", "end it and start again"},
    {"28", "the database refused Levee's login", ASK_OPERATOR " to check the alias's password"},
    {"2B", "other objects depend on this one", "drop or change them first"},
    {"2D", "a routine tried to end the transaction", "call it outside a transaction"},
    {"2F", "a routine failed", "check its arguments"},
    {"38", "a routine failed", "check its arguments"},
    {"39", "a routine failed", "check its arguments"},
    {"3B", "the savepoint does not exist", "check its name"},
    {"3D", "the database does not exist", ASK_OPERATOR " to check the alias"},
    {"3F", "the schema does not exist", LIST_FIRST},
    {"40P01", "a deadlock was detected", "run the transaction again"},
    {"40", "the transaction conflicts with a concurrent one", "run it again"},
    {"42501", "the database denied permission", ASK_OPERATOR " if you need this access"},
    {"42601", "syntax error", "correct the statement, in the dialect that version() names"},
    {"42622", "a name is too long", "shorten it"},
    {"42701", "a column is given twice, or already exists", "name it once"},
    {"42702", "a column reference is ambiguous", "qualify it with its table"},
    {"42703", "the column does not exist", LIST_FIRST},
    {"42704", "the object or type does not exist", "check the spelling"},
    {"42710", "the object already exists", "choose another name"},
    {"42712", "a table name is given twice", "give each use an alias"},
    {"42723", "the function already exists", "choose another name"},
    {"42725", "more than one function or operator matches", "add casts to the arguments"},
    {"42803", "a column is neither grouped nor aggregated, or an aggregate is misplaced",
     "add the column to GROUP BY, or filter aggregates with HAVING"},
    {"42804", "the data types do not match", "add a cast"},
    {"42809", "the object is of the wrong kind for this", "check what it is with \\d"},
    {"42846", "there is no cast between these types", "cast through text"},
    {"42883", "the function or operator does not exist for these argument types",
     "check the name, or add casts"},
    {"42P01", "the table does not exist, or is missing from FROM", LIST_FIRST},
    {"42P02", "a parameter has no value", "bind a value for every $n"},
    {"42P06", "the schema already exists", "choose another name"},
    {"42P07", "the table or index already exists", "choose another name"},
    {"42P08", "a parameter is used as different types", "cast it, as in $1::integer"},
    {"42P10", "a column reference is not valid here",
     "check ORDER BY, GROUP BY, DISTINCT and ON CONFLICT against the columns"},
    {"42P17", "a view or another object has a definition that is not valid", ASK_OPERATOR},
    {"42P18", "the type of a parameter or value cannot be told", "cast it, as in $1::integer"},
    {"42P19", "a recursive query has a form that the database does not take",
     "write a first SELECT, UNION, and a SELECT that names the query once in its FROM"},
    {"42P20", "a window function is misplaced, or its window is not valid",
     "check its OVER, and to filter by it put it in a subquery"},
    {"42P21", "the collations of these values do not match", "choose one with COLLATE"},
    {"42", "the database rejected the statement", "check its syntax, names and types"},
    {"44", "a row violates the view's check option", "correct the values"},
    {"53300", "the database has too many connections", TRY_LATER},
    {"53", "the database ran out of memory or disk space", "ask for less, or " TRY_LATER},
    {"54", "the statement passes a limit of the database", "make it smaller or simpler"},
    {"55P03", "a lock is not available", "try again when the other transaction has ended"},
    {"55", "an object is in use, or not in the state that this needs", "check it, or try again"},
    {"57014", "the statement was canceled or timed out", "narrow it, or try again"},
    {"57", "the database is shutting down or starting", TRY_LATER},
    {"58", "the database had a system error", TRY_LATER},
    {"P0", "a routine or trigger raised an error", "check the values, or " ASK_OPERATOR},
    {"", "the database reported an error", "check the statement, or " ASK_OPERATOR},
};

/* Engines leave some names unquoted: "no such column: t.x", "function f(integer) does not". */
static const char *const name_markers[] = {
    "column ", "column: ", "table: ", "function ", "function: ", "named ", "failed: ", "name: ",
};

struct name {
    const char *text;
    size_t length;
};

static const struct wording *find_wording(const char *sqlstate)
{
    const struct wording *row = wordings;

    while (strncmp(sqlstate, row->sqlstate, strlen(row->sqlstate)) != 0)
        row++;
    return row;
}

/* The statement's own spelling of `wanted`: nothing of the host's text is ever copied. */
static struct name find_in_statement(const struct tokens *tokens, struct name wanted)
{
    for (size_t i = 0; wanted.length <= MAX_NAME_BYTES && i < tokens->count; i++) {
        const struct token *token = &tokens->items[i];
        size_t quote = token->kind == TOKEN_QUOTED_NAME;
        const char *spelling = tokens->text + token->start + quote;

        if ((quote || token->kind == TOKEN_WORD) && token->length == wanted.length + 2 * quote &&
            strncasecmp(spelling, wanted.text, wanted.length) == 0)
            return (struct name){spelling, wanted.length};
    }
    return (struct name){0};
}

/* The name that the host's text has at `at`, if one starts there. */
static struct name name_at(const char *text, const char *at)
{
    if (strchr("\"'`", *at)) {
        const char *end = strchr(at + 1, *at);
        bool opens = at == text || strchr(" .(", at[-1]);
        return (struct name){at + 1, opens && end ? (size_t)(end - at - 1) : 0};
    }
    for (size_t i = 0; i < COUNT_OF(name_markers); i++) {
        size_t length = strlen(name_markers[i]);
        if (strncmp(at, name_markers[i], length) == 0)
            return (struct name){at + length, strcspn(at + length, " \n,(\"'`")};
    }
    return (struct name){0};
}

static struct name repeatable_name(const char *text, const struct tokens *tokens)
{
    unsigned tried = 0;

    /* Only the first line: details and hints are about other objects. */
    for (const char *at = text; *at && *at != '\n' && tried < MAX_NAMES_TRIED; at++) {
        struct name whole = name_at(text, at);
        if (whole.length == 0)
            continue;
        tried++;
        struct name found = find_in_statement(tokens, whole);
        const char *dot = memrchr(whole.text, '.', whole.length);
        if (!found.length && dot) {
            struct name last = {dot + 1, whole.length - (size_t)(dot + 1 - whole.text)};
            found = find_in_statement(tokens, last);
        }
        if (found.length)
            return found;
    }
    return (struct name){0};
}

/* These name the host's address, database or login. */
static bool is_about_connection(const struct host_error *error)
{
    static const char *const prefixes[] = {"080", "08S", "28", "3D", "53300", "57P", "IM"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(error->fault.sqlstate, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return error->lost;
}

static void mask(const struct host_error *error, const struct statement *statement, uint64_t seq,
                 struct fault *shown)
{
    const char *sqlstate = error->fault.sqlstate;
    const struct wording *wording = find_wording(sqlstate);
    char concerning[MAX_NAME_BYTES + 32] = "", record[64] = "";

    if (statement && !is_about_connection(error)) {
        struct name name = repeatable_name(error->fault.message, &statement->tokens);
        if (name.length)
            snprintf(concerning, sizeof concerning, " (concerning \"%.*s\")", (int)name.length,
                     name.text);
    }
    if (seq)
        snprintf(record, sizeof record, " (the full text is in audit record %llu)",
                 (unsigned long long)seq);
    fault_set(shown, sqlstate, "%s%s; %s%s", wording->what, concerning, wording->next, record);
}

void host_error_for_client(const struct host_error *error, const struct statement *statement,
                           bool verbatim, uint64_t seq, struct fault *shown)
{
    if (error->own || (verbatim && !is_about_connection(error)))
        *shown = error->fault;
    else
        mask(error, statement, seq, shown);
    if (statement && statement->copy && error->copy_line) {
        const struct fault said = *shown;

        fault_set(shown, said.sqlstate, "COPY, line %llu: %s", (unsigned long long)error->copy_line,
                  said.message);
    }
    shown->position = statement ? error->fault.position : 0;
}
