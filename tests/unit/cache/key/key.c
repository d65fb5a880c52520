#include "../../unit.h"

#include "cudaenv/cache/key.h"

static bool name_in_brackets(const struct ce_context *context, const char *name, const char **value,
                             struct ce_error *err)
{
    (void)err;
    *value = ce_format(context->arena, "<{%s}>", name);
    return true;
}

/* Returns NULL for a template that is refused as bad usage. */
static const char *expand(struct ce_arena *arena, const char *template)
{
    struct ce_context context = {.arena = arena, .jobs = 1};
    struct ce_error err;
    const char *key;
    if (ce_key_expand(&context, template, name_in_brackets, &key, &err))
        return key;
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
