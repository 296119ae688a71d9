/* Judges each open column of the permitted tables, and writes the key that would cover it. */
#include "proxy/tools/doctor/suggest.h"

#include "base/text.h"
#include "policy/name_counts.h"
#include "proxy/tools/doctor/sample.h"

#include <ctype.h>
#include <string.h>

/* A name as one part of a pattern. A star stands for a character that a pattern cannot hold. */
static const char *pattern_part(const char *name, struct arena *arena)
{
    struct buf part = {0}, visible = {0};
    bool is_plain = true;

    for (size_t length; *name; name += length) {
        uint32_t character = 0;

        length = text_decode(name, strlen(name), &character);
        length = length ? length : 1;
        buf_clear(&visible);
        text_put_visible(&visible, name, length, TEXT_ONE_LINE);
        if (visible.length != length || character == 0xA0 || *name == ']' || *name == '`')
            buf_putc(&part, '*');
        else
            buf_put(&part, name, length);
        is_plain &= character >= 0x80 || *name == '_' || isalnum((unsigned char)*name);
    }
    buf_free(&visible);
    const char *text = arena_keep(arena, &part);

    return is_plain && *text ? text : arena_printf(arena, "[%s]", *text ? text : "*");
}

/* A bare name means that table in every schema, so it serves only where there is no other. */
static const char *table_pattern(const struct survey *survey, const struct surveyed_table *table)
{
    const struct qualified_name *name = &table->twin->name;
    const char *bare = pattern_part(name->name, survey->arena);
    const char *usual = survey->facts.default_schema;
    bool needs_schema = !usual || strcmp(usual, name->schema) != 0;

    for (size_t i = 0; i < survey->table_count; i++)
        needs_schema |=
            &survey->tables[i] != table && !strcasecmp(survey->tables[i].name.name, name->name);
    if (!needs_schema)
        return bare;
    return arena_printf(survey->arena, "%s.%s", pattern_part(name->schema, survey->arena), bare);
}

/* A parent's rules cover its children, and a rule on one child would make the parent unreadable. */
static bool is_inherited(const struct survey *survey, const struct surveyed_table *table,
                         const char *column)
{
    for (size_t up = 1; up < table->lineage.count; up++) {
        const struct qualified_name *owner = &table->lineage.names[up];

        for (size_t i = 0; i < survey->table_count; i++) {
            const struct twin *parent = survey->tables[i].twin;

            if (parent && survey->tables[i].permitted && !strcmp(parent->name.name, owner->name) &&
                !strcmp(parent->name.schema, owner->schema) && twin_column(parent, column))
                return true;
        }
    }
    return false;
}

static bool has_own_column(const struct survey *survey, const struct surveyed_table *table)
{
    for (size_t i = 0; i < table->twin->column_count; i++)
        if (!is_inherited(survey, table, table->twin->columns[i].column->name))
            return true;
    return false;
}

static void note_unread(struct survey *survey, const struct surveyed_table *table,
                        struct suggestions *found, const char *why)
{
    *ARENA_PUSH(survey->arena, found->unread.items, found->unread.count) =
        arena_printf(survey->arena, "%s (%s)", table->name.name, why);
}

/* A host's own words could quote a value. */
static const char *sample_fault(const struct survey *survey)
{
    const char *sqlstate = survey->error.fault.sqlstate;

    if (!strcmp(sqlstate, "42501"))
        return "the login may not read it";
    if (!strcmp(sqlstate, "57014"))
        return "no rows within queryTimeoutSeconds";
    return arena_printf(survey->arena, "SQLSTATE %s", sqlstate);
}

static bool suggest_in_table(struct survey *survey, const struct surveyed_table *table,
                             struct suggestions *found, struct name_counts *keys)
{
    const struct twin *twin = table->twin;
    struct sensitive_tally *tallies =
        arena_array(survey->arena, twin->column_count, sizeof *tallies);

    /* The first rows of a view or a foreign table can cost as much as all of them. */
    if (table->fact->kind == RELATION_TABLE && !sample_table(survey, table, tallies)) {
        if (survey->error.lost)
            return fault_set(&survey->error.fault, "08006",
                             "the connection was lost while reading %s", twin->name.name);
        note_unread(survey, table, found, sample_fault(survey));
    }
    for (size_t i = 0; i < twin->column_count; i++) {
        const struct schema_column *column = twin->columns[i].column;
        struct sensitive_verdict verdict = sensitive_judge(column, &tallies[i]);

        if (!verdict.kind || twin->columns[i].mask != MASK_NONE ||
            is_inherited(survey, table, column->name))
            continue;
        const char *key = arena_printf(survey->arena, "%s.%s", table_pattern(survey, table),
                                       pattern_part(column->name, survey->arena));

        if (!(*name_counter(keys, key, survey->arena))++)
            *ARENA_PUSH(survey->arena, found->items, found->count) =
                (struct suggestion){key, table, column, verdict};
    }
    return true;
}

bool suggest_columns(struct survey *survey, struct suggestions *found)
{
    struct name_counts keys = {0};

    *found = (struct suggestions){0};
    for (size_t i = 0; i < survey->table_count; i++) {
        const struct surveyed_table *table = &survey->tables[i];

        if (!table->permitted || !table->twin)
            continue;
        found->table_count++;
        if (!table->twin->column_count)
            note_unread(survey, table, found, "the host lists no columns");
        else if (has_own_column(survey, table) && !suggest_in_table(survey, table, found, &keys))
            return false;
    }
    return true;
}
