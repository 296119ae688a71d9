/*
 * Finds costly scans in SQLite's compiled program, since EXPLAIN QUERY PLAN shows no aggregates and
 * knows a table inside a view only by its alias. SQLite promises nothing about its bytecode, so the
 * reading is tried on known queries before it is trusted.
 */
#include "translator/handles/sqlite.h"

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

static const char *const opcodes[][8] = {
    [OP_OPEN_TABLE] = {"OpenRead", "OpenWrite", "ReopenIdx"},
    [OP_OPEN_TEMPORARY] = {"OpenEphemeral", "OpenAutoindex", "OpenDup"},
    [OP_FIRST] = {"Rewind", "Last"},
    [OP_NEXT] = {"Next", "Prev"},
    [OP_SEEK] = {"SeekRowid", "SeekGE", "SeekGT", "SeekLE", "SeekLT"},
    [OP_BOUND] = {"Gt", "Ge", "Lt", "Le", "IdxGT", "IdxGE", "IdxLT", "IdxLE"},
    [OP_COUNT] = {"Count"},
    [OP_GATHER] = {"AggStep", "Compare", "SorterInsert"},
    [OP_STORE] = {"Insert", "IdxInsert"},
    [OP_FOUND] = {"Found"},
    [OP_LIMIT] = {"DecrJumpZero"},
    [OP_INTEGER] = {"Integer"},
    [OP_YIELD] = {"Yield"},
    [OP_ONCE] = {"Once"},
    [OP_SUBQUERY] = {"BeginSubrtn"},
    [OP_RETURN] = {"Return"},
    [OP_GOTO] = {"Goto"},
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

static enum operation operation_of(const char *opcode)
{
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        for (size_t j = 0; j < COUNT_OF(opcodes[i]) && opcodes[i][j]; j++)
            if (strcmp(opcode, opcodes[i][j]) == 0)
                return (enum operation)i;
    return OP_OTHER;
}

static bool read_program(sqlite3_stmt *explained, struct arena *arena, struct program *program)
{
    size_t count = 0;
    int code;

    /* The programs of triggers follow, with addresses that start again. */
    while ((code = sqlite3_step(explained)) == SQLITE_ROW &&
           sqlite3_column_int(explained, 0) == (int)count) {
        const char *opcode = (const char *)sqlite3_column_text(explained, 1);

        if (!opcode)
            return false;
        *ARENA_PUSH(arena, program->code, count) = (struct instruction){
            operation_of(opcode), sqlite3_column_int(explained, 2),
            sqlite3_column_int(explained, 3), sqlite3_column_int(explained, 4)};
    }
    program->count = (int)count;
    return code == SQLITE_ROW || code == SQLITE_DONE;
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
        bool temporary = (operation == OP_STORE || operation == OP_FOUND) &&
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

bool sqlite_costly_scans(sqlite3_stmt *explained, const struct tokens *tokens, uint64_t most_rows,
                         struct arena *arena, struct sqlite_scan **scans, size_t *count)
{
    struct program program = {.work_left = MOST_WORK};

    *scans = NULL;
    *count = 0;
    if (!read_program(explained, arena, &program))
        return false;
    for (size_t at = 0; at < tokens->count; at++) {
        program.ordered |= token_is(tokens, at, "ORDER");
        program.distinct |= token_is(tokens, at, "DISTINCT") && token_is(tokens, at - 1, "SELECT");
    }
    for (int at = 0; at < program.count; at++) {
        const struct instruction *instruction = &program.code[at];

        if (instruction->operation != OP_FIRST && instruction->operation != OP_COUNT)
            continue;
        int open = find(&program, at, -1, OP_OPEN_TABLE, instruction->p1);
        if (open >= 0 && (uint64_t)costly_rows(&program, at) > most_rows)
            *ARENA_PUSH(arena, *scans, *count) =
                (struct sqlite_scan){program.code[open].p3 == 1, program.code[open].p2};
    }
    return true;
}

/* Whether `sql` is read as `expected` costly scans of sqlite_master, whose root is page 1. */
static bool reads_as(sqlite3 *database, const char *sql, size_t expected, struct arena *arena)
{
    sqlite3_stmt *explained;
    struct sqlite_scan *scans;
    size_t count;

    if (sqlite3_prepare_v2(database, sql, -1, &explained, NULL) != SQLITE_OK)
        return false;
    bool read = sqlite_costly_scans(explained, &(struct tokens){0}, 1, arena, &scans, &count);
    sqlite3_finalize(explained);
    return read && count == expected && (count == 0 || scans[0].root_page == 1);
}

bool sqlite_programs_are_known(struct arena *arena)
{
    static const struct {
        const char *sql;
        size_t scans;
    } samples[] = {
        {"EXPLAIN SELECT name FROM sqlite_master", 0},
        {"EXPLAIN SELECT count(*) FROM sqlite_master", 1},
        {"EXPLAIN SELECT sum(rootpage) FROM sqlite_master", 1},
        {"EXPLAIN SELECT name FROM sqlite_master ORDER BY name", 1},
        {"EXPLAIN SELECT DISTINCT name FROM sqlite_master", 1},
        {"EXPLAIN SELECT 1 FROM sqlite_master a, sqlite_master b", 2},
        {"EXPLAIN SELECT 1 FROM sqlite_master a JOIN sqlite_master b ON b.rowid = a.rootpage", 1},
        {"EXPLAIN SELECT sum(x) FROM (SELECT rootpage x FROM sqlite_master UNION ALL SELECT 1)", 1},
    };
    sqlite3 *database;
    /* The host's own file may be locked just now. */
    bool known = sqlite3_open(":memory:", &database) == SQLITE_OK;

    for (size_t i = 0; known && i < COUNT_OF(samples); i++)
        known = reads_as(database, samples[i].sql, samples[i].scans, arena);
    sqlite3_close(database);
    return known;
}
