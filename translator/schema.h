/* A host's tables as its adapter lists them, unfiltered: the raw material of the snapshot. */
#pragma once

#include "policy/host_facts.h"
#include "policy/policy.h"

struct schema_index {
    const char *name;
    bool unique, primary; /* a primary key is always listed, with or without a real index */
    struct string_list columns;
    const char
        *definition; /* SQL that has its expressions, condition and included columns, or NULL */
};

struct schema_foreign_key {
    const char *name;
    struct qualified_name target;
    struct string_list columns, target_columns;
    const char *on_update, *on_delete; /* "NO ACTION", "CASCADE", ... */
};

struct schema_table {
    struct qualified_name name;
    bool is_view;
    const char *comment;           /* NULL for none */
    struct qualified_name *owners; /* the tables that it is a partition or child of */
    size_t owner_count;

    /* From host_list_details. */
    const char *definition; /* a view's SELECT, or NULL */
    struct schema_column *columns;
    size_t column_count;
    struct schema_index *indexes;
    size_t index_count;
    struct schema_foreign_key *foreign_keys;
    size_t foreign_key_count;
};

struct schema {
    struct schema_table *tables;
    size_t table_count;
};
