/*
 * Standing approvals. One lets a client repeat a kind of write for a while, and has the id of the
 * card that it began with. A client is a proven identity, or else one connection: an application
 * name is the client's own claim, so it can only narrow that.
 */
#pragma once

#include "proxy/gateway/supervisor/history.h"

/* `ruling` is the yes that it begins with, and is on disk. Its card has a scope. */
void standing_begin(const struct ruling *ruling, int64_t for_ms);
/* If one covers the card, counts the write, sets `by` and `standing_id`, and returns true. They are
 * valid until the next call of this module. */
bool standing_covers(struct ruling *ruling);
/* False if there is none with that id. */
bool standing_revoke(const char *id, const char *by);
/* Ends those that belong to that connection alone. */
void standing_end_session(const char *session);
/* Ends those whose time is up, and those that were given under another policy. */
void standing_tick(int64_t now_ms);
void standing_send(struct channel *client);
void standing_free(void);
