/*
 * Picks out the statements that Levee answers from its snapshot. These never reach the host, so a
 * mistake here can refuse a statement but cannot run one.
 */
#include "policy/catalogs.h"

#include "base/bounds.h"
#include "policy/outline.h"

#include <string.h>
#include <strings.h>

/* What drivers and people ask a PostgreSQL server without naming a table. */
static const char probe_functions[] =
    "version user current_user session_user system_user current_role current_catalog "
    "current_database current_schema current_schemas current_setting pg_backend_pid "
    "pg_client_encoding pg_get_viewdef pg_is_in_recovery to_regclass";
static const char probes_without_parentheses[] =
    "current_user session_user system_user current_role current_catalog current_schema user "
    "regclass";
/* Any other call beside a probe is one for the host. */
static const char probe_companions[] =
    "select cast coalesce database lower now schema unnest upper";

static const char words_of_other_statements[] =
    "alter backup call create declare delete deny drop exec execute grant insert into merge revoke "
    "set shutdown truncate update use waitfor";
static const char words_after_from[] =
    "where group having window order limit offset fetch union intersect except";

static bool starts_with(const char *at, const char *end, const char *word)
{
    for (; *word; at++, word++)
        if (at == end || (*at | 0x20) != (*word | 0x20))
            return false;
    return true;
}

/* Whether the underscore at `at` is in one of the first `count` names of catalogs and probes. */
static bool is_in_trigger(const char *sql, const char *at, const char *end, size_t count)
{
    static const struct {
        const char *word;
        ptrdiff_t underscore;
    } triggers[] = {
        {"levee_catalog", 5}, {"pg_", 2},         {"information_schema", 11}, {"current_user", 7},
        {"current_role", 7},  {"current_cat", 7}, {"current_datab", 7},       {"current_s", 7},
        {"session_user", 7},  {"system_user", 6}, {"to_regclass", 2},
    };

    for (size_t i = 0; i < count && i < COUNT_OF(triggers); i++)
        if (at - sql >= triggers[i].underscore &&
            starts_with(at - triggers[i].underscore, end, triggers[i].word))
            return true;
    return false;
}

/* A glance at the bytes, which spares nearly every statement a second lexing. */
static bool may_be_for_snapshot(enum dialect dialect, const char *sql, size_t length)
{
    const char *end = sql + length;

    for (const char *at = sql; (at = memchr(at, '_', (size_t)(end - at))); at++)
        if (is_in_trigger(sql, at, end, dialect == DIALECT_POSTGRES ? 1 : SIZE_MAX))
            return true;
    if (dialect == DIALECT_POSTGRES)
        return false;
    /* The probes user and version, but not the everyday users and user_id. */
    for (const char *at = sql; at < end; at++) {
        size_t matched = 0;

        if ((*at | 0x20) == 'u' && starts_with(at, end, "user"))
            matched = strlen("user");
        else if ((*at | 0x20) == 'v' && starts_with(at, end, "version"))
            matched = strlen("version");
        if (matched && (at + matched == end || (at[matched] != '_' && (at[matched] | 0x20) != 's')))
            return true;
    }
    return false;
}

/* Reads `name` or `schema.name`, and returns the token after it. */
static size_t read_name(const struct tokens *tokens, size_t at, struct arena *arena,
                        struct object_name *name)
{
    size_t first = at;

    *name = (struct object_name){0};
    for (;; at += 2) {
        name->database = name->schema;
        name->schema = name->name;
        name->name = token_value(tokens, at, arena);
        name->parts++;
        if (!token_is(tokens, at + 1, ".") || !outline_is_name(tokens, at + 2))
            break;
    }
    name->span = token_span(tokens, first, at + 1);
    return at + 1;
}

static bool take(const struct tokens *tokens, size_t *at, const char *words)
{
    bool found = token_in(tokens, *at, words);

    *at += found;
    return found;
}

static bool take_two(const struct tokens *tokens, size_t *at, const char *first, const char *second)
{
    bool found = token_is(tokens, *at, first) && token_is(tokens, *at + 1, second);

    *at += found ? 2 : 0;
    return found;
}

static bool parse_show_subject(const struct tokens *tokens, size_t *at, struct catalog_show *show)
{
    show->full = take(tokens, at, "full");
    if (take(tokens, at, "engines") || take_two(tokens, at, "storage", "engines"))
        show->what = SHOW_ENGINES;
    else if (take(tokens, at, "charset") || take_two(tokens, at, "character", "set"))
        show->what = SHOW_CHARACTER_SETS;
    else if (take(tokens, at, "collation"))
        show->what = SHOW_COLLATIONS;
    else if (take(tokens, at, "databases schemas"))
        show->what = SHOW_SCHEMAS;
    else if (take(tokens, at, "tables"))
        show->what = SHOW_TABLES;
    else if (take_two(tokens, at, "table", "status"))
        show->what = SHOW_TABLE_STATUS;
    else if (take(tokens, at, "columns fields"))
        show->what = SHOW_COLUMNS;
    else if (take(tokens, at, "index indexes keys"))
        show->what = SHOW_INDEXES;
    else if (take_two(tokens, at, "create", "table"))
        show->what = SHOW_CREATE_TABLE;
    else if (take_two(tokens, at, "create", "view"))
        show->what = SHOW_CREATE_VIEW;
    else
        return false;
    return (show->what != SHOW_COLUMNS && show->what != SHOW_INDEXES) ||
           take(tokens, at, "from in");
}

/* What to do in place of a SHOW of MySQL's that is not answered; NULL for any other statement. */
static const char *show_refusal(const struct tokens *tokens)
{
    size_t at = 1 + token_in(tokens, 1, "full global session");

    for (size_t i = 0; i < tokens->count; i++)
        if (token_is(tokens, i, ";"))
            return NULL;
    if (!token_is(tokens, 0, "show"))
        return NULL;
    if (token_in(tokens, at, "variables status processlist grants engine plugins master replica"))
        return "this SHOW tells of the host's server, logins or other sessions, which Levee hides; "
               "SELECT version() names the server, and levee_catalog.aliases what you may do";
    if (token_in(tokens, at, "warnings errors"))
        return "the host's warnings are not kept; each statement's arrive with it, as notices";
    if (token_in(tokens, at, "triggers events procedure function") ||
        (token_is(tokens, at, "create") && !token_in(tokens, at + 1, "table view")))
        return "Levee lists only tables and views on this host, since other objects can name "
               "denied tables; use SHOW CREATE TABLE, SHOW CREATE VIEW or information_schema";
    return NULL;
}

bool catalog_parse_show(const struct tokens *tokens, struct arena *arena, struct catalog_show *show)
{
    size_t at = 0;
    bool describe = take(tokens, &at, "describe desc");

    *show = (struct catalog_show){.what = SHOW_COLUMNS};
    if (!describe && !(take(tokens, &at, "show") && parse_show_subject(tokens, &at, show)))
        return false;
    if (show->what >= SHOW_COLUMNS) {
        if (!outline_is_name(tokens, at) || token_is(tokens, at, "select"))
            return false;
        at = read_name(tokens, at, arena, &show->of);
    }
    if (show->what >= SHOW_CREATE_TABLE)
        return at == tokens->count && show->of.parts <= 2;
    if (describe) {
        if (outline_is_name(tokens, at) || tokens->items[at].kind == TOKEN_STRING)
            show->pattern = token_value(tokens, at++, arena);
        return at == tokens->count && show->of.parts <= 2;
    }
    if (outline_is_name(tokens, at + 1) && take(tokens, &at, "from in")) {
        show->of.schema = token_value(tokens, at++, arena);
        show->of.parts = show->of.parts > 2 ? show->of.parts : 2;
    }
    if (token_is(tokens, at, "like") && tokens->items[at + 1].kind == TOKEN_STRING) {
        show->pattern = token_value(tokens, at + 1, arena);
        at += 2;
    } else if (token_is(tokens, at, "where")) {
        show->where = ++at;
        while (at < tokens->count && !token_is(tokens, at, "select") && !token_is(tokens, at, ";"))
            at++;
    }
    return at == tokens->count && show->of.parts <= 2;
}

/* Gives a catalog's name its schema. False for any other table. */
static bool qualify_catalog(enum dialect dialect, struct object_name *name)
{
    if (name->parts > 2)
        return false;
    if (catalog_name_in(NAME_LIST("levee_catalog"), name->schema)) {
        name->schema = "levee_catalog";
        return true;
    }
    if (dialect == DIALECT_POSTGRES)
        return false;
    if (catalog_name_in(NAME_LIST("information_schema"), name->schema)) {
        name->schema = "information_schema";
        if (catalog_name_in(NAME_LIST("statistics", "check_constraints"), name->name) ||
            (dialect == DIALECT_MYSQL &&
             catalog_name_in(NAME_LIST("character_sets", "collations", "engines"), name->name)))
            return true;
    } else if (!name->schema || strcasecmp(name->schema, "pg_catalog") == 0) {
        name->schema = "pg_catalog";
    } else {
        return false;
    }
    return catalog_relation_use(DIALECT_POSTGRES, name->schema, name->name) == CATALOG_FILTERED;
}

/* What the walk has seen directly inside one bracket, or outside all. */
struct level {
    bool is_query, in_from;
};

struct walk {
    enum dialect dialect;
    struct statement *statement;
    struct arena *arena;
    struct level *levels; /* 0 is outside all brackets, and n + 1 inside the one at token n */
    const char *ctes[MAX_NESTING + 1]; /* ends with NULL */
    size_t cte_count;
    bool probes, calls_others;
};

/* Token `at` is the AS of `name [(columns)] AS (`. */
static bool note_cte(struct walk *walk, size_t at)
{
    const struct tokens *tokens = &walk->statement->tokens;

    if (token_is(tokens, --at, ")"))
        at = (size_t)tokens->items[at].partner - 1;
    if (!outline_is_name(tokens, at) || walk->cte_count == MAX_NESTING)
        return false;
    walk->ctes[walk->cte_count++] = token_value(tokens, at, walk->arena);
    return true;
}

/* Token `at` starts an item of FROM. False if that is a table of the user's. */
static bool note_source(struct walk *walk, size_t at)
{
    struct statement *statement = walk->statement;
    const struct tokens *tokens = &statement->tokens;
    struct object_name name;

    if (token_is(tokens, at, "("))
        return true;
    if (!outline_is_name(tokens, at))
        return false;
    if (token_in(tokens, at, "select with values lateral dual"))
        return true;
    size_t next = read_name(tokens, at, walk->arena, &name);

    if (walk->dialect != DIALECT_POSTGRES && token_is(tokens, next, "(") &&
        token_in(tokens, next - 1, CATALOG_TABLE_FUNCTIONS)) {
        name.schema = "pg_catalog";
        ARENA_PUSH(walk->arena, statement->tables, statement->table_count)->name = name;
        return true;
    }
    if (token_is(tokens, next, "("))
        return !catalog_name_in(NAME_LIST("pragma_*", "open*"), name.name);
    if (name.parts == 1 && catalog_name_in(walk->ctes, name.name))
        return true;
    if (!qualify_catalog(walk->dialect, &name))
        return false;
    ARENA_PUSH(walk->arena, statement->tables, statement->table_count)->name = name;
    return true;
}

/* MariaDB has these itself, and names their columns its own way. The scanner hides the login. */
static bool is_hosts_identity(const struct walk *walk, size_t at, bool called)
{
    return walk->dialect == DIALECT_MYSQL &&
           token_in(&walk->statement->tokens, at,
                    called ? "user current_user session_user system_user" : "current_user");
}

static bool walk_word(struct walk *walk, size_t at, struct level *level)
{
    const struct tokens *tokens = &walk->statement->tokens;
    bool called = token_is(tokens, at + 1, "(");

    if (called && catalog_function_use(token_value(tokens, at, walk->arena)) == CATALOG_REFUSED)
        return false;
    if (token_in(tokens, at, called ? probe_functions : probes_without_parentheses))
        walk->probes |= !is_hosts_identity(walk, at, called) &&
                        (called || token_in(tokens, at - 1, "select , ( . :: = ||"));
    else if (called && !token_in(tokens, at, probe_companions))
        walk->calls_others = true;
    if (token_is(tokens, at - 1, ".") || token_is(tokens, at - 1, "as"))
        return true;
    if (token_is(tokens, at, "select")) {
        if (level->is_query && !token_in(tokens, at - 1, "union all intersect except"))
            return false;
        level->is_query = true;
        level->in_from = false;
    } else if (token_is(tokens, at, "from") && level->is_query &&
               !token_is(tokens, at - 1, "distinct")) {
        level->in_from = true;
        return note_source(walk, at + 1);
    } else if (token_is(tokens, at, "join")) {
        return note_source(walk, at + 1);
    } else if (token_is(tokens, at, "as") && token_in(tokens, at + 1, "( materialized not")) {
        return note_cte(walk, at);
    } else if (token_in(tokens, at, words_after_from)) {
        level->in_from = false;
    }
    return !token_in(tokens, at, words_of_other_statements);
}

static bool walk_symbol(struct walk *walk, size_t at, const struct level *level)
{
    const struct tokens *tokens = &walk->statement->tokens;

    if (token_in(tokens, at, "( ) [ ]") && tokens->items[at].partner == at)
        return false;
    if (!level->in_from)
        return !token_is(tokens, at, ";");
    if (token_in(tokens, at, "( [") && token_in(tokens, at - 1, "from join , (") &&
        !token_in(tokens, at + 1, "select with values"))
        walk->levels[at + 1].in_from = true;
    else if (!token_is(tokens, at, ","))
        return !token_is(tokens, at, ";");
    return note_source(walk, at + 1);
}

/* Whether it is one query, which reads catalogs and nothing else or is a probe. */
static bool is_snapshot_query(enum dialect dialect, struct statement *statement,
                              struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;
    struct walk walk = {.dialect = dialect, .statement = statement, .arena = arena};

    if (!token_in(tokens, 0, "select with"))
        return false;
    const struct outline outline = outline_read(tokens, arena);

    walk.levels = arena_array(arena, tokens->count + 1, sizeof *walk.levels);
    for (size_t at = 0; at < tokens->count; at++) {
        const struct token *token = &tokens->items[at];
        size_t open = outline.nodes[at].parent;
        struct level *level = &walk.levels[open == NO_TOKEN ? 0 : open + 1];

        if ((token->kind == TOKEN_WORD && !walk_word(&walk, at, level)) ||
            (token->kind == TOKEN_SYMBOL && !walk_symbol(&walk, at, level)))
            return false;
        walk.calls_others |= token->kind == TOKEN_VARIABLE || tokens->text[token->start] == '@';
        if (token->kind == TOKEN_PARAMETER) {
            unsigned number = token_parameter(tokens, at);

            if (number == 0 || number > MAX_PARAMETERS)
                return false;
            if (number > statement->parameter_count)
                statement->parameter_count = number;
        }
    }
    return statement->table_count > 0 ||
           (dialect != DIALECT_POSTGRES && walk.probes && !walk.calls_others);
}

/* Backticks, brackets around a name and # comments, which PostgreSQL reads as symbols. */
static bool has_foreign_syntax(const struct tokens *tokens)
{
    for (size_t at = 0; at < tokens->count; at++) {
        const char *symbol = tokens->text + tokens->items[at].start;
        size_t length = tokens->items[at].length;

        if (tokens->items[at].kind != TOKEN_SYMBOL)
            continue;
        if (memchr(symbol, '`', length) || memchr(symbol, '#', length) ||
            (*symbol == '[' && token_in(tokens, at - 1, ". , select from join")))
            return true;
    }
    return false;
}

/* Fills in the text and its tokens, without a final semicolon. */
static bool read_statement(enum dialect dialect, unsigned modes, const char *sql, size_t length,
                           struct arena *arena, struct statement *statement)
{
    struct tokens *tokens = &statement->tokens;
    struct lex_error error;

    *statement = (struct statement){
        .kind = STATEMENT_SNAPSHOT,
        .source = arena_copy(arena, sql, length),
        .source_length = length,
        .verbs = VERB_SELECT,
        .lead = VERB_SELECT,
        .tag = "SELECT",
    };
    if (!lex_in_modes(dialect, modes, statement->source, length, arena, tokens, &error))
        return false;
    while (token_is(tokens, tokens->count - 1, ";"))
        tokens->count--;
    if (tokens->count == 0)
        return false;
    statement->length =
        tokens->items[tokens->count - 1].start + tokens->items[tokens->count - 1].length;
    tokens->items[tokens->count] =
        (struct token){.start = (uint32_t)statement->length, .partner = (uint32_t)tokens->count};

    char *text = memset(arena_alloc(arena, statement->length + 1), ' ', statement->length);

    for (const struct token *token = tokens->items; token->kind != TOKEN_END; token++)
        memcpy(text + token->start, sql + token->start, token->length);
    statement->text = tokens->text = text;
    return true;
}

/* Only the lexer can tell what follows a leading comment. */
static bool may_be_show(const char *sql, size_t length)
{
    const char *end = sql + length;

    while (sql < end && (unsigned char)*sql <= ' ')
        sql++;
    if (sql < end && strchr("/-#", *sql))
        return true;
    return starts_with(sql, end, "show") || starts_with(sql, end, "desc");
}

struct statement *catalog_recognise(enum dialect dialect, unsigned modes, const char *sql,
                                    size_t length, struct arena *arena)
{
    struct statement statement;
    struct catalog_show show;

    if (length > MAX_STATEMENT_BYTES)
        return NULL;
    bool is_read = dialect == DIALECT_MYSQL && may_be_show(sql, length) &&
                   read_statement(dialect, modes, sql, length, arena, &statement);
    const char *refusal = is_read ? show_refusal(&statement.tokens) : NULL;

    if (refusal) {
        statement_refuse(&statement, REASON_UNCLASSIFIABLE, statement.tokens.items[1].start,
                         refusal);
    } else if (is_read && catalog_parse_show(&statement.tokens, arena, &show)) {
        if (show.of.name)
            ARENA_PUSH(arena, statement.tables, statement.table_count)->name = show.of;
    } else {
        if (!may_be_for_snapshot(dialect, sql, length))
            return NULL;
        /* Tools write PostgreSQL whatever the host is; people write the host's dialect. */
        if ((!read_statement(DIALECT_POSTGRES, 0, sql, length, arena, &statement) ||
             has_foreign_syntax(&statement.tokens)) &&
            !read_statement(dialect, modes, sql, length, arena, &statement))
            return NULL;
        if (!is_snapshot_query(dialect, &statement, arena))
            return NULL;
    }
    return memcpy(arena_alloc(arena, sizeof statement), &statement, sizeof statement);
}
