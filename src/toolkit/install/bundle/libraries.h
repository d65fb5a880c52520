/* The shared libraries that a toolkit has for one kind of program. */
#ifndef CUDAENV_TOOLKIT_INSTALL_BUNDLE_LIBRARIES_H
#define CUDAENV_TOOLKIT_INSTALL_BUNDLE_LIBRARIES_H

#include "binary.h"
#include "cudaenv/toolkit/toolkit.h"

/* The caller frees `by_name`. */
struct ce_libraries {
    struct ce_strings paths;
    /* This maps each file's name to its path. On Windows, the names are in lower case. */
    struct ce_map by_name;
};

/* Lists the libraries for programs of the same system and machine as `program`, which messages call
 * `name`. It fails if the toolkit is not for such programs. `target` may be NULL. */
bool ce_libraries_list(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                       const struct ce_platform *target, const char *name,
                       const struct ce_binary *program, struct ce_libraries *libraries,
                       struct ce_error *err);
/* Returns the paths of the libraries that the one of this name loads while it runs. */
struct ce_strings ce_libraries_loaded_by(struct ce_arena *arena,
                                         const struct ce_libraries *libraries, const char *name);
/* Returns the component that has a library of this name, or NULL if it is none of CUDA's. */
const char *ce_library_component(struct ce_arena *arena, const char *name);

#endif
