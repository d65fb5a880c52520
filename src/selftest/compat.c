#include "cudaenv/selftest/compat.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/environment.h"

bool ce_compat_is_installed(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    return ce_type_of(ce_path_join(arena, toolkit->root, CE_COMPAT_FOLDER "/libcuda.so.1")) ==
           CE_REGULAR;
}

/* NVIDIA limits the libraries to certain GPUs and driver branches, and publishes no list that a
 * program could read. On any other, the driver refuses to start, so they are simply tried. */
bool ce_compat_applies(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                       struct ce_gpus *gpus)
{
    if (!ce_compat_is_installed(arena, toolkit))
        return false;
    const struct ce_version *release = &toolkit->contents.release;
    struct ce_version minor = {{release->part[0], release->part[1]}, 2};
    struct ce_strings environment = ce_os_environment(arena);
    ce_deactivate(arena, &environment);
    struct ce_gpus own = ce_gpus_probe_in(arena, &environment);
    if (!own.count || ce_version_compare(own.driver, minor) >= 0)
        return false;

    const char *folder = ce_path_join(arena, toolkit->root, CE_COMPAT_FOLDER);
    const char *rest = ce_variables_get(&environment, "LD_LIBRARY_PATH");
    ce_variables_set(arena, &environment, "LD_LIBRARY_PATH",
                     rest && *rest ? ce_format(arena, "%s:%s", folder, rest) : folder);
    struct ce_gpus with_compat = ce_gpus_probe_in(arena, &environment);
    if (with_compat.count < own.count || ce_version_compare(with_compat.driver, own.driver) <= 0)
        return false;
    if (gpus)
        *gpus = with_compat;
    return true;
}

const char *ce_compat_hint(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    if (contents->platform->windows || ce_is_adopted(contents) ||
        ce_compat_is_installed(arena, toolkit))
        return "";
    return ce_format(arena, ", or on a data-centre GPU run 'cudaenv install %s --with compat'",
                     ce_version_show(contents->release).text);
}
