/* Recognises comparisons that can neither fail nor warn. Whatever is not recognised may. */
#pragma once

#include "policy/name_counts.h"
#include "policy/outline.h"
#include "translator/host.h"

/* Each call consumes tokens from `at` on. After a false or NULL, `at` is anywhere. */
struct comparisons {
    const struct host_request *request;
    const struct outline *outline;
    const struct tokens *tokens;
    /* SIZE_MAX, or the one table whose unmasked columns count. They are then compared with
     * constants alone, in ways that no NULL passes. */
    size_t only;
    size_t at;
    size_t end;          /* the token after the condition, or 0 if that is not known */
    struct range column; /* the tokens of the last column */

    struct name_counts aliases; /* of select items, in lower case */
    unsigned *parameter_uses;
};

struct comparisons comparisons_new(const struct host_request *request,
                                   const struct outline *outline, size_t only);
/* One token, if it is one of `words`. */
bool comparisons_accept(struct comparisons *reader, const char *words);
/* [table.]column. All the columns that it could mean must be alike. */
const struct schema_column *comparisons_get_column(struct comparisons *reader);
bool comparisons_are_alike(const struct comparisons *reader, const struct schema_column *left,
                           const struct schema_column *right);
/* A whole comparison. Returns its column. */
const struct schema_column *comparisons_get(struct comparisons *reader);
