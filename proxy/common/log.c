/* Writes diagnostic lines, as text or JSON. */
#include "proxy/common/log.h"

#include "base/text.h"

#include <cjson/cJSON.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static enum log_level least_level = LOG_LEVEL_INFO;
static bool as_json;
static const char *session;
static unsigned dropped;

void log_configure(enum log_level least, bool json)
{
    least_level = least;
    as_json = json;
}

void log_set_session(const char *id)
{
    session = id;
}

static void put_json(struct buf *line, const char *when, const char *level, const char *message)
{
    cJSON *object = cJSON_CreateObject();

    cJSON_AddStringToObject(object, "time", when);
    cJSON_AddStringToObject(object, "level", level);
    if (session)
        cJSON_AddStringToObject(object, "session", session);
    cJSON_AddStringToObject(object, "message", message);
    char *text = cJSON_PrintUnformatted(object);
    if (text)
        buf_printf(line, "%s\n", text);
    cJSON_free(text);
    cJSON_Delete(object);
}

void log_line(enum log_level level, const char *format, ...)
{
    static const char *const levels[] = {"debug", "info", "warning", "error"};
    char raw[2048], when[32];
    struct buf message = {0}, line = {0};
    va_list arguments;
    struct tm utc;

    if (level < least_level)
        return;
    /* A stalled reader of the log must not stall the gateway. */
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) != 1) {
        dropped++;
        return;
    }
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_put_visible(&message, raw, strlen(raw), TEXT_ONE_LINE);
    if (dropped)
        buf_printf(&message, " (%u earlier lines were dropped)", dropped);
    dropped = 0;
    strftime(when, sizeof when, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &utc));

    if (as_json)
        put_json(&line, when, levels[level], buf_text(&message));
    else if (session)
        buf_printf(&line, "%s %s session %s: %s\n", when, levels[level], session,
                   buf_text(&message));
    else
        buf_printf(&line, "%s %s %s\n", when, levels[level], buf_text(&message));
    if (message.failed || line.failed)
        dropped++;
    else
        fputs(buf_text(&line), stderr);
    buf_free(&message);
    buf_free(&line);
}
