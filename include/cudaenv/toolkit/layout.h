/* The standard layout of a toolkit, that of /usr/local/cuda or of NVIDIA's Windows installer. Paths
 * are relative to its root. */
#ifndef CUDAENV_TOOLKIT_LAYOUT_H
#define CUDAENV_TOOLKIT_LAYOUT_H

#include "cudaenv/toolkit/listing.h"
#include "cudaenv/toolkit/platform.h"

#define CE_RECORD_FOLDER ".cudaenv"
#define CE_LICENCE_FOLDER "licenses"
#define CE_PKG_CONFIG_FOLDER "pkgconfig"
#define CE_MSBUILD_FOLDER "extras/visual_studio_integration/MSBuildExtensions"
#define CE_VERSION_FILE "version.json"

typedef const char *ce_text_editor(struct ce_arena *arena, const char *text);

/* Where a file goes, given its path below the top folder of NVIDIA's archive. */
const char *ce_layout_place(struct ce_arena *arena, const struct ce_platform *platform,
                            const char *component, const char *path);
const char *ce_layout_licence(struct ce_arena *arena, const char *component, const char *name);
/* What makes the file at `path` work wherever the toolkit is, or NULL when it works as it is. */
ce_text_editor *ce_layout_editor_for(const char *path);
/* Appends the links that the layout adds to the components' own files. */
void ce_layout_add_links(struct ce_arena *arena, const struct ce_platform *platform,
                         struct ce_listing *files);

#endif
