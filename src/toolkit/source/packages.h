/* What conda-forge and PyPI have in common: pinned packages, and a package manager to get them. */
#ifndef CUDAENV_TOOLKIT_SOURCE_PACKAGES_H
#define CUDAENV_TOOLKIT_SOURCE_PACKAGES_H

#include "cudaenv/toolkit/source/source.h"
#include "toolkit/catalog/catalog.h"

/* Tables of pinned packages, for the sources whose registry has no manifest of a release.
 *
 * A row has a release, a component, its version, a file, its size and its SHA-256. The rows of a
 * companion library name only a major release, and come oldest first. */

struct ce_pins {
    const char *source;
    struct ce_table rows;
};

/* Reads manifests/SOURCE-PLATFORM.tsv. A platform without such a file has no rows. */
struct ce_pins ce_pins_load(struct ce_arena *arena, const char *source,
                            const struct ce_platform *platform);

/* These four do the work of the members of struct ce_source that have the same names. */
struct ce_versions ce_pins_releases(struct ce_arena *arena, const struct ce_pins *pins);
bool ce_pins_find_release(struct ce_arena *arena, const struct ce_pins *pins,
                          struct ce_version wanted, struct ce_release_contents *contents,
                          struct ce_error *err);
bool ce_pins_find_companion(struct ce_arena *arena, const struct ce_pins *pins,
                            const char *component, const char *version,
                            struct ce_release_contents *contents, struct ce_error *err);
void ce_pins_find_offers(struct ce_arena *arena, const struct ce_pins *pins,
                         struct ce_offers *offers);

/* Returns the release of the first row with this file. It has no parts if there is none. */
struct ce_version ce_pins_release_of(const struct ce_pins *pins, const char *file);
/* Returns the archives of the last rows whose release is not after this one. It serves a table in
 * which each group of rows holds from its release on. */
struct ce_archives ce_pins_in_force(struct ce_arena *arena, const struct ce_pins *pins,
                                    struct ce_version release);

/* Running a package manager of the machine, which knows the site's mirrors and credentials. */

/* Announces a download, or under --offline fails with CE_UNREACHABLE. `registry` is for messages.
 */
bool ce_client_begin(const struct ce_context *context, const char *client, const char *registry,
                     struct ce_error *err);
/* Then runs the client with its output captured, from any thread. When it fails, the error is
 * CE_UNREACHABLE, and quotes the end of the output without credentials. */
bool ce_client_run(const struct ce_context *context, const struct ce_strings *arguments,
                   const struct ce_strings *environment, const char *registry,
                   struct ce_error *err);
/* Sets the address of each archive to the file of its name anywhere below `folder`. A missing one
 * is CE_NOT_FOUND, with a hint to set `variable` in place of using the client. */
bool ce_client_find_downloads(struct ce_arena *arena, const char *folder, const char *variable,
                              struct ce_archives *archives, struct ce_error *err);

#endif
