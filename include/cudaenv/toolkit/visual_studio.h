/* Visual Studio: finding it, and registering toolkits with its MSBuild. */
#ifndef CUDAENV_TOOLKIT_VISUAL_STUDIO_H
#define CUDAENV_TOOLKIT_VISUAL_STUDIO_H

#include "cudaenv/toolkit/toolkit.h"

struct ce_studio {
    const char *root;
    const char *name;
    struct ce_strings customizations; /* its BuildCustomizations folders, which may not exist yet */
};

struct ce_studios {
    CE_VECTOR(struct ce_studio);
};

/* Those at `roots`, or without any, all that vswhere knows. Having no vswhere is having none. */
bool ce_studios_find(struct ce_arena *arena, const struct ce_strings *roots,
                     struct ce_studios *studios, struct ce_error *err);

/* A file that cudaenv put into a Visual Studio. */
struct ce_registered_file {
    const char *path;
    struct ce_version release;
    struct ce_digest sha256;
    const char *backup; /* where the file that it replaced is kept, or NULL */
};

struct ce_registry {
    CE_VECTOR(struct ce_registered_file);
};

bool ce_registry_read(const struct ce_context *context, struct ce_registry *registry,
                      struct ce_error *err);
/* Copies the toolkit's MSBuild extensions into each folder. `files` counts them. */
bool ce_studios_register(const struct ce_context *context, const struct ce_studios *studios,
                         const struct ce_toolkit *toolkit, size_t *files, struct ce_error *err);
/* Undoes that for the releases that match, below `roots` or without any everywhere. A file that
 * someone has changed since stays, with a notice. */
bool ce_studios_unregister(const struct ce_context *context, const struct ce_strings *roots,
                           struct ce_version wanted, size_t *files, struct ce_error *err);

#endif
