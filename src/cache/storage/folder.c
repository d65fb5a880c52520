/* Storage in a folder: the local cache, and remotes on a shared file system. */
#include "folder.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "remote.h"

#define PRIVATE 0600u
#define STICKY 01000u

/* Returns 0 for what is absent, and where files have no modes. */
static uint32_t mode_of(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return ce_os_stat_target(path, &stat, &ignored) ? stat.mode & ce_os_traits.kept_modes : 0;
}

/* cudaenv makes the folder of drafts, which therefore shows the umask. Everyone may write to /tmp
 * without anyone meaning to share it, so in a sticky folder the umask must let others write too. */
static uint32_t mode_for_files(const char *root)
{
    uint32_t folder = mode_of(root), writers = folder & 0022;
    if (!writers)
        return PRIVATE;
    struct ce_arena arena = {0};
    struct ce_error ignored;
    const char *drafts = ce_path_join(&arena, root, CE_DRAFTS);
    ce_os_make_folder(drafts, &ignored);
    uint32_t allowed = mode_of(drafts);
    ce_arena_free(&arena);
    if (folder & STICKY)
        writers &= allowed;
    return PRIVATE | (allowed & (writers & 0002 ? 0066 : writers ? 0060 : 0));
}

/* Some file systems refuse modes, and then their mount decides who may read. */
bool ce_local_create_file(const char *root, const char *path, struct ce_file *file,
                          struct ce_error *err)
{
    struct ce_error ignored;
    if (!ce_os_open(path, CE_OPEN_NEW_PRIVATE, file, err) &&
        !(err->kind == CE_NOT_FOUND && ce_make_parents(path, err) &&
          ce_os_open(path, CE_OPEN_NEW_PRIVATE, file, err)))
        return false;
    uint32_t mode = mode_for_files(root);
    if (mode != PRIVATE)
        ce_os_set_mode(path, mode, &ignored);
    return true;
}

void ce_local_restrict_file(const char *root, const char *path)
{
    struct ce_error ignored;
    uint32_t mode = mode_of(path), wanted = mode & 0077 ? mode & mode_for_files(root) : mode;
    if (wanted != mode)
        ce_os_set_mode(path, wanted, &ignored);
}

void ce_local_release_file(const char *path)
{
    struct ce_arena arena = {0};
    struct ce_error ignored;
    uint32_t mode = mode_of(path), wanted = mode | (mode_of(ce_path_parent(&arena, path)) & 0044);
    if (mode && wanted != mode)
        ce_os_set_mode(path, wanted, &ignored);
    ce_arena_free(&arena);
}

struct folder_storage {
    struct ce_storage storage;
    struct ce_arena *arena;
    const char *path;
};

static const char *path_of(const struct ce_storage *storage, const char *name)
{
    const struct folder_storage *self = (const struct folder_storage *)storage;
    return ce_path_join(self->arena, self->path, name);
}

static bool folder_read(struct ce_storage *storage, const char *name, uint64_t offset,
                        uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    const char *path = path_of(storage, name);
    struct ce_stat stat;
    if (size == CE_WHOLE && ce_os_stat_target(path, &stat, err) && stat.size > CE_WHOLE)
        return ce_fail(err, CE_INTEGRITY, "it is larger than the limit of 1 GiB");
    return ce_read_range(path, offset, size, bytes, err);
}

static bool write_draft(const struct folder_storage *self, const char *draft,
                        const struct ce_upload *upload, struct ce_error *err)
{
    if (!self->storage.is_local || upload->harmless)
        return ce_make_parents(draft, err) &&
               ce_write_new_file(draft, upload->bytes, upload->size, err);
    struct ce_file file;
    bool ok = ce_local_create_file(self->path, draft, &file, err) &&
              ce_os_write(&file, 0, upload->bytes, upload->size, err) && ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    return ok;
}

static bool folder_write(struct ce_storage *storage, const struct ce_upload *upload,
                         struct ce_error *err)
{
    const struct folder_storage *self = (const struct folder_storage *)storage;
    const char *path = path_of(storage, upload->name);
    const char *draft = path_of(
        storage, ce_format(self->arena, CE_DRAFTS "/" CE_DRAFT_PREFIX "%s", ce_random_name().text));
    if (!ce_make_parents(path, err))
        return false;
    struct ce_error ignored;
    bool ok = write_draft(self, draft, upload, err);
    if (ok && upload->mode)
        ce_os_set_mode(draft, upload->mode, &ignored);
    ok = ok && (!upload->modified || ce_os_set_time(draft, upload->modified, err)) &&
         (!upload->commits || ce_flush_before_publishing(draft, err)) &&
         (upload->only_new ? ce_move_if_absent(draft, path, err) : ce_move(draft, path, err));
    if (!ok)
        ce_remove_tree_quietly(draft);
    return ok;
}

static bool folder_list(struct ce_storage *storage, const char *folder, const char *prefix,
                        struct ce_objects *objects, struct ce_error *err)
{
    const struct folder_storage *self = (const struct folder_storage *)storage;
    struct ce_strings names;
    const char *path = path_of(storage, folder);
    if (!ce_list_folder(self->arena, path, &names, err))
        return false;
    CE_EACH (name, &names) {
        struct ce_stat stat = {0};
        if (ce_after(*name, prefix) && ce_object_name_is_ours(folder, *name) &&
            !ce_os_stat(ce_path_join(self->arena, path, *name), &stat, err))
            return false;
        if (stat.type == CE_REGULAR)
            CE_PUSH(self->arena, objects,
                    (struct ce_object){.name = *name,
                                       .size = stat.size,
                                       .modified = stat.modified,
                                       .mode = stat.mode & 0777});
    }
    return true;
}

static bool folder_remove(struct ce_storage *storage, const char *name, struct ce_error *err)
{
    return ce_os_remove_file(path_of(storage, name), err) || err->kind == CE_NOT_FOUND;
}

struct ce_storage *ce_folder_storage(const struct ce_context *context, const char *folder,
                                     bool shared)
{
    struct folder_storage *self = CE_NEW(context->arena, struct folder_storage, 1);
    *self = (struct folder_storage){
        {.read = folder_read,
         .write = folder_write,
         .list = folder_list,
         .remove = folder_remove,
         .keeps_times = true,
         .is_local = !shared},
        context->arena,
        folder,
    };
    return &self->storage;
}

static bool accepts(const char *address)
{
    return ce_after(address, "file://") || (ce_os_is_absolute(address) && !strstr(address, "://"));
}

/* The parent must exist, so that a share that is not mounted does not read as an empty cache. */
static bool open_remote(const struct ce_context *context, const char *address,
                        struct ce_storage **storage, const char **path, struct ce_error *err)
{
    if (!ce_address_parse(context->arena, "the remote", address, path, err))
        return false;
    enum ce_file_type type = ce_type_of(*path);
    if (ce_type_of(ce_path_parent(context->arena, *path)) != CE_FOLDER || type == CE_REGULAR) {
        ce_error_set(err, CE_FAILED, "the remote %s is not a folder", *path);
        return ce_hint(err, "mount or create it");
    }
    if (type == CE_ABSENT)
        ce_log(context, CE_NOTICE, "the remote %s does not exist yet; a save makes it", *path);
    *storage = ce_folder_storage(context, *path, true);
    return true;
}

const struct ce_remote_kind ce_remote_folder = {
    .example = "file:///folder",
    .keeps_listing_files = true,
    .accepts = accepts,
    .open = open_remote,
};

bool ce_path_grants(const char *path, uint32_t rights)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return ce_os_stat_target(path, &stat, &ignored) && (stat.mode & rights) == rights;
}
