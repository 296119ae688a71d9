/* Reads the clients file, and tells what a new one takes away from each client. */
#include "proxy/gateway/identities.h"

#include "base/memory.h"
#include "policy/file/document.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct identities {
    struct arena arena;
    uint64_t generation;
    bool has_passwords;
    struct identity *items;
    size_t count;
};

struct reading {
    struct identities *list;
    struct document document;
    bool has_client_ca;
};

static const char expected[] = "expected {\"clients\": [...]}";

static bool refuse(struct reading *reading, const cJSON *item, const char *problem)
{
    document_note(&reading->document, POLICY_REJECTED, item, "%s", problem);
    return false;
}

static bool check_keys(struct reading *reading, const cJSON *entry)
{
    static const char *const keys[] = {"name", "scram", "certificate", "aliases", NULL};

    if (!cJSON_IsObject(entry))
        return refuse(reading, entry, "a client must be an object");
    for (const cJSON *member = entry->child; member; member = member->next) {
        const char *const *key = keys;

        while (*key && strcmp(*key, member->string) != 0)
            key++;
        if (!*key || document_repeats_key(entry, member))
            return refuse(reading, member,
                          "a client's keys can be \"name\", \"scram\", \"certificate\" and "
                          "\"aliases\", each once");
    }
    return true;
}

static bool read_proofs(struct reading *reading, const cJSON *entry, struct identity *identity)
{
    const cJSON *scram = cJSON_GetObjectItemCaseSensitive(entry, "scram");
    const cJSON *certificate = cJSON_GetObjectItemCaseSensitive(entry, "certificate");

    identity->by_certificate = cJSON_IsTrue(certificate);
    if (cJSON_IsString(scram))
        identity->has_password = scram_parse_verifier(scram->valuestring, &identity->verifier);
    if (scram && !identity->has_password)
        return refuse(reading, scram,
                      "\"scram\" must be a verifier as 'levee verifier' prints it, not a password");
    if (!scram && !identity->by_certificate)
        return refuse(reading, entry, "a client needs \"scram\", or \"certificate\": true");
    if (identity->by_certificate && !reading->has_client_ca)
        return refuse(reading, certificate, "\"certificate\" needs --tls-client-ca");
    return true;
}

static bool read_aliases(struct reading *reading, const cJSON *entry, struct string_list *aliases)
{
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(entry, "aliases");
    struct arena *arena = &reading->list->arena;

    if (!cJSON_IsArray(list))
        return refuse(reading, list ? list : entry, "a client needs a list of \"aliases\"");
    for (const cJSON *item = list->child; item; item = item->next) {
        const char *alias = cJSON_GetStringValue(item);

        if (!alias || (!policy_valid_alias(alias) && strcmp(alias, "*") != 0))
            return refuse(reading, item, "\"aliases\" must hold aliases, or \"*\" for all");
        *ARENA_PUSH(arena, aliases->items, aliases->count) = arena_strdup(arena, alias);
    }
    return true;
}

static bool read_identity(struct reading *reading, const cJSON *entry)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(entry, "name");
    const char *name = cJSON_GetStringValue(member);
    struct identities *list = reading->list;

    if (!check_keys(reading, entry))
        return false;
    if (!name || !*name)
        return refuse(reading, entry, "a client needs a \"name\"");
    if (identities_find(list, name))
        return refuse(reading, member, "an earlier client has the same name");
    struct identity *identity = ARENA_PUSH(&list->arena, list->items, list->count);

    identity->name = arena_strdup(&list->arena, name);
    if (!read_proofs(reading, entry, identity))
        return false;
    list->has_passwords |= identity->has_password;
    return read_aliases(reading, entry, &identity->aliases);
}

static bool read_root(struct reading *reading, const cJSON *root)
{
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(root, "clients");

    if (!cJSON_IsArray(list))
        return refuse(reading, list ? list : root, expected);
    for (const cJSON *entry = list->child; entry; entry = entry->next)
        if (!read_identity(reading, entry))
            return false;
    return true;
}

static bool keeps_all(const struct identity *now, const struct identity *before)
{
    const unsigned char *key = now->verifier.stored_key, *old_key = before->verifier.stored_key;

    if (before->by_certificate && !now->by_certificate)
        return false;
    if (before->has_password && (!now->has_password || memcmp(key, old_key, SCRAM_KEY_BYTES) != 0))
        return false;
    for (size_t i = 0; i < before->aliases.count; i++)
        if (!identity_may_use(now, before->aliases.items[i]))
            return false;
    return true;
}

static void follow(struct identities *list, const struct identities *previous)
{
    list->generation = previous ? previous->generation + 1 : 1;
    for (size_t i = 0; i < list->count; i++) {
        struct identity *now = &list->items[i];
        const struct identity *before = previous ? identities_find(previous, now->name) : NULL;

        now->since = before && keeps_all(now, before) ? before->since : list->generation;
    }
}

struct identities *identities_read(const char *path, struct buf *text, bool has_client_ca,
                                   const struct identities *previous, struct fault *fault)
{
    struct identities *list = memory_alloc(sizeof *list);
    struct policy_notes notes = {0};
    struct reading reading = {list, {.arena = &list->arena, .notes = &notes}, has_client_ca};
    /* The parser's advice for an empty file is about policies. */
    bool is_empty = strspn(buf_text(text), " \t\r\n") == text->length;
    bool is_read = document_parse(&reading.document, buf_text(text), text->length);

    if (is_read) {
        is_read = read_root(&reading, reading.document.root);
        cJSON_Delete(reading.document.root);
    }
    if (is_read) {
        follow(list, previous);
        return list;
    }
    fault_set(fault, "F0000", "%s, line %u, column %u: %s", path, notes.items->line,
              notes.items->column, is_empty ? expected : notes.items->message);
    identities_free(list);
    return NULL;
}

void identities_free(struct identities *list)
{
    if (list)
        arena_free(&list->arena);
    free(list);
}

uint64_t identities_generation(const struct identities *list)
{
    return list->generation;
}

bool identities_have_passwords(const struct identities *list)
{
    return list->has_passwords;
}

const struct identity *identities_find(const struct identities *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

bool identities_uphold(const struct identities *list, const char *name, uint64_t generation)
{
    const struct identity *identity = identities_find(list, name);

    return identity && identity->since <= generation;
}

bool identity_may_use(const struct identity *identity, const char *alias)
{
    for (size_t i = 0; identity && i < identity->aliases.count; i++)
        if (!strcasecmp(identity->aliases.items[i], alias) ||
            !strcmp(identity->aliases.items[i], "*"))
            return true;
    return !identity;
}
