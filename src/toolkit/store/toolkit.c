/* Finding installed toolkits and their files. */
#include "cudaenv/toolkit/toolkit.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/map.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/layout.h"
#include "cudaenv/toolkit/store.h"

/* Named by platform, since machines of several kinds may share one home. */
static const char *toolkits_folder(const struct ce_context *context,
                                   const struct ce_platform *platform)
{
    return ce_format(context->arena, "%s/toolkits/%s", context->home, platform->name);
}

const char *ce_toolkit_folder(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release)
{
    return ce_path_join(context->arena, toolkits_folder(context, platform),
                        ce_version_show(release).text);
}

bool ce_toolkit_releases(const struct ce_context *context, const struct ce_platform *platform,
                         struct ce_versions *releases, struct ce_error *err)
{
    struct ce_strings names;
    struct ce_version release;
    *releases = (struct ce_versions){0};
    if (!ce_list_folder(context->arena, toolkits_folder(context, platform), &names, err))
        return false;
    CE_EACH (name, &names)
        if (ce_release_parse(*name, &release))
            ce_versions_add(context->arena, releases, release);
    return true;
}

bool ce_toolkit_match(const struct ce_context *context, const struct ce_platform *platform,
                      struct ce_version wanted, struct ce_version *release, struct ce_error *err)
{
    struct ce_versions installed;
    if (!ce_toolkit_releases(context, platform, &installed, err))
        return false;
    if (ce_versions_newest(&installed, wanted, release))
        return true;
    struct ce_version_text name = ce_version_show(wanted);
    ce_error_set(err, CE_NOT_FOUND, "CUDA %s is not installed", name.text);
    if (!installed.count)
        return ce_hint(err, "run 'cudaenv install %s'", name.text);
    return ce_hint(err, "run 'cudaenv install %s', or use %s", name.text,
                   ce_versions_nearest(context->arena, &installed, wanted));
}

bool ce_toolkit_is_there(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                         struct ce_error *err)
{
    if (!ce_is_adopted(&toolkit->contents) ||
        ce_os_executable(arena, ce_path_join(arena, toolkit->root, "bin/nvcc")))
        return true;
    ce_error_set(err, CE_NOT_FOUND, "the adopted toolkit in %s has gone", toolkit->root);
    return ce_hint(err, "run 'cudaenv uninstall %s'",
                   ce_version_show(toolkit->contents.release).text);
}

const char *ce_toolkit_listing_path(struct ce_arena *arena, const char *root, const char *store_key)
{
    return ce_format(arena, "%s/" CE_RECORD_FOLDER "/%s.listing", root,
                     *store_key ? store_key : "toolkit");
}

static bool add_listing(struct ce_arena *arena, const char *root, const char *store_key,
                        struct ce_listing *files, struct ce_error *err)
{
    size_t first = files->count;
    bool ok = ce_listing_read(arena, ce_toolkit_listing_path(arena, root, store_key), files, err);
    for (size_t i = first; i < files->count; i++)
        files->items[i].store_key = store_key;
    return ok;
}

bool ce_toolkit_files(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *root,
                      struct ce_listing *files, struct ce_error *err)
{
    *files = (struct ce_listing){0};
    if (!add_listing(arena, root, "", files, err))
        return false;
    CE_EACH (archive, &toolkit->contents.archives)
        if (!add_listing(arena, root, ce_store_key(arena, archive), files, err))
            return false;
    ce_layout_add_links(arena, toolkit->contents.platform, files);

    struct ce_map taken = {0};
    size_t kept = 0;
    CE_EACH (file, files)
        if (!ce_map_add(&taken, file->path, file->path))
            files->items[kept++] = *file;
    files->count = kept;
    ce_map_free(&taken);
    return true;
}
