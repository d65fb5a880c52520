#include "stage.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "toolkit/store/record.h"

#include <assert.h>
#include <stdatomic.h>

#define BATCH_SIZE 64

struct stage {
    const struct ce_context *context;
    struct ce_arena arena;
    const char *folder;
    const struct ce_tree_files *files;
    enum ce_sharing sharing;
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
    enum ce_sharing sharing =
        ce_path_inside(file->stored, stage->context->home) ? stage->sharing : CE_COPY_ALL;
    struct ce_stat made;
    if (!(sharing == CE_LINK_UNUSED && link_if_unused(stage, file->stored, path, &made)) &&
        !duplicate(file->stored, path, sharing == CE_LINK_ALL, &made, err))
        return false;
    if ((made.size != listed->size || made.modified / CE_SECOND != listed->modified) &&
        ce_listed_problem(listed, stage->folder, CE_CHECK_CONTENT))
        return ce_fail(err, CE_FAILED, "%s changed during the install", file->stored) ||
               ce_hint(err, "run the command again");
    /* A chmod in the tree that had the link has reached the store. Where the file system has no
     * modes of its own, it refuses to change them. */
    bool is_odd = sharing != CE_LINK_ALL && (made.mode ^ mode_of(listed)) & ce_os_traits.kept_modes;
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

bool ce_stage_files(const struct ce_context *context, const struct ce_tree_files *files,
                    enum ce_sharing sharing, const char *staged, struct ce_error *err)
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

bool ce_stage_record(const struct ce_tree *tree, const struct ce_toolkit *toolkit,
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
                       const struct ce_tree_file *file, enum ce_sharing sharing,
                       struct ce_error *err)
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
    bool links =
        sharing == CE_LINK_UNUSED ? !is_in_other_trees(&stat, file) : sharing == CE_LINK_ALL;
    return duplicate(from, to, links, &stat, err) &&
           (!file || stat.mode & 0200 || ce_os_set_mode(to, mode_of(&file->listed), err));
}

bool ce_stage_kept(const char *root, const struct ce_strings *paths, const struct ce_tree *tree,
                   enum ce_sharing sharing, const char *staged, struct ce_error *err)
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
