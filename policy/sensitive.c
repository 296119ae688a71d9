/*
 * A value is `certain` if its form shows its kind whatever the column is called, and `possible` if
 * it does not contradict a column's name. So `contact` is found by its values, and `token` is let
 * go when it holds words.
 */
#include "policy/sensitive.h"

#include "policy/hiding.h"
#include "policy/pattern.h"

#include <string.h>

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"

enum { MOST_NAME_BYTES = 256, MOST_NUMBER_BYTES = 40 };

/* Values. */

static size_t count_of(const char *value, const char *characters)
{
    size_t count = 0;

    for (; *value; value++)
        count += strchr(characters, *value) != NULL;
    return count;
}

static bool consists_of(const char *value, const char *characters)
{
    return !value[strspn(value, characters)];
}

/* In `form`, 9 stands for a digit and A for a capital letter. */
static bool has_form(const char *value, const char *form)
{
    for (; *value && *form; value++, form++)
        if (*form == '9'   ? !strchr(DIGITS, *value)
            : *form == 'A' ? !strchr(UPPER, *value)
                           : *form != *value)
            return false;
    return !*value && !*form;
}

static bool has_a_form(const char *value, const char *const *forms)
{
    while (*forms && !has_form(value, *forms))
        forms++;
    return *forms != NULL;
}

/* Copies the value without spaces and hyphens. Returns the length, or 0 if it is too long. */
static size_t compact(const char *value, char out[MOST_NUMBER_BYTES])
{
    size_t length = 0;

    for (; *value && length + 1 < MOST_NUMBER_BYTES; value++)
        if (*value != ' ' && *value != '-')
            out[length++] = *value;
    out[length] = '\0';
    return *value ? 0 : length;
}

static bool is_email(const char *value)
{
    static const char *const images[] = {"*.png", "*.jpg", "*.jpeg", "*.webp", "*.gif", NULL};
    const char *sign = strchr(value, '@'), *dot = strrchr(value, '.');

    return sign && sign > value && dot && dot > sign + 1 && strlen(dot) > 2 &&
           consists_of(dot + 1, LOWER UPPER) && !strchr(sign + 1, '@') &&
           !strpbrk(value, " \t\n/:<\"") && !pattern_find(images, value);
}

static bool may_be_email(const char *value)
{
    return strchr(value, '@');
}

/* Other numbers pass Luhn's test too, such as a phone's IMEI, so the issuer's digits count. */
static bool is_card(const char *value)
{
    static const char *const issuers[] = {"3*",  "4*",  "5*",  "6*",  "22*", "23*",
                                          "24*", "25*", "26*", "27*", NULL};
    static const char *const short_issuers[] = {"34*", "37*", "30*", "36*", "38*", NULL};
    char digits[MOST_NUMBER_BYTES];
    size_t length = compact(value, digits);
    int sum = 0;

    if (length < 14 || length > 19 || !consists_of(digits, DIGITS) ||
        !pattern_find(length < 16 ? short_issuers : issuers, digits))
        return false;
    for (size_t i = 0; i < length; i++) {
        int digit = (digits[length - 1 - i] - '0') * (i % 2 ? 2 : 1);

        sum += digit / 10 + digit % 10;
    }
    return sum % 10 == 0;
}

static bool may_be_account(const char *value)
{
    return count_of(value, DIGITS) >= 12 && strlen(value) < MOST_NUMBER_BYTES;
}

static bool is_iban(const char *value)
{
    char iban[MOST_NUMBER_BYTES];
    size_t length = compact(value, iban);
    int rest = 0;

    if (length < 15 || length > 34 || strspn(iban, UPPER) != 2 || strspn(iban + 2, DIGITS) < 2 ||
        !consists_of(iban, UPPER DIGITS))
        return false;
    for (size_t i = 0; i < length; i++) {
        char character = iban[(i + 4) % length];

        rest =
            (character <= '9' ? rest * 10 + character - '0' : rest * 100 + character - 'A' + 10) %
            97;
    }
    return rest == 1;
}

/* Of the United States, the United Kingdom, Brazil and Italy. */
static bool is_national_id(const char *value)
{
    static const char *const forms[] = {"999-99-9999",    "AA999999A",        "AA 99 99 99 A",
                                        "999.999.999-99", "AAAAAA99A99A999A", NULL};

    return has_a_form(value, forms);
}

static bool may_be_national_id(const char *value)
{
    return count_of(value, DIGITS) >= 6;
}

static bool is_phone(const char *value)
{
    static const char *const forms[] = {"(999) 999-9999", "(999)999-9999",  "999-999-9999",
                                        "999.999.9999",   "1-999-999-9999", NULL};
    size_t digits = count_of(value, DIGITS);

    /* With one dot it is more likely a signed amount or a coordinate. */
    if (*value == '+')
        return digits >= 9 && digits <= 15 && consists_of(value + 1, DIGITS " ()-.") &&
               count_of(value, ".") != 1;
    return has_a_form(value, forms);
}

static bool may_be_phone(const char *value)
{
    return count_of(value, DIGITS) >= 7;
}

static bool is_password_hash(const char *value)
{
    static const char *const schemes[] = {
        "$2a$*",       "$2b$*",    "$2y$*",     "$argon2*",  "argon2$*", "$scrypt$*",
        "scrypt:*",    "$5$*",     "$6$*",      "$y$*",      "$P$*",     "$pbkdf2*",
        "pbkdf2_sha*", "pbkdf2:*", "bcrypt*$*", "{bcrypt}*", "{SSHA*",   "SCRAM-SHA-256$*",
        NULL};

    return strlen(value) >= 20 && pattern_find(schemes, value);
}

static bool may_be_password(UNUSED const char *value)
{
    return true;
}

static bool may_be_token(const char *value)
{
    return strlen(value) >= 12 && (!strchr(value, ' ') || count_of(value, DIGITS) >= 4);
}

static bool is_token(const char *value)
{
    static const char *const prefixes[] = {"eyJ*.eyJ*",
                                           "sk_live_*",
                                           "sk_test_*",
                                           "rk_live_*",
                                           "whsec_*",
                                           "sk-proj-*",
                                           "sk-ant-*",
                                           "ghp_*",
                                           "gho_*",
                                           "ghs_*",
                                           "github_pat_*",
                                           "glpat-*",
                                           "xoxb-*",
                                           "xoxp-*",
                                           "ya29.*",
                                           "AIzaSy*",
                                           "-----BEGIN *PRIVATE KEY*",
                                           NULL};
    bool is_aws_key = !strncmp(value, "AKIA", 4) && consists_of(value, UPPER DIGITS);

    return strlen(value) >= 20 && (is_aws_key || pattern_find(prefixes, value));
}

static bool may_be_date(const char *value)
{
    return count_of(value, DIGITS) >= 5;
}

/* The kinds. */

#define TEXT (1U << COLUMN_TEXT)
#define NUMBER (1U << COLUMN_INTEGER | 1U << COLUMN_NUMBER)
#define DATE (1U << COLUMN_DATE | 1U << COLUMN_TIMESTAMP)
#define OPAQUE (1U << COLUMN_OTHER | 1U << COLUMN_PLAIN)

static const struct {
    const char *code, *words;
    enum mask mask;
    unsigned column_kinds;
    bool (*is_certain)(const char *value);
    bool (*is_possible)(const char *value);
    /* The share of certain values that is enough without a name. It is high for a form that other
     * data has by chance. */
    unsigned percent;
    const char *names; /* what a column's name ends in, without its separators */
} kinds[SENSITIVE_COUNT] = {
    [SENSITIVE_EMAIL] = {"email", "e-mail addresses", MASK_EMAIL, TEXT | OPAQUE, is_email,
                         may_be_email, 10, "email emails mail"},
    [SENSITIVE_CARD] = {"card", "card numbers", MASK_LAST4, TEXT | NUMBER, is_card, may_be_account,
                        60, "cardnumber cardnum cardno creditcard debitcard ccnumber ccnum ccno"},
    [SENSITIVE_IBAN] = {"iban", "IBANs", MASK_LAST4, TEXT, is_iban, may_be_account, 20, "iban"},
    [SENSITIVE_NATIONAL_ID] =
        {"national_id", "national ids", MASK_REDACT, TEXT | NUMBER, is_national_id,
         may_be_national_id, 60,
         "ssn socialsecurity nationalid nationalinsurance socialinsurance nino passport taxid "
         "taxpayerid driverslicense driverlicense drivinglicence aadhaar cpf bsn pesel dni "
         "personnummer codicefiscale"},
    [SENSITIVE_PHONE] = {"phone", "phone numbers", MASK_LAST4, TEXT | NUMBER, is_phone,
                         may_be_phone, 40,
                         "phone telephone cellphone mobilephone homephone workphone mobile tel fax "
                         "msisdn telefon telefono"},
    [SENSITIVE_PASSWORD] = {"password", "passwords", MASK_REDACT, TEXT | OPAQUE, is_password_hash,
                            may_be_password, 10,
                            "password passwd pwd pwhash passhash passphrase passcode userpass"},
    [SENSITIVE_TOKEN] = {"token", "tokens or keys", MASK_REDACT, TEXT | OPAQUE, is_token,
                         may_be_token, 10,
                         "token secret apikey accesskey secretkey privatekey sessionkey signingkey "
                         "encryptionkey accesstoken refreshtoken authtoken apitoken jwt"},
    [SENSITIVE_BIRTH_DATE] =
        {"birth_date", "birth dates", MASK_YEAR, TEXT | DATE, NULL, may_be_date, 0,
         "birthdate birthday birth dateofbirth dob born bornon bornat geburtsdatum"},
};

const char *sensitive_code(enum sensitive_kind kind)
{
    return kinds[kind].code;
}

const char *sensitive_words(enum sensitive_kind kind)
{
    return kinds[kind].words;
}

/* Names. */

/* A name's letters in lower case, and where its words start. */
struct words {
    char letters[MOST_NAME_BYTES];
    bool starts[MOST_NAME_BYTES];
    size_t length;
};

static void split_words(const char *name, struct words *words)
{
    for (const char *at = name; *at && words->length < MOST_NAME_BYTES; at++) {
        if (!strchr(LOWER UPPER, *at))
            continue;
        bool is_first = at == name || !strchr(LOWER UPPER, at[-1]);
        bool is_hump =
            !is_first && strchr(UPPER, *at) && (strchr(LOWER, at[-1]) || strspn(at + 1, LOWER));

        words->starts[words->length] = is_first || is_hump;
        words->letters[words->length++] = (char)(*at | 0x20);
    }
}

/* The length of the first of the space-separated `endings` that the name ends in, or 0. */
static size_t ending_length(const struct words *words, const char *endings, bool as_word)
{
    for (size_t length; (length = strcspn(endings, " "));
         endings += length + (endings[length] != 0)) {
        if (length > words->length)
            continue;
        size_t start = words->length - length;

        if (!memcmp(words->letters + start, endings, length) && (!as_word || words->starts[start]))
            return length;
    }
    return 0;
}

/* The last word says what a column holds: contact_email is an address, and email_status is not. */
enum sensitive_kind sensitive_name(const char *name)
{
    static const char *const flags[] = {"is_*",   "has_*",  "can_*",    "use_*", "allow_*",
                                        "show_*", "send_*", "require*", NULL};
    static const char fillers[] = "number num no nr address addr hash hashed digest encrypted "
                                  "value plain home work primary secondary";
    struct words words = {0};

    if (pattern_find(flags, name))
        return SENSITIVE_NONE;
    split_words(name, &words);
    for (size_t filler = 1; filler; words.length -= filler) {
        for (enum sensitive_kind kind = SENSITIVE_EMAIL; kind < SENSITIVE_COUNT; kind++)
            if (ending_length(&words, kinds[kind].names, true))
                return kind;
        filler = ending_length(&words, fillers, false);
    }
    return SENSITIVE_NONE;
}

/* Columns. */

static bool has_type(const struct schema_column *column, const char *const *patterns)
{
    return column->host_type && pattern_find(patterns, column->host_type);
}

static bool is_too_small(const struct schema_column *column)
{
    static const char *const types[] = {"bool*", "bit",  "bit(*",  "tinyint*", "smallint*",
                                        "enum*", "time", "time *", "interval", NULL};

    return has_type(column, types) || (column->max_characters > 0 && column->max_characters < 4);
}

bool sensitive_wants_sample(const struct schema_column *column)
{
    return (1U << column->kind & (TEXT | NUMBER)) && !is_too_small(column);
}

void sensitive_count(struct sensitive_tally *tally, const char *value)
{
    if (!value || !*value)
        return;
    tally->values++;
    for (enum sensitive_kind kind = SENSITIVE_EMAIL; kind < SENSITIVE_COUNT; kind++) {
        bool is_certain = kinds[kind].is_certain && kinds[kind].is_certain(value);

        tally->certain[kind] += is_certain;
        tally->possible[kind] += is_certain || kinds[kind].is_possible(value);
    }
}

static bool may_hold(const struct schema_column *column, enum sensitive_kind kind)
{
    return (kinds[kind].column_kinds & 1U << column->kind) && !is_too_small(column);
}

static enum sensitive_kind kind_by_values(const struct schema_column *column,
                                          const struct sensitive_tally *tally)
{
    enum { FEWEST_NUMBERS = 3 };
    enum sensitive_kind best = SENSITIVE_NONE;

    /* One long number in ten passes Luhn's test, so one or two that do say little. */
    if (column->kind != COLUMN_TEXT && tally->values < FEWEST_NUMBERS)
        return SENSITIVE_NONE;
    for (enum sensitive_kind kind = SENSITIVE_EMAIL; kind < SENSITIVE_COUNT; kind++)
        if (may_hold(column, kind) && tally->certain[kind] > tally->certain[best] &&
            100 * tally->certain[kind] >= kinds[kind].percent * tally->values)
            best = kind;
    return best;
}

/* A key keeps its joins under `hash`. */
static enum mask mask_for(const struct schema_column *column, enum sensitive_kind kind)
{
    if (column->in_key && hiding_mask_fits(MASK_HASH, column))
        return MASK_HASH;
    if (hiding_mask_fits(kinds[kind].mask, column))
        return kinds[kind].mask;
    return MASK_NULL;
}

struct sensitive_verdict sensitive_judge(const struct schema_column *column,
                                         const struct sensitive_tally *tally)
{
    enum { POSSIBLE_PERCENT = 10 };
    enum sensitive_kind kind = sensitive_name(column->name);

    if (kind && may_hold(column, kind) &&
        100 * tally->possible[kind] >= POSSIBLE_PERCENT * tally->values)
        return (struct sensitive_verdict){kind, mask_for(column, kind), true, tally->possible[kind],
                                          tally->values};
    kind = kind_by_values(column, tally);
    if (!kind)
        return (struct sensitive_verdict){0};
    return (struct sensitive_verdict){kind, mask_for(column, kind), false, tally->certain[kind],
                                      tally->values};
}
