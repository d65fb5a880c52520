/* The files that builds expect in a toolkit, and that its archives lack. */
#ifndef CUDAENV_TOOLKIT_INSTALL_GENERATE_H
#define CUDAENV_TOOLKIT_INSTALL_GENERATE_H

#include "cudaenv/toolkit/home/toolkit.h"
#include "toolkit/home/store.h"

/* One file of a toolkit, and where its content comes from. */
struct ce_tree_file {
    struct ce_listed listed;
    /* A regular file has one of these two: its path in the store, or its generated content. */
    const char *stored;
    const char *text;
    const char *component; /* It is NULL for what cudaenv generates. */
};

struct ce_tree_files {
    CE_VECTOR(struct ce_tree_file);
};

/* Describes a generated file with this content, which is not copied. */
struct ce_tree_file ce_generate_file(const char *path, const char *bytes, size_t size,
                                     bool executable);
/* Adds the link that has the soname of a stub of the driver, and nothing for another path. */
void ce_generate_stub_soname(struct ce_arena *arena, const char *path, struct ce_tree_files *links);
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
/* Appends the files by which an activation steers nvcc and CMake. `nvcc_profile` is the archives'
 * bin/nvcc.profile, or NULL when they have none. `taken` has the paths of all their files. */
bool ce_generate_for_activation(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                const struct ce_tree_file *nvcc_profile, const struct ce_map *taken,
                                struct ce_tree_files *files, struct ce_error *err);

#endif
