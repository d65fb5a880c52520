#include "cudaenv/toolkit/store.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "toolkit/install/pipeline.h"

const char *ce_store_key(struct ce_arena *arena, const struct ce_archive *archive)
{
    return ce_format(arena, "%s%s%s%s", ce_digest_hex(&archive->sha256).text,
                     archive->variant ? "-" : "", archive->variant ? archive->variant : "",
                     archive->without_static ? "-shared" : "");
}

const char *ce_store_path(const struct ce_context *context, const char *key)
{
    return ce_format(context->arena, "%s/store/%s", context->home, key);
}

bool ce_store_has(const struct ce_context *context, const struct ce_archive *archive,
                  enum ce_check check)
{
    return ce_store_folder_is_sound(ce_store_path(context, ce_store_key(context->arena, archive)),
                                    check);
}

bool ce_store_folder_is_sound(const char *folder, enum ce_check check)
{
    struct ce_arena arena = {0};
    struct ce_listing listing = {0};
    struct ce_error err;

    const char *files = ce_path_join(&arena, folder, CE_STORE_FILES);
    bool sound =
        ce_listing_read(&arena, ce_path_join(&arena, folder, CE_STORE_LISTING), &listing, &err);
    /* A time can change without the bytes, as when a home is copied; then the bytes decide. */
    CE_EACH (file, &listing)
        sound = sound &&
                (file->target || !ce_listed_problem(file, files, check) ||
                 (check == CE_CHECK_METADATA && !ce_listed_problem(file, files, CE_CHECK_CONTENT)));
    ce_arena_free(&arena);
    return sound;
}

struct ce_archives ce_store_lacks(const struct ce_context *context,
                                  const struct ce_archives *archives)
{
    struct ce_archives lacking = {0};
    CE_EACH (archive, archives)
        if (ce_type_of(ce_store_path(context, ce_store_key(context->arena, archive))) == CE_ABSENT)
            CE_PUSH(context->arena, &lacking, *archive);
    return lacking;
}

static bool is_stored_empty(const struct ce_context *context, struct ce_archive archive,
                            bool without_static)
{
    struct ce_listing listing = {0};
    struct ce_error ignored;
    archive.without_static = without_static;
    const char *path =
        ce_path_join(context->arena, ce_store_path(context, ce_store_key(context->arena, &archive)),
                     CE_STORE_LISTING);
    return ce_listing_read(context->arena, path, &listing, &ignored) && !listing.count;
}

void ce_store_drop_empty(const struct ce_context *context, struct ce_archives *archives)
{
    struct ce_archives all = *archives;
    *archives = (struct ce_archives){0};
    CE_EACH (archive, &all)
        if (!ce_archive_is_in_installer(archive) || !(is_stored_empty(context, *archive, false) ||
                                                      is_stored_empty(context, *archive, true)))
            CE_PUSH(context->arena, archives, *archive);
}

/* Manifests do not give the unpacked size. Toolkits take at least 2.5 times their archives, or 1.3
 * times from 12.8 on, where the device code is compressed already. The low end refuses no install
 * that would fit. */
static bool check_space(const struct ce_context *context, const struct ce_release_contents *offer,
                        struct ce_error *err)
{
    uint64_t tenths =
        ce_version_compare(offer->release, (struct ce_version){{12, 8}, 2}) < 0 ? 25 : 13;
    uint64_t available, needed = 0;
    CE_EACH (archive, &offer->archives)
        needed += archive->size * tenths / (archive->without_static ? 20 : 10);
    if (!ce_os_free_space(context->home, &available, err))
        return false;
    if (available >= needed)
        return true;
    ce_error_set(err, CE_FAILED, "not enough space: it needs at least %s, and %s has %s free",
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
    return !missing.archives.count ||
           (source->locate(context, &missing.archives, ce_home_stage(context, session), err) &&
            (source->fill ? source->fill : ce_pipeline_run)(context, session, &missing, err));
}

bool ce_store_fill(const struct ce_context *context, struct ce_home_session *session,
                   const struct ce_release_contents *wanted, enum ce_check check,
                   uint64_t *downloaded, struct ce_error *err)
{
    struct ce_release_contents missing = *wanted;
    struct ce_strings keys = {0};
    missing.archives = (struct ce_archives){0};
    CE_EACH (archive, &wanted->archives) {
        const char *key = ce_store_key(context->arena, archive);
        if (!ce_strings_has(&keys, key) && !ce_store_has(context, archive, check))
            CE_PUSH(context->arena, &missing.archives, *archive);
        CE_PUSH(context->arena, &keys, key);
    }
    *downloaded = ce_archives_size(&missing.archives);
    bool ok = check_space(context, &missing, err);
    for (size_t i = 0; ok && ce_source_at(i); i++)
        ok = fill_from(context, session, missing, ce_source_at(i), err);
    return ok;
}
