/* `levee doctor`: examines each alias and prints the findings, or the grants that its rule needs.
 */
#include "proxy/tools/doctor/doctor.h"
#include "base/text.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/commands/policy_file.h"
#include "proxy/tools/doctor/files.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: levee doctor [--policy FILE] [--user NAME] [ALIAS]...\n"
    "       levee doctor [--policy FILE] --grants [--login NAME] [ALIAS]...\n"
    "Connect as each alias does, and check that its host login can do no more than its rule\n"
    "allows. Nothing is changed, and no gateway needs to run. Without ALIAS, every rule.\n"
    "\n"
    "  --policy FILE   the policy (default: the one that 'levee serve' would use)\n"
    "  --alias ALIAS   the same as the argument ALIAS\n"
    "  --grants        print the least-privilege GRANT script, for PostgreSQL and MariaDB\n"
    "  --login NAME    whom the script is for; on MariaDB NAME or NAME@HOST (default: the\n"
    "                  rule's login if it has no rights to spare, else levee_ALIAS)\n"
    "  --user NAME     as root, check as this user of the machine (default: levee for the\n"
    "                  service's policy, else the policy's owner)\n"
    "  --state DIR     accepted like the other operator's commands; not needed\n"
    "  -h, --help      show this help\n"
    "\n"
    "Exit status: 0 clean, notes aside; 1 a problem was found; 2 wrong usage.\n"
    "\n"
    "Examples:\n"
    "  levee doctor\n"
    "  levee doctor --grants --login sales_agent sales > grants.sql\n";

struct options {
    const char *policy, *login, *user;
    bool grants;
    struct string_list aliases;
};

static void put_line(struct buf *out, const char *label, const char *text)
{
    buf_printf(out, "  %-8s", label);
    /* A driver's message can run over several lines. */
    for (; *text; text += strspn(text, "\n\t")) {
        size_t length = strcspn(text, "\n\t");

        buf_putc(out, ' ');
        text_put_visible(out, text, length, TEXT_ONE_LINE);
        text += length;
    }
    buf_putc(out, '\n');
}

/* Returns whether the alias is clean. */
static bool print_findings(const struct survey *survey, FILE *stream)
{
    static const char *const labels[] = {
        [FINDING_OK] = "ok", [FINDING_NOTE] = "note", [FINDING_PROBLEM] = "PROBLEM"};
    struct buf out = {0};
    bool clean = true;

    buf_printf(&out, "%s\n", survey->rule->alias);
    for (size_t i = 0; i < survey->finding_count; i++) {
        const struct finding *finding = &survey->findings[i];

        put_line(&out, labels[finding->kind], finding->text);
        if (finding->fix)
            put_line(&out, "  fix:", finding->fix);
        clean &= finding->kind != FINDING_PROBLEM;
    }
    fputs(arena_keep(survey->arena, &out), stream);
    return clean;
}

static bool print_grants(struct survey *survey, const char *login)
{
    const char *alias = survey->rule->alias;
    struct buf script = {0};

    if (!survey->engine->write_grants) {
        printf("-- %s: there is no script for the dialect %s.\n", alias,
               dialect_name(host_info(survey->host)->facts.dialect));
        return true;
    }
    if (!login)
        login = survey->login_has_excess ? arena_printf(survey->arena, "levee_%s", alias)
                                         : survey->login;
    bool written = survey->engine->write_grants(survey, login, &script);

    if (written)
        printf("-- The rights that the alias %s needs. Run this in its database as an\n"
               "-- administrator, and again when tables are added.\n%s",
               alias, arena_keep(survey->arena, &script));
    else
        fprintf(stderr, "levee doctor: %s: %s\n", alias, survey->error.fault.message);
    buf_free(&script);
    return written;
}

static bool treat(const struct options *options, const struct policy_rule *rule)
{
    struct arena arena = {0};
    struct survey survey = {rule, &arena, options->grants};

    files_examine(&survey, options->policy);
    bool finished = doctor_examine(&survey);
    bool clean = options->grants && finished
                     ? print_grants(&survey, options->login)
                     : print_findings(&survey, options->grants ? stderr : stdout);

    fflush(stdout); /* the next host may be slow to answer */
    host_close(survey.host);
    arena_free(&arena);
    return clean;
}

static bool become_gateways_user(const struct options *options)
{
    const struct passwd *user = options->user ? getpwnam(options->user)
                                : geteuid()   ? NULL
                                              : files_likely_user(options->policy);

    if (!user && options->user)
        command_refuse("--user takes the name of a user of this machine");
    if (!user)
        return true;
    const char *name = arena_strdup(command_arena(), user->pw_name);

    if (!files_become(user)) {
        fprintf(stderr, "levee doctor: cannot become the user %s: %s\n", name, strerror(errno));
        return false;
    }
    fprintf(options->grants ? stderr : stdout, "Checking as the user %s; --user names another.\n",
            name);
    return true;
}

static int treat_all(struct options *options, struct arena *arena)
{
    struct policy_file_result file =
        policy_file_load(options->policy, false, POLICY_WARNING, arena);
    struct string_list *aliases = &options->aliases;
    bool every_rule = aliases->count == 0;
    size_t clean = 0;

    options->policy = file.path;
    if (!file.policy || !become_gateways_user(options))
        return EXIT_FAILURE;
    for (size_t i = 0; every_rule && i < file.policy->rule_count; i++)
        if (file.policy->rules[i].access != ACCESS_NONE)
            *ARENA_PUSH(arena, aliases->items, aliases->count) = file.policy->rules[i].alias;
    for (size_t i = 0; i < aliases->count; i++) {
        const struct policy_rule *rule = policy_find_rule(file.policy, aliases->items[i], arena);

        if (rule)
            clean += treat(options, rule);
        else
            fprintf(stderr, "levee doctor: no rule grants the alias %s; 'levee check' lists them\n",
                    policy_valid_alias(aliases->items[i]) ? aliases->items[i] : "given");
    }
    if (!options->grants)
        printf("%zu of %zu aliases clean\n", clean, aliases->count);
    return clean == aliases->count && !(every_rule && file.malformed) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_doctor(int argc, char **argv)
{
    struct arena *arena = command_arena();
    struct options options = {0};
    const char *unused_state;
    const struct flag flags[] = {
        {"policy", &options.policy},
        {"alias", .list = &options.aliases},
        {"grants", .is_given = &options.grants},
        {"login", &options.login},
        {"user", &options.user},
        {"state", &unused_state},
        {0},
    };
    struct string_list operands = command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE);

    for (size_t i = 0; i < operands.count; i++)
        *ARENA_PUSH(arena, options.aliases.items, options.aliases.count) = operands.items[i];
    if (options.login && (!options.grants || !*options.login))
        command_refuse("--login takes a name, and goes with --grants");
    signal(SIGPIPE, SIG_IGN); /* a host that hangs up is a finding */
    return treat_all(&options, arena);
}
