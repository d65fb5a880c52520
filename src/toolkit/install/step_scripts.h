/* The text of a toolkit's stand-ins, and of the lines that lead its nvcc to them. */
#ifndef CUDAENV_TOOLKIT_INSTALL_STEP_SCRIPTS_H
#define CUDAENV_TOOLKIT_INSTALL_STEP_SCRIPTS_H

#include "cudaenv/toolkit/home/toolkit.h"

struct ce_step_script {
    const char *path;
    const char *text;
};

struct ce_step_scripts {
    CE_VECTOR(struct ce_step_script);
};

/* Returns the scripts, and extends `profile`, the text of nvcc.profile. `taken` has the paths of
 * the archives' files. Unless every tool is in its usual place there, this does neither. */
struct ce_step_scripts ce_step_scripts(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                       const struct ce_map *taken, const char **profile);

#endif
