#include "view.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* Names and links together may nest this deep. */
#define DEPTH_LIMIT 512

/* Returns what the link holds, or NULL when the path names no link. */
static const char *inspect(struct ce_arena *arena, const char *path, struct ce_stat *stat)
{
    const char *target = NULL;
    struct ce_error err;
    if (!ce_os_stat(*path ? path : ".", stat, &err) ||
        (stat->type == CE_SYMLINK && !ce_os_read_link(arena, path, &target, &err)))
        *stat = (struct ce_stat){.type = CE_SPECIAL};
    return target;
}

static const struct ce_place *find(struct ce_view *view, const char *path, size_t size,
                                   unsigned depth);

/* A name that is made, removed or renamed changes its folder, and also the inode that it names. */
static struct ce_place step_down(struct ce_view *view, const struct ce_place *folder,
                                 const char *path, const char *name, unsigned depth)
{
    struct ce_arena *arena = view->arena;
    struct ce_place place = {.real = ce_equal(name, "..") ? ce_path_parent(arena, folder->real)
                                                          : ce_path_join(arena, folder->real, name),
                             .may_have_moved = folder->may_have_moved};
    if (folder->stat.type != CE_FOLDER) {
        place.stat.type = folder->stat.type == CE_ABSENT ? CE_ABSENT : CE_SPECIAL;
        return place;
    }
    const char *target = inspect(arena, path, &place.stat);
    bool is_busy = !ce_was_unchanged_at(&folder->stat, view->since);
    place.may_have_vanished = is_busy && place.stat.type == CE_ABSENT;
    place.may_have_moved |= is_busy && !ce_was_unchanged_at(&place.stat, view->since);
    if (!target)
        return place;
    bool may_have_moved = place.may_have_moved;
    if (!ce_os_is_absolute(target))
        target = ce_path_join(arena, folder->real, target);
    place = *find(view, target, strlen(target), depth + 1);
    place.may_have_moved |= may_have_moved;
    return place;
}

/* The path is the first `size` bytes. */
static const struct ce_place *find(struct ce_view *view, const char *path, size_t size,
                                   unsigned depth)
{
    struct ce_place *place = ce_map_find(&view->places, path, size);
    if (place)
        return place;
    place = CE_NEW(view->arena, struct ce_place, 1);
    if (path[size])
        path = ce_copy_bytes(view->arena, path, size);
    /* A link that leads back to itself finds this. */
    *place = (struct ce_place){.real = path, .stat.type = CE_SPECIAL};
    ce_map_insert(&view->places, path, size, place);
    const char *name = ce_path_name(path);
    if (!*path || ce_equal(path, "/")) {
        place->real = *path ? path : view->folder;
        inspect(view->arena, path, &place->stat);
    } else if (depth < DEPTH_LIMIT) {
        size_t start = (size_t)(name - path);
        const struct ce_place *folder = find(view, path, start - (start > 1), depth + 1);
        bool is_folder_itself = folder->stat.type == CE_FOLDER && (!*name || ce_equal(name, "."));
        *place = is_folder_itself ? *folder : step_down(view, folder, path, name, depth);
    }
    return place;
}

const struct ce_place *ce_view_find(struct ce_view *view, const char *path)
{
    return find(view, path, strlen(path), 0);
}

void ce_view_free(struct ce_view *view)
{
    ce_map_free(&view->places);
}
