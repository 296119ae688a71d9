/* The facts that PostgreSQL's grammar yields. */
#include "unit.h"

#include "base/buf.h"
#include "policy/policy.h"
#include "policy/statement.h"

#include <string.h>

static struct arena arena;

struct example {
    const char *sql, *expected;
};

typedef void describer(struct buf *out, const struct statement *statement);

static const struct statement *analyse(const char *sql)
{
    arena_reset(&arena);
    return statement_analyse(DIALECT_POSTGRES, sql, strlen(sql), &arena);
}

static void check(describer *describe, const struct example *examples)
{
    unsigned wrong = 0;

    for (; examples->sql; examples++) {
        const struct statement *statement = analyse(examples->sql);
        struct buf out = {0};

        if (statement->kind == STATEMENT_REFUSED)
            buf_printf(&out, " %s", reason_code(statement->refusal.reason));
        else
            describe(&out, statement);
        const char *actual = buf_text(&out) + (out.length > 0);

        if (strcmp(actual, examples->expected) != 0) {
            print_error("%.200s\n  gave \"%s\", not \"%s\"\n", examples->sql, actual,
                        examples->expected);
            wrong++;
        }
        buf_free(&out);
    }
    assert_int_equal(wrong, 0);
}

#define CHECK(describe, ...) check(describe, (const struct example[]){__VA_ARGS__, {0}})

static void put_name(struct buf *out, const char *prefix, const struct object_name *name)
{
    buf_printf(out, " %s%s%s%s", prefix, name->schema ? name->schema : "", name->schema ? "." : "",
               name->name);
}

/* A name ends in + if it is created, and in ! if it is otherwise written. */
static void tables(struct buf *out, const struct statement *statement)
{
    static const char *const roles[] = {
        [TABLE_NAMED] = "", [TABLE_INDEX] = "index:", [TABLE_TYPE] = "type:"};

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        put_name(out, roles[table->role], &table->name);
        buf_puts(out, table->created ? "+" : table->written ? "!" : "");
    }
    buf_puts(out, statement->reaches_unnamed ? " ..." : "");
}

static void verbs(struct buf *out, const struct statement *statement)
{
    buf_printf(out, " %s: %s", statement->tag, policy_verb_list(statement->verbs, &arena));
}

static void calls(struct buf *out, const struct statement *statement)
{
    for (size_t i = 0; i < statement->function_count; i++) {
        const struct function_ref *call = &statement->functions[i];

        put_name(out,
                 call->form != CALL_FIELD ? ""
                 : call->on_row           ? "row."
                                          : "value.",
                 &call->name);
    }
}

static void put_span(struct buf *out, const struct statement *statement, struct span span)
{
    buf_printf(out, " <%.*s>", (int)span.length, statement->text + span.start);
}

static void spans(struct buf *out, const struct statement *statement)
{
    for (size_t i = 0; i < statement->table_count; i++)
        put_span(out, statement, statement->tables[i].name.span);
    for (size_t i = 0; i < statement->function_count; i++)
        put_span(out, statement, statement->functions[i].name.span);
}

static void limit(struct buf *out, const struct statement *statement)
{
    const struct row_limit *found = &statement->limit;

    if (found->form == ROW_LIMIT_ABSENT)
        buf_printf(out, " append%s", statement->text + found->span.start);
    else if (found->form != ROW_LIMIT_UNKNOWN)
        put_span(out, statement, found->span);
    if (found->form == ROW_LIMIT_LITERAL)
        buf_printf(out, " %jd", (intmax_t)found->count);
}

static void traits(struct buf *out, const struct statement *statement)
{
    buf_puts(out, statement->may_be_costly ? " costly" : "");
    buf_puts(out, statement->unbounded_write ? " unbounded" : "");
}

TEST(a_table_is_found_wherever_a_query_can_hold_one)
{
    CHECK(tables,
          {"SELECT * FROM a, s.b JOIN (c CROSS JOIN LATERAL (TABLE d) x) ON true", "a s.b c d"},
          {"SELECT (SELECT 1 FROM a) WHERE EXISTS (TABLE b) GROUP BY (TABLE c) HAVING (TABLE d) "
           "WINDOW w AS (ORDER BY (TABLE e)) ORDER BY (TABLE f) LIMIT (TABLE g) OFFSET (TABLE h)",
           "a b c d e f g h"},
          {"SELECT count(*) FILTER (WHERE (TABLE a)), x[(TABLE b)], ARRAY(TABLE c)", "a b c"},
          {"SELECT * FROM a TABLESAMPLE system ((TABLE b)) REPEATABLE ((TABLE c))", "a b c"},
          {"SELECT * FROM xmltable('/' PASSING (TABLE a) COLUMNS x int DEFAULT (TABLE b))", "a b"},
          {"SELECT * FROM ROWS FROM (f((TABLE a)) AS (x b))", "a type:b"},
          {"SELECT 1 FROM a x FOR UPDATE OF x", "a"},
          {"INSERT INTO a (x[(TABLE b)]) VALUES ((TABLE c)) ON CONFLICT (x) WHERE (TABLE d) DO "
           "UPDATE SET x = (TABLE e) RETURNING (TABLE f)",
           "a! b c d e f"},
          {"UPDATE a SET (x, y) = (TABLE b) FROM c", "a! b c"}, {"DELETE FROM a USING b", "a! b"},
          {"MERGE INTO a USING b ON (TABLE c) WHEN MATCHED AND (TABLE d) THEN DELETE", "a! b c d"},
          {"SELECT * INTO a FROM b", "a+ b"}, {"EXPLAIN ANALYZE SELECT * FROM a", "a"},
          {"CALL p((TABLE a))", "a"},
          {"SELECT NULL::a, b 'x', 1::int, 1::pg_catalog.regclass, '1'::double precision",
           "type:a type:b type:pg_catalog.regclass"},
          {"SELECT nextval('S.\"Q\"'), setval('r'::regclass, (TABLE a))", "s.Q! r! a"},
          {"SELECT * FROM \"A\", B, U&\"\\0063\"", "A b c"});
}

TEST(a_cte_hides_a_table_only_within_its_scope)
{
    CHECK(tables, {"WITH a AS (TABLE a), b AS (TABLE a) SELECT * FROM a, b", "a"},
          {"WITH a AS (TABLE b), b AS (SELECT 1) TABLE a", "b"},
          {"WITH RECURSIVE a AS (TABLE b), b AS (SELECT 1 UNION TABLE b) TABLE a", ""},
          {"WITH a AS (SELECT 1) TABLE s.a", "s.a"}, {"WITH \"A\" AS (SELECT 1) TABLE a", "a"},
          {"SELECT * FROM (WITH a AS (SELECT 1) TABLE a) x, a", "a"},
          {"SELECT 1 UNION (WITH a AS (SELECT 1) TABLE a) UNION TABLE a", "a"},
          {"WITH a AS (SELECT 1) SELECT (WITH a AS (TABLE a) TABLE a) FROM a", ""},
          {"WITH a AS (SELECT 1) DELETE FROM a USING a x", "a!"},
          {"WITH a AS (SELECT 1) SELECT NULL::a INTO a FROM a", "type:a a+"},
          {"WITH a AS (SELECT 1) MERGE INTO a USING a x ON true WHEN MATCHED THEN DELETE", "a!"});
}

TEST(ddl_names_every_table_that_it_touches)
{
    CHECK(tables,
          {"CREATE TABLE a (x serial REFERENCES b, LIKE c) INHERITS (d)", "a+ type:serial b c d"},
          {"CREATE TABLE a PARTITION OF b DEFAULT WITH (autovacuum_enabled = off)", "a+ b"},
          {"CREATE TABLE a OF b", "a+ type:b"},
          {"CREATE TABLE a (x int DEFAULT nextval('s'::regclass))", "a+ s!"},
          {"CREATE TABLE a (x int GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME b))", "a+ b+"},
          {"CREATE MATERIALIZED VIEW a AS TABLE b", "a+ b"}, {"CREATE VIEW a AS TABLE b", "a+ b"},
          {"CREATE INDEX i ON a (x)", "a!"}, {"DROP INDEX s.i, j", "index:s.i! index:j!"},
          {"CREATE SEQUENCE a OWNED BY s.b.x", "a+ s.b!"}, {"ALTER SEQUENCE a OWNED BY NONE", "a!"},
          {"CREATE CONSTRAINT TRIGGER g AFTER INSERT ON a FROM b FOR EACH ROW EXECUTE FUNCTION f()",
           "a! b"},
          {"CREATE FUNCTION f(x a.y%TYPE) RETURNS SETOF b BEGIN ATOMIC TABLE c; TABLE d; END",
           "a type:b c d"},
          {"CREATE TYPE a AS (x b)", "type:a+ type:b"}, {"CREATE DOMAIN a AS b", "type:a+ type:b"},
          {"ALTER TABLE a ATTACH PARTITION b DEFAULT", "a! b"},
          {"ALTER TABLE a INHERIT b, ADD FOREIGN KEY (x) REFERENCES c", "a! b c"},
          {"ALTER TABLE s.a RENAME TO b", "s.a! s.b+"}, {"ALTER TABLE a RENAME x TO y", "a!"},
          {"ALTER VIEW a SET SCHEMA s", "a! s.a+"}, {"ALTER TRIGGER g ON a RENAME TO h", "a!"},
          {"ALTER TYPE a RENAME TO b", "type:a!"}, {"ALTER TYPE a ADD ATTRIBUTE x int", "type:a!"},
          {"DROP TABLE a, s.b", "a! s.b!"}, {"DROP TRIGGER g ON s.a", "s.a!"},
          {"DROP TYPE a, b", "type:a type:b"}, {"DROP FUNCTION f(a), g", "type:a type:a"},
          {"COMMENT ON COLUMN s.a.x IS ''", "s.a!"}, {"COMMENT ON CONSTRAINT c ON a IS ''", "a!"},
          {"COMMENT ON CONSTRAINT c ON DOMAIN a IS ''", "type:a"}, {"TRUNCATE a, b", "a! b!"},
          {"GRANT SELECT (x) ON a, b TO r", "a! b!"}, {"REVOKE USAGE ON TYPE a FROM r", "type:a!"},
          {"GRANT USAGE ON SCHEMA s TO r", ""}, {"DROP SCHEMA s", ""});
}

TEST(ddl_that_reaches_unnamed_tables_says_so)
{
    CHECK(tables, {"DROP SCHEMA s CASCADE", "..."}, {"ALTER TABLE a DROP x CASCADE", "a! ..."},
          {"ALTER SCHEMA s RENAME TO t", "..."},
          {"REVOKE ALL ON ALL SEQUENCES IN SCHEMA s FROM r", "..."},
          {"ALTER TABLE ALL IN TABLESPACE x SET TABLESPACE y", "..."},
          {"CREATE SCHEMA s CREATE VIEW a AS TABLE b", "a+ b ..."},
          {"CREATE TABLE a (x int REFERENCES b ON DELETE CASCADE)", "a+ b"});
}

TEST(a_statement_has_every_verb_that_it_performs)
{
    CHECK(
        verbs, {"WITH w AS (DELETE FROM a RETURNING 1) SELECT 1", "SELECT: SELECT, DELETE"},
        {"WITH w AS (TABLE a) INSERT INTO b TABLE w", "INSERT: INSERT"},
        {"SELECT * FROM (SELECT 1 FROM a FOR KEY SHARE) x", "SELECT: SELECT, UPDATE"},
        {"SELECT 1 FROM a FOR READ ONLY", "SELECT: SELECT"},
        {"SELECT 1 INTO a UNION SELECT 2", "SELECT: SELECT, CREATE"},
        {"INSERT INTO a VALUES (1) ON CONFLICT DO NOTHING", "INSERT: INSERT"},
        {"MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN DO NOTHING",
         "MERGE: DELETE, MERGE"},
        {"CREATE TABLE a AS WITH w AS (DELETE FROM b RETURNING 1) TABLE w",
         "CREATE TABLE: DELETE, CREATE"},
        {"CREATE PROCEDURE p() BEGIN ATOMIC DELETE FROM a; END", "CREATE PROCEDURE: CREATE, EXEC"},
        {"CREATE FUNCTION f() RETURNS int SET work_mem = 64 RETURN 1",
         "CREATE FUNCTION: CREATE, EXEC"},
        {"CREATE TRIGGER g AFTER INSERT ON a EXECUTE FUNCTION f()", "CREATE TRIGGER: CREATE, EXEC"},
        {"ALTER TABLE a REPLICA IDENTITY FULL", "ALTER TABLE: ALTER"},
        {"COMMENT ON VIEW a IS ''", "COMMENT: ALTER"}, {"DROP VIEW a", "DROP VIEW: DROP"},
        {"TRUNCATE a", "TRUNCATE TABLE: TRUNCATE"}, {"REVOKE ALL ON a FROM r", "REVOKE: REVOKE"},
        {"DO $$ BEGIN DELETE FROM a; END $$", "DO: EXEC"},
        {"EXPLAIN (ANALYZE, FORMAT JSON) DELETE FROM a", "EXPLAIN: DELETE"});
}

TEST(what_is_not_about_tables_or_routines_is_refused)
{
    static const char *const statements[] = {
        "CREATE ROLE r",
        "GRANT r TO s",
        "GRANT ALL ON DATABASE d TO r",
        "DROP DATABASE d",
        "DROP EXTENSION e",
        "DROP OWNED BY r",
        "ALTER ROLE r RENAME TO s",
        "ALTER DATABASE d OWNER TO r",
        "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO r",
        "COMMENT ON ROLE r IS ''",
        "CREATE RULE r AS ON INSERT TO a DO NOTHING",
        "CREATE FOREIGN TABLE a () SERVER s",
        "CREATE CAST (a AS b) WITH INOUT",
        "CREATE TABLE a AS EXECUTE p",
        "EXPLAIN EXECUTE p",
        "EXPLAIN REFRESH MATERIALIZED VIEW a",
        "EXPLAIN DECLARE c CURSOR FOR SELECT 1",
        "COMMENT ON COLUMN x IS ''",
        "DROP TABLE a.b.c.d.e.f",
    };

    for (size_t i = 0; i < COUNT_OF(statements); i++)
        CHECK(verbs, {statements[i], "unclassifiable"});
    CHECK(verbs, {"CREATE FUNCTION f() RETURNS int AS 'x' LANGUAGE C", "dangerous_pattern"},
          {"DO LANGUAGE plpython3u 'x'", "dangerous_pattern"},
          {"SELECT 1 DROP TABLE a", "multiple_statements"},
          {"SELECT * FROM a DELETE FROM a", "multiple_statements"},
          {"SELECT 1 SELECT 2", "multiple_statements"},
          {"CREATE PROCEDURE p() BEGIN ATOMIC SELECT 1; END; DROP TABLE a", "multiple_statements"});
}

TEST(a_syntax_error_has_its_place_in_bytes)
{
    const struct statement *statement = analyse("SELECT 'äö' FROM WHERE");

    assert_true(statement->syntax_error);
    assert_string_equal(statement->source + statement->refusal.offset, "WHERE");
}

TEST(calls_fields_and_operators_are_all_calls)
{
    CHECK(calls, {"SELECT s.f(g(1)) FROM h()", "s.f g h"},
          {"SELECT a.x, a.*, (y).z FROM a", "row.x value.z"},
          {"SELECT u.f FROM unnest(x) u", "value.f unnest"},
          {"SELECT 1 OPERATOR(s.+) 2, x LIKE y, x BETWEEN 1 AND 2", "s.+ ~~ >= <="},
          {"SELECT x IN (TABLE a), x <> ALL (TABLE a) ORDER BY 1 USING <<", "= <> <<"},
          {"SELECT current_user, user, system_user, \"system_user\", current_date",
           "current_user user system_user"},
          {"CALL p(f())", "f"}, {"CREATE FUNCTION f(x int = g()) RETURNS int RETURN h()", "g h"},
          {"CREATE TRIGGER g AFTER INSERT ON a EXECUTE FUNCTION f()", "f"},
          {"CREATE TYPE r AS RANGE (subtype = int, subtype_diff = f)", "f"},
          {"ALTER TABLE a ALTER x SET DEFAULT nextval('s')", ""},
          {"ALTER TABLE a ALTER x SET DEFAULT nextval(y)", "nextval"},
          {"INSERT INTO a VALUES (nextval('s'))", "nextval"});
}

TEST(a_span_covers_the_dotted_name_and_no_more)
{
    CHECK(spans, {"SELECT 'ä', 1::s . \"T\"[] FROM ONLY (s/**/.a) x", "<s . \"T\"> <s    .a>"},
          {"SELECT s.f (1), CURRENT_USER, trim(x)", "<s.f> <CURRENT_USER> <trim>"},
          {"SELECT * FROM U&\"s\" UESCAPE '!'.U&\"a\" UESCAPE '!' x",
           "<U&\"s\" UESCAPE '!'.U&\"a\" UESCAPE '!'>"},
          {"DROP TABLE a, s.\"B\"", "<a> <s.\"B\">"});
}

TEST(the_row_cap_goes_only_where_it_keeps_the_meaning)
{
    CHECK(limit, {"SELECT 1 OFFSET 2; -- x", "append"},
          {"SELECT 1 UNION (SELECT 2 LIMIT 3)", "append"},
          {"WITH w AS (SELECT 1 LIMIT 2) (TABLE w LIMIT 3)", "<3> 3"},
          {"SELECT 1 LIMIT 5000000000 OFFSET 1", "<5000000000> 5000000000"},
          {"SELECT 1 FETCH NEXT 7 ROWS ONLY", "<7> 7"}, {"SELECT 1 LIMIT ALL", "<ALL> -1"},
          {"SELECT 1 LIMIT $1", "<$1>"}, {"SELECT 1 FETCH FIRST ROW ONLY", ""},
          {"SELECT 1 ORDER BY 1 FETCH FIRST 2 ROWS WITH TIES", ""}, {"SELECT 1 LIMIT -1", ""},
          {"SELECT 1 LIMIT 1 + 1", ""}, {"SELECT 1 LIMIT 1.5", ""}, {"SELECT 1 LIMIT $1[1]", ""},
          {"SELECT 1 LIMIT 99999999999999999999", ""}, {"SELECT 1 FROM a FOR UPDATE", ""},
          {"SELECT 1 INTO a", ""}, {"EXPLAIN SELECT 1", ""});
}

TEST(costly_and_unbounded_statements_are_marked)
{
    CHECK(traits, {"SELECT lower(x), CASE x WHEN 1 THEN 2 END FROM a WHERE y = 1", ""},
          {"SELECT * FROM a, b", "costly"}, {"SELECT DISTINCT x FROM a", "costly"},
          {"SELECT count(*) FROM a", "costly"}, {"SELECT * FROM a ORDER BY 1", "costly"},
          {"UPDATE a SET x = 1 FROM b WHERE true", "costly"}, {"DELETE FROM a", "unbounded"},
          {"WITH w AS (UPDATE a SET x = 1) SELECT 1 WHERE true", "costly unbounded"});
}

static void check_repeated(const char *start, const char *piece, unsigned count, const char *end,
                           const char *expected)
{
    struct buf sql = {0};

    buf_puts(&sql, start);
    while (count--)
        buf_puts(&sql, piece);
    buf_puts(&sql, end);
    CHECK(tables, {buf_text(&sql), expected});
    buf_free(&sql);
}

TEST(long_ordinary_statements_are_understood_to_their_end)
{
    check_repeated("SELECT 1 WHERE x = 0", " OR x BETWEEN 1 AND 2", 4000, " OR (TABLE a)", "a");
    check_repeated("SELECT 1 WHERE x IN (0", ", -1", 11000, ", (TABLE a))", "a");
    check_repeated("SELECT CASE", " WHEN x = 1 THEN 2", 4000, " END FROM a", "a");
    check_repeated("SELECT (TABLE a)", " || 'x'", 9900, "", "a");
    check_repeated("SELECT", " NOT", 9900, " (TABLE a)", "a");
    check_repeated("SELECT * FROM a", " UNION ALL SELECT 1, '{'", 3000, "", "a");
}

TEST(nesting_up_to_the_limit_is_understood)
{
    struct buf end = {0};

    buf_puts(&end, "TABLE a");
    for (int i = 0; i < 199; i++)
        buf_putc(&end, ')');
    check_repeated("", "SELECT 1 + (", 199, buf_text(&end), "a");
    buf_free(&end);
}

TEST(a_chain_that_would_overflow_the_stack_is_refused)
{
    static const char *const links[] = {
        "+1",
        "::a",
        " ISNULL",
        "+a.or",
        " COLLATE c",
        " UNION SELECT 1,2",
        "+(1 OR 2)",
        "+CASE WHEN 1 OR 2 THEN 3 END",
        " BETWEEN 1 AND 2 ISNULL",
    };

    for (size_t i = 0; i < COUNT_OF(links); i++)
        check_repeated("SELECT 1", links[i], 30000, "", "limit_exceeded");
    check_repeated("SELECT 1 FROM a", " JOIN b ON x AND y", 30000, "", "limit_exceeded");
    check_repeated("SELECT", " NOT", 30000, " x", "limit_exceeded");
}

/* Each level stands between `before` and `after`. */
static void check_nested(const char *before, const char *after, unsigned levels,
                         const char *expected)
{
    struct buf end = {0};

    buf_puts(&end, "DELETE FROM b");
    for (unsigned i = 0; i < levels; i++)
        buf_puts(&end, after);
    check_repeated("", before, levels, buf_text(&end), expected);
    buf_free(&end);
}

TEST(a_row_assignment_that_would_multiply_the_tree_is_refused)
{
    static const char *const levels[][2] = {
        {"UPDATE a SET (x, y) = (WITH u AS (", ") SELECT 1)"},
        {"UPDATE a SET z = 1, (x, y[1]) =-(WITH u AS (", ") SELECT 1)"},
        {"UPDATE a SET (x, y) = a.where + ARRAY[1, (WITH u AS (", ") SELECT 1)]"},
        {"UPDATE a SET (x, y) = 1 IS DISTINCT FROM (WITH u AS (", ") SELECT 1)"},
        {"UPDATE a SET (x, y) = CASE (1) WHEN (WITH u AS (", ") SELECT 1) THEN 1 END"},
        {"INSERT INTO a SELECT ON CONFLICT (x) DO UPDATE SET (x, y) = (WITH u AS (", ") SELECT)"},
    };

    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        check_nested(levels[i][0], levels[i][1], 2, "a! a! b!");
        check_nested(levels[i][0], levels[i][1], 60, "limit_exceeded");
    }
    check_repeated("UPDATE a SET (x", ", x", 200000, ") = (SELECT 1, 2, 3)", "limit_exceeded");
    check_repeated("UPDATE a SET (x", ", x", 1600, ") = (TABLE b)", "a! b");
    check_repeated("UPDATE a SET (k, l, m, n, o, p, q, r, s, t) = ROW(v.*) FROM (VALUES (1)",
                   ", (1)", 30000, ") v", "a!");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_found_wherever_a_query_can_hold_one),
        cmocka_unit_test(a_cte_hides_a_table_only_within_its_scope),
        cmocka_unit_test(ddl_names_every_table_that_it_touches),
        cmocka_unit_test(ddl_that_reaches_unnamed_tables_says_so),
        cmocka_unit_test(a_statement_has_every_verb_that_it_performs),
        cmocka_unit_test(what_is_not_about_tables_or_routines_is_refused),
        cmocka_unit_test(a_syntax_error_has_its_place_in_bytes),
        cmocka_unit_test(calls_fields_and_operators_are_all_calls),
        cmocka_unit_test(a_span_covers_the_dotted_name_and_no_more),
        cmocka_unit_test(the_row_cap_goes_only_where_it_keeps_the_meaning),
        cmocka_unit_test(costly_and_unbounded_statements_are_marked),
        cmocka_unit_test(long_ordinary_statements_are_understood_to_their_end),
        cmocka_unit_test(nesting_up_to_the_limit_is_understood),
        cmocka_unit_test(a_chain_that_would_overflow_the_stack_is_refused),
        cmocka_unit_test(a_row_assignment_that_would_multiply_the_tree_is_refused),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&arena);
    return failed;
}
