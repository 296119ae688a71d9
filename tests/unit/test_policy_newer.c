/* PostgreSQL's newer syntax is read, and hides no table, type or call from the facts. */
#include "unit.h"

#include "policy/statement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct arena arena;

static const struct statement *analyse(const char *sql)
{
    return statement_analyse(DIALECT_POSTGRES, sql, strlen(sql), &arena);
}

/* How many of the facts' names are `name`, and stand where the text has it. */
static size_t mentions(const struct statement *statement, const char *name)
{
    size_t count = 0;

    for (size_t i = 0; i < statement->table_count + statement->function_count; i++) {
        const struct object_name *found =
            i < statement->table_count ? &statement->tables[i].name
                                       : &statement->functions[i - statement->table_count].name;

        count += strcmp(found->name, name) == 0 &&
                 strncmp(statement->text + found->span.start, name, found->span.length) == 0;
    }
    return count;
}

/* Puts `word` into place number `chosen`, and "x" into the others. NULL if there is none. */
static const char *fill(const char *line, size_t chosen, const char *word)
{
    struct buf out = {0};
    size_t place = 0;

    for (; *line; line++) {
        if (*line != '@') {
            buf_putc(&out, *line);
            continue;
        }
        buf_puts(&out, place++ == chosen ? word : "x");
        buf_puts(&out, *++line == 'E' ? "(1)" : "");
    }
    const char *sql = arena_keep(&arena, &out);

    return chosen < place ? sql : NULL;
}

/* A name that spells a word of a newer phrase may be refused, but must not be passed over. */
TEST(every_name_is_seen_whatever_it_spells)
{
    static const char *const words[] = {
        "secret", "value",  "format", "passing", "columns",  "nested",  "path",    "at",
        "keys",   "period", "empty",  "error",   "enforced", "storage", "virtual", "indent",
        "local",  "main",   "absent", "keep",    "wrapper",  "scalar",  "unknown", "encoding"};
    FILE *cases = fopen("tests/cases/newer_postgres.txt", "r");
    char line[1000];
    size_t seen = 0, wrong = 0;

    assert_non_null(cases);
    while (fgets(line, sizeof line, cases)) {
        for (size_t i = 0; line[0] != '#' && i < COUNT_OF(words); i++) {
            const char *sql;

            for (size_t place = 0; (sql = fill(line + 3, place, words[i])); place++) {
                const struct statement *statement = analyse(sql);
                bool refused = statement->kind == STATEMENT_REFUSED;

                seen += !refused;
                if (refused ? i == 0 : mentions(statement, words[i]) == 0) {
                    print_error("%s  %s\n", sql, refused ? statement->refusal.why : words[i]);
                    wrong++;
                }
            }
        }
        arena_reset(&arena);
    }
    fclose(cases);
    assert_int_equal(wrong, 0);
    assert_true(seen > 1000);
}

TEST(a_table_and_alias_that_spell_a_phrase_are_kept_or_refused)
{
    static const char *const cases[][2] = {
        {"SELECT 1_0 FROM at local", "at"},
        {"SELECT 1_0 FROM t JOIN at local ON true", "at"},
        {"SELECT JSON_ARRAY(SELECT 1 FROM format json)", "format"},
        {"CREATE TABLE m AS SELECT 1_0 FROM t JOIN storage main ON true", "storage"},
        {"CREATE TABLE m (a int DEFAULT 1_0, period secret)", "secret"},
        {"CREATE TABLE m (a int DEFAULT 1_0, storage main)", "main"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct statement *statement = analyse(cases[i][0]);

        assert_true(statement->kind == STATEMENT_REFUSED || mentions(statement, cases[i][1]));
    }
}

TEST(the_text_and_its_places_are_the_clients)
{
    const char *sql =
        "SELECT JSON_OBJECT('a' VALUE 1_000 RETURNING jsonb) FROM (TABLE t) LIMIT 500";
    const struct statement *statement = analyse(sql);

    assert_string_equal(statement->text, sql);
    assert_string_equal(sql + statement->limit.span.start, "500");
    assert_int_equal(analyse("SELECT 1 LIMIT 1_000")->limit.form, ROW_LIMIT_UNKNOWN);
    statement = analyse("SELECT 1_000_000 FROM WHERE");
    assert_string_equal(statement->source + statement->refusal.offset, "WHERE");
}

TEST(merge_keeps_its_verbs)
{
    assert_int_equal(analyse("MERGE INTO t USING s ON true WHEN NOT MATCHED BY SOURCE THEN DELETE "
                             "RETURNING *")
                         ->verbs,
                     VERB_MERGE | VERB_DELETE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_is_seen_whatever_it_spells),
        cmocka_unit_test(a_table_and_alias_that_spell_a_phrase_are_kept_or_refused),
        cmocka_unit_test(the_text_and_its_places_are_the_clients),
        cmocka_unit_test(merge_keeps_its_verbs),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&arena);
    return failures;
}
