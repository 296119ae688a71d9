/*
 * SQLite's cost guard. It reads the compiled program and not EXPLAIN QUERY PLAN, which shows no
 * aggregates and knows a table inside a view only by its alias.
 */
#include "translator/odbc/expression.h"
#include "translator/odbc/listing.h"
#include "translator/sqlite/sqlite.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum operation {
    OP_OTHER,
    OP_OPEN_TABLE,     /* cursor p1 on root page p2 of database p3 */
    OP_OPEN_TEMPORARY, /* cursor p1 */
    OP_FIRST,          /* starts a scan of cursor p1 */
    OP_NEXT,           /* loops back to p2 */
    OP_SEEK,
    OP_BOUND, /* jumps to p2 if a key is beyond a value */
    OP_COUNT,
    OP_GATHER, /* feeds an aggregate, a group or a sorter */
    OP_STORE,  /* into cursor p1 */
    OP_FOUND,
    OP_LIMIT, /* counts register p1 down */
    OP_INTEGER,
    OP_YIELD, /* to coroutine p1; its consumer's loop ends at p2 */
    OP_ONCE,  /* skips to p2 from the second time on */
    OP_SUBQUERY,
    OP_RETURN,
    OP_GOTO,
};

static const struct {
    const char *opcode;
    enum operation operation;
} opcodes[] = {
    {"OpenRead", OP_OPEN_TABLE},
    {"OpenWrite", OP_OPEN_TABLE},
    {"ReopenIdx", OP_OPEN_TABLE},
    {"OpenEphemeral", OP_OPEN_TEMPORARY},
    {"OpenAutoindex", OP_OPEN_TEMPORARY},
    {"OpenDup", OP_OPEN_TEMPORARY},
    {"Rewind", OP_FIRST},
    {"Last", OP_FIRST},
    {"Next", OP_NEXT},
    {"Prev", OP_NEXT},
    {"SeekRowid", OP_SEEK},
    {"SeekGE", OP_SEEK},
    {"SeekGT", OP_SEEK},
    {"SeekLE", OP_SEEK},
    {"SeekLT", OP_SEEK},
    {"Gt", OP_BOUND},
    {"Ge", OP_BOUND},
    {"Lt", OP_BOUND},
    {"Le", OP_BOUND},
    {"IdxGT", OP_BOUND},
    {"IdxGE", OP_BOUND},
    {"IdxLT", OP_BOUND},
    {"IdxLE", OP_BOUND},
    {"Count", OP_COUNT},
    {"AggStep", OP_GATHER},
    {"Compare", OP_GATHER},
    {"SorterInsert", OP_GATHER},
    {"Insert", OP_STORE},
    {"IdxInsert", OP_STORE},
    {"Found", OP_FOUND},
    {"DecrJumpZero", OP_LIMIT},
    {"Integer", OP_INTEGER},
    {"Yield", OP_YIELD},
    {"Once", OP_ONCE},
    {"BeginSubrtn", OP_SUBQUERY},
    {"Return", OP_RETURN},
    {"Goto", OP_GOTO},
};

/* Bounds the time spent on a huge program, which then runs under its timeout alone. */
enum { MOST_WORK = 20000000, MOST_COROUTINES = 16 };

/* How far into its loop a range tests its end. */
enum { BOUND_WITHIN = 6 };

struct instruction {
    enum operation operation;
    int p1, p2, p3;
};

struct program {
    struct instruction *code;
    int count;
    long work_left;
    bool ordered, distinct; /* the statement has these words */
};

/* What a loop does with each row. */
struct loop {
    bool gathers, stores, deduplicates, joins;
    int64_t limit; /* after how many rows it stops; 0 if it does not */
};

static bool read_program(struct sqlite_host *sqlite, sqlite3_stmt *explained,
                         struct program *program, struct host_error *error)
{
    size_t count = 0;
    int code;

    /* The programs of triggers follow, with addresses that start again. */
    while ((code = sqlite3_step(explained)) == SQLITE_ROW &&
           sqlite3_column_int(explained, 0) == (int)count) {
        const char *opcode = (const char *)sqlite3_column_text(explained, 1);
        struct instruction *instruction = ARENA_PUSH(&sqlite->odbc.scratch, program->code, count);

        *instruction = (struct instruction){OP_OTHER, sqlite3_column_int(explained, 2),
                                            sqlite3_column_int(explained, 3),
                                            sqlite3_column_int(explained, 4)};
        for (size_t i = 0; opcode && i < COUNT_OF(opcodes); i++)
            if (strcmp(opcode, opcodes[i].opcode) == 0)
                instruction->operation = opcodes[i].operation;
    }
    program->count = (int)count;
    return code == SQLITE_ROW || code == SQLITE_DONE || sqlite_fail(sqlite, error);
}

/* The nearest such instruction after `at` (step 1) or before it (step -1); else -1. */
static int find(struct program *program, int at, int step, enum operation operation, int p1)
{
    for (at += step; at >= 0 && at < program->count && program->work_left-- > 0; at += step)
        if (program->code[at].operation == operation && program->code[at].p1 == p1)
            return at;
    return -1;
}

/* A limit that is no constant counts as small. */
static int64_t limit_in(struct program *program, int at, int target)
{
    while (--at >= 0 && program->work_left-- > 0)
        if (program->code[at].operation == OP_INTEGER && program->code[at].p2 == target)
            return program->code[at].p1 < 0 ? 0 : program->code[at].p1;
    return 1;
}

/* The last address of the subquery or one-off block that starts at `at`; else `at`. */
static int block_end(struct program *program, int at)
{
    const struct instruction *instruction = &program->code[at];
    int end = at;

    if (instruction->operation == OP_ONCE)
        end = instruction->p2 - 1;
    else if (instruction->operation == OP_SUBQUERY)
        end = find(program, at, 1, OP_RETURN, instruction->p2);
    return end > at ? end : at;
}

static void read_loop(struct program *program, int start, int end, int depth, struct loop *loop);

/* A subquery's rows go on to the loop that consumes its coroutine. */
static void follow_yield(struct program *program, int at, int depth, struct loop *loop)
{
    int consumer = at;

    do
        consumer = find(program, consumer, 1, OP_YIELD, program->code[at].p1);
    while (consumer >= 0 && program->code[consumer].p2 <= consumer);
    if (consumer >= 0 && depth < MOST_COROUTINES)
        read_loop(program, consumer, program->code[consumer].p2, depth + 1, loop);
}

static void read_loop(struct program *program, int start, int end, int depth, struct loop *loop)
{
    int yield = -1;

    for (int at = start + 1; at < end && at < program->count && program->work_left-- > 0;
         at = block_end(program, at) + 1) {
        const struct instruction *instruction = &program->code[at];
        enum operation operation = instruction->operation;
        bool temporary = operation != OP_OTHER &&
                         (operation == OP_STORE || operation == OP_FOUND) &&
                         find(program, at, -1, OP_OPEN_TEMPORARY, instruction->p1) >= 0;

        loop->gathers |= operation == OP_GATHER;
        loop->stores |= operation == OP_STORE && temporary;
        loop->deduplicates |= operation == OP_FOUND && temporary && program->distinct;
        loop->joins |= (operation == OP_FIRST || operation == OP_SEEK) &&
                       instruction->p1 != program->code[start].p1;
        if (operation == OP_LIMIT)
            loop->limit = limit_in(program, at, instruction->p1);
        if (operation == OP_YIELD && instruction->p2 == 0)
            yield = at;
    }
    if (yield >= 0 && !loop->limit)
        follow_yield(program, yield, depth, loop);
}

/* Whether the scan at `at` is repeated for each row of another loop. */
static bool is_inner(struct program *program, int at)
{
    int outermost = 0;

    for (int before = 0; before < at && program->work_left-- > 0; before++)
        if (program->code[before].operation == OP_ONCE && program->code[before].p2 > at)
            outermost = before;
    for (int after = at + 1; after < program->count && program->work_left-- > 0; after++)
        if (program->code[after].operation == OP_NEXT && program->code[after].p2 <= at &&
            program->code[after].p2 > outermost)
            return true;
    return false;
}

/* How many rows the scan at `at` may feed to a sort, aggregate, join or DISTINCT. */
static int64_t costly_rows(struct program *program, int at)
{
    struct loop loop = {0};

    if (program->code[at].operation == OP_COUNT)
        return INT64_MAX;
    int end = find(program, at, 1, OP_NEXT, program->code[at].p1);
    /* min() and max() leave at their first row. */
    if (end < 0 || (program->code[end - 1].operation == OP_GOTO && program->code[end - 1].p2 > end))
        return 0;
    /* A range without a lower end starts as a scan does, but has a way out. It has no estimate. */
    for (int test = at + 1; test < end && test <= at + BOUND_WITHIN; test++)
        if (program->code[test].operation == OP_BOUND && program->code[test].p2 > end)
            return 0;
    read_loop(program, at, end, 0, &loop);
    /* A join in the order of an index stops at its LIMIT. */
    if (loop.gathers || loop.deduplicates || is_inner(program, at) ||
        (loop.joins && !(loop.limit && program->ordered)))
        return INT64_MAX;
    if (loop.limit)
        return loop.stores || loop.joins ? loop.limit : 0;
    return loop.stores || program->distinct ? INT64_MAX : 0;
}

/* Sets `estimate` to the size of the table that `open` opens, if that is too large. */
static bool weigh(struct host *host, const struct host_request *request,
                  const struct instruction *open, struct arena *arena,
                  struct scan_estimate *estimate, struct host_error *error)
{
    const char *schema = open->p3 == 1 ? "temp" : "main";
    uint64_t most = request->rule->max_scan_rows;
    struct host_rows table, beyond;

    if (!sqlite_query(host,
                      arena_printf(arena,
                                   "SELECT tbl_name FROM %s.sqlite_master WHERE rootpage = %d",
                                   schema, open->p2),
                      NULL, arena, &table, error))
        return false;
    if (table.count == 0)
        return true;
    int64_t rows = sqlite_table_rows(host, schema, table.cells[0], arena);
    if (rows >= 0 && (uint64_t)rows <= most)
        return true;
    /* Rowids can be sparse, and some tables have none. Skipping rows reads none of their values. */
    if (!sqlite_query(host,
                      arena_printf(arena, "SELECT 1 FROM %s.%s LIMIT 1 OFFSET %" PRIu64, schema,
                                   odbc_quote(arena, table.cells[0], '"'), most),
                      NULL, arena, &beyond, error))
        return false;
    if (beyond.count > 0)
        *estimate = (struct scan_estimate){rows < 0 ? most + 1 : (uint64_t)rows,
                                           odbc_scan_name(request, table.cells[0])};
    return true;
}

static bool weigh_scans(struct host *host, const struct host_request *request,
                        struct program *program, struct arena *arena,
                        struct scan_estimate *estimate, struct host_error *error)
{
    for (int at = 0; at < program->count && !estimate->rows; at++) {
        const struct instruction *instruction = &program->code[at];

        if (instruction->operation != OP_FIRST && instruction->operation != OP_COUNT)
            continue;
        int open = find(program, at, -1, OP_OPEN_TABLE, instruction->p1);
        if (open >= 0 && (uint64_t)costly_rows(program, at) > request->rule->max_scan_rows &&
            !weigh(host, request, &program->code[open], arena, estimate, error))
            return false;
    }
    return true;
}

bool sqlite_estimate(struct host *host, const struct host_request *request, uint64_t max_rows,
                     struct arena *arena, struct scan_estimate *estimate, struct host_error *error)
{
    struct sqlite_host *sqlite = (struct sqlite_host *)host;
    const struct tokens *tokens = &request->statement->tokens;
    struct program program = {.work_left = MOST_WORK};

    (void)max_rows;
    if (!odbc_may_scan(request))
        return true;
    for (size_t at = 0; at < tokens->count; at++) {
        program.ordered |= token_is(tokens, at, "ORDER");
        program.distinct |= token_is(tokens, at, "DISTINCT") && token_is(tokens, at - 1, "SELECT");
    }
    sqlite_enter(sqlite, request);
    sqlite3_stmt *explained = sqlite_prepare(sqlite, request, "EXPLAIN ", error);
    bool done = explained && sqlite_bind(sqlite, request, explained, error) &&
                read_program(sqlite, explained, &program, error);
    sqlite3_finalize(explained);
    done = done && weigh_scans(host, request, &program, arena, estimate, error);
    sqlite_leave(sqlite);
    return done;
}
