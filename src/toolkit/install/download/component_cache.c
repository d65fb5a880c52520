/* Stored components on their way to and from the component cache. */
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "fill.h"

/* The number is that of the store's format and layout. A platform decides where files go. */
static const char *key_of(const struct ce_context *context,
                          const struct ce_release_contents *contents,
                          const struct ce_archive *archive)
{
    return ce_format(context->arena, "cudaenv-component-1-%s-%s-%s", contents->platform->name,
                     archive->component, ce_store_key(context->arena, archive));
}

static bool fetch_one(const struct ce_context *context, struct ce_home_session *session,
                      const struct ce_release_contents *contents, const struct ce_archive *archive,
                      struct ce_error *err)
{
    const char *stage = ce_home_stage(context, session), *key = key_of(context, contents, archive);
    bool found;
    if (!ce_make_folders(stage, err) ||
        !context->component_cache.fetch(context->component_cache.user, key, stage, ".", &found,
                                        err))
        return false;
    if (!found)
        return true;
    if (!ce_store_folder_is_sound(stage, CE_CHECK_METADATA)) {
        ce_log(context, CE_NOTICE,
               "the cache's %s is not a whole component; 'cudaenv cache rm' removes it", key);
        return true;
    }
    ce_log(context, CE_STATUS, "%s: from the cache", archive->component);
    CE_PUSH(context->arena, &session->restored_keys, key);
    return ce_home_publish(context, session, stage,
                           ce_store_path(context, ce_store_key(context->arena, archive)), err);
}

bool ce_store_restore_cached(const struct ce_context *context, struct ce_home_session *session,
                             const struct ce_release_contents *wanted, struct ce_error *err)
{
    CE_EACH (archive, &wanted->archives)
        if (context->component_cache.fetch && !ce_store_has(context, archive, CE_CHECK_METADATA) &&
            !fetch_one(context, session, wanted, archive, err))
            return false;
    return true;
}

bool ce_store_save_to_cache(const struct ce_context *context, const struct ce_home_session *session,
                            const struct ce_release_contents *contents, struct ce_error *err)
{
    CE_EACH (archive, &contents->archives) {
        const char *key = key_of(context, contents, archive);
        if (context->component_cache.keep && !ce_strings_has(&session->restored_keys, key) &&
            ce_store_has(context, archive, CE_CHECK_METADATA) &&
            !context->component_cache.keep(
                context->component_cache.user, key,
                ce_store_path(context, ce_store_key(context->arena, archive)), ".", err))
            return ce_wrap(err, "it is installed, but not in the cache");
    }
    return true;
}
