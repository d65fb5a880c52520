#include "cudaenv/toolkit/install/bundle.h"

#include "binary.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/home/changes.h"
#include "tree.h"

/* The shared libraries that a toolkit has for one kind of program. */

/* The caller frees `by_name`. */
struct libraries {
    struct ce_strings paths;
    /* This maps each file's name to its path. On Windows, the names are in lower case. */
    struct ce_map by_name;
};

static bool runs_on(const struct ce_binary *program, const struct ce_platform *platform)
{
    return program->windows == platform->windows &&
           program->arm != ce_ends_with(platform->name, "x86_64");
}

static bool fail_other_system(const struct ce_toolkit *toolkit, const char *name,
                              const struct ce_binary *program, struct ce_error *err)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    ce_error_set(err, CE_FAILED, "%s is for %s on %s, and CUDA %s is for %s", name,
                 program->windows ? "Windows" : "Linux", program->arm ? "Arm" : "x86-64",
                 ce_version_show(contents->release).text, contents->platform->name);
    return ce_hint(err, "choose that system's toolkit with --platform%s",
                   program->arm && !program->windows ? ", or add it with 'cudaenv install --target'"
                                                     : "");
}

static bool choose_platform(const struct ce_toolkit *toolkit, const struct ce_platform *target,
                            const char *name, const struct ce_binary *program,
                            const struct ce_platform **chosen, struct ce_error *err)
{
    const struct ce_platform *own = toolkit->contents.platform;
    *chosen = NULL;
    if (runs_on(program, own) && (!target || target == own)) {
        *chosen = own;
        return true;
    }
    CE_EACH (addition, &toolkit->additions) {
        if (!runs_on(program, addition->platform) || (target && target != addition->platform))
            continue;
        if (*chosen)
            return ce_fail(err, CE_USAGE, "%s could be for %s or %s", name, (*chosen)->name,
                           addition->platform->name) ||
                   ce_hint(err, "choose one with --target");
        *chosen = addition->platform;
    }
    if (!*chosen && target)
        return ce_fail(err, CE_FAILED, "CUDA %s has no target %s that runs %s",
                       ce_version_show(toolkit->contents.release).text, target->name, name);
    return *chosen || fail_other_system(toolkit, name, program, err);
}

/* The stubs and compat/ stand in for the driver, and so are not among these. */
static struct ce_strings folders_of(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                    const struct ce_platform *platform)
{
    const char *names = platform->windows ? "bin bin/x64 nvvm/bin nvvm/bin/x64 extras/CUPTI/lib64"
                                          : "lib64 nvvm/lib64 extras/CUPTI/lib64";
    if (platform != toolkit->contents.platform)
        names = ce_path_join(arena, platform->target, "lib");
    struct ce_strings folders = ce_words(arena, names, " ");
    CE_EACH (folder, &folders)
        *folder = ce_path_join(arena, toolkit->root, *folder);
    if (toolkit->math_root)
        CE_PUSH(arena, &folders, ce_path_join(arena, toolkit->math_root, "lib64"));
    return folders;
}

/* Lists the libraries for programs of the same system and machine as `program`, which messages call
 * `name`. It fails if the toolkit is not for such programs. `target` may be NULL. */
static bool libraries_list(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           const struct ce_platform *target, const char *name,
                           const struct ce_binary *program, struct libraries *libraries,
                           struct ce_error *err)
{
    const struct ce_platform *platform;
    if (!choose_platform(toolkit, target, name, program, &platform, err))
        return false;
    struct ce_strings folders = folders_of(arena, toolkit, platform), names;
    CE_EACH (folder, &folders) {
        if (!ce_list_folder(arena, *folder, &names, err))
            return false;
        CE_EACH (file, &names) {
            const char *path = ce_path_join(arena, *folder, *file),
                       *key = platform->windows ? ce_lower(arena, *file) : *file;
            if (ce_layout_is_shared_library(key) && ce_type_of(path) == CE_REGULAR &&
                !ce_map_add(&libraries->by_name, key, path))
                CE_PUSH(arena, &libraries->paths, path);
        }
    }
    return true;
}

/* Returns "cublaslt" for both libcublasLt.so.12 and cublasLt64_12.dll. */
static const char *stem_of(struct ce_arena *arena, const char *name)
{
    const char *lower = ce_lower(arena, name), *rest = ce_after(lower, "lib");
    const char *stem = rest ? rest : lower;
    size_t size = strcspn(stem, ".");
    while (size && strchr("0123456789_", stem[size - 1]))
        size--;
    return ce_copy_bytes(arena, stem, size);
}

/* A pattern that ends in "_" matches every stem that starts with it. */
static bool matches(const char *pattern, const char *stem)
{
    return ce_ends_with(pattern, "_") ? ce_after(stem, pattern) != NULL : ce_equal(stem, pattern);
}

/* NVRTC has a second build, with ".alt" in its names, which loads builtins of its own. */
static bool is_alternative(const char *name)
{
    return strstr(name, ".alt") != NULL;
}

/* Returns the paths of the libraries that the one of this name loads while it runs. */
static struct ce_strings libraries_loaded_by(struct ce_arena *arena,
                                             const struct libraries *libraries, const char *name)
{
    static const struct {
        const char *library;
        const char *loads;
    } table[] = {
        {"nvrtc", "nvrtc-builtins"}, {"cudnn", "cudnn_"},    {"cudnn_", "cublaslt"},
        {"cudnn_", "nvrtc"},         {"cufft", "nvjitlink"}, {"cufft", "nvrtc"},
        {"cusparselt", "nvrtc"},     {"cupti", "nvperf_"},
    };
    struct ce_strings paths = {0};
    for (size_t i = 0; i < CE_COUNT(table); i++) {
        if (!matches(table[i].library, stem_of(arena, name)))
            continue;
        CE_EACH (path, &libraries->paths)
            if (matches(table[i].loads, stem_of(arena, ce_path_name(*path))) &&
                is_alternative(ce_path_name(*path)) == is_alternative(name))
                CE_PUSH(arena, &paths, *path);
    }
    return paths;
}

/* Returns the component that has a library of this name, or NULL if it is none of CUDA's. */
static const char *library_component(struct ce_arena *arena, const char *name)
{
    struct ce_components known = ce_components_load(arena);
    const char *stem = stem_of(arena, name);
    /* These components have many libraries, whose names start with the component's. */
    static const char *const families[] = {"npp", "cudnn", "cufft", "cusolver", "nvrtc"};
    for (size_t i = 0; i < CE_COUNT(families); i++)
        if (ce_after(stem, families[i]))
            return families[i];
    struct ce_component component = ce_component_named(arena, &known, stem);
    bool is_library = component.runtime || component.companion || ce_equal(stem, "cupti");
    return is_library && !component.tool ? component.name : NULL;
}

/* Follows what programs load, from library to library. */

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
    struct libraries libraries;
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
    const char *own_folder = ce_path_parent(arena, path);
    if (binary->windows)
        CE_PUSH(arena, &loader.folders, own_folder);
    CE_EACH (folder, &binary->search_folders)
        CE_PUSH(arena, &loader.folders,
                ce_replace(arena, ce_replace(arena, *folder, "${ORIGIN}", own_folder), "$ORIGIN",
                           own_folder));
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
    const char *component = library_component(arena, name);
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
        paths = libraries_loaded_by(search->arena, &search->libraries, loader.name);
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
            if (!libraries_list(arena, search->toolkit, target, *program, &binary,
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

/* Copies a bundle's libraries and their licences. */

struct copy {
    const char *from;
    const char *to; /* It is relative to the bundle's folder. */
};

struct copies {
    CE_VECTOR(struct copy);
};

/* The record tells which component each library is from. */
static void add_component_licences(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                   const struct ce_bundle *bundle, struct copies *copies)
{
    const char *root = ce_resolve_path(arena, toolkit->root);
    struct ce_strings components = {0};
    struct ce_tree tree = {0};
    struct ce_error ignored;
    ce_tree_from_record(toolkit, &tree, &ignored);
    CE_EACH (library, bundle) {
        const char *relative = ce_path_inside(library->path, root);
        const struct ce_tree_file *file = relative ? ce_tree_find(&tree, relative) : NULL;
        if (file && file->component)
            ce_strings_add_once(arena, &components, file->component);
    }
    CE_EACH (file, &tree.files) {
        const char *path = file->listed.path;
        if (ce_path_inside(path, CE_LICENCE_FOLDER) && file->component &&
            ce_strings_has(&components, file->component))
            CE_PUSH(arena, copies,
                    (struct copy){ce_path_join(arena, root, path), ce_copy(arena, path)});
    }
    ce_tree_free(&tree);
}

/* A toolkit from NVIDIA's installer has one licence for all of its components. */
static void add_licences(const struct ce_context *context, const struct ce_toolkit *toolkit,
                         const struct ce_bundle *bundle, struct copies *copies)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings names = ce_words(arena, "EULA.txt LICENSE doc/EULA.txt", " ");
    size_t before = copies->count;
    add_component_licences(arena, toolkit, bundle, copies);
    CE_EACH (name, &names) {
        const char *path = ce_path_join(arena, toolkit->root, *name);
        if (copies->count == before && ce_type_of(path) == CE_REGULAR)
            CE_PUSH(
                arena, copies,
                (struct copy){path, ce_path_join(arena, CE_LICENCE_FOLDER, ce_path_name(path))});
    }
    if (copies->count == before)
        ce_log(context, CE_NOTICE,
               "the toolkit has no licence file for these libraries; their terms are at "
               "https://docs.nvidia.com/cuda/eula/");
}

/* A library that is asked for by two names is stored once. */
static bool stage(struct ce_arena *arena, const struct copies *copies, const struct copy *copy,
                  const char *staging, struct ce_error *err)
{
    const char *staged = ce_path_join(arena, staging, copy->to);
    struct ce_stat stat;
    if (!ce_os_check_interrupt(err) || !ce_make_parents(staged, err))
        return false;
    for (const struct copy *earlier = copies->items; earlier != copy; earlier++)
        if (ce_equal(earlier->from, copy->from))
            return ce_link_or_copy(ce_path_join(arena, staging, earlier->to), staged, err);
    return ce_copy_file(copy->from, staged, err) && ce_os_stat(staged, &stat, err) &&
           ce_os_set_mode(staged, stat.mode | 0644, err);
}

static bool is_copy_of(const char *path, const char *original)
{
    struct ce_stat a, b;
    struct ce_error ignored;
    return ce_os_stat(path, &a, &ignored) && ce_os_stat_target(original, &b, &ignored) &&
           a.size == b.size && a.modified / CE_SECOND == b.modified / CE_SECOND;
}

/* An earlier bundle's file has the size and the time of one in the toolkit that it came from. */
static bool is_from_a_toolkit(const struct ce_context *context, const struct ce_toolkit *toolkit,
                              const struct copy *copy, const char *path)
{
    struct ce_arena *arena = context->arena;
    const char *inside =
        ce_path_inside(ce_path_parent(arena, copy->from), ce_resolve_path(arena, toolkit->root));
    struct ce_toolkit_trees trees = {0};
    struct ce_error ignored;
    bool found = is_copy_of(path, copy->from);
    if (!found && inside)
        ce_toolkit_trees(context, context->home, toolkit->contents.platform, &trees, &ignored);
    CE_EACH (tree, &trees)
        found = found || is_copy_of(path, ce_format(arena, "%s/%s/%s", tree->folder, inside,
                                                    ce_path_name(path)));
    return found;
}

static bool save_users_files(const struct ce_context *context, const struct ce_toolkit *toolkit,
                             const struct copies *copies, const char *folder, struct ce_error *err)
{
    struct ce_strings users = {0};
    CE_EACH (copy, copies) {
        const char *path = ce_path_join(context->arena, folder, copy->to);
        if (ce_type_of(path) == CE_REGULAR && !is_from_a_toolkit(context, toolkit, copy, path))
            CE_PUSH(context->arena, &users, copy->to);
    }
    return ce_save_users_files(context, folder, &users, err);
}

bool ce_bundle_write(const struct ce_context *context, const struct ce_toolkit *toolkit,
                     const struct ce_bundle *bundle, const char *folder, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct copies copies = {0};
    const char *staging;
    if (ce_path_inside(ce_resolve_path(arena, folder), ce_resolve_path(arena, toolkit->root)))
        return ce_fail(err, CE_USAGE, "%s is inside the toolkit", folder);
    CE_EACH (library, bundle)
        CE_PUSH(arena, &copies, (struct copy){library->path, library->name});
    if (bundle->count)
        add_licences(context, toolkit, bundle, &copies);
    if (!ce_make_folders(folder, err) ||
        !ce_os_make_unique_folder(arena, ce_path_join(arena, folder, ".cudaenv-bundle-"), &staging,
                                  err))
        return false;
    bool ok = true;
    CE_EACH (copy, &copies)
        ok = ok && stage(arena, &copies, copy, staging, err);
    ok = ok && ce_flush_before_publishing(staging, err) &&
         save_users_files(context, toolkit, &copies, folder, err);
    CE_EACH (copy, &copies) {
        const char *path = ce_path_join(arena, folder, copy->to);
        ok = ok && ce_make_parents(path, err) &&
             ce_move(ce_path_join(arena, staging, copy->to), path, err);
    }
    ce_remove_tree_quietly(staging);
    return ok;
}
