/* A Bind's parameter values: for the host, and for the operator's eyes. */
#pragma once

#include "proxy/gateway/session/outcome.h"
#include "translator/host.h"
#include "wire/frontend.h"

/* How many parameters a Parse gives its statement, and their types. */
size_t parameters_declared(const struct statement *statement, const struct wire_parse *parse);
void parameters_read_types(struct wire_parse *parse, uint32_t *types, size_t count);
/* Whether a binary value has no type. `types` has one for each value. */
bool parameters_lack_types(const struct wire_bind *bind, const uint32_t *types);
/* The formats that `bind` asks its rows to have. */
const uint16_t *parameters_read_formats(const struct wire_bind *bind, struct arena *arena);

/* The values of `bind`, which they point into. `types` may be fewer than the values. */
struct parameter *parameters_read(const struct wire_bind *bind, const uint32_t *types,
                                  size_t type_count, struct arena *arena);
/* False if they are too large or a text value is not UTF-8. */
MUST_CHECK bool parameters_check(const struct parameter *parameters, size_t count,
                                 struct outcome *outcome);

/* The same values, without the declared types that could name a hidden object: `SELECT $1` as a
 * regclass prints any table's name, and a row type shows its columns. The host infers those anew.
 */
const struct parameter *parameters_for_host(const struct parameter *parameters, size_t count,
                                            const struct policy_rule *rule, struct arena *arena);

/* A JSON array of strings and nulls that hides no byte of any value. */
char *parameters_json(const struct parameter *parameters, size_t count, struct arena *arena);
