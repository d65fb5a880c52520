/* Sources: who has the archives of a release, how to download them and how to unpack them.
 *
 * Each source is a file of src/toolkit/source/ and a row in the table of source.c there. */
#ifndef CUDAENV_TOOLKIT_SOURCE_SOURCE_H
#define CUDAENV_TOOLKIT_SOURCE_SOURCE_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/catalog/archive.h"

struct ce_unpacker;
struct ce_home_session;

/* An archive that a source has, with the release that it belongs to. */
struct ce_offer {
    struct ce_version release;
    struct ce_archive archive;
};

struct ce_offers {
    CE_VECTOR(struct ce_offer);
};

/* A source that lacks what is asked for fails with CE_NOT_FOUND, and one that is out of reach with
 * CE_UNREACHABLE or CE_DENIED. Only those failures let the caller try another source. */
struct ce_source {
    const char *name;
    /* The companion libraries that it carries, separated by spaces, or NULL for none. */
    const char *companions;
    /* The folder of a mirror that the files of its archives are relative to. */
    const char *mirror_folder;
    /* What it lacks of a release is no part of that release. */
    bool is_complete;

    /* Returns the releases that the catalog lists for it, without using the network. It is NULL in
     * a source that users cannot choose by name. */
    struct ce_versions (*releases)(struct ce_arena *arena, const struct ce_platform *platform);
    /* Optional. Adds the releases that its server has besides, if the server can be asked. */
    void (*add_published)(const struct ce_context *context, struct ce_versions *releases);
    /* Sets `contents` to the newest release that matches, with all its archives. The caller has
     * set the source, the platform and the installer. */
    bool (*find_release)(const struct ce_context *context, struct ce_version wanted,
                         struct ce_release_contents *contents, struct ce_error *err);
    /* Appends the archives of the newest version of a companion that starts with `version` and
     * suits the release and the platform of `contents`. */
    bool (*find_companion)(const struct ce_context *context, const char *component,
                           const char *version, struct ce_release_contents *contents,
                           struct ce_error *err);
    /* Optional. Appends what it could give to a toolkit of this release from elsewhere. A complete
     * source gives that release. Any other gives all of its releases, without using the network. */
    bool (*find_offers)(const struct ce_context *context, const struct ce_platform *platform,
                        struct ce_version release, struct ce_offers *offers, struct ce_error *err);

    /* Optional, for a source that splits a component into several archives. Returns false for one
     * that holds nothing of the archive's subset. */
    bool (*is_needed)(const struct ce_archive *archive);

    /* Sets the address of each archive. A source that needs another program to download them does
     * so into `scratch`, which the caller removes. If `scratch` is NULL, it leaves those addresses
     * NULL. */
    bool (*locate)(const struct ce_context *context, struct ce_archives *archives,
                   const char *scratch, struct ce_error *err);
    /* Optional. Copies into a mirror the manifests that list this source's archives in `contents`.
     */
    bool (*copy_manifests)(const struct ce_context *context,
                           const struct ce_release_contents *contents, const char *mirror,
                           struct ce_error *err);
    /* Unpacks one archive into the standard layout. */
    bool (*unpack)(struct ce_unpacker *unpacker, struct ce_error *err);
    /* Optional, for a source whose archives change their shape between releases. Turns the path of
     * a stored file into its path in a toolkit, or into NULL to leave it out. For a file that no
     * rule places, it returns false and leaves the path. It runs whenever a tree is made, so a new
     * rule needs no new download. */
    bool (*arrange)(struct ce_arena *arena, const struct ce_platform *platform,
                    const char *component, const char **path);
    /* Takes the place of `unpack` where one download holds many components. It downloads the
     * located archives of `contents` and puts them into the store. */
    bool (*fill)(const struct ce_context *context, struct ce_home_session *session,
                 const struct ce_release_contents *contents, struct ce_error *err);
};

struct ce_sources {
    CE_VECTOR(const struct ce_source *);
};

/* Returns NULL when there is no source of that name, as for CE_ADOPTED. */
const struct ce_source *ce_source_named(const char *name);

/* Returns the source of this name, if it is one of those, and then the rest of `others`. */
struct ce_sources ce_sources_preferring(struct ce_arena *arena, const char *name,
                                        const struct ce_sources *others);
/* Sets the sources to try, in order: those in `names`, else those in CUDAENV_SOURCES, else all. */
bool ce_sources_choose(struct ce_arena *arena, const char *names, struct ce_sources *sources,
                       struct ce_error *err);

/* Returns the minor release up to which "--with compat" would run this toolkit's programs in full.
 * It has no parts where no source is known to have those libraries. */
struct ce_version ce_compat_reach(struct ce_arena *arena,
                                  const struct ce_release_contents *toolkit);

/* Returns the releases that the catalog lists for any source at all. */
struct ce_versions ce_known_releases(struct ce_arena *arena, const struct ce_platform *platform);

#endif
