/* Checking what is said about archives, and placing their files. */
#ifndef CUDAENV_TOOLKIT_CATALOG_ARCHIVE_PRIVATE_H
#define CUDAENV_TOOLKIT_CATALOG_ARCHIVE_PRIVATE_H

#include "cudaenv/toolkit/catalog/archive.h"

#define CE_ARCHIVE_SIZE_LIMIT (64 * CE_GIB)

/* Stands in place of a source's name for a toolkit that something else installed. */
#define CE_ADOPTED "adopted"

/* An installer has no table of contents, so such a component may turn out to have no files. */
bool ce_archive_is_in_installer(const struct ce_archive *archive);
bool ce_archives_need_installer(const struct ce_archives *archives);

/* Returns the archives that come from the source of this name. */
struct ce_archives ce_archives_from(struct ce_arena *arena, const struct ce_archives *archives,
                                    const char *source);

/* Tells whether text from a manifest or a lock file is safe as an archive's `file`. */
bool ce_is_relative_address(struct ce_arena *arena, const char *text);
/* Tells whether text is safe as a name, version or variant, all of which end up in paths. */
bool ce_is_plain_word(const char *text);

/* Returns the word for a subset in keys, records and lock files. It is "" for all files. */
const char *ce_subset_name(enum ce_subset subset);
bool ce_subset_parse(const char *name, enum ce_subset *subset);

/* The standard layout of a toolkit is that of /usr/local/cuda, or on Windows that of NVIDIA's
 * installer. Every source's files are placed in it. Paths are relative to the toolkit's root. */

#define CE_PKG_CONFIG_FOLDER "pkgconfig"
#define CE_MSBUILD_FOLDER "extras/visual_studio_integration/MSBuildExtensions"
#define CE_VERSION_FILE "version.json"

typedef const char *ce_text_editor(struct ce_arena *arena, const char *text);

/* Returns where a file goes, given its path below the top folder of NVIDIA's archive. */
const char *ce_layout_place(struct ce_arena *arena, const struct ce_platform *platform,
                            const char *component, const char *path);
/* Returns where a component's licence file of this name goes. */
const char *ce_layout_licence(struct ce_arena *arena, const char *component, const char *name);
/* Returns the edit that makes the file at `path` work wherever the toolkit is, or NULL if the file
 * works as it is. */
ce_text_editor *ce_layout_editor_for(const char *path);
/* Tells whether the file's name is that of a shared library, on Linux or on Windows. */
bool ce_layout_is_shared_library(const char *path);
/* Tells whether the path is in a folder of link stubs, which must never be loaded. */
bool ce_layout_is_stub(const char *path);

#endif
