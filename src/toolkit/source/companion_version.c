#include "companion_version.h"

#include "cudaenv/core/text.h"

bool ce_companion_matches(const char *wanted, const char *version)
{
    const char *rest = ce_after(version, wanted);
    return rest && (!*wanted || !*rest || *rest == '.');
}

/* cuDNN 9.11 dropped Maxwell, Pascal and Volta, for which CUDA 12 still builds. */
static bool drops_gpus(const char *component, const char *version, struct ce_version release)
{
    return ce_equal(component, "cudnn") && release.part[0] <= 12 &&
           ce_version_compare(ce_version_prefix(version), (struct ce_version){{9, 11}, 2}) >= 0;
}

/* The version of compat is the newest release that it runs. The oldest that is new enough comes
 * first, since each one drops some of the old drivers. */
static struct ce_strings rank_compat(struct ce_arena *arena, struct ce_version release,
                                     const struct ce_strings *versions)
{
    struct ce_version minor = {{release.part[0], release.part[1]}, 2};
    struct ce_strings ranked = {0};
    CE_EACH (version, versions)
        if (ce_version_compare(ce_version_prefix(*version), minor) >= 0)
            CE_PUSH(arena, &ranked, *version);
    return ranked;
}

struct ce_strings ce_companion_rank(struct ce_arena *arena, const char *component,
                                    struct ce_version release, const struct ce_strings *versions)
{
    if (ce_equal(component, "compat"))
        return rank_compat(arena, release, versions);
    struct ce_strings ranked = {0};
    for (size_t i = versions->count; i--;)
        if (!drops_gpus(component, versions->items[i], release))
            CE_PUSH(arena, &ranked, versions->items[i]);
    for (size_t i = versions->count; i--;)
        ce_strings_add_once(arena, &ranked, versions->items[i]);
    return ranked;
}

bool ce_companion_fail_missing(struct ce_arena *arena, const char *component, const char *version,
                               const struct ce_release_contents *contents,
                               const struct ce_strings *others, struct ce_error *err)
{
    struct ce_version release = contents->release;
    release.count = ce_equal(component, "compat") ? 2 : 1;
    return ce_fail(err, CE_NOT_FOUND, "no %s%s%s for CUDA %s on %s%s%s", component,
                   *version ? " " : "", version, ce_version_show(release).text,
                   contents->platform->name, others->count ? "; there is " : "",
                   ce_join(arena, others, ", "));
}
