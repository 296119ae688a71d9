/*
 * Accepts connections and holds them until they deserve a process.
 *
 * A connection costs only a descriptor until its first packet has arrived whole, so a flood of idle
 * or trickling ones forks nothing. Those that then stall in their session are bounded in number and
 * make way for newer ones. Of a packet only its length is read here, unless it is a CancelRequest.
 *
 * The lobby has an epoll set of its own. It needs edges, because the packet stays unread; and libev
 * would rebuild its whole set for each socket that is closed here but lives on in a session.
 */
#include "proxy/gateway/supervisor/lobby.h"

#include "base/clock.h"
#include "base/memory.h"
#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/sessions.h"
#include "proxy/gateway/supervisor/spares.h"
#include "wire/backend.h"
#include "wire/frontend.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* Connections without a process. Every fork copies their descriptors. */
    MAX_GUESTS = 1024,
    /* Processes whose client has yet to name an alias. */
    MAX_STRANGERS = 64,
    /* A stranger's time while others wait: half of what start-up may take. */
    STRANGER_PATIENCE_MS = MAX_STARTUP_MS / 2,
    /* The same once the lobby is half full, which takes a flood. */
    FLOODED_PATIENCE_MS = 200,
    /* Each page that a turn writes is copied after a fork, so forks are cheaper in a row. */
    FORKS_PER_TURN = 4,
    /* The size of a request for TLS or GSS, and of no other packet. */
    ENCRYPTION_REQUEST_BYTES = 8,
    CANCEL_REQUEST_BYTES = 16,
    WARNING_INTERVAL_MS = 10000,
};

static const char crowded[] = "too many connections are starting up; try again shortly";

struct door {
    ev_io watcher;
    const struct endpoint *endpoint;
};

struct guest {
    TAILQ_ENTRY(guest) in_lobby;
    struct arrival arrival;
    int64_t arrived_ms;
    bool ready;            /* its packet is whole, and it waits for a process */
    bool is_late;          /* it has had its time, and stays one more tick to be told so */
    uint32_t packet_bytes; /* 0 until known */
};

static struct {
    struct door *doors;               /* one for each endpoint */
    TAILQ_HEAD(guests, guest) guests; /* oldest first */
    ev_io guest_poller;               /* an epoll descriptor that watches them */
    ev_prepare turn;
    ev_idle wakefulness; /* while it is active, the loop does not sleep */
    size_t ready_count, max_guests;
    int spare_fd; /* given up when no other is left, so that a client can be told */
    int64_t warned_ms;
} lobby = {.guests = TAILQ_HEAD_INITIALIZER(lobby.guests), .spare_fd = -1};
static struct lobby_state state;

const struct lobby_state *lobby_state(void)
{
    return &state;
}

static void set_ready(struct guest *guest, bool ready)
{
    lobby.ready_count -= guest->ready;
    lobby.ready_count += ready;
    guest->ready = ready;
}

static void remove_guest(struct guest *guest)
{
    epoll_ctl(lobby.guest_poller.fd, EPOLL_CTL_DEL, guest->arrival.fd, NULL);
    close(guest->arrival.fd);
    set_ready(guest, false);
    TAILQ_REMOVE(&lobby.guests, guest, in_lobby);
    state.guest_count--;
    free(guest);
}

/* Closing with unread input resets the connection, and the client would lose the answer. */
static void answer_guest(const struct guest *guest, const char *bytes, size_t length)
{
    char unread[MAX_STARTUP_BYTES];

    recv(guest->arrival.fd, unread, sizeof unread, MSG_DONTWAIT);
    send(guest->arrival.fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void turn_away(struct guest *guest, const char *sqlstate, const char *message)
{
    struct buf error = {0};
    struct fault fault;

    fault_set(&fault, sqlstate, "%s", message);
    wire_put_fault(&error, WIRE_FATAL, &fault);
    answer_guest(guest, error.data, error.length);
    buf_free(&error);
    state.refused++;
    remove_guest(guest);
}

static void warn_of_refusals(const char *cause)
{
    if (lobby.warned_ms && clock_ms() - lobby.warned_ms < WARNING_INTERVAL_MS)
        return;
    lobby.warned_ms = clock_ms();
    log_line(LOG_LEVEL_WARNING, "turning connections away: %s", cause);
}

/* Makes room, if some guest arrived before `before_ms`. */
static bool evict_guest(int64_t before_ms)
{
    struct guest *oldest = TAILQ_FIRST(&lobby.guests);

    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that TAILQ_REMOVE moves the head. */
    if (!oldest || oldest->arrived_ms >= before_ms)
        return false;
    warn_of_refusals("too many have not finished starting up");
    turn_away(oldest, "53300", crowded);
    return true;
}

static bool out_of_descriptors(int error)
{
    return error == EMFILE || error == ENFILE;
}

static bool keep_spare(void)
{
    if (lobby.spare_fd < 0)
        lobby.spare_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return lobby.spare_fd >= 0;
}

/* Clients do not show an error that answers their request for encryption. So where a session would
 * decline that too, decline it, and try again with the packet that follows. */
static bool decline_encryption(struct guest *guest)
{
    if (guest->packet_bytes != ENCRYPTION_REQUEST_BYTES || gateway.options->security.tls_cert)
        return false;
    answer_guest(guest, "N", 1);
    set_ready(guest, false);
    return true;
}

static void refuse_guest(struct guest *guest, int error)
{
    struct fault why;

    if (decline_encryption(guest))
        return;
    fault_set(&why, out_of_descriptors(error) ? "53300" : "53000",
              "the gateway has no %s left for another connection; try again shortly",
              out_of_descriptors(error) ? "file descriptors" : "processes or memory");
    warn_of_refusals(out_of_descriptors(error)
                         ? "no file descriptors are left; raise ulimit -n"
                         : "cannot fork; check the process and memory limits");
    turn_away(guest, why.sqlstate, why.message);
}

static void admit_guest(struct guest *guest)
{
    int error = keep_spare() ? sessions_start(&guest->arrival) : EMFILE;

    if (error)
        refuse_guest(guest, error);
    else
        remove_guest(guest);
}

/* Whether sessions stall before they name an alias. Otherwise a queue only means a busy machine. */
static bool is_jammed(size_t strangers)
{
    return strangers >= MAX_STRANGERS / 2;
}

/* In order of arrival, but a real client that arrives behind a jam must not wait for all of it. */
static bool admit_one(void)
{
    size_t strangers = lobby.ready_count ? sessions_count_strangers() : MAX_STRANGERS;
    struct guest *guest, *chosen = NULL;

    if (strangers >= MAX_STRANGERS)
        return false;
    TAILQ_FOREACH (guest, &lobby.guests, in_lobby)
        if (guest->ready && (!chosen || is_jammed(strangers)))
            chosen = guest;
    if (chosen)
        admit_guest(chosen);
    return chosen;
}

/* A few forks for each turn of the loop. When runaway queries fill the machine a fork takes long,
 * and the cancel or the operator's order that would end them must not wait behind a crowd. */
static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    int admitted = 0;

    (void)watcher, (void)events;
    while (admitted < FORKS_PER_TURN && admit_one())
        admitted++;
    if (admitted || (!lobby.ready_count && spares_add_one()))
        ev_idle_start(loop, &lobby.wakefulness);
    else
        ev_idle_stop(loop, &lobby.wakefulness);
}

static void on_idle(struct ev_loop *loop, ev_idle *watcher, int events)
{
    (void)loop, (void)watcher, (void)events;
}

/* True also for what can never become a packet, so that a session tells the client what is wrong.
 */
static bool has_whole_packet(struct guest *guest, const char *start, size_t length)
{
    struct wire_reader reader = {.at = start, .left = length};
    int waiting = 0;

    guest->packet_bytes = wire_get_u32(&reader);
    ioctl(guest->arrival.fd, FIONREAD, &waiting);
    if (reader.failed)
        return start[0] != '\0';
    return guest->packet_bytes <= (uint32_t)waiting || guest->packet_bytes > MAX_STARTUP_BYTES;
}

/* A fork for each would be slowest just when runaway queries fill the machine. */
static bool take_cancel(struct guest *guest, const char *start, size_t length)
{
    struct wire_reader reader = {.at = start, .left = length};
    uint32_t size = wire_get_u32(&reader), code = wire_get_u32(&reader);
    uint32_t pid = wire_get_u32(&reader), key = wire_get_u32(&reader);

    if (reader.failed || size != CANCEL_REQUEST_BYTES || code != WIRE_CANCEL_REQUEST)
        return false;
    sessions_cancel(pid, key);
    answer_guest(guest, "", 0);
    remove_guest(guest);
    return true;
}

static void look_at_guest(struct guest *guest, bool hung_up)
{
    char start[CANCEL_REQUEST_BYTES];
    ssize_t got = recv(guest->arrival.fd, start, sizeof start, MSG_PEEK | MSG_DONTWAIT);

    if (got < 0 && errno == EAGAIN)
        return;
    if (got <= 0) {
        remove_guest(guest);
        return;
    }
    if (take_cancel(guest, start, (size_t)got))
        return;
    if (!has_whole_packet(guest, start, (size_t)got)) {
        if (hung_up)
            turn_away(guest, "08P01", "the connection ended inside its start-up packet");
        return;
    }
    if (guest->arrival.is_operator)
        admit_guest(guest);
    else
        set_ready(guest, true);
}

static void on_guests_readable(struct ev_loop *loop, ev_io *poller, int events)
{
    struct epoll_event news[ACCEPTS_PER_TURN];
    int count = epoll_wait(poller->fd, news, ACCEPTS_PER_TURN, 0);

    (void)loop, (void)events;
    for (int i = 0; i < count; i++)
        look_at_guest(news[i].data.ptr, news[i].events & EPOLLRDHUP);
}

static void add_guest(const struct endpoint *endpoint, int fd)
{
    struct guest *guest = memory_alloc(sizeof *guest);
    struct epoll_event interest = {.events = EPOLLIN | EPOLLRDHUP | EPOLLET, .data.ptr = guest};

    guest->arrived_ms = clock_ms();
    guest->arrival = (struct arrival){.fd = fd,
                                      .is_operator = endpoint == &state.endpoints.items[0],
                                      .is_local = endpoint->is_local};
    sockets_name_peer(fd, endpoint->is_unix, guest->arrival.client);
    TAILQ_INSERT_TAIL(&lobby.guests, guest, in_lobby);
    state.guest_count++;
    if (epoll_ctl(lobby.guest_poller.fd, EPOLL_CTL_ADD, fd, &interest) != 0)
        refuse_guest(guest, errno);
    else if (state.guest_count > lobby.max_guests)
        evict_guest(INT64_MAX);
}

static int accept_by_any_means(int listener)
{
    struct pollfd caller = {.fd = listener, .events = POLLIN};
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (fd >= 0 || !out_of_descriptors(errno))
        return fd;
    /* accept runs out of descriptors before it looks whether anyone is there. */
    if (poll(&caller, 1, 0) == 0) {
        errno = EAGAIN;
        return -1;
    }
    if (!evict_guest(clock_ms() - FLOODED_PATIENCE_MS) && lobby.spare_fd >= 0) {
        close(lobby.spare_fd);
        lobby.spare_fd = -1;
    }
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
}

int lobby_accept(ev_io *listener)
{
    int fd = accept_by_any_means(listener->fd);

    /* Until the next tick, or the loop would spin. */
    if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
        ev_io_stop(gateway.loop, listener);
    return fd;
}

static void on_door_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    const struct door *door = watcher->data;

    (void)loop, (void)events;
    for (int fd, turn = 0; turn < ACCEPTS_PER_TURN && (fd = lobby_accept(watcher)) >= 0; turn++)
        add_guest(door->endpoint, fd);
}

static void expire_guests(int64_t now_ms)
{
    bool queue_moves = lobby.ready_count && !is_jammed(sessions_count_strangers());

    for (struct guest *guest = TAILQ_FIRST(&lobby.guests), *next;
         guest && now_ms - guest->arrived_ms > MAX_STARTUP_MS; guest = next) {
        next = TAILQ_NEXT(guest, in_lobby);
        if (guest->ready && queue_moves)
            continue;
        if (guest->ready && !guest->is_late && decline_encryption(guest))
            guest->is_late = true;
        else if (guest->ready || guest->is_late)
            turn_away(guest, "53300", crowded);
        else
            turn_away(guest, "54000", "the start-up packet did not arrive within the time limit");
    }
}

void lobby_tick(int64_t now_ms)
{
    bool flooded = lobby.ready_count > MAX_GUESTS / 2;

    if (!lobby.doors)
        return;
    keep_spare();
    for (size_t i = 0; i < state.endpoints.count; i++)
        ev_io_start(gateway.loop, &lobby.doors[i].watcher);
    expire_guests(now_ms);
    sessions_evict_strangers(lobby.ready_count,
                             now_ms - (flooded ? FLOODED_PATIENCE_MS : STRANGER_PATIENCE_MS));
}

static bool open_endpoints(struct fault *fault)
{
    const struct supervisor_options *options = gateway.options;
    struct endpoints *endpoints = &state.endpoints;

    if (!sockets_listen_unix(options->state, CLIENT_SOCKET_PREFIX DEFAULT_PORT, 0600,
                             &gateway.arena, endpoints, fault))
        return false;
    for (size_t i = 0; i < options->listen.count; i++)
        if (!sockets_listen(options->listen.items[i], &gateway.arena, endpoints, fault))
            return false;
    return true;
}

bool lobby_open(struct fault *fault)
{
    /* Guests may take half the descriptors, so that sessions and operators keep the rest. */
    size_t half = (size_t)sysconf(_SC_OPEN_MAX) / 2;

    lobby.max_guests = half < MAX_GUESTS ? half : MAX_GUESTS;
    keep_spare();
    if (!open_endpoints(fault))
        return false;
    int poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller < 0)
        return fault_set(fault, "58000", "cannot watch connections: %s", strerror(errno));
    ev_io_init(&lobby.guest_poller, on_guests_readable, poller, EV_READ);
    ev_io_start(gateway.loop, &lobby.guest_poller);
    ev_prepare_init(&lobby.turn, on_turn);
    ev_prepare_start(gateway.loop, &lobby.turn);
    ev_idle_init(&lobby.wakefulness, on_idle);
    lobby.doors = arena_array(&gateway.arena, state.endpoints.count, sizeof *lobby.doors);
    for (size_t i = 0; i < state.endpoints.count; i++) {
        struct door *door = &lobby.doors[i];
        door->endpoint = &state.endpoints.items[i];
        ev_io_init(&door->watcher, on_door_readable, door->endpoint->fd, EV_READ);
        door->watcher.data = door;
        ev_io_start(gateway.loop, &door->watcher);
    }
    return true;
}

static void dismiss_guests(void)
{
    for (struct guest *guest = TAILQ_FIRST(&lobby.guests), *next; guest; guest = next) {
        next = TAILQ_NEXT(guest, in_lobby);
        turn_away(guest, "57P03", "the gateway is shutting down");
    }
}

void lobby_close(void)
{
    for (size_t i = 0; lobby.doors && i < state.endpoints.count; i++)
        ev_io_stop(gateway.loop, &lobby.doors[i].watcher);
    lobby.doors = NULL;
    sockets_close(&state.endpoints);
    dismiss_guests();
    if (ev_is_active(&lobby.guest_poller)) {
        ev_prepare_stop(gateway.loop, &lobby.turn);
        ev_idle_stop(gateway.loop, &lobby.wakefulness);
        ev_io_stop(gateway.loop, &lobby.guest_poller);
        close(lobby.guest_poller.fd);
    }
    if (lobby.spare_fd >= 0)
        close(lobby.spare_fd);
    lobby.spare_fd = -1;
}
