#include "cudaenv/toolkit/layout.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* The profilers bring whole trees, Qt and a libstdc++ among them, which must stay off every path.
 */
static const struct {
    const char *component;
    const char *folder;
    const char *commands[2];
} applications[] = {
    {"nsight_compute", "nsight-compute", {"ncu", "ncu-ui"}},
    {"nsight_systems", "nsight-systems", {"nsys", "nsys-ui"}},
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

static void add_link(struct ce_arena *arena, struct ce_listing *files, const char *path,
                     const char *target)
{
    CE_PUSH(arena, files, (struct ce_listed){.path = path, .target = target});
}

/* An application's archive changes shape between releases; its launcher is the copy nearest the
 * top. */
static void link_command(struct ce_arena *arena, struct ce_listing *files, const char *folder,
                         const char *command)
{
    const char *nearest = NULL;
    CE_EACH (file, files)
        if (ce_path_inside(file->path, folder) && ce_equal(ce_path_name(file->path), command) &&
            (!nearest || strlen(file->path) < strlen(nearest)))
            nearest = file->path;
    if (nearest)
        add_link(arena, files, ce_path_join(arena, "bin", command),
                 ce_path_join(arena, "..", nearest));
}

void ce_layout_add_links(struct ce_arena *arena, const struct ce_platform *platform,
                         struct ce_listing *files)
{
    if (platform->windows)
        return;
    add_link(arena, files, "include", ce_path_join(arena, platform->target, "include"));
    add_link(arena, files, "lib64", ce_path_join(arena, platform->target, "lib"));
    add_link(arena, files, "lib", ce_path_join(arena, platform->target, "lib"));
    for (size_t i = 0; i < CE_COUNT(applications); i++)
        for (size_t j = 0; j < CE_COUNT(applications[i].commands); j++)
            link_command(arena, files, applications[i].folder, applications[i].commands[j]);
}
