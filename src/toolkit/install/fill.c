#include "fill.h"

#include "cudaenv/core/text.h"
#include "pipeline.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/home/store.h"
#include "toolkit/source/source.h"

/* Manifests do not give the unpacked size. Toolkits take at least 2.5 times their archives, or 1.3
 * times from 12.8 on, where the device code is compressed already, and static libraries are about
 * half of that. These low estimates refuse no install that would fit. */
static uint64_t least_unpacked_size(const struct ce_archive *archive, struct ce_version release)
{
    uint64_t tenths = ce_version_before(release, 12, 8) ? 25 : 13;
    if (archive->subset == CE_SUBSET_HEADERS)
        return 0;
    bool has_static = archive->subset == CE_SUBSET_ALL && !archive->without_static;
    return archive->size * tenths / (has_static ? 10 : 20);
}

static bool check_space(const struct ce_context *context, uint64_t needed, struct ce_error *err)
{
    uint64_t available;
    if (!ce_os_free_space(context->home, &available, err))
        return false;
    if (available >= needed)
        return true;
    ce_error_set(err, CE_NO_SPACE, "not enough space: it needs at least %s, and %s has %s free",
                 ce_format_size(context->arena, needed), context->home,
                 ce_format_size(context->arena, available));
    return ce_hint(err, "try '--profile compiler', '--without static' or 'cudaenv gc', or set "
                        "CUDAENV_HOME to a folder on a larger disk");
}

static bool fill_from(const struct ce_context *context, struct ce_home_session *session,
                      struct ce_release_contents missing, const struct ce_source *source,
                      struct ce_error *err)
{
    missing.source = source->name;
    missing.archives = ce_archives_from(context->arena, &missing.archives, source->name);
    if (!missing.archives.count)
        return true;
    if (!source->locate(context, &missing.archives, ce_home_stage(context, session), err))
        return false;
    return source->fill ? source->fill(context, session, &missing, err)
                        : ce_pipeline_run(context, session, &missing, err);
}

/* Returns the archives that have to be downloaded, each of them once, in one part for each
 * platform. So a library's headers share a pipeline, and a conda client, with the compiler. */
static struct ce_toolkit_parts find_missing(const struct ce_context *context,
                                            const struct ce_toolkit *toolkit, enum ce_check check)
{
    struct ce_toolkit_parts parts = ce_toolkit_parts(context->arena, toolkit), missing = {0};
    struct ce_strings keys = {0};
    CE_EACH (part, &parts) {
        if (!missing.count || missing.items[missing.count - 1].platform != part->platform) {
            CE_PUSH(context->arena, &missing, *part);
            missing.items[missing.count - 1].archives = (struct ce_archives){0};
        }
        CE_EACH (archive, &part->archives) {
            const char *key = ce_store_key(context->arena, archive);
            if (!ce_strings_has(&keys, key) && !ce_store_has(context, archive, check))
                CE_PUSH(context->arena, &missing.items[missing.count - 1].archives, *archive);
            CE_PUSH(context->arena, &keys, key);
        }
    }
    return missing;
}

bool ce_store_fill(const struct ce_context *context, struct ce_home_session *session,
                   const struct ce_toolkit *toolkit, enum ce_check check, struct ce_filled *filled,
                   struct ce_error *err)
{
    struct ce_toolkit_parts missing = find_missing(context, toolkit, check);
    uint64_t needed = 0;
    *filled = (struct ce_filled){0};
    CE_EACH (part, &missing) {
        CE_EACH (archive, &part->archives) {
            if (!ce_source_named(archive->source)) {
                ce_error_set(err, CE_FAILED, "%s is from an unknown source, '%s'",
                             archive->component, archive->source);
                return ce_hint(err, "update cudaenv, or write the lock again with 'cudaenv lock'");
            }
            filled->downloaded += archive->size;
            needed += least_unpacked_size(archive, part->release);
        }
    }
    if (!check_space(context, needed, err))
        return false;
    CE_EACH (part, &missing) {
        for (size_t i = 0; ce_source_at(i); i++) {
            if (!fill_from(context, session, *part, ce_source_at(i), err)) {
                filled->failed_source = ce_source_at(i)->name;
                return false;
            }
        }
    }
    return true;
}

/* Stored archives on their way to and from the component cache. */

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
