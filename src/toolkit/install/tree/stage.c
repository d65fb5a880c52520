#include "stage.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/move.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "toolkit/store/record.h"

#include <assert.h>

#define BATCH_SIZE 64

struct stage {
    const struct ce_context *context;
    struct ce_arena arena;
    const char *folder;
    const struct ce_tree_files *files;
    bool copies;
};

static uint32_t mode_of(const struct ce_listed *listed)
{
    return listed->executable ? 0755 : 0644;
}

static bool duplicate(const struct ce_context *context, const char *from, const char *to, bool copy,
                      struct ce_error *err)
{
    if (copy || !ce_path_inside(from, context->home))
        return ce_os_check_interrupt(err) && ce_copy_file(from, to, err);
    return ce_link_or_copy(from, to, err);
}

/* cudaenv 0.1.0 stored files read-only, which made every copy of one read-only too. */
static bool make_writable(const char *path, const struct ce_listed *listed, struct ce_error *err)
{
    struct ce_stat stat;
    return ce_os_stat(path, &stat, err) &&
           (stat.mode & 0200 || ce_os_set_mode(path, mode_of(listed), err));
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
    return duplicate(stage->context, file->stored, path, stage->copies, err) &&
           make_writable(path, &file->listed, err);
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
                    bool copies, const char *staged, struct ce_error *err)
{
    struct stage stage = {.context = context, .folder = staged, .files = files, .copies = copies};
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

struct users_files {
    struct stage stage;
    const struct ce_tree *old;
    const struct ce_tree *tree;
};

static bool carry_over(void *user, const char *path, const char *relative,
                       const struct ce_stat *stat, struct ce_error *err)
{
    struct users_files *files = user;
    struct stage *stage = &files->stage;
    if (stat->type == CE_FOLDER || stat->type == CE_SPECIAL ||
        ce_path_inside(relative, CE_RECORD_FOLDER) || ce_tree_find(files->old, relative) ||
        ce_tree_find(files->tree, relative))
        return true;
    const char *staged = ce_path_join(&stage->arena, stage->folder, relative), *target;
    ce_log(stage->context, CE_DETAIL, "Keeping %s, which is not from cudaenv", path);
    if (!ce_make_parents(staged, err))
        return false;
    bool ok = stat->type == CE_SYMLINK
                  ? ce_os_read_link(&stage->arena, path, &target, err) &&
                        ce_os_symlink(target, staged, ce_type_of(path) == CE_FOLDER, err)
                  : duplicate(stage->context, path, staged, false, err);
    return ok || err->kind == CE_EXISTS;
}

bool ce_stage_users_files(const struct ce_context *context, const char *root,
                          const struct ce_tree *old, const struct ce_tree *tree, const char *staged,
                          struct ce_error *err)
{
    struct users_files files = {{.context = context, .folder = staged}, old, tree};
    bool ok = ce_walk(root, carry_over, &files, err);
    ce_arena_free(&files.stage.arena);
    return ok;
}
