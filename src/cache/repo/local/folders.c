#include "folders.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

/* A folder that does not exist yet can be written if it can be created. */
static bool can_write(struct ce_arena *arena, const char *folder)
{
    for (const char *child = ""; ce_type_of(folder) == CE_ABSENT && !ce_equal(folder, child);) {
        child = folder;
        folder = ce_path_parent(arena, folder);
    }
    return ce_os_can_write(folder);
}

bool ce_store_folders_find(const struct ce_context *context, struct ce_store_folders *folders,
                           struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *chosen = ce_os_variable("CUDAENV_CACHE_DIR"), *users = ce_os_cache_folder(arena);
    *folders = (struct ce_store_folders){.own = ce_path_join(arena, context->home, "cache")};
    if (chosen)
        return ce_typed_path(arena, chosen, &folders->own, err) ||
               ce_wrap(err, "CUDAENV_CACHE_DIR");
    if (!users)
        return true;
    if (ce_os_variable("CUDAENV_HOME")) {
        if (can_write(arena, folders->own))
            return true;
        /* Looking at "." inside it also shows that this user may enter it. */
        if (ce_type_of(ce_path_join(arena, folders->own, ".")) == CE_FOLDER)
            folders->read_only = folders->own;
    }
    folders->personal = true;
    return ce_absolute_path(arena, ce_path_join(arena, users, "cudaenv"), &folders->own, err);
}

/* A umask of 002 lets the group write without anyone meaning it, so there it takes setgid too.
 * A link leads to a folder that somebody chose. */
void ce_store_folders_guard(const struct ce_store_folders *folders, bool create)
{
    struct ce_error ignored;
    struct ce_stat stat;
    if (!folders->personal || !ce_os_stat(folders->own, &stat, &ignored))
        return;
    bool shared = (stat.mode & 02020) == 02020 || stat.mode & 0002;
    if (stat.type == CE_ABSENT ? create && ce_make_folders(folders->own, &ignored)
                               : stat.type == CE_FOLDER && stat.mode & 0077 && !shared)
        ce_os_set_mode(folders->own, stat.type == CE_ABSENT ? 0700 : stat.mode & ~0077u, &ignored);
}

bool ce_cache_folder(const struct ce_context *context, const char **folder, struct ce_error *err)
{
    struct ce_store_folders folders;
    bool ok = ce_store_folders_find(context, &folders, err);
    *folder = folders.own;
    return ok;
}
