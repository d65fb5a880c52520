/* The links that make a toolkit look as NVIDIA's installer leaves it. */
#include "generate.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/layout.h"

#define CUPTI_FOLDER "extras/CUPTI"

struct linker {
    struct ce_arena *arena;
    const struct ce_platform *platform;
    struct ce_tree_files links;
};

static void add_link(struct ce_arena *arena, struct ce_tree_files *links, const char *path,
                     const char *to)
{
    const char *target = ce_path_relative(arena, ce_path_parent(arena, path), to);
    CE_PUSH(arena, links, (struct ce_tree_file){.listed = {.path = path, .target = target}});
}

static void add_second_name(struct linker *linker, const char *path,
                            const struct ce_tree_file *file)
{
    if (!linker->platform->windows) {
        add_link(linker->arena, &linker->links, path, file->listed.path);
        return;
    }
    struct ce_tree_file twin = {.listed = file->listed, .stored = file->stored};
    twin.listed.path = path;
    CE_PUSH(linker->arena, &linker->links, twin);
}

void ce_generate_root_links(struct ce_arena *arena, const struct ce_platform *platform,
                            bool has_headers, struct ce_tree_files *links)
{
    if (platform->windows)
        return;
    if (has_headers)
        add_link(arena, links, "include", ce_path_join(arena, platform->target, "include"));
    add_link(arena, links, "lib64", ce_path_join(arena, platform->target, "lib"));
    add_link(arena, links, "lib", ce_path_join(arena, platform->target, "lib"));
}

/* Builds look for CUPTI both among the other libraries, where the archives have it, and in
 * extras/CUPTI, where the installers have it. It gets whichever of the two places it lacks. */
static void link_cupti(struct linker *linker, const struct ce_tree_file *file)
{
    struct ce_arena *arena = linker->arena;
    const struct ce_platform *platform = linker->platform;
    const char *path = file->listed.path, *rest;
    const char *libraries = !platform->windows                  ? "lib"
                            : ce_layout_is_shared_library(path) ? "bin"
                                                                : "lib/x64";
    const char *const places[][2] = {
        {ce_path_join(arena, platform->target, "include"), CUPTI_FOLDER "/include"},
        {ce_path_join(arena, platform->target, libraries), CUPTI_FOLDER "/lib64"},
    };
    for (size_t i = 0; i < CE_COUNT(places); i++)
        for (size_t from = 0; from < 2; from++)
            if ((rest = ce_path_inside(path, places[i][from])))
                add_second_name(linker, ce_path_join(arena, places[i][1 - from], rest), file);
}

static bool is_in_library_folder(const char *path)
{
    const char *in_targets = ce_path_inside(path, "targets");
    const char *in_target = in_targets ? strchr(in_targets, '/') : NULL;
    const char *name = in_target ? ce_after(in_target, "/lib/") : NULL;
    return name && !strchr(name, '/');
}

/* The linker finds -lcudart only as libcudart.so, and wheels have only libcudart.so.13. */
static void link_unversioned_name(struct linker *linker, const struct ce_tree_file *file)
{
    const char *path = file->listed.path, *suffix = strstr(ce_path_name(path), ".so.");
    if (!suffix || !is_in_library_folder(path))
        return;
    const char *name = ce_copy_bytes(linker->arena, path, (size_t)(suffix - path) + strlen(".so"));
    add_link(linker->arena, &linker->links, name, path);
    if (ce_equal(file->component, "cupti"))
        link_cupti(linker, &(struct ce_tree_file){.listed.path = name});
}

/* A library that was linked against a stub of the driver asks for it by its soname. The stubs are
 * on no run-time search path, so this name cannot hide a real driver. */
static void link_stub_soname(struct linker *linker, const char *path)
{
    const char *name = ce_path_name(path);
    if (ce_layout_is_stub(path) &&
        (ce_equal(name, "libcuda.so") || ce_equal(name, "libnvidia-ml.so")))
        add_link(linker->arena, &linker->links, ce_format(linker->arena, "%s.1", path), path);
}

/* The profilers' archives change shape between releases, so a command is linked to the copy nearest
 * the top. For Nsight Systems that must be the program itself, in a folder for its platform: the
 * script in its bin/ can be a template that only NVIDIA's installer fills in. */
static void link_commands(struct linker *linker, const struct ce_tree_files *files)
{
    static const struct {
        const char *folder;
        const char *command;
        const char *within;
    } commands[] = {
        {"nsight-compute", "ncu", "/"},
        {"nsight-compute", "ncu-ui", "/"},
        {"nsight-systems", "nsys", "/target-linux"},
        {"nsight-systems", "nsys-ui", "/host-linux"},
    };
    for (size_t i = 0; i < CE_COUNT(commands); i++) {
        const char *nearest = NULL;
        CE_EACH (file, files) {
            const char *path = file->listed.path;
            if (ce_path_inside(path, commands[i].folder) &&
                ce_equal(ce_path_name(path), commands[i].command) &&
                strstr(path, commands[i].within) && (!nearest || strlen(path) < strlen(nearest)))
                nearest = path;
        }
        if (nearest)
            add_link(linker->arena, &linker->links,
                     ce_path_join(linker->arena, "bin", commands[i].command), nearest);
    }
}

struct ce_tree_files ce_generate_links(struct ce_arena *arena, const struct ce_platform *platform,
                                       const struct ce_tree_files *files)
{
    struct linker linker = {.arena = arena, .platform = platform};
    const char *headers = ce_path_join(arena, platform->target, "include");
    bool has_headers = false;
    CE_EACH (file, files) {
        has_headers |= ce_path_inside(file->listed.path, headers) != NULL;
        if (ce_equal(file->component, "cupti"))
            link_cupti(&linker, file);
        link_unversioned_name(&linker, file);
        link_stub_soname(&linker, file->listed.path);
    }
    ce_generate_root_links(arena, platform, has_headers, &linker.links);
    if (!platform->windows)
        link_commands(&linker, files);
    return linker.links;
}
