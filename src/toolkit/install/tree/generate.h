/* The files that builds expect in a toolkit, and that its archives lack. */
#ifndef CUDAENV_TOOLKIT_INSTALL_TREE_GENERATE_H
#define CUDAENV_TOOLKIT_INSTALL_TREE_GENERATE_H

#include "cudaenv/toolkit/toolkit.h"
#include "tree_file.h"

/* Returns the links that the layout adds to `files`, which are those of the toolkit's archives. The
 * caller leaves out each one whose path is taken already. On Windows, where links need a privilege,
 * the result has second names for stored files instead. */
struct ce_tree_files ce_generate_links(struct ce_arena *arena, const struct ce_platform *platform,
                                       const struct ce_tree_files *files);
/* Appends the links from the root into the platform's folder of headers and libraries. */
void ce_generate_root_links(struct ce_arena *arena, const struct ce_platform *platform,
                            bool has_headers, struct ce_tree_files *links);
/* Returns a pkg-config file for each library in `files` whose component brought none. */
struct ce_tree_files ce_generate_pkg_config(struct ce_arena *arena,
                                            const struct ce_toolkit *toolkit,
                                            const struct ce_tree_files *files);
/* pkg-config prints no flags at all for a file whose folder has a quote in its path. For such a
 * root, this appends each pkg-config file of `files` in a form that spells the root out. */
bool ce_generate_quoted_pkg_config(struct ce_arena *arena, const char *root,
                                   const struct ce_tree_files *files, struct ce_tree_files *quoted,
                                   struct ce_error *err);
/* Returns version.json in the form of NVIDIA's installers, where CMake looks up the version. */
struct ce_tree_file ce_generate_version_file(struct ce_arena *arena,
                                             const struct ce_release_contents *contents);
/* Describes a generated file with this content. */
struct ce_tree_file ce_generate_text_file(const char *path, const char *text, bool executable);

#endif
