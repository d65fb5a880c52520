/* A bundle is a folder with just those libraries of a toolkit that some programs load. */
#ifndef CUDAENV_TOOLKIT_INSTALL_BUNDLE_H
#define CUDAENV_TOOLKIT_INSTALL_BUNDLE_H

#include "cudaenv/toolkit/home/toolkit.h"

struct ce_bundled_library {
    const char *name; /* The loader asks for this name, so the copy has it. */
    const char *path; /* This is the file in the toolkit, with links resolved. */
    const char *needed_by;
    uint64_t size;
};

struct ce_bundle {
    CE_VECTOR(struct ce_bundled_library);
    /* These are needed too, but are not the toolkit's, as the C library and the driver are not. */
    struct ce_strings other_libraries;
};

/* Finds the libraries that the programs load, directly, through other libraries, or at run time.
 * Programs may be executables or shared libraries, in ELF or PE format; they are read and never
 * run. `target` chooses among the toolkit's cross targets, and may be NULL unless two would fit. It
 * is an error if a program needs a CUDA library that the toolkit lacks. */
bool ce_bundle_find(const struct ce_context *context, const struct ce_toolkit *toolkit,
                    const struct ce_platform *target, const struct ce_strings *programs,
                    struct ce_bundle *bundle, struct ce_error *err);
/* Copies the libraries into the absolute `folder`, and their licences into licenses/ there. Files
 * of the same names are replaced once all copies are made, and other files are left alone. */
bool ce_bundle_write(const struct ce_context *context, const struct ce_toolkit *toolkit,
                     const struct ce_bundle *bundle, const char *folder, struct ce_error *err);

#endif
