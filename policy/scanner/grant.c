/* GRANT, REVOKE and DENY on an object. Those that concern roles, logins or the server are refused.
 */
#include "policy/scanner/scan.h"

static void scan_privileges(struct scanner *scanner)
{
    while (scan_kind(scanner, 0) == TOKEN_WORD && !scan_sees(scanner, 0, "ON TO FROM PROXY")) {
        scan_advance(scanner);
        scan_skip_options(scanner);
        scan_accept(scanner, ",");
    }
    if (!scan_accept(scanner, "ON"))
        scan_unexpected(scanner, "privileges ON a table, view, sequence, schema or routine");
}

static void scan_granted_object(struct scanner *scanner)
{
    struct statement *statement = scanner->statement;
    bool kind_given =
        scan_sees(scanner, 1, "::") || (scan_sees_name(scanner, 1) && !scan_sees(scanner, 1, "TO"));

    if (scan_accept(scanner, "ALL") || scan_sees(scanner, 0, "*") ||
        (kind_given && scan_accept(scanner, "SCHEMA"))) {
        statement->reaches_unnamed = true;
        while (!scan_done(scanner) && scan_role(scanner, 0) <= ROLE_OPERATOR &&
               !scan_sees(scanner, 0, "TO ;"))
            scan_advance(scanner);
    } else if (kind_given && scan_accept(scanner, "FUNCTION PROCEDURE PACKAGE TYPE")) {
        scan_accept(scanner, "::");
        scan_name(scanner);
        scan_skip_options(scanner);
    } else {
        if (kind_given) {
            scan_expect(scanner, "TABLE VIEW SEQUENCE OBJECT SCHEMA FUNCTION PROCEDURE TYPE");
            scan_accept(scanner, "::");
        }
        struct object_name name = scan_name(scanner);

        if (scan_accept_phrase(scanner, ". *"))
            statement->reaches_unnamed = true;
        else
            scan_add_table(scanner, name, USE_WRITE);
        scan_skip_options(scanner);
    }
}

/* A name, or MySQL's 'name'@'host'. */
static void scan_grantee(struct scanner *scanner)
{
    if (scan_sees_name(scanner, 1) && !scan_sees(scanner, 1, "CASCADE RESTRICT IDENTIFIED"))
        scan_accept(scanner, "ROLE USER GROUP");
    if (scan_kind(scanner, 0) == TOKEN_STRING)
        scan_advance(scanner);
    else
        scan_identifier(scanner);
    if (scan_kind(scanner, 0) == TOKEN_VARIABLE)
        scan_advance(scanner);
}

void scan_grant(struct scanner *scanner)
{
    scan_advance(scanner);
    scan_privileges(scanner);
    do
        scan_granted_object(scanner);
    while (scan_accept(scanner, ","));
    scan_expect(scanner, "TO FROM");
    do
        scan_grantee(scanner);
    while (scan_accept(scanner, ","));
    scan_accept_phrase(scanner, "WITH GRANT OPTION");
    scan_accept(scanner, "CASCADE RESTRICT");
    if (scan_accept(scanner, "AS"))
        scan_identifier(scanner);
}
