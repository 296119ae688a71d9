/* The command is the operator's own text. A client's text reaches it only on its standard input. */
#include "proxy/gateway/supervisor/notify.h"

#include "base/text.h"
#include "proxy/common/log.h"
#include "proxy/common/program.h"
#include "proxy/gateway/supervisor/child.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* An agent can ask as often as it likes, and must not fill the machine with processes. */
    MAX_RUNNING = 16,
    TIMEOUT_MS = 30000,
    /* With these, the summary fits in a pipe even if every byte is escaped. */
    NAME_BYTES = 128,
    TEXT_BYTES = 600,
};

static pid_t running[MAX_RUNNING];

/* NULL if all are taken. */
static pid_t *free_slot(void)
{
    siginfo_t info;

    for (size_t i = 0; i < MAX_RUNNING; i++)
        if (!running[i] || waitid(P_PID, (id_t)running[i], &info, WEXITED | WNOHANG | WNOWAIT) != 0)
            return &running[i];
    return NULL;
}

static void add_text(cJSON *summary, const char *key, const char *text, size_t most_bytes)
{
    struct buf visible = {0};

    text_put_visible(&visible, text, text_prefix_bytes(text, strlen(text), most_bytes + 1),
                     TEXT_ONE_LINE);
    if (visible.length > most_bytes) {
        visible.length = text_valid_prefix(visible.data, most_bytes);
        buf_puts(&visible, "...");
    }
    cJSON_AddStringToObject(summary, key, buf_text(&visible));
    buf_wipe(&visible);
}

static void put_summary(struct buf *out, const char *id, const struct approval_card *card)
{
    const char *verbs[VERB_COUNT];
    unsigned verb_count = verb_names(card->verbs & VERBS_WRITING, verbs);
    cJSON *summary = cJSON_CreateObject();
    struct buf text = {0};

    buf_printf(&text, "Approval %s waits on %s: %s", id, card->alias,
               card->is_commit ? "COMMIT" : "");
    for (unsigned i = 0; i < verb_count; i++)
        buf_printf(&text, "%s%s", i ? ", " : "", verbs[i]);
    for (size_t i = 0; i < card->written_tables.count; i++)
        buf_printf(&text, "%s%s", i ? ", " : " on ", card->written_tables.items[i]);
    add_text(summary, "id", id, NAME_BYTES);
    add_text(summary, "alias", card->alias, NAME_BYTES);
    add_text(summary, "application", card->application, NAME_BYTES);
    if (card->identity)
        add_text(summary, "identity", card->identity, NAME_BYTES);
    else
        cJSON_AddNullToObject(summary, "identity");
    add_text(summary, "text", buf_text(&text), TEXT_BYTES);
    add_text(summary, "sql", card->sql, TEXT_BYTES);

    char *json = cJSON_PrintUnformatted(summary);
    buf_printf(out, "%s\n", json);
    cJSON_free(json);
    cJSON_Delete(summary);
    buf_free(&text);
}

static _Noreturn void run_command(const char *summary)
{
    const char *const words[] = {"/bin/sh", "-c", gateway.options->notify_command, NULL};
    struct buf output = {.limit = 1 << 20};
    struct fault fault;

    if (!program_run(&(struct program){words, summary, TIMEOUT_MS}, &output, &fault))
        log_line(LOG_LEVEL_WARNING, "--notify-command failed: %s", fault.message);
    _exit(EXIT_SUCCESS);
}

void notify_card(const char *id, const struct approval_card *card)
{
    struct buf summary = {0};

    if (!gateway.options->notify_command)
        return;
    /* The card is in memory that a child does not inherit. */
    put_summary(&summary, id, card);

    pid_t *slot = free_slot();
    pid_t pid = slot ? child_fork("levee-notify", NULL, NULL, 0) : -1;
    if (pid == 0)
        run_command(buf_text(&summary));
    if (pid > 0)
        *slot = pid;
    else
        log_line(LOG_LEVEL_WARNING,
                 "--notify-command was not run for approval %s: too many are running", id);
    buf_wipe(&summary);
}
