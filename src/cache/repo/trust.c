#include "trust.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

#define SIGNING_KEY "CUDAENV_CACHE_SIGNING_KEY"
#define TRUSTED_KEYS "CUDAENV_CACHE_TRUSTED_KEYS"
#define KEY_FILE_LIMIT (1 * CE_MIB)
#define SEPARATORS " \t\r\n,"

/* A variable holds keys, as a CI secret does, or else the path of a file that holds them. */
static bool read_keys(struct ce_arena *arena, const char *value, struct ce_strings *words,
                      struct ce_error *err)
{
    const char *path = ce_os_plain_path(arena, ce_trim(arena, value));
    struct ce_strings lines = ce_words(arena, value, "\r\n");
    if (ce_type_of(path) != CE_ABSENT &&
        !ce_user_file_read(arena, path, KEY_FILE_LIMIT, &lines, err))
        return false;
    CE_EACH (line, &lines)
        *line = ce_user_line_content(arena, *line);
    *words = ce_words(arena, ce_join(arena, &lines, " "), SEPARATORS);
    return true;
}

static bool load_signing_key(struct ce_arena *arena, const char *value, struct ce_trust *trust,
                             struct ce_error *err)
{
    struct ce_secret_key *key = CE_NEW(arena, struct ce_secret_key, 1);
    struct ce_strings words;
    if (!read_keys(arena, value, &words, err))
        return ce_wrap(err, SIGNING_KEY);
    if (words.count != 1 || !ce_secret_key_parse(words.items[0], key)) {
        ce_error_set(err, CE_USAGE,
                     SIGNING_KEY " is neither a signing key nor an existing file with one");
        return ce_hint(err, "'cudaenv cache keygen FILE' writes one, which starts with "
                            "cudaenv-secret-1:");
    }
    trust->signing_key = key;
    /* A signer vouches for what it has built on, so without a list it trusts only itself. */
    CE_PUSH(arena, &trust->keys, key->public_key);
    return true;
}

static bool load_trusted_keys(struct ce_arena *arena, const char *value, struct ce_trust *trust,
                              struct ce_error *err)
{
    struct ce_public_key key;
    struct ce_strings words;
    if (!read_keys(arena, value, &words, err))
        return ce_wrap(err, TRUSTED_KEYS);
    CE_EACH (word, &words)
        if (ce_public_key_parse(*word, &key))
            CE_PUSH(arena, &trust->keys, key);
    if (!words.count || trust->keys.count < words.count + (trust->signing_key != NULL)) {
        ce_error_set(err, CE_USAGE,
                     TRUSTED_KEYS
                     " is neither a list of public keys nor an existing file with one");
        return ce_hint(err, "'cudaenv cache keygen' printed the public key, which starts with "
                            "cudaenv-public-1:");
    }
    return true;
}

/* This is what a secret looks like in a job that gets no secrets. */
static bool fail_empty(const char *variable, struct ce_error *err)
{
    ce_error_set(err, CE_USAGE, "%s is set but empty", variable);
    return ce_hint(err, "%s",
                   ce_equal(variable, SIGNING_KEY)
                       ? "give this job the key, or --read-only and " TRUSTED_KEYS
                       : "public keys are no secret, so write them into the job itself; to trust "
                         "every entry, unset it");
}

bool ce_trust_load(struct ce_arena *arena, struct ce_trust *trust, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(arena);
    const char *signing = ce_variables_get(&environment, SIGNING_KEY);
    const char *trusted = ce_variables_get(&environment, TRUSTED_KEYS);
    *trust = (struct ce_trust){.signing_key_is_empty = signing && !*signing};
    if (trusted ? !*trusted : trust->signing_key_is_empty)
        return fail_empty(trusted ? TRUSTED_KEYS : SIGNING_KEY, err);
    return (!signing || !*signing || load_signing_key(arena, signing, trust, err)) &&
           (!trusted || load_trusted_keys(arena, trusted, trust, err));
}

bool ce_trust_sign(const struct ce_trust *trust, const struct ce_digest *id,
                   struct ce_signing *signing, struct ce_error *err)
{
    *signing = (struct ce_signing){.present = trust->signing_key};
    if (!trust->signing_key)
        return !trust->signing_key_is_empty || fail_empty(SIGNING_KEY, err);
    signing->signer = trust->signing_key->public_key;
    return ce_sign(trust->signing_key, id, sizeof *id, &signing->signature, err);
}

const char *ce_trust_refusal(const struct ce_trust *trust, struct ce_arena *arena,
                             const struct ce_digest *id, const struct ce_signing *signing)
{
    if (!trust->keys.count)
        return NULL;
    if (!signing->present)
        return trust->signing_key ? "it is not signed, and this job signs what it saves"
                                  : "it is not signed, and " TRUSTED_KEYS " is set";
    CE_EACH (key, &trust->keys)
        if (memcmp(key, &signing->signer, sizeof *key) == 0)
            return ce_signature_is_valid(key, id, sizeof *id, &signing->signature)
                       ? NULL
                       : "it has been changed since it was signed";
    return ce_format(arena, "it is signed by %s, which is not in " TRUSTED_KEYS,
                     ce_public_key_text(arena, &signing->signer));
}

bool ce_cache_generate_key(struct ce_arena *arena, const char *path, const char **public_key,
                           struct ce_error *err)
{
    struct ce_secret_key key;
    if (!ce_secret_key_generate(&key, err))
        return false;
    *public_key = ce_public_key_text(arena, &key.public_key);
    const char *text = ce_format(arena, "%s\n# Its public key is %s\n",
                                 ce_secret_key_text(arena, &key), *public_key);
    return ce_write_private_file(path, text, strlen(text), err);
}
