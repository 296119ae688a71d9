/* No database is asked here, so a name in quotes is taken as meant. */
#include "policy/file/slips.h"

#include "base/text.h"
#include "policy/pattern.h"
#include "policy/sensitive.h"

#include <string.h>

const char *slips_meant_key(struct document *document, const char *key, const char *const *known)
{
    /* The nearest key by its letters would mislead: deniedTables is not deniedVerbs. */
    static const struct {
        const char *keys[9], *meant;
    } guesses[] = {
        {{"*column*", "mask", "masks"}, "\"tables\": {\"columns\": {...}} in a rule"},
        {{"*den*table*", "*table*den*", "*block*table*", "*exclu*table*", "*hid*table*", "deny",
          "denylist", "blocklist"},
         "\"tables\": {\"deny\": [...]} in a rule"},
        {{"*allow*table*", "*table*allow*", "*inclu*table*", "allow", "allowlist"},
         "\"tables\": {\"allow\": [...]} in a rule"},
        {{"rows", "*filter*", "tables.rows"}, "\"tables\": {\"rows\": {...}} in a rule"},
        {{"strict"}, "\"strict\" beside \"rules\""},
    };

    for (size_t i = 0; i < COUNT_OF(guesses); i++)
        if (pattern_find(guesses[i].keys, key))
            return arena_printf(document->arena, " (did you mean %s?)", guesses[i].meant);
    return document_suggest(document, key, known);
}

/* What a word processor slips in unseen. */
static bool has_invisible(const char *pattern)
{
    struct buf visible = {0};

    text_put_visible(&visible, pattern, strlen(pattern), TEXT_ONE_LINE);
    bool found = visible.length != strlen(pattern) || strstr(pattern, "\xC2\xA0");

    buf_free(&visible);
    return found;
}

static bool is_quoted(const char *pattern, struct piece part)
{
    return part.bytes > pattern && strchr("\"`[", part.bytes[-1]);
}

static bool has_unquoted(const char *pattern, const char *characters)
{
    struct piece parts[NAME_MAX_PARTS];
    unsigned count = pattern_split(pattern, parts);

    for (unsigned i = 0; i < count; i++)
        if (!is_quoted(pattern, parts[i]) && strcspn(parts[i].bytes, characters) < parts[i].length)
            return true;
    return false;
}

static const char *with_stars(const char *pattern, struct arena *arena)
{
    char *meant = arena_strdup(arena, pattern);

    for (char *at = meant; (at = strpbrk(at, "%?"));)
        *at = '*';
    return meant;
}

/* What is wrong with the pattern's characters, or NULL. */
static const char *spelling_slip(const char *pattern, struct arena *arena)
{
    const char *any = strstr(pattern, "_.*");

    if (has_invisible(pattern))
        return "it holds an invisible character, so type it again";
    if (has_unquoted(pattern, "%?"))
        return arena_printf(arena, "the one wildcard is * (did you mean \"%.64s\"?)",
                            with_stars(pattern, arena));
    if (has_unquoted(pattern, ",;|"))
        return "each pattern takes its own quotes, as in [\"a\", \"b\"]";
    if (any)
        return arena_printf(arena, "it is no regular expression (did you mean \"%.*s_%.64s\"?)",
                            (int)(any - pattern), pattern, any + 2);
    if (has_unquoted(pattern, "^\\{}[]'\"`"))
        return "the one wildcard is *, and a name with such characters goes in [brackets]";
    return NULL;
}

/* Whether the rule has this name elsewhere as that of a table. */
static bool is_named_as_table(const struct policy_rule *rule, struct piece name)
{
    struct piece parts[NAME_MAX_PARTS];
    size_t allowed = rule->tables_allow.count, columns = rule->column_rule_count;

    for (size_t i = 0; i < allowed + columns + rule->row_rule_count; i++) {
        const char *pattern = i < allowed ? rule->tables_allow.items[i]
                              : i < allowed + columns
                                  ? rule->column_rules[i - allowed].table
                                  : rule->row_rules[i - allowed - columns].table;

        if (pattern_split(pattern, parts) && parts[0].length == name.length &&
            pattern_matches(name, parts[0]))
            return true;
    }
    return false;
}

/* Whether table.column stands where schema.table is read. Only on SQLite is that certain. */
static bool names_column(const struct policy_rule *rule, const char *pattern, struct arena *arena)
{
    static const char *const usual_schemas[] = {"public", "dbo", "main", "temp", NULL};
    struct piece parts[NAME_MAX_PARTS];

    if (pattern_split(pattern, parts) < 2 || is_quoted(pattern, parts[0]))
        return false;
    const char *last = arena_copy(arena, parts[0].bytes, parts[0].length);
    const char *owner = arena_copy(arena, parts[1].bytes, parts[1].length);

    if (pattern_find(usual_schemas, owner) || strcmp(last, "*") == 0)
        return false;
    /* A plural, such as `emails`, is more likely a table. */
    bool is_columns_name =
        sensitive_name(last) && !strchr(last, '*') && last[strlen(last) - 1] != 's';

    if (strchr(owner, '*'))
        return is_columns_name;
    return is_columns_name || policy_likely_dialect(rule) == DIALECT_SQLITE ||
           is_named_as_table(rule, parts[1]);
}

static void check_pattern(struct reading *reading, const cJSON *list, const cJSON *entry)
{
    struct arena *arena = reading->document->arena;
    const char *pattern = cJSON_IsArray(list) ? entry->valuestring : entry->string;
    const char *slip = spelling_slip(pattern, arena);

    if (slip)
        reading_note(reading, POLICY_WARNING, entry,
                     "\"%.64s\" in tables.%s matches only a table of that very name: %s", pattern,
                     list->string, slip);
    else if (!strcmp(list->string, "deny") && names_column(reading->rule, pattern, arena))
        reading_note(
            reading, POLICY_WARNING, entry,
            "\"%.64s\" in tables.deny is read as schema.table, and hides no column (did you "
            "mean \"columns\": {\"%.64s\": \"deny\"}? If it is a table, put its name in "
            "[brackets])",
            pattern, pattern);
}

void slips_check_tables(struct reading *reading, const cJSON *tables)
{
    for (const cJSON *list = tables ? tables->child : NULL; list; list = list->next)
        for (const cJSON *entry = list->child; entry; entry = entry->next)
            check_pattern(reading, list, entry);
}
