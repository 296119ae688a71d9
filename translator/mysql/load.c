/* COPY FROM STDIN on MariaDB, where not every table can undo a write. */
#include "translator/copy/inserts.h"
#include "translator/mysql/mysql_host.h"

bool mysql_load(struct host *host, const struct host_request *request, struct result *result,
                struct host_error *error)
{
    static const char sql[] =
        "SELECT 1 FROM information_schema.TABLES t JOIN information_schema.ENGINES e"
        " ON e.ENGINE = t.ENGINE WHERE t.TABLE_SCHEMA = $1 AND t.TABLE_NAME = $2"
        " AND e.TRANSACTIONS = 'NO' LIMIT 1";
    const char *schema = request->facts->relations->schema;
    const char *arguments[] = {schema ? schema : "", request->statement->tables->name.name, NULL};
    struct host_rows rows;

    if (!host_query(host, sql, arguments, result->arena, &rows, error))
        return false;
    if (rows.count)
        return host_refuse(error, "0A000",
                           "COPY loads all rows or none, and this table's storage engine cannot "
                           "roll back; use INSERT, or an InnoDB table");
    return copy_by_inserts(host, request, result, error);
}
