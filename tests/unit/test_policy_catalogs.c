/* Which names are catalogs, and which statements are the snapshot's. */
#include "unit.h"

#include "policy/catalogs.h"

#include <string.h>

struct example {
    enum dialect dialect;
    const char *text;
};

static const struct statement *recognise(struct example example, struct arena *arena)
{
    return catalog_recognise(example.dialect, 0, example.text, strlen(example.text), arena);
}

TEST(each_engines_catalogs_are_known_and_lookalikes_are_not)
{
    static const struct {
        enum dialect dialect;
        enum catalog_use use;
        const char *schema, *name;
    } cases[] = {
        {DIALECT_POSTGRES, CATALOG_FILTERED, NULL, "pg_class"},
        {DIALECT_POSTGRES, CATALOG_FILTERED, "information_schema", "columns"},
        {DIALECT_POSTGRES, CATALOG_REFUSED, NULL, "pg_shadow"},
        {DIALECT_POSTGRES, CATALOG_REFUSED, "pg_catalog", "pg_added_next_year"},
        {DIALECT_POSTGRES, CATALOG_REFUSED, "information_schema", "user_mapping_options"},
        {DIALECT_POSTGRES, CATALOG_REFUSED, "public", "pg_stat_statements"},
        {DIALECT_POSTGRES, CATALOG_REFUSED, "pg_toast", "pg_toast_16400"},
        {DIALECT_POSTGRES, CATALOG_UNRELATED, NULL, "pg_search_documents"},
        {DIALECT_POSTGRES, CATALOG_UNRELATED, "public", "pg_class"},
        {DIALECT_SQLITE, CATALOG_REFUSED, "main", "SQLITE_MASTER"},
        {DIALECT_SQLITE, CATALOG_REFUSED, NULL, "pragma_table_info"},
        {DIALECT_SQLITE, CATALOG_UNRELATED, "main", "sqlites"},
        {DIALECT_MYSQL, CATALOG_REFUSED, "mysql", "user"},
        {DIALECT_MYSQL, CATALOG_REFUSED, "PERFORMANCE_SCHEMA", "threads"},
        {DIALECT_MYSQL, CATALOG_UNRELATED, "app", "user"},
        {DIALECT_TSQL, CATALOG_REFUSED, "sys", "tables"},
        {DIALECT_TSQL, CATALOG_REFUSED, "dbo", "sysobjects"},
        {DIALECT_TSQL, CATALOG_UNRELATED, "dbo", "system_events"},
        {DIALECT_GENERIC, CATALOG_REFUSED, NULL, "ALL_TAB_COLUMNS"},
        {DIALECT_GENERIC, CATALOG_REFUSED, NULL, "user_tables"},
        {DIALECT_GENERIC, CATALOG_REFUSED, NULL, "DBA_USERS"},
        {DIALECT_GENERIC, CATALOG_REFUSED, NULL, "V$SESSION"},
        {DIALECT_GENERIC, CATALOG_UNRELATED, NULL, "all_orders"},
        {DIALECT_GENERIC, CATALOG_UNRELATED, NULL, "user_accounts"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (catalog_relation_use(cases[i].dialect, cases[i].schema, cases[i].name) != cases[i].use)
            fail_msg("%s", cases[i].name);
}

TEST(an_unknown_pg_function_is_refused)
{
    assert_int_equal(catalog_function_use("pg_get_viewdef"), CATALOG_FILTERED);
    assert_int_equal(catalog_function_use("pg_get_added_next_year"), CATALOG_REFUSED);
    assert_int_equal(catalog_function_use("array_in"), CATALOG_REFUSED);
    assert_int_equal(catalog_function_use("pg_size_pretty"), CATALOG_UNRELATED);
    assert_int_equal(catalog_function_use("regexp_replace"), CATALOG_UNRELATED);
}

TEST(a_snapshot_statement_has_its_facts)
{
    struct arena arena = {0};
    const struct statement *statement = recognise(
        (struct example){DIALECT_SQLITE, "WITH t(a) AS (SELECT oid FROM pg_class) /**/ SELECT $2"
                                         " FROM t, (LEVEE_CATALOG.tables JOIN pg_am ON true);"},
        &arena);

    assert_non_null(statement);
    assert_int_equal(statement->kind, STATEMENT_SNAPSHOT);
    assert_int_equal(statement->verbs, VERB_SELECT);
    assert_int_equal(statement->parameter_count, 2);
    assert_int_equal(statement->table_count, 3);
    assert_string_equal(statement->tables[0].name.schema, "pg_catalog");
    assert_string_equal(statement->tables[1].name.schema, "levee_catalog");
    assert_null(strpbrk(statement->text, "*;"));
    arena_free(&arena);
}

TEST(catalog_queries_and_probes_are_recognised)
{
    static const struct example examples[] = {
        {DIALECT_POSTGRES, "select * from \"levee_catalog\".tables"},
        {DIALECT_MYSQL, "SELECT `TABLE_NAME` FROM `information_schema`.`TABLES`"},
        {DIALECT_MYSQL, "-- why\nshow full columns from t in db like 'a%'"},
        {DIALECT_MYSQL, "SELECT VERSION(), DATABASE(), USER()"},
        {DIALECT_TSQL, "SELECT * FROM [INFORMATION_SCHEMA].[COLUMNS]"},
        {DIALECT_SQLITE, "select pg_catalog.version()"},
        {DIALECT_SQLITE,
         "SELECT substring(relname FROM 2) FROM pg_class WHERE a IS DISTINCT FROM b"},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(examples); i++)
        if (!recognise(examples[i], &arena))
            fail_msg("%s", examples[i].text);
    arena_free(&arena);
}

TEST(other_statements_are_left_to_the_analysis)
{
    static const struct example examples[] = {
        {DIALECT_POSTGRES, "SELECT * FROM pg_class"},
        {DIALECT_POSTGRES, "SELECT 'levee_catalog.tables' -- FROM levee_catalog.tables"},
        {DIALECT_POSTGRES, "SELECT * FROM levee_catalog.tables, secret"},
        {DIALECT_POSTGRES, "SELECT * FROM levee_catalog.tables; DROP TABLE t"},
        {DIALECT_POSTGRES, "WITH d AS (DELETE FROM t) SELECT * FROM levee_catalog.tables"},
        {DIALECT_POSTGRES, "SELECT * INTO t FROM levee_catalog.tables"},
        {DIALECT_TSQL, "SELECT * FROM information_schema.tables DROP TABLE t"},
        {DIALECT_TSQL, "SELECT * FROM information_schema.tables SELECT 2"},
        {DIALECT_MYSQL, "SELECT version, pg_class FROM releases"},
        {DIALECT_MYSQL, "SELECT 1 AS user"},
        {DIALECT_MYSQL, "SELECT version(), load_file('/etc/passwd')"},
        {DIALECT_MYSQL, "SELECT * FROM information_schema.processlist"},
        {DIALECT_MYSQL, "SHOW TABLES; DROP TABLE t"},
        {DIALECT_MYSQL, "SHOW TABLES WHERE (SELECT 1 FROM secret)"},
        {DIALECT_MYSQL, "DESCRIBE SELECT 1"},
        {DIALECT_MYSQL, "SHOW TimeZone"},
        {DIALECT_SQLITE, "SHOW TABLES"},
        {DIALECT_SQLITE, "SELECT * FROM pg_class, pragma_table_info('secret')"},
        {DIALECT_SQLITE, "SELECT (SELECT 1 FROM secret) FROM pg_class"},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(examples); i++)
        if (recognise(examples[i], &arena))
            fail_msg("%s", examples[i].text);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_engines_catalogs_are_known_and_lookalikes_are_not),
        cmocka_unit_test(an_unknown_pg_function_is_refused),
        cmocka_unit_test(a_snapshot_statement_has_its_facts),
        cmocka_unit_test(catalog_queries_and_probes_are_recognised),
        cmocka_unit_test(other_statements_are_left_to_the_analysis),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
