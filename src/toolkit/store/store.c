#include "cudaenv/toolkit/store.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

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
