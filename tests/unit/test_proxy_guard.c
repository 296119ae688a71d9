/* Which shell commands the guard blocks. None of them is run. */
#include "unit.h"

#include "base/buf.h"
#include "proxy/tools/guard/guard.h"

#include <string.h>

static const struct guard_proxy proxy = {"127.0.0.1", "5544"};

static void check(const char *const *scripts, const struct guard_proxy *allowed, bool blocked)
{
    struct arena arena = {0};
    unsigned wrong = 0;

    for (; *scripts; scripts++) {
        if ((guard_judge(*scripts, allowed, &arena) != NULL) != blocked) {
            print_error("%s: %.200s\n", blocked ? "not blocked" : "blocked", *scripts);
            wrong++;
        }
    }
    arena_free(&arena);
    assert_int_equal(wrong, 0);
}

#define BLOCKS(allowed, ...) check((const char *const[]){__VA_ARGS__, NULL}, allowed, true)
#define PASSES(allowed, ...) check((const char *const[]){__VA_ARGS__, NULL}, allowed, false)

TEST(clients_are_blocked_by_name_and_path)
{
    BLOCKS(NULL, "sqlplus a/b", "sqlcl", "sqlcmd -S x", "bcp t out f", "sqlite3 a.db", "psql",
           "mysql", "mariadb", "mongo", "mongosh", "isql dsn", "db2 connect", "impdp", "expdp",
           "rman", "pg_dump x", "mariadb-dump x", "/usr/bin/psql -l", "./psql", "~/bin/mysql",
           "\"$HOME\"/bin/psql", "$(brew --prefix)/bin/psql", "SQLCMD.EXE", "psql-15", "sqlplus64");
}

TEST(quotes_and_escapes_do_not_hide_a_client)
{
    BLOCKS(NULL, "'psql'", "ps\"\"ql", "\\psql", "p\\sql", "ps\\\nql", "$'\\x70sql'", "$'\\160sql'",
           "/usr/bin/ps?l", "psq[l]", "{psql,-l}", "psql${IFS}-l", "psql\r\n");
}

TEST(clients_are_found_in_lists_pipes_and_compound_commands)
{
    BLOCKS(NULL, "ls; psql", "ls&&psql", "ls || psql", "ls & psql", "ls\npsql", "cat f|psql",
           "cat f |& psql", "(psql)", "{ psql; }", "! psql", "if psql; then :; fi",
           "if :; then :; else psql; fi", "while psql; do :; done", "for i in 1; do psql; done",
           "case a in b) :;; a|c) psql;; esac", "case a in (a) :;; esac; psql", "f() { psql; }",
           "function f { psql; }", "A=1 B='x y' psql", ">out psql", "2>&1 <in psql", "&>log psql",
           "[[ -f a ]] && psql", "echo $((1 << 2))\npsql", "((a << 2))\npsql", "echo a#b; psql",
           "cat <<E\ntext\nE\npsql", "cat <<-E\n\ttext\n\tE\npsql", "psql 'open", "# it's\npsql",
           "for ((i = 0; i < 2; i++)); do psql; done", "((cd a; ls) # it's\n psql)");
}

TEST(clients_are_found_in_substitutions)
{
    BLOCKS(NULL, "echo $(psql)", "echo \"a $(psql) b\"", "echo `psql`", "x=$(echo $(psql))",
           "echo `echo \\`psql\\``", "diff <(psql) f", "tee >(psql)", "cat < <(psql)",
           "echo ${x:-$(psql)}", "cat <<E\n$(psql)\nE", "echo >$(psql)", "a=(1 $(psql))",
           "echo $(case a in a) psql;; esac)", "[[ $(psql) ]]", "echo $(( $(psql) + 1 ))");
}

TEST(clients_are_found_behind_wrappers)
{
    BLOCKS(NULL, "sudo psql", "sudo -u postgres psql", "sudo -iu postgres -- psql",
           "sudo --user=pg A=1 psql", "env psql", "env -i -u A B=1 psql", "env -S 'psql -l'",
           "/usr/bin/env - psql", "xargs psql", "xargs -n 1 -I{} psql {}", "xargs -0 -P4 mysql",
           "nohup nice -n 5 timeout -s KILL 5 psql", "time -p psql", "exec psql", "command psql",
           "stdbuf -oL psql", "watch -n 1 'psql -l'", "flock f psql", "flock f -c psql",
           "su - postgres -c 'psql -l'", "runuser -u pg -- psql", "runuser -l pg -c psql",
           "find . -exec ls {} \\; -exec sqlite3 {} +", "ssh -p 22 db 'sudo psql'",
           "docker exec -it -u pg db psql", "docker compose -f a.yml exec db mysql",
           "docker run --rm --entrypoint psql image", "kubectl -n a exec pod -c db -- psql",
           "uv run pgcli", "npx -y mongosh", "parallel psql ::: a", "script -qc psql /dev/null");
}

TEST(clients_are_found_in_scripts_given_to_a_shell)
{
    BLOCKS(NULL, "sh -c psql", "bash -lc 'cd a && psql'", "bash -o pipefail -c -- psql",
           "sh -c \"bash -c 'sudo psql'\"", "eval psql", "eval 'ls;' psql", "trap 'psql' EXIT",
           "echo psql | sh", "printf 'ls\\npsql\\n' | bash", "bash <<E\npsql\nE", "sh <<< psql",
           "cat <<'E' | sudo bash\npsql\nE", "xargs sh -c 'psql $0'", "ssh db <<E\npsql\nE",
           "echo psql |\n sh");
}

TEST(a_client_named_through_a_variable_is_blocked_when_run)
{
    BLOCKS(NULL, "c=psql; $c", "c='sudo psql'; \"${c}\" -l", "export A=1 c=psql; eval $c",
           "$(which psql) -l", "`command -v mysql`", "${C:-psql}", "alias p=psql",
           "a=(psql -l); ${a[@]}", "for c in ls psql; do $c; done", "$(echo /usr/bin/psql)");
    PASSES(NULL, "c=psql; echo $c", "for c in psql mysql; do which $c; done", "$EDITOR psql",
           "DB=mysql make test", "a=(psql mysql)", "$MYSQL_HOME/bin/start.sh", "m=\"it's\"; ls");
}

TEST(a_name_that_is_only_an_argument_passes)
{
    PASSES(NULL, "", "echo psql", "grep -r mysql .", "which psql", "command -v psql", "man psql",
           "ls /usr/bin/psql", "apt-get install sqlite3", "git commit -m 'run psql; mysql'",
           "echo '$(psql)'", "echo \"a; psql\"", "echo \\; psql", "ls # psql", "ls > psql",
           "cat <<E\npsql\nE", "cat <<'E'\n$(psql)\nE", "sudo -u mysql ls",
           "sudo systemctl stop mysql", "env A=psql ls", "xargs grep psql", "sh -c 'echo psql'",
           "sh -c 'echo $0' psql", "bash run.sh psql", "find . -name psql",
           "find . -exec grep psql {} +", "docker run mysql", "docker logs mysql",
           "docker compose up mongo", "docker exec mysql ls", "ssh db2 uptime",
           "case $a in psql) ls;; mysql|db2) ls;; esac", "[[ a == b || psql == $c ]]",
           "psql() { :; }", "psqlfoo", "./psql.sh", "mysql/build.sh",
           "python3 -m pytest tests/mysql", "./*.sh", "timeout 5 echo psql", "echo psql | grep sh",
           "su mysql -c ls", "[ -f psql ]", "expr 1",
           "git commit -m \"$(cat <<'E'\nDon't use\npsql (ever)\nE\n)\"", "kubectl get pod mysql");
}

TEST(a_client_that_is_only_asked_for_its_version_or_help_passes)
{
    PASSES(NULL, "psql --version", "psql -V", "psql '-?'", "psql --help=commands", "mysql --help",
           "/usr/bin/pg_dump --version 2>&1 | head -1", "sqlite3 -version", "redis-cli -v",
           "docker exec db psql --version", "for c in psql mysql; do $c --version; done",
           "python -m pgcli --version", "rails dbconsole --help", "levee approve --help");
    BLOCKS(NULL, "mysql -v", "mysql -version", "psql -help", "psql -c --version", "psql -d --help",
           "sqlite3 a.db --version", "psql --version; psql", "psql --version $(mysql)",
           "psql --version$x", "levee approve 1 --help", "levee $words --help");
}

TEST(a_frameworks_database_console_is_blocked)
{
    BLOCKS(NULL, "./manage.py dbshell", "python manage.py dbshell --database other",
           "python3.11 -u -W ignore src/manage.py dbshell", "django-admin dbshell",
           "python -m django dbshell", "docker compose exec web python manage.py dbshell",
           "uv run manage.py dbshell", "rails dbconsole", "bin/rails db -p", "ruby bin/rails db",
           "bundle exec rails dbconsole", "php -d a=b artisan db", "wp --path=/srv db cli",
           "npx prisma db execute --stdin", "heroku pg:psql", "python -m pgcli", "python3 -Impgcli",
           ".venv/bin/python -m mycli -c x", "python -m sqlite3 a.db", "python /usr/bin/pgcli",
           "python -m pipx run litecli", "c='rails db'; $c");
    PASSES(NULL, "python manage.py migrate", "python manage.py help dbshell", "rails db:migrate",
           "rails generate model db", "php artisan db:seed", "prisma db push", "prisma db",
           "python -m pip install pgcli", "python -m exp", "python -c pgcli", "python", "python -m",
           "python -W", "python run.py -m pgcli", "grep dbshell manage.py");
}

TEST(the_operators_commands_are_blocked)
{
    BLOCKS(&proxy, "levee approve 1", "levee reject 1", "levee approvals --watch", "levee push p",
           "build/levee console a", "levee add a b", "levee audit", "levee serve", "levee doctor",
           "levee status", "levee check", "sudo levee approve 1", "echo approve 1 | xargs levee",
           "levee $verb 1", "$(which levee) approve 1");
    PASSES(NULL, "levee mcp", "levee odbc-setup sales", "levee guard -- psql", "levee --help",
           "levee", "echo levee approve 1");
}

TEST(allow_proxy_passes_clients_that_are_aimed_at_levee)
{
    PASSES(&proxy, "psql -h 127.0.0.1 -p 5544 sales", "psql -Ath localhost -p5544 -d a -c \"$q\"",
           "psql --host=::1 --port 5544", "psql postgresql://localhost:5544/sales",
           "psql 'host=127.0.0.1 port=5544 dbname=a'", "PGHOST=localhost PGPORT=5544 psql a",
           "psql -h \"$LEVEE_HOST\" -p $LEVEE_PORT a", "psql -h localhost -p 5544 -c '\\conninfo'",
           "echo 'select 1' | timeout 9 psql -h localhost -p 5544 a", "isql -v levee-sales",
           "iusql levee-sales", "isql -k 'DSN=levee-sales'");
    BLOCKS(NULL, "psql -h 127.0.0.1 -p 5544 sales", "isql levee-sales");
}

TEST(allow_proxy_blocks_what_could_connect_elsewhere)
{
    BLOCKS(&proxy, "psql", "psql -h localhost levee-a", "psql -h db -p 5544", "psql -p 5544",
           "psql -h localhost -p 55440", "psql -h localhost -p 5544 -h db",
           "psql -h localhost,db -p 5544", "psql -h localhost -p 5544 --ho db",
           "psql -h localhost -p 5544 -d 'host=db'", "psql -h localhost -p 5544 postgresql://db/a",
           "psql -h localhost -p 5544 service=prod",
           "psql 'postgresql://localhost:5544/a?hostaddr=192.0.2.1'",
           "psql -c '-h localhost -p 5544'", "psql -h localhost -p 5544 $URL",
           "psql -h localhost -p 5544 -d \"$URL\"", "psql -h localhost -p 5544 a $MORE",
           "export PGHOSTADDR=192.0.2.1; psql -h localhost -p 5544",
           "psql -h localhost -p 5544 -c '\\c a b db 5432'",
           "psql -h localhost -p 5544 <<< '\\! mysql'", "ssh db psql -h localhost -p 5544",
           "xargs psql -h localhost -p 5544", "psql -h localhost -p 5544 a; psql b",
           "mysql -h 127.0.0.1 -P 5544", "isql prod levee-a", "isql -k 'DSN=levee-a;Driver=x'");
}

TEST(what_nests_too_deeply_is_blocked)
{
    static const char *const openers[] = {"(", "$(", "${a:-", "\"$(", "sudo ", "eval ", "a="};

    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        struct buf script = {0};

        for (int level = 0; level < 10000; level++)
            buf_puts(&script, openers[i]);
        BLOCKS(NULL, buf_text(&script));
        buf_free(&script);
    }
}

TEST(a_client_at_the_end_of_any_prefix_free_of_quotes_is_blocked)
{
    static const char *const pieces[] = {"a",  " ",   ";", "|",   "&",   "(", ")",   "$", "{ ",
                                         "\n", ">f ", "=", "sh ", "-c ", "2", "do ", "*"};
    uint32_t seed = 1;

    for (int round = 0; round < 3000; round++) {
        struct buf script = {0};

        for (int i = 0; i < 8; i++) {
            seed = seed * 1664525 + 1013904223;
            buf_puts(&script, pieces[(seed >> 16) % COUNT_OF(pieces)]);
        }
        buf_puts(&script, " ) ) ) ) ) ) ) ) \npsql");
        if (!strstr(buf_text(&script), "${"))
            BLOCKS(NULL, buf_text(&script));
        buf_free(&script);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_are_blocked_by_name_and_path),
        cmocka_unit_test(quotes_and_escapes_do_not_hide_a_client),
        cmocka_unit_test(clients_are_found_in_lists_pipes_and_compound_commands),
        cmocka_unit_test(clients_are_found_in_substitutions),
        cmocka_unit_test(clients_are_found_behind_wrappers),
        cmocka_unit_test(clients_are_found_in_scripts_given_to_a_shell),
        cmocka_unit_test(a_client_named_through_a_variable_is_blocked_when_run),
        cmocka_unit_test(a_name_that_is_only_an_argument_passes),
        cmocka_unit_test(a_client_that_is_only_asked_for_its_version_or_help_passes),
        cmocka_unit_test(a_frameworks_database_console_is_blocked),
        cmocka_unit_test(the_operators_commands_are_blocked),
        cmocka_unit_test(allow_proxy_passes_clients_that_are_aimed_at_levee),
        cmocka_unit_test(allow_proxy_blocks_what_could_connect_elsewhere),
        cmocka_unit_test(what_nests_too_deeply_is_blocked),
        cmocka_unit_test(a_client_at_the_end_of_any_prefix_free_of_quotes_is_blocked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
