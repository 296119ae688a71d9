/* PostgreSQL's operators, casts and arrays, as functions of the snapshot's database. */
#include "translator/catalog/snapshot.h"

#include "policy/catalogs.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Compiling cannot be interrupted, so a pattern is short, with no counts or back references. */
enum { MAX_PATTERN_BYTES = 1000 };

/* SQLite's errors have no SQLSTATE, so the real one waits in snapshot.raised. */
static void fail_query(sqlite3_context *context)
{
    sqlite3_result_error(context, "raised", -1);
}

static const char *text_of(sqlite3_value *value)
{
    return (const char *)sqlite3_value_text(value);
}

static void return_text(sqlite3_context *context, struct buf *text)
{
    if (text->failed)
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_text(context, buf_text(text), -1, SQLITE_TRANSIENT);
    buf_free(text);
}

static void raise_error(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct snapshot *snapshot = sqlite3_user_data(context);
    const char *sqlstate = text_of(values[0]), *message = text_of(values[count - 1]);

    if (catalog_name_in(NAME_LIST("42P01", "3F000", "0A000"), sqlstate) && message)
        fault_set(&snapshot->raised, sqlstate, "%s", message);
    fail_query(context);
}

static void current_setting(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct snapshot *snapshot = sqlite3_user_data(context);
    const struct catalog_viewer *viewer = snapshot->viewer;
    const char *name = text_of(values[0]);
    const char *value = name ? viewer->setting(viewer->context, name) : NULL;

    if (value) {
        sqlite3_result_text(context, value, -1, SQLITE_TRANSIENT);
    } else if (name && (count == 1 || !sqlite3_value_int(values[1]))) {
        fault_set(&snapshot->raised, "42704", "unrecognized configuration parameter \"%s\"", name);
        fail_query(context);
    }
}

/* SQLite's own LIKE ignores case and has no default escape, so this one goes by way of GLOB. */
static void like(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *pattern = text_of(values[0]), *text = text_of(values[1]);
    const char *escape = count == 3 ? text_of(values[2]) : "\\";
    struct buf glob = {0};

    if (!pattern || !text || !escape)
        return;
    for (const char *at = pattern; *at; at++) {
        bool escaped = *at == *escape && at[1];

        at += escaped;
        if (!escaped && (*at == '%' || *at == '_'))
            buf_putc(&glob, *at == '%' ? '*' : '?');
        else
            buf_printf(&glob, strchr("*?[", *at) ? "[%c]" : "%c", *at);
    }
    if (glob.failed)
        sqlite3_result_error_nomem(context);
    else if (glob.length > MAX_PATTERN_BYTES)
        sqlite3_result_error(context, "the LIKE pattern is too long", -1);
    else
        sqlite3_result_int(context, sqlite3_strglob(buf_text(&glob), text) == 0);
    buf_free(&glob);
}

static void like_in_any_case(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *pattern = text_of(values[0]), *text = text_of(values[count - 1]);

    if (pattern && strlen(pattern) > MAX_PATTERN_BYTES)
        sqlite3_result_error(context, "the ILIKE pattern is too long", -1);
    else if (pattern && text)
        sqlite3_result_int(context, sqlite3_strlike(pattern, text, '\\') == 0);
}

static void free_regex(void *regex)
{
    regfree(regex);
    free(regex);
}

/* POSIX has no \d either, and would take it for a plain d. */
static bool is_simple_regex(const char *pattern)
{
    for (const char *at = pattern; *at; at++)
        if (*at == '{' || (*at == '\\' && strchr("123456789dDmMyYAZ", *++at)))
            return false;
    return strlen(pattern) <= MAX_PATTERN_BYTES;
}

static void match_regex(sqlite3_context *context, sqlite3_value **values, int flags)
{
    const char *pattern = text_of(values[0]), *text = text_of(values[1]);
    regex_t *kept = sqlite3_get_auxdata(context, 0), *regex = kept;

    if (!pattern || !text)
        return;
    if (!kept) {
        regex = malloc(sizeof *regex);
        if (!regex || !is_simple_regex(pattern) ||
            regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB | flags) != 0) {
            free(regex);
            sqlite3_result_error(context, "the regular expression is not a plain POSIX one", -1);
            return;
        }
    }
    sqlite3_result_int(context, regexec(regex, text, 0, NULL, 0) == 0);
    if (!kept)
        sqlite3_set_auxdata(context, 0, regex, free_regex);
}

static void regex(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    match_regex(context, values, 0);
}

static void regex_in_any_case(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    match_regex(context, values, REG_ICASE);
}

static void cast_to_bool(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *text = text_of(values[count - 1]);

    if (text)
        sqlite3_result_int(context, catalog_name_in(NAME_LIST("t*", "y*", "on"), text) ||
                                        sqlite3_value_int(values[0]));
}

static void concat(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct buf text = {0};

    for (int i = 0; i < count; i++)
        buf_puts(&text, text_of(values[i]) ? text_of(values[i]) : "");
    return_text(context, &text);
}

void snapshot_put_element(struct buf *array, const char *element)
{
    buf_putc(array, array->length ? ',' : '{');
    if (!element) {
        buf_puts(array, "NULL");
    } else if (*element && !strpbrk(element, "{},\"\\ \t\n") &&
               !catalog_name_in(NAME_LIST("null"), element)) {
        buf_puts(array, element);
    } else {
        buf_putc(array, '"');
        for (const char *at = element; *at; at++)
            buf_printf(array, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
        buf_putc(array, '"');
    }
}

static void make_array(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct buf array = {0};

    for (int i = 0; i < count; i++)
        snapshot_put_element(&array, text_of(values[i]));
    buf_puts(&array, count ? "}" : "{}");
    return_text(context, &array);
}

static void gather_element(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct buf *array = sqlite3_aggregate_context(context, sizeof *array);

    if (array) {
        array->limit =
            (size_t)sqlite3_limit(sqlite3_context_db_handle(context), SQLITE_LIMIT_LENGTH, -1);
        snapshot_put_element(array, text_of(values[count - 1]));
    }
}

static void finish_array(sqlite3_context *context)
{
    struct buf *array = sqlite3_aggregate_context(context, 0);

    if (array) {
        buf_putc(array, '}');
        return_text(context, array);
    }
}

/* Appends the element at `at` as JSON, and returns what follows it. */
static const char *put_json_element(struct buf *json, const char *at, const char *separators)
{
    bool quoted = *at == '"';
    size_t length = strcspn(at, separators);

    if (!quoted && length == strlen("NULL") && strncmp(at, "NULL", length) == 0) {
        buf_puts(json, "null");
        return at + length;
    }
    buf_putc(json, '"');
    for (at += quoted; *at && (quoted ? *at != '"' : !strchr(separators, *at)); at++) {
        at += *at == '\\' && at[1];
        buf_printf(json, (unsigned char)*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c",
                   *at);
    }
    buf_putc(json, '"');
    return at + (quoted && *at);
}

/* An array or int2vector of one dimension, as the JSON that json_each reads. */
static void elements(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *at = text_of(values[count - 1]);
    const char *separators = at && *at == '{' ? ",}" : " ";
    struct buf json = {0};

    if (!at)
        return;
    buf_putc(&json, '[');
    for (at += *at == '{'; *(at += strspn(at, " ,}"));) {
        if (json.length > 1)
            buf_putc(&json, ',');
        at = put_json_element(&json, at, separators);
    }
    buf_putc(&json, ']');
    return_text(context, &json);
}

/* The number that the client was given for cancelling. */
static void backend_pid(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    (void)values;
    sqlite3_result_int(context, getpid());
}

bool snapshot_add_operators(struct snapshot *snapshot)
{
    /* SQLite has four infix operators that call a function. MATCH stands for ILIKE, GLOB for ~*. */
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } operators[] = {
        {"like", 2, like},
        {"like", 3, like},
        {"match", 2, like_in_any_case},
        {"regexp", 2, regex},
        {"glob", 2, regex_in_any_case},
        {"concat", -1, concat},
        {"current_setting", 1, current_setting},
        {"current_setting", 2, current_setting},
        {"pg_backend_pid", 0, backend_pid},
        {"levee_array", -1, make_array},
        {"levee_bool", 1, cast_to_bool},
        {"levee_elements", 1, elements},
        {"levee_raise", 2, raise_error},
    };

    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (sqlite3_create_function(snapshot->database, operators[i].name, operators[i].arguments,
                                    SQLITE_UTF8, snapshot, operators[i].call, NULL, NULL))
            return false;
    return sqlite3_create_function(snapshot->database, "array_agg", 1, SQLITE_UTF8, NULL, NULL,
                                   gather_element, finish_array) == SQLITE_OK;
}
