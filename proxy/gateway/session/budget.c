/* Counts rows and bytes against a rule's budget, in a file that is shared memory. */
#include "proxy/gateway/session/budget.h"

#include "base/text.h"
#include "policy/counting.h"
#include "proxy/common/log.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum unit { ROWS, BYTES, UNIT_COUNT };

/* The file. A new one is all zeros, which is a window that has long been over. */
struct ledger {
    _Atomic int64_t opened_ms; /* by the wall clock, which alone means the same after a reboot */
    _Atomic uint64_t spent[UNIT_COUNT];
};

struct budget {
    const struct session_setup *setup;
    const struct grant *grant;
    struct outcome *outcome;
    struct arena *lifetime;
    struct ledger *ledger; /* NULL until a rule needs it */
    int fd;

    /* Of the result in progress. */
    const struct result *metered;
    uint64_t paid[UNIT_COUNT];
    int64_t paid_window_ms; /* when the window opened in which the first row was paid */
    enum unit short_of;
};

struct budget *budget_new(const struct session_setup *setup, const struct grant *grant,
                          struct outcome *outcome, struct arena *lifetime)
{
    struct budget *budget = arena_alloc(lifetime, sizeof *budget);

    *budget = (struct budget){setup, grant, outcome, lifetime};
    return budget;
}

void budget_close(struct budget *budget)
{
    if (!budget->ledger)
        return;
    munmap(budget->ledger, sizeof *budget->ledger);
    close(budget->fd);
}

/* An identity's name may hold any character, so its hash stands for it. */
static const char *ledger_path(const struct budget *budget)
{
    const struct identity *identity = budget->grant->identity;
    char *alias = arena_strdup(budget->lifetime, budget->grant->alias);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char owner[2 * sizeof digest + 1] = "shared";

    for (char *at = alias; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (identity)
        text_hex(owner,
                 SHA256((const unsigned char *)identity->name, strlen(identity->name), digest),
                 sizeof digest);
    return arena_printf(budget->lifetime, "%s/budget-%s.%s", budget->setup->state, alias, owner);
}

/* Returns 0 or an errno. The block is allocated first, or a full disk would crash the session. */
static int map_ledger(struct budget *budget, const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return errno;
    int error = posix_fallocate(fd, 0, sizeof(struct ledger));
    void *mapped =
        error ? MAP_FAILED
              : mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        error = error ? error : errno;
        close(fd);
        return error;
    }
    budget->ledger = mapped;
    budget->fd = fd;
    return 0;
}

static bool open_ledger(struct budget *budget)
{
    if (budget->ledger)
        return true;
    const char *path = ledger_path(budget);
    int error = map_ledger(budget, path);

    if (!error)
        return true;
    log_line(LOG_LEVEL_ERROR, "cannot keep a budget in %s: %s", path, strerror(error));
    budget->outcome->ends_session = true;
    return outcome_refuse(budget->outcome, "budget_unavailable", "58030",
                          "budget_unavailable: this alias's budget cannot be counted, so no rows "
                          "are served; ask the operator to check the gateway's log");
}

static int64_t wall_clock_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int64_t refill_ms(const struct budget *budget)
{
    return budget->ledger->opened_ms + budget->grant->rule->budget.window_ms;
}

/* Opens a new window if the last is over. The lock lets only one session do so. */
static void refill(struct budget *budget)
{
    struct ledger *ledger = budget->ledger;

    if (wall_clock_ms() < refill_ms(budget) || flock(budget->fd, LOCK_EX) != 0)
        return;
    if (wall_clock_ms() >= refill_ms(budget)) {
        ledger->spent[ROWS] = 0;
        ledger->spent[BYTES] = 0;
        ledger->opened_ms = wall_clock_ms();
    }
    flock(budget->fd, LOCK_UN);
}

static uint64_t limit_of(const struct budget *budget, enum unit unit)
{
    const struct policy_budget *limits = &budget->grant->rule->budget;
    uint64_t limit = unit == ROWS ? limits->rows : limits->bytes;

    return limit ? limit : UINT64_MAX;
}

/* A new policy may have put the limit below what is spent. */
static uint64_t left_after(uint64_t spent, uint64_t limit)
{
    return spent < limit ? limit - spent : 0;
}

static bool pay_up_to(struct budget *budget, enum unit unit, uint64_t total)
{
    _Atomic uint64_t *spent = &budget->ledger->spent[unit];
    uint64_t due = left_after(budget->paid[unit], total), seen = *spent;

    do {
        budget->short_of = unit;
        if (due > left_after(seen, limit_of(budget, unit)))
            return false;
    } while (due && !atomic_compare_exchange_weak(spent, &seen, seen + due));
    budget->paid[unit] += due;
    return true;
}

static bool try_to_pay(struct budget *budget, uint64_t rows, uint64_t bytes)
{
    if (!pay_up_to(budget, ROWS, rows))
        return false;
    return pay_up_to(budget, BYTES, bytes);
}

static bool pay(void *payer, uint64_t rows, uint64_t bytes)
{
    struct budget *budget = payer;

    if (!budget->paid[ROWS]) {
        refill(budget);
        budget->paid_window_ms = budget->ledger->opened_ms;
    }
    if (try_to_pay(budget, rows, bytes))
        return true;
    /* The window may have ended since the first row. */
    refill(budget);
    return try_to_pay(budget, rows, bytes);
}

bool budget_expects_rows(const struct statement *statement)
{
    if (statement->kind != STATEMENT_HOST)
        return false;
    if (statement->lead == VERB_SELECT)
        return !(statement->verbs & VERB_CREATE);
    return statement->explain || ((statement->lead & VERBS_DATA) && statement->result_count);
}

bool budget_may_undo(const struct host_request *request)
{
    struct arena scratch = {0};

    if (!request->rule->budget.window_ms || !budget_expects_rows(request->statement))
        return false;
    struct counting counting = counting_of(request->statement, request->facts, &scratch);
    bool may = counting.time == COUNTED_AFTER && !counting.obstacle;
    arena_free(&scratch);
    return may;
}

bool budget_admits(struct budget *budget)
{
    if (!budget->grant->rule->budget.window_ms)
        return true;
    if (!open_ledger(budget))
        return false;
    refill(budget);
    for (budget->short_of = 0; budget->short_of < UNIT_COUNT; budget->short_of++)
        if (budget->ledger->spent[budget->short_of] >= limit_of(budget, budget->short_of))
            return budget_refuse(budget);
    return true;
}

bool budget_meter(struct budget *budget, const struct host_request *request, struct result *result)
{
    /* Tools must still be able to list the schema. */
    if (!request->rule->budget.window_ms || (request->catalog_only && !request->calls_trusted))
        return true;
    budget->metered = result;
    result->pay = pay;
    result->payer = budget;
    return open_ledger(budget);
}

void budget_settle(struct budget *budget, const struct result *result, bool succeeded)
{
    /* A COPY has moved its count to `affected`. */
    uint64_t rows = result->row_count ? result->row_count : result->affected;
    const uint64_t got[UNIT_COUNT] = {
        [ROWS] = succeeded ? rows : result->drained_rows,
        [BYTES] = succeeded ? result->byte_count : result->drained_bytes,
    };

    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        uint64_t surplus = left_after(got[unit], budget->paid[unit]);

        budget->paid[unit] = 0;
        /* What was paid in an earlier window must not be credited to this one. */
        if (!surplus || budget->ledger->opened_ms != budget->paid_window_ms)
            continue;
        _Atomic uint64_t *spent = &budget->ledger->spent[unit];
        uint64_t seen = *spent;
        while (!atomic_compare_exchange_weak(spent, &seen, left_after(surplus, seen)))
            continue;
    }
}

/* `refund` is what budget_settle is about to give back. */
static void explain(const struct budget *budget, uint64_t refund, struct fault *fault)
{
    enum unit unit = budget->short_of;
    uint64_t limit = limit_of(budget, unit),
             spent = left_after(refund, budget->ledger->spent[unit]);
    uint64_t left = left_after(spent, limit);
    time_t at = (refill_ms(budget) + 999) / 1000;
    int64_t wait = (refill_ms(budget) - wall_clock_ms() + 999) / 1000;
    char when[sizeof "2000-01-01T00:00:00Z"] = "";
    struct tm utc;

    if (gmtime_r(&at, &utc))
        strftime(when, sizeof when, "%FT%TZ", &utc);
    fault_set(fault, "54000",
              "budget_exhausted: this alias gives %" PRIu64 " %s in %.10g s (budget), and %" PRIu64
              " are left%s; it refills in %" PRId64 " s, at %s",
              limit, unit == ROWS ? "rows" : "bytes",
              (double)budget->grant->rule->budget.window_ms / 1000, left,
              left ? ", too few for this result" : "", wait > 0 ? wait : 0, when);
}

bool budget_refuse(const struct budget *budget)
{
    uint64_t refund = budget->paid[budget->short_of];
    struct fault fault;

    if (refund)
        refund -= budget->short_of == ROWS ? budget->metered->drained_rows
                                           : budget->metered->drained_bytes;
    explain(budget, refund, &fault);
    return outcome_refuse(budget->outcome, "budget_exhausted", fault.sqlstate, "%s", fault.message);
}

void budget_warn(const struct budget *budget, struct fault *warning)
{
    struct fault fault;

    explain(budget, 0, &fault);
    fault_set(warning, "01000", "result truncated, though the write is done: %s", fault.message);
}
