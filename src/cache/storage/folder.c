/* Storage in a folder: the local store, and file:// remotes. */
#include "storage.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/sha256.h"
#include "cudaenv/core/text.h"

struct directory {
    struct ce_storage storage;
    struct ce_arena *arena;
    const char *folder;
    bool shared;
};

static const char *path_of(const struct ce_storage *storage, const char *name)
{
    const struct directory *directory = (const struct directory *)storage;
    return ce_path_join(directory->arena, directory->folder, name);
}

static bool directory_read(struct ce_storage *storage, const char *name, uint64_t offset,
                           uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    const char *path = path_of(storage, name);
    struct ce_stat stat;
    if (size == CE_WHOLE && ce_os_stat_target(path, &stat, err) && stat.size > CE_WHOLE)
        return ce_fail(err, CE_INTEGRITY, "it is larger than the limit of 1 GiB");
    return ce_read_range(path, offset, size, bytes, err);
}

/* A hard link is the one way to take a name only if it is free that NFS has too. */
static bool publish(const struct ce_upload *upload, const char *draft, const char *path,
                    struct ce_error *err)
{
    if (upload->only_new && ce_os_hard_link(draft, path, err))
        return true;
    return (!upload->only_new || err->kind == CE_UNSUPPORTED || err->kind == CE_DENIED) &&
           ce_os_rename(draft, path, err);
}

static bool directory_write(struct ce_storage *storage, const struct ce_upload *upload,
                            struct ce_error *err)
{
    const struct directory *directory = (const struct directory *)storage;
    const char *path = path_of(storage, upload->name);
    const char *draft =
        path_of(storage, ce_path_join(directory->arena, CE_DRAFTS, ce_random_name().text));
    if (!ce_make_parents(path, err))
        return false;
    if (upload->file && !directory->shared)
        return ce_os_rename(upload->file, path, err);
    bool ok = ce_make_parents(draft, err) &&
              (upload->file ? ce_copy_file(upload->file, draft, err)
                            : ce_write_new_file(draft, upload->bytes, upload->size, err)) &&
              (!upload->modified || ce_os_set_time(draft, upload->modified, err)) &&
              (!upload->commits || ce_flush_before_publishing(draft, err)) &&
              publish(upload, draft, path, err);
    ce_remove_tree_quietly(draft);
    return ok;
}

static bool directory_list(struct ce_storage *storage, const char *folder, const char *prefix,
                           struct ce_objects *objects, struct ce_error *err)
{
    const struct directory *directory = (const struct directory *)storage;
    struct ce_strings names;
    folder = path_of(storage, folder);
    if (!ce_list_folder(directory->arena, folder, &names, err))
        return false;
    CE_EACH (name, &names) {
        struct ce_stat stat = {0};
        if (ce_after(*name, prefix) &&
            !ce_os_stat(ce_path_join(directory->arena, folder, *name), &stat, err))
            return false;
        uint64_t stamp =
            directory->shared ? 0 : ((uint64_t)stat.changed ^ stat.inode << 32 ^ stat.size) | 1;
        if (stat.type == CE_REGULAR)
            CE_PUSH(directory->arena, objects,
                    (struct ce_object){*name, stat.size, stat.modified, stamp});
    }
    return true;
}

static bool directory_remove(struct ce_storage *storage, const char *name, struct ce_error *err)
{
    return ce_os_remove_file(path_of(storage, name), err) || err->kind == CE_NOT_FOUND;
}

struct ce_storage *ce_folder_storage(const struct ce_context *context, const char *folder,
                                     bool shared)
{
    struct directory *directory = CE_NEW(context->arena, struct directory, 1);
    *directory = (struct directory){
        {.read = directory_read,
         .write = directory_write,
         .list = directory_list,
         .remove = directory_remove},
        context->arena,
        folder,
        shared,
    };
    return &directory->storage;
}
