/* The decision: the checks that every statement passes, in order. The first refusal ends it. */
#include "policy/decide.h"

#include "base/text.h"
#include "policy/copy.h"
#include "policy/dangerous.h"
#include "policy/hiding.h"
#include "policy/judge.h"
#include "policy/name_counts.h"
#include "policy/postgres/grammar.h"
#include "policy/settings.h"
#include "policy/wrapper.h"

#include <string.h>

struct trial {
    const struct policy *policy;
    const struct policy_rule *rule;
    const struct statement *statement;
    const struct host_facts *facts;
    struct arena *arena;
    struct verdict verdict;
    bool writes; /* whether or not it has such a verb */
};

/* Returns false, as a check that refuses does. */
PRINTF_LIKE(4, 5)
static bool refuse(struct trial *trial, enum reason reason, const char *key, const char *format,
                   ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *cause = arena_vprintf(trial->arena, format, arguments);
    va_end(arguments);
    trial->verdict.reason = reason;
    trial->verdict.key = key;
    trial->verdict.message = arena_printf(trial->arena, "%s: %s", reason_code(reason), cause);
    return false;
}

static void point_at(struct trial *trial, uint32_t offset)
{
    trial->verdict.position = statement_source_position(trial->statement, offset);
}

const char *decide_written_name(const struct object_name *name, struct arena *arena)
{
    const char *qualifiers[] = {name->schema, name->database, name->server};
    const char *text = name->name;

    for (unsigned i = 0; i + 1 < name->parts && i < COUNT_OF(qualifiers); i++)
        text = arena_printf(arena, "%s.%s", qualifiers[i] ? qualifiers[i] : "", text);
    return text;
}

/* Passes on what the analysis refused. */
static bool refuse_as_analysed(struct trial *trial)
{
    const struct statement *statement = trial->statement;
    const struct lex_error *refusal = &statement->refusal;
    unsigned host = trial->facts->major_version, grammar = postgres_grammar_version();

    if (refusal->reason != REASON_LIMIT_EXCEEDED && refusal->offset <= statement->source_length)
        trial->verdict.position =
            (uint32_t)text_count_characters(statement->source, refusal->offset) + 1;
    if (statement->syntax_error && host > grammar)
        return refuse(trial, refusal->reason, NULL,
                      "%s (Levee reads the grammar of PostgreSQL %u and the host runs %u: avoid "
                      "syntax that is newer than %u)",
                      refusal->why, grammar, host, grammar);
    return refuse(trial, refusal->reason, NULL, "%s", refusal->why);
}

/* 1. One statement, within the limits. */
static bool is_single(struct trial *trial)
{
    const struct statement *statement = trial->statement;

    if (statement->kind == STATEMENT_REFUSED &&
        statement->refusal.reason <= REASON_MULTIPLE_STATEMENTS)
        return refuse_as_analysed(trial);
    return true;
}

/* 2. No dangerous pattern. */
static bool is_free_of_danger(struct trial *trial)
{
    struct danger danger = dangerous_find(&trial->statement->tokens, trial->facts->dialect,
                                          &trial->policy->dangerous_patterns, trial->arena);

    if (!danger.pattern && trial->statement->wrapper)
        danger = dangerous_find(&trial->statement->wrapper->tokens, trial->facts->dialect,
                                &trial->policy->dangerous_patterns, trial->arena);
    if (danger.pattern)
        point_at(trial, danger.offset);
    else if (trial->statement->copy)
        danger = dangerous_find(&trial->statement->copy->written, trial->facts->dialect,
                                &trial->policy->dangerous_patterns, trial->arena);
    if (!danger.pattern)
        return true;
    if (danger.from_policy)
        return refuse(trial, REASON_DANGEROUS_PATTERN, "dangerousPatterns",
                      "the policy forbids \"%s\"; write the statement without it", danger.pattern);
    const char *words = danger.pattern + strspn(danger.pattern, "^ ");
    size_t length = strlen(words);

    while (strchr(" (=.'", words[length - 1]))
        length--;
    return refuse(trial, REASON_DANGEROUS_PATTERN, NULL,
                  "%.*s reaches files, programs or other servers, which no rule allows; work with "
                  "the tables of this alias alone",
                  (int)length, words);
}

/* 3. A form that Levee understands. */
static bool is_classified(struct trial *trial)
{
    const struct statement *statement = trial->statement;

    if (statement->kind == STATEMENT_REFUSED)
        return refuse_as_analysed(trial);
    if (statement->explain && trial->rule && !trial->rule->explain)
        return refuse(trial, REASON_UNCLASSIFIABLE, "explain",
                      "EXPLAIN is off on this alias; send the statement itself, or ask the "
                      "operator to set \"explain\": true");
    for (size_t i = 0; i < statement->command_count; i++) {
        const char *why = settings_refusal(&statement->commands[i], trial->facts, trial->arena);

        if (why)
            return refuse(trial, REASON_UNCLASSIFIABLE, NULL, "%s", why);
    }
    return true;
}

/* 4. An alias with a rule. */
static bool has_rule(struct trial *trial)
{
    if (trial->rule && trial->rule->access != ACCESS_NONE)
        return true;
    return refuse(trial, REASON_NO_RULE, "rules",
                  "no rule grants this alias; the database \"levee\" lists the aliases that you "
                  "may use");
}

static bool refuse_verbs(struct trial *trial, enum reason reason, const char *key, unsigned verbs)
{
    return refuse(trial, reason, key, "the statement performs %s, and this alias allows %s%s",
                  policy_verb_list(verbs, trial->arena), trial->rule->verbs ? "only " : "",
                  policy_verb_list(trial->rule->verbs, trial->arena));
}

/* 5. No verb that is denied. */
static bool has_no_denied_verb(struct trial *trial)
{
    unsigned denied = trial->statement->verbs & trial->rule->denied_verbs;

    return !denied || refuse_verbs(trial, REASON_VERB_DENIED, "deniedVerbs", denied);
}

/* 6. Only verbs that are allowed. */
static bool has_allowed_verbs(struct trial *trial)
{
    const struct policy_rule *rule = trial->rule;
    unsigned surplus = trial->statement->verbs & ~rule->verbs;
    const char *key = "allowedVerbs";

    if (trial->statement->locks_others_out && !(rule->verbs & VERBS_WRITING))
        return refuse(trial, REASON_VERB_NOT_ALLOWED, rule->read_only ? "readOnly" : key,
                      "LOCK TABLE in this mode can block others, and this alias may only read; "
                      "write IN ACCESS SHARE MODE");
    if (!surplus)
        return true;
    if (rule->read_only && (surplus & VERBS_WRITING))
        key = "readOnly";
    else if (surplus & ~rule->level_verbs)
        key = rule->access == ACCESS_SUPER ? "permissions" : "access";
    return refuse_verbs(trial, REASON_VERB_NOT_ALLOWED, key, surplus);
}

static bool heed(struct trial *trial, struct judgement judgement, enum reason reason,
                 const char *noun, const struct object_name *name)
{
    trial->verdict.uses_catalog |= judgement.uses_catalog;
    trial->verdict.calls_trusted |= judgement.trusted;
    trial->verdict.locks_session |= judgement.locks_session || judgement.trusted;
    trial->writes |= judgement.writes;
    if (!judgement.refusal)
        return true;
    point_at(trial, name->span.start);
    return refuse(trial, reason, judgement.key, "%s \"%.300s\" %s", noun,
                  decide_written_name(name, trial->arena), judgement.refusal);
}

static bool has_allowed_reach(struct trial *trial, size_t at)
{
    const struct reach *reach = &trial->statement->reaches[at];
    const struct reach_fact *fact = &trial->facts->reaches[at];
    bool is_permitted = judge_permits_reach(trial->rule, fact);

    if (reach->kind == REACH_NAMED_CONSTRAINT) {
        if (!trial->verdict.absent_constraint && (!is_permitted || fact->count == 0))
            trial->verdict.absent_constraint = reach->name.name;
        return true;
    }
    if (is_permitted)
        return true;
    if (reach->kind == REACH_SERIAL)
        return refuse(trial, REASON_TABLE_DENIED, "tables",
                      "the sequence of that column is not available on this alias");
    if (!trial->statement->reaches_unnamed)
        return refuse(trial, REASON_TABLE_DENIED, "tables",
                      "this would test the values of \"%.300s\" in a table that is not wholly "
                      "available on this alias; ask the operator to make this change",
                      reach->name.name);
    return refuse(trial, REASON_TABLE_DENIED, "tables",
                  "CASCADE from \"%.300s\" reaches a table that is not available on this alias; "
                  "leave CASCADE out, or ask the operator to make this change",
                  reach->name.name);
}

/* The tables that the statement reaches without naming them, under table rules. */
static bool has_allowed_reaches(struct trial *trial)
{
    const struct statement *statement = trial->statement;
    const struct host_facts *facts = trial->facts;

    if (statement->reaches_unnamed && !(statement->reach_is_traced && facts->relations))
        return refuse(trial, REASON_TABLE_DENIED, "tables",
                      "the statement reaches tables without naming them, as CASCADE and ALL TABLES "
                      "do; name each table instead");
    if (statement->reaches_unnamed && facts->reaches_are_old)
        return refuse(trial, REASON_TABLE_DENIED, "tables",
                      "this transaction sees the schema of the past, so Levee cannot tell what "
                      "CASCADE reaches; run it at READ COMMITTED");
    for (size_t i = 0;
         statement->locks_others_out && facts->relations && i < statement->table_count; i++)
        if (facts->relations[i].kind == RELATION_VIEW)
            return refuse(trial, REASON_TABLE_DENIED, "tables",
                          "locking a view locks tables without naming them; name each table");
    for (size_t i = 0; facts->reaches && i < statement->reach_count; i++)
        if (!has_allowed_reach(trial, i))
            return false;
    return true;
}

/* 7. Only tables that are allowed. */
static bool has_allowed_tables(struct trial *trial)
{
    static const char *const nouns[] = {
        [TABLE_NAMED] = "table", [TABLE_INDEX] = "index", [TABLE_TYPE] = "type"};
    const struct statement *statement = trial->statement;

    for (size_t i = 0; i < statement->table_count; i++)
        if (!heed(trial, judge_table(trial->rule, statement, trial->facts, i), REASON_TABLE_DENIED,
                  nouns[statement->tables[i].role], &statement->tables[i].name))
            return false;
    return policy_has_table_rules(trial->rule) ? has_allowed_reaches(trial) : true;
}

/* 8. Hidden columns and rows only where their twin can stand in. */
static bool keeps_to_twins(struct trial *trial)
{
    const struct statement *statement = trial->statement;
    struct string_list *applied = &trial->verdict.hiding;
    struct name_counts seen = {0};

    if (!policy_hides(trial->rule))
        return true;
    if (!hiding_supports(trial->facts->dialect))
        return refuse(
            trial, REASON_NO_RULE, "tables",
            "this alias's rule hides columns or rows, which Levee cannot do on its kind of "
            "database; ask the operator to run levee doctor");
    for (size_t i = 0; i < statement->table_count; i++) {
        struct hiding_judgement said =
            judge_hiding(trial->rule, statement, trial->facts, i, trial->arena);

        for (size_t j = 0; said.twin && j < said.twin->rules.count; j++)
            if (!(*name_counter(&seen, said.twin->rules.items[j], trial->arena))++)
                *ARENA_PUSH(trial->arena, applied->items, applied->count) =
                    said.twin->rules.items[j];
        if (!heed(trial, said.judgement, said.reason, "table", &statement->tables[i].name))
            return false;
    }
    enum reason reason = judge_hiding_in_code(trial->rule, statement, trial->arena);

    if (!reason)
        return true;
    return refuse(trial, reason, reason == REASON_ROW_DENIED ? "tables.rows" : "tables.columns",
                  "this routine, trigger or block may name a table with hidden columns or rows, "
                  "which it would see whole; send its statements one by one");
}

/* 9. Only functions that are harmless or allowed. */
static bool has_allowed_functions(struct trial *trial)
{
    const struct statement *statement = trial->statement;

    for (size_t i = 0; i < statement->function_count; i++) {
        const struct function_ref *call = &statement->functions[i];

        if (!heed(trial, judge_function(trial->rule, statement, trial->facts, i),
                  REASON_FUNCTION_DENIED, call->form == CALL_OPERATOR ? "operator" : "function",
                  &call->name))
            return false;
    }
    return true;
}

static bool passes(struct trial *trial)
{
    if (!is_single(trial) || !is_free_of_danger(trial) || !is_classified(trial) || !has_rule(trial))
        return false;
    /* Levee answers the other kinds itself, from what the rule lets the agent see. */
    if (trial->statement->kind != STATEMENT_HOST)
        return has_allowed_tables(trial);
    return has_no_denied_verb(trial) && has_allowed_verbs(trial) && has_allowed_tables(trial) &&
           keeps_to_twins(trial) && has_allowed_functions(trial);
}

/* Nearly every statement comes here, and printf would take several times as long. */
static const char *in_schema(const char *schema, const char *name, struct arena *arena)
{
    char *joined = arena_alloc(arena, strlen(schema) + strlen(name) + sizeof ".");

    stpcpy(stpcpy(stpcpy(joined, schema), "."), name);
    return joined;
}

static bool is_resolved(const struct statement *statement, const struct relation_fact *relations,
                        size_t at)
{
    const struct table_ref *table = &statement->tables[at];

    return relations && table->role == TABLE_NAMED && table->name.parts == 1 &&
           relations[at].schema;
}

/* As written, if `relations` is NULL. */
static struct string_list distinct_tables(const struct statement *statement,
                                          const struct relation_fact *relations,
                                          struct arena *arena)
{
    struct string_list tables = {0};
    struct name_counts seen = {0};

    for (size_t i = 0; i < statement->table_count; i++) {
        if (statement->tables[i].role != TABLE_NAMED)
            continue;
        const struct object_name *written = &statement->tables[i].name;
        const char *name = relations && is_resolved(statement, relations, i)
                               ? in_schema(relations[i].schema, written->name, arena)
                               : decide_written_name(written, arena);

        if (statement->table_count == 1 || !(*name_counter(&seen, name, arena))++)
            *ARENA_PUSH(arena, tables.items, tables.count) = name;
    }
    return tables;
}

static struct string_list resolved_tables(const struct statement *statement,
                                          const struct host_facts *facts, struct arena *arena)
{
    for (size_t i = 0; i < statement->table_count; i++)
        if (is_resolved(statement, facts->relations, i))
            return distinct_tables(statement, facts->relations, arena);
    return (struct string_list){0};
}

/* The verb that a statement counts as if it writes without one; 0 if it needs none. */
static unsigned implied_verb(const struct trial *trial)
{
    const struct statement *statement = trial->statement;
    unsigned allowed = trial->rule->verbs & VERBS_WRITING;

    if ((statement->verbs & VERBS_WRITING) ||
        !(trial->writes || statement->locks_others_out || statement->sets_constraints))
        return 0;
    return allowed & VERB_UPDATE ? VERB_UPDATE : allowed & -allowed;
}

struct verdict policy_decide(const struct policy *policy, const struct policy_rule *rule,
                             const struct statement *statement, const struct host_facts *facts,
                             struct arena *arena)
{
    struct trial trial = {policy, rule, statement, facts, arena, {.decision = DECISION_DENY}};

    trial.verdict.tables = distinct_tables(statement, NULL, arena);
    trial.verdict.resolved_tables = resolved_tables(statement, facts, arena);
    if (!passes(&trial))
        return trial.verdict;
    if (implied_verb(&trial)) {
        struct statement *as_write = arena_alloc(arena, sizeof *as_write);

        *as_write = *statement;
        as_write->verbs |= implied_verb(&trial);
        trial.verdict = policy_decide(policy, rule, as_write, facts, arena);
        trial.verdict.as_write = as_write;
        return trial.verdict;
    }
    if (rule->access == ACCESS_SUPER && (statement->verbs & VERBS_WRITING)) {
        trial.verdict.decision = DECISION_APPROVE;
        trial.verdict.key = "access";
    } else {
        trial.verdict.decision = DECISION_ALLOW;
    }
    return trial.verdict;
}

const char *decision_name(enum decision decision)
{
    static const char *const names[] = {
        [DECISION_DENY] = "deny", [DECISION_ALLOW] = "allow", [DECISION_APPROVE] = "approve"};

    return names[decision];
}
