/* The standard layout of a toolkit is that of /usr/local/cuda, or on Windows that of NVIDIA's
 * installer. Every source's files are placed in it. Paths are relative to the toolkit's root. */
#ifndef CUDAENV_TOOLKIT_LAYOUT_H
#define CUDAENV_TOOLKIT_LAYOUT_H

#include "cudaenv/toolkit/listing.h"
#include "cudaenv/toolkit/platform.h"

#define CE_LICENCE_FOLDER "licenses"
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
