#include "cudaenv/base/nvcc.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"

static const char *resolved(struct ce_arena *arena, const char *path)
{
    struct ce_error ignored;
    const char *real;
    return ce_os_real_path(arena, path, &real, &ignored) ? real : path;
}

const char *ce_launched_nvcc(struct ce_arena *arena, const char *bin)
{
    const char *link = ce_path_join(arena, bin, "../" CE_LAUNCHER_LINK), *nvcc;
    struct ce_error ignored;
    return ce_os_read_link(arena, link, &nvcc, &ignored) ? nvcc : NULL;
}

const char *ce_nvcc_behind(struct ce_arena *arena, const char *path)
{
    const char *real = resolved(arena, path), *nvcc = NULL;
    if (ce_equal(ce_path_name(real), "nvcc"))
        nvcc = ce_launched_nvcc(arena, ce_path_parent(arena, real));
    return nvcc ? nvcc : path;
}

bool ce_is_compiler_cache(struct ce_arena *arena, const char *path)
{
    const char *name = ce_os_fold_name(arena, ce_path_name(resolved(arena, path)));
    return ce_after(name, "cudaenv") || ce_after(name, "ccache") || ce_after(name, "sccache");
}

const char *ce_nvcc_on_path(struct ce_arena *arena, const struct ce_strings *environment)
{
    struct ce_strings folders = ce_variables_path(arena, environment);
    CE_EACH (folder, &folders) {
        const char *nvcc = ce_os_executable(arena, ce_path_join(arena, *folder, "nvcc"));
        if (nvcc && !ce_is_compiler_cache(arena, nvcc))
            return ce_nvcc_behind(arena, nvcc);
    }
    return NULL;
}
