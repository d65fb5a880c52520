/* The component store: each archive unpacked once, read-only, under its digest. */
#ifndef CUDAENV_TOOLKIT_STORE_H
#define CUDAENV_TOOLKIT_STORE_H

#include "cudaenv/toolkit/archive.h"
#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/listing.h"

/* What a stored component's folder holds. */
#define CE_STORE_FILES "files"
#define CE_STORE_LISTING "listing"

const char *ce_store_key(struct ce_arena *arena, const struct ce_archive *archive);
const char *ce_store_path(const struct ce_context *context, const char *key);
/* Whether the store has the archive's files and they pass the check. */
bool ce_store_has(const struct ce_context *context, const struct ce_archive *archive,
                  enum ce_check check);
/* The same for a folder that is on its way there. */
bool ce_store_folder_is_sound(const char *folder, enum ce_check check);
/* The archives that the store has no folder for. */
struct ce_archives ce_store_lacks(const struct ce_context *context,
                                  const struct ce_archives *archives);
/* Takes out the components that their installer turned out not to have. */
void ce_store_drop_empty(const struct ce_context *context, struct ce_archives *archives);
/* Gets the archives that the store lacks, or has in a state that fails the check. Components that
 * were finished before a failure stay. `downloaded` is the size of the archives that were read. */
bool ce_store_fill(const struct ce_context *context, struct ce_home_session *session,
                   const struct ce_release_contents *wanted, enum ce_check check,
                   uint64_t *downloaded, struct ce_error *err);

/* Gets what the store lacks from the context's shelf, as far as that has it. */
bool ce_store_restore_cached(const struct ce_context *context, struct ce_home_session *session,
                             const struct ce_release_contents *wanted, struct ce_error *err);
/* Puts on the shelf what did not come from there. */
bool ce_store_save_to_cache(const struct ce_context *context, const struct ce_home_session *session,
                            const struct ce_release_contents *contents, struct ce_error *err);

#endif
