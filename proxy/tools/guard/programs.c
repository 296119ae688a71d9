/* The tables of database clients and of wrappers. */
#include "proxy/tools/guard/programs.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

static const char *const clients[] = {
    /* PostgreSQL */
    "psql", "pgcli", "pgbench", "pg_dump", "pg_dumpall", "pg_restore", "pg_basebackup",
    "pg_recvlogical", "pg_receivewal", "pgloader", "createdb", "dropdb", "createuser", "dropuser",
    "vacuumdb", "reindexdb", "clusterdb",
    /* MySQL and MariaDB */
    "mysql", "mysqlsh", "mysqldump", "mysqlpump", "mysqladmin", "mysqlimport", "mysqlshow",
    "mysqlcheck", "mysqlslap", "mysqlbinlog", "mariadb", "mariadb-dump", "mariadb-admin",
    "mariadb-import", "mariadb-show", "mariadb-check", "mariadb-slap", "mariadb-binlog", "mycli",
    "mydumper", "myloader",
    /* SQLite and DuckDB */
    "sqlite3", "sqlite", "sqlite-utils", "sqlcipher", "litecli", "duckdb",
    /* SQL Server and Sybase */
    "sqlcmd", "bcp", "osql", "tsql", "fisql", "bsqldb", "freebcp", "sqsh", "mssql-cli",
    "sqlpackage",
    /* Oracle, whose SQLcl is installed as `sql` */
    "sqlplus", "sqlcl", "sql", "sqlldr", "impdp", "expdp", "imp", "exp", "rman", "dgmgrl",
    /* Db2, Informix, Teradata, SAP HANA, Vertica and Firebird */
    "db2", "db2cli", "clpplus", "dbaccess", "bteq", "hdbsql", "vsql", "isql-fb",
    /* MongoDB and other stores */
    "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport", "redis-cli",
    "valkey-cli", "cqlsh", "cypher-shell", "clickhouse-client", "snowsql", "beeline",
    /* Any engine */
    "isql", "iusql", "usql", "sqlline", "harlequin"};

/* Other clients read these as options of a connection: to mysql, -version is -v -e rsion. */
static const struct {
    const char *clients, *options;
} own_questions[] = {
    {"sqlite3 sqlite sqlcipher duckdb sqlplus sqlcl sql", "-version -help"},
    {"pgcli redis-cli valkey-cli sqlplus sqlcl sql bcp", "-v"},
    {"psql", "--help=commands --help=variables --help=options"},
};

/* These start a client, or run SQL, with the credentials in a project's settings. */
static const struct {
    const char *programs;
    const char *subcommands[6]; /* each of one word or several */
} consoles[] = {
    {"manage.py django-admin django-admin.py django", {"dbshell"}},
    {"rails", {"dbconsole", "db"}},
    {"artisan", {"db"}},
    {"console", {"dbal:run-sql", "doctrine:query:sql"}},
    {"prisma", {"db execute", "studio"}},
    {"airflow", {"db shell"}},
    {"wp", {"db cli", "db query"}},
    {"drush", {"sql:cli", "sql-cli", "sqlc", "sql:query", "sql-query", "sqlq"}},
    {"ddev lando", {"psql", "mysql", "mariadb"}},
    {"heroku", {"pg:psql", "psql", "redis:cli"}},
    {"fly flyctl", {"postgres connect", "pg connect"}},
    {"gcloud", {"sql connect"}},
    {"railway", {"connect"}},
    {"pscale", {"shell"}},
    {"turso", {"db shell"}},
    {"cockroach", {"sql"}},
};

static const struct interpreter interpreters[] = {
    {"python", "WX", "c", 'm'},
    {"pypy", "WX", "c", 'm'},
    {"ruby", "CIr", "e"},
    {"php", "cd", "r"},
};

/* Not every client's name: a project may well have a module called `sql` or `exp`. */
static const struct {
    const char *names, *program;
} scripts[] = {
    {"pgcli pgcli.main", "pgcli"},
    {"mycli mycli.main", "mycli"},
    {"litecli litecli.main", "litecli"},
    {"mssqlcli mssqlcli.main", "mssql-cli"},
    {"sqlite_utils sqlite-utils", "sqlite-utils"},
    {"sqlite3", "sqlite3"},
    {"harlequin", "harlequin"},
    {"uv poetry pipenv pipx pdm", "uv"},
    {"bundle", "bundle"},
};

#define SHELLS "sh bash dash zsh ksh mksh ash fish csh tcsh"

static const struct wrapper wrappers[] = {
    {SHELLS, "-o -O --rcfile --init-file", .wraps = WRAPS_FILE, .is_shell = true},
    {"source .", .wraps = WRAPS_FILE, .is_shell = true},
    {"eval trap", .wraps = WRAPS_SCRIPT},
    {"command", .idle_options = "-v -V"},
    {"exec", "-a"},
    {"builtin nohup setsid busybox unbuffer chronic caffeinate valgrind fakeroot torsocks "
     "eatmydata catchsegv noglob"},
    {"sudo doas pkexec",
     "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --chroot --role "
     "--type --close-from --command-timeout --other-user",
     .idle_options = "-l -e --list --edit"},
    {"su", "-s -g -G -w --shell --group", "-c --command --session-command", .wraps = WRAPS_OPTION,
     .is_shell = true},
    {"runuser", "-u -l -s -g -G --user --login --shell --group", "-c --command"},
    {"gosu su-exec setuidgid chroot taskset chrt", "--userspec --groups", .operands = 1},
    {"env", "-u -C -a --unset --chdir --argv0", "-S --split-string"},
    {"time", "-f -o --format --output"},
    {"timeout", "-k -s --kill-after --signal", .operands = 1},
    {"nice ionice", "-n -c --adjustment --class --classdata"},
    {"stdbuf", "-i -o -e --input --output --error"},
    {"flock", "-w -E --wait --timeout --conflict-exit-code", "-c --command", .operands = 1},
    {"script", "-E -I -O -B -T -m -o", "-c --command", .wraps = WRAPS_OPTION},
    {"watch", "-n --interval", .wraps = WRAPS_SCRIPT},
    {"strace ltrace", "-a -b -e -E -I -o -O -p -P -s -S -u -X --output --trace"},
    {"gdb", "-ex -x -p"},
    {"rlwrap", "-b -C -D -f -H -l -P -q -s -S -z"},
    {"sshpass", "-p -f -d -P"},
    {"proxychains proxychains4", "-f"},
    {"nsenter unshare systemd-run firejail", "-t -S -G --target --unit --uid --gid --property",
     .redirects = true},
    {"xargs", "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
     .redirects = true},
    {"parallel", "-a -d -I -j -n -N -P -S --jobs --colsep --sshlogin", .wraps = WRAPS_SCRIPT,
     .redirects = true},
    {"ssh", "-b -B -c -D -e -E -F -i -I -J -l -L -m -o -O -p -Q -R -S -w -W", .operands = 1,
     .wraps = WRAPS_SCRIPT, .is_shell = true, .redirects = true},
    {"docker podman nerdctl docker-compose podman-compose",
     "-a -c -e -f -h -H -l -m -p -u -v -w --add-host --cap-add --cap-drop --context --cpus "
     "--device --dns --env --env-file --file --gpus --host --hostname --index --label --link "
     "--memory --mount --name --net --network --platform --profile --project-name --publish "
     "--pull --restart --security-opt --shm-size --tmpfs --user --volume --volumes-from --workdir",
     "--entrypoint", .subcommands = "exec run", .operands = 1, .redirects = true},
    {"kubectl oc", "-c -n --container --context --env --image --kubeconfig --namespace --restart",
     .subcommands = "exec run debug rsh", .operands = 1, .redirects = true},
    {"npx bunx uvx pnpx", "-p --package --from --with --python", "-c --call"},
    {"uv poetry pipenv pipx pdm conda mamba micromamba", "-n -p --name --prefix --with --python",
     .subcommands = "run"},
    {"bundle npm pnpm yarn mise asdf", .subcommands = "exec dlx"},
    {"nix-shell", .script_options = "--run --command", .wraps = WRAPS_OPTION},
    {"tmux", "-c -e -n -s -t -x -y", .subcommands = "new new-session new-window split-window",
     .wraps = WRAPS_SCRIPT},
};

bool guard_list_has(const char *list, const char *word)
{
    size_t wanted = strlen(word);

    while (list && *list) {
        size_t length = strcspn(list, " ");

        if (length == wanted && strncmp(list, word, length) == 0)
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

/* Also psql15, psql-15.2, sqlplus64 and sqlcmd.exe. */
static bool is_named(const char *program, const char *client)
{
    size_t length = strlen(client);

    if (strncasecmp(program, client, length) != 0)
        return false;
    program += length;
    if (length > strlen("sql"))
        program += strspn(program, "-_.0123456789");
    return !*program || strcasecmp(program - (program[-1] == '.'), ".exe") == 0;
}

const char *guard_find_client(const char *program, bool is_glob)
{
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        if (is_named(program, clients[i]) || (is_glob && fnmatch(program, clients[i], 0) == 0))
            return clients[i];
    return NULL;
}

bool guard_only_asks(const char *client, const struct shell_word *arguments, size_t count)
{
    if (count != 1)
        return false;
    for (size_t i = 0; i < COUNT_OF(own_questions); i++)
        if (guard_list_has(own_questions[i].clients, client) &&
            guard_list_has(own_questions[i].options, arguments->text))
            return true;
    return guard_list_has("--version --help -V -?", arguments->text);
}

/* Whether the first operands are the words of `subcommand`, and ask for more than its help. */
static bool runs_subcommand(const char *subcommand, const struct shell_word *arguments,
                            size_t count)
{
    size_t at = 0;

    for (; *subcommand && at < count; at++) {
        const char *word = arguments[at].text;
        size_t length = strcspn(subcommand, " ");

        if (word[0] == '-')
            continue;
        if (strlen(word) != length || strncmp(word, subcommand, length) != 0)
            return false;
        subcommand += length + (subcommand[length] == ' ');
    }
    return !*subcommand && !(at + 1 == count && strcmp(arguments[at].text, "--help") == 0);
}

const char *guard_find_console(const char *program, const struct shell_word *arguments,
                               size_t count)
{
    for (size_t i = 0; i < COUNT_OF(consoles); i++) {
        const char *const *subcommands = consoles[i].subcommands;

        if (!guard_list_has(consoles[i].programs, program))
            continue;
        for (size_t j = 0; j < COUNT_OF(consoles[i].subcommands) && subcommands[j]; j++)
            if (runs_subcommand(subcommands[j], arguments, count))
                return subcommands[j];
    }
    return NULL;
}

const struct interpreter *guard_find_interpreter(const char *program)
{
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        size_t length = strlen(interpreters[i].name);

        if (strncmp(program, interpreters[i].name, length) == 0 &&
            !program[length + strspn(program + length, ".0123456789")])
            return &interpreters[i];
    }
    return NULL;
}

const char *guard_find_script(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        if (guard_list_has(scripts[i].names, name))
            return scripts[i].program;
    for (size_t i = 0; i < COUNT_OF(consoles); i++)
        if (guard_list_has(consoles[i].programs, name))
            return name;
    return NULL;
}

const struct wrapper *guard_find_wrapper(const char *program)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (guard_list_has(wrappers[i].names, program))
            return &wrappers[i];
    return NULL;
}
