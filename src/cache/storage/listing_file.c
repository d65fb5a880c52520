#include "listing_file.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>
#include <pthread.h>

#define HEADING "cudaenv roster 1"
#define MERGE_ATTEMPTS 10
/* A folder with more objects than this is not listed just to add to its listing file. */
#define LARGE_FOLDER 1000
/* A change with this time is a removal. */
#define REMOVED (-1)

/* The writes and removals in one folder that its listing file lacks, oldest first. */
struct changes {
    const char *folder;
    struct ce_objects objects;
};

struct listed_storage {
    struct ce_storage storage;
    struct ce_storage *inner;
    const struct ce_context *context;
    struct ce_arena *arena;
    atomic_bool inner_has_listed;
    pthread_mutex_t mutex; /* guards `pending` */
    struct {
        CE_VECTOR(struct changes);
    } pending;
};

static const char *file_of(const struct listed_storage *listed, const char *folder)
{
    return ce_path_join(listed->arena, CE_LISTING_FILES, folder);
}

static bool read_file(struct listed_storage *listed, const char *folder, const char *prefix,
                      struct ce_objects *objects, struct ce_error *err)
{
    struct ce_arena *arena = listed->arena;
    struct ce_buf bytes = {0};
    bool ok = listed->inner->read(listed->inner, file_of(listed, folder), 0, CE_WHOLE, &bytes, err);
    struct ce_strings lines = ce_words(arena, ce_buf_finish(&bytes, arena), "\r\n");
    if (!ok)
        return err->kind == CE_NOT_FOUND;
    if (lines.count && !ce_equal(lines.items[0], HEADING))
        return ce_fail(err, CE_FAILED,
                       "the remote's %s is not a listing file that this cudaenv knows",
                       file_of(listed, folder));
    CE_EACH (line, &lines) {
        struct ce_strings fields = ce_words(arena, *line, " ");
        uint64_t size, time;
        if (fields.count == 3 && ce_after(fields.items[0], prefix) &&
            ce_object_name_is_ours(folder, fields.items[0]) &&
            ce_parse_u64(fields.items[1], &size) && ce_parse_u64(fields.items[2], &time))
            CE_PUSH(arena, objects,
                    (struct ce_object){.name = fields.items[0],
                                       .size = size,
                                       .modified = (int64_t)(time & INT64_MAX)});
    }
    return true;
}

static bool write_file(struct listed_storage *listed, const char *folder,
                       const struct ce_objects *objects, struct ce_error *err)
{
    struct ce_buf text = {0};
    ce_buf_add(&text, HEADING "\n");
    CE_EACH (object, objects)
        if (object->modified != REMOVED)
            ce_buf_format(&text, "%s %" PRIu64 " %" PRId64 "\n", object->name, object->size,
                          object->modified);
    struct ce_upload upload = {
        .name = file_of(listed, folder), .bytes = text.data, .size = text.size};
    bool ok = listed->inner->write(listed->inner, &upload, err);
    ce_buf_free(&text);
    return ok;
}

/* Applies the last change of each name, and returns whether that altered the objects. */
static bool apply(struct ce_arena *arena, const struct ce_objects *changes,
                  struct ce_objects *objects)
{
    struct ce_map last = {0}, seen = {0};
    bool altered = false;
    for (size_t i = changes->count; i--;)
        ce_map_add(&last, changes->items[i].name, &changes->items[i]);
    CE_EACH (object, objects) {
        const struct ce_object *change = ce_map_get(&last, object->name);
        ce_map_add(&seen, object->name, object->name);
        if (change && (change->modified == REMOVED || change->modified > object->modified)) {
            *object = *change;
            altered = true;
        }
    }
    CE_EACH (change, changes) {
        if (ce_map_get(&last, change->name) == change && change->modified != REMOVED &&
            !ce_map_get(&seen, change->name)) {
            CE_PUSH(arena, objects, *change);
            altered = true;
        }
    }
    ce_map_free(&last);
    ce_map_free(&seen);
    return altered;
}

/* Merges the changes into the listing file. Servers without listings have no conditional writes
 * either, so another machine may overwrite ours. After writing, we therefore wait until any machine
 * that read the file before our write must have written too, and then check. A lost time of use
 * does so little harm that it is not worth the wait. */
static bool merge(struct listed_storage *listed, struct changes *changes, struct ce_error *err)
{
    for (unsigned attempt = 0; attempt < MERGE_ATTEMPTS; attempt++) {
        struct ce_objects objects = {0};
        int64_t start = ce_os_ticks();
        if (!ce_os_check_interrupt(err) || !read_file(listed, changes->folder, "", &objects, err))
            return false;
        bool altered = apply(listed->arena, &changes->objects, &objects);
        if (altered && !write_file(listed, changes->folder, &objects, err))
            return false;
        if (!altered || ce_equal(changes->folder, CE_USES)) {
            changes->objects.count = 0;
            return true;
        }
        int64_t pause = CE_SECOND / 10 + 3 * (ce_os_ticks() - start);
        ce_os_sleep(pause + ce_os_ticks() % pause);
    }
    return ce_fail(err, CE_FAILED, "other machines keep overwriting the remote's %s",
                   file_of(listed, changes->folder));
}

static bool means_no_listing(const struct ce_error *err)
{
    return err->kind == CE_UNSUPPORTED || err->kind == CE_NOT_FOUND;
}

/* Our own changes are published first: saves and gc rely on each seeing what the other wrote before
 * it lists. */
static bool listed_list(struct ce_storage *storage, const char *folder, const char *prefix,
                        struct ce_objects *objects, struct ce_error *err)
{
    struct listed_storage *listed = (struct listed_storage *)storage;
    if (listed->inner->list(listed->inner, folder, prefix, objects, err)) {
        listed->inner_has_listed = true;
        return true;
    }
    bool ok = means_no_listing(err);
    pthread_mutex_lock(&listed->mutex);
    CE_EACH (changes, &listed->pending)
        ok = ok && (!changes->objects.count || merge(listed, changes, err));
    pthread_mutex_unlock(&listed->mutex);
    return ok && read_file(listed, folder, prefix, objects, err);
}

/* Folders are kept in the order of their first change, so packs are listed before the entries that
 * need them. */
static struct changes *changes_in(struct listed_storage *listed, const char *folder)
{
    CE_EACH (changes, &listed->pending)
        if (ce_equal(changes->folder, folder))
            return changes;
    CE_PUSH(listed->arena, &listed->pending, (struct changes){.folder = folder});
    return &listed->pending.items[listed->pending.count - 1];
}

static void note_change(struct listed_storage *listed, const char *name, uint64_t size,
                        int64_t time)
{
    const char *folder = ce_path_parent(listed->arena, name);
    if (ce_equal(folder, CE_DRAFTS) || ce_equal(folder, CE_RESULTS))
        return;
    struct ce_object change = {
        .name = ce_copy(listed->arena, ce_path_name(name)), .size = size, .modified = time};
    pthread_mutex_lock(&listed->mutex);
    struct changes *changes = changes_in(listed, folder);
    CE_PUSH(listed->arena, &changes->objects, change);
    pthread_mutex_unlock(&listed->mutex);
}

static bool listed_read(struct ce_storage *storage, const char *name, uint64_t offset,
                        uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    struct ce_storage *inner = ((struct listed_storage *)storage)->inner;
    bool ok = inner->read(inner, name, offset, size, bytes, err);
    storage->refuses_login = inner->refuses_login;
    return ok;
}

static bool listed_write(struct ce_storage *storage, const struct ce_upload *upload,
                         struct ce_error *err)
{
    struct listed_storage *listed = (struct listed_storage *)storage;
    if (!listed->inner->write(listed->inner, upload, err))
        return false;
    if (!upload->unlisted)
        note_change(listed, upload->name, upload->size, ce_os_now());
    return true;
}

static bool listed_remove(struct ce_storage *storage, const char *name, struct ce_error *err)
{
    struct listed_storage *listed = (struct listed_storage *)storage;
    if (!listed->inner->remove(listed->inner, name, err))
        return false;
    note_change(listed, name, 0, REMOVED);
    return true;
}

static bool has_removal(const struct changes *changes)
{
    CE_EACH (change, &changes->objects)
        if (change->modified == REMOVED)
            return true;
    return false;
}

/* Where the storage can list, only a static server needs the file, and it is written anew from a
 * listing. For a large folder that is left to gc, and a save merely adds its own lines, as a
 * restore does. The file is always read first, since it may be somebody else's. */
static bool update_file(struct listed_storage *listed, struct changes *changes,
                        struct ce_error *err)
{
    struct ce_objects objects = {0};
    bool only_adds = !has_removal(changes);
    if (only_adds && ce_equal(changes->folder, CE_USES))
        return merge(listed, changes, err);
    if (!read_file(listed, changes->folder, "", &objects, err))
        return false;
    if (listed->inner_has_listed && only_adds && objects.count > LARGE_FOLDER) {
        apply(listed->arena, &changes->objects, &objects);
        return write_file(listed, changes->folder, &objects, err);
    }
    objects.count = 0;
    if (listed->inner->list(listed->inner, changes->folder, "", &objects, err))
        return write_file(listed, changes->folder, &objects, err);
    return means_no_listing(err) && merge(listed, changes, err);
}

static void listed_close(struct ce_storage *storage)
{
    struct listed_storage *listed = (struct listed_storage *)storage;
    struct ce_error err;
    CE_EACH (changes, &listed->pending)
        if (changes->objects.count && !update_file(listed, changes, &err))
            ce_log(listed->context, CE_NOTICE, "the remote's list of %s is out of date: %s",
                   changes->folder, err.message);
    if (listed->inner->close)
        listed->inner->close(listed->inner);
}

struct ce_storage *ce_storage_with_listing_files(const struct ce_context *context,
                                                 struct ce_storage *inner)
{
    struct listed_storage *listed = CE_NEW(context->arena, struct listed_storage, 1);
    *listed = (struct listed_storage){
        .storage = {.read = listed_read,
                    .write = listed_write,
                    .list = listed_list,
                    .remove = listed_remove,
                    .close = listed_close,
                    .keeps_times = inner->keeps_times},
        .inner = inner,
        .context = context,
        .arena = context->arena,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    return &listed->storage;
}
