/* From an installer to stored components. A 7z needs seeking, so the download comes first. */
#include "installer.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/toolkit/store.h"
#include "toolkit/source/fetch.h"

static bool store_components(const struct ce_context *context, struct ce_home_session *session,
                             const struct ce_release_contents *contents, const char *path,
                             struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    size_t count = contents->archives.count;
    struct ce_unpacker *unpackers = CE_NEW(arena, struct ce_unpacker, count);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        unpackers[i] = (struct ce_unpacker){
            .archive = &contents->archives.items[i],
            .platform = contents->platform,
            .folder = ce_path_join(arena, ce_home_stage(context, session), CE_STORE_FILES)};
        ok = ok && ce_make_folders(unpackers[i].folder, err);
    }
    ok = ok && ce_installer_unpack(context, path, unpackers, count, err);
    for (size_t i = 0; i < count; i++) {
        ok = ok && ce_listing_write(&unpackers[i].listing,
                                    ce_path_join(arena, ce_path_parent(arena, unpackers[i].folder),
                                                 CE_STORE_LISTING),
                                    err);
        ce_unpacker_free(&unpackers[i]);
    }
    ok = ok && ce_flush_before_publishing(session->staging, err);
    for (size_t i = 0; ok && i < count; i++)
        ok =
            ce_home_publish(context, session, ce_path_parent(arena, unpackers[i].folder),
                            ce_store_path(context, ce_store_key(arena, unpackers[i].archive)), err);
    return ok;
}

bool ce_installer_fill(const struct ce_context *context, struct ce_home_session *session,
                       const struct ce_release_contents *contents, struct ce_error *err)
{
    const struct ce_archive *installer = contents->archives.items;
    CE_EACH (archive, &contents->archives)
        if (!ce_digest_equal(&archive->sha256, &installer->sha256))
            return ce_fail(err, CE_FAILED, "its components are from two installers");
    if (!installer->address) {
        ce_error_set(err, CE_FAILED, "it came from an installer that was given with --from");
        return ce_hint(err, "uninstall it, and run 'cudaenv install --from' with that file again");
    }
    /* The file of --from was hashed when it was identified. */
    const char *path = installer->address;
    if ((path != contents->installer.file && !ce_archive_fetch(context, installer, &path, err)) ||
        !store_components(context, session, contents, path, err))
        return false;
    if (ce_address_is_remote(installer->address))
        ce_remove_tree_quietly(path);
    return true;
}
