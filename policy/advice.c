/* The words for refusing statements that are valid on the host and that no rule allows. */
#include "policy/advice.h"

#include <ctype.h>

#define DDL "CREATE ALTER DROP"
#define ON(dialect) (1U << (dialect))

static const char maintenance[] =
    "is upkeep of the host, which no rule allows; leave it out, or ask the operator to run it";
static const char administration[] =
    "changes the server or its rights, which no rule allows; ask the operator to run it";
static const char two_phase[] = "belongs to a transaction that outlives the connection; use COMMIT";

static const struct advice {
    const char *first, *second; /* any of these words; NULL if the first is enough */
    const char *why;
    unsigned dialects; /* 0 for all */
} table[] = {
    {"VACUUM ANALYZE ANALYSE REINDEX CLUSTER CHECKPOINT OPTIMIZE REPAIR FLUSH", NULL, maintenance},
    {DDL, "ROLE USER GROUP DATABASE TABLESPACE SYSTEM SERVER PUBLICATION SUBSCRIPTION POLICY",
     administration},
    {DDL, "EXTENSION",
     "loads or removes code in the server, which no rule allows; ask the operator to run it, and "
     "read pg_extension for what is installed",
     ON(DIALECT_POSTGRES)},
    {"REFRESH", "MATERIALIZED",
     "VIEW runs a query that Levee cannot see; drop the view, and create it again WITH DATA"},
    {"COMMIT ROLLBACK", "PREPARED", two_phase},
    {"XA", NULL, two_phase},
    {"LISTEN NOTIFY", NULL,
     "needs notifications, which Levee does not pass on; poll a table instead"},
    {"USE", NULL,
     "would leave the database of this alias; write schema.table, or connect to another alias"},
    {"PRAGMA", NULL,
     "reads or changes the engine's own state; for the schema, use \\d or information_schema",
     ON(DIALECT_SQLITE)},
    {"LOCK UNLOCK", "TABLE TABLES",
     "does not work here, because each transaction that Levee starts would drop the locks; use "
     "SELECT ... FOR UPDATE in a transaction, or GET_LOCK",
     ON(DIALECT_MYSQL)},
    {"LOCK", NULL, "is not SQLite's; a transaction that has written holds the only write lock",
     ON(DIALECT_SQLITE)},
};

static bool fits(const struct advice *advice, const struct tokens *tokens)
{
    return (!advice->dialects || (advice->dialects & ON(tokens->dialect))) &&
           token_in(tokens, 0, advice->first) &&
           (!advice->second || token_in(tokens, 1, advice->second));
}

static const char *keyword(const struct tokens *tokens, size_t at, struct arena *arena)
{
    char *word = token_value(tokens, at, arena);

    for (char *letter = word; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return word;
}

void advice_give(struct statement *statement, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;
    struct lex_error *refusal = &statement->refusal;

    if (statement->kind != STATEMENT_REFUSED || refusal->reason != REASON_UNCLASSIFIABLE)
        return;
    for (const struct advice *advice = table; advice < table + COUNT_OF(table); advice++) {
        size_t last = advice->second ? 1 : 0;

        /* A fault further on is in a statement that Levee takes, such as MariaDB's ANALYZE q. */
        if (!fits(advice, tokens) || refusal->offset > tokens->items[last].start)
            continue;
        refusal->why = arena_printf(arena, "%s%s%s %s", keyword(tokens, 0, arena), last ? " " : "",
                                    last ? keyword(tokens, last, arena) : "", advice->why);
        return;
    }
}
