/*
 * Splices a rule into the policy's text. Printing the parsed tree again would be shorter, but would
 * lose the operator's layout and round the numbers in other tools' sections.
 */
#include "proxy/tools/add/edit.h"

#include "base/clock.h"
#include "policy/policy.h"
#include "proxy/common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPACE " \t\r\n"

enum { DRAFT_WAIT_MS = 2000, DRAFT_RETRY_US = 10000 };

static const char *const rules_path[] = {"proxies", "odbc", "rules"};

/* The text is known to be a policy, so these walk it without checking. */

static const char *skip(const char *at, const char *characters)
{
    return at + strspn(at, characters);
}

/* Parses the value at `*at`, and moves on to whatever follows its separator. */
static cJSON *take_value(const char **at, const char *end)
{
    cJSON *value = cJSON_ParseWithLengthOpts(*at, (size_t)(end - *at), at, false);

    *at = value ? skip(*at, SPACE ":,") : end;
    return value;
}

/* The value of `key` in the object at `at`, or NULL. */
static const char *find_member(const char *at, const char *end, const char *key)
{
    for (at = skip(at + 1, SPACE); *at == '"'; cJSON_Delete(take_value(&at, end))) {
        cJSON *name = take_value(&at, end);
        bool found = name && !strcmp(name->valuestring, key);
        cJSON_Delete(name);
        if (found)
            return at;
    }
    return NULL;
}

static void put_json(struct buf *out, const cJSON *value)
{
    char *printed = cJSON_PrintUnformatted(value);

    buf_puts(out, printed);
    cJSON_free(printed);
}

/* `line` ends a line and indents the next. `depth` is how much of rules_path exists. */
static void put_entry(struct buf *out, const cJSON *rule, size_t depth, const char *line,
                      struct arena *arena)
{
    const char *inner = arena_printf(arena, "%s  ", line);

    if (depth < COUNT_OF(rules_path)) {
        const char *brackets = depth + 1 < COUNT_OF(rules_path) ? "{}" : "[]";
        buf_printf(out, "\"%s\": %c%s", rules_path[depth], brackets[0], inner);
        put_entry(out, rule, depth + 1, inner, arena);
        buf_printf(out, "%s%c", line, brackets[1]);
        return;
    }
    buf_putc(out, '{');
    for (const cJSON *member = rule->child; member; member = member->next) {
        buf_printf(out, "%s\"%s\": ", inner, member->string);
        put_json(out, member);
        buf_puts(out, member->next ? "," : line);
    }
    buf_putc(out, '}');
}

/* A line end in the file's own style, and the indentation of the line that holds `at`. */
static const char *line_like(const char *text, const char *at, struct arena *arena)
{
    while (at > text && at[-1] != '\n')
        at--;
    return arena_printf(arena, "%s%.*s", strstr(text, "\r\n") ? "\r\n" : "\n",
                        (int)strspn(at, " \t"), at);
}

static bool has_alias(const cJSON *rules, const cJSON *rule)
{
    const char *alias = cJSON_GetStringValue(cJSON_GetObjectItem(rule, "alias"));

    for (const cJSON *other = rules->child; other; other = other->next) {
        const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(other, "alias"));
        if (name && !strcasecmp(name, alias))
            return true;
    }
    return false;
}

/* False if the alias is taken. */
static bool splice_rule(const char *text, const cJSON *rule, struct arena *arena, struct buf *out)
{
    const char *end = text + strlen(text), *opening = strchr(text, '{'), *after;
    size_t depth = 0;

    for (const char *inner;
         depth < COUNT_OF(rules_path) && (inner = find_member(opening, end, rules_path[depth]));
         depth++)
        opening = inner;
    cJSON *container = cJSON_ParseWithOpts(opening, &after, false);
    bool empty = !container->child, taken = cJSON_IsArray(container) && has_alias(container, rule);
    cJSON_Delete(container);

    const char *place = after - 1, *first = skip(opening + 1, SPACE);
    while (strchr(SPACE, place[-1]))
        place--;
    const char *outer = line_like(text, opening, arena);
    const char *line = !empty && memchr(opening, '\n', (size_t)(first - opening))
                           ? line_like(text, first, arena)
                           : arena_printf(arena, "%s  ", outer);
    buf_put(out, text, (size_t)(place - text));
    buf_printf(out, "%s%s", empty ? "" : ",", line);
    put_entry(out, rule, depth, line, arena);
    buf_printf(out, "%s%s", empty ? outer : "", empty ? after - 1 : place);
    return !taken;
}

static bool check_loads(const char *path, const struct buf *text, struct arena *arena,
                        struct fault *fault)
{
    struct policy_notes notes;

    if (text->failed)
        return fault_set(fault, "53200", "out of memory");
    if (policy_load(text->data, text->length, arena, &notes))
        return true;
    const struct policy_note *note = notes.items;
    while (note->kind != POLICY_REJECTED)
        note++;
    return fault_set(fault, "F0000", "mend the policy first: %s:%u:%u: %s", path, note->line,
                     note->column, note->message);
}

static bool compose(const char *path, const cJSON *rule, struct arena *arena, struct buf *out,
                    struct fault *fault)
{
    struct buf text = {0};
    bool ok = paths_read_policy(path, &text, fault) != POLICY_FILE_REFUSED;

    if (ok && strspn(buf_text(&text), SPACE) == text.length) {
        buf_clear(&text);
        buf_puts(&text, "{}\n");
    }
    ok = ok && check_loads(path, &text, arena, fault) &&
         (splice_rule(buf_text(&text), rule, arena, out) ||
          fault_set(fault, "F0000",
                    "%s already has a rule for this alias; edit that one, or choose another alias",
                    path)) &&
         check_loads(path, out, arena, fault);
    buf_free(&text);
    return ok;
}

bool add_check_rule(const char *path, const cJSON *rule, struct arena *arena, struct fault *fault)
{
    struct buf text = {0};
    bool ok = compose(path, rule, arena, &text, fault);

    buf_free(&text);
    return ok;
}

/* A failure shows when the file is made. */
static void make_folders(const char *path, struct arena *arena)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(arena_copy(arena, path, (size_t)(slash - path)), 0700);
}

static bool cannot_write(const char *path, struct fault *fault)
{
    return fault_set(fault, "58030", "cannot write %s: %s", path, strerror(errno));
}

/* Whoever made the draft has the right to change the policy, so no two writers lose a rule. */
static FILE *open_draft(const char *draft, struct fault *fault)
{
    int64_t deadline = clock_ms() + DRAFT_WAIT_MS;
    int file;

    while ((file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0 &&
           errno == EEXIST && clock_ms() < deadline)
        usleep(DRAFT_RETRY_US);
    if (file >= 0)
        return fdopen(file, "w");
    if (errno == EEXIST)
        fault_set(fault, "58030", "%s exists; if no other 'levee add' is running, remove it",
                  draft);
    else
        cannot_write(draft, fault);
    return NULL;
}

static bool copy_owner_and_mode(const char *path, int file)
{
    struct stat old;

    if (stat(path, &old))
        return errno == ENOENT;
    return !access(path, W_OK) && !fchown(file, old.st_uid, old.st_gid) &&
           !fchmod(file, old.st_mode & ACCESSPERMS);
}

bool add_write_rule(const char *path, const cJSON *rule, struct arena *arena, struct fault *fault)
{
    char *target = realpath(path, NULL); /* a symbolic link stays one */

    if (target)
        path = arena_strdup(arena, target);
    free(target);
    make_folders(path, arena);

    const char *draft = arena_printf(arena, "%s.levee-add", path);
    FILE *file = open_draft(draft, fault);
    if (!file)
        return false;
    struct buf text = {0};
    bool ok =
        compose(path, rule, arena, &text, fault) &&
        ((copy_owner_and_mode(path, fileno(file)) && fwrite(text.data, text.length, 1, file) == 1 &&
          !fflush(file) && !fsync(fileno(file)) && !rename(draft, path)) ||
         cannot_write(path, fault));
    if (!ok)
        unlink(draft);
    fclose(file);
    buf_free(&text);
    return ok;
}
