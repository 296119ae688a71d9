/* The --clients file: who may connect, by what proof, and to which aliases. */
#pragma once

#include "base/fault.h"
#include "policy/policy.h"
#include "proxy/common/scram.h"

struct identity {
    const char *name; /* a user name, or a certificate's common name */
    bool by_certificate, has_password;
    struct scram_verifier verifier;
    struct string_list aliases;
    uint64_t since; /* the oldest generation that granted it nothing that it lacks now */
};

struct identities;

/* `previous` is the list that this one follows, or NULL. Returns NULL if the text has a fault. */
struct identities *identities_read(const char *path, struct buf *text, bool has_client_ca,
                                   const struct identities *previous, struct fault *fault);
void identities_free(struct identities *list);

/* One more than that of the previous list. */
uint64_t identities_generation(const struct identities *list);
bool identities_have_passwords(const struct identities *list);
const struct identity *identities_find(const struct identities *list, const char *name);
/* Whether `name` still has every proof and alias that it had in the list of `generation`. */
bool identities_uphold(const struct identities *list, const char *name, uint64_t generation);
/* `identity` is NULL for a client that did not have to authenticate. */
bool identity_may_use(const struct identity *identity, const char *alias);
