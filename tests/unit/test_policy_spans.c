/* The places, extents and clauses that the readers report, as the text that each span covers. */
#include "policy/memo.h"
#include "unit.h"

#include <string.h>

enum {
    PG = 1 << DIALECT_POSTGRES,
    LITE = 1 << DIALECT_SQLITE,
    MY = 1 << DIALECT_MYSQL,
    MS = 1 << DIALECT_TSQL,
    GENERIC = 1 << DIALECT_GENERIC,
    EVERY = PG | LITE | MY | MS | GENERIC,
};

struct example {
    unsigned dialects;
    const char *sql, *expected;
};

typedef const char *describer(const struct statement *statement);

static struct arena arena;

static const char *add(const char *so_far, const char *label, const struct statement *statement,
                       struct span span)
{
    assert_true(span_end(span) <= statement->length);
    if (!span.length)
        return so_far;
    return arena_printf(&arena, "%s%s<%.*s>", so_far, label, (int)span.length,
                        statement->text + span.start);
}

static void check(const struct example *examples, size_t count, describer *describe)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
            if (!(example->dialects & 1U << dialect))
                continue;
            const struct statement *statement =
                statement_analyse(dialect, example->sql, strlen(example->sql), &arena);
            const char *found =
                statement->kind == STATEMENT_HOST ? describe(statement) : statement->refusal.why;

            if (strcmp(found, example->expected) != 0)
                fail_msg("%s: %s gave %s", dialect_name(dialect), example->sql, found);
        }
    }
    arena_free(&arena);
}

static const char *tables(const struct statement *statement)
{
    static const char *const places[] = {"other", "from", "target", "in", "table"};
    const char *text = "";

    for (size_t i = 0; i < statement->table_count; i++) {
        text =
            add(text, places[statement->tables[i].place], statement, statement->tables[i].extent);
        text = add(text, "as", statement, statement->tables[i].alias_span);
    }
    return text;
}

TEST(a_table_has_its_place_and_extent)
{
    static const struct example examples[] = {
        {EVERY, "SELECT 1 FROM s.a AS x, b y JOIN c ON 1 = 1 WHERE 1 IN (SELECT 1 FROM d)",
         "from<s.a AS x>as<AS x>from<b y>as<y>from<c>from<d>"},
        {EVERY, "/* é */ WITH w AS (SELECT 1 FROM a) SELECT 1 FROM w, (b JOIN c ON 1 = 1);",
         "from<a>from<b>from<c>"},
        {EVERY, "INSERT INTO a (x) SELECT x FROM b", "target<a>from<b>"},
        {EVERY, "UPDATE a SET x = (SELECT 1 FROM b)", "target<a>from<b>"},
        {EVERY, "DROP TABLE a", "other<a>"},
        {PG, "TRUNCATE ONLY a, b", "other<a>other<b>"},
        {PG, "SELECT nextval('s'), NULL::r INTO n FROM a", "other<'s'>other<r>other<n>from<a>"},
        {PG, "SELECT 1 FROM ONLY a, ONLY (s.b) x, c * AS y (p, q)",
         "from<ONLY a>from<ONLY (s.b) x>as<x>from<c * AS y (p, q)>as<AS y (p, q)>"},
        {PG, "SELECT 1 FROM a x TABLESAMPLE pg_catalog.system (1) REPEATABLE (2), b",
         "from<a x TABLESAMPLE pg_catalog.system (1) REPEATABLE (2)>as<x>from<b>"},
        {PG, "SELECT 1 FROM U&\"a\" UESCAPE '!' U&\"x\" UESCAPE '!'",
         "from<U&\"a\" UESCAPE '!' U&\"x\" UESCAPE '!'>as<U&\"x\" UESCAPE '!'>"},
        {PG, "SELECT 1 UNION TABLE ONLY a", "table<ONLY a>"},
        {MY | GENERIC, "SELECT 1 UNION TABLE a", "table<a>"},
        {PG, "WITH w AS (DELETE FROM ONLY a x USING b RETURNING 1) SELECT 1",
         "target<ONLY a x>as<x>from<b>"},
        {PG | LITE, "INSERT INTO a AS x (p) VALUES (1)", "target<a AS x>as<AS x>"},
        {PG | MS | GENERIC, "MERGE INTO a x USING b ON 1 = 1 WHEN MATCHED THEN DELETE",
         "target<a x>as<x>from<b>"},
        {LITE, "SELECT 1 FROM a x INDEXED BY i WHERE 1 IN main.b AND 2 IN c(1)",
         "from<a x INDEXED BY i>as<x>in<main.b>other<c>"},
        {MY, "SELECT 1 FROM a PARTITION (p) x USE INDEX (i), b",
         "from<a PARTITION (p) x USE INDEX (i)>as<x>from<b>"},
        {MY, "UPDATE a JOIN (SELECT 1 FROM b) q ON 1 JOIN c SET x = 1",
         "target<a>from<b>target<c>"},
        {MY, "SELECT user(), E'\\n' FROM a x", "from<a x>as<x>"},
        {MS, "SELECT 1 FROM a x (NOLOCK), b WITH (NOLOCK)",
         "from<a x (NOLOCK)>as<x>from<b WITH (NOLOCK)>"},
        {GENERIC, "SELECT 1 FROM ONLY a x (p)", "from<ONLY a x (p)>as<x (p)>"},
    };

    check(examples, COUNT_OF(examples), tables);
}

static const char *results(const struct statement *statement)
{
    const char *text = "";

    for (size_t i = 0; i < statement->result_count; i++) {
        for (size_t at = 0; at < statement->results[i].count; at++) {
            const struct result_item *item = &statement->results[i].items[at];

            text = add(text, i && !at ? "|" : "", statement, item->expression);
            text = arena_printf(&arena, "%s%s", text, item->alias ? item->alias : "");
        }
    }
    return text;
}

TEST(the_result_is_a_list_of_items_with_their_aliases)
{
    static const struct example examples[] = {
        {EVERY, "SELECT DISTINCT a, (b + 1) AS x, f(c, d) y, t.*, t.e z FROM t",
         "<a><(b + 1)>x<f(c, d)>y<t.*><t.e>z"},
        {EVERY, "WITH w AS (SELECT 0) SELECT 1 UNION SELECT (SELECT 2) x ORDER BY 1",
         "<1>|<(SELECT 2)>x"},
        {EVERY, "SELECT 1 UNION (SELECT 2 UNION SELECT 3 FROM (SELECT 4) q)", "<1>|<2>|<3>"},
        {EVERY, "SELECT ((SELECT 1) UNION SELECT 2)", "<((SELECT 1) UNION SELECT 2)>"},
        {EVERY, "SELECT a IS NULL, a COLLATE c, CASE WHEN a THEN b END, a LIKE b, NULL n",
         "<a IS NULL><a COLLATE c><CASE WHEN a THEN b END><a LIKE b><NULL>n"},
        {EVERY, "SELECT sum(a) OVER w, a IS NOT DISTINCT FROM b FROM t",
         "<sum(a) OVER w><a IS NOT DISTINCT FROM b>"},
        {EVERY, "INSERT INTO a SELECT 1", ""},
        {EVERY, "CREATE VIEW v AS SELECT 1", ""},
        {PG | LITE | MY, "INSERT INTO a SELECT 1 FROM b RETURNING x, y + 1 AS z", "<x><y + 1>z"},
        {PG, "SELECT DISTINCT ON (a) t.as x, t.from, 1 AS from FROM t", "<t.as>x<t.from><1>from"},
        {PG, "SELECT 1 AS as FROM t", "<1>as"},
        {PG, "SELECT 1 distinct FROM t", "<1>distinct"},
        {PG, "SELECT 1 AS U&\"x\" UESCAPE '!'", "<1>x"},
        {PG, "SELECT mode() WITHIN GROUP (ORDER BY a) || COLLATION FOR (b) FOR UPDATE",
         "<mode() WITHIN GROUP (ORDER BY a) || COLLATION FOR (b)>"},
        {PG, "SELECT UNION TABLE a UNION VALUES (1)", ""},
        {MY, "SELECT 'a' 'b', DATE '2020-01-02', 1 'x', a + INTERVAL 1 DAY, a day",
         "<'a' 'b'><DATE '2020-01-02'><1>x<a + INTERVAL 1 DAY><a>day"},
        {MY, "SELECT a + INTERVAL 1 DAY day, user()", "<a + INTERVAL 1 DAY>day<('levee')>user()"},
        {LITE, "SELECT 'a' 'b', a NOTNULL", "<'a'>b<a NOTNULL>"},
        {MS, "SELECT TOP 3 a [x y] FROM t", "<a>x y"},
    };

    check(examples, COUNT_OF(examples), results);
}

static const char *clauses(const struct statement *statement)
{
    const struct write_clauses *write = &statement->write;
    const char *text =
        add(write->table ? write->table->name.name : "", "", statement, write->target);

    text = add(text, "columns", statement, write->columns);
    text = add(text, "rows", statement, write->rows);
    text = add(text, "set", statement, write->assignments);
    text = add(text, "from", statement, write->sources);
    text = add(text, "where", statement, write->where);
    text = add(text, "limit", statement, write->order_and_limit);
    return add(text, "returning", statement, write->returning);
}

TEST(the_outermost_write_has_its_clauses)
{
    static const struct example examples[] = {
        {EVERY, "UPDATE s.a SET x = 1, y = (SELECT 2 FROM b WHERE c) WHERE x > 0 OR y",
         "a<s.a>set<x = 1, y = (SELECT 2 FROM b WHERE c)>where<x > 0 OR y>"},
        {EVERY, "DELETE FROM a", "a<a>"},
        {EVERY, "INSERT INTO a (x, y) VALUES (1, 2), (3, 4)",
         "a<a>columns<(x, y)>rows<VALUES (1, 2), (3, 4)>"},
        {EVERY, "INSERT INTO a (SELECT 1 FROM b WHERE c)", "a<a>rows<(SELECT 1 FROM b WHERE c)>"},
        {EVERY, "SELECT 1 FROM a WHERE b", ""},
        {PG | LITE, "UPDATE a AS x SET p = q IS DISTINCT FROM r FROM b, c WHERE d RETURNING *",
         "a<a AS x>set<p = q IS DISTINCT FROM r>from<b, c>where<d>returning<*>"},
        {PG | LITE,
         "INSERT INTO a SELECT 1 WHERE b ON CONFLICT (x) DO UPDATE SET x = 1 WHERE c "
         "RETURNING x",
         "a<a>rows<SELECT 1 WHERE b>returning<x>"},
        {PG | GENERIC, "WITH w AS (UPDATE b SET x = 1 WHERE c RETURNING d) DELETE FROM a USING w",
         "a<a>from<w>"},
        {PG | GENERIC, "WITH w AS (DELETE FROM b WHERE c RETURNING d) SELECT 1", ""},
        {PG | GENERIC, "INSERT INTO a OVERRIDING USER VALUE VALUES (1)", "a<a>rows<VALUES (1)>"},
        {PG | MS, "MERGE INTO a USING b ON c WHEN MATCHED THEN UPDATE SET x = 1", "a<a>"},
        {MY, "DELETE FROM a WHERE b ORDER BY c LIMIT 1 RETURNING d",
         "a<a>where<b>limit<ORDER BY c LIMIT 1>returning<d>"},
        {LITE, "DELETE FROM a RETURNING d LIMIT 1", "a<a>limit<LIMIT 1>returning<d>"},
        {MY, "DELETE a FROM a JOIN b ON c WHERE d", "<a JOIN b ON c>where<d>"},
        {MS, "UPDATE x SET p = 1 FROM a x WHERE b", "<x>set<p = 1>from<a x>where<b>"},
    };

    check(examples, COUNT_OF(examples), clauses);
}

static const char *after_where(const struct statement *statement)
{
    return statement->text + statement->write.where.start;
}

TEST(a_missing_where_has_a_place)
{
    static const struct example examples[] = {
        {EVERY, "UPDATE a SET x = 1;", ""},
        {PG | LITE | MY, "DELETE FROM a RETURNING x", " RETURNING x"},
        {MY | LITE, "UPDATE a SET x = 1 LIMIT 1", " LIMIT 1"},
    };

    check(examples, COUNT_OF(examples), after_where);
}

static const char *starts(const struct statement *statement)
{
    return arena_printf(
        &arena, "%s%s", statement->explain_runs ? "runs " : "",
        statement->text + (statement->filling_query ? statement->filling_query : statement->start));
}

TEST(the_statement_proper_and_a_filling_query_have_their_starts)
{
    static const struct example examples[] = {
        {EVERY & ~MS, "EXPLAIN SELECT 1", "SELECT 1"},
        {PG | MY, "EXPLAIN ANALYZE DELETE FROM a", "runs DELETE FROM a"},
        {PG, "EXPLAIN (FORMAT JSON, \"analyze\") SELECT 1", "runs SELECT 1"},
        {PG, "EXPLAIN (VERBOSE) (SELECT 1)", "(SELECT 1)"},
        {PG, "EXPLAIN (SELECT \"a\")", "(SELECT \"a\")"},
        {MY, "ANALYZE FORMAT = JSON SELECT 1", "runs SELECT 1"},
        {LITE, "EXPLAIN QUERY PLAN SELECT 1", "SELECT 1"},
        {EVERY, "CREATE TABLE a AS (SELECT 1) UNION SELECT 2", "(SELECT 1) UNION SELECT 2"},
        {MY, "CREATE TEMPORARY TABLE a (x int) SELECT 1", "SELECT 1"},
        {PG, "CREATE MATERIALIZED VIEW a (x) AS SELECT 1", "SELECT 1"},
        {PG | GENERIC, "CREATE TABLE a AS SELECT 1 WITH NO DATA",
         "CREATE TABLE a AS SELECT 1 WITH NO DATA"},
        {EVERY, "CREATE VIEW a AS SELECT 1", "CREATE VIEW a AS SELECT 1"},
    };

    check(examples, COUNT_OF(examples), starts);
}

TEST(a_remembered_analysis_has_the_spans_of_the_new_text)
{
    static const char first[] = "SELECT 11 AS x, 2 FROM a b TABLESAMPLE system (3)";
    static const char second[] = "SELECT 47 AS x, 5 FROM a b TABLESAMPLE system (9)";
    struct memo memo = {0};
    const struct statement *kept =
        memo_analyse(&memo, &(struct host_facts){DIALECT_POSTGRES}, first, strlen(first), &arena);

    assert_ptr_equal(
        memo_analyse(&memo, &(struct host_facts){DIALECT_POSTGRES}, second, strlen(second), &arena),
        kept);
    assert_string_equal(results(kept), "<47>x<5>");
    assert_string_equal(tables(kept), "from<a b TABLESAMPLE system (9)>as<b>");
    memo_free(&memo);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_has_its_place_and_extent),
        cmocka_unit_test(the_result_is_a_list_of_items_with_their_aliases),
        cmocka_unit_test(the_outermost_write_has_its_clauses),
        cmocka_unit_test(a_missing_where_has_a_place),
        cmocka_unit_test(the_statement_proper_and_a_filling_query_have_their_starts),
        cmocka_unit_test(a_remembered_analysis_has_the_spans_of_the_new_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
