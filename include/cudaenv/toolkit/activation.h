/* What an activation is asked for, and what it gives. */
#ifndef CUDAENV_TOOLKIT_ACTIVATION_H
#define CUDAENV_TOOLKIT_ACTIVATION_H

#include "cudaenv/toolkit/change.h"
#include "cudaenv/toolkit/compiler.h"
#include "cudaenv/toolkit/platform.h"

/* An activation records itself in these variables. */
#define CE_ACTIVE_VARIABLE "CUDAENV_ACTIVE"
#define CE_TARGET_VARIABLE "CUDAENV_TARGET"

/* The forward-compatible driver libraries are in this folder of a toolkit. */
#define CE_COMPAT_FOLDER "compat"

struct ce_activation_options {
    /* The user named the version, so CUDAENV_VERSION is set for later commands. */
    bool named;
    /* No native host compiler is chosen, because nvcc's default will do or an IDE chooses one. */
    bool without_compiler;
    /* The result is kept in a file, so it says nothing of the other installed toolkits. */
    bool standalone;
    /* Programs load the toolkit's forward-compatible driver libraries. */
    bool compat;
    /* Builds are cross-compiled for this platform, unless it is NULL. */
    const struct ce_platform *target;
};

struct ce_activation {
    struct ce_strings environment;
    struct ce_edits edits;
    struct ce_host_compiler compiler;
};

#endif
