/* Loads the proxies.odbc section of a policy file, and settles what a malformed rule costs. */
#include "policy/file/load.h"

#include "policy/file/rule.h"
#include "policy/file/slips.h"
#include "policy/name_counts.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct loading {
    struct document document;
    struct policy *policy;
    bool rejected;
};

static void reject(struct loading *loading, const cJSON *item, const char *cause)
{
    document_note(&loading->document, POLICY_REJECTED, item, "%s", cause);
    loading->rejected = true;
}

/* A slip beside the rules belongs to none of them, so in a strict policy it rejects the update. */
static void warn(struct loading *loading, const cJSON *item, const char *cause)
{
    if (loading->document.strict)
        reject(loading, item, cause);
    else
        document_note(&loading->document, POLICY_WARNING, item, "%s", cause);
}

/* NULL if there is none. Two would leave it open which one binds, so they reject the update. */
static const cJSON *only_member(struct loading *loading, const cJSON *object, const char *key)
{
    const cJSON *first = cJSON_GetObjectItemCaseSensitive(object, key);

    for (const cJSON *item = first ? first->next : NULL; item; item = item->next)
        if (strcmp(item->string, key) == 0)
            reject(loading, item,
                   arena_printf(loading->document.arena, "duplicate key \"%s\": keep one", key));
    return first;
}

static void claim(struct loading *loading, const char *name, size_t length)
{
    struct string_list *names = &loading->policy->claimed_names;
    struct arena *arena = loading->document.arena;

    *ARENA_PUSH(arena, names->items, names->count) = arena_copy(arena, name, length);
}

/* Claims a bare DSN name, and every DSN=name of a connection string. */
static void claim_data_sources(struct loading *loading, const char *dsn)
{
    static const char padding[] = " \t{\"'", ends[] = " \t}\"';";

    if (!strpbrk(dsn, "=:")) {
        dsn += strspn(dsn, padding);
        claim(loading, dsn, strcspn(dsn, ends));
        return;
    }
    for (const char *at = strcasestr(dsn, "DSN"); at; at = strcasestr(at, "DSN")) {
        at += strlen("DSN");
        at += strspn(at, " \t");
        if (*at != '=')
            continue;
        at += 1 + strspn(at + 1, padding);
        claim(loading, at, strcspn(at, ends));
        at += strcspn(at, ends);
    }
}

/* A misspelt or mistyped hostDsn still names a DSN that the operator meant to guard, so every text
 * of a malformed rule counts. */
static void claim_every_text(struct loading *loading, const cJSON *item)
{
    if (cJSON_IsString(item))
        claim_data_sources(loading, item->valuestring);
    for (const cJSON *inner = item->child; inner; inner = inner->next)
        claim_every_text(loading, inner);
}

static unsigned *alias_uses(struct name_counts *uses, const char *alias, struct arena *arena)
{
    char *folded = arena_strdup(arena, alias);

    for (char *at = folded; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name_counter(uses, folded, arena);
}

static void read_rules(struct loading *loading, const cJSON *list)
{
    struct document *document = &loading->document;
    struct policy *policy = loading->policy;
    const char *consequence =
        policy->default_allow ? "; its alias denies everything" : "; the rule is skipped";
    struct name_counts uses = {0};
    size_t kept = 0;

    for (const cJSON *item = list->child; item; item = item->next) {
        struct policy_rule rule;

        if (rule_read(document, item, consequence, &rule)) {
            *ARENA_PUSH(document->arena, policy->rules, policy->rule_count) = rule;
            claim(loading, rule.alias, strlen(rule.alias));
            claim_data_sources(loading, rule.host_dsn);
        } else {
            claim_every_text(loading, item);
        }
        if (!rule.alias && policy->default_allow)
            reject(loading, item,
                   "under \"default\": \"allow\", a rule whose alias cannot be told could leave "
                   "open what it was meant to close: give it one valid alias");
        if (rule.alias && (*alias_uses(&uses, rule.alias, document->arena))++)
            document_note(document, POLICY_MALFORMED, item,
                          "rule \"%s\": duplicate alias: keep one rule; until then none of them "
                          "applies, and the alias denies everything",
                          rule.alias);
    }
    for (size_t i = 0; i < policy->rule_count; i++)
        if (*alias_uses(&uses, policy->rules[i].alias, document->arena) == 1)
            policy->rules[kept++] = policy->rules[i];
    policy->rule_count = kept;
}

static void read_default(struct loading *loading, const cJSON *item)
{
    const char *word = cJSON_IsString(item) ? item->valuestring : "";

    loading->policy->default_allow = strcasecmp(word, "allow") == 0;
    if (loading->policy->default_allow)
        document_note(&loading->document, POLICY_RISK, item,
                      "\"default\": \"allow\" lets agents read every host DSN that no rule names");
    else if (strcasecmp(word, "deny") != 0)
        warn(loading, item,
             loading->document.strict ? "default takes deny or allow"
                                      : "default takes deny or allow; using deny");
}

/* Going on without one of them would allow what it forbids, so a bad one rejects the update. */
static void read_dangerous_patterns(struct loading *loading, const cJSON *list)
{
    struct string_list *patterns = &loading->policy->dangerous_patterns;
    struct arena *arena = loading->document.arena;

    if (!cJSON_IsArray(list)) {
        reject(loading, list, "dangerousPatterns takes a list, as in [\"sp_configure\"]");
        return;
    }
    for (const cJSON *item = list->child; item; item = item->next) {
        if (!cJSON_IsString(item))
            reject(loading, item, "dangerousPatterns takes text in quotes");
        else if (!item->valuestring[strspn(item->valuestring, " \t\r\n")])
            warn(loading, item, "an empty dangerous pattern does nothing");
        else
            *ARENA_PUSH(arena, patterns->items, patterns->count) =
                arena_strdup(arena, item->valuestring);
    }
}

static void warn_of_unknown_keys(struct loading *loading, const cJSON *section)
{
    static const char *const keys[] = {"default", "dangerousPatterns", "rules", "strict", NULL};
    struct document *document = &loading->document;

    for (const cJSON *item = section->child; item; item = item->next) {
        const char *const *key = keys;

        while (*key && strcmp(*key, item->string) != 0)
            key++;
        if (!*key)
            warn(loading, item,
                 arena_printf(document->arena, "the unknown key \"%.64s\" does nothing%s",
                              item->string, slips_meant_key(document, item->string, keys)));
    }
}

static void read_section(struct loading *loading, const cJSON *section)
{
    const cJSON *fallback = only_member(loading, section, "default");
    const cJSON *patterns = only_member(loading, section, "dangerousPatterns");
    const cJSON *rules = only_member(loading, section, "rules");
    const cJSON *strict = only_member(loading, section, "strict");

    if (strict && !cJSON_IsBool(strict))
        reject(loading, strict, "strict takes true or false, without quotes");
    loading->document.strict |= cJSON_IsTrue(strict);
    warn_of_unknown_keys(loading, section);
    if (fallback)
        read_default(loading, fallback);
    if (patterns)
        read_dangerous_patterns(loading, patterns);
    if (cJSON_IsArray(rules))
        read_rules(loading, rules);
    else if (rules)
        reject(loading, rules, "rules takes a list, as in [{\"alias\": ..., \"hostDsn\": ...}]");
    else if (loading->policy->default_allow)
        reject(loading, section,
               "rules is missing under \"default\": \"allow\"; write \"rules\": [] to mean none");
    else
        document_note(&loading->document,
                      loading->document.strict ? POLICY_MALFORMED : POLICY_WARNING, section,
                      "rules is missing, so every alias is refused");
}

/* NULL if it is absent, which withdraws all access, or not an object, which rejects the update. */
static const cJSON *find_section(struct loading *loading)
{
    static const char *const path[] = {"proxies", "odbc"};
    const cJSON *object = loading->document.root;

    for (size_t i = 0; cJSON_IsObject(object); i++) {
        if (i == COUNT_OF(path))
            return object;
        const cJSON *inner = only_member(loading, object, path[i]);

        if (!inner) {
            document_note(&loading->document, POLICY_MALFORMED, object,
                          "the key \"%s\" is missing, so every alias is refused: rules go in "
                          "{\"proxies\": {\"odbc\": {\"rules\": [...]}}}",
                          path[i]);
            return NULL;
        }
        object = inner;
    }
    reject(loading, object, "expected an object, as in {\"proxies\": {\"odbc\": {\"rules\": []}}}");
    return NULL;
}

static const struct policy *load(const char *text, size_t length, bool strict, struct arena *arena,
                                 struct policy_notes *notes)
{
    struct loading loading = {{arena, notes, .strict = strict},
                              arena_alloc(arena, sizeof(struct policy))};

    *notes = (struct policy_notes){0};
    if (!document_parse(&loading.document, text, length))
        return NULL;
    const cJSON *section = find_section(&loading);

    if (section)
        read_section(&loading, section);
    cJSON_Delete(loading.document.root);
    return loading.rejected ? NULL : loading.policy;
}

const struct policy *policy_load(const char *text, size_t length, struct arena *arena,
                                 struct policy_notes *notes)
{
    return load(text, length, false, arena, notes);
}

const struct policy *policy_load_strictly(const char *text, size_t length, struct arena *arena,
                                          struct policy_notes *notes)
{
    return load(text, length, true, arena, notes);
}
