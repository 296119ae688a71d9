/* What the engines' surveys share: findings, queries, and the lines of a script. */
#include "base/text.h"
#include "proxy/tools/doctor/doctor.h"

#include <string.h>

enum { MOST_LISTED = 20 };

void doctor_list(struct survey *survey, struct listing *listing, const char *name)
{
    if (++listing->count <= MOST_LISTED)
        listing->text =
            listing->text ? arena_printf(survey->arena, "%s, %s", listing->text, name) : name;
}

const char *doctor_listed(const struct survey *survey, const struct listing *listing)
{
    if (listing->count <= MOST_LISTED)
        return listing->text;
    return arena_printf(survey->arena, "%s and %zu more", listing->text,
                        listing->count - MOST_LISTED);
}

void doctor_report(struct survey *survey, enum finding_kind kind, const char *fix,
                   const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    *ARENA_PUSH(survey->arena, survey->findings, survey->finding_count) =
        (struct finding){kind, arena_vprintf(survey->arena, format, arguments), fix};
    va_end(arguments);
}

void doctor_report_excess(struct survey *survey, const char *can)
{
    const char *fix = arena_printf(survey->arena,
                                   "use a login with fewer rights; 'levee doctor --grants %s' "
                                   "prints the script for one",
                                   survey->rule->alias);

    doctor_report(survey, FINDING_PROBLEM, survey->login_has_excess ? NULL : fix, "the login %s",
                  can);
    survey->login_has_excess = true;
}

bool doctor_query(struct survey *survey, const char *sql, const char *argument,
                  struct host_rows *rows)
{
    const char *const arguments[] = {argument, NULL};

    return host_query(survey->host, sql, arguments, survey->arena, rows, &survey->error);
}

struct surveyed_table *doctor_add_table(struct survey *survey, const char *schema, const char *name,
                                        const char *definition)
{
    struct surveyed_table *table = ARENA_PUSH(survey->arena, survey->tables, survey->table_count);

    *table = (struct surveyed_table){{schema, name}, definition, .rows = -1};
    return table;
}

const char *doctor_needed_rights(const struct survey *survey)
{
    const char *list = NULL;

    for (size_t i = 0; i < survey->engine->right_count; i++) {
        const struct table_right *right = &survey->engine->rights[i];

        if (right->grantable && (right->verbs & survey->rule->verbs))
            list = list ? arena_printf(survey->arena, "%s, %s", list, right->name) : right->name;
    }
    return list;
}

void doctor_put_grant(struct buf *script, const char *rights, const char *object,
                      const char *grantee)
{
    struct buf line = {0}, visible = {0};

    buf_printf(&line, "GRANT %s ON %s TO %s;", rights, object, grantee);
    text_put_visible(&visible, line.data, line.length, TEXT_ONE_LINE);
    /* The script is read on a terminal before it is run, so it must be what it seems. */
    if (visible.length != line.length)
        buf_puts(script, "-- A name holds control characters; grant it yourself: ");
    buf_printf(script, "%s\n", buf_text(&visible));
    script->failed |= line.failed || visible.failed;
    buf_free(&line);
    buf_free(&visible);
}

const char *doctor_quote(const struct survey *survey, const char *first, const char *second,
                         char quote)
{
    struct buf name = {0};

    buf_put_quoted(&name, first, quote);
    if (second) {
        buf_putc(&name, '.');
        buf_put_quoted(&name, second, quote);
    }
    return arena_keep(survey->arena, &name);
}
