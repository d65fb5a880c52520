#include "cudaenv/base/move.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/sha256.h"
#include "cudaenv/core/text.h"

/* File systems without hard links answer "not permitted", and so does Linux for a link to a file of
 * another user. */
static bool link_was_refused(const struct ce_error *err)
{
    return err->kind == CE_UNSUPPORTED || err->kind == CE_DENIED;
}

static bool rename_was_refused(const struct ce_error *err)
{
    return err->kind == CE_UNSUPPORTED;
}

bool ce_link_or_copy(const char *from, const char *to, struct ce_error *err)
{
    return ce_os_hard_link(from, to, err) || (link_was_refused(err) && ce_copy_file(from, to, err));
}

struct copied_folder {
    const char *path;
    struct ce_stat stat;
};

struct tree_copy {
    struct ce_arena arena;
    const char *to;
    CE_VECTOR(struct copied_folder);
};

static bool copy_name(void *user, const char *path, const char *relative,
                      const struct ce_stat *stat, struct ce_error *err)
{
    struct tree_copy *copy = user;
    const char *to = ce_path_join(&copy->arena, copy->to, relative), *target;
    switch (stat->type) {
    case CE_FOLDER:
        CE_PUSH(&copy->arena, copy, (struct copied_folder){to, *stat});
        return ce_os_make_folder(to, err);
    case CE_SYMLINK:
        return ce_os_read_link(&copy->arena, path, &target, err) &&
               ce_os_symlink(target, to, ce_type_of(path) == CE_FOLDER, err) &&
               ce_os_set_time(to, stat->modified, err);
    case CE_SPECIAL:
        return ce_fail(err, CE_FAILED, "cannot copy %s: it is a socket, a pipe or a device", path);
    default:
        return ce_copy_file(path, to, err);
    }
}

bool ce_copy_tree(const char *from, const char *to, struct ce_error *err)
{
    struct tree_copy copy = {.to = to};
    struct ce_stat stat;
    bool ok = ce_os_stat(from, &stat, err) && copy_name(&copy, from, "", &stat, err) &&
              (stat.type != CE_FOLDER || ce_walk(from, copy_name, &copy, err));
    /* Folders get their modes and times last, since filling one needs the first and changes the
     * second. */
    for (size_t i = copy.count; ok && i--;)
        ok = ce_os_set_mode(copy.items[i].path, copy.items[i].stat.mode, err) &&
             ce_os_set_time(copy.items[i].path, copy.items[i].stat.modified, err);
    /* What was at `to` before is not ours to remove. */
    if (!ok && err->kind != CE_EXISTS)
        ce_remove_tree_quietly(to);
    ce_arena_free(&copy.arena);
    return ok;
}

typedef bool placer(const char *from, const char *to, struct ce_error *err);

static bool move_by(placer *place, const char *from, const char *to, struct ce_error *err)
{
    if (place(from, to, err))
        return true;
    if (!rename_was_refused(err))
        return false;
    struct ce_arena arena = {0};
    const char *name = ce_format(&arena, ".cudaenv-%.16s.tmp", ce_random_name().text);
    const char *copy = ce_path_join(&arena, ce_path_parent(&arena, to), name);
    bool placed = ce_copy_tree(from, copy, err) && ce_flush_before_publishing(copy, err) &&
                  place(copy, to, err);
    if (!placed)
        ce_remove_tree_quietly(copy);
    ce_arena_free(&arena);
    return placed && ce_remove_tree(from, err);
}

bool ce_move(const char *from, const char *to, struct ce_error *err)
{
    return move_by(ce_os_rename, from, to, err);
}

/* A hard link is the one way to take a name only if it is free that NFS has too. */
static bool rename_if_absent(const char *from, const char *to, struct ce_error *err)
{
    if (ce_os_hard_link(from, to, err)) {
        ce_remove_tree_quietly(from);
        return true;
    }
    if (!link_was_refused(err))
        return false;
    if (ce_type_of(to) != CE_ABSENT)
        return ce_fail(err, CE_EXISTS, "%s exists already", to);
    return ce_os_rename(from, to, err);
}

bool ce_move_if_absent(const char *from, const char *to, struct ce_error *err)
{
    return move_by(rename_if_absent, from, to, err);
}

bool ce_retire(const char *path, const char *marker, const char *trash, struct ce_error *err)
{
    if (ce_os_rename(path, trash, err))
        return true;
    if (!rename_was_refused(err) && err->kind != CE_NO_SPACE)
        return err->kind == CE_NOT_FOUND;
    struct ce_arena arena = {0};
    bool ok = (!marker || ce_type_of(path) != CE_FOLDER ||
               ce_remove_tree(ce_path_join(&arena, path, marker), err)) &&
              ce_remove_tree(path, err);
    ce_arena_free(&arena);
    return ok;
}
