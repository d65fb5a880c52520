/* Link stubs of the driver's libraries, for a toolkit whose archives have only their headers. */
#ifndef CUDAENV_TOOLKIT_INSTALL_STUB_H
#define CUDAENV_TOOLKIT_INSTALL_STUB_H

#include "generate.h"

/* Appends libcuda.so and libnvidia-ml.so, with their sonames, for each Linux platform that has the
 * library's header and no stub. `present` maps the paths of the tree, and must give a struct
 * ce_tree_file for each stored file.
 *
 * A stub has the functions that the toolkit's own headers declare, so it suits the release exactly,
 * which one from another source seldom could. As in NVIDIA's stubs, each returns an error. */
bool ce_generate_stubs(struct ce_arena *arena, const struct ce_map *present,
                       struct ce_tree_files *files, struct ce_error *err);

#endif
