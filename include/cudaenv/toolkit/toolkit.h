/* Installed toolkits. Each one's record is a file inside it, so there is no index to go stale. */
#ifndef CUDAENV_TOOLKIT_TOOLKIT_H
#define CUDAENV_TOOLKIT_TOOLKIT_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/archive.h"
#include "cudaenv/toolkit/listing.h"

struct ce_toolkit {
    struct ce_release_contents contents; /* the archives that it was made from */
    const char *root;
    const char *math_root;     /* of an HPC SDK's math libraries, or NULL */
    const char *host_compiler; /* the one that the user fixed, or NULL to choose at each use */
    bool without_static;
    uint64_t bytes;
};

/* Where its record is. That is its root too, unless it was adopted. */
const char *ce_toolkit_folder(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release);
bool ce_toolkit_releases(const struct ce_context *context, const struct ce_platform *platform,
                         struct ce_versions *releases, struct ce_error *err);
/* The newest installed release that matches; CE_NOT_FOUND when there is none. */
bool ce_toolkit_match(const struct ce_context *context, const struct ce_platform *platform,
                      struct ce_version wanted, struct ce_version *release, struct ce_error *err);
/* ce_toolkit_match and the record. A damaged record is CE_INTEGRITY. */
bool ce_toolkit_open(const struct ce_context *context, const struct ce_platform *platform,
                     struct ce_version wanted, struct ce_toolkit *toolkit, struct ce_error *err);
/* Fails for an adopted toolkit that has gone. */
bool ce_toolkit_is_there(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                         struct ce_error *err);
/* Writes the record into a staged tree. */
bool ce_toolkit_write_record(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                             const char *staged, struct ce_error *err);

/* Where a tree keeps the listing of one stored component, or with "" that of its own additions. */
const char *ce_toolkit_listing_path(struct ce_arena *arena, const char *root,
                                    const char *store_key);
/* Every file of the toolkit at `root`, from its listings. Where two components have one path, the
 * first has it. */
bool ce_toolkit_files(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *root,
                      struct ce_listing *files, struct ce_error *err);

#endif
