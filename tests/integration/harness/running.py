"""Whether a host is running a query that has a column named `endless`."""
RUNNING = {
    "postgres": "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query ~ 'AS end[l]ess'",
    "mysql": "SELECT 1 FROM information_schema.PROCESSLIST WHERE INFO RLIKE 'AS end[l]ess'",
}


def is_running(database):
    if database.kind != "sqlite":
        return bool(database.admin(RUNNING[database.dialect]))
    # A query holds its shared lock for as long as it runs.
    connection = database.connect()
    try:
        connection.executescript("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; ROLLBACK")
        return False
    except connection.OperationalError:
        return True
    finally:
        connection.close()
