/* The facts that the structural scanner finds, for each line of tests/cases/facts.txt and more. */
#include "unit.h"

#include "base/bounds.h"
#include "base/buf.h"
#include "policy/statement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct arena arena;

static const struct statement *analyse(enum dialect dialect, const char *sql)
{
    return statement_analyse(dialect, sql, strlen(sql), &arena);
}

static void put_name(struct buf *out, const struct object_name *name)
{
    const char *parts[] = {name->server, name->database, name->schema, name->name};

    for (size_t i = COUNT_OF(parts) - name->parts; i < COUNT_OF(parts); i++)
        buf_printf(out, "%s%s", parts[i] ? parts[i] : "", i + 1 < COUNT_OF(parts) ? "." : "");
}

/* In the notation that the file of cases explains. */
static void describe(struct buf *out, const struct statement *statement, bool with_functions)
{
    const char *verbs[VERB_COUNT];

    if (statement->kind == STATEMENT_REFUSED) {
        buf_puts(out, reason_code(statement->refusal.reason));
        return;
    }
    for (unsigned i = 0, count = verb_names(statement->verbs, verbs); i < count; i++)
        buf_printf(out, "%s%s", i ? "+" : "", verbs[i]);
    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        buf_puts(out, table->created ? " +" : table->written ? " !" : " ");
        put_name(out, &table->name);
    }
    for (size_t i = 0; with_functions && i < statement->function_count; i++) {
        buf_putc(out, ' ');
        put_name(out, &statement->functions[i].name);
        buf_puts(out, "()");
    }
    buf_puts(out, statement->reaches_unnamed ? " *" : "");
}

/* Calls `visit` for each case in each of its dialects, and returns how many it failed. */
static unsigned for_each_case(bool (*visit)(enum dialect, const char *sql, const char *facts))
{
    static const char letters[DIALECT_COUNT] = {[DIALECT_SQLITE] = 's',
                                                [DIALECT_MYSQL] = 'm',
                                                [DIALECT_TSQL] = 't',
                                                [DIALECT_GENERIC] = 'g'};
    FILE *file = fopen("tests/cases/facts.txt", "r");
    char line[1024];
    unsigned failures = 0, cases = 0;

    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        char *facts = strstr(line, "  =>  "), *sql = line + strcspn(line, " ");

        if (*line == '#' || *line == '\n')
            continue;
        assert_non_null(facts);
        line[strcspn(line, "\n")] = '\0';
        *facts = *sql++ = '\0';
        for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++)
            if (letters[dialect] && strchr(line, letters[dialect]))
                failures += !visit(dialect, sql + strspn(sql, " "), facts + strlen("  =>  "));
        cases++;
    }
    fclose(file);
    assert_true(cases > 100);
    return failures;
}

static bool has_facts(enum dialect dialect, const char *sql, const char *facts)
{
    const struct statement *statement = analyse(dialect, sql);
    struct buf seen = {0};

    describe(&seen, statement, strstr(facts, "()"));
    bool equal = strcmp(buf_text(&seen), facts) == 0;

    if (!equal)
        print_error("%s: %s\n    %s, not %s %s\n", dialect_name(dialect), sql, buf_text(&seen),
                    facts, statement->kind == STATEMENT_REFUSED ? statement->refusal.why : "");
    buf_free(&seen);
    return equal;
}

TEST(each_case_has_its_facts)
{
    assert_int_equal(for_each_case(has_facts), 0);
}

/* The sanitizers judge this too. */
static bool survives_cuts(enum dialect dialect, const char *sql, const char *facts)
{
    bool sound = true;

    (void)facts;
    for (size_t length = 0; length < strlen(sql); length++) {
        const struct statement *cut = statement_analyse(dialect, sql, length, &arena);

        if (cut->kind == STATEMENT_REFUSED)
            sound &= cut->refusal.why && cut->refusal.offset <= length;
        else if (cut->kind == STATEMENT_HOST)
            sound &= cut->verbs & cut->lead && cut->tag;
        arena_reset(&arena);
    }
    return sound;
}

TEST(a_statement_cut_anywhere_is_refused_in_place_or_has_a_verb)
{
    assert_int_equal(for_each_case(survives_cuts), 0);
}

/* Only a routine's body may swallow what follows it. */
static bool shows_stacked_statements(enum dialect dialect, const char *sql, const char *facts)
{
    static const char *const stacked[] = {"DROP TABLE z",
                                          "DELETE z",
                                          "UPDATE z SET a = 1",
                                          "INSERT z VALUES (1)",
                                          "EXEC z",
                                          "ALTER TABLE z ADD a int",
                                          "TRUNCATE TABLE z",
                                          "SET ROWCOUNT 1",
                                          "SHUTDOWN",
                                          "USE z",
                                          "SELECT * FROM z",
                                          "GRANT ALL ON z TO y",
                                          "DISABLE TRIGGER y ON z",
                                          "COMMIT",
                                          "KILL 1",
                                          "CREATE TABLE z (a int)",
                                          "WAITFOR DELAY '1'",
                                          "DBCC y",
                                          "BACKUP DATABASE z TO y"};
    bool sound = true;

    if ((dialect != DIALECT_TSQL && dialect != DIALECT_GENERIC) || strstr(facts, "EXEC") ||
        analyse(dialect, sql)->kind != STATEMENT_HOST)
        return true;
    for (size_t i = 0; i < COUNT_OF(stacked); i++) {
        const char *batch = arena_printf(&arena, "%s %s", sql, stacked[i]);

        if (analyse(dialect, batch)->kind != STATEMENT_REFUSED) {
            print_error("%s: %s\n", dialect_name(dialect), batch);
            sound = false;
        }
    }
    return sound;
}

TEST(a_statement_stacked_on_any_case_is_refused)
{
    assert_int_equal(for_each_case(shows_stacked_statements), 0);
}

static void limit_is(enum dialect dialect, const char *sql, unsigned form, const char *rest)
{
    const struct statement *statement = analyse(dialect, sql);

    assert_int_equal(statement->kind, STATEMENT_HOST);
    assert_int_equal(statement->limit.form, form);
    if (rest)
        assert_string_equal(statement->text + statement->limit.span.start, rest);
}

TEST(the_row_limit_is_that_of_the_outermost_query)
{
    limit_is(DIALECT_MYSQL, "SELECT (SELECT 1 LIMIT 1) FROM t ORDER BY 1;", ROW_LIMIT_ABSENT, "");
    limit_is(DIALECT_MYSQL, "SELECT 1 UNION SELECT 2 LIMIT 5, 70", ROW_LIMIT_LITERAL, "70");
    limit_is(DIALECT_MYSQL, "SELECT 1 LIMIT $1 OFFSET 2", ROW_LIMIT_EXPRESSION, "$1 OFFSET 2");
    limit_is(DIALECT_MYSQL, "SELECT 1 FETCH FIRST 9 ROWS ONLY", ROW_LIMIT_LITERAL, "9 ROWS ONLY");
    limit_is(DIALECT_MYSQL, "SELECT 1 FETCH FIRST 9 ROWS WITH TIES", ROW_LIMIT_UNKNOWN, NULL);
    limit_is(DIALECT_MYSQL, "WITH w AS (SELECT 1) (SELECT 1 LIMIT 9)", ROW_LIMIT_UNKNOWN, NULL);
    limit_is(DIALECT_SQLITE, "SELECT 1 LIMIT -1", ROW_LIMIT_EXPRESSION, "-1");
    limit_is(DIALECT_SQLITE, "INSERT INTO t SELECT 1 LIMIT 9", ROW_LIMIT_UNKNOWN, NULL);
    limit_is(DIALECT_TSQL, "SELECT 1", ROW_LIMIT_UNKNOWN, NULL);
    assert_int_equal(analyse(DIALECT_MYSQL, "SELECT 1 LIMIT 5, 70")->limit.count, 70);
}

TEST(only_a_plain_scan_is_known_to_be_cheap)
{
    static const char *const costly[] = {
        "SELECT DISTINCT a FROM t",     "SELECT max(a) FROM t", "SELECT a FROM t ORDER BY a",
        "SELECT a FROM t GROUP BY a",   "SELECT 1 FROM t, u",   "SELECT 1 FROM t JOIN u",
        "SELECT rank() OVER () FROM t", "SELECT (SELECT 1)",    "SELECT 1 UNION SELECT 2"};

    for (size_t i = 0; i < COUNT_OF(costly); i++)
        assert_true(analyse(DIALECT_MYSQL, costly[i])->may_be_costly);
    assert_false(
        analyse(DIALECT_MYSQL, "SELECT abs(a) FROM t WHERE b IN (1, 2) LIMIT 9")->may_be_costly);
}

TEST(tags_aliases_and_unbounded_writes_are_noted)
{
    assert_string_equal(analyse(DIALECT_MYSQL, "REPLACE t VALUES (1)")->tag, "INSERT");
    assert_string_equal(analyse(DIALECT_SQLITE, "CREATE UNIQUE INDEX i ON t (a)")->tag,
                        "CREATE INDEX");
    assert_string_equal(analyse(DIALECT_SQLITE, "WITH w AS (SELECT 1) DELETE FROM t")->tag,
                        "DELETE");
    assert_string_equal(analyse(DIALECT_MYSQL, "SELECT 1 FROM t AS `a b`")->tables->alias, "a b");
    assert_null(analyse(DIALECT_MYSQL, "SELECT 1 FROM t LEFT JOIN u ON a")->tables->alias);
    assert_true(analyse(DIALECT_SQLITE, "EXPLAIN QUERY PLAN SELECT 1")->explain);
    assert_true(analyse(DIALECT_MYSQL, "UPDATE t SET a = (SELECT 1 WHERE b)")->unbounded_write);
    assert_false(analyse(DIALECT_MYSQL, "DELETE FROM t WHERE b")->unbounded_write);
}

static const char *repeat(const char *head, const char *piece, size_t count, const char *tail)
{
    struct buf sql = {0};

    buf_puts(&sql, head);
    for (size_t i = 0; i < count; i++)
        buf_printf(&sql, "%.*s%.0zu%s", (int)strcspn(piece, "#"), piece, strchr(piece, '#') ? i : 0,
                   strchr(piece, '#') ? strchr(piece, '#') + 1 : "");
    buf_puts(&sql, tail);
    const char *text = arena_strdup(&arena, buf_text(&sql));

    buf_free(&sql);
    return text;
}

/* Anything quadratic would take minutes here. */
TEST(the_longest_statements_are_read_to_their_end)
{
    static const struct {
        enum dialect dialect;
        const char *head, *piece, *tail;
    } shapes[] = {
        {DIALECT_MYSQL, "SELECT 1 FROM t WHERE a IN (", "E'#', ", "(SELECT 1 FROM z))"},
        {DIALECT_TSQL, "INSERT t VALUES ", "(#1), ", "((SELECT 1 FROM z))"},
        {DIALECT_SQLITE, "WITH ", "w# AS (SELECT 1 FROM t, w), ",
         "v AS (SELECT 1) SELECT 1 FROM z"},
        {DIALECT_MYSQL, "SELECT ", "user(), ", "1 FROM z"},
        {DIALECT_GENERIC, "SELECT 1 ", "UNION SELECT 1 ", "FROM z"},
        {DIALECT_TSQL, "ALTER TABLE t ADD ", "c# int, ", "d int REFERENCES z"},
    };

    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        size_t count = MAX_STATEMENT_BYTES / (strlen(shapes[i].piece) + 5);
        const struct statement *statement = analyse(
            shapes[i].dialect, repeat(shapes[i].head, shapes[i].piece, count, shapes[i].tail));

        assert_int_equal(statement->kind, STATEMENT_HOST);
        assert_string_equal(statement->tables[statement->table_count - 1].name.name, "z");
        arena_reset(&arena);
    }
}

TEST(nesting_past_the_limit_is_refused)
{
    for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        const char *deep = repeat("SELECT ", "(SELECT ", 150, repeat("1", ")", 150, ""));

        assert_int_equal(analyse(dialect, deep)->kind, STATEMENT_HOST);
        assert_int_equal(
            analyse(dialect, repeat("SELECT ", "(", MAX_NESTING + 1, ""))->refusal.reason,
            REASON_LIMIT_EXCEEDED);
    }
    assert_int_equal(analyse(DIALECT_MYSQL, repeat("SELECT ", "CASE WHEN ", MAX_NESTING + 1, ""))
                         ->refusal.reason,
                     REASON_LIMIT_EXCEEDED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_has_its_facts),
        cmocka_unit_test(a_statement_cut_anywhere_is_refused_in_place_or_has_a_verb),
        cmocka_unit_test(a_statement_stacked_on_any_case_is_refused),
        cmocka_unit_test(the_row_limit_is_that_of_the_outermost_query),
        cmocka_unit_test(only_a_plain_scan_is_known_to_be_cheap),
        cmocka_unit_test(tags_aliases_and_unbounded_writes_are_noted),
        cmocka_unit_test(the_longest_statements_are_read_to_their_end),
        cmocka_unit_test(nesting_past_the_limit_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
