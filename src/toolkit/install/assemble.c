#include "assemble.h"

#include "cudaenv/core/text.h"
#include "toolkit/home/changes.h"
#include "toolkit/home/toolkit.h"

#include <assert.h>
#include <stdatomic.h>

/* Writing a tree's files into a staging folder. */

/* People edit a toolkit's files in place, so by default no two trees share an inode. */
enum sharing {
    COPY_ALL,
    LINK_UNUSED, /* A file is hard-linked only if no other tree has it. */
    LINK_ALL,
};

#define BATCH_SIZE 64

struct stage {
    const struct ce_context *context;
    struct ce_arena arena;
    const char *folder;
    const struct ce_tree_files *files;
    enum sharing sharing;
    atomic_bool counts_links; /* The file system has shown that it does. */
};

static uint32_t mode_of(const struct ce_listed *listed)
{
    return listed->executable ? 0755 : 0644;
}

/* Some file systems give a count of 1 for every file, so the first link has to raise it. */
static bool link_if_unused(struct stage *stage, const char *from, const char *to,
                           struct ce_stat *made)
{
    struct ce_error ignored;
    if (!ce_os_stat(from, made, &ignored) || made->links > 1 ||
        !ce_os_hard_link(from, to, &ignored))
        return false;
    if (stage->counts_links || (ce_os_stat(to, made, &ignored) && made->links == 2)) {
        stage->counts_links = true;
        return true;
    }
    ce_remove_tree_quietly(to);
    return false;
}

static bool duplicate(const char *from, const char *to, bool links, struct ce_stat *made,
                      struct ce_error *err)
{
    return (links ? ce_link_or_copy(from, to, err)
                  : ce_os_check_interrupt(err) && ce_copy_file(from, to, err)) &&
           ce_os_stat(to, made, err);
}

/* The store was checked before the downloads, and another tree may have been edited since. cudaenv
 * 0.1.0 stored files read-only, which made every copy of one read-only too. */
static bool take_stored(struct stage *stage, const struct ce_tree_file *file, const char *path,
                        struct ce_error *err)
{
    const struct ce_listed *listed = &file->listed;
    enum sharing sharing =
        ce_path_inside(file->stored, stage->context->home) ? stage->sharing : COPY_ALL;
    struct ce_stat made;
    if (!(sharing == LINK_UNUSED && link_if_unused(stage, file->stored, path, &made)) &&
        !duplicate(file->stored, path, sharing == LINK_ALL, &made, err))
        return false;
    if ((made.size != listed->size || made.modified / CE_SECOND != listed->modified) &&
        ce_listed_problem(listed, stage->folder, CE_CHECK_CONTENT))
        return ce_fail(err, CE_FAILED, "%s changed during the install", file->stored) ||
               ce_hint(err, "run the command again");
    /* A chmod in the tree that had the link has reached the store. Where the file system has no
     * modes of its own, it refuses to change them. */
    bool is_odd = sharing != LINK_ALL && (made.mode ^ mode_of(listed)) & ce_os_traits.kept_modes;
    return (!is_odd && made.mode & 0200) || ce_os_set_mode(path, mode_of(listed), err) ||
           made.mode & 0200;
}

static bool write_text(const char *path, const struct ce_tree_file *file, struct ce_error *err)
{
    return ce_write_new_file(path, file->text, file->listed.size, err) &&
           ce_os_set_mode(path, mode_of(&file->listed), err) &&
           ce_os_set_time(path, file->listed.modified * CE_SECOND, err);
}

static bool create(struct stage *stage, const struct ce_tree_file *file, struct ce_error *err)
{
    const char *path = ce_path_join(&stage->arena, stage->folder, file->listed.path);
    if (file->listed.target)
        return ce_os_symlink(file->listed.target, path, false, err);
    assert(file->stored || file->text);
    if (!file->stored)
        return write_text(path, file, err);
    return take_stored(stage, file, path, err);
}

/* Each thread takes neighbouring files, since two threads in one folder wait for each other. */
static bool create_batch(void *user, size_t batch, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct stage *stage = user;
    size_t end = CE_MIN((batch + 1) * BATCH_SIZE, stage->files->count);
    for (size_t i = batch * BATCH_SIZE; i < end; i++)
        if (!create(stage, &stage->files->items[i], err))
            return false;
    return true;
}

/* Creates these files below `staged`. One from a shared home is always copied, so that it neither
 * changes nor vanishes with its original. A copy is a reflink where the file system has them. */
static bool stage_files(const struct ce_context *context, const struct ce_tree_files *files,
                        enum sharing sharing, const char *staged, struct ce_error *err)
{
    struct stage stage = {.context = context, .folder = staged, .files = files, .sharing = sharing};
    struct ce_map made = {0};
    bool ok = true;
    CE_EACH (file, files) {
        const char *parent = ce_path_parent(&stage.arena, file->listed.path);
        if (ok && !ce_map_add(&made, parent, parent))
            ok = ce_make_folders(ce_path_join(&stage.arena, staged, parent), err);
    }
    ok = ok && ce_parallel(context->jobs, files->count / BATCH_SIZE + 1, create_batch, &stage, err);
    ce_map_free(&made);
    ce_arena_free(&stage.arena);
    return ok;
}

/* Creates the record folder below `staged`, with the tree's listings and the toolkit's record. */
static bool stage_record(const struct ce_tree *tree, const struct ce_toolkit *toolkit,
                         const char *staged, struct ce_error *err)
{
    struct ce_arena arena = {0};
    bool ok = ce_make_folders(ce_path_join(&arena, staged, CE_RECORD_FOLDER), err);
    CE_EACH (listing, &tree->listings)
        ok = ok &&
             ce_listing_write(&listing->files, ce_path_join(&arena, staged, listing->path), err);
    ok = ok && ce_record_write(&arena, toolkit, staged, err);
    ce_arena_free(&arena);
    return ok;
}

/* An earlier cudaenv, or CUDAENV_LINK_MODE, may have linked the file into other trees too. */
static bool is_in_other_trees(const struct ce_stat *stat, const struct ce_tree_file *file)
{
    struct ce_stat stored;
    struct ce_error ignored;
    if (!file || !file->stored || stat->links < 2)
        return false;
    return stat->links > 2 || !ce_os_stat(file->stored, &stored, &ignored) ||
           stored.inode != stat->inode;
}

static bool carry_over(struct ce_arena *arena, const char *from, const char *to,
                       const struct ce_tree_file *file, enum sharing sharing, struct ce_error *err)
{
    struct ce_stat stat;
    const char *target;
    if (!ce_os_stat(from, &stat, err))
        return false;
    if (stat.type == CE_FOLDER)
        return ce_make_folders(to, err);
    if (stat.type == CE_SYMLINK)
        return ce_os_read_link(arena, from, &target, err) &&
               ce_os_symlink(target, to, ce_type_of(from) == CE_FOLDER, err);
    bool links = sharing == LINK_UNUSED ? !is_in_other_trees(&stat, file) : sharing == LINK_ALL;
    return duplicate(from, to, links, &stat, err) &&
           (!file || stat.mode & 0200 || ce_os_set_mode(to, mode_of(&file->listed), err));
}

/* Gives `staged` these files, links and folders of `root` as they are, for a new `tree` that will
 * take its place. */
static bool stage_kept(const char *root, const struct ce_strings *paths, const struct ce_tree *tree,
                       enum sharing sharing, const char *staged, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *made = "";
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        const char *path = paths->items[i], *to = ce_path_join(&arena, staged, path),
                   *parent = ce_path_parent(&arena, to);
        ok = (ce_equal(parent, made) || ce_make_folders(parent, err)) &&
             carry_over(&arena, ce_path_join(&arena, root, path), to, ce_tree_find(tree, path),
                        sharing, err);
        made = parent;
    }
    ce_arena_free(&arena);
    return ok;
}

struct assembly {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    struct ce_tree tree;
    struct ce_tree old;
    struct ce_survey survey;
    enum sharing sharing;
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
    return stage_record(&assembly->tree, assembly->toolkit, staged, err) &&
           stage_kept(survey->root, &survey->kept, &assembly->tree,
                      survey->is_foreign ? COPY_ALL : assembly->sharing, staged, err) &&
           stage_files(context, &survey->added, assembly->sharing, staged, err) &&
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
              stage_record(&assembly->tree, assembly->toolkit, staged, err) &&
              stage_files(context, &assembly->survey.added, assembly->sharing, staged, err) &&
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
    assembly->sharing = !assembly->toolkit->home ? COPY_ALL : shares ? LINK_ALL : LINK_UNUSED;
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
