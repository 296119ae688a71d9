/* A TCP relay on loopback that lengthens each round trip: bench_delay PORT FAR_PORT MICROSECONDS.
 * Bytes towards the server are held back while later ones are read, so a pipeline stays one. */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { CHUNK_BYTES = 16384, MOST_HELD = 256, NS_PER_SECOND = 1000000000 };

static struct chunk {
    int64_t due_ns;
    ssize_t length;
    char bytes[CHUNK_BYTES];
} held[MOST_HELD], answer;

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static struct sockaddr_in loopback(const char *port)
{
    return (struct sockaddr_in){
        AF_INET, htons((uint16_t)strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}};
}

static void take(int from, struct chunk *chunk)
{
    chunk->length = read(from, chunk->bytes, sizeof chunk->bytes);
}

/* The end of either stream ends the process, in its turn. */
static void pass_on(int to, const struct chunk *chunk)
{
    if (chunk->length <= 0 || write(to, chunk->bytes, (size_t)chunk->length) != chunk->length)
        _exit(EXIT_SUCCESS);
}

static _Noreturn void relay(int near, int far, int64_t delay_ns)
{
    for (size_t taken = 0, sent = 0;;) {
        struct pollfd ends[] = {{taken - sent < MOST_HELD ? near : -1, POLLIN}, {far, POLLIN}};
        int64_t left = held[sent % MOST_HELD].due_ns - now_ns();
        struct timespec wait = {left / NS_PER_SECOND, left % NS_PER_SECOND};

        if (sent < taken && left <= 0) {
            pass_on(far, &held[sent++ % MOST_HELD]);
            continue;
        }
        ppoll(ends, 2, sent < taken ? &wait : NULL, NULL);
        if (ends[0].revents) {
            take(near, &held[taken % MOST_HELD]);
            held[taken++ % MOST_HELD].due_ns = now_ns() + delay_ns;
        }
        if (ends[1].revents) {
            take(far, &answer);
            pass_on(near, &answer);
        }
    }
}

static _Noreturn void serve(int near, struct sockaddr_in server, int64_t delay_ns)
{
    int far = socket(AF_INET, SOCK_STREAM, 0), on = 1;

    if (far < 0 || connect(far, (struct sockaddr *)&server, sizeof server) != 0)
        err(EXIT_FAILURE, "cannot reach the server");
    setsockopt(near, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(far, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    prctl(PR_SET_TIMERSLACK, 1);
    relay(near, far, delay_ns);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(EXIT_FAILURE, "usage: bench_delay PORT FAR_PORT MICROSECONDS");
    struct sockaddr_in own = loopback(argv[1]);
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    if (listener < 0 || bind(listener, (struct sockaddr *)&own, sizeof own) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        err(EXIT_FAILURE, "cannot listen");
    signal(SIGCHLD, SIG_IGN);
    for (int near; (near = accept(listener, NULL, NULL)) >= 0; close(near))
        if (fork() == 0)
            serve(near, loopback(argv[2]), strtol(argv[3], NULL, 10) * 1000);
    err(EXIT_FAILURE, "cannot accept");
}
