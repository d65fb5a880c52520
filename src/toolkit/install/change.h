/* A change is a plan together with the tree that it applies to. */
#ifndef CUDAENV_TOOLKIT_INSTALL_CHANGE_H
#define CUDAENV_TOOLKIT_INSTALL_CHANGE_H

#include "cudaenv/toolkit/install/request.h"

struct ce_toolkit_change {
    /* Its root is the release's tree or the lock's tree in the user's own home, or the prefix. */
    struct ce_toolkit planned;
    /* The planned tree takes the place of this one, which may be in a shared home; else NULL. */
    const struct ce_toolkit *previous;
    /* This toolkit has all that the request asks for; else NULL. It is `previous`, or the release's
     * tree for a lock that has none of its own yet. */
    const struct ce_toolkit *satisfied_by;
};

/* Finds what is installed, and plans from it and `available`. It fails as ce_plan does. */
bool ce_plan_change(const struct ce_context *context, const struct ce_install_request *request,
                    const struct ce_release_contents *available, struct ce_toolkit_change *change,
                    struct ce_error *err);

/* A prefix is a folder of the user's that --prefix copies a toolkit into. */

enum ce_prefix_state {
    CE_PREFIX_ABSENT,
    CE_PREFIX_EMPTY,
    CE_PREFIX_IN_USE,
};

enum ce_prefix_state ce_prefix_state(struct ce_arena *arena, const char *prefix);
/* Puts a prefix that was absent or empty back into that state, after a failure to fill it. */
void ce_prefix_restore(struct ce_arena *arena, const char *prefix, enum ce_prefix_state state);

#endif
