/* Finds Visual Studio, and registers toolkits with its MSBuild. */
#ifndef CUDAENV_TOOLKIT_HOST_VISUAL_STUDIO_H
#define CUDAENV_TOOLKIT_HOST_VISUAL_STUDIO_H

#include "cudaenv/toolkit/home/toolkit.h"

struct ce_studio {
    const char *root;
    const char *name;
    struct ce_strings customizations; /* These BuildCustomizations folders may not exist yet. */
};

struct ce_studios {
    CE_VECTOR(struct ce_studio);
};

/* Describes the Visual Studio at each of `roots`. Without roots, it finds all that vswhere knows,
 * and none on a machine without vswhere. */
bool ce_studios_find(struct ce_arena *arena, const struct ce_strings *roots,
                     struct ce_studios *studios, struct ce_error *err);

/* A file that cudaenv put into a Visual Studio. */
struct ce_registered_file {
    const char *path;
    struct ce_version release;
    struct ce_digest sha256;
    const char *backup; /* The file that it replaced is kept here. NULL means there was none. */
};

struct ce_registry {
    CE_VECTOR(struct ce_registered_file);
};

/* Reads the home's list of such files, which is empty before the first registration. */
bool ce_registry_read(const struct ce_context *context, struct ce_registry *registry,
                      struct ce_error *err);
/* Copies the toolkit's MSBuild extensions into each folder, and counts the copies in `files`. */
bool ce_studios_register(const struct ce_context *context, const struct ce_studios *studios,
                         const struct ce_toolkit *toolkit, size_t *files, struct ce_error *err);
/* Removes the files of the releases that match, and puts back those that they replaced. It works
 * below `roots`, or everywhere when there are none. A file that someone has changed since stays,
 * with a notice. */
bool ce_studios_unregister(const struct ce_context *context, const struct ce_strings *roots,
                           struct ce_version wanted, size_t *files, struct ce_error *err);

#endif
