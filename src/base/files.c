#include "cudaenv/base/files.h"

#include "cudaenv/base/path.h"
#include "cudaenv/base/walk.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>
#include <strings.h>

enum ce_file_type ce_type_of(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return ce_os_stat_target(path, &stat, &ignored) ? stat.type : CE_ABSENT;
}

bool ce_absolute_path(struct ce_arena *arena, const char *path, const char **absolute,
                      struct ce_error *err)
{
    const char *current = "";
    path = ce_os_plain_path(arena, path);
    if (!ce_os_is_absolute(path) && !ce_os_current_folder(arena, &current, err))
        return false;
    *absolute = ce_path_clean(arena, ce_path_join(arena, current, path));
    return true;
}

bool ce_typed_path(struct ce_arena *arena, const char *typed, const char **absolute,
                   struct ce_error *err)
{
    const char *path = ce_os_plain_path(arena, typed), *below_home = ce_path_inside(path, "~"),
               *user = below_home ? ce_os_user_folder(arena) : NULL;
    if (user)
        return ce_absolute_path(arena, ce_path_join(arena, user, below_home), absolute, err);
    const char *first = ce_copy_bytes(arena, path, strcspn(path, "/"));
    if (!*first || !strchr("~$%", *first) || ce_type_of(first) != CE_ABSENT)
        return ce_absolute_path(arena, path, absolute, err);
    ce_error_set(err, CE_USAGE, "no shell has expanded the %s in %s", first, typed);
    return ce_hint(err, "give the whole path, or start it with ./ if that is the folder's name");
}

const char *ce_resolve_path(struct ce_arena *arena, const char *path)
{
    const char *real, *parent = ce_path_parent(arena, path);
    struct ce_error ignored;
    if (ce_os_real_path(arena, path, &real, &ignored))
        return real;
    return ce_equal(parent, path)
               ? path
               : ce_path_join(arena, ce_resolve_path(arena, parent), ce_path_name(path));
}

bool ce_find_upwards(struct ce_arena *arena, const char *name, const char **path,
                     struct ce_error *err)
{
    const char *folder, *child = "";
    *path = NULL;
    if (!ce_os_current_folder(arena, &folder, err))
        return err->kind == CE_NOT_FOUND;
    for (; !*path && !ce_equal(folder, child); folder = ce_path_parent(arena, child = folder))
        if (ce_type_of(ce_path_join(arena, folder, name)) != CE_ABSENT)
            *path = ce_path_join(arena, folder, name);
    return true;
}

bool ce_read_range(const char *path, uint64_t offset, uint64_t size, struct ce_buf *bytes,
                   struct ce_error *err)
{
    struct ce_file file;
    struct ce_stat stat;
    bool ok = ce_os_open(path, CE_OPEN_READ, &file, err) && ce_os_file_stat(&file, &stat, err) &&
              (stat.type == CE_REGULAR || ce_fail(err, CE_FAILED, "%s is not a file", path));
    if (ok && offset < stat.size) {
        size_t before = bytes->size, wanted = CE_MIN(size, stat.size - offset), got;
        ok = ce_os_read(&file, offset, ce_buf_extend(bytes, wanted), wanted, &got, err);
        ce_buf_truncate(bytes, before + got);
    }
    ce_os_close_quietly(&file);
    return ok;
}

bool ce_read_file(const char *path, uint64_t limit, struct ce_buf *bytes, struct ce_error *err)
{
    size_t before = bytes->size;
    return ce_read_range(path, 0, limit + 1, bytes, err) &&
           (bytes->size - before <= limit ||
            ce_fail(err, CE_FAILED, "%s is larger than the limit of %" PRIu64 " bytes", path,
                    limit));
}

bool ce_read_text(struct ce_arena *arena, const char *path, uint64_t limit, const char **text,
                  struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(path, limit, &bytes, err);
    *text = ce_buf_finish(&bytes, arena);
    return ok;
}

static bool write_file(const char *path, enum ce_open_mode mode, const void *bytes, size_t size,
                       bool flush, struct ce_error *err)
{
    struct ce_file file;
    bool ok = ce_os_open(path, mode, &file, err) && ce_os_write(&file, 0, bytes, size, err) &&
              (!flush || ce_os_file_flush(&file, err)) && ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    return ok;
}

bool ce_write_new_file(const char *path, const void *bytes, size_t size, struct ce_error *err)
{
    return write_file(path, CE_OPEN_NEW, bytes, size, false, err);
}

bool ce_write_private_file(const char *path, const void *bytes, size_t size, struct ce_error *err)
{
    struct ce_error ignored;
    bool ok = write_file(path, CE_OPEN_NEW_PRIVATE, bytes, size, true, err);
    if (!ok && err->kind != CE_EXISTS)
        ce_os_remove_file(path, &ignored);
    return ok;
}

bool ce_wants_flush(void)
{
    static const char *const denials[] = {"false", "0", "no", "off"};
    const char *value = ce_os_variable("CI");
    for (size_t i = 0; value && i < CE_COUNT(denials); i++)
        if (strcasecmp(value, denials[i]) == 0)
            return true;
    return !value;
}

bool ce_replace_file(const char *path, const void *bytes, size_t size, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *draft = ce_format(&arena, "%s.%" PRIx64 ".tmp", path, (uint64_t)ce_os_ticks());
    struct ce_stat old;
    struct ce_error ignored;
    bool ok = write_file(draft, CE_OPEN_NEW, bytes, size, ce_wants_flush(), err);
    if (ok && ce_os_stat(path, &old, &ignored) && old.type == CE_REGULAR && old.mode & 0200)
        ce_os_set_mode(draft, old.mode, &ignored);
    ok = ok && ce_os_rename(draft, path, err);
    if (!ok && err->kind != CE_EXISTS)
        ce_remove_tree_quietly(draft);
    if (!ok && err->kind == CE_UNSUPPORTED)
        ok = ce_os_output(path, false, bytes, size, err);
    ce_arena_free(&arena);
    return ok;
}

bool ce_copy_file(const char *from, const char *to, struct ce_error *err)
{
    struct ce_file source, copy = {0};
    struct ce_stat stat;
    bool ok = ce_os_open(from, CE_OPEN_READ, &source, err) &&
              ce_os_file_stat(&source, &stat, err) && ce_os_open(to, CE_OPEN_NEW, &copy, err);
    char block[64 * CE_KIB];
    size_t size = sizeof block;
    uint64_t at = 0;
    if (ok)
        at = ce_os_clone(&source, &copy) ? stat.size
                                         : ce_os_copy_in_kernel(&source, &copy, stat.size);
    for (bool whole = at && at == stat.size; ok && !whole && size == sizeof block; at += size)
        ok = ce_os_read(&source, at, block, sizeof block, &size, err) &&
             ce_os_write(&copy, at, block, size, err);
    ok = ok && ce_os_file_set_mode_and_time(&copy, stat.mode, stat.modified, err) &&
         ce_os_close(&copy, err);
    ce_os_close_quietly(&source);
    ce_os_close_quietly(&copy);
    return ok;
}

bool ce_list_folder(struct ce_arena *arena, const char *path, struct ce_strings *names,
                    struct ce_error *err)
{
    *names = (struct ce_strings){0};
    if (!ce_os_list(arena, path, names, err))
        return err->kind == CE_NOT_FOUND;
    ce_strings_sort(names);
    return true;
}

bool ce_make_folders(const char *path, struct ce_error *err)
{
    if (!*path || ce_os_make_folder(path, err))
        return true;
    if (err->kind == CE_NOT_FOUND && ce_make_parents(path, err) && ce_os_make_folder(path, err))
        return true;
    return ce_type_of(path) == CE_FOLDER;
}

bool ce_make_parents(const char *path, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *parent = ce_path_parent(&arena, ce_os_plain_path(&arena, path));
    /* A drive that is absent is its own parent. */
    bool ok = ce_equal(parent, path) ? ce_fail(err, CE_NOT_FOUND, "there is no %s", path)
                                     : ce_make_folders(parent, err);
    ce_arena_free(&arena);
    return ok;
}

/* Folders are noted on the way down, and removed in the opposite order once they are empty. */
struct removal {
    struct ce_arena arena;
    struct ce_strings folders;
};

static bool remove_name(void *user, const char *path, const char *relative,
                        const struct ce_stat *stat, struct ce_error *err)
{
    (void)relative;
    struct removal *removal = user;
    if (stat->type != CE_FOLDER)
        return stat->type == CE_ABSENT || ce_os_remove_file(path, err);
    CE_PUSH(&removal->arena, &removal->folders, ce_copy(&removal->arena, path));
    return (stat->mode & 0700) == 0700 || ce_os_set_mode(path, stat->mode | 0700, err);
}

bool ce_remove_tree(const char *path, struct ce_error *err)
{
    struct removal removal = {0};
    struct ce_stat stat;
    bool ok = ce_os_stat(path, &stat, err) && remove_name(&removal, path, "", &stat, err) &&
              (stat.type != CE_FOLDER || ce_walk(path, remove_name, &removal, err));
    for (size_t i = removal.folders.count; ok && i--;)
        ok = ce_os_remove_folder(removal.folders.items[i], err);
    ce_arena_free(&removal.arena);
    return ok;
}

void ce_remove_tree_quietly(const char *path)
{
    struct ce_error ignored;
    if (path)
        ce_remove_tree(path, &ignored);
}

struct whole_walk {
    struct ce_arena arena;
    const char *root;
    ce_visitor *visit;
    void *user;
};

static bool visit_and_enter(void *user, struct ce_visit *visit, struct ce_error *err)
{
    struct whole_walk *walk = user;
    if (visit->stat.type == CE_FOLDER)
        visit->enter.path = ce_copy(&walk->arena, visit->path);
    return walk->visit(walk->user, visit->path, ce_path_inside(visit->path, walk->root),
                       &visit->stat, err);
}

bool ce_walk(const char *root, ce_visitor *visit, void *user, struct ce_error *err)
{
    struct whole_walk walk = {.root = root, .visit = visit, .user = user};
    bool ok =
        ce_walk_folders(&(struct ce_walk_folder){.path = root}, 1, 1, visit_and_enter, &walk, err);
    ce_arena_free(&walk.arena);
    return ok;
}

bool ce_flush_before_publishing(const char *path, struct ce_error *err)
{
    return !ce_wants_flush() || ce_os_flush_volume(path, err);
}
