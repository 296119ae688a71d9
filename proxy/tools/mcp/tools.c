/* What the model is told about each tool, the check of its arguments, and advice after an error. */
#include "proxy/tools/mcp/tools.h"

#include <string.h>

/* JSON without a backslash before every quote. */
/* clang-format off */
#define JSON(...) #__VA_ARGS__

#define ALIAS_PROPERTY \
    JSON("alias": {"type": "string", "description": "A database's alias, from db_list"})

static const char statement_input[] =
    JSON({"type": "object", "required": ["alias", "sql"], "additionalProperties": false,)
    "\"properties\": {" ALIAS_PROPERTY ","
    JSON("sql": {"type": "string",
                 "description": "One statement in the database's dialect, with $1, $2, ... for params"},
         "params": {"type": "array",
                    "items": {"anyOf": [{"type": "string"}, {"type": "number"},
                                        {"type": "boolean"}, {"type": "null"}]},
                    "description": "Values for $1, $2, ... Pass decimals and integers beyond 2^53 as strings"}}});

static const char statement_output[] =
    JSON({"type": "object",
          "required": ["dialect", "command", "columns", "rows", "rowCount", "truncated"],
          "properties": {
              "dialect": {"type": "string"},
              "command": {"type": "string"},
              "columns": {"type": "array", "items": {"type": "object", "properties": {
                  "name": {"type": "string"}, "type": {"type": "string"}}}},
              "rows": {"type": "array", "items": {"type": "array"},
                       "description": "Decimals and integers beyond 2^53 are strings, to stay exact"},
              "rowCount": {"type": "integer", "description": "Rows returned"},
              "rowsAffected": {"type": "integer", "description": "Rows that a write changed"},
              "truncated": {"type": "boolean", "description": "There are more rows than these"},
              "warnings": {"type": "array", "items": {"type": "string"}}}});

static const char list_input[] =
    JSON({"type": "object", "properties": {}, "additionalProperties": false});

static const char list_output[] =
    JSON({"type": "object", "required": ["aliases"], "properties": {
              "aliases": {"type": "array", "items": {"type": "object", "properties": {
                  "alias": {"type": "string"},
                  "verbs": {"type": "array", "items": {"type": "string"}},
                  "writesNeedApproval": {"type": "boolean"},
                  "maxRows": {"type": "integer"}}}}}});

static const char schema_input[] =
    JSON({"type": "object", "required": ["alias"], "additionalProperties": false,)
    "\"properties\": {" ALIAS_PROPERTY ","
    JSON("table": {"type": "string",
                   "description": "Only this table: name or schema.name, where * matches anything"}}});

static const char schema_output[] =
    JSON({"type": "object", "required": ["dialect", "tables"], "properties": {
              "dialect": {"type": "string"},
              "note": {"type": "string"},
              "tables": {"type": "array", "items": {"type": "object", "properties": {
                  "schema": {"type": "string"},
                  "name": {"type": "string"},
                  "type": {"type": "string"},
                  "comment": {"type": "string"},
                  "columns": {"type": "array", "items": {"type": "object"}},
                  "primaryKey": {"type": "array", "items": {"type": "string"}},
                  "indexes": {"type": "array", "items": {"type": "object"}},
                  "foreignKeys": {"type": "array", "items": {"type": "object"}}}}}}});
/* clang-format on */

static const struct tool tools[] = {
    {"db_list", "List databases",
     "List the databases that you may use: each one's alias, the SQL verbs allowed there, whether "
     "writes need a person's approval, and the most rows that a query returns. Start here.",
     list_input, list_output, true, tool_list_aliases},
    {"db_schema", "Describe tables",
     "Give a database's SQL dialect and the tables and views that you may query, with their "
     "columns, keys and indexes. In a large database it lists names only: call it again with "
     "`table` for the details.",
     schema_input, schema_output, true, tool_describe_schema},
    {"db_query", "Run a query",
     "Run one SELECT in a read-only transaction. Rows are capped: when `truncated` is true there "
     "are more, so count and aggregate in SQL rather than from the rows.",
     statement_input, statement_output, true, tool_query},
    {"db_execute", "Change data or structure",
     "Run one statement that writes (INSERT, UPDATE, DELETE, DDL), and commit it. It may wait some "
     "minutes for a person's approval. Each call is a transaction of its own.",
     statement_input, statement_output, false, tool_execute},
};

/* The first row whose SQLSTATE and message both start as given applies. */
static const struct {
    const char *sqlstate, *message, *advice;
} advice[] = {
    {"25006", "", "db_query only reads. Use db_execute to change something."},
    {"28000", "", "db_list names the aliases that you may use."},
    {"42501", "multiple_statements", "Send one statement in each call."},
    {"42501", "table_denied", "db_schema lists the tables that you may use."},
    {"42501", "verb_",
     "db_list shows the verbs allowed on each alias; only the operator can add to them."},
    {"42501", "approval_", "Nothing was changed. Ask the user before you send it again."},
    {"42P01", "", "db_schema lists the tables."},
    {"42703", "", "db_schema lists each table's columns."},
    {"42P02", "", "Give one value in `params` for each of $1, $2, ..."},
    {"08P01", "", "Give one value in `params` for each of $1, $2, ..."},
    {"54000", "plan_too_expensive", "Filter on an indexed column; db_schema shows the indexes."},
    {"57014", "", "Ask for less, or filter on an indexed column; db_schema shows the indexes."},
    {"53300", "", "Try again when your other calls have finished."},
};

const struct tool *tools_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(tools); i++)
        if (!strcmp(tools[i].name, name))
            return &tools[i];
    return NULL;
}

cJSON *tools_list(void)
{
    cJSON *result = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(result, "tools");

    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++) {
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddItemToArray(list, entry);
        cJSON_AddStringToObject(entry, "name", tool->name);
        cJSON_AddStringToObject(entry, "title", tool->title);
        cJSON_AddStringToObject(entry, "description", tool->description);
        cJSON_AddItemToObject(entry, "inputSchema", cJSON_Parse(tool->input_schema));
        cJSON_AddItemToObject(entry, "outputSchema", cJSON_Parse(tool->output_schema));
        cJSON *annotations = cJSON_AddObjectToObject(entry, "annotations");
        cJSON_AddBoolToObject(annotations, "readOnlyHint", tool->read_only);
        cJSON_AddBoolToObject(annotations, "destructiveHint", !tool->read_only);
        cJSON_AddBoolToObject(annotations, "idempotentHint", tool->read_only);
        cJSON_AddBoolToObject(annotations, "openWorldHint", false);
    }
    return result;
}

/* Arguments are strings or arrays. A misspelt one is refused, since ignoring it would mislead. */
static bool check_arguments(const cJSON *schema, const cJSON *arguments, struct fault *fault)
{
    const cJSON *item;

    cJSON_ArrayForEach (item, arguments) {
        const char *type =
            rpc_text(rpc_member(rpc_member(schema, "properties"), item->string), "type");
        if (!type)
            return fault_set(fault, "22023", "this tool has no argument `%s`; see its input schema",
                             item->string);
        if (!cJSON_IsNull(item) &&
            !(!strcmp(type, "array") ? cJSON_IsArray(item) : cJSON_IsString(item)))
            return fault_set(fault, "22023", "`%s` must be a JSON %s", item->string, type);
    }
    cJSON_ArrayForEach (item, rpc_member(schema, "required")) {
        if (!rpc_member(arguments, item->valuestring))
            return fault_set(fault, "22023", "the argument `%s` is required", item->valuestring);
    }
    return true;
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool lost_connection(const struct call *call)
{
    return call->dialect && starts_with(call->fault.sqlstate, "080");
}

static const char *advice_for(const struct tool *tool, const struct call *call)
{
    const struct fault *fault = &call->fault;

    if (!tool->read_only && lost_connection(call))
        return "The write may or may not have happened. Check with db_query before you repeat it.";
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (starts_with(fault->sqlstate, advice[i].sqlstate) &&
            starts_with(fault->message, advice[i].message))
            return advice[i].advice;
    return NULL;
}

static cJSON *text_result(const char *text, bool is_error)
{
    cJSON *result = cJSON_CreateObject(), *block = cJSON_CreateObject();

    cJSON_AddStringToObject(block, "type", "text");
    cJSON_AddStringToObject(block, "text", text);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(result, "content"), block);
    cJSON_AddBoolToObject(result, "isError", is_error);
    return result;
}

static cJSON *error_result(const struct tool *tool, struct call *call)
{
    const char *hint = advice_for(tool, call);
    const char *dialect =
        call->dialect ? arena_printf(&call->arena, ", dialect %s", call->dialect) : "";

    return text_result(arena_printf(&call->arena, "%s [SQLSTATE %s%s]%s%s", call->fault.message,
                                    call->fault.sqlstate, dialect, hint ? "\n" : "",
                                    hint ? hint : ""),
                       true);
}

/* The answer, or NULL. */
static cJSON *attempt(const struct tool *tool, struct call *call)
{
    cJSON *answer = cJSON_CreateObject();
    bool ok = tool->run(call, answer);

    call_disconnect(call);
    if (!ok || !cJSON_AddItemToObject(answer, "warnings", call->warnings))
        cJSON_Delete(call->warnings);
    call->warnings = NULL;
    if (ok)
        return answer;
    cJSON_Delete(answer);
    return NULL;
}

cJSON *tools_call(const struct tool *tool, struct call *call)
{
    cJSON *schema = cJSON_Parse(tool->input_schema);
    cJSON *answer =
        check_arguments(schema, call->arguments, &call->fault) ? attempt(tool, call) : NULL;

    cJSON_Delete(schema);
    /* A kept connection may have lost its host meanwhile. Only a read is safe to repeat. */
    if (!answer && call->reused && tool->read_only && lost_connection(call))
        answer = attempt(tool, call);
    if (!answer)
        return error_result(tool, call);

    char *text = cJSON_PrintUnformatted(answer);
    cJSON *result = text_result(text, false);
    cJSON_AddRawToObject(result, "structuredContent", text);
    cJSON_free(text);
    cJSON_Delete(answer);
    return result;
}
