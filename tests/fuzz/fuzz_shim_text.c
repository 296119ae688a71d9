/* A connection string or a statement, as an ODBC program passes it. The first byte picks a host. */
#include "fuzz.h"

#include "base/connection_string.h"
#include "odbc-shim/escapes.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf alias = {0};
    struct odbc_sql sql = {0};
    struct fault fault;

    if (size == 0)
        return 0;
    char *text = strndup((const char *)data + 1, size - 1);
    bool translated =
        odbc_translate(data[0] % ODBC_DIALECTS, data[0] & 0x80, text, true, &sql, &fault);

    /* Text without a marker or an escape goes as it came. */
    REQUIRE(strpbrk(text, "?{") || (translated && strcmp(buf_text(&sql.text), text) == 0));
    REQUIRE(connection_string_value(text, "Alias", &alias) ? alias.length < size
                                                           : alias.length == 0);
    buf_free(&alias);
    buf_free(&sql.text);
    free(text);
    return 0;
}
