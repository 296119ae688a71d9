/* The types of parameters and result columns, for engines that do not tell them. */
#pragma once

#include "translator/odbc/expression.h"

/* Whether a client has given this type, rather than leaving it to the host. */
bool odbc_is_stated(uint32_t type);
/* A type for each of request.parameters; OID_UNSPECIFIED where nothing tells. */
uint32_t *odbc_infer_parameters(struct host *host, const struct host_request *request,
                                struct arena *arena);
/* Fills in description.parameter_types, with text where nothing tells. */
void odbc_describe_parameters(struct host *host, const struct host_request *request,
                              struct arena *arena, struct description *description);

enum odbc_inference {
    INFER_UNSPECIFIED,   /* columns without a type */
    INFER_PARAMETERISED, /* columns that are computed from a parameter */
};

/* Types the statement's result columns by its outermost SELECT or RETURNING list. */
void odbc_infer_columns(struct host *host, const struct statement *statement,
                        const uint32_t *parameter_types, enum odbc_inference which,
                        struct wire_column *columns, size_t count, struct arena *arena);
