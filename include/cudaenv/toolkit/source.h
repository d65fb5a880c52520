/* Sources: who has the archives of a release, and how to get at them. */
#ifndef CUDAENV_TOOLKIT_SOURCE_H
#define CUDAENV_TOOLKIT_SOURCE_H

#include "cudaenv/base/context.h"
#include "cudaenv/base/sha256.h"
#include "cudaenv/toolkit/platform.h"
#include "cudaenv/toolkit/version.h"

#define CE_ARCHIVE_SIZE_LIMIT (64 * CE_GIB)

struct ce_unpacker;
struct ce_home_session;

/* A component is one archive or several. */
struct ce_archive {
    const struct ce_source *source;
    const char *component;
    const char *version;
    const char *file;    /* relative to the source's root, so that it names no host or secret */
    const char *variant; /* which part of it is unpacked; NULL for all */
    uint64_t size;       /* 0 for an installer, whose size nobody states */
    struct ce_digest sha256;
    bool without_static; /* unpacked without its static libraries */
    const char *address; /* set by the source's `locate`; never stored */
};

struct ce_archives {
    CE_VECTOR(struct ce_archive);
};

/* What the user said of an installer. Either may be NULL. */
struct ce_installer_file {
    const char *file;
    const struct ce_digest *sha256;
};

/* All that one source has of one release. */
struct ce_release_contents {
    const struct ce_source *source;
    const struct ce_platform *platform;
    struct ce_version release;
    struct ce_archives archives;
    struct ce_installer_file given;
};

/* A source that lacks the release fails with CE_NOT_FOUND; one that is out of reach, with
 * CE_UNREACHABLE or CE_DENIED. */
struct ce_source {
    const char *name;
    /* The releases that it is known to have, without using the network. NULL for a source that the
     * user cannot choose by name. */
    struct ce_versions (*releases)(struct ce_arena *arena, const struct ce_platform *platform);
    /* Optional: adds those that its server has besides, as far as that can be asked. */
    void (*add_published)(const struct ce_context *context, struct ce_versions *releases);
    /* Appends the newest archives of a companion library that match `version` and suit the offer.
     */
    bool (*companion)(const struct ce_context *context, const char *component, const char *version,
                      struct ce_release_contents *offer, struct ce_error *err);
    /* Fills in the newest release that matches, and its archives. The platform is already set. */
    bool (*offer)(const struct ce_context *context, struct ce_version wanted,
                  struct ce_release_contents *offer, struct ce_error *err);
    /* Sets each address. With a `scratch` folder, which the caller removes, it may download there;
     * without one, it leaves NULL where an address would take a download. */
    bool (*locate)(const struct ce_context *context, struct ce_archives *archives,
                   const char *scratch, struct ce_error *err);
    /* Adds the archive's members to the unpacker. */
    bool (*unpack)(struct ce_unpacker *unpacker, struct ce_error *err);
    /* In place of `unpack`: stores the offer's archives, which have their addresses, by its own
     * means. */
    bool (*fill)(const struct ce_context *context, struct ce_home_session *session,
                 const struct ce_release_contents *offer, struct ce_error *err);
};

extern const struct ce_source ce_source_nvidia;
extern const struct ce_source ce_source_conda;
extern const struct ce_source ce_source_installer; /* its `offer` takes the given file */
extern const struct ce_source ce_source_adopted;   /* only a name */

struct ce_sources {
    CE_VECTOR(const struct ce_source *);
};

/* NULL when there is none of that name. */
const struct ce_source *ce_source_named(const char *name);
/* The sources to try, in order: those in `names`, else in CUDAENV_SOURCES, else all. */
bool ce_sources_choose(struct ce_arena *arena, const char *names, struct ce_sources *sources,
                       struct ce_error *err);
/* The components of these archives, each once, in order. */
struct ce_strings ce_archives_components(struct ce_arena *arena,
                                         const struct ce_archives *archives);
uint64_t ce_archives_size(const struct ce_archives *archives);
/* As "49.2 MB", or in words where an installer is among them. */
const char *ce_archives_show_size(struct ce_arena *arena, const struct ce_archives *archives);
/* Those of one source. */
struct ce_archives ce_archives_from(struct ce_arena *arena, const struct ce_archives *archives,
                                    const struct ce_source *source);
/* Whether text from a manifest or a lock is fit to be an archive's file. */
bool ce_is_relative_address(struct ce_arena *arena, const char *text);
/* Whether text from a manifest or a record is fit to be a component's name or version. */
bool ce_is_plain_word(const char *text);

#endif
