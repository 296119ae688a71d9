/* At most one idle connection for each alias: any more would use up the alias's slots. */
#include "proxy/tools/mcp/pool.h"

#include "base/clock.h"

#include <poll.h>
#include <pthread.h>
#include <strings.h>

enum { POOL_SIZE = 16, IDLE_MS = 30000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot {
    PGconn *connection;
    int64_t kept_at;
} slots[POOL_SIZE];

/* The slot of `alias`, or with NULL an empty one. */
static struct slot *find(const char *alias)
{
    for (struct slot *slot = slots; slot < slots + POOL_SIZE; slot++)
        if (slot->connection ? alias && !strcasecmp(PQdb(slot->connection), alias) : !alias)
            return slot;
    return NULL;
}

PGconn *pool_take(const char *alias)
{
    PGconn *connection = NULL;

    pthread_mutex_lock(&lock);
    struct slot *slot = find(alias);
    if (slot) {
        connection = slot->connection;
        slot->connection = NULL;
    }
    pthread_mutex_unlock(&lock);

    /* The proxy speaks to an idle client only to take its leave. */
    if (connection && poll(&(struct pollfd){PQsocket(connection), POLLIN}, 1, 0)) {
        PQfinish(connection);
        return NULL;
    }
    return connection;
}

void pool_keep(PGconn *connection)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = find(PQdb(connection)) ? NULL : find(NULL);
    if (slot)
        *slot = (struct slot){connection, clock_ms()};
    pthread_mutex_unlock(&lock);
    if (!slot)
        PQfinish(connection);
}

static void close_kept_until(int64_t time)
{
    pthread_mutex_lock(&lock);
    for (struct slot *slot = slots; slot < slots + POOL_SIZE; slot++) {
        if (slot->connection && slot->kept_at <= time) {
            PQfinish(slot->connection);
            slot->connection = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
}

void pool_expire(void)
{
    close_kept_until(clock_ms() - IDLE_MS);
}

void pool_close_all(void)
{
    close_kept_until(INT64_MAX);
}
