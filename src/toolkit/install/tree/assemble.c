#include "assemble.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/power_cut.h"
#include "cudaenv/toolkit/store.h"
#include "stage.h"
#include "toolkit/store/record.h"
#include "toolkit/store/users_files.h"

#include <assert.h>

struct assembly {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    struct ce_tree tree;
    struct ce_tree old;
    struct ce_survey survey;
    enum ce_sharing sharing;
};

static const char *in_root(const struct assembly *assembly, const char *path)
{
    return ce_path_join(assembly->arena, assembly->toolkit->root, path);
}

/* Without the old listing, nobody can tell the user's files from damaged ones, so that is a repair.
 */
static bool make_way(const struct assembly *assembly, struct ce_error *err)
{
    const struct ce_survey *survey = &assembly->survey;
    const struct ce_strings *displaced = &survey->displaced;
    if (displaced->count && survey->edits == CE_KEEP_EDITS && survey->old->files.count) {
        ce_error_set(err, CE_FAILED, "that would overwrite %s%s, which you added or edited",
                     in_root(assembly, displaced->items[0]),
                     displaced->count > 1
                         ? ce_format(assembly->arena, " and %zu more", displaced->count - 1)
                         : "");
        return ce_hint(err, "move your files out of the toolkit, and run the command again");
    }
    CE_EACH (path, &survey->edited)
        ce_log(assembly->context, CE_NOTICE,
               "keeping the changes to %s; 'cudaenv verify --repair' would undo them",
               in_root(assembly, *path));
    return ce_save_users_files(assembly->context, survey->root, displaced, err);
}

/* A prefix is used without cudaenv, so nothing could check it later. */
static bool flush(const struct assembly *assembly, const char *staged, struct ce_error *err)
{
    if (!assembly->toolkit->home)
        return ce_os_flush_volume(staged, err);
    return (ce_flush_is_certain() || ce_tree_mark_unflushed(assembly->arena, staged, err)) &&
           ce_flush_before_publishing(staged, err);
}

/* The copy can take a while, and counts against the user's quota. */
static void announce_copies(const struct assembly *assembly)
{
    uint64_t bytes = 0;
    CE_EACH (file, &assembly->survey.added)
        if (file->stored && !ce_path_inside(file->stored, assembly->context->home))
            bytes += file->listed.size;
    if (bytes)
        ce_log(assembly->context, CE_STATUS, "Copying %s from the shared homes",
               ce_format_size(assembly->arena, bytes));
}

static bool swap_in(struct assembly *assembly, struct ce_home_session *session,
                    struct ce_error *err)
{
    const struct ce_context *context = assembly->context;
    const struct ce_survey *survey = &assembly->survey;
    const char *staged = ce_home_stage(context, session);
    return ce_stage_record(&assembly->tree, assembly->toolkit, staged, err) &&
           ce_stage_kept(survey->root, &survey->kept, &assembly->tree,
                         survey->is_foreign ? CE_COPY_ALL : assembly->sharing, staged, err) &&
           ce_stage_files(context, &survey->added, assembly->sharing, staged, err) &&
           flush(assembly, staged, err) && ce_os_check_interrupt(err) &&
           ce_home_publish(context, session, staged, assembly->toolkit->root, err);
}

/* Removes a file of the old tree, and the folders that this leaves empty. */
static bool remove_old_file(const struct assembly *assembly, const char *path, struct ce_error *err)
{
    struct ce_error not_empty;
    if (!ce_os_remove_file(in_root(assembly, path), err) && err->kind != CE_NOT_FOUND)
        return false;
    do
        path = ce_path_parent(assembly->arena, path);
    while (*path && ce_os_remove_folder(in_root(assembly, path), &not_empty));
    return true;
}

/* A file that the tree has too is replaced in one step later. */
static bool remove_old_files(const struct assembly *assembly, const struct ce_strings *paths,
                             struct ce_error *err)
{
    CE_EACH (path, paths)
        if (!ce_tree_find(&assembly->tree, *path) && !remove_old_file(assembly, *path, err))
            return false;
    return true;
}

static bool move_in(const struct assembly *assembly, const char *staged, const char *path,
                    struct ce_error *err)
{
    const char *to = in_root(assembly, path);
    return ce_make_parents(to, err) &&
           ce_move(ce_path_join(assembly->arena, staged, path), to, err);
}

static bool has_listing(const struct ce_tree *tree, const char *path)
{
    CE_EACH (listing, &tree->listings)
        if (ce_equal(listing->path, path))
            return true;
    return false;
}

/* The record goes in after the files, so the toolkit claims no component before it has all of it.
 */
static bool move_all_in(struct assembly *assembly, const char *staged, struct ce_error *err)
{
    const struct ce_survey *survey = &assembly->survey;
    if (ce_type_of(ce_path_join(assembly->arena, staged, CE_RECORD_UNFLUSHED)) != CE_ABSENT &&
        !move_in(assembly, staged, CE_RECORD_UNFLUSHED, err))
        return false;
    if (!survey->is_foreign && !(remove_old_files(assembly, &survey->obsolete, err) &&
                                 remove_old_files(assembly, &survey->displaced, err)))
        return false;
    CE_EACH (file, &assembly->survey.added)
        if (!move_in(assembly, staged, file->listed.path, err))
            return false;
    CE_EACH (listing, &assembly->tree.listings)
        if (!move_in(assembly, staged, listing->path, err))
            return false;
    if (!move_in(assembly, staged, CE_RECORD_FILE, err))
        return false;
    CE_EACH (listing, &assembly->old.listings)
        if (!has_listing(&assembly->tree, listing->path))
            ce_remove_tree_quietly(in_root(assembly, listing->path));
    return true;
}

/* On overlayfs, even a hard link to a file of the image copies it, so leaving the kept files alone
 * is also what keeps a container's new layer small. The staging folder is inside the root, which
 * may be a mount of its own, or lie in a folder that the user cannot write to. */
static bool change_in_place(struct assembly *assembly, struct ce_error *err)
{
    const struct ce_context *context = assembly->context;
    const char *staged = in_root(assembly, CE_RECORD_STAGING);
    bool ok = ce_remove_tree(staged, err) &&
              ce_stage_record(&assembly->tree, assembly->toolkit, staged, err) &&
              ce_stage_files(context, &assembly->survey.added, assembly->sharing, staged, err) &&
              flush(assembly, staged, err) && ce_os_check_interrupt(err) &&
              move_all_in(assembly, staged, err);
    ce_remove_tree_quietly(staged);
    return ok;
}

static bool can_swap(const struct assembly *assembly, struct ce_home_session *session)
{
    const struct ce_toolkit *toolkit = assembly->toolkit;
    if (!toolkit->home)
        return false;
    assert(session && ce_equal(toolkit->home, assembly->context->home));
    return ce_type_of(toolkit->root) == CE_ABSENT ||
           ce_home_can_swap(assembly->context, session, toolkit->root);
}

static bool choose_sharing(struct assembly *assembly, struct ce_error *err)
{
    bool shares;
    if (!ce_link_mode_shares(assembly->arena, &shares, err))
        return false;
    assembly->sharing = !assembly->toolkit->home ? CE_COPY_ALL
                        : shares                 ? CE_LINK_ALL
                                                 : CE_LINK_UNUSED;
    return true;
}

bool ce_link_mode_shares(struct ce_arena *arena, bool *shares, struct ce_error *err)
{
    const char *typed = ce_os_variable("CUDAENV_LINK_MODE"),
               *mode = typed ? ce_lower(arena, ce_trim(arena, typed)) : "auto";
    *shares = ce_equal(mode, "hardlink");
    if (*shares || ce_equal(mode, "auto"))
        return true;
    ce_error_set(err, CE_USAGE, "CUDAENV_LINK_MODE is '%s'", typed);
    return ce_hint(err, "it can be 'auto' or 'hardlink'");
}

bool ce_assemble(const struct ce_context *context, struct ce_home_session *session,
                 struct ce_toolkit *toolkit, const struct ce_toolkit *previous,
                 enum ce_edited_files edits, struct ce_error *err)
{
    struct assembly assembly = {.context = context, .toolkit = toolkit};
    assembly.arena = &assembly.tree.arena;
    assembly.survey = (struct ce_survey){
        .root = toolkit->root, .old = &assembly.old, .tree = &assembly.tree, .edits = edits};
    if (previous && !ce_is_adopted(&previous->contents)) {
        /* Where a listing is lost, the old files pass for the user's own and are kept. */
        struct ce_error ignored;
        ce_tree_from_record(previous, &assembly.old, &ignored);
        assembly.survey.root = previous->root;
        assembly.survey.is_foreign = !ce_equal(previous->root, toolkit->root);
    }
    bool ok = choose_sharing(&assembly, err) &&
              ce_tree_from_store(context, toolkit, &assembly.tree, err) &&
              ce_survey_root(assembly.arena, &assembly.survey, err) && make_way(&assembly, err);
    if (ok) {
        toolkit->bytes = 0;
        toolkit->old_layout = false;
        CE_EACH (file, &assembly.tree.files)
            toolkit->bytes += file->listed.size;
        announce_copies(&assembly);
        ok = can_swap(&assembly, session) ? swap_in(&assembly, session, err)
                                          : change_in_place(&assembly, err);
    }
    if (ok && session) {
        struct ce_archives archives = ce_toolkit_archives(assembly.arena, toolkit);
        ce_store_stamp(context, session, &archives, ce_flush_is_certain());
    }
    ce_tree_free(&assembly.old);
    ce_tree_free(&assembly.tree);
    return ok;
}
