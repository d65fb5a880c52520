/* Storage in GitHub's Actions cache. The service has only whole files and evicts each on its own,
 * so an entry is saved as one blob with its new packs, and names the blobs that hold the rest.
 */
#include "cache/storage/remote.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "keys.h"
#include "reader.h"

#include <assert.h>
#include <pthread.h>

/* An entry is lost with its base, and a small upload is not worth that risk. */
#define LEAST_BASE_SIZE (2 * CE_MIB)

struct github {
    struct ce_storage storage;
    struct ce_arena *arena;
    struct ce_service service;
    struct ce_github_reader *reader;

    /* The one blob that is being saved. Its head is block 0, and each member is a block. */
    struct ce_service_file reserved;
    pthread_mutex_t mutex; /* guards the draft's members */
    struct ce_blob draft;
};

/* A pack can be read only after an entry that needs it. */
static bool github_read(struct ce_storage *storage, const char *name, uint64_t offset,
                        uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    struct github *github = (struct github *)storage;
    const char *entry = ce_path_inside(name, CE_ENTRIES);
    if (!entry && !ce_path_inside(name, CE_PACKS))
        return ce_fail(err, CE_NOT_FOUND, "GitHub keeps only entries");
    if (entry) {
        struct ce_service_file file;
        if (!ce_github_find_entry(&github->service, entry, &file, err))
            return false;
        if (!file.key)
            return ce_fail(err, CE_NOT_FOUND, "GitHub has no %s", entry);
        if (!ce_github_reader_open(github->reader, &file, err))
            return false;
    }
    return ce_github_reader_read(github->reader, name, offset, size, bytes, err);
}

static bool github_can_reuse(struct ce_storage *storage, const char *name)
{
    return ce_github_reader_base_for(((struct github *)storage)->reader, name);
}

static bool github_reserve(struct ce_storage *storage, const char *name, bool only_new,
                           struct ce_error *err)
{
    struct github *github = (struct github *)storage;
    github->draft = (struct ce_blob){0};
    storage->reservation_expired = false;
    return ce_github_reserve_entry(&github->service, name, only_new, &github->reserved, err);
}

static bool upload_block(struct github *github, const struct ce_service_block *block,
                         struct ce_error *err)
{
    return github->service.protocol->upload(&github->service, &github->reserved, block, err);
}

static bool add_member(struct github *github, const struct ce_upload *upload, struct ce_error *err)
{
    struct ce_blob_member member = {.name = ce_copy(github->arena, upload->name),
                                    .size = upload->size};
    struct ce_service_block block = {.bytes = upload->bytes, .size = upload->size};
    pthread_mutex_lock(&github->mutex);
    block.offset = member.offset = ce_blob_end(&github->draft);
    CE_PUSH(github->arena, &github->draft.members, member);
    block.number = (unsigned)github->draft.members.count;
    pthread_mutex_unlock(&github->mutex);
    return upload_block(github, &block, err);
}

/* Names as bases the blobs that hold those of the references that the draft lacks. */
static bool add_bases(struct github *github, const struct ce_strings *references,
                      struct ce_error *err)
{
    struct ce_map own = {0}, named = {0};
    bool ok = true;
    CE_EACH (member, &github->draft.members)
        ce_map_add(&own, member->name, member);
    for (size_t i = 0; ok && references && i < references->count; i++) {
        const char *name = references->items[i];
        if (ce_map_get(&own, name))
            continue;
        const struct ce_blob_base *base = ce_github_reader_base_for(github->reader, name);
        if (!base)
            ok = ce_fail(err, CE_FAILED, "no blob that it can build on holds %s", name);
        else if (!ce_map_add(&named, base->key, base))
            CE_PUSH(github->arena, &github->draft.bases, *base);
    }
    ce_map_free(&own);
    ce_map_free(&named);
    return ok;
}

static bool commit_draft(struct github *github, struct ce_error *err)
{
    const struct ce_service *service = &github->service;
    struct ce_buf head = {0}, tail = {0};
    unsigned blocks = 1 + (unsigned)github->draft.members.count;
    uint64_t end = ce_blob_end(&github->draft);
    bool ok = ce_blob_encode(&github->draft, &head, &tail, err);
    struct ce_service_block first = {.bytes = head.data, .size = head.size};
    struct ce_service_block last = {
        .number = blocks, .offset = end, .bytes = tail.data, .size = tail.size};
    ok = ok && upload_block(github, &first, err) &&
         (!tail.size || upload_block(github, &last, err)) &&
         service->protocol->commit(service, &github->reserved, blocks + (tail.size > 0),
                                   end + tail.size, err);
    ce_buf_free(&head);
    ce_buf_free(&tail);
    return ok;
}

static bool github_write(struct ce_storage *storage, const struct ce_upload *upload,
                         struct ce_error *err)
{
    struct github *github = (struct github *)storage;
    const char *entry = ce_path_inside(upload->name, CE_ENTRIES);
    if (!entry && !ce_path_inside(upload->name, CE_PACKS))
        return ce_fail(err, CE_UNSUPPORTED, "GitHub keeps only entries");
    assert(github->reserved.url && upload->size > 0 && upload->commits == (entry != NULL));
    if (!add_member(github, upload, err) ||
        (entry && !(add_bases(github, upload->references, err) && commit_draft(github, err)))) {
        if (err->kind == CE_DENIED)
            storage->reservation_expired = true;
        return false;
    }
    struct ce_error failure;
    if (entry && upload->full_name &&
        !ce_github_save_pointers(&github->service, entry, upload->full_name, &failure))
        ce_log(github->service.context, CE_NOTICE, "a long restore key may miss this entry: %s",
               failure.message);
    return true;
}

static bool github_newest(struct ce_storage *storage, const char *prefix,
                          struct ce_objects *objects, struct ce_error *err)
{
    struct github *github = (struct github *)storage;
    const char *name;
    if (!ce_github_find_newest(&github->service, prefix, &name, err))
        return false;
    if (name)
        CE_PUSH(github->arena, objects, (struct ce_object){.name = name});
    return true;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct ce_rest_file *)a)->key, ((const struct ce_rest_file *)b)->key);
}

/* All generations of an entry, on all branches, count as one object. */
static bool github_list(struct ce_storage *storage, const char *folder, const char *prefix,
                        struct ce_objects *objects, struct ce_error *err)
{
    struct github *github = (struct github *)storage;
    struct ce_rest_files files = {0};
    struct ce_object *object = NULL;
    if (ce_equal(folder, CE_ENTRIES) && !ce_rest_list(&github->service, prefix, &files, err))
        return false;
    CE_SORT(&files, by_key);
    CE_EACH (file, &files) {
        const char *name = ce_github_name_in(github->arena, file->key);
        if (!name)
            continue;
        if (!object || !ce_equal(object->name, name)) {
            CE_PUSH(github->arena, objects, (struct ce_object){.name = name});
            object = &objects->items[objects->count - 1];
        }
        object->size += file->size;
        object->modified = CE_MAX(object->modified, file->used);
    }
    return true;
}

/* Packs go with their entry, so there is nothing else to remove. */
static bool github_remove(struct ce_storage *storage, const char *name, struct ce_error *err)
{
    const char *entry = ce_path_inside(name, CE_ENTRIES);
    return !entry || ce_github_delete_entry(&((struct github *)storage)->service, entry, err);
}

/* GitHub asks its clients not to make such calls in parallel. */
static bool github_remove_many(struct ce_storage *storage, const struct ce_strings *names,
                               struct ce_error *err)
{
    CE_EACH (name, names)
        if (!github_remove(storage, *name, err))
            return false;
    return true;
}

static void github_close(struct ce_storage *storage)
{
    struct github *github = (struct github *)storage;
    ce_github_reader_free(github->reader);
    ce_service_close(&github->service);
}

static bool accepts(const char *address)
{
    return ce_equal(address, "github");
}

static bool open_remote(const struct ce_context *context, const char *address,
                        struct ce_storage **storage, const char **name, struct ce_error *err)
{
    (void)address;
    struct github *github = CE_NEW(context->arena, struct github, 1);
    *github = (struct github){
        .storage = {.read = github_read,
                    .write = github_write,
                    .list = github_list,
                    .remove = github_remove,
                    .remove_many = github_remove_many,
                    .close = github_close,
                    .packs_go_with_entries = true,
                    .keeps_only_entries = true,
                    .restricts_removal = true,
                    .least_base_size = LEAST_BASE_SIZE,
                    .reserve = github_reserve,
                    .newest = github_newest,
                    .can_reuse = github_can_reuse},
        .arena = context->arena,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!ce_service_open(context, &github->service, err))
        return false;
    github->reader = ce_github_reader_new(&github->service);
    *storage = &github->storage;
    *name = "github";
    return true;
}

const struct ce_remote_kind ce_remote_github = {
    .example = "github",
    .uses_network = true,
    .keeps_only_entries = true,
    .accepts = accepts,
    .open = open_remote,
};
