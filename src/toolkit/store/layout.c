#include "cudaenv/toolkit/layout.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* The profilers bring whole trees, with their own Qt and libstdc++. Each gets a folder of its own,
 * which keeps those libraries off every search path. */
static const struct {
    const char *component;
    const char *folder;
} applications[] = {
    {"nsight_compute", "nsight-compute"},
    {"nsight_systems", "nsight-systems"},
};

const char *ce_layout_licence(struct ce_arena *arena, const char *component, const char *name)
{
    return ce_format(arena, CE_LICENCE_FOLDER "/%s/%s", component, name);
}

/* Older archives have import libraries and DLLs directly in lib, where nothing looks for them. */
static const char *place_on_windows(struct ce_arena *arena, const char *path)
{
    const char *name = ce_after(path, "lib/");
    if (name && !strchr(name, '/'))
        return ce_path_join(arena, ce_ends_with(name, ".dll") ? "bin" : "lib/x64", name);
    return ce_path_inside(path, "visual_studio_integration") ? ce_path_join(arena, "extras", path)
                                                             : path;
}

const char *ce_layout_place(struct ce_arena *arena, const struct ce_platform *platform,
                            const char *component, const char *path)
{
    const char *rest;
    if (ce_after(path, "LICENSE") && !strchr(path, '/'))
        return ce_layout_licence(arena, component, path);
    for (size_t i = 0; i < CE_COUNT(applications); i++)
        if (ce_equal(component, applications[i].component))
            return ce_path_inside(path, applications[i].folder)
                       ? path
                       : ce_path_join(arena, applications[i].folder, path);
    if (platform->windows)
        return place_on_windows(arena, path);
    if ((rest = ce_path_inside(path, "lib64")))
        path = ce_path_join(arena, "lib", rest);
    if (ce_path_inside(path, "lib") || ce_path_inside(path, "include"))
        return ce_path_join(arena, platform->target, path);
    if ((rest = ce_path_inside(path, "pkg-config")))
        return ce_path_join(arena, CE_PKG_CONFIG_FOLDER, rest);
    return path;
}

static const char *relocate_pkg_config(struct ce_arena *arena, const char *text)
{
    struct ce_strings lines = ce_split(arena, text, '\n');
    CE_EACH (line, &lines)
        if (ce_after(*line, "cudaroot="))
            *line = "cudaroot=${pcfiledir}/..";
    return ce_join(arena, &lines, "\n");
}

ce_text_editor *ce_layout_editor_for(const char *path)
{
    return ce_path_inside(path, CE_PKG_CONFIG_FOLDER) && ce_ends_with(path, ".pc")
               ? relocate_pkg_config
               : NULL;
}

bool ce_layout_is_shared_library(const char *path)
{
    const char *name = ce_path_name(path);
    return ce_ends_with(name, ".so") || strstr(name, ".so.") || ce_ends_with(name, ".dll");
}

bool ce_layout_is_stub(const char *path)
{
    return strstr(path, "/stubs/") != NULL;
}
