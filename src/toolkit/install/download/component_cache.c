/* Stored archives on their way to and from the component cache. */
#include "fill.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* The 1 is the version of the store's format. The platform decides where the files are placed. */
static const char *key_of(const struct ce_context *context, const struct ce_platform *platform,
                          const struct ce_archive *archive)
{
    return ce_format(context->arena, "cudaenv-component-1-%s-%s-%s", platform->name,
                     archive->component, ce_store_key(context->arena, archive));
}

static bool restore_one(const struct ce_context *context, struct ce_home_session *session,
                        const char *key, const struct ce_archive *archive,
                        struct ce_strings *restored, struct ce_error *err)
{
    const struct ce_component_cache *cache = &context->component_cache;
    const char *staged = ce_home_stage(context, session);
    bool found;
    if (!ce_make_folders(staged, err) || !cache->fetch(cache->user, key, staged, ".", &found, err))
        return false;
    if (!found)
        return true;
    if (!ce_store_folder_is_sound(staged)) {
        ce_log(context, CE_NOTICE,
               "the cache's %s is not a whole component; 'cudaenv cache rm' removes it", key);
        return true;
    }
    ce_log(context, CE_STATUS, "%s: from the cache", archive->component);
    CE_PUSH(context->arena, restored, key);
    if (!ce_home_publish(context, session, staged,
                         ce_store_path(context, ce_store_key(context->arena, archive)), err))
        return false;
    /* The cache has checked each byte that it wrote. */
    struct ce_archive restored_archive = *archive;
    ce_store_stamp(context, session, &(struct ce_archives){.items = &restored_archive, .count = 1},
                   false);
    return true;
}

bool ce_store_restore_cached(const struct ce_context *context, struct ce_home_session *session,
                             const struct ce_toolkit *toolkit, struct ce_strings *restored,
                             struct ce_error *err)
{
    struct ce_toolkit_parts parts = ce_toolkit_parts(context->arena, toolkit);
    if (!context->component_cache.fetch)
        return true;
    CE_EACH (part, &parts)
        CE_EACH (archive, &part->archives)
            if (!ce_store_has(context, archive, CE_CHECK_METADATA) &&
                !restore_one(context, session, key_of(context, part->platform, archive), archive,
                             restored, err))
                return false;
    return true;
}

/* Returns the folder that holds exactly what the archive's key promises, unedited, or NULL. */
static const char *folder_to_save(const struct ce_context *context,
                                  const struct ce_archive *archive)
{
    const char *folder = ce_store_find(context, archive);
    if (folder && ce_equal(ce_path_name(folder), ce_store_key(context->arena, archive)) &&
        ce_store_has(context, archive, CE_CHECK_METADATA))
        return folder;
    return NULL;
}

bool ce_store_save_to_cache(const struct ce_context *context, const struct ce_toolkit *toolkit,
                            const struct ce_strings *restored, struct ce_error *err)
{
    const struct ce_component_cache *cache = &context->component_cache;
    struct ce_toolkit_parts parts = ce_toolkit_parts(context->arena, toolkit);
    if (!cache->keep)
        return true;
    CE_EACH (part, &parts) {
        CE_EACH (archive, &part->archives) {
            const char *key = key_of(context, part->platform, archive);
            const char *folder =
                ce_strings_has(restored, key) ? NULL : folder_to_save(context, archive);
            if (folder && !cache->keep(cache->user, key, folder, ".", err))
                return ce_wrap(err, "it is installed, but not in the cache");
        }
    }
    return true;
}
