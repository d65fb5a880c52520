/* Storage in GitHub's Actions cache: a bundle for each entry, since GitHub evicts them one by one.
 *
 * A key there can never be written twice. So ours are an entry's name, "." and a generation, and a
 * lookup takes the newest. That is how an entry is replaced, and a dead writer's key passed over.
 */
#include "cache/format/bundle.h"
#include "cache/storage/remote_kind.h"
#include "service.h"

#include "cudaenv/base/map.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>
#include <pthread.h>

#define MOST_DEAD_WRITERS 10

/* Where an object is. */
struct member {
    struct ce_service_item *bundle;
    uint64_t offset;
    uint64_t size;
};

struct actions {
    struct ce_storage storage;
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_service service;
    pthread_mutex_t mutex; /* guards the rest, and each bundle's address */
    struct ce_map members;
    struct ce_service_item draft;
    struct ce_bundle_members blocks; /* of the draft, after its head */
};

static const char *name_in(struct ce_arena *arena, const char *key)
{
    const char *dot = strrchr(key, '.');
    return ce_copy_bytes(arena, key, dot ? (size_t)(dot - key) : 0);
}

static bool find_latest(struct actions *actions, const char *name, struct ce_service_item *item,
                        struct ce_error *err)
{
    return ce_service_find(&actions->service, ce_format(actions->arena, "%s.", name), item, err);
}

static bool renew(struct actions *actions, struct ce_service_item *bundle, const char *expired,
                  struct ce_error *err)
{
    struct ce_service_item fresh;
    pthread_mutex_lock(&actions->mutex);
    bool stale = bundle->url == expired;
    bool ok = !stale || (ce_service_find(&actions->service, bundle->key, &fresh, err) &&
                         ((fresh.key && ce_equal(fresh.key, bundle->key)) ||
                          ce_fail(err, CE_FAILED, "GitHub evicted the entry while it was read")));
    if (ok && stale)
        bundle->url = fresh.url;
    pthread_mutex_unlock(&actions->mutex);
    return ok;
}

static bool read_bundle(struct actions *actions, struct ce_service_item *bundle, uint64_t offset,
                        uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    size_t start = bytes->size;
    for (int renewals = 0; size; renewals++) {
        struct ce_http_request request = {
            .offset = offset, .length = size, .into = bytes, .limit = size};
        pthread_mutex_lock(&actions->mutex);
        request.url = bundle->url;
        pthread_mutex_unlock(&actions->mutex);
        ce_buf_truncate(bytes, start);
        if (ce_http_send(actions->service.http, &request, err))
            break;
        if (err->kind != CE_DENIED || renewals == 3 || !renew(actions, bundle, request.url, err))
            return false;
    }
    return true;
}

static void note_members(struct actions *actions, struct ce_service_item *bundle,
                         const struct ce_bundle_members *members, uint64_t offset)
{
    pthread_mutex_lock(&actions->mutex);
    CE_EACH (object, members) {
        struct member *member = ce_map_get(&actions->members, object->name);
        if (!member)
            ce_map_add(&actions->members, object->name,
                       member = CE_NEW(actions->arena, struct member, 1));
        *member = (struct member){bundle, offset, object->size};
        offset += object->size;
    }
    pthread_mutex_unlock(&actions->mutex);
}

static bool open_bundle(struct actions *actions, const char *name, struct ce_error *err)
{
    struct ce_service_item *bundle = CE_NEW(actions->arena, struct ce_service_item, 1);
    struct ce_buf head = {0};
    struct ce_bundle_members members;
    uint64_t start;
    bool ok = find_latest(actions, name, bundle, err) &&
              (bundle->key || ce_fail(err, CE_NOT_FOUND, "GitHub has no %s", name)) &&
              read_bundle(actions, bundle, 0, CE_BUNDLE_HEAD_LIMIT, &head, err) &&
              ce_bundle_decode_head(actions->arena, &head, &members, &start, err);
    if (ok)
        note_members(actions, bundle, &members, start);
    ce_buf_free(&head);
    return ok;
}

/* Packs are only asked for after their entry. */
static bool actions_read(struct ce_storage *storage, const char *name, uint64_t offset,
                         uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    struct actions *actions = (struct actions *)storage;
    const char *entry = ce_path_inside(name, CE_ENTRIES);
    if (entry && !open_bundle(actions, entry, err))
        return false;
    pthread_mutex_lock(&actions->mutex);
    const struct member *found = ce_map_get(&actions->members, name);
    struct member member = found ? *found : (struct member){0};
    pthread_mutex_unlock(&actions->mutex);
    if (!found)
        return ce_fail(err, CE_INTEGRITY, "its bundle lacks %s", name);
    offset = CE_MIN(offset, member.size);
    return read_bundle(actions, member.bundle, member.offset + offset,
                       CE_MIN(size, member.size - offset), bytes, err);
}

static uint64_t generation_of(const struct ce_service_item *item)
{
    uint64_t generation = 0;
    const char *dot = item->key ? strrchr(item->key, '.') : NULL;
    return dot && ce_parse_u64(dot + 1, &generation) ? generation : 0;
}

/* CE_EXISTS once the other writer has finished; true when it seems to have died. */
static bool outwait(struct actions *actions, const char *name, uint64_t generation,
                    struct ce_error *err)
{
    struct ce_service_item latest;
    uint64_t seconds = 30;
    if (!ce_number_setting("CUDAENV_STALL_TIMEOUT", 1, 86400, &seconds, err))
        return false;
    ce_log(actions->context, CE_STATUS, "Waiting for another job that is saving this key");
    int64_t end = ce_os_ticks() + 2 * (int64_t)seconds * CE_SECOND;
    for (int64_t pause = CE_SECOND / 4; ce_os_ticks() < end;
         pause = CE_MIN(2 * pause, 4 * CE_SECOND)) {
        ce_os_sleep(pause);
        if (!ce_os_check_interrupt(err) || !find_latest(actions, name, &latest, err))
            return false;
        if (generation_of(&latest) >= generation)
            return ce_fail(err, CE_EXISTS, "another job has saved it");
    }
    return true;
}

static bool actions_reserve(struct ce_storage *storage, const char *name, bool only_new,
                            struct ce_error *err)
{
    struct actions *actions = (struct actions *)storage;
    struct ce_service_item latest;
    actions->blocks.count = 0;
    if (!find_latest(actions, name, &latest, err))
        return false;
    if (latest.key && only_new)
        return ce_fail(err, CE_EXISTS, "another job has saved it");
    for (uint64_t step = 1; step <= MOST_DEAD_WRITERS; step++) {
        uint64_t generation = generation_of(&latest) + step;
        if (ce_service_create(&actions->service,
                              ce_format(actions->arena, "%s.%" PRIu64, name, generation),
                              &actions->draft, err))
            return true;
        if (err->kind != CE_EXISTS ||
            (only_new && step == 1 && !outwait(actions, name, generation, err)))
            return false;
    }
    return ce_fail(err, CE_FAILED,
                   "GitHub holds the key for other jobs that never finished saving it");
}

static bool finish_bundle(struct actions *actions, struct ce_error *err)
{
    struct ce_buf head = {0};
    ce_bundle_encode_head(&actions->blocks, &head);
    uint64_t size = head.size;
    CE_EACH (block, &actions->blocks)
        size += block->size;
    bool ok = (head.size <= CE_BUNDLE_HEAD_LIMIT ||
               ce_fail(err, CE_FAILED, "it is past the limit of 200 GB")) &&
              ce_service_put_block(
                  &actions->service, &actions->draft, 0,
                  &(struct ce_http_request){.upload = head.data, .upload_size = head.size}, err) &&
              ce_service_finish(&actions->service, &actions->draft,
                                (unsigned)actions->blocks.count + 1, size, err);
    ce_buf_free(&head);
    return ok;
}

static bool actions_write(struct ce_storage *storage, const struct ce_upload *upload,
                          struct ce_error *err)
{
    struct actions *actions = (struct actions *)storage;
    struct ce_http_request request = {
        .upload = upload->bytes, .upload_file = upload->file, .upload_size = upload->size};
    if (!ce_path_inside(upload->name, CE_PACKS) && !ce_path_inside(upload->name, CE_ENTRIES))
        return ce_fail(err, CE_UNSUPPORTED, "GitHub keeps only entries");
    pthread_mutex_lock(&actions->mutex);
    CE_PUSH(actions->arena, &actions->blocks,
            (struct ce_bundle_member){.name = upload->name, .size = upload->size});
    unsigned number = (unsigned)actions->blocks.count;
    pthread_mutex_unlock(&actions->mutex);
    return ce_service_put_block(&actions->service, &actions->draft, number, &request, err) &&
           (!upload->commits || finish_bundle(actions, err));
}

static bool actions_newest(struct ce_storage *storage, const char *prefix,
                           struct ce_objects *objects, struct ce_error *err)
{
    struct actions *actions = (struct actions *)storage;
    struct ce_service_item item;
    if (!ce_service_find(&actions->service, prefix, &item, err))
        return false;
    if (item.key)
        CE_PUSH(actions->arena, objects,
                (struct ce_object){.name = name_in(actions->arena, item.key)});
    return true;
}

/* All generations, on all branches, count as one object. */
static bool actions_list(struct ce_storage *storage, const char *folder, const char *prefix,
                         struct ce_objects *objects, struct ce_error *err)
{
    struct actions *actions = (struct actions *)storage;
    struct ce_service_items items = {0};
    if (ce_equal(folder, CE_ENTRIES) && !ce_service_list(&actions->service, prefix, &items, err))
        return false;
    CE_EACH (item, &items) {
        struct ce_object object = {.name = name_in(actions->arena, item->key),
                                   .size = item->size,
                                   .modified = item->used},
                         *same = NULL;
        CE_EACH (other, objects)
            same = ce_equal(other->name, object.name) ? other : same;
        if (same)
            *same = (struct ce_object){.name = object.name,
                                       .size = same->size + object.size,
                                       .modified = CE_MAX(same->modified, object.modified)};
        else if (ce_object_name_is_valid(object.name))
            CE_PUSH(actions->arena, objects, object);
    }
    return true;
}

static bool actions_remove(struct ce_storage *storage, const char *name, struct ce_error *err)
{
    struct actions *actions = (struct actions *)storage;
    struct ce_service_items items = {0};
    const char *entry = ce_path_inside(name, CE_ENTRIES);
    bool ok = !entry || ce_service_list(&actions->service, ce_format(actions->arena, "%s.", entry),
                                        &items, err);
    CE_EACH (item, &items)
        ok = ok && ce_service_delete(&actions->service, item, err);
    return ok;
}

static void actions_close(struct ce_storage *storage)
{
    struct actions *actions = (struct actions *)storage;
    ce_http_free(actions->service.http);
    ce_map_free(&actions->members);
}

static bool accepts(const char *address)
{
    return ce_equal(address, "github");
}

static bool open_remote(const struct ce_context *context, const char *address,
                        struct ce_storage **storage, const char **name, struct ce_error *err)
{
    (void)address;
    struct actions *actions = CE_NEW(context->arena, struct actions, 1);
    *actions = (struct actions){
        .storage = {.read = actions_read,
                    .write = actions_write,
                    .list = actions_list,
                    .remove = actions_remove,
                    .close = actions_close,
                    .reserve = actions_reserve,
                    .newest = actions_newest},
        .context = context,
        .arena = context->arena,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    *storage = &actions->storage;
    *name = "github";
    return ce_service_open(context, &actions->service, err);
}

const struct ce_remote_kind ce_remote_github = {
    .example = "github",
    .uses_network = true,
    .accepts = accepts,
    .open = open_remote,
};
