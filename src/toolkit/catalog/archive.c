#include "archive.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

bool ce_is_adopted(const struct ce_release_contents *contents)
{
    return ce_equal(contents->source, CE_ADOPTED);
}

bool ce_archive_is_in_installer(const struct ce_archive *archive)
{
    return archive->variant && !archive->size;
}

bool ce_archives_need_installer(const struct ce_archives *archives)
{
    CE_EACH (archive, archives)
        if (ce_archive_is_in_installer(archive))
            return true;
    return false;
}

struct ce_strings ce_archives_components(struct ce_arena *arena, const struct ce_archives *archives)
{
    struct ce_strings names = {0};
    CE_EACH (archive, archives)
        ce_strings_add_once(arena, &names, archive->component);
    return names;
}

uint64_t ce_archives_size(const struct ce_archives *archives)
{
    uint64_t size = 0;
    CE_EACH (archive, archives)
        size += archive->size;
    return size;
}

const char *ce_archives_show_size(struct ce_arena *arena, const struct ce_archives *archives)
{
    uint64_t size = ce_archives_size(archives);
    if (!ce_archives_need_installer(archives))
        return ce_format_size(arena, size);
    return ce_format(arena, "an installer of some GB%s%s", size ? " and " : "",
                     size ? ce_format_size(arena, size) : "");
}

struct ce_archives ce_archives_from(struct ce_arena *arena, const struct ce_archives *archives,
                                    const char *source)
{
    struct ce_archives chosen = {0};
    CE_EACH (archive, archives)
        if (ce_equal(archive->source, source))
            CE_PUSH(arena, &chosen, *archive);
    return chosen;
}

/* ".." is allowed: NVIDIA uses it to reach a shared pool, and the digest vouches for the file. */
bool ce_is_relative_address(struct ce_arena *arena, const char *text)
{
    struct ce_strings names = ce_split(arena, text, '/');
    CE_EACH (name, &names)
        if (!ce_is_plain_word(*name) &&
            !(ce_equal(*name, "..") && name != names.items + names.count - 1))
            return false;
    return strlen(text) <= 1000;
}

bool ce_is_plain_word(const char *text)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
    size_t size = strlen(text);
    return size && size <= 100 && !strchr(".-", text[0]) && strspn(text, allowed) == size;
}

static const char *const subset_names[] = {
    [CE_SUBSET_ALL] = "", [CE_SUBSET_HEADERS] = "headers", [CE_SUBSET_RUNTIME] = "runtime"};

const char *ce_subset_name(enum ce_subset subset)
{
    return subset_names[subset];
}

bool ce_subset_parse(const char *name, enum ce_subset *subset)
{
    for (size_t i = 0; i < CE_COUNT(subset_names); i++) {
        if (ce_equal(name, subset_names[i])) {
            *subset = (enum ce_subset)i;
            return true;
        }
    }
    return false;
}

/* The standard layout. */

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
