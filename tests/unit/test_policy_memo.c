/* A remembered analysis is the one that a fresh parse would give. */
#include "unit.h"

#include "policy/memo.h"

#include <stdlib.h>
#include <string.h>

static struct arena arena;
static struct memo memo;

static const struct statement *recall(const char *sql)
{
    const struct statement *kept =
        memo_analyse(&memo, &(struct host_facts){DIALECT_POSTGRES}, sql, strlen(sql), &arena);
    const struct statement *fresh = statement_analyse(DIALECT_POSTGRES, sql, strlen(sql), &arena);

    assert_string_equal(kept->source, sql);
    assert_string_equal(kept->text, fresh->text);
    assert_int_equal(kept->kind, fresh->kind);
    assert_int_equal(kept->verbs, fresh->verbs);
    assert_int_equal(kept->parameter_count, fresh->parameter_count);
    assert_int_equal(kept->limit.form, fresh->limit.form);
    assert_int_equal(kept->limit.count, fresh->limit.count);
    assert_int_equal(kept->tokens.count, fresh->tokens.count);
    assert_int_equal(kept->table_count, fresh->table_count);
    for (size_t i = 0; i < fresh->table_count; i++)
        assert_string_equal(kept->tables[i].name.name, fresh->tables[i].name.name);
    assert_int_equal(kept->function_count, fresh->function_count);
    for (size_t i = 0; i < fresh->function_count; i++)
        assert_string_equal(kept->functions[i].name.name, fresh->functions[i].name.name);
    return kept;
}

TEST(other_keys_reuse_the_analysis)
{
    const struct statement *first = recall("SELECT a FROM t1 WHERE id = 123;");

    assert_ptr_equal(recall("SELECT a FROM t1 WHERE id = 987;"), first);
    assert_ptr_not_equal(recall("SELECT a FROM t2 WHERE id = 987;"), first);
    assert_ptr_not_equal(recall("SELECT a FROM t1 WHERE id = f();"), first);
    assert_ptr_equal(recall("SELECT a FROM t1 WHERE id = 555;"), first);
}

TEST(any_changed_byte_gives_the_fresh_analysis)
{
    static const char *const queries[] = {
        "SELECT a1, f2(3) FROM s4.t5 WHERE id = 6789 AND x = $1 LIMIT 10 OFFSET 20",
        "/* 1 */ SELECT 't1'::regclass, \"c2\" FROM U&\"\\0074\" WHERE n > 1.5e3 -- 44\n;",
        "SELECT * FROM t1 ORDER BY 1 FETCH FIRST 500 ROWS ONLY",
        "WITH c1 AS (SELECT 1 FROM t2 LIMIT 3) SELECT 2147483647, x[12] FROM c1",
        "DELETE FROM t1 WHERE id = 22",
    };
    static const char replacements[] = "01234567890123456789 x;'(-";
    unsigned seed = 1;

    for (int round = 0; round < 4000; round++) {
        char *sql = arena_strdup(&arena, queries[(size_t)rand_r(&seed) % COUNT_OF(queries)]);
        char *digit = strpbrk(sql + (size_t)rand_r(&seed) % strlen(sql), "0123456789");

        if (digit)
            *digit = replacements[(size_t)rand_r(&seed) % strlen(replacements)];
        recall(sql);
        arena_reset(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_keys_reuse_the_analysis),
        cmocka_unit_test(any_changed_byte_gives_the_fresh_analysis),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    memo_free(&memo);
    arena_free(&arena);
    return failures;
}
