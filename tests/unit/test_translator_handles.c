/* What happens when a driver's library is not the version that Levee knows. */
#include "translator/handles/mariadb.h"
#include "translator/host.h"
#include "unit.h"

#include <dlfcn.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *renamed_opcode = "";

/* Stands in front of the real library, which so seems to have renamed one opcode. */
const unsigned char *sqlite3_column_text(sqlite3_stmt *statement, int column)
{
    __typeof__(sqlite3_column_text) *real;
    void *found = dlsym(RTLD_NEXT, "sqlite3_column_text");

    memcpy(&real, &found, sizeof real);
    const unsigned char *text = real(statement, column);
    if (text && sqlite3_stmt_isexplain(statement) && !strcmp((const char *)text, renamed_opcode))
        return (const unsigned char *)"Renamed";
    return text;
}

static bool has_cost_guard(const char *opcode)
{
    char dsn[] = "Driver=SQLite3;Database=/tmp/levee-handles-XXXXXX", *path = strchr(dsn, '/');
    struct host_error error;

    assert_int_equal(close(mkstemp(path)), 0);
    renamed_opcode = opcode;
    struct host *host = host_open(&(struct policy_rule){.host_dsn = dsn}, NULL, &error);
    assert_non_null(host);
    bool guarded = !host_info(host)->lacks[PROTECTION_COST_GUARD];
    host_close(host);
    unlink(path);
    return guarded;
}

TEST(unknown_bytecode_turns_the_cost_guard_off_openly)
{
    static const char *const opcodes[] = {"OpenRead",  "Rewind",       "Next",      "Count",
                                          "AggStep",   "SorterInsert", "IdxInsert", "OpenEphemeral",
                                          "SeekRowid", "Yield"};

    assert_true(has_cost_guard("NoSuchOpcode"));
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        if (has_cost_guard(opcodes[i]))
            fail_msg("the cost guard is still claimed without %s", opcodes[i]);
}

static size_t shift;

/* Answers as a library whose fields lie `shift` bytes further on. */
static my_bool get_shifted_info(MYSQL *connection, enum mariadb_value what, void *value, ...)
{
    const MYSQL *real = (const MYSQL *)((char *)connection + shift);

    *(char **)value = what == MARIADB_CONNECTION_USER ? real->user : real->server_version;
    return 0;
}

TEST(another_layout_of_libmariadb_is_noticed)
{
    for (shift = 0; shift <= 64; shift += sizeof(void *)) {
        MYSQL room[2] = {0}, *real = (MYSQL *)((char *)room + shift);
        struct mysql_client client = {room, .mariadb_get_infov = get_shifted_info};

        real->user = "login";
        real->server_version = "10.11";
        assert_int_equal(mysql_layout_is_known(&client), shift == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_bytecode_turns_the_cost_guard_off_openly),
        cmocka_unit_test(another_layout_of_libmariadb_is_noticed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
