#include "users_files.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "record.h"

struct search {
    struct ce_arena *arena;
    const char *folder;
    struct ce_map listed;
    struct ce_strings *paths;
};

static bool note_users_file(void *user, const char *path, const char *relative,
                            const struct ce_stat *stat, struct ce_error *err)
{
    (void)path, (void)err;
    struct search *search = user;
    const struct ce_listed *listed = ce_map_get(&search->listed, relative);
    /* cudaenv 0.1.0 made these links without listing them. */
    bool is_root_link =
        stat->type == CE_SYMLINK &&
        (ce_equal(relative, "include") || ce_equal(relative, "lib") || ce_equal(relative, "lib64"));
    if ((stat->type == CE_REGULAR || stat->type == CE_SYMLINK) &&
        !ce_path_inside(relative, CE_RECORD_FOLDER) &&
        (listed ? ce_listed_problem(listed, search->folder, CE_CHECK_METADATA) != NULL
                : !is_root_link))
        CE_PUSH(search->arena, search->paths, ce_copy(search->arena, relative));
    return true;
}

bool ce_tree_users_files(struct ce_arena *arena, const char *folder, struct ce_strings *paths,
                         struct ce_error *err)
{
    struct search search = {.arena = arena, .folder = folder, .paths = paths};
    struct ce_listing files;
    *paths = (struct ce_strings){0};
    ce_record_files(arena, folder, &files);
    CE_EACH (file, &files)
        ce_map_add(&search.listed, file->path, file);
    bool ok = ce_walk(folder, note_users_file, &search, err);
    ce_map_free(&search.listed);
    return ok;
}

/* A hard link takes no space, so a toolkit can be removed from a disk that is nearly full. */
static bool save_file(const char *from, const char *to, struct ce_error *err)
{
    struct ce_stat stat;
    return ce_os_stat(from, &stat, err) &&
           ((stat.type == CE_REGULAR && ce_os_hard_link(from, to, err)) ||
            (ce_copy_tree(from, to, err) &&
             (stat.type != CE_REGULAR || ce_os_flush_volume(to, err))));
}

bool ce_save_users_files(const struct ce_context *context, const char *root,
                         const struct ce_strings *paths, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *folder = ce_format(arena, "%s/saved/%s-", context->home, ce_path_name(root));
    if (!paths->count)
        return true;
    bool ok = ce_make_parents(folder, err) && ce_os_make_unique_folder(arena, folder, &folder, err);
    CE_EACH (path, paths) {
        const char *from = ce_path_join(arena, root, *path),
                   *to = ce_path_join(arena, folder, *path);
        ok = ok && ce_make_parents(to, err) && save_file(from, to, err);
    }
    if (!ok)
        return ce_wrap(err, "cannot save your files from %s", root);
    ce_log(context, CE_NOTICE, "saved %s%s in %s, as cudaenv did not write %s", paths->items[0],
           paths->count > 1 ? ce_format(arena, " and %zu more", paths->count - 1) : "", folder,
           paths->count > 1 ? "them" : "it");
    return true;
}
