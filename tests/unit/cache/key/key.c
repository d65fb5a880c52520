#include "../../unit.h"

#include "cache/key/key.h"
#include "cudaenv/cache/key.h"

static bool name_in_brackets(void *arena, const char *name, const char **value,
                             struct ce_error *err)
{
    (void)err;
    *value = ce_format(arena, "<{%s}>", name);
    return true;
}

/* Returns NULL for a template that is refused as bad usage. */
static const char *expand(struct ce_arena *arena, const char *template)
{
    struct ce_context context = {.arena = arena, .jobs = 1};
    struct ce_error err;
    struct ce_key_facts facts = {.look_up = name_in_brackets, .user = arena};
    struct ce_key key;
    if (ce_key_expand(&context, template, &facts, CE_KEY_LIMIT, &key, &err))
        return key.text;
    EXPECT(err.kind == CE_USAGE);
    return NULL;
}

TEST(the_value_of_a_placeholder_is_not_expanded_again)
{
    EXPECT(ce_equal(expand(arena, "a-{cuda}{gpu}"), "a-<{cuda}><{gpu}>"));
}

TEST(malformed_templates_are_refused)
{
    static const char *const templates[] = {"", "{", "{}", "{env:}", "{CUDA}", "{cuda", "a\tb"};
    for (size_t i = 0; i < CE_COUNT(templates); i++)
        EXPECT(!expand(arena, templates[i]));
}

PROPERTY(doubling_its_braces_keeps_any_key_as_it_is)
{
    const char *key = ce_format(arena, "k%s", random_text(arena, "{}os-", 12));
    const char *template = ce_replace(arena, ce_replace(arena, key, "{", "{{"), "}", "}}");
    EXPECT(ce_equal(expand(arena, template), key));
}

TEST(a_doubled_brace_starts_no_placeholder)
{
    EXPECT(ce_key_template_has("a-{os}{cuda}", "cuda") && ce_key_template_has("{{{cuda}", "cuda"));
    EXPECT(!ce_key_template_has("{{cuda}}", "cuda") && !ce_key_template_has("{cudax}", "cuda"));
}

PROPERTY(a_scoped_key_fits_the_limit_and_is_found_by_each_prefix)
{
    const char *scope = "paths-0123456789ab.";
    const char *key =
        ce_replace(arena, ce_format(arena, "k%s", random_text(arena, "ae", 600)), "e", "€");
    const char *prefix = ce_copy_bytes(arena, key, random_below((unsigned)strlen(key)));
    const char *stored = ce_scoped_key(arena, scope, key);
    EXPECT(ce_entry_key_is_valid(stored) && ce_after_scope(stored) == stored + strlen(scope));
    EXPECT(ce_after(stored, ce_scoped_prefix(arena, scope, prefix)));
    EXPECT(!ce_equal(stored, ce_scoped_key(arena, scope, ce_format(arena, "%sa", key))));
}
