#include "access.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "storage.h"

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
bool ce_store_create_file(const char *root, const char *path, struct ce_file *file,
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

void ce_store_restrict_file(const char *root, const char *path)
{
    struct ce_error ignored;
    uint32_t mode = mode_of(path), wanted = mode & 0077 ? mode & mode_for_files(root) : mode;
    if (wanted != mode)
        ce_os_set_mode(path, wanted, &ignored);
}

void ce_store_release_file(const char *path)
{
    struct ce_arena arena = {0};
    struct ce_error ignored;
    uint32_t mode = mode_of(path), wanted = mode | (mode_of(ce_path_parent(&arena, path)) & 0044);
    if (mode && wanted != mode)
        ce_os_set_mode(path, wanted, &ignored);
    ce_arena_free(&arena);
}
