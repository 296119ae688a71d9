/* `levee scan`: suggests masks for the sensitive-looking columns that an alias can see. */
#include "base/text.h"
#include "proxy/common/overview.h"
#include "proxy/common/password.h"
#include "proxy/tools/add/edit.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/commands/policy_file.h"
#include "proxy/tools/commands/table.h"
#include "proxy/tools/doctor/suggest.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: levee scan [--policy FILE] [--json] [--write] ALIAS\n"
    "Suggest tables.columns rules for the e-mail addresses, phone numbers, card numbers, IBANs,\n"
    "national ids, passwords, tokens and birth dates that ALIAS can see. It reads names, types\n"
    "and at most 200 rows of each table, and never prints a value. No gateway needs to run.\n"
    "\n"
    "  --policy FILE   the policy (default: the one that 'levee serve' would use)\n"
    "  --json          print one JSON object\n"
    "  --write         add the rules to the policy, and leave the rest of the file as it is\n"
    "  --state DIR     not needed: a running gateway sees the change by itself\n"
    "  -h, --help      show this help\n"
    "\n"
    "Exit status: 0 scanned, whatever was found; 1 could not scan or write; 2 wrong usage.\n"
    "\n"
    "Examples:\n"
    "  levee scan support\n"
    "  levee scan support --write\n";

struct options {
    const char *policy, *alias;
    bool json, write;
};

static const char *evidence(const struct sensitive_verdict *verdict)
{
    if (!verdict->sampled)
        return "its name; no values were seen";
    return arena_printf(command_arena(), "%s%u of %u values",
                        verdict->by_name ? "its name, and " : "", verdict->matched,
                        verdict->sampled);
}

static cJSON *column_rules(const struct suggestions *found)
{
    cJSON *columns = cJSON_CreateObject();

    for (size_t i = 0; i < found->count; i++)
        cJSON_AddStringToObject(columns, found->items[i].key,
                                mask_name(found->items[i].verdict.mask));
    return columns;
}

static cJSON *describe(const struct suggestion *suggestion)
{
    const struct sensitive_verdict *verdict = &suggestion->verdict;
    cJSON *object = cJSON_CreateObject();

    cJSON_AddStringToObject(object, "key", suggestion->key);
    cJSON_AddStringToObject(object, "mask", mask_name(verdict->mask));
    cJSON_AddStringToObject(object, "kind", sensitive_code(verdict->kind));
    cJSON_AddStringToObject(object, "schema", suggestion->table->twin->name.schema);
    cJSON_AddStringToObject(object, "table", suggestion->table->twin->name.name);
    cJSON_AddStringToObject(object, "column", suggestion->column->name);
    cJSON_AddStringToObject(object, "evidence", evidence(verdict));
    cJSON_AddBoolToObject(object, "byName", verdict->by_name);
    cJSON_AddNumberToObject(object, "matched", verdict->matched);
    cJSON_AddNumberToObject(object, "sampled", verdict->sampled);
    return object;
}

static void put_json(struct buf *out, const struct options *options,
                     const struct suggestions *found)
{
    cJSON *report = cJSON_CreateObject();

    cJSON_AddStringToObject(report, "alias", options->alias);
    cJSON_AddNumberToObject(report, "tables", (double)found->table_count);
    cJSON_AddItemToObject(report, "columns", column_rules(found));
    cJSON *list = cJSON_AddArrayToObject(report, "suggestions");

    for (size_t i = 0; i < found->count; i++)
        cJSON_AddItemToArray(list, describe(&found->items[i]));
    list = cJSON_AddArrayToObject(report, "unread");
    for (size_t i = 0; i < found->unread.count; i++)
        cJSON_AddItemToArray(list, cJSON_CreateString(found->unread.items[i]));
    cJSON_AddBoolToObject(report, "written", options->write && found->count);
    overview_put_json(out, report);
    cJSON_Delete(report);
}

static void put_text(struct buf *out, const struct options *options,
                     const struct suggestions *found)
{
    static const char *const headings[] = {"COLUMN", "MASK", "LOOKS LIKE", "EVIDENCE"};
    struct table table = table_start(headings, COUNT_OF(headings), COUNT_OF(headings));

    for (size_t i = 0; i < found->count; i++) {
        table_add(&table, found->items[i].key);
        table_add(&table, mask_name(found->items[i].verdict.mask));
        table_add(&table, sensitive_words(found->items[i].verdict.kind));
        table_add(&table, evidence(&found->items[i].verdict));
    }
    if (found->count)
        table_put(out, &table);
    for (size_t i = 0; i < found->unread.count; i++) {
        buf_puts(out, "Not sampled: ");
        text_put_visible(out, found->unread.items[i], strlen(found->unread.items[i]),
                         TEXT_ONE_LINE);
        buf_putc(out, '\n');
    }
    buf_printf(out,
               "Tables and views scanned: %zu. Sensitive-looking columns without a rule: %zu.\n",
               found->table_count, found->count);
    if (found->count && options->write)
        buf_printf(out,
                   "Added them to tables.columns in %s.\nA view that reads one is now refused, "
                   "unless tables.trustViews names it.\n",
                   options->policy);
    else if (found->count)
        buf_printf(out, "'levee scan %s --write' adds them to tables.columns.\n", options->alias);
}

static bool find(struct survey *survey, struct suggestions *found)
{
    survey->host = password_open_host(survey->rule, &survey->error);
    if (!survey->host)
        return false;
    enum dialect dialect = host_info(survey->host)->facts.dialect;

    if (!hiding_supports(dialect))
        return fault_set(&survey->error.fault, "0A000",
                         "columns can be hidden on PostgreSQL, MySQL, MariaDB and SQLite, not with "
                         "the dialect %s",
                         dialect_name(dialect));
    return doctor_list_tables(survey) && doctor_list_columns(survey) &&
           suggest_columns(survey, found);
}

static bool write_rules(const struct options *options, const struct suggestions *found,
                        struct fault *fault)
{
    if (!options->write || !found->count)
        return true;
    cJSON *columns = column_rules(found);
    bool ok = add_write_columns(options->policy, options->alias, columns, command_arena(), fault);

    cJSON_Delete(columns);
    return ok;
}

static int scan(const struct options *options, const struct policy_rule *rule)
{
    struct survey survey = {rule, command_arena()};
    struct suggestions found = {0};
    struct fault *fault = &survey.error.fault;
    struct buf out = {0};
    bool ok = find(&survey, &found) && write_rules(options, &found, fault);

    if (ok) {
        (options->json ? put_json : put_text)(&out, options, &found);
        fputs(arena_keep(command_arena(), &out), stdout);
    } else {
        text_put_visible(&out, fault->message, strlen(fault->message), TEXT_KEEP_LINES);
        fprintf(stderr, "levee scan: %s%s\n%s",
                survey.host ? "" : "cannot connect: ", arena_keep(command_arena(), &out),
                options->write ? "The policy is unchanged.\n" : "");
    }
    host_close(survey.host);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_scan(int argc, char **argv)
{
    struct options options = {0};
    const char *unused_state;
    const struct flag flags[] = {
        {"policy", &options.policy},
        {"json", .is_given = &options.json},
        {"write", .is_given = &options.write},
        {"state", &unused_state},
        {0},
    };
    struct string_list operands = command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE);

    if (operands.count != 1 || !policy_valid_alias(operands.items[0]))
        command_refuse("give one alias");
    struct policy_file_result file =
        policy_file_load(options.policy, false, POLICY_WARNING, command_arena());

    if (!file.policy)
        return EXIT_FAILURE;
    options.alias = operands.items[0];
    options.policy = file.path;
    const struct policy_rule *rule = policy_find_rule(file.policy, options.alias, command_arena());

    if (!rule) {
        fprintf(stderr, "levee scan: no rule grants the alias %s; 'levee check' lists them\n",
                options.alias);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN); /* a host that hangs up is reported */
    return scan(&options, rule);
}
