/* db_query and db_execute: JSON values to parameters, and rows to JSON, without losing a digit. */
#include "proxy/tools/mcp/tools.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "wire/values.h"

#include <math.h>
#include <string.h>

/* Most clients read a JSON number as a double, which holds integers up to here. */
#define MAX_EXACT_INTEGER ((INT64_C(1) << 53) - 1)

/* A number is typed as the same literal in the SQL would be; as text, SQLite would compare it
 * wrongly. A string's type is left to the place where it is used. */
static Oid parameter_type(const cJSON *value)
{
    int64_t integer;

    if (cJSON_IsBool(value))
        return OID_BOOL;
    if (!cJSON_IsRaw(value))
        return OID_UNSPECIFIED;
    if (!wire_parse_integer((struct wire_value){value->valuestring, strlen(value->valuestring)},
                            &integer))
        return OID_NUMERIC;
    return integer >= INT32_MIN && integer <= INT32_MAX ? OID_INT4 : OID_INT8;
}

static const char *parameter_text(const cJSON *value, struct arena *arena)
{
    if (cJSON_IsNull(value) || value->valuestring)
        return value->valuestring;
    char *printed = cJSON_PrintUnformatted(value);
    const char *text = arena_strdup(arena, printed);
    cJSON_free(printed);
    return text;
}

static bool get_parameters(struct call *call, struct call_parameters *parameters)
{
    const cJSON *values = rpc_member(call->arguments, "params"), *value;
    size_t count = (size_t)cJSON_GetArraySize(values);

    if (count > MAX_PARAMETERS)
        return fault_set(&call->fault, "54000", "`params` may hold at most %d values",
                         MAX_PARAMETERS);
    parameters->types = arena_array(&call->arena, count, sizeof *parameters->types);
    parameters->values = arena_array(&call->arena, count, sizeof *parameters->values);
    cJSON_ArrayForEach (value, values) {
        parameters->types[parameters->count] = parameter_type(value);
        parameters->values[parameters->count++] = parameter_text(value, &call->arena);
    }
    return true;
}

/* Whatever is not plainly a number or a truth value stays the host's own text: an SQLite column
 * can hold values of any type. */
static cJSON *cell_value(Oid type, const char *text, struct buf *scratch)
{
    struct wire_value value = {text, strlen(text)};
    int64_t integer;
    double real;

    buf_clear(scratch);
    if (type == OID_BOOL && (!strcmp(text, "t") || !strcmp(text, "f")))
        return cJSON_CreateBool(text[0] == 't');
    if ((type == OID_INT2 || type == OID_INT4 || type == OID_INT8) &&
        wire_parse_integer(value, &integer) && integer >= -MAX_EXACT_INTEGER &&
        integer <= MAX_EXACT_INTEGER)
        wire_put_integer_text(scratch, integer);
    if ((type == OID_FLOAT4 || type == OID_FLOAT8) && wire_parse_float8(value, &real) &&
        isfinite(real))
        wire_put_float8_text(scratch, real);
    if (scratch->failed)
        memory_exhausted();
    return scratch->length ? cJSON_CreateRaw(buf_text(scratch)) : cJSON_CreateString(text);
}

static const char *type_name(Oid oid, struct arena *arena)
{
    for (const struct wire_type *type = wire_types; type->name; type++) {
        if (type->oid == oid)
            return type->name;
        if (type->array_oid == oid)
            return arena_printf(arena, "%s[]", type->name);
    }
    return "other";
}

static void put_rows(struct call *call, const PGresult *result, cJSON *answer)
{
    cJSON *columns = cJSON_AddArrayToObject(answer, "columns");
    cJSON *rows = cJSON_AddArrayToObject(answer, "rows");
    struct buf scratch = {0};

    for (int column = 0; column < PQnfields(result); column++) {
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "name", PQfname(result, column));
        cJSON_AddStringToObject(entry, "type", type_name(PQftype(result, column), &call->arena));
        cJSON_AddItemToArray(columns, entry);
    }
    for (int row = 0; row < PQntuples(result); row++) {
        cJSON *cells = cJSON_CreateArray();
        for (int column = 0; column < PQnfields(result); column++)
            cJSON_AddItemToArray(cells,
                                 PQgetisnull(result, row, column)
                                     ? cJSON_CreateNull()
                                     : cell_value(PQftype(result, column),
                                                  PQgetvalue(result, row, column), &scratch));
        cJSON_AddItemToArray(rows, cells);
    }
    buf_free(&scratch);
}

/* A model that thought its BEGIN had worked would count on a ROLLBACK. */
static bool check_stands_alone(struct call *call, const char *tag)
{
    static const char *const session_tags[] = {
        "BEGIN", "START", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "SET", "RESET", "DISCARD"};

    for (size_t i = 0; i < COUNT_OF(session_tags); i++) {
        if (!strncmp(tag, session_tags[i], strlen(session_tags[i]))) {
            call->tainted = true;
            return fault_set(&call->fault, "0A000",
                             "%s has no effect here: each call stands alone, with its own settings "
                             "and transaction, and db_execute commits at once",
                             tag);
        }
    }
    return true;
}

static bool run_statement(struct call *call, cJSON *answer)
{
    struct call_parameters parameters = {0};
    PGresult *result = get_parameters(call, &parameters)
                           ? call_run(call, rpc_text(call->arguments, "sql"), &parameters)
                           : NULL;
    bool ok = result && check_stands_alone(call, PQcmdStatus(result));

    if (ok) {
        const char *tag = PQcmdStatus(result), *count = PQcmdTuples(result);
        cJSON_AddStringToObject(answer, "dialect", call->dialect);
        cJSON_AddStringToObject(answer, "command", tag);
        cJSON_AddBoolToObject(answer, "truncated", call->truncated);
        cJSON_AddNumberToObject(answer, "rowCount", PQntuples(result));
        if (count[0] && (strncmp(tag, "SELECT", strlen("SELECT")) != 0 || !PQnfields(result)))
            cJSON_AddRawToObject(answer, "rowsAffected", count);
        put_rows(call, result, answer);
    }
    PQclear(result);
    return ok;
}

/* The statement could end the transaction or make it writable, but then it is not a write as well,
 * and the next call begins anew. */
bool tool_query(struct call *call, cJSON *answer)
{
    if (!call_connect(call, rpc_text(call->arguments, "alias")) ||
        !call_command(call, "BEGIN READ ONLY"))
        return false;
    bool ok = run_statement(call, answer);
    PGTransactionStatusType status = PQtransactionStatus(call->connection);
    struct fault fault = call->fault;

    if ((status == PQTRANS_INTRANS || status == PQTRANS_INERROR) && !call_command(call, "ROLLBACK"))
        call->tainted = true;
    call->fault = fault;
    return ok;
}

bool tool_execute(struct call *call, cJSON *answer)
{
    return call_connect(call, rpc_text(call->arguments, "alias")) && run_statement(call, answer);
}
