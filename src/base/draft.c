#include "cudaenv/base/draft.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/move.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>

static bool open_named(struct ce_draft *draft, struct ce_file *file, struct ce_error *err)
{
    draft->is_named = ce_os_open(draft->temporary_path, CE_OPEN_NEW, file, err);
    return draft->is_named;
}

bool ce_draft_open(struct ce_arena *arena, const char *path, struct ce_draft *draft,
                   struct ce_error *err)
{
    *draft = (struct ce_draft){
        .path = path,
        .temporary_path = ce_format(arena, "%s.%" PRIx64 ".tmp", path, (uint64_t)ce_os_ticks())};
    return ce_os_open_unnamed(path, &draft->file) || open_named(draft, &draft->file, err);
}

/* Naming a file is making a hard link, which some file systems refuse. */
static bool copy_to_temporary_path(struct ce_draft *draft, struct ce_error *err)
{
    struct ce_file copy = {0};
    struct ce_stat stat;
    char block[64 * CE_KIB];
    size_t size = sizeof block;
    bool ok = ce_os_file_stat(&draft->file, &stat, err) && open_named(draft, &copy, err);
    for (uint64_t at = 0; ok && size == sizeof block; at += size)
        ok = ce_os_read(&draft->file, at, block, sizeof block, &size, err) &&
             ce_os_write(&copy, at, block, size, err);
    ok = ok && ce_os_file_set_mode_and_time(&copy, stat.mode, stat.modified, err) &&
         ce_os_close(&copy, err);
    ce_os_close_quietly(&copy);
    return ok;
}

bool ce_draft_publish(struct ce_draft *draft, struct ce_error *err)
{
    if (!draft->is_named && ce_os_name_file(&draft->file, draft->path, err))
        return ce_os_close(&draft->file, err);
    if (!draft->is_named)
        draft->is_named = ce_os_name_file(&draft->file, draft->temporary_path, err);
    if ((!draft->is_named && !copy_to_temporary_path(draft, err)) ||
        !ce_os_close(&draft->file, err) || !ce_move(draft->temporary_path, draft->path, err))
        return false;
    draft->is_named = false;
    return true;
}

void ce_draft_close(struct ce_draft *draft)
{
    ce_os_close_quietly(&draft->file);
    if (draft->is_named)
        ce_remove_tree_quietly(draft->temporary_path);
    *draft = (struct ce_draft){0};
}
