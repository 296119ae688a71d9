/* The doctor on SQLite, which has no logins, and on engines whose rights Levee cannot read. */
#include "proxy/tools/doctor/doctor.h"

static bool survey_other(struct survey *survey)
{
    struct schema schema;
    struct schema_table **views = NULL;
    size_t view_count = 0;

    if (host_info(survey->host)->facts.dialect == DIALECT_SQLITE)
        doctor_report(survey, FINDING_NOTE, "keep the file out of the agent's reach",
                      "SQLite has no logins: the gateway can do all that the file's mode allows");
    else
        doctor_report(survey, FINDING_NOTE, "compare them with the rule yourself",
                      "the login's rights cannot be read on this engine");
    if (!host_list_tables(survey->host, survey->arena, &schema, &survey->error))
        return false;
    for (size_t i = 0; i < schema.table_count; i++)
        if (schema.tables[i].is_view)
            *ARENA_PUSH(survey->arena, views, view_count) = &schema.tables[i];
    if (!host_list_details(survey->host, views, view_count, survey->arena, &survey->error))
        return false;
    for (size_t i = 0; i < schema.table_count; i++) {
        const struct schema_table *table = &schema.tables[i];
        const char *definition = table->definition ? table->definition : "";

        doctor_add_table(survey, table->name.schema, table->name.name,
                         table->is_view ? definition : NULL);
    }
    return true;
}

const struct doctor_engine doctor_other = {.survey = survey_other};
