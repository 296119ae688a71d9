/* Reads tables.columns and tables.rows. Whatever is in doubt makes the rule malformed. */
#include "policy/file/hiding.h"

#include "policy/hiding.h"
#include "policy/name_counts.h"
#include "policy/pattern.h"

#include <string.h>

static const cJSON *entries(struct reading *reading, const cJSON *object, const char *example)
{
    struct name_counts seen = {0};

    if (!cJSON_IsObject(object)) {
        reading_note(reading, POLICY_MALFORMED, object, "tables.%s takes an object such as %s",
                     object->string, example);
        return NULL;
    }
    for (const cJSON *entry = object->child; entry; entry = entry->next)
        if ((*name_counter(&seen, entry->string, reading->document->arena))++)
            reading_note(reading, POLICY_MALFORMED, entry,
                         "duplicate key \"%.64s\" in tables.%s: keep one", entry->string,
                         object->string);
    return object->child;
}

/* A part as a pattern of its own. The quotes keep its dots and spaces. */
static const char *quoted_part(struct piece part, struct arena *arena)
{
    char quote = memchr(part.bytes, '"', part.length) ? '`' : '"';

    return arena_printf(arena, "%c%.*s%c", quote, (int)part.length, part.bytes, quote);
}

void hiding_read_columns(struct reading *reading, const cJSON *object)
{
    struct policy_rule *rule = reading->rule;
    struct arena *arena = reading->document->arena;
    const char *words[MASK_COUNT] = {0};

    for (int mask = MASK_DENY; mask < MASK_COUNT; mask++)
        words[mask - MASK_DENY] = mask_name((enum mask)mask);
    for (const cJSON *entry = entries(reading, object, "{\"people.email\": \"email\"}"); entry;
         entry = entry->next) {
        struct piece parts[NAME_MAX_PARTS];
        unsigned count = pattern_split(entry->string, parts);

        if (count != 2 && count != 3) {
            reading_note(reading, POLICY_MALFORMED, entry,
                         "\"%.64s\" in tables.columns names no column: write table.column, "
                         "schema.table.column or *.column",
                         entry->string);
            continue;
        }
        const char *table = quoted_part(parts[1], arena);

        *ARENA_PUSH(arena, rule->column_rules, rule->column_rule_count) = (struct column_rule){
            .key = arena_strdup(arena, entry->string),
            .table = count == 3 ? arena_printf(arena, "%s.%s", quoted_part(parts[2], arena), table)
                                : table,
            .column = quoted_part(parts[0], arena),
            .column_name = arena_copy(arena, parts[0].bytes, parts[0].length),
            .mask = MASK_DENY + reading_choice(reading, entry, "a column in tables.columns", words),
        };
    }
}

void hiding_read_rows(struct reading *reading, const cJSON *object)
{
    struct policy_rule *rule = reading->rule;
    struct arena *arena = reading->document->arena;

    for (const cJSON *entry = entries(reading, object, "{\"sales\": \"org = 7\"}"); entry;
         entry = entry->next) {
        struct piece parts[NAME_MAX_PARTS];
        unsigned count = pattern_split(entry->string, parts);
        const char *filter = reading_text(reading, entry, "a table in tables.rows");

        if (count != 1 && count != 2)
            reading_note(reading, POLICY_MALFORMED, entry,
                         "\"%.64s\" in tables.rows names no table: write table or schema.table",
                         entry->string);
        *ARENA_PUSH(arena, rule->row_rules, rule->row_rule_count) =
            (struct row_rule){arena_strdup(arena, entry->string), filter};
    }
}

/* NULL if it can be read. A DSN does not tell its engine, so there any that hides will do: the
 * filter is read again on the host. */
static const char *filter_fault(const char *filter, const enum dialect *known, struct arena *arena)
{
    const char *why = NULL;

    for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        struct span condition;

        if (known ? dialect != *known : !hiding_supports(dialect))
            continue;
        const struct statement *read = hiding_read_filter(&(struct host_facts){.dialect = dialect},
                                                          "t", filter, &condition, arena);

        if (read->kind != STATEMENT_REFUSED)
            return NULL;
        why = why ? why : read->refusal.why;
    }
    return why;
}

void hiding_check_rule(struct reading *reading, const cJSON *tables)
{
    struct policy_rule *rule = reading->rule;
    enum dialect dialect = policy_likely_dialect(rule);
    bool is_known = rule->has_dialect || dialect != DIALECT_GENERIC;
    const cJSON *rows = cJSON_GetObjectItemCaseSensitive(tables, "rows");
    struct arena scratch = {0};

    if (policy_hides(rule) && is_known && !hiding_supports(dialect)) {
        reading_note(
            reading, POLICY_MALFORMED, tables,
            "tables.columns and tables.rows work on PostgreSQL, MySQL, MariaDB and SQLite, "
            "not with the dialect %s: deny the tables instead",
            dialect_name(dialect));
        return;
    }
    if (policy_hides(rule) && rule->verbatim_errors) {
        rule->verbatim_errors = false;
        reading_note(reading, POLICY_WARNING, tables,
                     "hostErrors stays masked beside tables.columns and tables.rows, since a "
                     "database's errors quote values and filters");
    }
    for (const cJSON *entry = rows ? rows->child : NULL; entry; entry = entry->next) {
        const char *why = filter_fault(entry->valuestring, is_known ? &dialect : NULL, &scratch);

        if (why)
            reading_note(reading, POLICY_MALFORMED, entry,
                         "the filter on \"%.64s\" cannot be read: %s", entry->string, why);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
}
