/* What each protection is called, and what an alias risks without it. */
#include "translator/protection.h"

const struct protection_terms protections[PROTECTION_COUNT] = {
    [PROTECTION_SECOND_WALL] = {"second_wall", "second wall",
                                "a read can write through a view or a function",
                                "give the login no right that the rule does not need"},
    [PROTECTION_COST_GUARD] = {"cost_guard", "cost guard",
                               "only the timeout and the row cap bound a heavy query"},
    [PROTECTION_CANCEL] = {"cancel", "cancel",
                           "a timeout or a cancel ends the connection, and the query may run on",
                           "set a time limit for the login on the database"},
    [PROTECTION_ROW_CAP] = {"row_cap_on_host", "row cap on the host",
                            "the database may produce the whole result before Levee cuts it"},
    [PROTECTION_CLEAN_UP] = {"clean_up", "clean-up after a crash",
                             "the query of a session that died runs until it ends or times out"},
    [PROTECTION_NAME_CHECK] =
        {"name_check", "name check",
         "a function that Levee does not know runs, and may read denied tables or files",
         "give the login no right that the rule does not need"},
};
