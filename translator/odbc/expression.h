/*
 * Tells the type of an expression from its tokens and the columns of the statement's tables. The
 * answer is a guess, and only ever picks a wire type: it has no part in what a statement may do.
 */
#pragma once

#include "policy/outline.h"
#include "translator/odbc/names.h"
#include "translator/odbc/type_names.h"

/* Tokens from `start` up to, and without, `end`. */
struct token_range {
    size_t start, end;
};

struct odbc_scope {
    const struct statement *statement;
    const struct tokens *tokens;
    struct arena *arena;
    struct outline outline;
    const struct relation_fact *relations; /* of statement.tables; NULL if they are not known */
    const struct twin *target_twin;        /* of a write, or NULL */
    const uint32_t *parameter_types;       /* so far as they are known */
    size_t parameter_count;
    struct scope_alias *aliases;
    size_t alias_count;
    unsigned depth;
    long work_left; /* bounds the time that a huge statement can take */
};

void odbc_scope_init(struct odbc_scope *scope, struct host *host, const struct statement *statement,
                     struct arena *arena);
/* Comes before a recursion, after which the caller lowers scope.depth. False if too deep. */
MUST_CHECK bool odbc_scope_descend(struct odbc_scope *scope);
/* OID_UNSPECIFIED where the tokens do not tell. */
uint32_t odbc_expression_type(struct odbc_scope *scope, struct token_range range);
/* The type of a column or alias. `qualifier` may be NULL. */
uint32_t odbc_name_type(struct odbc_scope *scope, const char *qualifier, const char *name);
/* The type that an operator or function with operands of these types yields. */
uint32_t odbc_common_type(uint32_t left, uint32_t right);

/* The tokens of a list's item, without its alias. */
struct token_range odbc_item(struct odbc_scope *scope, struct range item);
/* The operand, with its arithmetic, that ends before token `end` or starts at token `start`. */
struct token_range odbc_operand_before(struct odbc_scope *scope, size_t end);
struct token_range odbc_operand_from(struct odbc_scope *scope, size_t start);
