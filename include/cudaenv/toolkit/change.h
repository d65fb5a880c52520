/* An activation in two forms. An edit says what to do to a variable, whatever it holds. A change is
 * the value that results in one environment. */
#ifndef CUDAENV_TOOLKIT_CHANGE_H
#define CUDAENV_TOOLKIT_CHANGE_H

#include "cudaenv/core/memory.h"

struct ce_edit {
    const char *name;
    const char *separator; /* The value goes in front of a list, or with "" replaces the old one. */
    const char *value;
    const char *before; /* The old value is NULL when the variable was unset. */
};

struct ce_edits {
    CE_VECTOR(struct ce_edit);
};

struct ce_change {
    const char *name;
    const char *value; /* NULL unsets the variable. */
};

struct ce_changes {
    CE_VECTOR(struct ce_change);
};

#endif
