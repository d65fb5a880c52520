/* The result of an activation as a shell needs it: which variables get which values. */
#ifndef CUDAENV_TOOLKIT_CHANGE_H
#define CUDAENV_TOOLKIT_CHANGE_H

#include "cudaenv/core/memory.h"

struct ce_change {
    const char *name;
    const char *value; /* NULL unsets the variable. */
};

struct ce_changes {
    CE_VECTOR(struct ce_change);
};

#endif
