/*
 * The cost guard: finds in the plan of a statement the largest scan under a sort, aggregate, join
 * or DISTINCT. A plan gives rows after their filter, so a scan of a whole table takes the table's
 * size.
 */
#include "translator/postgres/lookup.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <string.h>

/* What a row of a range scan costs the planner at the least, by default, with its pages. */
static const double COST_PER_SCANNED_ROW = 0.04;

static const struct node_type {
    const char *name;
    bool reads_all; /* before its first row, so a Limit above it saves nothing */
} costly_nodes[] = {
    {"Sort", true},       {"Incremental Sort", false}, {"Aggregate", true},    {"Group", false},
    {"WindowAgg", false}, {"Unique", false},           {"SetOp", true},        {"Hash", true},
    {"Hash Join", false}, {"Merge Join", false},       {"Nested Loop", false},
};

/* What lies above a node. */
struct context {
    bool costly;
    bool limited;   /* the nearest Limit is nearer than any costly node */
    double share;   /* of the node's rows that will be read */
    double workers; /* that a parallel scan is divided among */
    size_t group;   /* of the Append that it is a part of, or 0 */
};

struct scan {
    const char *schema, *table;
    const char *measured; /* the table or index whose size bounds `rows`, or NULL */
    double rows, share;
    size_t group;
};

struct cte_use {
    const char *name;
    struct context context;
};

struct walk {
    struct arena *arena;
    struct scan *scans;
    size_t scan_count, group_count;
    struct cte_use *cte_uses;
    size_t cte_use_count;
};

static const char *text_of(const cJSON *node, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(node, key));

    return text ? text : "";
}

static bool has(const cJSON *node, const char *key, const char *value)
{
    return strcmp(text_of(node, key), value) == 0;
}

static double number_of(const cJSON *node, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(node, key);

    return cJSON_IsNumber(item) ? item->valuedouble : 0;
}

static const cJSON *children_of(const cJSON *node)
{
    return cJSON_GetObjectItemCaseSensitive(node, "Plans");
}

static const cJSON *outer_child(const cJSON *node)
{
    const cJSON *child;

    cJSON_ArrayForEach (child, children_of(node)) {
        if (has(child, "Parent Relationship", "Outer"))
            return child;
    }
    return NULL;
}

static void add_scan(struct walk *walk, const cJSON *node, struct context context)
{
    struct scan *scan = ARENA_PUSH(walk->arena, walk->scans, walk->scan_count);
    bool parallel = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(node, "Parallel Aware"));
    const char *index = text_of(node, "Index Name");

    *scan = (struct scan){
        .schema = text_of(node, "Schema"),
        .table = text_of(node, "Relation Name"),
        .rows = number_of(node, "Plan Rows") * (parallel ? context.workers : 1),
        .share = *index || context.limited ? context.share : 1,
        .group = context.group ? context.group : ++walk->group_count,
    };
    if (has(node, "Node Type", "Bitmap Heap Scan")) {
        scan->rows = number_of(outer_child(node), "Plan Rows");
    } else if (has(node, "Node Type", "Seq Scan")) {
        scan->measured = scan->table;
        scan->rows = INFINITY;
    } else if (*index && *text_of(node, "Filter")) {
        /* The plan does not say how many rows its range has before the filter. */
        double by_cost = number_of(node, "Total Cost") / COST_PER_SCANNED_ROW;
        scan->measured = index;
        scan->rows = *text_of(node, "Index Cond") ? fmax(scan->rows, by_cost) : INFINITY;
    }
}

/* The planner charges a Limit for the part of its input that it reads, OFFSET included. */
static double share_of_limit(const cJSON *limit)
{
    const cJSON *input = outer_child(limit);
    double start = number_of(input, "Startup Cost"), all = number_of(input, "Total Cost") - start;

    return all > 0 ? fmin(1, fmax(0, number_of(limit, "Total Cost") - start) / all) : 1;
}

static bool reads_all(const cJSON *node, const struct node_type *type)
{
    /* A window over unordered rows has them all in one frame. */
    if (strcmp(type->name, "WindowAgg") == 0)
        return !*text_of(outer_child(node), "Index Name");
    return type->reads_all && !has(node, "Strategy", "Sorted");
}

static struct context context_below(struct walk *walk, const cJSON *node, struct context context)
{
    const char *type = text_of(node, "Node Type");
    double workers = number_of(node, "Workers Planned");

    for (size_t i = 0; i < COUNT_OF(costly_nodes); i++) {
        if (strcmp(type, costly_nodes[i].name) != 0)
            continue;
        context.costly = true;
        context.limited = false;
        context.share = reads_all(node, &costly_nodes[i]) ? 1 : context.share;
    }
    if (strcmp(type, "Limit") == 0) {
        context.limited = true;
        context.share *= share_of_limit(node);
    }
    /* Partitions count as one table. */
    if (strstr(type, "Append") && !context.group)
        context.group = ++walk->group_count;
    /* The leader takes a part too, as in the planner's get_parallel_divisor. */
    if (workers > 0)
        context.workers = workers + fmax(0, 1 - 0.3 * workers);
    return context;
}

/* A CTE is as costly as the worst of its readers. Any other initial plan stands alone. */
static struct context context_of_init_plan(const struct walk *walk, const cJSON *plan)
{
    const char *name = text_of(plan, "Subplan Name");
    struct context worst = {.share = 1, .workers = 1};

    for (size_t i = 0; strncmp(name, "CTE ", 4) == 0 && i < walk->cte_use_count; i++) {
        const struct cte_use *use = &walk->cte_uses[i];
        if (strcmp(use->name, name + 4) == 0 &&
            (!worst.costly || use->context.share > worst.share || !use->context.limited))
            worst = use->context;
    }
    return worst;
}

static void walk_node(struct walk *walk, const cJSON *node, struct context context)
{
    static const struct context as_join = {.costly = true, .share = 1, .workers = 1};
    const cJSON **init_plans = NULL, *child;
    size_t init_plan_count = 0;

    if (context.costly && *text_of(node, "Relation Name") && !has(node, "Node Type", "ModifyTable"))
        add_scan(walk, node, context);
    if (context.costly && has(node, "Node Type", "CTE Scan"))
        *ARENA_PUSH(walk->arena, walk->cte_uses, walk->cte_use_count) =
            (struct cte_use){text_of(node, "CTE Name"), context};
    context = context_below(walk, node, context);
    cJSON_ArrayForEach (child, children_of(node)) {
        if (has(child, "Parent Relationship", "InitPlan"))
            *ARENA_PUSH(walk->arena, init_plans, init_plan_count) = child;
        else
            walk_node(walk, child,
                      has(child, "Parent Relationship", "SubPlan") ? as_join : context);
    }
    /* Last to first, so that all readers of a CTE come before it. */
    while (init_plan_count--) {
        child = init_plans[init_plan_count];
        walk_node(walk, child, context_of_init_plan(walk, child));
    }
}

/* By name in the catalog, because a table behind a view may be out of the login's own reach. */
static bool measure_scans(struct postgres *pg, struct walk *walk, struct host_error *error)
{
    static const char sql[] =
        "SELECT " LOOKUP_SIZE_COLUMNS " FROM pg_catalog.pg_class c WHERE c.oid = " THE_TABLE;
    struct scan **asked = NULL;
    size_t count = 0;

    for (struct scan *scan = walk->scans; scan < walk->scans + walk->scan_count; scan++) {
        if (!scan->measured)
            continue;
        if (count == 0)
            postgres_put_sql(pg, sql);
        postgres_put_call(pg, (const char *[]){scan->schema, scan->measured, NULL});
        *ARENA_PUSH(walk->arena, asked, count) = scan;
    }
    struct host_rows *answers = arena_array(walk->arena, count, sizeof *answers);
    if (count && !postgres_fetch(pg, walk->arena, answers, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        asked[i]->rows = fmin(asked[i]->rows, lookup_rows(&answers[i], 0, 0));
    return true;
}

static bool is_scanned(const struct scan *scan, const char *schema, const char *name)
{
    return strcmp(scan->table, name) == 0 && strcmp(scan->schema, schema) == 0;
}

/* Only a name that the statement has itself: the table, its parent, or else its views. */
static const char *name_for(const struct host_request *request, const struct scan *scan,
                            struct arena *arena)
{
    enum { MAX_VIEWS_NAMED = 4 };
    const char *views = NULL;
    unsigned view_count = 0;

    for (size_t i = 0; request->facts->relations && i < request->statement->table_count; i++) {
        const struct relation_fact *fact = &request->facts->relations[i];
        const char *name = request->statement->tables[i].name.name;
        if (is_scanned(scan, fact->schema, name))
            return name;
        for (size_t child = 0; child < fact->child_count; child++)
            if (is_scanned(scan, fact->children[child].schema, fact->children[child].name))
                return name;
        if (fact->kind == RELATION_VIEW && view_count++ < MAX_VIEWS_NAMED)
            views = views ? arena_printf(arena, "%s or %s", views, name) : name;
    }
    return views ? views : "a table";
}

static void find_largest(const struct walk *walk, const struct host_request *request,
                         struct scan_estimate *estimate)
{
    double *totals = arena_array(walk->arena, walk->group_count + 1, sizeof *totals), most = 0;
    const struct scan *largest = NULL;

    for (size_t i = 0; i < walk->scan_count; i++) {
        const struct scan *scan = &walk->scans[i];
        totals[scan->group] += scan->rows * scan->share;
        if (totals[scan->group] > most) {
            most = totals[scan->group];
            largest = scan;
        }
    }
    if (largest)
        *estimate = (struct scan_estimate){(uint64_t)fmin(round(most), 1e18),
                                           name_for(request, largest, walk->arena)};
}

/* Whether the facts leave room for a scan that is both costly and large. */
static bool could_matter(const struct host_request *request)
{
    const struct statement *statement = request->statement;
    const struct host_facts *facts = request->facts;
    bool costly = statement->may_be_costly;
    uint64_t rows = 0;

    if (postgres_names_view(request) || request->calls_trusted || !facts->relations)
        return true;
    for (size_t i = 0; facts->functions && i < statement->function_count; i++)
        costly |= facts->functions[i].is_aggregate;
    for (size_t i = 0; costly && i < statement->table_count; i++) {
        if (facts->relations[i].kind == RELATION_MISSING)
            continue;
        if (facts->relations[i].rows < 0)
            return true;
        rows += (uint64_t)facts->relations[i].rows;
    }
    return (double)rows * LOOKUP_GROWTH > (double)request->rule->max_scan_rows;
}

/* Whether the statement has a plan, and will be run. */
static bool runs_a_plan(const struct statement *statement)
{
    const struct tokens *tokens = &statement->tokens;
    size_t first = token_at(tokens, statement->start);
    /* SELECT ... INTO has the verb CREATE. */
    bool is_query = token_is(tokens, first, "SELECT") || token_is(tokens, first, "WITH");

    if (statement->explain && !statement->explain_runs)
        return false;
    return is_query || statement->filling_query || (statement->lead & (VERB_SELECT | VERBS_DATA));
}

/* Behind the second wall, because planning calls functions that claim to be constant. */
static bool explain(struct postgres *pg, const struct host_request *request,
                    const struct sql_text *text, struct arena *arena, const char **json,
                    struct host_error *error)
{
    struct postgres_replies replies = {.error = error};

    if (!postgres_pin(pg, request->timeout_ms, error) || !postgres_confirm(pg, error))
        return false;
    postgres_put_wall(pg, request);
    size_t step = pg->steps;
    postgres_put_parse(pg, "", text->text, request, NULL);
    postgres_put_bind(pg, "", request, NULL);
    postgres_put_execute(pg, 0);
    postgres_put_wall_end(pg, request);
    postgres_send(pg);

    struct host_rows *answers = arena_array(arena, step + 1, sizeof *answers);
    bool explained = postgres_collect(pg, &replies, arena, answers, step + 1);
    if (!explained && error->fault.position) {
        postgres_count_in_bytes(text, error);
        error->fault.position = (uint32_t)text_map_trace(text->map, error->fault.position - 1) + 1;
    }
    postgres_settle(pg);
    *json = postgres_cell(&answers[step], 0, 0);
    return explained;
}

bool postgres_needs_estimate(const struct host_request *request)
{
    return could_matter(request) && runs_a_plan(request->statement) && !shapes_is_cheap(request);
}

bool postgres_estimate(struct host *host, const struct host_request *request, uint64_t max_rows,
                       struct arena *arena, struct scan_estimate *estimate,
                       struct host_error *error)
{
    struct postgres *pg = postgres_of(host);
    struct walk walk = {.arena = arena};
    struct editor editor = {{request->sql.text, request->sql.length}, arena};
    struct sql_text text;
    const char *json;
    uint32_t offset = request->statement->start;

    (void)max_rows;
    if (!postgres_needs_estimate(request))
        return true;
    /* The client's own EXPLAIN gives way to Levee's, so no edit may have moved its end. */
    editor_replace(&editor, (struct span){0, offset}, "EXPLAIN (FORMAT JSON, VERBOSE) ");
    if (strncmp(request->sql.text, request->statement->text, offset) != 0 ||
        !editor_apply(&editor, &text))
        return host_refuse(error, "XX000", EDITOR_FAULT);
    if (!explain(pg, request, &text, arena, &json, error))
        return false;
    cJSON *plans = cJSON_Parse(json);
    const cJSON *plan;
    if (!plans)
        return host_refuse(error, "54000",
                           "plan_too_expensive: the plan is nested too deeply to be checked; "
                           "simplify the statement");
    /* Rules can turn one statement into several. */
    cJSON_ArrayForEach (plan, plans) {
        walk_node(&walk, cJSON_GetObjectItemCaseSensitive(plan, "Plan"),
                  (struct context){.share = 1, .workers = 1});
    }
    bool measured = walk.scan_count == 0 || measure_scans(pg, &walk, error);
    if (measured) {
        find_largest(&walk, request, estimate);
        shapes_note_estimate(request, estimate->rows);
    }
    cJSON_Delete(plans);
    return measured;
}
