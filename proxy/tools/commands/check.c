/* `levee check`: validates a policy, and shows what it decides without asking any host. */
#include "base/bounds.h"
#include "base/connection_string.h"
#include "base/memory.h"
#include "base/text.h"
#include "policy/batch.h"
#include "policy/hiding.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/commands/policy_file.h"
#include "translator/host.h"

#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: levee check [--policy FILE] [--strict]\n"
    "       levee check [--policy FILE] --alias ALIAS [OPTION]... SQL\n"
    "       levee check [--policy FILE] --alias ALIAS [OPTION]... --jsonl\n"
    "Validate the policy and print what each alias may do, or dry-run statements against it.\n"
    "No database is asked, so partitions and user-defined functions are not seen.\n"
    "\n"
    "  --policy FILE        the policy (default: the one that 'levee serve' would use)\n"
    "  --strict             take every warning as an error, as \"strict\": true does\n"
    "  --alias ALIAS        decide SQL as this alias would; SQL may be - for standard input\n"
    "  --dialect DIALECT    postgres, sqlite, mysql, tsql or generic (default: the rule's,\n"
    "                       else what its hostDsn suggests, else generic)\n"
    "  --default-schema S   where bare names resolve (default: public, main or dbo, by dialect)\n"
    "  --jsonl              read {\"sql\": ...} lines and write one decision a line\n"
    "  -h, --help           show this help\n"
    "\n"
    "Exit status: 0 valid, allow or approve; 1 malformed or deny; 2 wrong usage.\n"
    "\n"
    "Examples:\n"
    "  levee check --policy policy.json\n"
    "  levee check --alias sales --dialect tsql 'SELECT * FROM CreditCards'\n"
    "  levee check --alias sales --jsonl < queries.jsonl\n";

struct options {
    const char *policy, *alias, *schema, *sql;
    bool has_dialect, jsonl, strict;
    enum dialect dialect;
};

struct dry_run {
    const struct policy *policy;
    const struct policy_rule *rule;
    struct host_facts facts;
};

/* The policy alone. */

static void put_list(struct buf *out, const char *label, const struct string_list *list,
                     const char *if_empty)
{
    if (!list->count && !if_empty)
        return;
    buf_printf(out, "  %-12s%s", label, list->count ? "" : if_empty);
    for (size_t i = 0; i < list->count; i++) {
        buf_puts(out, i ? ", " : "");
        text_put_visible(out, list->items[i], strlen(list->items[i]), TEXT_ONE_LINE);
    }
    buf_putc(out, '\n');
}

static void put_budget(struct buf *out, const struct policy_budget *budget)
{
    if (!budget->window_ms)
        return;
    buf_puts(out, "  budget      ");
    if (budget->rows)
        buf_printf(out, "%ju rows%s", (uintmax_t)budget->rows, budget->bytes ? " and " : "");
    if (budget->bytes)
        buf_printf(out, "%ju bytes", (uintmax_t)budget->bytes);
    buf_printf(out, " in %jd s for each identity\n", (intmax_t)budget->window_ms / 1000);
}

static void put_hiding(struct buf *out, const struct policy_rule *rule, struct arena *arena)
{
    struct string_list columns = {0}, rows = {0};

    for (size_t i = 0; i < rule->column_rule_count; i++)
        *ARENA_PUSH(arena, columns.items, columns.count) = arena_printf(
            arena, "%s: %s", rule->column_rules[i].key, mask_name(rule->column_rules[i].mask));
    for (size_t i = 0; i < rule->row_rule_count; i++)
        *ARENA_PUSH(arena, rows.items, rows.count) =
            arena_printf(arena, "%s: %s", rule->row_rules[i].table, rule->row_rules[i].filter);
    put_list(out, "columns", &columns, NULL);
    put_list(out, "rows", &rows, NULL);
    put_list(out, "trustViews", &rule->trusted_views, NULL);
}

static void put_rule(struct buf *out, const struct policy_rule *rule, struct arena *arena)
{
    bool approves = rule->access == ACCESS_SUPER;
    unsigned approved = approves ? rule->verbs & VERBS_WRITING : 0;

    buf_printf(out, "\n%s\n", rule->alias);
    if (rule->access == ACCESS_NONE) {
        buf_printf(out, "  %-12snothing (access is none)\n", "may");
        return;
    }
    buf_printf(out, "  %-12s%s%s%s\n", "may", policy_verb_list(rule->verbs & ~approved, arena),
               rule->explain ? ", EXPLAIN" : "", rule->read_only ? " (readOnly)" : "");
    if (approved)
        buf_printf(out, "  %-12s%s\n", "on approval", policy_verb_list(approved, arena));
    if (rule->multiple_statements)
        buf_printf(out, "  %-12sseveral statements in one request\n", "batches");
    put_list(out, "tables", &rule->tables_allow, "all");
    put_list(out, "except", &rule->tables_deny, NULL);
    put_hiding(out, rule, arena);
    put_list(out, "functions", &rule->functions_allow, NULL);
    buf_printf(out, "  %-12s%ju rows (then %s), %ju bytes, %g s, %u connections, ", "limits",
               (uintmax_t)rule->max_rows, rule->error_on_row_limit ? "error" : "truncate",
               (uintmax_t)rule->max_result_bytes, (double)rule->query_timeout_ms / 1000,
               rule->max_connections);
    if (rule->max_rows_per_write)
        buf_printf(out, "writes of %ju rows, ", (uintmax_t)rule->max_rows_per_write);
    if (rule->max_scan_rows)
        buf_printf(out, "scans of %ju rows\n", (uintmax_t)rule->max_scan_rows);
    else
        buf_puts(out, "no cost guard\n");
    put_budget(out, &rule->budget);
}

static void print_policy(const struct policy *policy, struct arena *arena)
{
    struct buf out = {0};

    buf_printf(&out, "%zu valid rule%s; any other alias %s\n", policy->rule_count,
               policy->rule_count == 1 ? "" : "s",
               policy->default_allow ? "may SELECT from the host DSN of its name" : "is denied");
    put_list(&out, "dangerous", &policy->dangerous_patterns, NULL);
    for (size_t i = 0; i < policy->rule_count; i++)
        put_rule(&out, &policy->rules[i], arena);
    fputs(arena_keep(arena, &out), stdout);
}

/* Reports each hostDsn that no connection could be made with. */
static bool check_urls(const struct policy *policy)
{
    bool readable = true;

    for (size_t i = 0; i < policy->rule_count; i++) {
        struct host_error error;
        struct buf line = {0};

        if (host_check_url(&policy->rules[i], &error))
            continue;
        text_put_visible(&line, error.fault.message, strlen(error.fault.message), TEXT_ONE_LINE);
        fprintf(stderr, "levee check: %s: %s\n", policy->rules[i].alias, buf_text(&line));
        buf_free(&line);
        readable = false;
    }
    return readable;
}

/* Statements. */

static struct dry_run prepare(const struct options *options, const struct policy *policy,
                              struct arena *arena)
{
    static const char *const usual_schemas[DIALECT_COUNT] = {
        [DIALECT_POSTGRES] = "public", [DIALECT_SQLITE] = "main", [DIALECT_TSQL] = "dbo"};
    const struct policy_rule *rule = policy_find_rule(policy, options->alias, arena);
    enum dialect dialect = options->has_dialect ? options->dialect : policy_likely_dialect(rule);
    const char *schema = options->schema ? options->schema : usual_schemas[dialect];

    return (struct dry_run){policy, rule, {dialect, schema, .search_path = schema ? schema : ""}};
}

static struct verdict decide(const struct dry_run *run, const char *sql, size_t length,
                             unsigned *verbs, struct arena *arena)
{
    const struct statement *statement = statement_analyse(run->facts.dialect, sql, length, arena);

    *verbs = 0;
    return batch_decide(run->policy, run->rule, statement, &run->facts, verbs, arena);
}

static int check_statement(const struct dry_run *run, const char *sql, size_t length,
                           struct arena *arena)
{
    unsigned verbs;
    struct verdict verdict = decide(run, sql, length, &verbs, arena);
    struct string_list message = {&verdict.message, verdict.message != NULL};
    struct buf out = {0};

    buf_printf(&out, "%s\n", decision_name(verdict.decision));
    if (verdict.reason > REASON_LIMIT_EXCEEDED)
        buf_printf(&out, "  %-12s%d, %s\n", "check", (int)(verdict.reason - REASON_LIMIT_EXCEEDED),
                   reason_code(verdict.reason));
    put_list(&out, "message", &message, NULL);
    if (verdict.position)
        buf_printf(&out, "  %-12scharacter %u\n", "at", verdict.position);
    if (verdict.key)
        buf_printf(&out, "  %-12s%s\n", "policy key", verdict.key);
    buf_printf(&out, "  %-12s%s\n", "dialect", dialect_name(run->facts.dialect));
    if (verbs)
        buf_printf(&out, "  %-12s%s\n", "verbs", policy_verb_list(verbs, arena));
    put_list(&out, "tables", &verdict.tables, NULL);
    put_list(&out, "hiding", &verdict.hiding, NULL);
    fputs(arena_keep(arena, &out), stdout);
    return verdict.decision == DECISION_DENY ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int check_standard_input(const struct dry_run *run, struct arena *arena)
{
    /* One byte past the limit is enough for the refusal. */
    char *sql = arena_alloc(arena, MAX_STATEMENT_BYTES + 1);

    return check_statement(run, sql, fread(sql, 1, MAX_STATEMENT_BYTES + 1, stdin), arena);
}

static void add_optional(cJSON *object, const char *key, const char *text)
{
    cJSON_AddItemToObject(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void add_strings(cJSON *object, const char *key, const char *const *items, size_t count)
{
    cJSON *list = cJSON_AddArrayToObject(object, key);

    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(list, cJSON_CreateString(items[i]));
}

static void print_verdict(const struct verdict *verdict, unsigned verbs)
{
    const char *names[VERB_COUNT];
    cJSON *object = cJSON_CreateObject();

    add_optional(object, "decision", decision_name(verdict->decision));
    add_optional(object, "reason", reason_code(verdict->reason));
    add_strings(object, "verbs", names, verb_names(verbs, names));
    add_strings(object, "tables", verdict->tables.items, verdict->tables.count);
    if (verdict->hiding.count)
        add_strings(object, "hiding", verdict->hiding.items, verdict->hiding.count);
    add_optional(object, "key", verdict->key);
    add_optional(object, "message", verdict->message);
    char *line = cJSON_PrintUnformatted(object);

    puts(line);
    fflush(stdout); /* the caller may wait for each answer */
    cJSON_free(line);
    cJSON_Delete(object);
}

/* cJSON would end the statement there, so it becomes a byte that is refused just as NUL is. */
static void spoil_escaped_nuls(char *line)
{
    for (char *at = strchr(line, '\\'); at && at[1]; at = strchr(at + 2, '\\'))
        if (strncmp(at, "\\u0000", strlen("\\u0000")) == 0)
            memset(at, 0xFF, strlen("\\u0000"));
}

/* A line that cannot be read is denied in its place, so that answers stay in step with lines. */
static void check_line(const struct dry_run *run, char *line, size_t number, struct arena *arena)
{
    struct verdict verdict = {DECISION_DENY, REASON_UNCLASSIFIABLE};
    unsigned verbs = 0;

    spoil_escaped_nuls(line);
    cJSON *request = cJSON_ParseWithOpts(line, NULL, true);
    const char *sql = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(request, "sql"));

    if (sql) {
        verdict = decide(run, sql, strlen(sql), &verbs, arena);
    } else {
        verdict.message = arena_printf(
            arena, "unclassifiable: line %zu is not a JSON object with a string in \"sql\"",
            number);
        fprintf(stderr, "levee check: %s\n", verdict.message);
    }
    print_verdict(&verdict, verbs);
    cJSON_Delete(request);
}

static int check_lines(const struct dry_run *run)
{
    struct arena arena = {0};
    char *line = NULL;
    size_t capacity = 0;

    for (size_t number = 1; getline(&line, &capacity, stdin) >= 0; number++) {
        if (line[strspn(line, " \t\r\n")])
            check_line(run, line, number, &arena);
        arena_reset(&arena);
    }
    free(line);
    arena_free(&arena);
    return ferror(stdin) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int check(const struct options *options, struct arena *arena)
{
    struct policy_file_result file = policy_file_load(
        options->policy, options->strict, options->alias ? POLICY_WARNING : POLICY_RISK, arena);

    if (!file.policy)
        return EXIT_FAILURE;
    if (!options->alias) {
        print_policy(file.policy, arena);
        bool readable = check_urls(file.policy);
        return file.malformed || !readable ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    struct dry_run run = prepare(options, file.policy, arena);

    if (options->jsonl)
        return check_lines(&run);
    if (strcmp(options->sql, "-") == 0)
        return check_standard_input(&run, arena);
    return check_statement(&run, options->sql, strlen(options->sql), arena);
}

static const char *parse_dialect(const char *name, void *dialect)
{
    return dialect_from_name(name, dialect) ? NULL : "postgres, sqlite, mysql, tsql or generic";
}

int command_check(int argc, char **argv)
{
    struct options options = {0};
    const struct flag flags[] = {
        {"policy", &options.policy},
        {"strict", .is_given = &options.strict},
        {"alias", &options.alias},
        {"dialect", .parse = parse_dialect, &options.dialect, &options.has_dialect},
        {"default-schema", &options.schema},
        {"jsonl", .is_given = &options.jsonl},
        {0},
    };
    /* A last argument such as "-- note\nSELECT 1" is a statement, not an option. */
    const char *last = argv[argc - 1];
    bool ends_in_comment = argc > 1 && strncmp(last, "--", 2) == 0 && strpbrk(last, "\r\n");
    struct string_list operands =
        command_parse(argc - ends_in_comment, argv, help, flags, OPERANDS_ANYWHERE);

    options.sql = operands.items[0];
    if (operands.count + ends_in_comment > 1)
        command_refuse("give the statement as one argument, in quotes");
    if (!options.alias && (options.sql || options.jsonl || options.has_dialect || options.schema))
        command_refuse("a statement is decided for one alias: add --alias");
    if (options.alias && !options.sql == !options.jsonl)
        command_refuse("--alias takes either a statement or --jsonl");
    return check(&options, command_arena());
}
