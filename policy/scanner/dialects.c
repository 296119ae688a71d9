/* One row for each dialect that the scanner reads. */
#include "policy/scanner/dialects.h"

static const struct syntax syntaxes[DIALECT_COUNT] = {
    [DIALECT_SQLITE] =
        {
            .cte_sight = CTE_SEES_ALL,
            .select_options = "ALL DISTINCT",
            .identity_words = "",
            .identity_calls = "",
            .row_functions = "json_each json_tree jsonb_each jsonb_tree generate_series",
            .methods = "",
            .has_limit = true,
            .cte_ignores_case = true,
            .strings_name = true,
            .in_takes_table = true,
            .knows_indexes = true,
        },
    [DIALECT_MYSQL] =
        {
            .cte_sight = CTE_SEES_EARLIER,
            .select_options = "ALL DISTINCT DISTINCTROW STRAIGHT_JOIN HIGH_PRIORITY "
                              "SQL_SMALL_RESULT SQL_BIG_RESULT SQL_BUFFER_RESULT SQL_CACHE "
                              "SQL_NO_CACHE SQL_CALC_FOUND_ROWS",
            .identity_words = "CURRENT_USER",
            .identity_calls = "USER CURRENT_USER SESSION_USER SYSTEM_USER",
            .row_functions = "JSON_TABLE",
            .methods = "",
            .has_limit = true,
            .has_dual = true,
            .has_blocks = true,
            .has_cte_blind_spots = true,
            .dot_unreserves = true,
            .names_by_text = true,
            .joins_targets = true,
            .schema_is_database = true,
        },
    [DIALECT_TSQL] =
        {
            .cte_sight = CTE_SEES_ITSELF,
            .select_options = "ALL DISTINCT",
            .identity_words = "USER CURRENT_USER SESSION_USER SYSTEM_USER",
            .identity_calls = "USER_NAME SUSER_NAME SUSER_SNAME ORIGINAL_LOGIN",
            .row_functions = "OPENJSON STRING_SPLIT GENERATE_SERIES nodes",
            .methods = "value query exist nodes modify WRITE ToString GetLevel GetAncestor "
                       "GetDescendant IsDescendantOf STAsText STAsBinary STDistance STIntersects "
                       "STContains STWithin STBuffer STArea STLength",
            .stacks = true,
            .has_blocks = true,
            .has_double_colon = true,
            .has_table_hints = true,
            .collates_names = true,
            .into_creates = true,
            .targets_aliases = true,
            .body_takes_batch = true,
        },
    [DIALECT_GENERIC] =
        {
            .cte_sight = CTE_SEES_EARLIER,
            .select_options = "ALL DISTINCT",
            .identity_words = "USER CURRENT_USER SESSION_USER SYSTEM_USER",
            .identity_calls = "USER CURRENT_USER SESSION_USER SYSTEM_USER USER_NAME SUSER_NAME "
                              "SUSER_SNAME ORIGINAL_LOGIN",
            .row_functions = "UNNEST JSON_TABLE XMLTABLE GENERATE_SERIES FLATTEN OPENJSON "
                             "STRING_SPLIT",
            .methods = "",
            .stacks = true,
            .has_dual = true,
            .has_blocks = true,
            .has_double_colon = true,
            .has_table_hints = true,
            .collates_names = true,
            .into_creates = true,
            .splits_quoted_names = true,
            .procedural = true,
        },
};

const struct syntax *syntax_of(enum dialect dialect)
{
    return &syntaxes[dialect];
}
