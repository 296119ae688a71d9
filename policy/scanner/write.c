/* INSERT, REPLACE, UPDATE, DELETE and MERGE: their targets, and every verb that they perform. */
#include "policy/scanner/scan.h"

#include <string.h>

/* MySQL's. */
static const char write_options[] = "LOW_PRIORITY HIGH_PRIORITY DELAYED IGNORE";

static void add_verbs(struct scanner *scanner, unsigned verbs)
{
    scanner->statement->verbs |= verbs;
}

/* Where the clauses of this write are noted. Only those of the outermost one are kept. */
static struct write_clauses *clauses_of(struct scanner *scanner)
{
    return scanner->depth ? &scanner->inner_write : &scanner->statement->write;
}

static void scan_write_options(struct scanner *scanner, bool deleting)
{
    while (scanner->syntax->joins_targets &&
           (scan_accept(scanner, write_options) || (deleting && scan_accept(scanner, "QUICK"))))
        continue;
    /* SQLite's conflict clause. */
    if (scan_accept(scanner, "OR")) {
        if (scan_sees(scanner, 0, "REPLACE"))
            add_verbs(scanner, VERB_DELETE);
        scan_expect(scanner, "REPLACE IGNORE ABORT FAIL ROLLBACK");
    }
    scan_top(scanner);
}

/* Returns its index in the tables, or SIZE_MAX for a CTE. */
static size_t scan_target_name(struct scanner *scanner)
{
    if (scanner->syntax->procedural && scan_sees_name(scanner, 1))
        scan_accept(scanner, "ONLY");
    struct object_name name = scan_name(scanner);

    if (scanner->syntax->targets_aliases && scan_names_cte(scanner, &name)) {
        scan_mark_written(scanner, 0);
        return SIZE_MAX;
    }
    scan_add_table(scanner, name, USE_WRITE);
    return scanner->statement->table_count - 1;
}

/* The target, which has that index in the tables, stands from token `first` to here. */
static void note_target(struct scanner *scanner, size_t table, size_t first)
{
    scan_place_table(scanner, table, PLACE_TARGET, first);
    clauses_of(scanner)->target = scan_span(scanner, first);
}

static size_t scan_target(struct scanner *scanner)
{
    size_t first = scanner->at, target = scan_target_name(scanner);

    scan_table_suffixes(scanner, target);
    note_target(scanner, target, first);
    return target;
}

/* The FROM of an UPDATE or DELETE, in which T-SQL may define the target as an alias. */
static void scan_target_sources(struct scanner *scanner, size_t target)
{
    struct statement *statement = scanner->statement;
    bool may_be_alias = scanner->syntax->targets_aliases && target != SIZE_MAX &&
                        statement->tables[target].name.parts == 1;
    size_t first = scanner->at;
    bool is_alias = scan_from(scanner, may_be_alias ? statement->tables[target].name.name : NULL);

    statement->may_be_costly = true;
    clauses_of(scanner)->sources = scan_span(scanner, first);
    if (!is_alias)
        return;
    statement->table_count--;
    memmove(&statement->tables[target], &statement->tables[target + 1],
            (statement->table_count - target) * sizeof *statement->tables);
    scan_mark_written(scanner, target);
}

/* T-SQL's OUTPUT is not reserved, so after a SET only its INTO is left to see. */
static void scan_output(struct scanner *scanner)
{
    if (!scanner->syntax->stacks)
        return;
    do {
        if (scan_accept(scanner, "OUTPUT"))
            scan_expressions(scanner);
        if (!scan_accept(scanner, "INTO"))
            return;
        add_verbs(scanner, VERB_INSERT);
        scan_table(scanner, USE_WRITE);
        scan_skip_options(scanner);
    } while (scan_sees(scanner, 0, "OUTPUT"));
}

/* SQLite runs RETURNING as a trigger, which may not see the CTEs; a name there counts as a table.
 */
static void scan_returning(struct scanner *scanner)
{
    if (!scan_role(scanner, 0) || !scan_accept(scanner, "RETURNING"))
        return;
    size_t first = scanner->at;

    if (!scanner->depth)
        ctes_leave(scanner->ctes, 0);
    scan_result_columns(scanner, !scanner->depth);
    clauses_of(scanner)->returning = scan_span(scanner, first);
}

static void scan_order_and_limit(struct scanner *scanner)
{
    size_t first = scanner->at;

    scan_clauses(scanner);
    if (scanner->at > first)
        clauses_of(scanner)->order_and_limit = scan_span(scanner, first);
}

static void scan_filter_and_returning(struct scanner *scanner)
{
    bool filtered = scan_role(scanner, 0) && scan_accept(scanner, "WHERE");
    size_t first = scanner->at;

    if (filtered)
        scan_expression(scanner);
    clauses_of(scanner)->where = scan_span(scanner, first);
    scanner->statement->unbounded_write |= !filtered;
    /* MariaDB has them before RETURNING, and SQLite after it. */
    scan_order_and_limit(scanner);
    scan_returning(scanner);
    scan_order_and_limit(scanner);
}

/* ---- INSERT ---- */

static void scan_upsert(struct scanner *scanner)
{
    if (scan_accept_phrase(scanner, "DUPLICATE KEY UPDATE")) {
        add_verbs(scanner, VERB_UPDATE);
        scan_expressions(scanner);
        return;
    }
    scan_expect(scanner, "CONFLICT DUPLICATE");
    if (scan_sees(scanner, 0, "("))
        scan_group(scanner);
    else if (scan_accept_phrase(scanner, "ON CONSTRAINT"))
        scan_identifier(scanner);
    /* DO is not reserved, so the expression takes it along, and a NOTHING after it. */
    if (scan_accept(scanner, "WHERE"))
        scan_expression(scanner);
    else if (!scan_accept_phrase(scanner, "DO NOTHING"))
        scan_expect(scanner, "DO");
    if (scan_sees(scanner, -1, "NOTHING") && scan_sees(scanner, -2, "DO"))
        return;
    add_verbs(scanner, VERB_UPDATE);
    scan_expect(scanner, "UPDATE");
    scan_expect(scanner, "SET");
    scan_expressions(scanner);
    scan_clauses(scanner);
}

static void scan_inserted_rows(struct scanner *scanner)
{
    if (scan_accept(scanner, "OVERRIDING")) {
        scan_expect(scanner, "SYSTEM USER");
        scan_expect(scanner, "VALUE");
    }
    size_t first = scanner->at;

    if (scan_accept(scanner, "VALUE SET"))
        scan_expressions(scanner);
    else if (scan_sees(scanner, 0, "EXEC EXECUTE"))
        scan_call(scanner);
    else if (scan_sees_query(scanner, 0) || scan_sees(scanner, 0, "("))
        scan_query(scanner);
    else if (!scan_accept_phrase(scanner, "DEFAULT VALUES"))
        scan_unexpected(scanner, "VALUES or a query");
    clauses_of(scanner)->rows = scan_span(scanner, first);
}

static void scan_insert(struct scanner *scanner)
{
    if (scan_sees(scanner, -1, "REPLACE"))
        add_verbs(scanner, VERB_DELETE);
    scan_write_options(scanner, false);
    scan_accept(scanner, "INTO");
    size_t first = scanner->at, target = scan_target_name(scanner);

    if (scan_sees(scanner, 0, "AS") ||
        (scanner->syntax->procedural && scan_sees_name(scanner, 0) &&
         !scan_sees(scanner, 0, "DEFAULT OUTPUT OVERRIDING VALUE VALUES PARTITION")))
        scan_alias(scanner, target);
    if (scan_sees(scanner, 1, "(") && scan_accept(scanner, "PARTITION WITH"))
        scan_skip_options(scanner);
    note_target(scanner, target, first);
    first = scanner->at;
    if (!scan_sees_nested_query(scanner))
        scan_skip_options(scanner);
    clauses_of(scanner)->columns = scan_span(scanner, first);
    scan_output(scanner);
    /* An OUTPUT list takes a DEFAULT after it for an alias. */
    if (!scan_sees(scanner, -1, "DEFAULT") || !scan_accept(scanner, "VALUES"))
        scan_inserted_rows(scanner);
    while (scan_accept(scanner, "ON"))
        scan_upsert(scanner);
    scan_returning(scanner);
}

/* ---- UPDATE and DELETE ---- */

/* Which of MySQL's joined tables change is not worked out: all count as written. */
static void scan_joined_targets(struct scanner *scanner)
{
    size_t first_table = scanner->statement->table_count, first = scanner->at;

    scanner->joining_targets = true;
    scan_from(scanner, NULL);
    scanner->joining_targets = false;
    scan_mark_written(scanner, first_table);
    note_target(scanner, SIZE_MAX, first);
}

static void scan_update(struct scanner *scanner)
{
    size_t target = SIZE_MAX;

    scan_write_options(scanner, false);
    if (scanner->syntax->joins_targets)
        scan_joined_targets(scanner);
    else
        target = scan_target(scanner);
    scan_expect(scanner, "SET");
    size_t first = scanner->at;

    scan_expressions(scanner);
    clauses_of(scanner)->assignments = scan_span(scanner, first);
    scan_output(scanner);
    if (scan_accept(scanner, "FROM"))
        scan_target_sources(scanner, target);
    scan_filter_and_returning(scanner);
}

/* In DELETE a, b.* FROM ... and DELETE FROM a, b USING ..., the targets repeat what follows. */
static bool skip_target_list(struct scanner *scanner, const char *then)
{
    int length = 0;

    while (scan_sees_name(scanner, length) || scan_sees(scanner, length, ". , *"))
        length++;
    if (!length || !scan_sees(scanner, length, then))
        return false;
    scanner->at += (size_t)length + 1;
    return true;
}

static void scan_delete(struct scanner *scanner)
{
    scan_write_options(scanner, true);
    bool from = scan_accept(scanner, "FROM");

    if (scanner->syntax->joins_targets && skip_target_list(scanner, from ? "USING" : "FROM")) {
        scan_joined_targets(scanner);
    } else {
        if (!from && !scanner->syntax->stacks)
            scan_unexpected(scanner, "FROM");
        size_t target = scan_target(scanner);

        scan_output(scanner);
        if (scan_accept(scanner, "FROM USING"))
            scan_target_sources(scanner, target);
    }
    scan_filter_and_returning(scanner);
}

/* ---- MERGE ---- */

static void scan_merge_action(struct scanner *scanner)
{
    if (scan_accept(scanner, "UPDATE")) {
        add_verbs(scanner, VERB_UPDATE);
        scan_expect(scanner, "SET");
        scan_expressions(scanner);
        scan_clauses(scanner);
        /* Oracle's UPDATE ... DELETE WHERE. */
        if (scan_sees(scanner, 1, "WHERE") && scan_accept(scanner, "DELETE"))
            add_verbs(scanner, VERB_DELETE);
    } else if (scan_accept(scanner, "INSERT")) {
        add_verbs(scanner, VERB_INSERT);
        scan_skip_options(scanner);
        if (!scan_accept_phrase(scanner, "DEFAULT VALUES")) {
            scan_expect(scanner, "VALUES");
            scan_expressions(scanner);
        }
    } else if (scan_accept(scanner, "DELETE")) {
        add_verbs(scanner, VERB_DELETE);
    } else if (!scan_accept_phrase(scanner, "DO NOTHING")) {
        scan_unexpected(scanner, "UPDATE, INSERT or DELETE");
    }
    scan_clauses(scanner);
}

static void scan_merge(struct scanner *scanner)
{
    scan_top(scanner);
    scan_accept(scanner, "INTO");
    scan_target(scanner);
    scan_expect(scanner, "USING");
    scan_from(scanner, NULL);
    scanner->statement->may_be_costly = true;
    scan_expect(scanner, "WHEN");
    do {
        scan_expression(scanner);
        scan_expect(scanner, "THEN");
        scan_merge_action(scanner);
    } while (scan_accept(scanner, "WHEN"));
    scan_output(scanner);
    scan_returning(scanner);
    scan_clauses(scanner);
    if (scanner->syntax->targets_aliases)
        scan_keep_terminator(scanner);
}

unsigned scan_write(struct scanner *scanner)
{
    static const struct {
        const char *words;
        enum verb verb;
        void (*scan)(struct scanner *scanner);
    } writes[] = {
        {"INSERT REPLACE", VERB_INSERT, scan_insert},
        {"UPDATE", VERB_UPDATE, scan_update},
        {"DELETE", VERB_DELETE, scan_delete},
        {"MERGE", VERB_MERGE, scan_merge},
    };

    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        if (scan_accept(scanner, writes[i].words)) {
            add_verbs(scanner, writes[i].verb);
            writes[i].scan(scanner);
            return writes[i].verb;
        }
    }
    return 0;
}
