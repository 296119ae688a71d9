/* Gets at libmariadb's functions, and at the MariaDB ODBC driver's own connection. */
#pragma once

#include "base/macros.h"

#include <mysql.h>
#include <stdbool.h>

#define MYSQL_CLIENT_FUNCTIONS(X)                                                                  \
    X(mariadb_get_infov)                                                                           \
    X(mysql_affected_rows)                                                                         \
    X(mysql_client_register_plugin)                                                                \
    X(mysql_close)                                                                                 \
    X(mysql_errno)                                                                                 \
    X(mysql_error)                                                                                 \
    X(mysql_fetch_fields)                                                                          \
    X(mysql_fetch_row)                                                                             \
    X(mysql_field_count)                                                                           \
    X(mysql_free_result)                                                                           \
    X(mysql_get_optionv)                                                                           \
    X(mysql_get_ssl_cipher)                                                                        \
    X(mysql_info)                                                                                  \
    X(mysql_init)                                                                                  \
    X(mysql_optionsv)                                                                              \
    X(mysql_real_connect)                                                                          \
    X(mysql_real_query)                                                                            \
    X(mysql_set_server_option)                                                                     \
    X(mysql_sqlstate)                                                                              \
    X(mysql_stmt_affected_rows)                                                                    \
    X(mysql_stmt_bind_param)                                                                       \
    X(mysql_stmt_bind_result)                                                                      \
    X(mysql_stmt_close)                                                                            \
    X(mysql_stmt_errno)                                                                            \
    X(mysql_stmt_error)                                                                            \
    X(mysql_stmt_execute)                                                                          \
    X(mysql_stmt_fetch)                                                                            \
    X(mysql_stmt_fetch_column)                                                                     \
    X(mysql_stmt_field_count)                                                                      \
    X(mysql_stmt_init)                                                                             \
    X(mysql_stmt_next_result)                                                                      \
    X(mysql_stmt_param_count)                                                                      \
    X(mysql_stmt_prepare)                                                                          \
    X(mysql_stmt_result_metadata)                                                                  \
    X(mysql_stmt_sqlstate)                                                                         \
    X(mysql_store_result)                                                                          \
    X(mysql_warning_count)

#define MYSQL_OFFERS_NO_TLS "the rule's hostDsn asks for TLS, and the host offers none"

/* Levee does not link libmariadb, whose names would shadow those of other drivers' libraries. */
struct mysql_client {
    MYSQL *connection;
    bool withheld_login; /* a driver asked for TLS, and the server offered none */
#define MYSQL_CLIENT_SLOT(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    MYSQL_CLIENT_FUNCTIONS(MYSQL_CLIENT_SLOT)
};

/* Fills in the functions of `client` from the system's libmariadb. False if there is none. */
bool mysql_load_library(struct mysql_client *client);

/* Between these two calls, fills in `client` if a driver connects through libmariadb. It is given
 * `password` unless that is NULL: the driver trims spaces off its own, braced or not. */
void mysql_capture_begin(struct mysql_client *client, const char *password);
bool mysql_capture_end(void);

/* Whether the connection's settings ask for TLS and it has none. libmariadb goes on in plain text
 * with a server that offers no TLS, unless it is also told to verify the certificate. */
bool mysql_lacks_tls(const struct mysql_client *client);
/* Whether the library lays a connection out as the headers of this build do. The next two functions
 * read its fields, and may be called only if so. */
bool mysql_layout_is_known(const struct mysql_client *client);
const char *mysql_kept_password(const struct mysql_client *client);
/* The number of warnings of a statement whose last row has just been fetched. */
unsigned mysql_final_warnings(const struct mysql_client *client);

/* greeting.c */

struct mysql_greeting {
    const struct mysql_client *client;
    bool requires_tls; /* the login is then not sent to a server without TLS */
    bool lacks_tls;    /* set while connecting */
};

/* Brackets mysql_real_connect on a connection that asks for TLS. */
MUST_CHECK bool mysql_expect_greeting(struct mysql_greeting *greeting);
void mysql_forget_greeting(void);
