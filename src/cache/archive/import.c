/* An import unpacks the archive in a temporary folder, and saves that. */
#include "cudaenv/cache/archive.h"

#include "cache/format/tree.h"
#include "cache/repo/repo.h"
#include "cache/tree/patterns.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/libarchive.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/nofollow.h"

#include <libdeflate.h>

/* With more outermost members than this, one wildcard stands for them all. */
#define PATTERN_LIMIT 100
/* A block of zeroes of at least this size becomes a hole. */
#define SMALLEST_HOLE (16 * CE_KIB)

struct folder {
    const char *path;
    uint32_t mode;
    int64_t modified;
};

struct unpacker {
    struct ce_arena *arena;
    struct ce_archive_reader reader;
    const char *top;
    struct {
        CE_VECTOR(struct folder);
    } folders; /* Their modes and times are set last. */
};

/* Gives the path of a member in the folder. */
static bool locate(const struct unpacker *unpacker, const char *name, const char **path,
                   struct ce_error *err)
{
    struct ce_strings names = ce_words(unpacker->arena, name, "/");
    if (ce_member_name_escapes(name))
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

static bool write_file(struct unpacker *unpacker, const struct ce_member *member, const char *path,
                       struct ce_error *err)
{
    struct ce_file file;
    if (member->size > CE_FILE_SIZE_LIMIT)
        return ce_fail(err, CE_FAILED, "a member is past the limit of 1 TiB");
    bool ok = ce_os_nofollow_open(path, CE_OPEN_NEW, &file, err);
    for (size_t size = 1; ok && size;) {
        const void *bytes;
        uint64_t offset;
        ok = ce_archive_reader_block(&unpacker->reader, &bytes, &size, &offset, err);
        if (ok && size && (offset > member->size || size > member->size - offset))
            ok = ce_fail(err, CE_INTEGRITY, "it is damaged: a member is longer than it says");
        if (ok && size && !is_hole(bytes, size))
            ok = ce_os_write(&file, offset, bytes, size, err);
    }
    ok = ok && ce_os_resize(&file, member->size, err) &&
         ce_os_file_set_mode_and_time(&file, member->mode & 01777, member->modified, err) &&
         ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    return ok;
}

static bool create(struct unpacker *unpacker, const struct ce_member *member, const char *path,
                   struct ce_error *err)
{
    const char *original;
    if (member->original)
        return locate(unpacker, member->original, &original, err) &&
               (ce_os_nofollow_hard_link(original, path, err) ||
                (err->kind != CE_FAILED && ce_type_of(original) == CE_REGULAR &&
                 ce_link_or_copy(original, path, err)));
    if (member->type == CE_FOLDER) {
        CE_PUSH(unpacker->arena, &unpacker->folders,
                (struct folder){path, member->mode, member->modified});
        return make_folders(unpacker, path, err);
    }
    if (member->type == CE_SYMLINK && member->target)
        return ce_os_nofollow_symlink(member->target, path, false, err) &&
               ce_os_nofollow_set_time(path, member->modified, err);
    if (member->type == CE_REGULAR)
        return write_file(unpacker, member, path, err);
    return ce_fail(err, CE_FAILED, "the member %.200s is a socket, a pipe or a device",
                   ce_path_inside(path, unpacker->top));
}

static bool unpack_members(struct unpacker *unpacker, struct ce_strings *members,
                           struct ce_error *err)
{
    const char *last_parent = unpacker->top, *path;
    for (struct ce_member member; ce_archive_reader_next(&unpacker->reader, &member, err);) {
        if (!member.name)
            return true;
        if (members->count == CE_NODE_LIMIT)
            return ce_fail(err, CE_FAILED, "it is past the limit of %d members", CE_NODE_LIMIT);
        if (!locate(unpacker, member.name, &path, err))
            return false;
        if (ce_equal(path, unpacker->top))
            continue;
        const char *parent = ce_path_parent(unpacker->arena, path);
        if (!ce_equal(parent, last_parent) && !make_folders(unpacker, parent, err))
            return false;
        last_parent = parent;
        CE_PUSH(unpacker->arena, members, ce_path_inside(path, unpacker->top));
        if (!create(unpacker, &member, path, err))
            return err->kind == CE_EXISTS &&
                   ce_fail(err, CE_FAILED, "it has two members named %.200s", member.name);
    }
    return false;
}

static int innermost_first(const void *a, const void *b)
{
    return strcmp(((const struct folder *)b)->path, ((const struct folder *)a)->path);
}

static uint32_t little_endian(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
           (uint32_t)bytes[3] << 24;
}

/* A tar ends before its compressed stream does, where the checksum is, and libarchive never tests
 * that of gzip. A gzip file ends with the CRC and the size of its last member, which say nothing
 * about a file of several members. */
static bool check_stream(struct ce_archive_reader *reader, struct ce_file_stream *input,
                         struct ce_error *err)
{
    struct ce_member whole;
    uint32_t crc = 0, total = 0;
    unsigned char trailer[8];
    size_t size;
    if (!ce_archive_reader_open(reader, &input->stream, true, err))
        return false;
    int filter = ce_libarchive.filter_code(reader->archive, 0);
    if (filter == ARCHIVE_FILTER_NONE)
        return true;
    if (!ce_archive_reader_next(reader, &whole, err))
        return false;
    do {
        const void *bytes;
        uint64_t offset;
        if (!ce_archive_reader_block(reader, &bytes, &size, &offset, err))
            return false;
        if (size && filter == ARCHIVE_FILTER_GZIP)
            crc = libdeflate_crc32(crc, bytes, size);
        total += (uint32_t)size;
    } while (size);
    if (filter != ARCHIVE_FILTER_GZIP)
        return true;
    if (!ce_os_read(&input->file, input->size - sizeof trailer, trailer, sizeof trailer, &size,
                    err))
        return false;
    return size != sizeof trailer || little_endian(trailer + 4) != total ||
           little_endian(trailer) == crc ||
           ce_fail(err, CE_INTEGRITY, "it is damaged: its checksum is wrong");
}

/* `folder` is empty, and its path has no links. It fails for a damaged archive, for a name that is
 * absolute, has ".." or leads through a link, and for a name that comes twice. `members` are the
 * relative names that the archive lists, in its order. */
static bool unpack(struct ce_arena *arena, const char *path, const char *folder,
                   struct ce_strings *members, struct ce_error *err)
{
    struct unpacker unpacker = {.arena = arena, .top = folder};
    *members = (struct ce_strings){0};
    struct ce_file_stream input;
    bool ok = ce_file_stream_open(arena, path, 0, &input, err) &&
              check_stream(&unpacker.reader, &input, err);
    ce_archive_reader_close(&unpacker.reader);
    input.position = 0;
    ok = ok && ce_archive_reader_open(&unpacker.reader, &input.stream, false, err) &&
         unpack_members(&unpacker, members, err);
    ce_archive_reader_close(&unpacker.reader);
    ce_os_close_quietly(&input.file);
    CE_SORT(&unpacker.folders, innermost_first);
    CE_EACH (each, &unpacker.folders)
        ok = ok && ce_os_nofollow_set_mode(each->path, each->mode, err) &&
             ce_os_nofollow_set_time(each->path, each->modified, err);
    return ok;
}

static bool is_outermost(const struct ce_map *members, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        if (ce_map_find(members, name, (size_t)(slash - name)))
            return false;
    return true;
}

/* These are the paths that an exported entry was saved with, but for their exclusions. A line of
 * patterns cannot hold every name. */
static struct ce_strings patterns_for(struct ce_arena *arena, const struct ce_strings *members)
{
    struct ce_strings patterns = {0};
    struct ce_map listed = {0};
    bool writable = true;
    CE_EACH (name, members)
        ce_map_add(&listed, *name, *name);
    CE_EACH (name, members) {
        if (patterns.count > PATTERN_LIMIT || !is_outermost(&listed, *name))
            continue;
        writable &= !strpbrk(*name, "\r\n") && ce_equal(ce_trim(arena, *name), *name);
        CE_PUSH(arena, &patterns, ce_format(arena, "./%s", ce_glob_escape(arena, *name)));
    }
    ce_map_free(&listed);
    return writable && patterns.count <= PATTERN_LIMIT ? patterns : ce_words(arena, "*", "");
}

bool ce_cache_import(struct ce_cache *cache, const char *path,
                     const struct ce_save_request *request, struct ce_save_result *result,
                     struct ce_error *err)
{
    struct ce_arena *arena = cache->arena;
    struct ce_save_request save = *request;
    struct ce_strings members;
    const char *temporary, *folder;
    if (!ce_cache_check_writable(cache, err) ||
        !ce_absolute_path(arena, ce_os_temporary_folder(), &temporary, err))
        return false;
    const char *prefix = ce_path_join(arena, ce_resolve_path(arena, temporary), "cudaenv-import-");
    if (!ce_os_make_unique_folder(arena, prefix, &folder, err))
        return false;
    bool ok = unpack(arena, path, folder, &members, err) &&
              (members.count || ce_fail(err, CE_FAILED, "it is empty"));
    if (!ok && err->kind == CE_NO_SPACE)
        ce_error_set_hint(err, "set TMPDIR to a folder with room for the unpacked files");
    if (!ok && err->kind != CE_INTERRUPTED)
        ce_error_add_context(err, "cannot import %s", path);
    if (ok && !save.where.paths.count)
        save.where.paths = patterns_for(arena, &members);
    save.where.unpacked = folder;
    save.where.no_local_copy = true;
    ok = ok && ce_cache_save(cache, &save, result, err);
    ce_remove_tree_quietly(folder);
    return ok;
}
