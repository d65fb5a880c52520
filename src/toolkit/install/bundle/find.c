/* Follows what programs load, from library to library. */
#include "cudaenv/toolkit/bundle.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/component.h"
#include "cudaenv/toolkit/power_cut.h"
#include "libraries.h"

/* A file whose needs have yet to be followed. */
struct loader {
    const char *name;
    const char *path;
    struct ce_binary binary;
    struct ce_strings folders; /* The user's own libraries are looked for in these. */
    bool in_toolkit;
};

struct search {
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    struct ce_libraries libraries;
    struct ce_bundle *bundle;
    CE_VECTOR(struct loader);
};

static void add_loader(struct search *search, const char *name, const char *path,
                       const struct ce_binary *binary, const struct ce_strings *inherited,
                       bool in_toolkit)
{
    struct ce_arena *arena = search->arena;
    CE_EACH (known, search)
        if (ce_equal(known->path, path))
            return;
    struct loader loader = {
        .name = name, .path = path, .binary = *binary, .in_toolkit = in_toolkit};
    const char *origin = ce_path_parent(arena, path);
    if (binary->windows)
        CE_PUSH(arena, &loader.folders, origin);
    CE_EACH (folder, &binary->search_folders)
        CE_PUSH(
            arena, &loader.folders,
            ce_replace(arena, ce_replace(arena, *folder, "${ORIGIN}", origin), "$ORIGIN", origin));
    CE_EACH (folder, inherited)
        ce_strings_add_once(arena, &loader.folders, *folder);
    CE_PUSH(arena, search, loader);
}

/* With a NULL `name`, the library goes under the name that its own users would ask for. */
static bool add_library(struct search *search, const struct loader *by, const char *name,
                        const char *path, struct ce_error *err)
{
    struct ce_bundled_library library = {.path = ce_resolve_path(search->arena, path),
                                         .needed_by = by->name};
    struct ce_binary binary;
    struct ce_stat stat;
    if (!ce_binary_read(search->arena, library.path, &binary, err) ||
        !ce_os_stat(library.path, &stat, err))
        return false;
    bool has_soname = binary.soname && ce_map_get(&search->libraries.by_name, binary.soname);
    library.name = name ? name : has_soname ? binary.soname : ce_path_name(path);
    library.size = stat.size;
    CE_EACH (known, search->bundle)
        if (ce_equal(known->name, library.name))
            return true;
    CE_PUSH(search->arena, search->bundle, library);
    add_loader(search, library.name, library.path, &binary, &(struct ce_strings){0}, true);
    return true;
}

/* Looks for one of the user's own libraries as the loader would, and follows it if it is found. */
static bool follow_other(struct search *search, const struct loader *by, const char *name)
{
    CE_EACH (folder, &by->folders) {
        const char *path = strchr(name, '/') ? name : ce_path_join(search->arena, *folder, name);
        struct ce_binary binary;
        struct ce_error ignored;
        if (ce_binary_read(search->arena, path, &binary, &ignored) &&
            binary.arm == by->binary.arm &&
            ce_absolute_path(search->arena, path, &path, &ignored)) {
            add_loader(search, name, ce_resolve_path(search->arena, path), &binary, &by->folders,
                       false);
            return true;
        }
    }
    return false;
}

static bool fail_lacking(struct search *search, const struct loader *by, const char *name,
                         const char *component, struct ce_error *err)
{
    const struct ce_release_contents *contents = &search->toolkit->contents;
    struct ce_strings installed = ce_archives_components(search->arena, &contents->archives);
    struct ce_version_text release = ce_version_show(contents->release);
    ce_error_set(err, CE_FAILED, "%s needs %s, which CUDA %s does not have", by->name, name,
                 release.text);
    if (ce_strings_has(&installed, component))
        return ce_hint(err, "it was built with another version of %s; --cuda chooses the toolkit",
                       component);
    return ce_hint(err, "run 'cudaenv install %s --with %s'", release.text, component);
}

static bool add_needed(struct search *search, const struct loader *by, const char *name,
                       struct ce_error *err)
{
    struct ce_arena *arena = search->arena;
    const char *key = by->binary.windows ? ce_lower(arena, name) : name;
    const char *path = ce_map_get(&search->libraries.by_name, key);
    if (path)
        return add_library(search, by, ce_path_name(path), path, err);
    /* A program may bring its own cuDNN and the like, but no part of the toolkit itself. */
    struct ce_components known = ce_components_load(arena);
    const char *component = ce_library_component(arena, name);
    if (component && !ce_component_named(arena, &known, component).companion)
        return fail_lacking(search, by, name, component, err);
    if (!follow_other(search, by, name) && component)
        return fail_lacking(search, by, name, component, err);
    ce_strings_add_once(arena, &search->bundle->other_libraries, name);
    return true;
}

/* NVIDIA's libraries also mention some that they can do without, so a table speaks for them. The
 * user's files are searched for names instead. */
static bool follow(struct search *search, struct loader loader, struct ce_error *err)
{
    struct ce_strings names = {0}, paths = {0};
    if (loader.in_toolkit)
        paths = ce_libraries_loaded_by(search->arena, &search->libraries, loader.name);
    else if (!ce_binary_find_names(search->arena, loader.path, &search->libraries.by_name,
                                   loader.binary.windows, &names, err))
        return false;
    CE_EACH (name, &loader.binary.needed)
        if (!add_needed(search, &loader, *name, err))
            return false;
    CE_EACH (name, &names)
        if (!add_needed(search, &loader, *name, err))
            return false;
    CE_EACH (path, &paths)
        if (!add_library(search, &loader, NULL, *path, err))
            return false;
    return true;
}

static bool add_programs(struct search *search, const struct ce_platform *target,
                         const struct ce_strings *programs, struct ce_error *err)
{
    struct ce_arena *arena = search->arena;
    const char *variable = ce_os_variable("LD_LIBRARY_PATH"), *path;
    struct ce_strings folders = ce_words(arena, variable ? variable : "", ":");
    CE_EACH (program, programs) {
        struct ce_binary binary;
        if (!ce_binary_read(arena, *program, &binary, err) ||
            !ce_absolute_path(arena, *program, &path, err))
            return false;
        if (!search->count) {
            if (!ce_libraries_list(arena, search->toolkit, target, *program, &binary,
                                   &search->libraries, err))
                return false;
        } else if (binary.windows != search->items->binary.windows ||
                   binary.arm != search->items->binary.arm) {
            return ce_fail(err, CE_FAILED, "%s and %s are for different systems",
                           programs->items[0], *program);
        }
        add_loader(search, *program, ce_resolve_path(arena, path), &binary, &folders, false);
    }
    return true;
}

bool ce_bundle_find(const struct ce_context *context, const struct ce_toolkit *toolkit,
                    const struct ce_platform *target, const struct ce_strings *programs,
                    struct ce_bundle *bundle, struct ce_error *err)
{
    struct search search = {.arena = context->arena, .toolkit = toolkit, .bundle = bundle};
    *bundle = (struct ce_bundle){0};
    bool ok = ce_toolkit_is_there(context->arena, toolkit, err) &&
              ce_toolkit_check_after_boot(context, toolkit, err) &&
              add_programs(&search, target, programs, err);
    /* The list grows while it is walked, so each loader is passed by value. */
    for (size_t i = 0; ok && i < search.count; i++)
        ok = follow(&search, search.items[i], err);
    ce_strings_sort(&bundle->other_libraries);
    ce_map_free(&search.libraries.by_name);
    return ok;
}
