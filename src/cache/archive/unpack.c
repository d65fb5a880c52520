#include "unpack.h"

#include "cache/format/tree.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/nofollow.h"
#include "reader.h"

/* A block of zeroes of at least this size becomes a hole. */
#define SMALLEST_HOLE (16 * CE_KIB)

struct folder {
    const char *path;
    uint32_t mode;
    int64_t modified;
};

struct unpacker {
    struct ce_arena *arena;
    struct ce_archive_reader *reader;
    const char *top;
    struct {
        CE_VECTOR(struct folder);
    } folders; /* Their modes and times are set last. */
};

/* Gives the path of a member in the folder. Windows would take a backslash or a colon for more than
 * a name. */
static bool locate(const struct unpacker *unpacker, const char *name, const char **path,
                   struct ce_error *err)
{
    if (!name)
        return ce_fail(err, CE_FAILED, "a member has a name that cannot be read");
    struct ce_strings names = ce_words(unpacker->arena, name, "/");
    if (name[0] == '/' || ce_strings_has(&names, "..") ||
        (ce_os_traits.windows_names && strpbrk(name, "\\:")))
        return ce_fail(err, CE_FAILED, "the member %.200s points outside the archive", name);
    if (strlen(name) > CE_PATH_LIMIT || names.count >= CE_DEPTH_LIMIT)
        return ce_fail(err, CE_FAILED,
                       "the member %.200s is past the limits of %d bytes and %d levels", name,
                       CE_PATH_LIMIT, CE_DEPTH_LIMIT);
    *path = ce_path_join(unpacker->arena, unpacker->top, ce_path_clean(unpacker->arena, name));
    return true;
}

/* Each level is looked at by itself, so that no link of the archive passes for a folder. */
static bool make_folders(const struct unpacker *unpacker, const char *path, struct ce_error *err)
{
    struct ce_arena scratch = {0};
    struct ce_strings names = ce_words(&scratch, ce_path_inside(path, unpacker->top), "/");
    const char *folder = unpacker->top;
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        struct ce_stat stat;
        folder = ce_path_join(&scratch, folder, names.items[i]);
        ok = ce_os_stat(folder, &stat, err);
        if (ok && stat.type == CE_ABSENT)
            ok = ce_os_nofollow_make_folder(folder, 0777, err);
        else if (ok && stat.type != CE_FOLDER)
            ok = ce_fail(err, CE_FAILED, "the member %.200s is needed as a folder, and is none",
                         ce_path_inside(folder, unpacker->top));
    }
    ce_arena_free(&scratch);
    return ok;
}

static bool is_hole(const char *bytes, size_t size)
{
    return size >= SMALLEST_HOLE && !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static bool write_file(const struct unpacker *unpacker, const char *path, uint64_t declared_size,
                       uint32_t mode, int64_t modified, struct ce_error *err)
{
    struct ce_file file;
    if (declared_size > CE_FILE_SIZE_LIMIT)
        return ce_fail(err, CE_FAILED, "a member is past the limit of 1 TiB");
    bool ok = ce_os_nofollow_open(path, CE_OPEN_NEW, &file, err);
    for (const void *bytes = ""; ok && bytes;) {
        size_t size;
        uint64_t offset;
        ok = ce_archive_reader_block(unpacker->reader, &bytes, &size, &offset, err);
        if (ok && bytes && (offset > declared_size || size > declared_size - offset))
            ok = ce_fail(err, CE_INTEGRITY, "it is damaged: a member is longer than it says");
        if (ok && bytes && !is_hole(bytes, size))
            ok = ce_os_write(&file, offset, bytes, size, err);
    }
    ok = ok && ce_os_resize(&file, declared_size, err) &&
         ce_os_file_set_mode_and_time(&file, mode, modified, err) && ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    return ok;
}

static int64_t time_of(struct archive_entry *member)
{
    const int64_t most = INT64_MAX / CE_SECOND - 1;
    int64_t seconds = CE_MAX(CE_MIN(ce_libarchive.entry_mtime(member), most), -most);
    return seconds * CE_SECOND + ce_libarchive.entry_mtime_nsec(member) % CE_SECOND;
}

static bool create(struct unpacker *unpacker, struct archive_entry *member, const char *path,
                   struct ce_error *err)
{
    bool unicode = ce_os_traits.windows_names;
    const char *original =
        (unicode ? ce_libarchive.entry_hardlink_utf8 : ce_libarchive.entry_hardlink)(member);
    const char *target =
        (unicode ? ce_libarchive.entry_symlink_utf8 : ce_libarchive.entry_symlink)(member);
    unsigned type = ce_libarchive.entry_filetype(member);
    uint32_t mode = ce_libarchive.entry_perm(member);
    if (original)
        return locate(unpacker, original, &original, err) &&
               ce_os_nofollow_hard_link(original, path, err);
    if (type == AE_IFDIR) {
        CE_PUSH(unpacker->arena, &unpacker->folders, (struct folder){path, mode, time_of(member)});
        return make_folders(unpacker, path, err);
    }
    if (type == AE_IFLNK && target)
        return ce_os_nofollow_symlink(target, path, false, err) &&
               ce_os_nofollow_set_time(path, time_of(member), err);
    if (type == AE_IFREG)
        return write_file(unpacker, path, (uint64_t)ce_libarchive.entry_size(member), mode & 01777,
                          time_of(member), err);
    return ce_fail(err, CE_FAILED, "the member %.200s is a socket, a pipe or a device",
                   ce_path_inside(path, unpacker->top));
}

static bool unpack_members(struct unpacker *unpacker, struct ce_strings *members,
                           struct ce_error *err)
{
    const char *last_parent = unpacker->top;
    for (;;) {
        struct archive_entry *member;
        const char *path;
        if (!ce_archive_reader_next(unpacker->reader, &member, err))
            return false;
        if (!member)
            return true;
        const char *name = (ce_os_traits.windows_names ? ce_libarchive.entry_pathname_utf8
                                                       : ce_libarchive.entry_pathname)(member);
        if (members->count == CE_NODE_LIMIT)
            return ce_fail(err, CE_FAILED, "it is past the limit of %d members", CE_NODE_LIMIT);
        if (!locate(unpacker, name, &path, err))
            return false;
        if (ce_equal(path, unpacker->top))
            continue;
        const char *parent = ce_path_parent(unpacker->arena, path);
        if (!ce_equal(parent, last_parent) && !make_folders(unpacker, parent, err))
            return false;
        last_parent = parent;
        CE_PUSH(unpacker->arena, members, ce_path_inside(path, unpacker->top));
        if (!create(unpacker, member, path, err))
            return err->kind == CE_EXISTS &&
                   ce_fail(err, CE_FAILED, "it has two members named %.200s", name);
    }
}

static int innermost_first(const void *a, const void *b)
{
    return strcmp(((const struct folder *)b)->path, ((const struct folder *)a)->path);
}

bool ce_archive_unpack(struct ce_arena *arena, const char *path, const char *folder,
                       struct ce_strings *members, struct ce_error *err)
{
    struct unpacker unpacker = {.arena = arena, .top = folder};
    *members = (struct ce_strings){0};
    bool ok = ce_archive_reader_open(arena, path, &unpacker.reader, err) &&
              unpack_members(&unpacker, members, err);
    ce_archive_reader_close(unpacker.reader);
    CE_SORT(&unpacker.folders, innermost_first);
    CE_EACH (each, &unpacker.folders)
        ok = ok && ce_os_nofollow_set_mode(each->path, each->mode, err) &&
             ce_os_nofollow_set_time(each->path, each->modified, err);
    return ok;
}
