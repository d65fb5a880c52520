#include "changes.h"

#include "cudaenv/core/text.h"
#include "toolkit.h"

#include <inttypes.h>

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

bool ce_flush_is_certain(void)
{
    return ce_wants_flush() && !ce_platform_native()->windows;
}

/* Names reach the disk in order and content does not, so the file counts even if it is empty. */
bool ce_tree_mark_unflushed(struct ce_arena *arena, const char *staged, struct ce_error *err)
{
    const char *boot = ce_os_boot_id(arena);
    return ce_write_new_file(ce_path_join(arena, staged, CE_RECORD_UNFLUSHED), boot, strlen(boot),
                             err);
}

enum age {
    ON_THE_DISK,
    FROM_THIS_BOOT,
    FROM_ANOTHER_BOOT,
};

static enum age age_of(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const char *boot;
    struct ce_error err;
    if (!ce_read_text(arena, ce_path_join(arena, toolkit->root, CE_RECORD_UNFLUSHED), CE_KIB, &boot,
                      &err))
        return err.kind == CE_NOT_FOUND ? ON_THE_DISK : FROM_ANOTHER_BOOT;
    return ce_equal(boot, ce_os_boot_id(arena)) ? FROM_THIS_BOOT : FROM_ANOTHER_BOOT;
}

struct inspection {
    const char *root;
    enum ce_check check;
    struct ce_listing files;
    struct ce_map by_path;
};

static bool inspect_file(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct inspection *inspection = user;
    const struct ce_listed *file = &inspection->files.items[index];
    return ce_map_get(&inspection->by_path, file->path) != file ||
           !ce_listed_was_lost(file, inspection->root, inspection->check) ||
           ce_fail(err, CE_INTEGRITY, "%s has lost its content", file->path);
}

static bool inspect(const struct ce_context *context, const char *root, enum ce_check check,
                    struct ce_error *err)
{
    struct inspection inspection = {.root = root, .check = check};
    if (!ce_record_files(context->arena, root, &inspection.files))
        return ce_fail(err, CE_INTEGRITY, "a listing of its files is lost");
    CE_EACH (file, &inspection.files)
        ce_map_add(&inspection.by_path, file->path, file);
    bool ok = ce_parallel(context->jobs, inspection.files.count, inspect_file, &inspection, err);
    ce_map_free(&inspection.by_path);
    return ok;
}

/* A tree that cannot be written to, as in an image, would be read whole at every use. So for that
 * one, the user's own home notes the boot in which it has passed. */
static const char *note_of(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    struct ce_stat mark;
    struct ce_error ignored;
    ce_os_stat(ce_path_join(context->arena, toolkit->root, CE_RECORD_UNFLUSHED), &mark, &ignored);
    const char *identity = ce_format(context->arena, "%s %" PRId64, toolkit->root, mark.modified);
    struct ce_digest digest = ce_sha256_of(identity, strlen(identity));
    return ce_format(context->arena, "%s/" CE_STAMPS_FOLDER "/tree-%s", context->home,
                     ce_digest_hex(&digest).text);
}

bool ce_toolkit_check_after_boot(const struct ce_context *context, const struct ce_toolkit *toolkit,
                                 struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *boot, *note;
    if (age_of(arena, toolkit) != FROM_ANOTHER_BOOT)
        return true;
    note = note_of(context, toolkit);
    if (ce_read_text(arena, note, CE_KIB, &boot, err) && ce_equal(boot, ce_os_boot_id(arena)))
        return true;
    ce_log(context, CE_DETAIL, "Checking %s, which was not flushed before the last boot",
           toolkit->root);
    if (!inspect(context, toolkit->root, CE_CHECK_CONTENT, err)) {
        if (err->kind != CE_INTEGRITY)
            return false;
        ce_error_add_context(err, "%s was not on the disk when the machine went down",
                             toolkit->root);
        return ce_hint(err, "run 'cudaenv install %s', which mends it",
                       toolkit->locked ? "--locked"
                                       : ce_version_show(toolkit->contents.release).text);
    }
    /* Another process may have put a new tree there meanwhile. */
    struct ce_error only_costs_a_check;
    if (age_of(arena, toolkit) != FROM_ANOTHER_BOOT ||
        (!ce_toolkit_is_shared(context, toolkit) &&
         ce_os_remove_file(ce_path_join(arena, toolkit->root, CE_RECORD_UNFLUSHED),
                           &only_costs_a_check)))
        return true;
    boot = ce_os_boot_id(arena);
    if (ce_make_parents(note, &only_costs_a_check))
        ce_os_output(note, false, boot, strlen(boot), &only_costs_a_check);
    return true;
}

bool ce_toolkit_lost_content(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    struct ce_error err;
    bool whole = age_of(context->arena, toolkit) == FROM_THIS_BOOT
                     ? inspect(context, toolkit->root, CE_CHECK_METADATA, &err)
                     : ce_toolkit_check_after_boot(context, toolkit, &err);
    return !whole && err.kind == CE_INTEGRITY;
}
