#include "remote.h"

#include "cudaenv/base/map.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>
#include <pthread.h>

#define HEADING "cudaenv roster 1"
#define ROUNDS 10
#define REMOVED (-1) /* as a change's time */

static const char *const folders[] = {CE_PACKS, CE_ENTRIES, CE_MARKS, CE_USES};

struct rostered {
    struct ce_storage storage;
    struct ce_storage *inner;
    const struct ce_context *context;
    struct ce_arena *arena;
    pthread_mutex_t mutex;
    struct ce_objects
        changes[CE_COUNT(folders)]; /* that the rosters lack; their names are without the folder */
};

static const char *roster_of(const struct rostered *rostered, const char *folder)
{
    return ce_path_join(rostered->arena, CE_LISTING_FILES, folder);
}

static bool read_roster(struct rostered *rostered, const char *folder, const char *prefix,
                        struct ce_objects *objects, struct ce_error *err)
{
    struct ce_arena *arena = rostered->arena;
    struct ce_buf bytes = {0};
    bool ok = rostered->inner->read(rostered->inner, roster_of(rostered, folder), 0, CE_WHOLE,
                                    &bytes, err);
    struct ce_strings lines = ce_words(arena, ce_buf_finish(&bytes, arena), "\r\n");
    if (!ok)
        return err->kind == CE_NOT_FOUND;
    if (lines.count && !ce_equal(lines.items[0], HEADING))
        return ce_fail(err, CE_FAILED, "the remote's %s is damaged, or of a later cudaenv",
                       roster_of(rostered, folder));
    CE_EACH (line, &lines) {
        struct ce_strings fields = ce_words(arena, *line, " ");
        uint64_t size, time;
        if (fields.count == 3 && ce_after(fields.items[0], prefix) &&
            ce_is_object_name(fields.items[0]) && ce_parse_u64(fields.items[1], &size) &&
            ce_parse_u64(fields.items[2], &time))
            CE_PUSH(arena, objects,
                    (struct ce_object){fields.items[0], size, (int64_t)(time & INT64_MAX), 0});
    }
    return true;
}

static bool write_roster(struct rostered *rostered, const char *folder,
                         const struct ce_objects *objects, struct ce_error *err)
{
    struct ce_buf text = {0};
    ce_buf_add(&text, HEADING "\n");
    CE_EACH (object, objects)
        if (object->modified != REMOVED)
            ce_buf_format(&text, "%s %" PRIu64 " %" PRId64 "\n", object->name, object->size,
                          object->modified);
    struct ce_upload upload = {
        .name = roster_of(rostered, folder), .bytes = text.data, .size = text.size};
    bool ok = rostered->inner->write(rostered->inner, &upload, err);
    ce_buf_free(&text);
    return ok;
}

/* Returns whether the objects lacked any of the changes. */
static bool apply(struct ce_arena *arena, const struct ce_objects *changes,
                  struct ce_objects *objects)
{
    struct ce_map last = {0}, seen = {0};
    bool lacked = false;
    for (size_t i = changes->count; i--;)
        ce_map_add(&last, changes->items[i].name, &changes->items[i]);
    CE_EACH (object, objects) {
        const struct ce_object *change = ce_map_get(&last, object->name);
        ce_map_add(&seen, object->name, object->name);
        if (change && (change->modified == REMOVED || change->modified > object->modified)) {
            *object = *change;
            lacked = true;
        }
    }
    CE_EACH (change, changes) {
        if (ce_map_get(&last, change->name) == change && change->modified != REMOVED &&
            !ce_map_get(&seen, change->name)) {
            CE_PUSH(arena, objects, *change);
            lacked = true;
        }
    }
    ce_map_free(&last);
    ce_map_free(&seen);
    return lacked;
}

/* Such servers have no conditional write. So wait until a writer who read before our write must
 * have written too, and look again. A lost time of use is not worth that wait. */
static bool amend(struct rostered *rostered, size_t index, struct ce_error *err)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct ce_objects objects = {0};
        int64_t start = ce_os_ticks();
        if (!ce_os_check_interrupt(err) ||
            !read_roster(rostered, folders[index], "", &objects, err))
            return false;
        bool lacked = apply(rostered->arena, &rostered->changes[index], &objects);
        if (lacked && !write_roster(rostered, folders[index], &objects, err))
            return false;
        if (!lacked || ce_equal(folders[index], CE_USES)) {
            rostered->changes[index].count = 0;
            return true;
        }
        int64_t pause = CE_SECOND / 10 + 3 * (ce_os_ticks() - start);
        ce_os_sleep(pause + ce_os_ticks() % pause);
    }
    return ce_fail(err, CE_FAILED, "other machines keep overwriting the remote's %s",
                   roster_of(rostered, folders[index]));
}

static bool gives_no_listing(const struct ce_error *err)
{
    return err->kind == CE_UNSUPPORTED || err->kind == CE_NOT_FOUND;
}

static bool rostered_list(struct ce_storage *storage, const char *folder, const char *prefix,
                          struct ce_objects *objects, struct ce_error *err)
{
    struct rostered *rostered = (struct rostered *)storage;
    if (rostered->inner->list(rostered->inner, folder, prefix, objects, err))
        return true;
    bool ok = gives_no_listing(err);
    for (size_t i = 0; ok && i < CE_COUNT(folders); i++)
        ok = !rostered->changes[i].count || amend(rostered, i, err);
    return ok && read_roster(rostered, folder, prefix, objects, err);
}

static bool note(struct rostered *rostered, const char *name, uint64_t size, int64_t time)
{
    pthread_mutex_lock(&rostered->mutex);
    for (size_t i = 0; i < CE_COUNT(folders); i++)
        if (ce_path_inside(name, folders[i]))
            CE_PUSH(
                rostered->arena, &rostered->changes[i],
                (struct ce_object){ce_copy(rostered->arena, ce_path_name(name)), size, time, 0});
    pthread_mutex_unlock(&rostered->mutex);
    return true;
}

static bool rostered_read(struct ce_storage *storage, const char *name, uint64_t offset,
                          uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    struct ce_storage *inner = ((struct rostered *)storage)->inner;
    return inner->read(inner, name, offset, size, bytes, err);
}

static bool rostered_write(struct ce_storage *storage, const struct ce_upload *upload,
                           struct ce_error *err)
{
    struct rostered *rostered = (struct rostered *)storage;
    return rostered->inner->write(rostered->inner, upload, err) &&
           note(rostered, upload->name, upload->size, ce_os_now());
}

static bool rostered_remove(struct ce_storage *storage, const char *name, struct ce_error *err)
{
    struct rostered *rostered = (struct rostered *)storage;
    return rostered->inner->remove(rostered->inner, name, err) && note(rostered, name, 0, REMOVED);
}

static bool bring_up_to_date(struct rostered *rostered, size_t index, struct ce_error *err)
{
    struct ce_objects objects = {0};
    if (rostered->inner->list(rostered->inner, folders[index], "", &objects, err))
        return write_roster(rostered, folders[index], &objects, err);
    return gives_no_listing(err) && amend(rostered, index, err);
}

static void rostered_close(struct ce_storage *storage)
{
    struct rostered *rostered = (struct rostered *)storage;
    struct ce_error err;
    for (size_t i = 0; i < CE_COUNT(folders); i++)
        if (rostered->changes[i].count && !bring_up_to_date(rostered, i, &err))
            ce_log(rostered->context, CE_NOTICE, "the remote's list of %s is out of date: %s",
                   folders[i], err.message);
    if (rostered->inner->close)
        rostered->inner->close(rostered->inner);
}

struct ce_storage *ce_storage_with_listing_files(const struct ce_context *context,
                                                 struct ce_storage *inner)
{
    struct rostered *rostered = CE_NEW(context->arena, struct rostered, 1);
    *rostered = (struct rostered){
        .storage = {.read = rostered_read,
                    .write = rostered_write,
                    .list = rostered_list,
                    .remove = rostered_remove,
                    .close = rostered_close},
        .inner = inner,
        .context = context,
        .arena = context->arena,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    return &rostered->storage;
}
