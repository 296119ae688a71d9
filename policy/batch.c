/* Splits a batch into its statements, and tells whether a rule takes it. */
#include "policy/batch.h"

#include "base/bounds.h"
#include "base/text.h"
#include "policy/catalogs.h"
#include "policy/judge.h"
#include "policy/scanner/dialects.h"
#include "policy/scanner/scanner.h"
#include "policy/setting_call.h"
#include "policy/wrapper.h"

#include <string.h>

/* ---- Splitting ---- */

/* Whether the statement at token `first` is a routine or a block, which has semicolons inside. */
static bool has_body(const struct tokens *tokens, size_t first)
{
    const struct tokens rest = {tokens->dialect, tokens->text, tokens->items + first,
                                tokens->count - first};

    if (tokens->dialect == DIALECT_POSTGRES)
        return token_is(&rest, 0, "CREATE") &&
               token_in(&rest, token_is(&rest, 1, "OR") ? 3 : 1, "FUNCTION PROCEDURE");
    if (tokens->dialect == DIALECT_MYSQL && !token_in(&rest, 0, "CREATE ALTER"))
        return token_is(&rest, 0, "BEGIN") && token_is(&rest, 2, "ATOMIC");
    if (tokens->dialect == DIALECT_SQLITE && !token_is(&rest, 0, "CREATE"))
        return false;
    return scanner_may_have_body(&rest);
}

/* The semicolon that ends the statement at token `first`, or the end of the tokens. */
static size_t find_end(const struct tokens *tokens, size_t first)
{
    const struct syntax *syntax = syntax_of(tokens->dialect);
    bool counts_blocks = has_body(tokens, first);
    size_t at = first, depth = 0;

    if (counts_blocks && (syntax->body_takes_batch || syntax->procedural))
        return tokens->count;
    for (; at < tokens->count && (depth || !token_is(tokens, at, ";"));
         at = token_next(tokens, at)) {
        if (!counts_blocks || token_in(tokens, at - 1, ". END"))
            continue;
        if (token_in(tokens, at, "BEGIN CASE"))
            depth++;
        else if (depth && token_is(tokens, at, "END") &&
                 !token_in(tokens, at + 1, "IF LOOP WHILE REPEAT FOR"))
            depth--;
    }
    return at;
}

struct splitter {
    const struct statement *whole;
    struct host_facts host;
    struct arena *arena;
    struct batch *batch;
    size_t counted_bytes, characters;
};

static void add_item(struct splitter *splitter, size_t start, size_t end)
{
    const char *source = splitter->whole->source;
    struct batch *batch = splitter->batch;

    start += strspn(source + start, " \t\r\n");
    splitter->characters +=
        text_count_characters(source + splitter->counted_bytes, start - splitter->counted_bytes);
    splitter->counted_bytes = start;
    *ARENA_PUSH(splitter->arena, batch->items, batch->count) = (struct batch_item){
        statement_analyse_for(&splitter->host, source + start, end - start, splitter->arena),
        (uint32_t)splitter->characters};
}

bool batch_split(const struct statement *whole, struct arena *arena, struct batch *batch)
{
    struct splitter splitter = {
        whole, {whole->tokens.dialect, .modes = whole->tokens.modes}, arena, batch};
    struct tokens tokens;
    struct lex_error error;
    size_t start = 0;

    *batch = (struct batch){0};
    if (whole->kind != STATEMENT_REFUSED || whole->refusal.reason != REASON_MULTIPLE_STATEMENTS)
        return false;
    bool lexed = lex_in_modes(splitter.host.dialect, splitter.host.modes, whole->source,
                              whole->source_length, arena, &tokens, &error);

    /* One statement past the limit is enough for the refusal. */
    for (size_t at = 0; at <= tokens.count && batch->count <= MAX_BATCH_STATEMENTS;) {
        size_t end = find_end(&tokens, at);
        bool is_last = end == tokens.count;

        /* What could not be lexed is the last statement, and is refused as such. */
        if (end > at || (is_last && !lexed))
            add_item(&splitter, start, is_last ? whole->source_length : tokens.items[end].start);
        start = tokens.items[end].start + 1;
        at = end + 1;
    }
    return batch->count > 1;
}

/* ---- Which batches a rule takes ---- */

static bool reads_only_catalogs(const struct statement *statement, const struct policy_rule *rule,
                                const struct host_facts *facts)
{
    bool reads_one = false;

    if (wrapper_kind(statement) == WRAPPER_EXECUTE)
        return false;
    if (statement->kind == STATEMENT_SNAPSHOT)
        return true;
    if (statement->kind != STATEMENT_HOST || statement->verbs != VERB_SELECT || !rule)
        return false;
    for (size_t i = 0; i < statement->table_count; i++) {
        bool is_catalog = judge_table(rule, statement, facts, i).uses_catalog;

        if (!is_catalog && statement->tables[i].role != TABLE_TYPE)
            return false;
        reads_one |= is_catalog;
    }
    for (size_t i = 0; i < statement->function_count; i++)
        reads_one |= judge_function(rule, statement, facts, i).uses_catalog ||
                     catalog_name_in(NAME_LIST("version", "current_schema", "current_schemas"),
                                     statement->functions[i].name.name);
    return reads_one;
}

static const struct statement *refused(const struct statement *whole, enum reason reason,
                                       const char *why, struct arena *arena)
{
    struct statement *copy = memcpy(arena_alloc(arena, sizeof *copy), whole, sizeof *copy);

    copy->refusal.reason = reason;
    copy->refusal.why = why;
    return copy;
}

const struct statement *batch_refusal(const struct batch *batch, const struct statement *whole,
                                      const struct policy_rule *rule,
                                      const struct host_facts *facts, struct arena *arena)
{
    if (batch->count > MAX_BATCH_STATEMENTS)
        return refused(whole, REASON_LIMIT_EXCEEDED,
                       arena_printf(arena, "a batch holds at most %d statements; split it",
                                    MAX_BATCH_STATEMENTS),
                       arena);
    for (size_t i = 0; i < batch->count && !(rule && rule->multiple_statements); i++) {
        const struct statement *statement = batch->items[i].statement;

        if (statement->kind != STATEMENT_SESSION && !reads_only_catalogs(statement, rule, facts))
            return refused(whole, REASON_MULTIPLE_STATEMENTS,
                           "on this alias only session statements and catalog reads can share a "
                           "request; send one statement at a time, or ask the operator to set "
                           "\"multipleStatements\": true",
                           arena);
    }
    return NULL;
}

/* ---- Deciding ahead of a statement's turn ---- */

static struct string_list split_path(const char *path, struct arena *arena)
{
    struct string_list schemas = {0};

    while (*(path += strspn(path, "\", "))) {
        size_t length = strcspn(path, "\",");

        *ARENA_PUSH(arena, schemas.items, schemas.count) = arena_copy(arena, path, length);
        path += length;
    }
    return schemas;
}

void foresight_note(struct foresight *foresight, const struct statement *statement,
                    const struct host_facts *facts, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;

    for (size_t i = 0; i < statement->table_count; i++)
        if (statement->tables[i].created && statement->tables[i].role != TABLE_NAMED)
            ++*name_counter(&foresight->created, statement->tables[i].name.name, arena);
    /* The facts do not name a new index, which also comes with a constraint or a new name. */
    for (size_t at = 1; (statement->verbs & (VERB_CREATE | VERB_ALTER)) && at < tokens->count; at++)
        if (token_in(tokens, at - 1, "INDEX CONCURRENTLY EXISTS CONSTRAINT TO"))
            ++*name_counter(&foresight->created, token_value(tokens, at, arena), arena);
    for (size_t i = 0; i < statement->command_count; i++) {
        const struct session_command *command = &statement->commands[i];
        const char *path = command->value ? command->value : facts->search_path;

        if ((command->kind == COMMAND_SET || command->kind == COMMAND_RESET) && path &&
            (!command->name || strcmp(command->name, "search_path") == 0))
            foresight->path = split_path(path, arena);
    }
    for (size_t i = 0; i < statement->function_count; i++) {
        struct setting_call call;

        if (setting_call_read(statement, &statement->functions[i], arena, &call) &&
            call.setting == SETTING_SEARCH_PATH && facts->search_path)
            foresight->path =
                split_path(call.value.text ? call.value.text : facts->search_path, arena);
    }
}

static void amend_tables(struct foresight *foresight, const struct policy_rule *rule,
                         const struct statement *statement, struct host_facts *facts,
                         struct arena *arena)
{
    struct relation_fact *relations = arena_array(arena, statement->table_count, sizeof *relations);

    facts->relations =
        memcpy(relations, facts->relations, statement->table_count * sizeof *relations);
    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        /* Whether such a name exists today makes no difference, or the answer would tell. */
        if (table->role != TABLE_NAMED &&
            *name_counter(&foresight->created, table->name.name, arena))
            relations[i].kind = RELATION_TYPE;
        for (size_t next = 0; next < foresight->path.count && !table->name.schema &&
                              judge_table(rule, statement, facts, i).refusal;
             next++)
            relations[i] = (struct relation_fact){RELATION_MISSING, foresight->path.items[next]};
    }
}

static void amend_functions(const struct foresight *foresight, const struct policy_rule *rule,
                            const struct statement *statement, struct host_facts *facts,
                            struct arena *arena)
{
    size_t count = statement->function_count;
    struct function_fact *functions = arena_array(arena, count, sizeof *functions);

    facts->functions = memcpy(functions, facts->functions, count * sizeof *functions);
    for (size_t i = 0; i < count; i++)
        for (size_t next = 0;
             next < foresight->path.count && !statement->functions[i].name.schema &&
             judge_function(rule, statement, facts, i).refusal;
             next++)
            functions[i] =
                (struct function_fact){FUNCTION_USER_DEFINED, foresight->path.items[next]};
}

void foresight_amend(struct foresight *foresight, const struct policy_rule *rule,
                     const struct statement *statement, struct host_facts *facts,
                     struct arena *arena)
{
    if (!rule || statement->kind != STATEMENT_HOST)
        return;
    if (facts->relations)
        amend_tables(foresight, rule, statement, facts, arena);
    else if (foresight->path.count)
        facts->default_schema = foresight->path.items[0];
    if (facts->functions)
        amend_functions(foresight, rule, statement, facts, arena);
}

static void add_new(struct string_list *list, struct name_counts *listed, struct string_list more,
                    struct arena *arena)
{
    for (size_t i = 0; i < more.count; i++)
        if (!(*name_counter(listed, more.items[i], arena))++)
            *ARENA_PUSH(arena, list->items, list->count) = more.items[i];
}

struct verdict batch_decide(const struct policy *policy, const struct policy_rule *rule,
                            const struct statement *whole, const struct host_facts *facts,
                            unsigned *verbs, struct arena *arena)
{
    struct verdict total = {DECISION_ALLOW};
    struct foresight foresight = {0};
    struct name_counts listed = {0}, applied = {0};
    struct batch batch;
    const struct statement *single = batch_split(whole, arena, &batch)
                                         ? batch_refusal(&batch, whole, rule, facts, arena)
                                         : whole;

    if (single) {
        *verbs |= single->verbs;
        return policy_decide(policy, rule, single, facts, arena);
    }
    for (size_t i = 0; i < batch.count && total.decision != DECISION_DENY; i++) {
        const struct statement *statement = batch.items[i].statement;
        struct string_list tables = total.tables, hiding = total.hiding;
        struct host_facts amended = *facts;

        foresight_amend(&foresight, rule, statement, &amended, arena);
        struct verdict verdict = policy_decide(policy, rule, statement, &amended, arena);

        foresight_note(&foresight, statement, facts, arena);
        *verbs |= statement->verbs;
        add_new(&tables, &listed, verdict.tables, arena);
        add_new(&hiding, &applied, verdict.hiding, arena);
        if (verdict.position)
            verdict.position += batch.items[i].characters_before;
        if (verdict.decision != DECISION_ALLOW)
            total = verdict;
        total.tables = tables;
        total.hiding = hiding;
    }
    return total;
}
