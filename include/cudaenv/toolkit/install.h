/* Installing and removing toolkits. A failure leaves every installed toolkit as it was. */
#ifndef CUDAENV_TOOLKIT_INSTALL_H
#define CUDAENV_TOOLKIT_INSTALL_H

#include "cudaenv/toolkit/plan.h"

struct ce_installation {
    struct ce_toolkit toolkit;
    bool existed;
    bool changed; /* It is false when the toolkit was already installed as asked. */
    uint64_t downloaded;
};

/* Installs or changes the toolkit, trying the sources in order. A source that is out of reach or
 * lacks the release gives way to the next with a notice, but wrong bytes end the run. A request
 * that needs no change succeeds on a read-only home too. */
bool ce_install(const struct ce_context *context, const struct ce_install_request *request,
                struct ce_installation *result, struct ce_error *err);
/* Gives what ce_install would install, with the archives' addresses. It writes nothing but the copy
 * of a manifest. */
bool ce_install_plan(const struct ce_context *context, const struct ce_install_request *request,
                     struct ce_installation *result, struct ce_error *err);
/* Tells whether the request has a profile, or names a component or a target. */
bool ce_request_selects(const struct ce_install_request *request);
/* Plans `old`, which is one platform of a lock, with the changes that the request asks for. All
 * else stays: its source, components, companions' versions, headers and targets, and within one
 * release its very archives. A profile chooses the components anew. */
bool ce_plan_lock_edit(const struct ce_context *context, const struct ce_install_request *request,
                       const struct ce_toolkit *old, struct ce_toolkit *edited,
                       struct ce_error *err);
/* Gives all archives of the release, from the first source that answers. */
bool ce_install_available(const struct ce_context *context,
                          const struct ce_install_request *request,
                          struct ce_release_contents *available, struct ce_error *err);

struct ce_removal {
    struct ce_version release;
    bool adopted;        /* Only its record was removed. */
    size_t locked_trees; /* This many trees of lock files went with it. */
};

/* Removes all trees of the one release in the user's own home that matches. Their components stay
 * in the store until a gc, and the user's files in them are saved. */
bool ce_uninstall(const struct ce_context *context, const struct ce_platform *platform,
                  struct ce_version wanted, struct ce_removal *removal, struct ce_error *err);

#endif
