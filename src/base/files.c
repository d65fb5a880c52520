#include "cudaenv/base/files.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/core/text.h"

#include <assert.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <strings.h>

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

/* Gives the empty file `copy` the content, the mode and the time of `source`, and closes it. */
static bool copy_into(const struct ce_file *source, struct ce_file *copy, struct ce_error *err)
{
    struct ce_stat stat;
    char block[64 * CE_KIB];
    size_t size = sizeof block;
    if (!ce_os_file_stat(source, &stat, err))
        return false;
    uint64_t at =
        ce_os_clone(source, copy) ? stat.size : ce_os_copy_in_kernel(source, copy, stat.size);
    for (bool whole = at && at == stat.size; !whole && size == sizeof block; at += size)
        if (!ce_os_read(source, at, block, sizeof block, &size, err) ||
            !ce_os_write(copy, at, block, size, err))
            return false;
    return ce_os_file_set_mode_and_time(copy, stat.mode, stat.modified, err) &&
           ce_os_close(copy, err);
}

bool ce_copy_file(const char *from, const char *to, struct ce_error *err)
{
    struct ce_file source, copy = {0};
    bool ok = ce_os_open(from, CE_OPEN_READ, &source, err) &&
              ce_os_open(to, CE_OPEN_NEW, &copy, err) && copy_into(&source, &copy, err);
    ce_os_close_quietly(&source);
    ce_os_close_quietly(&copy);
    return ok;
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

bool ce_flush_before_publishing(const char *path, struct ce_error *err)
{
    return !ce_wants_flush() || ce_os_flush_volume(path, err);
}

/* File systems without hard links answer "not permitted", and so does Linux for a link to a file of
 * another user. Some answer "not found", and where that is true the copy says so too. */
static bool link_was_refused(const struct ce_error *err)
{
    return err->kind == CE_UNSUPPORTED || err->kind == CE_DENIED || err->kind == CE_NOT_FOUND;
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

static bool open_named(struct ce_draft *draft, struct ce_file *file, struct ce_error *err)
{
    draft->is_named = ce_os_open(draft->temporary_path, CE_OPEN_NEW, file, err);
    return draft->is_named;
}

bool ce_draft_open(struct ce_arena *arena, const char *path, struct ce_draft *draft,
                   struct ce_error *err)
{
    *draft = (struct ce_draft){
        .path = path,
        .temporary_path = ce_format(arena, "%s.%" PRIx64 ".tmp", path, (uint64_t)ce_os_ticks())};
    return ce_os_open_unnamed(path, &draft->file) || open_named(draft, &draft->file, err);
}

/* Naming a file is making a hard link, which some file systems refuse. */
static bool copy_to_temporary_path(struct ce_draft *draft, struct ce_error *err)
{
    struct ce_file copy = {0};
    bool ok = open_named(draft, &copy, err) && copy_into(&draft->file, &copy, err);
    ce_os_close_quietly(&copy);
    return ok;
}

bool ce_draft_publish(struct ce_draft *draft, struct ce_error *err)
{
    if (!draft->is_named && ce_os_name_file(&draft->file, draft->path, err))
        return ce_os_close(&draft->file, err);
    if (!draft->is_named)
        draft->is_named = ce_os_name_file(&draft->file, draft->temporary_path, err);
    if ((!draft->is_named && !copy_to_temporary_path(draft, err)) ||
        !ce_os_close(&draft->file, err) || !ce_move(draft->temporary_path, draft->path, err))
        return false;
    draft->is_named = false;
    return true;
}

void ce_draft_close(struct ce_draft *draft)
{
    ce_os_close_quietly(&draft->file);
    if (draft->is_named)
        ce_remove_tree_quietly(draft->temporary_path);
    *draft = (struct ce_draft){0};
}

#define BRIEF_WAIT (3 * CE_SECOND)

/* An optional lock may be left without an open file. */
static bool open_lock_file(const char *path, unsigned flags, struct ce_file *file,
                           struct ce_error *err)
{
    if (ce_make_parents(path, err) && ce_os_open(path, CE_OPEN_UPDATE, file, err))
        return true;
    if (!(flags & CE_LOCK_OPTIONAL) || (err->kind != CE_DENIED && err->kind != CE_NO_SPACE))
        return false;
    struct ce_error ignored;
    ce_os_open(path, CE_OPEN_READ, file, &ignored);
    return true;
}

/* This polls, because a blocked call could not see Ctrl-C. */
static bool wait_for_lock(const struct ce_context *context, unsigned flags, const char *what,
                          struct ce_lock *lock, struct ce_error *err)
{
    int64_t deadline = flags & CE_LOCK_BRIEF_WAIT ? ce_os_ticks() + BRIEF_WAIT : INT64_MAX;
    enum ce_lock_result result = ce_os_try_lock(&lock->file, flags & CE_LOCK_SHARED);
    if (result == CE_LOCK_BUSY && flags & CE_LOCK_NO_WAIT)
        return ce_fail(err, CE_EXISTS, "did not wait for %s", what);
    if (result == CE_LOCK_BUSY)
        ce_log(context, CE_STATUS, "Waiting for %s", what);
    for (; result == CE_LOCK_BUSY; result = ce_os_try_lock(&lock->file, flags & CE_LOCK_SHARED)) {
        if (!ce_os_check_interrupt(err))
            return false;
        if (ce_os_ticks() > deadline)
            return ce_fail(err, CE_EXISTS, "gave up waiting for %s", what);
        ce_os_sleep(CE_SECOND / 50);
    }
    lock->held = result == CE_LOCK_HELD;

    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!lock->held && !atomic_flag_test_and_set(&warned))
        ce_log(context, CE_NOTICE,
               "the file system of %s has no locks; run one cudaenv at a time there",
               lock->file.path);
    return true;
}

/* The previous holder of a temporary lock removes its file. Whoever waited on that file then holds
 * a lock that newcomers cannot see, and must start over. */
static bool was_removed(const struct ce_file *file)
{
    struct ce_stat opened, named;
    struct ce_error ignored;
    return ce_os_file_stat(file, &opened, &ignored) && ce_os_stat(file->path, &named, &ignored) &&
           (named.type == CE_ABSENT || named.inode != opened.inode);
}

bool ce_lock_take(const struct ce_context *context, const char *path, unsigned flags,
                  const char *what, struct ce_lock *lock, struct ce_error *err)
{
    bool temporary = flags & CE_LOCK_TEMPORARY;
    assert(!(temporary && flags & CE_LOCK_SHARED));
    *lock = (struct ce_lock){0};
    do {
        ce_lock_release(lock);
        if (!open_lock_file(path, flags, &lock->file, err))
            return false;
        if (lock->file.path && !wait_for_lock(context, flags, what, lock, err)) {
            ce_lock_release(lock);
            return false;
        }
    } while (temporary && lock->held && was_removed(&lock->file));
    lock->temporary = temporary;
    return true;
}

bool ce_lock_try(const char *path, struct ce_lock *lock)
{
    struct ce_error ignored;
    *lock = (struct ce_lock){0};
    lock->held = ce_os_open(path, CE_OPEN_UPDATE, &lock->file, &ignored) &&
                 ce_os_try_lock(&lock->file, false) == CE_LOCK_HELD;
    if (!lock->held)
        ce_lock_release(lock);
    return lock->held;
}

void ce_lock_release(struct ce_lock *lock)
{
    struct ce_error ignored;
    if (lock->temporary && lock->file.path)
        ce_os_remove_file(lock->file.path, &ignored);
    ce_os_close_quietly(&lock->file);
    *lock = (struct ce_lock){0};
}
