/* MariaDB's error numbers, which say more than the SQLSTATEs that come with them. */
#pragma once

/* PostgreSQL's SQLSTATE for the error; NULL if its own says enough. */
const char *mysql_postgres_sqlstate(unsigned number);
