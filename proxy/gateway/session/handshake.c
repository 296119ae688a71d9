/* Negotiates TLS and the protocol's version, and reads the start-up packet. */
#include "proxy/gateway/session/handshake.h"

#include "base/bounds.h"
#include "policy/settings.h"
#include "proxy/gateway/security.h"
#include "proxy/gateway/session/client.h"
#include "proxy/gateway/session/input.h"
#include "wire/frontend.h"

#include <ctype.h>
#include <string.h>

enum { PROTOCOL_MAJOR = 3, SHORTEST_PACKET = 8 };

static bool read_packet(const struct session *session, struct wire_reader *packet)
{
    if (!input_await(session, sizeof(uint32_t)))
        return false;

    struct wire_reader header = {client_unread(session->client).data, sizeof(uint32_t)};
    uint32_t length = wire_get_u32(&header);
    if (length < SHORTEST_PACKET || length > MAX_STARTUP_BYTES)
        return input_malformed(session,
                               "invalid start-up packet; this port speaks PostgreSQL's protocol");
    if (!input_await(session, length))
        return false;
    *packet = (struct wire_reader){
        arena_copy(session->lifetime, client_unread(session->client).data, length), length};
    wire_get_u32(packet);
    client_consume(session->client, length);
    return true;
}

static bool answer_encryption(const struct session *session, SSL_CTX *context)
{
    struct client *client = session->client;

    /* Such bytes were never encrypted, yet would be read as if they had been. */
    if (context && client_unread(client).length)
        return input_malformed(session, "unencrypted data after the SSL request");
    buf_putc(client_out(client), context ? 'S' : 'N');
    client_flush(client);
    if (!context || client_start_tls(client, context))
        return true;
    return outcome_refuse(session->outcome, "tls_failed", "28000", "the TLS handshake failed: %s",
                          client_failure(client));
}

static void add_option(const struct session *session, struct startup_packet *packet,
                       const char *name, const char *value)
{
    *ARENA_PUSH(session->lifetime, packet->options, packet->option_count) =
        (struct startup_option){name, value};
}

/* The next word of `options`, in which a backslash keeps the following character. */
static char *next_word(char **rest)
{
    char *from = *rest;

    while (isspace((unsigned char)*from))
        from++;
    if (!*from)
        return NULL;

    char *word = from, *to = from;
    for (; *from && !isspace((unsigned char)*from); from++) {
        from += *from == '\\' && from[1];
        *to++ = *from;
    }
    *rest = *from ? from + 1 : from;
    *to = '\0';
    return word;
}

static bool split_options(const struct session *session, struct startup_packet *packet,
                          const char *text)
{
    char *rest = arena_strdup(session->lifetime, text);

    for (char *word; (word = next_word(&rest));) {
        bool is_setting = !strncmp(word, "-c", 2) || !strncmp(word, "--", 2);
        char *name = !is_setting ? NULL : strcmp(word, "-c") ? word + 2 : next_word(&rest);
        char *value = name ? strchr(name, '=') : NULL;

        if (!value)
            return outcome_fatal(session->outcome, "42601",
                                 "start-up option \"%.64s\" is not of the form -c name=value",
                                 word);
        *value = '\0';
        for (char *dash; (dash = strchr(name, '-'));)
            *dash = '_';
        add_option(session, packet, name, value + 1);
    }
    return true;
}

static void negotiate_down(struct buf *out, const struct string_list *unknown)
{
    size_t begun = wire_begin(out, 'v');

    wire_put_u32(out, PROTOCOL_MAJOR << 16);
    wire_put_u32(out, (uint32_t)unknown->count);
    for (size_t i = 0; i < unknown->count; i++)
        wire_put_string(out, unknown->items[i]);
    wire_end(out, begun);
}

static bool read_startup(const struct session *session, uint32_t version, struct wire_reader body,
                         struct startup_packet *packet)
{
    struct string_list extensions = {0};

    if (version >> 16 != PROTOCOL_MAJOR)
        return outcome_fatal(session->outcome, "0A000",
                             "protocol %u.%u is not supported; use protocol 3.0", version >> 16,
                             version & 0xFFFF);
    for (const char *name; *(name = wire_get_string(&body));) {
        const char *value = wire_get_string(&body);

        if (!strcmp(name, "user"))
            packet->user = value;
        else if (!strcmp(name, "database"))
            packet->database = value;
        else if (!strcmp(name, "replication"))
            packet->wants_replication = !settings_is_off(value);
        else if (!strncmp(name, "_pq_.", 5))
            *ARENA_PUSH(session->arena, extensions.items, extensions.count) = name;
        else if (strcmp(name, "options") != 0)
            add_option(session, packet, name, value);
        else if (!split_options(session, packet, value))
            return false;
    }
    if (!wire_at_end(&body))
        return input_malformed(session, "malformed start-up packet");
    if (!*packet->database)
        packet->database = packet->user;
    if ((version & 0xFFFF) || extensions.count)
        negotiate_down(client_out(session->client), &extensions);
    return true;
}

bool handshake_run(const struct session *session, struct startup_packet *packet)
{
    bool asked_ssl = false, asked_gss = false;
    struct wire_reader body;

    *packet = (struct startup_packet){.user = "", .database = ""};
    while (read_packet(session, &body)) {
        uint32_t code = wire_get_u32(&body);

        if (code == WIRE_CANCEL_REQUEST) {
            uint32_t pid = wire_get_u32(&body), key = wire_get_u32(&body);
            if (wire_at_end(&body))
                link_cancel(session->setup->link, pid, key);
            return false;
        }
        if (code != WIRE_SSL_REQUEST && code != WIRE_GSS_REQUEST)
            return read_startup(session, code, body, packet);

        bool *asked = code == WIRE_SSL_REQUEST ? &asked_ssl : &asked_gss;
        if (*asked || client_tls(session->client) || !wire_at_end(&body))
            return input_malformed(session, "unexpected encryption request");
        *asked = true;
        if (!answer_encryption(session,
                               code == WIRE_SSL_REQUEST ? session->setup->security->tls : NULL))
            return false;
    }
    return false;
}
