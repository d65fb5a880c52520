/* Key templates and path patterns. */
#include "fuzz.h"

#include "cache/key/variant.h"
#include "cache/tree/patterns.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/key.h"

static bool any_fact(void *user, const char *name, const char **value, struct ce_error *unused)
{
    (void)user, (void)unused;
    *value = name;
    return true;
}

static void ignore_message(void *user, enum ce_level level, const char *text)
{
    (void)user, (void)level, (void)text;
}

/* It runs in an empty folder, which no template may leave, and starts no git. */
TARGET(key, "a{{-{os}-{cuda}-{env:HOME}-{hash:*,!b}")
{
    struct ce_context context = {.arena = arena, .jobs = 1, .events.message = ignore_message};
    struct ce_key key;
    if (!strpbrk(data, "/~.") && !strstr(data, "git:") &&
        ce_key_expand(&context, data, &(struct ce_key_facts){.look_up = any_fact}, CE_KEY_LIMIT,
                      &key, err))
        REQUIRE(ce_entry_key_is_valid(key.text));
}

/* The first line is a path, and the rest are patterns. */
TARGET(glob, "build/a.o\nbuild/**/[a-c]?o\n!**/x\\*/\n~/y")
{
    const char *path = ce_copy_bytes(arena, data, strcspn(data, "\n"));
    struct ce_strings lines = ce_words(arena, data + strlen(path), "");
    struct ce_patterns patterns;
    REQUIRE(ce_glob_matches(ce_glob_escape(arena, ce_valid_utf8(arena, path)),
                            ce_valid_utf8(arena, path)));
    if (ce_patterns_parse(arena, "/work", &lines, &patterns, err)) {
        struct ce_match match =
            ce_patterns_match(&patterns, ce_path_join(arena, "/work", path), false);
        REQUIRE(match.covered || !match.selected);
    }
}

TARGET(key_parts, "\x06hash:a\x01v\x01\x01nDDDDDDDD")
{
    struct ce_entry entry = {0};
    CE_PUSH(arena, &entry.attributes, (struct ce_attribute){"key-parts", data, size});
    struct ce_key_parts parts = ce_entry_key_parts(arena, &entry);
    CE_EACH (part, &parts)
        REQUIRE(part->placeholder && part->value);
}
