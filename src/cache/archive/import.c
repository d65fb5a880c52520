/* An import unpacks the archive in a temporary folder, and saves that. */
#include "cudaenv/cache/archive.h"

#include "cache/repo/repo.h"
#include "cache/tree/patterns.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/map.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "unpack.h"

/* With more outermost members than this, one wildcard stands for them all. */
#define PATTERN_LIMIT 100

static bool is_outermost(const struct ce_map *members, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        if (ce_map_find(members, name, (size_t)(slash - name)))
            return false;
    return true;
}

/* These are the paths that an exported entry was saved with, but for their exclusions. A line of
 * patterns cannot hold every name. */
static struct ce_strings patterns_for(struct ce_arena *arena, const struct ce_strings *members)
{
    struct ce_strings patterns = {0};
    struct ce_map listed = {0};
    bool writable = true;
    CE_EACH (name, members)
        ce_map_add(&listed, *name, *name);
    CE_EACH (name, members) {
        if (patterns.count > PATTERN_LIMIT || !is_outermost(&listed, *name))
            continue;
        writable &= !strpbrk(*name, "\r\n") && ce_equal(ce_trim(arena, *name), *name);
        CE_PUSH(arena, &patterns, ce_format(arena, "./%s", ce_glob_escape(arena, *name)));
    }
    ce_map_free(&listed);
    return writable && patterns.count <= PATTERN_LIMIT ? patterns : ce_words(arena, "*", "");
}

bool ce_cache_import(struct ce_cache *cache, const char *path,
                     const struct ce_save_request *request, struct ce_save_result *result,
                     struct ce_error *err)
{
    struct ce_arena *arena = cache->arena;
    struct ce_save_request save = *request;
    struct ce_strings members;
    const char *temporary, *folder;
    if (!ce_cache_check_writable(cache, err) ||
        !ce_absolute_path(arena, ce_os_temporary_folder(), &temporary, err))
        return false;
    const char *prefix = ce_path_join(arena, ce_resolve_path(arena, temporary), "cudaenv-import-");
    if (!ce_os_make_unique_folder(arena, prefix, &folder, err))
        return false;
    bool ok = ce_archive_unpack(arena, path, folder, &members, err) &&
              (members.count || ce_fail(err, CE_FAILED, "it is empty"));
    if (!ok && err->kind == CE_NO_SPACE)
        ce_error_set_hint(err, "set TMPDIR to a folder with room for the unpacked files");
    if (!ok && err->kind != CE_INTERRUPTED)
        ce_error_add_context(err, "cannot import %s", path);
    if (ok && !save.where.paths.count)
        save.where.paths = patterns_for(arena, &members);
    save.where.unpacked = folder;
    save.where.no_local_copy = true;
    ok = ok && ce_cache_save(cache, &save, result, err);
    ce_remove_tree_quietly(folder);
    return ok;
}
