#include "cudaenv/toolkit/component.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/core/text.h"

#include <assert.h>

static const char *const profile_names[] = {"compiler", "default", "full",
                                            "request",  "never",   "runtime"};

const char *ce_profile_name(enum ce_profile profile)
{
    return profile_names[profile];
}

/* Returns CE_PROFILE_NEVER for text that names no profile. */
static enum ce_profile profile_named(const char *text)
{
    for (size_t i = 0; i < CE_COUNT(profile_names); i++)
        if (ce_equal(text, profile_names[i]))
            return (enum ce_profile)i;
    return CE_PROFILE_NEVER;
}

bool ce_profile_parse(const char *text, enum ce_profile *profile, struct ce_error *err)
{
    *profile = profile_named(text);
    if (*profile <= CE_PROFILE_FULL || *profile == CE_PROFILE_RUNTIME)
        return true;
    ce_error_set(err, CE_USAGE, "there is no profile '%s'", text);
    return ce_hint(err, "choose runtime, compiler, default or full");
}

struct ce_components ce_components_load(struct ce_arena *arena)
{
    struct ce_components components = {0};
    struct ce_table table = ce_embedded_table(arena, "components.tsv");
    CE_EACH (row, &table) {
        const char **field = row->items;
        struct ce_strings traits = ce_words(arena, field[3], ",");
        assert(row->count == 6);
        struct ce_component component = {
            .name = field[0],
            .profile = profile_named(field[2]),
            .math = ce_strings_has(&traits, "math"),
            .companion = ce_strings_has(&traits, "companion"),
            .split = ce_strings_has(&traits, "split"),
            .runtime = ce_strings_has(&traits, "runtime"),
            .tool = ce_strings_has(&traits, "tool"),
            .needs = ce_words(arena, field[4], ","),
            .aliases =
                ce_words(arena, ce_format(arena, "%s,%s,%s", field[0], field[1], field[5]), ","),
        };
        CE_PUSH(arena, &components, component);
    }
    return components;
}

/* Drops the "cuda_" or "lib" and the "_dev" that package managers and installers add. */
static const char *bare(struct ce_arena *arena, const char *name)
{
    const char *rest = ce_after(name, "cuda_");
    if (!rest)
        rest = ce_after(name, "lib");
    if (!rest)
        rest = name;
    return ce_copy_bytes(arena, rest, strlen(rest) - (ce_ends_with(rest, "_dev") ? 4 : 0));
}

struct ce_component ce_component_named(struct ce_arena *arena, const struct ce_components *known,
                                       const char *name)
{
    const char *spelled = ce_replace(
        arena, ce_lower(arena, ce_copy_bytes(arena, name, strcspn(name, "@"))), "-", "_");
    const char *short_name = bare(arena, spelled);
    CE_EACH (component, known)
        if (ce_strings_has(&component->aliases, spelled) ||
            ce_strings_has(&component->aliases, short_name))
            return *component;
    return (struct ce_component){.name = spelled, .profile = CE_PROFILE_REQUEST};
}
