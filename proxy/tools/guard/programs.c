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

const struct wrapper *guard_find_wrapper(const char *program)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (guard_list_has(wrappers[i].names, program))
            return &wrappers[i];
    return NULL;
}
