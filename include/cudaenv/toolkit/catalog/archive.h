/* Archives: the files that a toolkit is made from, as manifests, records and lock files list them.
 */
#ifndef CUDAENV_TOOLKIT_CATALOG_ARCHIVE_H
#define CUDAENV_TOOLKIT_CATALOG_ARCHIVE_H

#include "cudaenv/base/crypto.h"
#include "cudaenv/toolkit/catalog/version.h"

/* The part of a component that is unpacked. */
enum ce_subset {
    CE_SUBSET_ALL,
    CE_SUBSET_HEADERS, /* what it takes to compile against a library */
    CE_SUBSET_RUNTIME, /* what it takes to run programs */
};

/* A component consists of one archive or several. Each component of an installer counts as an
 * archive of its own, with the installer's file and digest and the component as its variant. */
struct ce_archive {
    const char *source; /* the name of the source that has it */
    const char *component;
    const char *version;
    const char *file;    /* relative to the source's root, so that it names no host or secret */
    const char *variant; /* the part of the file that is unpacked, or NULL for all of it */
    uint64_t size;       /* 0 for an installer, whose size is not published */
    struct ce_digest sha256;
    bool without_static; /* its static libraries are not unpacked */
    enum ce_subset subset;
    bool extra;    /* a developer has added this tool to a lock's tree, and the lock lacks it */
    bool borrowed; /* this plan chose it for a part that the release's source lacks; never stored */
    const char *address; /* a URL or path that the source's `locate` sets; it is never stored */
};

struct ce_archives {
    CE_VECTOR(struct ce_archive);
};

/* The values of --from and --sha256. Either may be NULL. */
struct ce_installer_file {
    const char *file;
    const struct ce_digest *sha256;
};

/* Archives of one release for one platform: all that a source has, or those of one toolkit. */
struct ce_release_contents {
    const char *source; /* where the compiler is from; a companion may be from another source */
    const struct ce_platform *platform;
    struct ce_version release;
    struct ce_archives archives;
    struct ce_installer_file installer;
};

bool ce_is_adopted(const struct ce_release_contents *contents);

/* Returns the name of each component once, in the order of the archives. */
struct ce_strings ce_archives_components(struct ce_arena *arena,
                                         const struct ce_archives *archives);
uint64_t ce_archives_size(const struct ce_archives *archives);
/* Returns the total as "49.2 MB", or in words when an installer is among the archives. */
const char *ce_archives_show_size(struct ce_arena *arena, const struct ce_archives *archives);

/* Each component's licences are below this folder of a toolkit. */
#define CE_LICENCE_FOLDER "licenses"

#endif
