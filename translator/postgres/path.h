/* A search path that the client has changed: what it holds, and that it cannot steer Levee. */
#pragma once

#include "translator/host.h"

/* Private to path.c. All zero until the path first changes. */
struct postgres_path {
    bool has_changed, is_clients;
    int64_t checked_ms;
    struct host_rows of_login, now; /* `now` lives in `arena` */
    struct arena arena;
    struct string_list default_schemas;
};

struct postgres;

/* Comes before Levee's own queries. It asks the host only if the path has ever changed. */
MUST_CHECK bool postgres_path_check(struct postgres *pg, struct host_error *error);
/* In place of that, has an old answer confirmed with the statement. False if there is none. */
bool postgres_path_doubt(struct postgres *pg);
void postgres_path_invalidate(struct postgres_path *path);
/* Whether postgres_path_check has nothing to ask. */
bool postgres_path_is_checked(const struct postgres_path *path);
void postgres_path_close(struct postgres_path *path);
/* Makes a missing bare name count as a table of every schema on a client's path. Else a refusal
 * would tell that one of them has a denied table of that name. */
void postgres_path_spread(const struct postgres_path *path, const char *name,
                          struct relation_fact *fact, struct arena *arena);

/* The adapter's slots, which keep track of the path or check it first. */
bool postgres_path_setting(struct host *host, const char *name, const char *value,
                           struct arena *arena, const char **current, struct host_error *error);
bool postgres_path_query(struct host *host, const char *sql, const char *const *arguments,
                         struct arena *arena, struct host_rows *rows, struct host_error *error);
bool postgres_path_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                               struct host_error *error);
