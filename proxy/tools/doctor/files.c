/* Root can read every file, so the doctor becomes the gateway's user and tries them for real. */
#include "proxy/tools/doctor/files.h"

#include "translator/odbc/connection_string.h"
#include "translator/url.h"

#include <errno.h>
#include <grp.h>
#include <odbcinst.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SERVICE_USER "levee"
#define SERVICE_FOLDER "/etc/levee/"

const struct passwd *files_likely_user(const char *policy_path)
{
    const struct passwd *service = getpwnam(SERVICE_USER);
    struct stat file;

    if (stat(policy_path, &file) || !S_ISREG(file.st_mode))
        return NULL;
    char *real = realpath(policy_path, NULL);
    bool is_services = !strncmp(policy_path, SERVICE_FOLDER, strlen(SERVICE_FOLDER)) ||
                       (real && !strncmp(real, SERVICE_FOLDER, strlen(SERVICE_FOLDER)));

    free(real);
    if (service && (is_services || file.st_gid == service->pw_gid))
        return service;
    return file.st_uid ? getpwuid(file.st_uid) : NULL;
}

bool files_become(const struct passwd *user)
{
    uid_t id = user->pw_uid;
    gid_t group = user->pw_gid;

    if (id == geteuid())
        return true;
    /* Drivers look for .pgpass and .odbc.ini in the home folder. */
    if (setenv("HOME", user->pw_dir, 1) || initgroups(user->pw_name, group))
        return false;
    return !setgid(group) && !setuid(id);
}

static bool is_url(const char *host_dsn)
{
    return host_dsn[strcspn(host_dsn, ":;=")] == ':';
}

static bool holds_password(const char *host_dsn, struct arena *arena)
{
    struct odbc_source source;
    struct host_error error;
    struct url url;
    const char *why;

    if (!is_url(host_dsn))
        return odbc_source_parse(host_dsn, arena, &source, &why) && source.password;
    /* An SQLite URL is a path, and has no login. */
    if (!strstr(host_dsn, "://") || host_url_dialect(host_dsn) == DIALECT_SQLITE)
        return false;
    if (url_read_server(host_dsn, arena, &url, &error))
        return url.password || url_option(&url, "password");
    /* libpq reads more forms, such as a list of hosts. */
    const char *login = strstr(host_dsn, "//"), *sign = strchr(host_dsn, '@');

    return strstr(host_dsn, "password=") ||
           (sign && sign > login && memchr(login, ':', (size_t)(sign - login)));
}

static void report_if_open(struct survey *survey, const char *path, const char *secret)
{
    struct stat file;

    if (stat(path, &file) || !S_ISREG(file.st_mode) || !(file.st_mode & (S_IROTH | S_IWOTH)))
        return;
    doctor_report(survey, FINDING_PROBLEM, arena_printf(survey->arena, "chmod o-rw %s", path),
                  "%s is world-%s (mode %04o), and holds %s", path,
                  file.st_mode & S_IROTH ? "readable" : "writable", file.st_mode & ACCESSPERMS,
                  secret);
}

static void report_if_holds_dsn(struct survey *survey, const char *path, const char *dsn)
{
    static const char *const keys[] = {"Password", "PWD"};
    char first[2] = ""; /* enough to see that there is one */

    for (size_t i = 0; i < COUNT_OF(keys) && !*first; i++)
        SQLGetPrivateProfileString(dsn, keys[i], "", first, sizeof first, path);
    if (*first)
        report_if_open(survey, path, "the DSN's password");
}

/* unixODBC does not tell which of its two files a DSN comes from. */
static void examine_odbc_ini(struct survey *survey)
{
    const char *own = getenv("ODBCINI"), *home = getenv("HOME"), *system = getenv("ODBCSYSINI");
    const char *host_dsn = survey->rule->host_dsn, *why;
    struct odbc_source source;

    if (is_url(host_dsn) || !odbc_source_parse(host_dsn, survey->arena, &source, &why) ||
        !source.dsn)
        return;
    if (!own && home)
        own = arena_printf(survey->arena, "%s/.odbc.ini", home);
    system = arena_printf(survey->arena, "%s/odbc.ini", system ? system : "/etc");
    if (own && strcmp(own, system) != 0)
        report_if_holds_dsn(survey, own, source.dsn);
    report_if_holds_dsn(survey, system, source.dsn);
}

void files_examine(struct survey *survey, const char *policy_path)
{
    const struct policy_rule *rule = survey->rule;

    if (access(policy_path, R_OK) && errno == EACCES)
        doctor_report(survey, FINDING_PROBLEM,
                      "give that user's group the right to read it and to enter its folders",
                      "the gateway's user cannot read the policy %s", policy_path);
    if (rule->password.source == PASSWORD_FILE)
        report_if_open(survey, rule->password.words.items[0], "the host's password");
    if (rule->mask_key.source == PASSWORD_FILE)
        report_if_open(survey, rule->mask_key.words.items[0], "the maskKey");
    if (holds_password(rule->host_dsn, survey->arena))
        report_if_open(survey, policy_path, "the host's password in hostDsn");
    examine_odbc_ini(survey);
}
