/* What the SQLite, MariaDB and generic adapters have in common. */
#pragma once

#include "translator/odbc/link.h"
#include "translator/odbc/names.h"
#include "translator/odbc/transaction.h"

/* A connection that is offered to an adapter. One made from a URL has a zeroed link, and its handle
 * becomes the adapter's. */
struct odbc_offer {
    struct odbc_link link;
    const char *source; /* the connection string without the rule's password */
    const char *dbms, *version;
    enum dialect dialect;       /* that statements are checked in */
    enum dialect engine;        /* that the engine reads; generic if Levee does not know it */
    struct sqlite3 *sqlite;     /* the driver's own handle, if it opened a SQLite database */
    struct mysql_client *mysql; /* likewise, if it connected through libmariadb */
};

/* Each of these adapters' state begins with this. */
struct odbc_host {
    struct host host;
    struct odbc_link link;
    struct arena arena;   /* lasts as long as the connection */
    struct arena scratch; /* reset by each call that runs a statement */
    struct odbc_names names;
    struct odbc_transaction transaction;
};

/* Each takes the link over, and closes it on failure. */
struct host *sqlite_adopt(const struct odbc_offer *offer, struct host_error *error);
struct host *mysql_adopt(const struct odbc_offer *offer, struct host_error *error);
struct host *generic_adopt(const struct odbc_offer *offer, struct host_error *error);

/* Allocates `size` bytes of adapter state around the offer's link. */
void *odbc_host_new(size_t size, const struct host_adapter *adapter,
                    const struct odbc_offer *offer);
/* Disconnects, and frees the state. */
void odbc_host_close(struct host *host);
