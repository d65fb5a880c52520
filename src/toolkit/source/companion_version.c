#include "companion_version.h"

#include "cudaenv/core/text.h"

bool ce_companion_matches(const char *wanted, const char *version)
{
    const char *rest = ce_after(version, wanted);
    return rest && (!*wanted || !*rest || *rest == '.');
}

bool ce_companion_fail_missing(struct ce_arena *arena, const char *component, const char *version,
                               const struct ce_release_contents *contents,
                               const struct ce_strings *others, struct ce_error *err)
{
    return ce_fail(err, CE_NOT_FOUND, "no %s%s%s for CUDA %u on %s%s%s", component,
                   *version ? " " : "", version, contents->release.part[0],
                   contents->platform->name, others->count && *version ? "; there is " : "",
                   *version ? ce_join(arena, others, ", ") : "");
}
