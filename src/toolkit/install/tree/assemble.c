#include "assemble.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/move.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "stage.h"
#include "toolkit/store/record.h"

#include <assert.h>

struct assembly {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    struct ce_tree tree;
    struct ce_tree old; /* It is empty for a new toolkit, and when a listing is lost. */
    const char *old_root;
    /* The tree's files in two groups. The kept ones are at the root already. */
    struct ce_tree_files kept;
    struct ce_tree_files added;
};

static const char *in_root(const struct assembly *assembly, const char *path)
{
    return ce_path_join(assembly->arena, assembly->toolkit->root, path);
}

static bool same_content(const struct ce_listed *a, const struct ce_listed *b)
{
    if (a->target || b->target)
        return a->target && b->target && ce_equal(a->target, b->target);
    return a->executable == b->executable && ce_digest_equal(&a->sha256, &b->sha256);
}

enum state {
    TO_BE_WRITTEN,
    UP_TO_DATE,
    EDITED,
};

static enum state state_at_root(const struct assembly *assembly, const struct ce_listed *listed,
                                enum ce_edited_files edits)
{
    const struct ce_tree_file *old = ce_tree_find(&assembly->old, listed->path);
    const char *root = assembly->toolkit->root;
    if (!old || !same_content(&old->listed, listed) || !ce_equal(assembly->old_root, root))
        return TO_BE_WRITTEN;
    if (edits == CE_UNDO_EDITS)
        return ce_listed_problem(listed, root, CE_CHECK_CONTENT) ? TO_BE_WRITTEN : UP_TO_DATE;
    if (!ce_listed_problem(listed, root, CE_CHECK_METADATA))
        return UP_TO_DATE;
    struct ce_stat stat;
    struct ce_error ignored;
    bool is_file =
        ce_os_stat(in_root(assembly, listed->path), &stat, &ignored) && stat.type == CE_REGULAR;
    return is_file && !listed->target ? EDITED : TO_BE_WRITTEN;
}

/* People patch a toolkit's headers, as for a newer C library, and a change to other components must
 * not undo that. A file that was copied from a shared home is not copied from there again. */
static void sort_files(struct assembly *assembly, enum ce_edited_files edits)
{
    CE_EACH (each, &assembly->tree.files) {
        struct ce_tree_file file = *each;
        enum state state = state_at_root(assembly, &file.listed, edits);
        if (state == TO_BE_WRITTEN) {
            CE_PUSH(assembly->arena, &assembly->added, file);
            continue;
        }
        bool is_foreign = file.stored && !ce_path_inside(file.stored, assembly->context->home);
        if (state == EDITED || is_foreign)
            file.stored = in_root(assembly, file.listed.path);
        if (state == EDITED)
            ce_log(assembly->context, CE_NOTICE,
                   "keeping the changes to %s; 'cudaenv verify --repair' would undo them",
                   file.stored);
        CE_PUSH(assembly->arena, &assembly->kept, file);
    }
}

/* The copy can take a while, and counts against the user's quota. */
static void announce_copies(const struct assembly *assembly)
{
    uint64_t bytes = 0;
    CE_EACH (file, &assembly->added)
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
    const char *staged = ce_home_stage(context, session);
    return ce_stage_record(&assembly->tree, assembly->toolkit, staged, err) &&
           ce_stage_files(context, &assembly->kept, false, staged, err) &&
           ce_stage_files(context, &assembly->added, false, staged, err) &&
           ce_stage_users_files(context, assembly->old_root, &assembly->old, &assembly->tree,
                                staged, err) &&
           ce_flush_before_publishing(staged, err) && ce_os_check_interrupt(err) &&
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
    CE_EACH (file, &assembly->old.files)
        if (!ce_tree_find(&assembly->tree, file->listed.path) &&
            !remove_old_file(assembly, file->listed.path, err))
            return false;
    CE_EACH (file, &assembly->added)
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
              ce_stage_files(context, &assembly->added, !assembly->toolkit->home, staged, err) &&
              ce_flush_before_publishing(staged, err) && ce_os_check_interrupt(err) &&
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

bool ce_assemble(const struct ce_context *context, struct ce_home_session *session,
                 struct ce_toolkit *toolkit, const struct ce_toolkit *previous,
                 enum ce_edited_files edits, struct ce_error *err)
{
    struct assembly assembly = {.context = context, .toolkit = toolkit, .old_root = toolkit->root};
    assembly.arena = &assembly.tree.arena;
    if (previous && !ce_is_adopted(&previous->contents)) {
        /* Where a listing is lost, the old files pass for the user's own and are kept. */
        struct ce_error ignored;
        ce_tree_from_record(previous, &assembly.old, &ignored);
        assembly.old_root = previous->root;
    }
    bool ok = ce_tree_from_store(context, toolkit, &assembly.tree, err);
    if (ok) {
        toolkit->bytes = 0;
        toolkit->old_layout = false;
        CE_EACH (file, &assembly.tree.files)
            toolkit->bytes += file->listed.size;
        sort_files(&assembly, edits);
        announce_copies(&assembly);
        ok = can_swap(&assembly, session) ? swap_in(&assembly, session, err)
                                          : change_in_place(&assembly, err);
    }
    ce_tree_free(&assembly.old);
    ce_tree_free(&assembly.tree);
    return ok;
}
