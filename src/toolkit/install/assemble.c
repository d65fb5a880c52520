#include "assemble.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/base/map.h"
#include "cudaenv/base/move.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/component.h"
#include "cudaenv/toolkit/layout.h"
#include "cudaenv/toolkit/store.h"

#define RUN_LENGTH 64

struct assembly {
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_toolkit *toolkit;
    const char *staged;
    struct ce_listing files;
    struct ce_map folders; /* made so far */
    struct ce_map ours;    /* paths that cudaenv put into the old tree or the new one */
};

static const char *in_stage(const struct assembly *assembly, const char *path)
{
    return ce_path_join(assembly->arena, assembly->staged, path);
}

/* In the form of NVIDIA's installers, where CMake and others look up the version. */
static const char *version_file(struct ce_arena *arena, const struct ce_release_contents *contents)
{
    struct ce_components known = ce_components_load(arena);
    json_t *root = json_pack("{s{ss ss}}", "cuda", "name", "CUDA SDK", "version",
                             ce_version_show(contents->release).text);
    CE_EACH (archive, &contents->archives) {
        struct ce_strings names = ce_component_named(arena, &known, archive->component).aliases;
        const char *nvidia_name = names.count > 1 ? names.items[1] : archive->component;
        json_object_set_new(
            root, nvidia_name,
            json_pack("{ss ss}", "name", archive->component, "version", archive->version));
    }
    return ce_json_finish(arena, root);
}

static bool write_listings(struct assembly *assembly, struct ce_error *err)
{
    struct ce_arena *arena = assembly->arena;
    if (!ce_make_folders(in_stage(assembly, CE_RECORD_FOLDER), err))
        return false;
    CE_EACH (archive, &assembly->toolkit->contents.archives) {
        const char *key = ce_store_key(arena, archive);
        const char *listing =
            ce_path_join(arena, ce_store_path(assembly->context, key), CE_STORE_LISTING);
        if (!ce_link_or_copy(listing, ce_toolkit_listing_path(arena, assembly->staged, key), err) &&
            err->kind != CE_EXISTS)
            return false;
    }
    const char *text = version_file(arena, &assembly->toolkit->contents);
    struct ce_listed version = {
        .path = CE_VERSION_FILE, .size = strlen(text), .sha256 = ce_sha256_of(text, strlen(text))};
    return ce_write_new_file(in_stage(assembly, CE_VERSION_FILE), text, version.size, err) &&
           ce_listing_write(&(struct ce_listing){.items = &version, .count = 1},
                            ce_toolkit_listing_path(arena, assembly->staged, ""), err);
}

static bool make_parent(struct assembly *assembly, const char *path, struct ce_error *err)
{
    const char *parent = ce_path_parent(assembly->arena, path);
    return ce_map_add(&assembly->folders, parent, parent) ||
           ce_make_folders(in_stage(assembly, parent), err);
}

static bool place_file(const struct assembly *assembly, const struct ce_listed *file,
                       struct ce_error *err)
{
    const char *path = in_stage(assembly, file->path);
    if (file->target)
        return ce_os_symlink(file->target, path, false, err);
    if (!*file->store_key)
        return true;
    const char *stored = ce_format(assembly->arena, "%s/" CE_STORE_FILES "/%s",
                                   ce_store_path(assembly->context, file->store_key), file->path);
    return ce_link_or_copy(stored, path, err);
}

/* Threads take runs of files, since two in one folder would wait for each other. */
static bool place_run(void *user, size_t run, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct assembly *assembly = user;
    for (size_t i = run * RUN_LENGTH; i < CE_MIN((run + 1) * RUN_LENGTH, assembly->files.count);
         i++)
        if (!place_file(assembly, &assembly->files.items[i], err))
            return false;
    return true;
}

/* Every folder is made before any link, so nothing is ever created through a link. */
static bool place_files(struct assembly *assembly, struct ce_error *err)
{
    assembly->toolkit->bytes = 0;
    CE_EACH (file, &assembly->files) {
        assembly->toolkit->bytes += file->size;
        if (!make_parent(assembly, file->path, err))
            return false;
    }
    return ce_parallel(assembly->context->jobs, assembly->files.count / RUN_LENGTH + 1, place_run,
                       assembly, err);
}

static bool carry_over(void *user, const char *path, const char *relative,
                       const struct ce_stat *stat, struct ce_error *err)
{
    struct assembly *assembly = user;
    const char *target, *staged = in_stage(assembly, relative);
    if (stat->type == CE_FOLDER || stat->type == CE_SPECIAL ||
        ce_path_inside(relative, CE_RECORD_FOLDER) || ce_map_get(&assembly->ours, relative))
        return true;
    ce_log(assembly->context, CE_DETAIL, "Keeping %s, which is not from cudaenv", path);
    if (!ce_make_parents(staged, err))
        return false;
    bool ok = stat->type == CE_SYMLINK
                  ? ce_os_read_link(assembly->arena, path, &target, err) &&
                        ce_os_symlink(target, staged, ce_type_of(path) == CE_FOLDER, err)
                  : ce_link_or_copy(path, staged, err);
    return ok || err->kind == CE_EXISTS;
}

/* People copy cuDNN and the like into a toolkit. Where the old record is lost, more is kept, not
 * less. */
static bool keep_users_files(struct assembly *assembly, struct ce_error *err)
{
    const struct ce_release_contents *contents = &assembly->toolkit->contents;
    struct ce_toolkit old;
    struct ce_listing old_files = {0};
    if (ce_toolkit_open(assembly->context, contents->platform, contents->release, &old, err))
        ce_toolkit_files(assembly->arena, &old, old.root, &old_files, err);
    CE_EACH (file, &old_files)
        ce_map_add(&assembly->ours, file->path, file);
    CE_EACH (file, &assembly->files)
        ce_map_add(&assembly->ours, file->path, file);
    return ce_walk(assembly->toolkit->root, carry_over, assembly, err);
}

bool ce_assemble(const struct ce_context *context, struct ce_home_session *session,
                 struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct assembly assembly = {.context = context,
                                .arena = &arena,
                                .toolkit = toolkit,
                                .staged = ce_home_stage(context, session)};
    bool ok = write_listings(&assembly, err) &&
              ce_toolkit_files(&arena, toolkit, assembly.staged, &assembly.files, err) &&
              place_files(&assembly, err) && keep_users_files(&assembly, err) &&
              ce_toolkit_write_record(&arena, toolkit, assembly.staged, err) &&
              ce_flush_before_publishing(assembly.staged, err) && ce_os_check_interrupt(err) &&
              ce_home_publish(context, session, assembly.staged, toolkit->root, err);
    ce_map_free(&assembly.folders);
    ce_map_free(&assembly.ours);
    ce_arena_free(&arena);
    return ok;
}
