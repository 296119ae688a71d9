/*
 * Splices a rule, or column rules, into the policy's text. Printing the parsed tree again would be
 * shorter, but would lose the operator's layout and round the numbers in other tools' sections.
 */
#include "proxy/tools/add/edit.h"

#include "base/clock.h"
#include "policy/file/load.h"
#include "proxy/common/paths.h"
#include "proxy/tools/add/secret.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPACE " \t\r\n"

enum { DRAFT_WAIT_MS = 2000, DRAFT_RETRY_US = 10000 };

/* What goes at the end of a path of keys. The keys that are missing are made. */
struct insertion {
    const char *path[4]; /* ends with NULL */
    const cJSON *object;
    bool is_element; /* the object joins a list; else its members join an object */
};

/* A new rule, or else more of tables.columns for a rule that is there. */
struct change {
    const char *alias;
    const cJSON *rule, *columns;
};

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

/* `line` ends a line and indents the next. */
static void put_members(struct buf *out, const cJSON *object, const char *line)
{
    for (const cJSON *member = object->child; member; member = member->next) {
        put_json(out, &(cJSON){.type = cJSON_String, .valuestring = member->string});
        buf_puts(out, ": ");
        put_json(out, member);
        if (member->next)
            buf_printf(out, ",%s", line);
    }
}

/* `depth` is how much of the path exists. */
static void put_entry(struct buf *out, const struct insertion *insertion, size_t depth,
                      const char *line, struct arena *arena)
{
    const char *inner = arena_printf(arena, "%s  ", line);

    if (insertion->path[depth]) {
        const char *brackets = insertion->is_element && !insertion->path[depth + 1] ? "[]" : "{}";
        buf_printf(out, "\"%s\": %c%s", insertion->path[depth], brackets[0], inner);
        put_entry(out, insertion, depth + 1, inner, arena);
        buf_printf(out, "%s%c", line, brackets[1]);
    } else if (insertion->is_element) {
        buf_printf(out, "{%s", inner);
        put_members(out, insertion->object, inner);
        buf_printf(out, "%s}", line);
    } else {
        put_members(out, insertion->object, line);
    }
}

/* A line end in the file's own style, and the indentation of the line that holds `at`. */
static const char *line_like(const char *text, const char *at, struct arena *arena)
{
    while (at > text && at[-1] != '\n')
        at--;
    return arena_printf(arena, "%s%.*s", strstr(text, "\r\n") ? "\r\n" : "\n",
                        (int)strspn(at, " \t"), at);
}

/* Follows the NULL-terminated `path` from the object at `*at`. Returns how many keys there were. */
static size_t descend(const char **at, const char *const *path)
{
    const char *end = *at + strlen(*at);
    size_t depth = 0;

    for (const char *inner; path[depth] && (inner = find_member(*at, end, path[depth])); depth++)
        *at = inner;
    return depth;
}

/* The value of a key of proxies.odbc, or NULL. */
static const char *find_in_section(const char *text, const char *key)
{
    const char *const path[] = {"proxies", "odbc", key, NULL};
    const char *at = strchr(text, '{');

    return path[descend(&at, path)] ? NULL : at;
}

/* The rule for `alias`, or with NULL the first rule. NULL if there is none. */
static const char *find_rule(const char *text, const char *alias)
{
    const char *rules = find_in_section(text, "rules"), *end = text + strlen(text);

    for (const char *at = rules ? skip(rules + 1, SPACE) : end; at < end && *at != ']';) {
        const char *start = at;
        cJSON *rule = take_value(&at, end);
        const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(rule, "alias"));
        bool found = name && !strcasecmp(name, alias);

        cJSON_Delete(rule);
        if (found)
            return start;
    }
    return NULL;
}

/* The insertion's path starts from the object at `opening`. */
static const char *splice_text(const char *text, const char *opening,
                               const struct insertion *insertion, struct arena *arena)
{
    size_t depth = descend(&opening, insertion->path);
    const char *after;
    struct buf out = {0};

    cJSON_Delete(cJSON_ParseWithOpts(opening, &after, false));
    const char *place = after - 1, *first = skip(opening + 1, SPACE);
    bool empty = first == place;

    while (strchr(SPACE, place[-1]))
        place--;
    const char *outer = line_like(text, opening, arena);
    const char *line = !empty && memchr(opening, '\n', (size_t)(first - opening))
                           ? line_like(text, first, arena)
                           : arena_printf(arena, "%s  ", outer);
    buf_put(&out, text, (size_t)(place - text));
    buf_printf(&out, "%s%s", empty ? "" : ",", line);
    put_entry(&out, insertion, depth, line, arena);
    buf_printf(&out, "%s%s", empty ? outer : "", empty ? after - 1 : place);
    return arena_keep(arena, &out);
}

/* Fails if the file is rejected, or if there is an `alias` and it has no valid rule. */
static bool check_loads(const char *path, const char *text, size_t length, const char *alias,
                        struct arena *arena, struct fault *fault)
{
    struct policy_notes notes;
    const struct policy *policy = policy_load(text, length, arena, &notes);

    if (policy && (!alias || policy_operator_rule(policy, alias, arena)))
        return true;
    const char *label = policy ? arena_printf(arena, "rule \"%s\"", alias) : "";

    for (const struct policy_note *note = notes.items; note < notes.items + notes.count; note++)
        if (note->kind == (policy ? POLICY_MALFORMED : POLICY_REJECTED) &&
            strcasestr(note->message, label))
            return fault_set(fault, "F0000", "mend the policy first: %s:%u:%u: %s", path,
                             note->line, note->column, note->message);
    return fault_set(fault, "F0000", "%s has no rule for the alias %s", path, alias);
}

/* Only a file without rules is made strict, since one with rules may depend on a warning's default.
 */
static const char *with_strict(const char *text, struct arena *arena)
{
    struct policy_notes notes;

    if (find_in_section(text, "rules") || find_in_section(text, "strict") ||
        !policy_load_strictly(text, strlen(text), arena, &notes))
        return text;
    cJSON *strict = cJSON_Parse("{\"strict\": true}");

    text = splice_text(text, strchr(text, '{'), &(struct insertion){{"proxies", "odbc"}, strict},
                       arena);
    cJSON_Delete(strict);
    return text;
}

/* NULL on failure. */
static const char *with_change(const char *path, const char *text, const struct change *change,
                               struct arena *arena, struct fault *fault)
{
    const char *rule = find_rule(text, change->alias);

    if (change->columns && rule)
        return splice_text(text, rule, &(struct insertion){{"tables", "columns"}, change->columns},
                           arena);
    if (change->columns) {
        fault_set(fault, "F0000", "%s has no rule for this alias; 'levee add' writes one", path);
        return NULL;
    }
    if (rule) {
        fault_set(fault, "F0000",
                  "%s already has a rule for this alias; edit that one, or choose another alias",
                  path);
        return NULL;
    }
    text = with_strict(text, arena);
    return splice_text(text, strchr(text, '{'),
                       &(struct insertion){{"proxies", "odbc", "rules"}, change->rule, true},
                       arena);
}

/* The file's new text, or NULL. */
static const char *compose(const char *path, const struct change *change, struct arena *arena,
                           struct fault *fault)
{
    struct buf file = {0};
    enum policy_file outcome = paths_read_policy(path, &file, fault);

    if (strspn(buf_text(&file), SPACE) == file.length) {
        buf_clear(&file);
        buf_puts(&file, "{}\n");
    }
    size_t length = file.length;
    const char *text = arena_keep(arena, &file);

    if (outcome == POLICY_FILE_REFUSED ||
        !check_loads(path, text, length, change->columns ? change->alias : NULL, arena, fault))
        return NULL;
    text = with_change(path, text, change, arena, fault);
    return text && check_loads(path, text, strlen(text), change->alias, arena, fault) ? text : NULL;
}

static struct change new_rule(const cJSON *rule)
{
    return (struct change){cJSON_GetStringValue(cJSON_GetObjectItem(rule, "alias")), rule};
}

bool add_check_rule(const char *path, const cJSON *rule, struct arena *arena, struct fault *fault)
{
    const struct change change = new_rule(rule);

    return compose(path, &change, arena, fault) != NULL;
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
        fault_set(fault, "58030",
                  "%s exists; if no other 'levee add' or 'levee scan' is running, remove it",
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

static bool write_change(const char *path, const struct change *change, struct arena *arena,
                         struct fault *fault)
{
    char *target = realpath(path, NULL); /* a symbolic link stays one */

    if (target)
        path = arena_strdup(arena, target);
    free(target);
    add_make_folders(path, arena);

    const char *draft = arena_printf(arena, "%s.levee-add", path);
    FILE *file = open_draft(draft, fault);
    if (!file)
        return false;
    const char *text = compose(path, change, arena, fault);
    bool ok = text && copy_owner_and_mode(path, fileno(file)) && fputs(text, file) >= 0 &&
              !fflush(file) && !fsync(fileno(file)) && !rename(draft, path);

    if (text && !ok)
        cannot_write(path, fault);
    if (!ok)
        unlink(draft);
    fclose(file);
    return ok;
}

bool add_write_rule(const char *path, const cJSON *rule, struct arena *arena, struct fault *fault)
{
    const struct change change = new_rule(rule);

    return write_change(path, &change, arena, fault);
}

bool add_write_columns(const char *path, const char *alias, const cJSON *columns,
                       struct arena *arena, struct fault *fault)
{
    return write_change(path, &(struct change){alias, .columns = columns}, arena, fault);
}
